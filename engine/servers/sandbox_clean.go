package servers

import (
	"context"
	"regexp"
	"strconv"
	"strings"
)

var sandboxPattern = regexp.MustCompile(`^lockscope_([a-z2-7]{12})_s(\d+)$`)

// sandboxCleaner finds scratch databases and their accounts only through the rows that record them in a run's stock table.
type sandboxCleaner struct{ tableCleaner }

func (c sandboxCleaner) ListNames(ctx context.Context) (names []string, _ *regexp.Regexp, err error) {
	tables, _, err := c.tableCleaner.ListNames(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, table := range tables {
		prefix, isStock := strings.CutSuffix(table, "_stock")
		if !isStock || !tablePattern.MatchString(table) {
			continue
		}
		var numbers []int
		isOwn, err := c.hasOwnColumns(ctx, table)
		if isOwn {
			numbers, err = queryColumn[int](ctx, c.database, "SELECT item FROM "+table+" WHERE sale = 0 AND item > 0")
		}
		if err != nil {
			if _, isAlive, _ := c.InspectRun(ctx, strings.TrimPrefix(prefix, formatTablePrefix(""))); !isAlive {
				return nil, nil, c.wrapError(err)
			}
		}
		for _, number := range numbers {
			names = append(names, formatSandboxName(prefix, int64(number)))
		}
	}
	return names, sandboxPattern, nil
}

func (c sandboxCleaner) RemoveOrphan(ctx context.Context, name string) (removed bool, err error) {
	match := sandboxPattern.FindStringSubmatch(name)
	number, _ := strconv.ParseInt(match[2], 10, 64) // ListNames formatted it
	err = c.dropSandbox(ctx, formatTablePrefix(match[1]), number)
	return err == nil, c.wrapError(err)
}
