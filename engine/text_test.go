package engine_test

import (
	"strings"
	"testing"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/strategies"
)

func TestParseSettingNormalisesInput(t *testing.T) {
	for _, c := range [][3]string{
		{"waitTime", " 200 MS ", "wait-time=200ms"}, {"LEASE_TIME", "Watchdog", "lease-time=0"}, {"work", "1.5s", "work=1.5s"},
		{"tickets", "1,000,000", "tickets=1000000"}, {"isolation", "READ COMMITTED", "isolation=read-committed"},
		{"rtt", "600µs", "rtt=600us"}, {"duplicates", "12.5 %", "duplicates=12.5%"}, {"backoff", "0", "backoff=0"},
	} {
		if setting, err := config.ParseSetting(c[0], c[1]); err != nil || setting.String() != c[2] {
			t.Errorf("%s=%s: got %v, %v", c[0], c[1], setting, err)
		}
	}
}

func TestParseErrorsNameTheCause(t *testing.T) {
	for text, expected := range map[string]string{
		"optimistc":                       "did you mean optimistic?",
		"optimistic:retires=3":            "did you mean retries?",
		"optimistic:retries":              "name=value",
		"optimistic:users=0":              "1 to 10000",
		"optimistic:users=1.5":            "whole number",
		"optimistic:work=10":              "needs a unit",
		"optimistic:work=1 5ms":           "not a duration",
		"optimistic:rate=NaN":             "not a number",
		"redis-spin:lease-time=10us":      "1ms to 300s, or 0 (watchdog)",
		"named:lock-timeout=1500us":       "steps of 1ms",
		"named:jitter=\x1b[2J":            `"\x1b[2J" is not allowed; use fixed, uniform`,
		"named:workload=import":           "the same for all lanes",
		"named:page-size=3":               "has no page-size",
		"skip-locked":                     "needs stock=seats, because",
		"redis-counter:stock=seats":       "names no seat",
		"atomic:mistake=shared-lock-pool": "applies only to named",
		"upsert":                          "belongs to the workload import",
		"named,named":                     "twice",
		"":                                "at least one lane",
		strings.Repeat("none,", 99):       "the limit is 16",
	} {
		lanes, err := config.ParseLanes(text, strategies.Tickets)
		if err == nil {
			err = config.Scenario{Params: config.NewDefaultParams(strategies.Tickets), Lanes: lanes}.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected %q", text, err, expected)
		}
	}
}

func TestEverySliderStopRoundTrips(t *testing.T) {
	for _, param := range config.ListParams() {
		stops := param.ListStops()
		for i, value := range stops {
			for _, text := range []string{param.Format(value), param.FormatForDisplay(value)} {
				if read, err := param.Parse(text); err != nil || read != value {
					t.Errorf("%s: %q reads as %v, %v", param.Name, text, read, err)
				}
			}
			if i > 0 && (param.StepValue(value, -1) != stops[i-1] || param.StepValue((value+stops[i-1])/2, 1) != value) {
				t.Errorf("%s does not step between %v and %v", param.Name, stops[i-1], value)
			}
		}
	}
}

func TestAPinnedLaneKeepsItsSettings(t *testing.T) {
	s := parseScenario(t, "pessimistic", "users=7")
	pinned := s.Lanes[0].Pin(s.Params)
	s.Params.Users, s.Params.Retries = 99, 0
	if users, label := pinned.ResolveParams(s.Params).Users, pinned.FormatLabel(s.Params); users != 7 || label != "pessimistic:users=7 (pinned)" {
		t.Errorf("%s has %d users", label, users)
	}
}

func TestFormattingNeverRoundsToZeroOrFull(t *testing.T) {
	for actual, expected := range map[string]string{
		format.NullFloat(0.99996).FormatPercent(): "99.9%", format.NullFloat(0.00001).FormatPercent(): "0.1%", format.NaN().FormatPercent(): "-",
		format.RoundedDuration(571_400 * time.Microsecond): "571ms", format.RoundedDuration(1540 * time.Millisecond): "1.54s",
		format.RoundedDuration(11_260 * time.Microsecond): "11.3ms",
	} {
		if actual != expected {
			t.Errorf("got %s, expected %s", actual, expected)
		}
	}
}

// fuzzRoundTrip checks that a parsed value formats to text that parses to the same value, and that an error is one printable line.
func fuzzRoundTrip[T interface{ String() string }](f *testing.F, parse func(string) (T, error), seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parse(text)
		if err != nil {
			if strings.ContainsAny(err.Error(), "\x1b\n\r") || len(err.Error()) > 2000 {
				t.Errorf("%q is rejected with %q", text, err)
			}
			return
		}
		if again, err := parse(parsed.String()); err != nil || again.String() != parsed.String() {
			t.Errorf("%q is formatted as %q, which gives %v", text, parsed, err)
		}
	})
}

func FuzzLane(f *testing.F) {
	fuzzRoundTrip(f, func(text string) (config.Lane, error) { return config.ParseLane(nil, text) }, "optimistic:pick=random:retries=30", "NAMED:waitTime=1 s", "none:rate=1e-1", "none:work=1.000001ms", "x:\n", ":=:", "none:users=1_000")
}

func FuzzRequirement(f *testing.F) {
	fuzzRoundTrip(f, result.ParseRequirement, "success>=99%,p95<500ms", "success ≥ 0.999", "throughput>100/s", "p95<500", "success>99", "<", "oversold==0", "\x1b>1")
}

func FuzzFault(f *testing.F) {
	fuzzRoundTrip(f, config.ParseFault, "crash@2s", "stall:500ms@1s", "crash:1s", "slow@-1s", "@:", "Lose_Key")
}
