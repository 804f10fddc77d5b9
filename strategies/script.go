package strategies

// MaxScriptValues is the number of parameters that a script may have.
const MaxScriptValues = 64

// LockTraits are the traits that a script's lane takes from the locks that it uses.
const LockTraits = WaitsForLock | Leases | UsesRedis | UsesLockPool

// Script is the input of a request that runs a user's SQL.
type Script interface {
	// Serve is Strategy.Serve.
	Serve(*Request) error
}

// NewScriptStrategy returns the strategy for a lane of a script. Any SQL can deadlock, so it retries.
func NewScriptStrategy(name string, script Workload) *Strategy {
	return &Strategy{
		Name: name, Workload: script, Traits: Retries,
		UnknownBecause: "no violation has been seen, but only `lockscope verify` tries every interleaving",
		Serve:          func(r *Request) error { return r.Script.Serve(r) },
	}
}

// RunWithRetries repeats an attempt that returns ErrConflict or was aborted, as the built-in strategies do.
func (r *Request) RunWithRetries(attempt func() error) error { return r.retry(attempt) }
