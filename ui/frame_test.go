package ui

import (
	"fmt"
	"image/color"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/ui/controller"
	"lockscope/ui/internal/uitest"
	"lockscope/ui/widget"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/exp/golden"

	"lockscope/engine/recording"
)

// getSampleSnapshot returns a snapshot with a violated lane, failures of two kinds and a fault's mark.
var getSampleSnapshot = sync.OnceValue(func() result.Snapshot {
	s := config.NewDefaultScenario(config.GetWorkload(nil))
	s.Lanes = append(s.Lanes, uitest.Must(config.ParseLane(nil, "mutex")))
	return uitest.SimulateUntil(s, 20*time.Second, config.Fault{Kind: config.SlowWork, At: 8 * time.Second, For: 2 * time.Second})
})

// modifySnapshot applies change to a copy of the sample snapshot.
func modifySnapshot(change func(*result.Snapshot)) result.Snapshot {
	snapshot := getSampleSnapshot()
	snapshot.Lanes = slices.Clone(snapshot.Lanes)
	change(&snapshot)
	return snapshot
}

var scenes = map[string]func(*model){
	"graphs":    func(*model) {},
	"timeline":  func(m *model) { m.focusLane(3); m.views.ShowView(&m.views.Timeline) },
	"violation": (*model).showStepper,
	"time":      func(m *model) { m.views.ShowView(m.views.FindView("Time")) },
	"queueing":  func(m *model) { m.views.ShowView(m.views.FindView("Queueing")) },
	"more":      (*model).toggleMore,
	"help":      func(m *model) { m.dialog = newHelp(m) },
}

func TestFrames(t *testing.T) {
	for name, arrange := range scenes {
		for _, size := range [][2]int{{80, 24}, {120, 40}} {
			t.Run(fmt.Sprintf("%s-%dx%d", name, size[0], size[1]), func(t *testing.T) {
				d := newStaticDriver(t, getSampleSnapshot(), controller.Options{})
				arrange(d.model)
				d.resize(size[0], size[1])
				golden.RequireEqual(t, d.getScreen()+"\n")
			})
		}
	}
}

func TestTheScoreboardShowsTheEnginesFigures(t *testing.T) {
	d := newStaticDriver(t, getSampleSnapshot(), controller.Options{})
	for i, lane := range getSampleSnapshot().Lanes {
		r := lane.Recent
		expected := []string{lane.Label, r.SuccessRate.FormatPercent(), r.Latency.P95.String(), r.Latency.P99.String(), r.OldestWait.String(), r.Throughput.String()}
		if row := strings.Join(strings.Fields(strings.Split(d.getScreen(), "\n")[2+i]), " "); !strings.Contains(row, strings.Join(expected, " ")) {
			t.Errorf("row %q lacks %q", row, expected)
		}
	}
}

func TestASCIIModeDrawsNothingElse(t *testing.T) {
	for name, arrange := range scenes {
		d := newStaticDriver(t, getSampleSnapshot(), controller.Options{ASCII: true})
		arrange(d.model)
		d.resize(200, 60)
		if at := strings.IndexFunc(d.getScreen(), func(r rune) bool { return r > unicode.MaxASCII }); at >= 0 {
			t.Errorf("%s has %q", name, []rune(d.getScreen()[at:])[0])
		}
	}
}

func TestColoursFollowTheTerminal(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	d := newStaticDriver(t, getSampleSnapshot(), controller.Options{})
	dark := d.View().Content
	d.sendMessage(tea.BackgroundColorMsg{Color: color.White})
	if light := d.View().Content; light == dark || ansi.Strip(light) != ansi.Strip(dark) {
		t.Error("a light background should change the colours and nothing else")
	}

	t.Setenv("NO_COLOR", "yes")
	d.theme = widget.NewTheme(false)
	d.resize(200, 60)
	if strings.Contains(d.View().Content, "38;5") {
		t.Error("there is colour despite NO_COLOR")
	}
	if !regexp.MustCompile(`─3─`).MatchString(d.getScreen()) {
		t.Errorf("without colour the lines need their keys:\n%s", d.getScreen())
	}
}

func TestWarningsAboutTheResultsAreShown(t *testing.T) {
	for expected, change := range map[string]func(*result.Snapshot){
		"64× 0:20 slowed to 12.0×":                     func(s *result.Snapshot) { s.Speed, s.ActualSpeed = 64, 12 },
		"! s solo · i more · lanes slow each other":    func(s *result.Snapshot) { s.Interference = "lanes slow each other" },
		"! s solo · i more · timers fire late":         func(s *result.Snapshot) { s.Lanes[2].Recent.Warnings = []string{"timers fire late"} },
		"optimistic: the wait in force is 0":           func(s *result.Snapshot) { s.Lanes[0].Recent.Notes = []string{"the wait in force is 0"} },
		"✗ server trouble: MySQL is gone [2J ]0;owned": func(s *result.Snapshot) { s.Lanes[1].ServerError = "MySQL is gone\x1b[2J\x1b]0;owned" },
	} {
		newStaticDriver(t, modifySnapshot(change), controller.Options{}).assertText(expected)
	}
}

func TestAVerdictIsNotShownForOtherSettings(t *testing.T) {
	d := newStaticDriver(t, modifySnapshot(func(s *result.Snapshot) { s.Scenario.Params.Servers = 1 }), controller.Options{})
	d.assertNoText("✓")
	d.assertNoText("oversold")
}

func TestTheDeadlockViewDescribesBothParties(t *testing.T) {
	party := backend.DeadlockTransaction{Statement: "INSERT\n IGNORE", Holds: []string{"a record lock on key 1"}, WaitsFor: "a gap lock on key 2", RolledBack: true}
	for expected, deadlock := range map[string]*backend.Deadlock{
		"wants a gap lock on key 2":      {Transactions: []backend.DeadlockTransaction{party, party}},
		"Transaction 2  ✗ rolled back":   {Transactions: []backend.DeadlockTransaction{party, party}},
		"it needs the PROCESS privilege": {Unavailable: "it needs the PROCESS privilege"},
		"has not described one":          nil,
	} {
		d := newStaticDriver(t, modifySnapshot(func(s *result.Snapshot) { s.Lanes[0].Total.Cost.Deadlocks, s.Lanes[0].Total.Deadlock = 3, deadlock }), controller.Options{})
		d.views.ShowView(d.views.FindView("Deadlock"))
		d.assertText(expected)
	}
}

func TestACaptionIsWholeAt80By24(t *testing.T) {
	korean := strings.Repeat("구매자 스무 명이 티켓을 놓고 경쟁합니다. ", 6)
	for _, text := range []string{korean, strings.Repeat("가", 300), strings.Repeat("many words ", 70)} {
		d := newStaticDriver(t, getSampleSnapshot(), controller.Options{})
		d.state.Slide.Caption = recording.Caption{Step: 1, Steps: 2, Title: "잠금 없음", Text: text}
		stripLayout := strings.NewReplacer(" ", "", "│", "", "\n", "").Replace
		if !strings.Contains(stripLayout(d.getScreen()), stripLayout(text)) {
			t.Errorf("the caption is cut:\n%s", d.getScreen())
		}
		for row := range strings.SplitSeq(d.getScreen(), "\n") {
			if strings.HasPrefix(row, "│") && ansi.StringWidth(row) != 80 {
				t.Errorf("the border is out of line in %q", row)
			}
		}
	}
}
