package script

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"lockscope/engine/sqlscript"
)

var (
	// serverRandomPattern leaves out a UUID that is only stored, since its value decides nothing.
	serverRandomPattern = regexp.MustCompile(`(?i)\b(random|rand|random_normal)\s*\(|\border\s+by\s+(\w+\s*\(\s*)?\w*uuid\w*\s*\(|\btablesample\b`)
	// routinePattern captures the kind and the unqualified name.
	routinePattern = regexp.MustCompile("(?i)^create\\b[^(]*?\\b(function|procedure|view|trigger)\\s+(?:if\\s+not\\s+exists\\s+)?(?:[\"`]?\\w+[\"`]?\\.)?[\"`]?(\\w+)")
)

// describeServerRandomness names the first statement of the lane that draws a random number on the server, itself or
// through the set-up's routines, views and triggers. It is empty if there is none.
func describeServerRandomness(statements, setup []*sqlscript.Statement) string {
	const advice = `on the server, whose values cannot be searched; draw it with \set`
	patterns := []*regexp.Regexp{serverRandomPattern}
	isRandom := func(statement *sqlscript.Statement) bool {
		return slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(statement.Text) })
	}
	candidates := slices.DeleteFunc(slices.Clone(setup), func(statement *sqlscript.Statement) bool { return !routinePattern.MatchString(statement.Text) })
	for index := slices.IndexFunc(candidates, isRandom); index >= 0; index = slices.IndexFunc(candidates, isRandom) {
		match := routinePattern.FindStringSubmatch(candidates[index].Text)
		if strings.EqualFold(match[1], "trigger") {
			return fmt.Sprintf("the trigger %s draws a random number %s", match[2], advice)
		}
		patterns, candidates = append(patterns, regexp.MustCompile(`(?i)\b`+match[2]+`\b`)), slices.Delete(candidates, index, index+1)
	}
	if index := slices.IndexFunc(statements, isRandom); index >= 0 {
		return fmt.Sprintf("line %d draws a random number %s", statements[index].Line, advice)
	}
	return ""
}
