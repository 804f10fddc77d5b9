package builtin

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"lockscope/engine/result"
	"lockscope/engine/statement"
	"lockscope/engine/verify/schedule"
	"lockscope/strategies"
)

// workEvent marks the application's work in a listing.
const workEvent = "the application's work"

// listingBudget bounds each search. Only large carts reach it.
const listingBudget = 2 * time.Second

var numberPattern = regexp.MustCompile(`\d+`)

// lister collects the calls of a lane's strategy from recorded schedules.
type lister struct {
	result.Listing
	// shapes holds the statements listed so far, without their numbers.
	shapes map[string]bool
}

// ListStatements runs the problem's strategy, and returns what it sent: first for one buyer alone, then in every
// schedule of two buyers, with the lane's pool and with one that runs out.
func ListStatements(ctx context.Context, problem Problem) (result.Listing, error) {
	alone, contended, exhausted := problem, problem, problem
	alone.Bounds = Bounds{Clients: 1, Values: max(problem.Values, problem.Params.CartSize)}
	exhausted.Params.Servers, exhausted.Params.Pool, contended.Params.Pool = 1, 1, max(problem.Params.Pool, problem.Clients)
	l := &lister{shapes: map[string]bool{}}
	for i, next := range []Problem{alone, contended, exhausted} {
		e := newExplorer(next)
		_, err := schedule.Search(ctx, schedule.Config{Budget: listingBudget}, func(run *schedule.Run) error {
			r := &recorder{isListing: true}
			err := e.runSchedule(run, r)
			if l.addSteps(r.steps, i == 0); i == 0 && len(l.Purchase) > 0 {
				run.StopSearch()
			}
			return err
		})
		if e.stepper.Close(); err != nil {
			return result.Listing{}, err
		}
	}
	return l.Listing, nil
}

func (l *lister) addSteps(steps []result.TraceStep, isPurchase bool) {
	for _, step := range steps {
		shape := numberPattern.ReplaceAllString(step.Statement, "")
		// A command starts with a keyword in capitals, and an event with a word in lower case.
		listed := result.ListedStatement{Text: step.Statement, IsEvent: step.Statement[0] >= 'a'}
		switch {
		case isPurchase && step.Kind != result.FaultStep:
			l.Purchase = append(l.Purchase, listed)
		case l.shapes[shape] || listed.IsEvent:
			continue
		default:
			l.Others = append(l.Others, listed)
		}
		l.shapes[shape] = true
		for _, script := range statement.ListScripts() {
			source := result.ListedScript{Name: script.Name, Parameters: script.Parameters, Source: strings.TrimSpace(script.Source)}
			if strings.HasPrefix(step.Statement, "EVALSHA "+script.Name+" ") && !slices.Contains(l.Scripts, source) {
				l.Scripts = append(l.Scripts, source)
			}
		}
	}
}

func (x *execution) isListing() bool { return x.recorder != nil && x.recorder.isListing }

// listWork marks the work, and runs the watchdogs once, since the work may end before their first period.
func (c *client) listWork() {
	r := c.execution.recorder
	r.steps = append(r.steps, result.TraceStep{Statement: workEvent})
	for _, w := range c.watchdogs {
		if !w.isStopped {
			w.tick(listingWatchdog{c.App.GetRedis(), r})
		}
	}
}

// listingWatchdog lists a renewal without sending it. It is no step of the purchase, so it has the kind of a fault.
type listingWatchdog struct {
	strategies.Redis
	recorder *recorder
}

func (w listingWatchdog) Renew(request strategies.LockRequest) (bool, error) {
	w.recorder.steps = append(w.recorder.steps, result.TraceStep{Kind: result.FaultStep, Statement: statement.NewRenew(statement.GetDisplayKeys(request.Key), request).String()})
	return true, nil
}
