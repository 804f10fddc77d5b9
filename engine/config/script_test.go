package config

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func parseScript(t *testing.T, text string) *Script {
	t.Helper()
	script, err := NewScript(ScriptSource{FileName: "test.sql", Text: []byte(text)})
	if err != nil {
		t.Fatal(err)
	}
	return script
}

func TestAScriptHasOnlyTheParametersThatApply(t *testing.T) {
	script := parseScript(t, "-- @param rows 5 1..9\n-- @lane plain\nSELECT :rows;\n-- @lane sorted\n\\lock named 1\n\\work\n")
	var names []string
	for _, param := range ListWorkloadParams(script) {
		names = append(names, param.Name)
	}
	for name, expected := range map[string]bool{
		"rows": true, "users": true, "isolation": true, "work": true, "wait-time": true,
		"lease-time": false, "tickets": false, "workload": false, "mistake": false, "page-size": false,
	} {
		if slices.Contains(names, name) != expected {
			t.Errorf("has %s: expected %t in %v", name, expected, names)
		}
	}
	scenario, work := NewDefaultScenario(script), MustFindParam("work")
	if scenario.Lanes[0].Follows(work, scenario.Params) || !scenario.Lanes[1].Follows(work, scenario.Params) {
		t.Error(`work must affect exactly the lane with \work`)
	}
	if main := ListMainParams(script); len(main) != mainParamCount || main[0].Name != "rows" {
		t.Errorf("the main parameters are %v", main)
	}
}

func TestAScriptsDatabaseSetsTheDefaultIsolation(t *testing.T) {
	if params := NewDefaultParams(parseScript(t, "-- @database postgres\nSELECT 1;")); params.Database != Postgres || params.Isolation != ReadCommitted {
		t.Errorf("got %s at %s", params.Database, params.Isolation)
	}
}

func TestAmbiguousNamesInAScriptAreRefused(t *testing.T) {
	for text, expected := range map[string]string{
		"-- @param Wait_Time 1 1..2\nSELECT :wait_time":               "test.sql:1:",
		"-- @param a_b 1 1..2\n-- @param ab 1 1..2\nSELECT :ab, :a_b": "test.sql:2:",
		"-- @param n 1 1..9223372036854775807\nSELECT :n":             "test.sql:1:",
		"-- @lane a-b\nSELECT 1;\n-- @lane a_b\nSELECT 1;":            "test.sql:3:",
		"-- @lane first\nSELECT 1;\n\n-- @lane all\nSELECT 1;":        "test.sql:4:",
	} {
		if _, err := NewScript(ScriptSource{FileName: "test.sql", Text: []byte(text)}); err == nil || !strings.HasPrefix(err.Error(), expected) {
			t.Errorf("%q: got %v, expected an error at %s", text, err, expected)
		}
	}
}

func TestReplaceScriptKeepsWhatTheUserChanged(t *testing.T) {
	previous := parseScript(t, "-- @param a 1 1..9\n-- @param b 1 1..9\n-- @param c 1 1..9\n-- @lane kept\nSELECT :a, :b, :c;\n-- @lane removed\nSELECT 1;")
	next := parseScript(t, "-- @param c 2 1..4\n-- @param b 3 1..9\n-- @param a 4 1..9\n-- @lane kept\nSELECT :a, :b, :c;\n-- @lane added\nSELECT 1;")
	scenario := NewDefaultScenario(previous)
	scenario.Params.Apply(Setting{previous.FindParam("a"), 7}, Setting{previous.FindParam("c"), 8}, Setting{MustFindParam("users"), 3})
	scenario.Lanes[0] = scenario.Lanes[0].WithOverrides(Setting{previous.FindParam("a"), 5})

	replaced := scenario.ReplaceScript(next)
	overridden := replaced.Lanes[0].ResolveParams(replaced.Params)
	actual := fmt.Sprint(next.GetValues(&replaced.Params), next.GetValues(&overridden), replaced.Params.Users, replaced.Lanes, replaced.Validate())
	if expected := "[2 3 7] [2 3 5] 3 [kept:a=5 added] <nil>"; actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestAScriptsParametersSurviveJSON(t *testing.T) {
	script := parseScript(t, "-- @param z 0 -5..5\n-- @param a 2 1..9\nSELECT :a, :z;")
	params := NewDefaultParams(script)
	params.Apply(Setting{script.FindParam("z"), -4}, Setting{MustFindParam("pool"), 3})
	var decoded Params
	data, err := json.Marshal(params)
	if err == nil {
		err = json.Unmarshal(data, &decoded)
	}
	if err != nil || !decoded.RebindTo(script).Equal(params) {
		t.Errorf("%s decodes to %+v, %v", data, decoded, err)
	}
}
