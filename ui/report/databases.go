package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
)

// listDatabases returns the databases that the results ran on.
func (d *Document) listDatabases() []config.Database {
	results := d.listResults()
	return slices.DeleteFunc(config.ListDatabases(), func(kind config.Database) bool {
		return !slices.ContainsFunc(results, func(r *result.Result) bool { return r.Params.Database == kind })
	})
}

// describeBackend names the backend and seed that produced the results.
func (b *reportBuilder) describeBackend() string {
	var products, versions []string
	for _, kind := range b.listDatabases() {
		server := b.Servers.GetDatabase(kind)
		products, versions = append(products, server.GetProductName()), append(versions, server.Database)
	}
	if b.Servers.Simulated {
		timings := "built-in timings"
		if measured := joinNonEmpty(" and ", b.Servers.Database, b.Servers.Redis); measured != "" {
			timings = "timings from " + measured
		}
		return fmt.Sprintf("%s, with %s; seed %d", joinNonEmpty(" ", "Simulated", strings.Join(products, " and ")), timings, b.Seed)
	}
	versions = slices.DeleteFunc(append(versions, b.Servers.Redis), func(version string) bool { return version == "" })
	servers := fmt.Sprintf("real servers (%s)", joinNonEmpty(": ", b.Backend, format.JoinWords(versions, "and")))
	if b.Tuning != nil && b.Tuning.IsOnServer() {
		return fmt.Sprintf("Searched on %s, with a time budget of %s; seed %d", servers, format.Duration(b.Tuning.Budget), b.Seed)
	}
	if b.Tuning != nil {
		return fmt.Sprintf("Searched in the simulator, finalists run on %s; seed %d", servers, b.Seed)
	}
	return fmt.Sprintf("Measured on %s; seed %d", servers, b.Seed)
}

// listServerNotes says which lanes ran on which database, if there are several, and with which server settings.
func (b *reportBuilder) listServerNotes() (notes []string) {
	var descriptions []string
	labels := map[string][]string{}
	hasSeveralDatabases := len(b.listDatabases()) > 1
	for _, r := range b.listResults() {
		server := cmp.Or(r.Server, backend.DatabaseInfo{Kind: r.Params.Database})
		var setting string
		switch {
		case server.SnapshotIsolation:
			setting = "innodb_snapshot_isolation=ON"
		case server.DeadlockTimeout > 0 && (r.Cost.Deadlocks > 0 || server.DeadlockTimeout != format.ToMillis(r.Params.DeadlockTimeout)):
			setting = "deadlock_timeout=" + format.Duration(server.DeadlockTimeout.Duration())
		case !hasSeveralDatabases:
			continue
		}
		description := server.GetProductName()
		if r.Step == 0 && !b.isVaried(config.MustFindParam("isolation")) { // otherwise a lane can have several levels
			description += " at " + string(r.Params.Isolation)
		}
		description = joinNonEmpty(", ", description, setting)
		if labels[description] == nil {
			descriptions = append(descriptions, description)
		}
		if !slices.Contains(labels[description], r.Label) {
			labels[description] = append(labels[description], r.Label)
		}
	}
	for _, description := range descriptions {
		notes = append(notes, description+": "+strings.Join(labels[description], ", "))
	}
	return notes
}
