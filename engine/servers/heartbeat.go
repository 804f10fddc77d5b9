package servers

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"

	"lockscope/engine/servers/internal/transport"
)

// checkHealth returns an error while the server is down or unresponsive.
func (db *database) checkHealth(ctx context.Context) error {
	wasConnected := db.heartbeatConn != nil
	err := db.sendHeartbeat(ctx)
	if err != nil && wasConnected && !errors.Is(err, context.DeadlineExceeded) {
		err = db.sendHeartbeat(ctx) // only that one connection may have been closed
	}
	if err != nil {
		return db.describeError(err)
	}
	return nil
}

// sendHeartbeat keeps the run's named lock, and counts the connections of others.
func (db *database) sendHeartbeat(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, transport.Timeout)
	defer cancel()
	if db.heartbeatConn == nil {
		if db.heartbeatConn, err = db.admin.Conn(ctx); err == nil {
			_, err = db.heartbeatConn.ExecContext(ctx, fmt.Sprintf(db.GetSQL().LockRun, db.prefix))
		}
		if err == nil {
			err = db.createTables(ctx) // a restart may have lost them
		}
	}
	for i := 0; i < len(db.limits) && err == nil; i++ {
		ownCount, totalCount := db.sockets.CountOpen(), 0
		if err = db.heartbeatConn.QueryRowContext(ctx, db.limits[i].UsageQuery).Scan(new(string), &totalCount); err == nil {
			db.usedByOthers[i].Store(int64(max(0, totalCount-max(ownCount, db.sockets.CountOpen()))))
		}
	}
	if err != nil {
		db.closeHeartbeat()
	}
	return err
}

// closeHeartbeat closes the session instead of returning it, and its lock, to the pool.
func (db *database) closeHeartbeat() {
	if db.heartbeatConn != nil {
		_ = db.heartbeatConn.Raw(func(any) error { return driver.ErrBadConn })
		db.heartbeatConn = nil
	}
}

func (db *database) checkConnectionLimits(required int) error {
	for i, limit := range db.limits {
		if available := max(0, limit.Maximum-limit.Reserved-int(db.usedByOthers[i].Load())-1); required > available { // the heartbeat uses one
			return fmt.Errorf("the lanes need %d connections, but %s has %d available (%s is %d); lower pool or servers, or run fewer lanes",
				required, db.GetName(), available, limit.Description, limit.Maximum)
		}
	}
	return nil
}
