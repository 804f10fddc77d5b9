package servers

import (
	"context"
	"slices"

	"lockscope/engine/backend"
	"lockscope/engine/sqlscript"
)

// dataKinds are the kinds of statement that change at most rows and sequences.
var dataKinds = []sqlscript.Kind{
	sqlscript.KindQuery, sqlscript.KindWrite, sqlscript.KindBegin, sqlscript.KindCommit, sqlscript.KindRollback,
	sqlscript.KindSavepoint, sqlscript.KindTableLock, sqlscript.KindSetting,
}

// snapshot implements backend.Snapshot. The copies are temporary tables of its session, so no script can see them.
type snapshot struct {
	session           *scriptSession
	restoreStatements []string
}

func (s *sandbox) TakeSnapshot(ctx context.Context, statements []*sqlscript.Statement) (backend.Snapshot, error) {
	if slices.ContainsFunc(statements, func(statement *sqlscript.Statement) bool {
		return !slices.Contains(dataKinds, statement.Kind) || statement.PartCount > 1 // the kind is only that of the last part
	}) {
		return nil, nil
	}
	session, err := s.openSession(ctx, backend.SessionOptions{SkipsFlush: true})
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, session.Close)()
	var queryErr error
	restoreStatements, isRestorable := s.dialect.CopyTables(statements, func(sql string) (rows [][]string) {
		var results []sqlscript.Result
		if queryErr == nil {
			results, queryErr = session.Execute(&sqlscript.Statement{Kind: sqlscript.KindQuery, NeedsRows: true}, sql)
		}
		for _, result := range results {
			for _, row := range result.Rows {
				texts := make([]string, len(row))
				for index, value := range row {
					texts[index] = value.String()
				}
				rows = append(rows, texts)
			}
		}
		return rows
	})
	if isRestorable && queryErr == nil {
		return snapshot{session, restoreStatements}, nil
	}
	if session.Close(); backend.GetErrorKind(queryErr) == backend.ConnectionLost {
		return nil, queryErr
	}
	return nil, nil
}

func (s snapshot) Restore(ctx context.Context) error {
	defer context.AfterFunc(ctx, s.session.Close)()
	err := s.session.execStatements(s.restoreStatements...)
	if err != nil {
		s.session.Close()
	}
	return err
}
