package cli

import (
	"bytes"
	"regexp"
	"strings"
	"testing"
)

func getOutput(t *testing.T, args ...string) string {
	var output bytes.Buffer
	if code := Execute(t.Context(), args, &output, &output); code != exitDone {
		t.Fatalf("%v: exit %d: %s", args, code, &output)
	}
	return output.String()
}

func TestEveryHelpIsShortAndEveryFlagIsListedAndCompletes(t *testing.T) {
	const maxRows = 45
	topic, commands := getOutput(t, "help", parametersTopic), [][]string{nil}
	for _, match := range regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`).FindAllStringSubmatch(getOutput(t, "--help"), -1) {
		commands = append(commands, match[1:])
	}
	if len(commands) < 10 {
		t.Fatalf("the help lists only the commands %v", commands)
	}
	for _, command := range commands {
		help, rowCount := getOutput(t, append(command, "--help")...), 0
		for line := range strings.Lines(help) {
			rowCount += 1 + (len(line)-2)/defaultWidth
		}
		if rowCount > maxRows {
			t.Errorf("the help of %v takes %d rows at %d columns:\n%s", command, rowCount, defaultWidth, help)
		}
		completions := getOutput(t, append(append([]string{"__complete"}, command...), "--")...)
		for _, flag := range regexp.MustCompile(`(?m)^--[\w-]+`).FindAllString(completions, -1) {
			if flag != "--help" && flag != "--version" && !strings.Contains(help+topic, " "+flag+" ") {
				t.Errorf("%v: no help lists %s", command, flag)
			}
		}
		if strings.Contains(help, "help "+parametersTopic) && !strings.Contains(completions, "--pool-timeout") {
			t.Errorf("%v does not complete --pool-timeout", command)
		}
	}
}
