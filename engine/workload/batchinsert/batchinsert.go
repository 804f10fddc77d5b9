// Package batchinsert is the import workload: writers store the pages of a feed, whose keys overlap.
package batchinsert

import (
	"math"
	"math/rand/v2"
	"slices"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/workload"
	"lockscope/strategies"
)

// overlapPages is how far back a page's duplicates come from, as when an API's results shift between calls.
const overlapPages = 3

// Workload implements workload.Workload.
type Workload struct{}

// GetTerms implements workload.Workload.
func (Workload) GetTerms() workload.Terms {
	return workload.Terms{
		Sale: "feed", Buyer: "writer", Bought: "stored", Units: "rows", Request: "page",
		RealServerReason: "the import workload needs a real server, because gap locks are not simulated",
	}
}

// GetShape implements workload.Workload.
func (Workload) GetShape(p *config.Params) workload.Shape {
	return workload.Shape{
		Params: config.Params{PageSize: p.PageSize, Duplicates: p.Duplicates, Stored: p.Stored, Key: p.Key},
		Size:   p.Pages, RowCount: int(float64(p.Pages*p.PageSize) * p.Stored / 100), RequestLimit: p.Pages, UnitsPerRequest: int64(p.PageSize),
	}
}

// NewDataset implements workload.Workload.
func (Workload) NewDataset(id strategies.SaleID, shape workload.Shape, _ *strategies.Strategy, random *rand.Rand) workload.Dataset {
	params := &shape.Params
	f := &feed{
		spec: backend.FeedSpec{ID: id, Key: params.Key}, state: strategies.Sale{ID: id},
		pages: make([][]int, shape.Size), isUncertain: make([]bool, shape.Size),
	}
	unused := random.Perm(shape.Size * params.PageSize)
	duplicateCount := int(math.Round(float64(params.PageSize) * params.Duplicates / 100))
	shuffle := func(keys []int) {
		random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	}
	for index := range f.pages {
		recent := slices.Concat(f.pages[max(0, index-overlapPages):index]...)
		slices.Sort(recent)
		recent = slices.Compact(recent)
		shuffle(recent)

		page := slices.Clone(recent[:min(duplicateCount, len(recent))])
		for ; len(page) < params.PageSize; unused = unused[1:] {
			page = append(page, unused[0])
			if random.Float64()*100 < params.Stored {
				f.spec.Stored = append(f.spec.Stored, unused[0])
			}
		}
		shuffle(page)
		f.pages[index] = page
	}
	return f
}

type feed struct {
	spec  backend.FeedSpec
	state strategies.Sale
	pages [][]int
	// isUncertain marks the pages that need not be stored.
	isUncertain []bool
}

func (f *feed) SetUp(store backend.Store, _ bool) error { return store.CreateFeed(f.spec) }

func (f *feed) SetInput(request *strategies.Request, index int) {
	request.Sale, request.Page = &f.state, f.pages[index]
}

func (f *feed) MarkUncertain(index int) { f.isUncertain[index] = true }

func (f *feed) TearDown(store backend.Store) error { return store.DeleteFeed(f.spec) }

// Audit checks that every key of the requested pages is stored exactly once.
func (f *feed) Audit(store backend.Store, usage *workload.Usage, isFinal bool) (workload.Reading, error) {
	reading := workload.Reading{Remaining: len(f.pages) - usage.RequestCount, IsConclusive: isFinal}
	if !isFinal {
		return reading, nil
	}
	keys, err := store.ReadFeedKeys(f.spec)
	if err != nil {
		return reading, err
	}
	seen := make(map[int]bool, len(keys))
	for _, key := range keys {
		seen[key] = true
	}
	reading.Findings[workload.Orders], reading.Findings[workload.RepeatedRows] = int64(len(keys)), int64(len(keys)-len(seen))
	for index, page := range f.pages[:usage.RequestCount] {
		for _, key := range page {
			if !seen[key] && !f.isUncertain[index] {
				seen[key] = true
				reading.Findings[workload.MissingRows]++
			}
		}
	}
	return reading, nil
}
