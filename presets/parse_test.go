package presets

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"lockscope/engine/config"
	"lockscope/engine/result"
	"lockscope/tests/proptest"
)

// must panics on an error from a call that is not under test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readVersion1() string { return string(must(os.ReadFile("testdata/version1.toml"))) }

func parseText(text string) (*Preset, error) { return Parse("my.toml", []byte(text)) }

func parseSetting(name, value string) config.Setting { return must(config.ParseSetting(name, value)) }

func TestLoadVersion1(t *testing.T) {
	p := must(Load("testdata/version1.toml"))
	var lanes []string
	for _, lane := range p.Lanes {
		lanes = append(lanes, formatLane(lane))
	}
	first, second := p.Steps[0], p.Steps[1]
	actual := fmt.Sprintln(p.Name, p.Title, p.Summary, p.Credit, lanes, p.Settings, p.Warmup, p.Drain, p.Repeat, p.Seed, p.Faults, p.Vary, p.Require) +
		fmt.Sprintln(first.Title, first.Length, first.View, first.Focus, first.Expect) +
		fmt.Sprintln(second.Title, second.Length, second.View, second.Lanes, second.Set, second.Faults, second.Expect)
	expected := `version1 재고 잠금 Every key of version 1. Nobody's but ours. [mutex optimistic:retries=30 pessimistic:users=5 (pinned) (off)] ` +
		`[users=20 wait-time=200ms lease-time=0 jitter=equal rate=2.5] 500ms 10s 2 42 [slow:1s@500ms] [users=10,30,50] success>=99%,p95<500ms
Two servers {2s 5000} timeline optimistic:retries=30 [verdict(mutex) = violated success(mutex) > 50% success(optimistic:retries=30) > 50%]
One server {3s 400} timeline [mutex] [servers=1] [stall:100ms@1s] [throughput(mutex) < 1.5 * throughput(mutex, step 1)]
`
	if actual != expected {
		t.Errorf("got\n%sexpected\n%s", actual, expected)
	}

	report := simulatePlan(t, p.BuildPlan(Layers{}))
	captions := p.RenderCaptions(report)
	if captions[0].Text != "20명이 {동시에}: violated" || captions[1].Text != "exact, after violated" {
		t.Errorf("captions: %+v", captions)
	}
}

func TestParseNormalisesEncodingCaseAndWhitespace(t *testing.T) {
	clean := readVersion1()
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	expected := must(parseText(clean))
	for name, text := range map[string]string{
		"BOM":          "\ufeff" + clean,
		"UTF-16":       must(encoding.UTF16(encoding.LittleEndian, encoding.UseBOM).NewEncoder().String(clean)),
		"CRLF":         replace("\n", "\r\n"),
		"empty lines":  replace("\n", "  \n\n\t"),
		"keys in caps": regexp.MustCompile(`(?m)^[\w\[-]+`).ReplaceAllStringFunc(clean, strings.ToUpper),
		"mixed case":   strings.Replace(replace("mutex", "Mutex", "equal", "EQUAL", "timeline", "Timeline", "(off)", "(OFF)"), "[[steps]]", "[[Steps]]", 1),
		"camel case":   replace("wait-time", "waitTime", "lease-time", "lease_time"),
		"spaces":       replace(`"200ms"`, `" 200 ms "`, `"2s"`, `"2 S"`, "retries=30", "retries = 30", "slow:1s@", "slow: 1s @ "),
		"quoted":       replace("= 20", `= "20"`, "= 42", `= "42"`, "= 5000", `= "5,000"`),
		"other TOML":   replace("set = { servers = 1 }", "set.servers = 1", "= 5000", "= 5_000", `lanes = ["mutex"]`, `lanes = "mutex"`),
	} {
		actual, err := parseText(text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if !reflect.DeepEqual(actual.BuildPlan(Layers{}), expected.BuildPlan(Layers{})) || actual.Steps[1].View != Timeline {
			t.Errorf("%s: got %+v", name, actual.BuildPlan(Layers{}))
		}
	}
}

func TestParseErrorNamesFileLineAndCause(t *testing.T) {
	const step = "version = 1\nlanes = ['mutex', 'none:users=1', 'none:users=2']\n[[steps]]\n"
	for text, expected := range map[string]string{
		"":                                     "1: a preset starts with the line version = 1",
		"\nversion = 2\nnovelty = 1":           "2: a preset of version 2, but this lockscope reads up to version 1",
		"version = 'one'":                      `1: version must be a whole number`,
		"version = 1\ntitel = 'x'":             `2: unknown key "titel" (did you mean title?)`,
		"version = 1\nmysql = 'root@tcp(db)/'": `2: unknown key "mysql"`,
		"version = 1\nusers = 5":               "2: users is a parameter, which a preset has under [params]",
		"version = 1\ntitle = 5":               "2: title must be text in quotes, not 5",
		"version = 1\ntitle='a'\nTitle='b'":    "3: title is there twice",
		"version = 1\ntitle='a'\ntitle='b'":    "3: toml: key title is already defined",
		"version = 1\ntitle = \"\\u001b[2J\"":  "2: title has the control character U+001B",
		"version = 1\ntitle = \"\u009b2J\"":    "2: title has the control character U+009B",
		"version = 1\ntitle = '\xb5'":          "UTF-8",
		"version = 1\nduration = 10":           `2: duration: "10" needs a unit`,
		"version = 1\nrepeat = 0":              "2: repeat must be a whole number from 1 to 10000, not 0",
		"version = 1\nparams = 5":              "2: params must be a table",
		"version = 1\nlanes = []":              "2: lanes is empty",
		"version = 1\nlanes = 'mutex,mutex'":   "2: the lane mutex is there twice",
		"version = 1\nrequire = 'p95<5'":       `2: p95: "5" needs a unit`,
		"version = 1\nvary = ['usrs=1,2']":     `2: unknown parameter "usrs"`,

		"version = 1\nlanes = [\n'mutex',\n'mutx',\n]":                   `4: unknown strategy "mutx" (did you mean mutex?)`,
		"version = 1\n[params]\nbackoff = 200":                           `3: backoff: "200" needs a unit`,
		"version = 1\n[params]\nbackoff = 200ms":                         `in "backoff = 200ms"; the file is TOML in UTF-8, with text and durations in quotes`,
		"version = 1\n[params]\n\nbakoff = '1s'":                         `4: unknown parameter "bakoff" (did you mean backoff?)`,
		"version = 1\n[params]\nusers = [1]":                             "3: users must be a number or text in quotes, not a list",
		"version = 1\n[params]\nusers = 1.5":                             `3: users: "1.5" is not allowed`,
		"version = 1\n[params]\nusers = 1.000":                           `3: users: "1.000" could be`,
		"version = 1\n[params]\npages = 5":                               "3: the workload tickets has no pages",
		"version = 1\n[params]\nlanes = ['mutex']":                       `3: "lanes" is not a parameter; move it above`,
		"version = 1\n[params]\nwaitTime = '1s'\nwait-time='2s'":         "4: wait-time is there twice",
		"version = 1\nexpect = ['p95(mutex) < 1s']\n[[steps]]":           "2: in a preset with steps, expect belongs in a step",
		"version = 1\n" + strings.Repeat("[[steps]]\n", 101):             "2: 101 steps are too many; the limit is 100",
		"version = 1\n" + strings.Repeat("#\n", MaxSize):                 "1: the file is too large; the limit is 128 KiB",
		step + "caption = '" + strings.Repeat("가", 1001) + "'":           "4: caption has 1001 characters; the limit is 1000",
		step + "[[steps]]\nlanes = 'skip-locked'":                        "4: step 2: skip-locked needs stock=seats",
		step + "set = { workload = 'import' }":                           "4: a step cannot change the workload",
		step + "view = 'graph'":                                          `4: unknown view "graph" (did you mean graphs?)`,
		step + "faults = ['crash@2']":                                    `4: fault crash: "2" needs a unit`,
		step + "focus = 'none'":                                          `4: "none" must name one of the lanes here`,
		step + "caption = '{p95}'":                                       "4: a metric needs its lane",
		step + "caption = '{p96(mutex)}'":                                `4: unknown metric "p96"`,
		step + "caption = 'a { b'":                                       "4: the caption has an unmatched brace",
		step + "caption = '{p95(mutex, step 2)}'":                        "only from this step or an earlier one",
		step + "expect = [" + strings.Repeat("'p95(all)<1s',", 34) + "]": "4: expect has 102 comparisons",
		step + "expect = 'fast'":                                         `4: "fast" is not an expectation`,
		step + "expect = 'p95(named) < 1s'":                              `4: "named" must name one of the lanes here`,
		step + "expect = 'p95(mutex) < success(mutex)'":                  "4: p95(mutex) and success(mutex) are not measured in the same unit",
		step + "expect = 'verdict(mutex) > exact'":                       "4: verdict cannot be compared like that",
		step + "expect = 'verdict(mutex) = fine'":                        `4: unknown verdict "fine"`,
		step + "expect = 'p95(mutex) < 1s, p99<2s'":                      "write one comparison in each expectation",
		step + "lanes='none (pinned)'\nexpect = 'p95(all) < 1ms'":        "5: all stands for no lane here",
	} {
		_, err := parseText(text)
		if err == nil || !strings.HasPrefix(err.Error(), "my.toml:") || !strings.Contains(err.Error(), expected) {
			t.Errorf("%.80q:\n got %v\nexpected %s", text, err, expected)
		}
	}
}

func TestOversizedFileIsRejectedWithoutFullRead(t *testing.T) {
	file := must(os.Create(filepath.Join(t.TempDir(), "huge.toml")))
	if err := errors.Join(file.Truncate(1<<32), file.Close()); err != nil {
		t.Fatal(err)
	}
	if data := must(readFile(file.Name())); len(data) != MaxSize+1 {
		t.Errorf("%d bytes were read", len(data))
	}
	if _, err := Load(file.Name()); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Error(err)
	}
}

func TestLayerPrecedence(t *testing.T) {
	p := must(parseText("version = 1\nlanes = 'mutex'\n[params]\nrtt = '2ms'\nusers = 2\npool = 2\nwork = '2ms'\n[[steps]]\nset = { work = '4ms' }"))
	layers := Layers{
		Profile: []config.Setting{parseSetting("commit", "1ms"), parseSetting("rtt", "1ms")},
		Flags:   []config.Setting{parseSetting("pool", "3"), parseSetting("work", "3ms")},
	}
	plan := p.BuildPlan(layers)
	actual := plan.Steps[0].Apply(plan.Scenario).Params
	if actual.Tickets != 100_000 || actual.Commit != time.Millisecond || actual.RTT != 2*time.Millisecond || actual.Users != 2 || actual.Pool != 3 || actual.Work != 4*time.Millisecond {
		t.Errorf("got %+v", actual)
	}
	plan.Seed, plan.Duration = 9, time.Second
	if changes := p.DescribeChanges(plan, layers.Profile); changes != "work, pool, the length" {
		t.Errorf("changes: %q", changes)
	}
	if changes := p.DescribeChanges(p.BuildPlan(Layers{Profile: layers.Profile, Flags: []config.Setting{parseSetting("users", "2")}}), layers.Profile); changes != "" {
		t.Errorf("a profile, and a flag that changes nothing, count as %q", changes)
	}
}

// checkParseInvariants requires that data yields either a valid plan, or an error with a line number and no control character.
func checkParseInvariants(data []byte) error {
	p, err := Parse("my.toml", data)
	if err != nil {
		if _, hasPosition := errors.AsType[*Error](err); !hasPosition || strings.ContainsFunc(err.Error(), unicode.IsControl) {
			return fmt.Errorf("refused with %q", err.Error())
		}
		return nil
	}
	var shown strings.Builder
	shown.WriteString(p.Title + p.Summary + p.Credit + strings.ReplaceAll(p.Source, "\n", "") + fmt.Sprint(p.Vary, p.Check(result.Report{})))
	for step := range p.Steps {
		caption := p.renderCaption(step+1, p.BuildScenario(Layers{}).Params, nil, printMissing)
		shown.WriteString(caption.Title + caption.Text)
	}
	if strings.ContainsFunc(shown.String(), unicode.IsControl) {
		return fmt.Errorf("shows %q", shown.String())
	}
	return p.BuildPlan(Layers{}).Validate()
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(readVersion1()))
	f.Add([]byte("version = 1\nsteps = [{set = {users = 1}, caption = '{p95(pessimistic) when p95(optimistic) > 2 * p50(redis-spin)}'}, {}]"))
	f.Add([]byte("version = 1\n[[steps]]\n[steps.set]\nusers = 3\n[[steps.a.b]]\n\"\\u001b\" = [[], {}]"))
	f.Add([]byte("a = " + strings.Repeat("[", 5000)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := checkParseInvariants(data); err != nil {
			t.Error(err)
		}
	})
}

func TestMutatedPresetsSatisfyParseInvariants(t *testing.T) {
	text := readVersion1()
	proptest.Check(t, func(t *rapid.T) {
		from := rapid.IntRange(0, len(text)).Draw(t, "from")
		to := min(len(text), from+rapid.IntRange(0, 30).Draw(t, "length"))
		patch := rapid.SampledFrom([]string{"", "\n", "0", "-", "99999999999", `"`, `\u001b`, "\u009b", "{", "(", "[", "."}).Draw(t, "patch")
		if err := checkParseInvariants([]byte(text[:from] + patch + text[to:])); err != nil {
			t.Fatal(err)
		}
	})
}

func BenchmarkList(b *testing.B) {
	for b.Loop() {
		must(List())
	}
}

// BenchmarkLargestPreset fills the size limit with the expectations that are slowest to validate.
func BenchmarkLargestPreset(b *testing.B) {
	step := "[[steps]]\nset = { users = 5 }\nexpect = [" + strings.Repeat("'p95(mutex)<p99(none)',", 50) + "]\n"
	text := "version = 1\nlanes = 'all'\n" + strings.Repeat(step, MaxSteps)
	for b.Loop() {
		must(parseText(text))
	}
}
