package servers

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/servers/internal/transport"
	"lockscope/engine/statement"
	"lockscope/strategies"
)

const (
	// strategies.Row describes the item numbers.
	stockColumns = `sale BIGINT NOT NULL, item INT NOT NULL, remaining INT NOT NULL,
		version BIGINT NOT NULL DEFAULT 0, token BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (sale, item)`
	orderColumns     = `sale BIGINT NOT NULL, id BIGINT NOT NULL, item INT NOT NULL, PRIMARY KEY (sale, id, item)`
	surrogateColumns = `id BIGINT NOT NULL %s PRIMARY KEY, k INT NOT NULL, seen INT NOT NULL DEFAULT 1, UNIQUE (k)`
	naturalColumns   = `k INT NOT NULL PRIMARY KEY, seen INT NOT NULL DEFAULT 1`
	// The marker row proves to `clean` that a run's tables are lockscope's. Sale 0 belongs to no lane.
	whereMarkerRow = " WHERE sale = 0 AND item = 0 AND remaining = 0"

	cleanUpTimeout = 15 * time.Second
)

// schema is a run's tables and the statements that requests send to them. Lanes share the tables, and are separated by sale.
type schema struct {
	prefix   string
	tables   *statement.Tables
	storeKey [strategies.Update + 1]string
}

func formatTablePrefix(runID string) string { return "lockscope_" + runID }

func newSchema(runID string, database config.Database) schema {
	prefix := formatTablePrefix(runID)
	s := schema{prefix: prefix, tables: statement.NewTables(prefix+"_", database)}
	for duplicate := range s.storeKey {
		s.storeKey[duplicate] = statement.FormatStoreKey(database, prefix+"_feed?", "?", strategies.OnDuplicate(duplicate))
	}
	return s
}

func (s *schema) formatFeedTable(saleNumber int64) string {
	return s.prefix + "_feed" + strconv.FormatInt(saleNumber, 10)
}

// setUp creates the tables, and measures the idle server.
func (db *database) setUp(ctx context.Context) (err error) {
	if err = db.sendHeartbeat(ctx); err == nil {
		db.info.RoundTrip, err = db.measureMedianTime(ctx, db.GetSQL().NoOp)
	}
	if err == nil {
		db.info.Commit, err = db.measureMedianTime(ctx, "UPDATE "+db.tables.Stock+" SET version = version + 1"+whereMarkerRow)
	}
	return db.wrapError(err)
}

func (db *database) measureMedianTime(ctx context.Context, statement string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, transport.Timeout)
	defer cancel()
	var times [7]time.Duration
	for i := range times {
		time.Sleep(time.Millisecond) // as under a paced load, the server's thread becomes idle
		start := time.Now()
		if _, err := db.heartbeatConn.ExecContext(ctx, statement); err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times[:])
	return times[len(times)/2], nil
}

func (db *database) createTables(ctx context.Context) error {
	text := db.GetSQL()
	insertMarkerRow := statement.FormatInsertIgnore(db.kind.getName(), db.tables.Stock+" (sale, item, remaining)", "0, 0, 0")
	for _, statement := range []string{
		fmt.Sprintf(text.CreateTable, db.tables.Stock, stockColumns),
		insertMarkerRow,
		fmt.Sprintf(text.CreateTable, db.tables.Orders, orderColumns),
		fmt.Sprintf(text.CreateTable, db.tables.ChildOrders, orderColumns+", FOREIGN KEY (sale, item) REFERENCES "+db.tables.Stock+" (sale, item)"),
	} {
		if _, err := db.heartbeatConn.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("cannot create a table (the account needs %s): %w", text.RequiredPrivileges, err)
		}
	}
	return nil
}

func (db *database) dropTable(ctx context.Context, table string) error {
	_, err := db.admin.ExecContext(ctx, "DROP TABLE IF EXISTS "+table)
	if err == nil {
		db.feedTables.Delete(table)
	}
	return err
}

// dropAndClose drops the stock table last: it is a parent, and holds the marker row.
func (db *database) dropAndClose() error {
	ctx, cancel := context.WithTimeout(context.Background(), cleanUpTimeout)
	defer cancel()
	defer db.admin.Close() //nolint:errcheck // no data is pending
	if err := db.closeSandboxes(ctx); err != nil {
		db.closeHeartbeat()
		return err // the stock table stays, as the record of the sandboxes
	}
	// Any remaining session could hold a lock on a table.
	db.closeHeartbeat()
	db.sockets.CloseAll()
	db.admin.SetMaxIdleConns(0)
	var tables []string
	for table := range db.feedTables.Range {
		tables = append(tables, table.(string))
	}
	for _, table := range append(tables, db.tables.ChildOrders, db.tables.Orders, db.tables.Stock) {
		if err := db.dropTable(ctx, table); err != nil {
			return fmt.Errorf("could not drop the tables %s_* from %w; `lockscope clean` will", db.prefix, db.describeError(err))
		}
	}
	return nil
}
