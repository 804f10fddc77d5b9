// Package workload declares what differs between kinds of job. Load, lanes, figures and reports know nothing else about them.
package workload

import (
	"math/rand/v2"
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/strategies"
)

// Workload is a kind of job.
type Workload interface {
	GetTerms() Terms
	// GetShape returns what a dataset under these parameters looks like. When it changes, a new dataset opens.
	GetShape(*config.Params) Shape
	// NewDataset describes a dataset, without calling a server.
	NewDataset(id strategies.SaleID, shape Shape, strategy *strategies.Strategy, random *rand.Rand) Dataset
}

// Terms are a workload's words, for screens and reports.
type Terms struct {
	Sale    string // a dataset: sale, feed
	Buyer   string // buyer, writer
	Bought  string // bought, stored
	SoldOut string // empty if no request ends so
	Units   string // what throughput counts: purchases, rows
	Request string // purchase, page
	// RealServerReason, if set, is why the simulator cannot run the workload.
	RealServerReason string
	// IsUserDefined is set for a user's SQL. It has statements and invariants to show, and no stock.
	IsUserDefined bool
}

// IsSimulated reports whether the simulator can run the workload.
func (t Terms) IsSimulated() bool { return t.RealServerReason == "" }

// Shape is what a lane must know of a dataset. It is comparable.
type Shape struct {
	// Params holds only the parameters that the dataset is built from.
	Params config.Params
	// Size is the number of tickets or pages, and RowCount the rows that set-up stores.
	Size, RowCount int
	// RequestLimit, if set, is how many requests the dataset has input for. Without one, it
	// ends when a request finds it sold out, and each burst starts on a new one.
	RequestLimit int
	// ExpectedRequests is about how many requests a dataset lasts for, if that is not Size.
	ExpectedRequests int
	// IsSingle is set if a dataset that has sold out stays open, and only new parameters replace it.
	IsSingle bool
	// UnitsPerRequest is what one successful request adds to the throughput.
	UnitsPerRequest int64
	// IsReusable is set if resetting a dataset disturbs the server less than deleting it and storing another.
	IsReusable bool
	// IsOnDemand is set if a dataset is set up only when requests need one, and lasts however they end.
	IsOnDemand bool
	// IsAuditedAtEnd is set if a violation may not show while requests run, so that new parameters need a new dataset.
	IsAuditedAtEnd bool
	// AuditNote explains an unknown verdict.
	AuditNote string
}

// Dataset is the data that a series of requests works on, with locks of its own: a sale, or an import's feed.
type Dataset interface {
	// SetUp stores the initial data. With isReuse, a dataset of the same id and shape is still there.
	SetUp(store backend.Store, isReuse bool) error
	// SetInput gives a request its input. index counts the dataset's requests from 0.
	SetInput(request *strategies.Request, index int)
	// MarkUncertain notes that a server error or a stop ended a request, which may or may not have stored something.
	MarkUncertain(index int)
	// Audit reads the store. usage may change while it waits for the server.
	Audit(store backend.Store, usage *Usage, isFinal bool) (Reading, error)
	TearDown(backend.Store) error
}

// CartDataset is a Dataset of several items.
type CartDataset interface {
	// DrawCart returns the items of the next request.
	DrawCart() []int
}

// Usage is what a lane has done with a dataset.
type Usage struct {
	RequestCount int
	// ActiveCount is the number of requests and attempts in progress.
	ActiveCount int
	// FirstRequestAt and LastSuccessAt are in the lane's time.
	FirstRequestAt, LastSuccessAt time.Duration
	// IsAbandoned is set if the lane was switched off with requests in progress.
	IsAbandoned bool
}
