package search

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
)

// Grid is the outcome of a sweep.
type Grid struct {
	Axes []Axis `json:"axes"`
	// Cells are those in which every lane finished, in the order of the axes, the last changing fastest.
	Cells []Cell `json:"-"`
	// Planned is the number of cells in the whole grid.
	Planned int `json:"planned_cells"`
	// Runs is how many runs the whole grid takes. Combinations that differ only in what a strategy ignores share one.
	Runs int `json:"runs"`
	// Knees has an entry for each lane of a sweep over rate, at each combination of the other axes.
	Knees []Knee `json:"knees,omitempty"`
}

// Cell is one combination of values, with a ranked result for each lane.
type Cell struct {
	Settings []config.Setting
	Results  []result.Result
}

// ListResults returns the results of every cell.
func (g Grid) ListResults() []result.Result {
	results := []result.Result{}
	for _, cell := range g.Cells {
		results = append(results, cell.Results...)
	}
	return results
}

// CheckSweep returns an error if the sweep is invalid on every backend.
func CheckSweep(plan config.Plan, axes []Axis) error {
	if len(axes) == 0 {
		return errors.New("there is nothing to sweep; add an axis such as --vary users=10,30,50")
	}
	return checkAxes(plan, axes)
}

func checkAxes(plan config.Plan, axes []Axis) error {
	plan.Steps = nil
	if err := checkGrid(axes); err != nil {
		return err
	}
	for _, axis := range axes {
		if !axis.Param.BelongsTo(plan.Params.Workload) {
			return fmt.Errorf("vary: the workload %s has no %s", plan.Params.Workload, axis.Param.Name)
		}
	}
	for _, settings := range listCombinations(axes) {
		plan.Params.Apply(settings...)
		if err := plan.Validate(); err != nil {
			return err
		}
	}
	return nil
}

// Sweep runs the plan, without its steps, at every combination of the axes' values. Every
// run has the plan's seed, so the grid does not depend on the number of cores.
//
// If the context ends or a server fails, Sweep returns the error with the cells that finished.
func Sweep(ctx context.Context, target backend.Backend, plan config.Plan, axes []Axis) (Grid, error) {
	grid := Grid{Axes: axes}
	if err := CheckSweep(plan, axes); err != nil {
		return grid, err
	}
	cache, cells := newRunCache(target, 0), listCombinations(axes)
	batches, runsOfCell := planDistinctRuns(cache, plan, cells)
	for _, batch := range batches {
		grid.Runs += len(batch.Lanes)
	}
	grid.Planned = len(cells)

	results := make([][]result.Result, len(batches))
	progress := progressTracker{report: plan.Progress}
	err := runParallel(ctx, cache.workers, len(batches), func(i int) (err error) {
		batch := batches[i]
		batch.Progress = progress.newReporter(float64(len(batch.Lanes)) / float64(grid.Runs))
		results[i], err = cache.runLanes(ctx, batch)
		return err
	})

	lanes := plan.ListActiveLanes()
	for i, settings := range cells {
		if slices.ContainsFunc(runsOfCell[i], func(run runIndex) bool { return results[run.batch] == nil }) {
			continue
		}
		cell := Cell{settings, make([]result.Result, len(lanes))}
		for j, lane := range lanes {
			run := runsOfCell[i][j]
			cell.Results[j] = relabelResult(results[run.batch][run.lane], buildLanePlan(plan, lane, settings...))
		}
		result.AssignRanks(cell.Results)
		grid.Cells = append(grid.Cells, cell)
	}
	grid.Knees = grid.findKnees()
	return grid, err
}

// runIndex locates a run among the batches.
type runIndex struct{ batch, lane int }

// planDistinctRuns returns the runs that the cells need, in order of first use, and the index of each cell's runs.
// On real servers a cell's runs are one batch, so that their repeats are interleaved.
func planDistinctRuns(cache *runCache, plan config.Plan, cells [][]config.Setting) (batches []config.Plan, runsOfCell [][]runIndex) {
	lanes, indexByKey, simulated := plan.ListActiveLanes(), map[runKey]runIndex{}, cache.backend.GetInfo().Simulated
	runsOfCell = make([][]runIndex, len(cells))
	for i, settings := range cells {
		batchesBefore := len(batches)
		for _, lane := range lanes {
			run := buildLanePlan(plan, lane, settings...)
			key := cache.buildKey(run)
			if _, found := indexByKey[key]; !found {
				if simulated || len(batches) == batchesBefore {
					run.Lanes = nil
					batches = append(batches, run)
				}
				batch := &batches[len(batches)-1]
				indexByKey[key] = runIndex{len(batches) - 1, len(batch.Lanes)}
				batch.Lanes = append(batch.Lanes, lane)
			}
			runsOfCell[i] = append(runsOfCell[i], indexByKey[key])
		}
	}
	return batches, runsOfCell
}

// ListUnused returns those of the shared settings that change no lane in any cell.
func ListUnused(plan config.Plan, axes []Axis, settings []config.Setting) []config.Setting {
	for _, cell := range listCombinations(axes) {
		plan.Steps = []config.Step{{Set: cell}}
		settings = plan.ListUnused(settings)
	}
	return settings
}

// ListIgnoredAxes returns the axes that affect no lane in any cell.
func ListIgnoredAxes(scenario config.Scenario, axes []Axis, target backend.Info) []Axis {
	target.ApplyServerSettings(&scenario.Params)
	ignored, lanes := slices.Clone(axes), scenario.ListActiveLanes()
	for _, settings := range listCombinations(axes) {
		scenario.Params.Apply(settings...)
		ignored = slices.DeleteFunc(ignored, func(axis Axis) bool {
			follows := func(lane config.Lane) bool { return lane.Follows(axis.Param, scenario.Params) }
			return (target.Simulated || !axis.Param.SimulatorOnly) && slices.ContainsFunc(lanes, follows)
		})
	}
	return ignored
}
