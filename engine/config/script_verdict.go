package config

import "lockscope/engine/sqlscript"

// ScriptVerdict is what verify concluded about a lane of a script.
type ScriptVerdict struct {
	IsViolated bool
	Reason     string
}

// verdictKey holds all that a verdict depends on. A script that is reloaded is a new Script, with no verdicts.
type verdictKey struct {
	laneName  string
	database  Database
	isolation Isolation
	values    [sqlscript.MaxParams]int64
}

func newVerdictKey(laneName string, params *Params) verdictKey {
	return verdictKey{laneName, params.Database, params.Isolation, params.ScriptValues}
}

// RecordVerdict keeps a verdict for every later result at the same settings. A violation is never replaced by its absence
// from another search. It is safe for concurrent use.
func (s *Script) RecordVerdict(laneName string, params *Params, verdict ScriptVerdict) {
	if earlier, _ := s.FindVerdict(laneName, params); !earlier.IsViolated {
		s.verdicts.Store(newVerdictKey(laneName, params), verdict)
	}
}

// FindVerdict returns what RecordVerdict has kept for the lane at the database, isolation level and @param values of params.
func (s *Script) FindVerdict(laneName string, params *Params) (verdict ScriptVerdict, isFound bool) {
	value, _ := s.verdicts.Load(newVerdictKey(laneName, params))
	verdict, isFound = value.(ScriptVerdict)
	return verdict, isFound
}
