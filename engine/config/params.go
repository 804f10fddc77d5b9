package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"lockscope/strategies"
)

// Params holds a value for every parameter. It is comparable. The table in
// param_table.go names and explains the fields.
type Params struct {
	strategies.Settings

	Workload strategies.Workload
	Tickets  int
	// DefaultTickets is set until tickets is given a value. Tickets then follows the load.
	DefaultTickets bool
	Items          int
	Skew           float64
	CartSize       int
	Sales          Sales
	Users          int
	Work           time.Duration
	WorkShape      WorkShape
	WorkP99        time.Duration
	// DefaultWorkP99 is set until work-p99 is given a value. WorkP99 then follows Work.
	DefaultWorkP99 bool
	Servers        int
	Pool           int
	PoolTimeout    time.Duration
	Load           Load
	Rate           float64
	Think          time.Duration
	Admit          int
	AdmitTimeout   time.Duration
	Timeout        time.Duration
	Resends        int
	Readers        float64
	ReadPool       int
	RTT            time.Duration
	Commit         time.Duration

	Database  Database
	Isolation Isolation
	// DefaultIsolation is set until isolation is given a value. Isolation then follows the database.
	DefaultIsolation bool
	LockTimeout      time.Duration
	DeadlockTimeout  time.Duration
	// DefaultDeadlockTimeout is set until deadlock-timeout is given a value. A real server then keeps its own.
	DefaultDeadlockTimeout bool
	// SnapshotIsolation is MariaDB's innodb_snapshot_isolation. It is no parameter: backend.Info.ApplyServerSettings sets it.
	SnapshotIsolation bool

	PageSize   int
	Pages      int
	Duplicates float64 // percent
	Stored     float64 // percent
	Key        KeyKind
}

// Load is how requests arrive.
type Load string

// The loads.
const (
	Closed Load = "closed"
	Burst  Load = "burst"
	Open   Load = "open"
)

// NewOpenLoadSetting returns the setting load=open.
func NewOpenLoadSetting() Setting {
	load := MustFindParam("load")
	return Setting{load, load.Get(&Params{Load: Open})}
}

// KeyKind is the primary key of an import's table.
type KeyKind string

// The kinds of key.
const (
	SurrogateKey KeyKind = "surrogate"
	NaturalKey   KeyKind = "natural"
)

// NewDefaultParams returns the parameters before any preset, flag or slider.
func NewDefaultParams(workload strategies.Workload) Params {
	var params Params
	overrides := getDefaults(workload).params
	for _, param := range listKnownParams(workload) {
		value, err := param.Parse(cmp.Or(overrides[param.Name], param.Default))
		if err != nil {
			panic(err) // a bug in the table
		}
		param.Set(&params, value)
	}
	params.Workload = workload
	params.DefaultTickets, params.DefaultIsolation, params.DefaultDeadlockTimeout, params.DefaultWorkP99 = true, true, true, true
	params.updateDefaultTickets()
	params.updateDefaultIsolation() // a script may name its database
	params.updateDefaultWorkP99()
	return params
}

// The stock of a sale when tickets is not set. A sell-out empties the queue, which would hide
// how long it gets, so under closed and open load the stock is ten times the most users.
const (
	burstTickets     = 1000
	sustainedTickets = 100_000
)

func (p *Params) updateDefaultTickets() {
	if p.DefaultTickets && p.Load == Burst {
		p.Tickets = burstTickets
	} else if p.DefaultTickets {
		p.Tickets = sustainedTickets
	}
}

// Apply makes the settings, in order.
func (p *Params) Apply(settings ...Setting) {
	for _, setting := range settings {
		setting.Param.Set(p, setting.Value)
	}
}

// Equal reports whether every parameter has the same value in both, whether it was set or is a default.
func (p Params) Equal(other Params) bool {
	p.DefaultTickets, p.DefaultIsolation, p.DefaultDeadlockTimeout = other.DefaultTickets, other.DefaultIsolation, other.DefaultDeadlockTimeout
	p.SnapshotIsolation, p.DefaultWorkP99 = other.SnapshotIsolation, other.DefaultWorkP99
	return p == other
}

// Diff lists the settings that turn base into p.
func (p Params) Diff(base Params) []Setting {
	var settings []Setting
	for range 2 { // a setting can move the default of an earlier parameter, as load does that of tickets
		for _, param := range listKnownParams(p.Workload) {
			if value := param.Get(&p); value != param.Get(&base) {
				settings = append(settings, Setting{param, value})
				param.Set(&base, value)
			}
		}
	}
	return settings
}

// NormalizeFor resets every parameter that the strategy ignores. Equal effective parameters give equal runs.
func (p Params) NormalizeFor(strategy *strategies.Strategy) Params {
	effective := p
	for _, param := range paramTable {
		if !param.Affects(strategy, &p) {
			param.Set(&effective, param.Min)
		}
	}
	return effective
}

// MarshalJSON writes the workload's parameters with the names and spellings of the flags.
func (p Params) MarshalJSON() ([]byte, error) {
	var fields [][]byte
	if p.GetScript() != nil {
		fields = append(fields, fmt.Appendf(nil, `"workload":%q`, scriptWorkloadName))
	}
	for _, param := range ListWorkloadParams(p.Workload) {
		text := param.FormatCurrent(&p)
		if param.Kind != CountKind && param.Kind != RateKind {
			text = strconv.Quote(text)
		}
		fields = append(fields, fmt.Appendf(nil, "%q:%s", param.Name, text))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(fields, []byte(","))), nil
}

// UnmarshalJSON reads what MarshalJSON wrote. A parameter that is absent keeps its default.
func (p *Params) UnmarshalJSON(data []byte) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	workload, err := takeReportedScript(fields)
	if err != nil {
		return err
	}
	settings := make([]Setting, 0, len(fields))
	for name, raw := range fields {
		setting, err := ParseWorkloadSetting(workload, name, string(bytes.Trim(raw, `"`)))
		if err != nil {
			return err
		}
		settings = append(settings, setting)
	}
	*p = NewDefaultParams(cmp.Or(workload, GetWorkload(settings)))
	p.Apply(settings...)
	return nil
}

// takeReportedScript returns nil unless the fields are those of a script, whose workload field it then removes.
func takeReportedScript(fields map[string]json.RawMessage) (strategies.Workload, error) {
	if string(fields["workload"]) != strconv.Quote(scriptWorkloadName) {
		return nil, nil
	}
	delete(fields, "workload")
	return newReportedScript(slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(name string) bool {
		_, err := FindParam(name)
		return err == nil
	}))
}

// GetWorkload returns the workload that the settings choose. The defaults depend on it, so it is read first.
func GetWorkload(settings []Setting) strategies.Workload {
	params := Params{Workload: strategies.Tickets}
	params.Apply(settings...)
	return params.Workload
}

// GetPoolSize returns the size of one of an instance's pools: 0 if the strategy does not use it.
func (p *Params) GetPoolSize(pool strategies.Pool, strategy *strategies.Strategy) int {
	switch {
	case pool == strategies.MainPool:
		return p.Pool
	case pool == strategies.LockPool && strategy.Has(strategies.UsesLockPool) && p.Mistake != strategies.SharedLockPool:
		return p.Pool
	case pool == strategies.ReadPool && p.Readers > 0:
		return p.ReadPool
	}
	return 0
}
