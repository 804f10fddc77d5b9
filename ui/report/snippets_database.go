package report

import (
	"fmt"
	"strings"

	"lockscope/engine/config"
)

// retryRule is how an application recognises the errors that lockscope retries on one database.
type retryRule struct {
	// retried and final describe the errors, for a comment.
	retried, final string
	// javaCondition tests the SQLException sql, and goStatements set isAborted from err.
	javaCondition, goStatements string
}

var retryRules = map[config.Database]retryRule{
	config.MySQL: {
		retried: "a deadlock (1213) or MariaDB's changed record (1020)", final: "1205",
		javaCondition: "sql.getErrorCode() == 1213 || sql.getErrorCode() == 1020",
		goStatements: `isAborted := errors.Is(err, &mysql.MySQLError{Number: 1213}) ||
            errors.Is(err, &mysql.MySQLError{Number: 1020})`,
	},
	config.Postgres: {
		retried: "a deadlock (40P01) or a serialization failure (40001)", final: "55P03",
		javaCondition: `"40P01".equals(sql.getSQLState()) || "40001".equals(sql.getSQLState())`,
		goStatements: `var reply interface{ SQLState() string }
        isAborted := errors.As(err, &reply) &&
            (reply.SQLState() == "40P01" || reply.SQLState() == "40001")`,
	},
}

func (r retryRule) formatComment(conflict string) string {
	return fmt.Sprintf("// Retries %s,\n// %s,\n// never a lock timeout (%s). Wrap the lock and the commit in it too.", conflict, r.retried, r.final)
}

// listSessionSettings returns the server variables that each connection sets, apart from the isolation level, as name=value.
func (lane measuredLane) listSessionSettings() []string {
	p := &lane.Params
	if p.Database != config.Postgres {
		settings := []string{fmt.Sprintf("innodb_lock_wait_timeout=%.0f", p.GetSessionLockTimeout().Seconds())}
		if p.SnapshotIsolation {
			settings = append(settings, "innodb_snapshot_isolation=ON")
		}
		return settings
	}
	settings := []string{fmt.Sprintf("lock_timeout=%d", p.GetSessionLockTimeout().Milliseconds())}
	if !p.DefaultDeadlockTimeout {
		settings = append(settings, fmt.Sprintf("deadlock_timeout=%d", p.DeadlockTimeout.Milliseconds()))
	}
	return settings
}

// getSessionCaveat names the privilege that the session settings need, if any.
func (lane measuredLane) getSessionCaveat() string {
	if lane.Params.Database == config.Postgres && !lane.Params.DefaultDeadlockTimeout {
		return "The account needs GRANT SET ON PARAMETER deadlock_timeout."
	}
	return ""
}

// formatDSNOptions returns a Go expression: the query string for go-sql-driver/mysql, or for pgx.
func (lane measuredLane) formatDSNOptions() string {
	level, settings := string(lane.Params.Isolation), strings.Join(lane.listSessionSettings(), "&")
	if lane.Params.Database == config.Postgres {
		return fmt.Sprintf("\"?default_transaction_isolation=%s\" +\n    \"&%s\" // for pgx", strings.ReplaceAll(level, "-", "%20"), settings)
	}
	variable := "transaction_isolation"
	if lane.Server.GetProductName() == "MariaDB" { // which has the other name only from 11.1
		variable = "tx_isolation"
	}
	return fmt.Sprintf("\"?interpolateParams=true&clientFoundRows=true\" +\n    \"&%s=%%27%s%%27&%s\"", variable, strings.ToUpper(level), settings)
}

func buildNamedLockCommand(lane measuredLane) snippet {
	wait := lane.Lock.WaitInForce.Duration()
	code, release := fmt.Sprintf("SELECT GET_LOCK(?, %g); -- seconds", wait.Seconds()), "RELEASE_LOCK"
	if lane.Params.Database == config.Postgres {
		code, release = "SELECT pg_try_advisory_lock($1);", "pg_advisory_unlock"
		if wait > 0 {
			code = fmt.Sprintf("SET lock_timeout = %d; -- milliseconds\nSELECT pg_advisory_lock($1); -- fails with 55P03 after that time", max(1, wait.Milliseconds()))
		}
	}
	return snippet{
		library: lane.Params.Database.GetProductName(), language: "sql", code: code,
		caveat: "Keep that connection until " + release + ", and run the transaction on another.",
	}
}
