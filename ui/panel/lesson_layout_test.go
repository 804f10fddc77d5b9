package panel

import (
	"testing"

	"lockscope/presets"
	"lockscope/ui/canvas"
	"lockscope/ui/internal/uitest"
)

func TestEveryLessonsColumnsAndNamesFitEightyColumns(t *testing.T) {
	const scoreboardWidth = 48
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	for _, preset := range uitest.Must(presets.List()) {
		for i, stage := range preset.BuildPlan(presets.Layers{}).ListStages()[:len(preset.Steps)] {
			s, longest := new(State), 0
			s.Layout = preset.Steps[i].Layout
			for _, lane := range stage.Scenario.Lanes {
				longest = max(longest, canvas.MeasureWidth(lane.Name))
			}
			chosen := listColumns(s)
			if table := fitTable(chosen, scoreboardWidth, longest); s.Layout.Columns != "" && len(table.columns) < len(chosen) || table.label < longest {
				t.Errorf("%s, step %d: %d of %d columns fit, with %d cells for a name of %d", preset.Name, i+1, len(table.columns), len(chosen), table.label, longest)
			}
		}
	}
}
