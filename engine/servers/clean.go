package servers

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"lockscope/engine/servers/redis"
)

// A name in this form is only a candidate: any word of twelve letters resembles a run ID.
var tablePattern = regexp.MustCompile(`^lockscope_([a-z2-7]{12})_(?:stock|orders|child|feed\d{11,})$`)

// tableColumns are the column lists that lockscope creates, by the last word of the table's name.
var tableColumns = map[string][]string{
	"stock": {"sale,item,remaining,version,token"}, "orders": {"sale,id,item"}, "child": {"sale,id,item"}, "feed": {"id,k,seen", "k,seen"},
}

// CleanResult is what Clean did on one server.
type CleanResult struct {
	Kind     string // tables, keys or scratch databases
	Removed  []string
	Unproven []string // kept: they have lockscope's form, but no proof of ownership
	LiveRuns []string // the IDs of the runs that were skipped
}

// cleanTarget is a server that may hold the tables or keys of terminated runs.
type cleanTarget interface {
	ListNames(context.Context) (names []string, runIDPattern *regexp.Regexp, err error)
	InspectRun(ctx context.Context, runID string) (proven, alive bool, err error)
	RemoveOrphan(ctx context.Context, name string) (removed bool, err error)
	Close() error
}

// Clean removes the tables and keys of terminated runs. A server that fails does not stop the others from being cleaned.
func Clean(ctx context.Context, address Address) (results []CleanResult, allErrors error) {
	provenRuns := map[string]bool{}
	cleanServer := func(kind string, target cleanTarget, err error) {
		result := CleanResult{Kind: kind}
		if err == nil {
			err = errors.Join(result.removeOrphans(ctx, target, provenRuns), target.Close())
		}
		if allErrors = errors.Join(allErrors, err); err == nil || len(result.Removed) > 0 {
			results = append(results, result)
		}
	}
	for _, kind := range databaseKinds {
		if db := newDatabase(kind, *address.getField(kind.Kind), ""); db.address != "" {
			err := db.connect(ctx)
			if err == nil {
				// The stock tables are the record of the sandboxes, so they stay until those are removed.
				sandboxes := CleanResult{Kind: "scratch databases"}
				if err = sandboxes.removeOrphans(ctx, sandboxCleaner{tableCleaner{db}}, provenRuns); len(sandboxes.Removed)+len(sandboxes.Unproven) > 0 {
					results = append(results, sandboxes)
				}
				if err != nil {
					err = errors.Join(err, db.admin.Close())
				}
			}
			cleanServer("tables", tableCleaner{db}, err)
		}
	}
	if address.Redis != "" {
		server, err := redis.Connect(ctx, address.Redis, "clean")
		cleanServer("keys", server, err)
	}
	return results, allErrors
}

// removeOrphans accepts a run's proof from this server or from an earlier one.
func (r *CleanResult) removeOrphans(ctx context.Context, target cleanTarget, provenRuns map[string]bool) error {
	names, pattern, err := target.ListNames(ctx)
	if err != nil {
		return err
	}
	slices.Sort(names) // a child table sorts before its parent, and a marker after what it proves
	for _, name := range slices.Compact(names) {
		match := pattern.FindStringSubmatch(name)
		if match == nil || slices.Contains(r.LiveRuns, match[1]) {
			continue
		}
		runID, removed := match[1], false
		proven, alive, err := target.InspectRun(ctx, runID)
		if provenRuns[runID] = provenRuns[runID] || proven; err == nil && !alive && provenRuns[runID] {
			removed, err = target.RemoveOrphan(ctx, name)
		}
		switch {
		case err != nil:
			return err
		case alive:
			r.LiveRuns = append(r.LiveRuns, runID)
		case removed:
			r.Removed = append(r.Removed, name)
		default:
			r.Unproven = append(r.Unproven, name)
		}
	}
	return nil
}

// tableCleaner requires a run's stock table to hold the marker row, and each table to have lockscope's columns.
type tableCleaner struct{ *database }

func (c tableCleaner) Close() error { return c.admin.Close() }

func (c tableCleaner) ListNames(ctx context.Context) ([]string, *regexp.Regexp, error) {
	tables, err := queryColumn[string](ctx, c.database, c.GetSQL().ListTables)
	return tables, tablePattern, c.wrapError(err)
}

func (c tableCleaner) InspectRun(ctx context.Context, runID string) (proven, alive bool, err error) {
	prefix := formatTablePrefix(runID)
	if err = c.admin.QueryRowContext(ctx, fmt.Sprintf(c.GetSQL().IsRunLocked, prefix)).Scan(&alive); err == nil && !alive {
		proven, err = c.hasOwnColumns(ctx, prefix+"_stock")
	}
	if proven {
		err = c.admin.QueryRowContext(ctx, "SELECT COUNT(*) = 1 FROM "+prefix+"_stock"+whereMarkerRow).Scan(&proven)
	}
	return proven && err == nil, alive, c.wrapError(err)
}

func (c tableCleaner) RemoveOrphan(ctx context.Context, table string) (removed bool, err error) {
	if removed, err = c.hasOwnColumns(ctx, table); removed {
		err = c.dropTable(ctx, table)
	}
	return removed, c.wrapError(err)
}

func (c tableCleaner) hasOwnColumns(ctx context.Context, table string) (bool, error) {
	columns, err := queryColumn[string](ctx, c.database, fmt.Sprintf(c.GetSQL().ListColumns, table))
	suffix := strings.TrimRight(table[strings.LastIndex(table, "_")+1:], "0123456789")
	return err == nil && slices.Contains(tableColumns[suffix], strings.Join(columns, ",")), err
}
