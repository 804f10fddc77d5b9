package ui

import (
	"fmt"
	"slices"
	"strings"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/ui/panel"
	"lockscope/ui/widget"
)

// splitSetting splits "pool 27", "pool=27" or "pool = 27". The value is empty if text is a name alone.
func splitSetting(text string) (name, value string) {
	text = strings.TrimLeft(text, ": ")
	if index := strings.IndexAny(text, " ="); index >= 0 {
		return text[:index], strings.TrimLeft(text[index:], " =")
	}
	return text, ""
}

func listByPrefix(names []string, prefix string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !format.HasNamePrefix(name, prefix) })
}

func listParamNames(params []*config.Param) (names []string) {
	for _, param := range params {
		names = append(names, param.Name)
	}
	return names
}

// findParamByPrefix returns the parameter with this name, or else the only one whose name starts with it.
func findParamByPrefix(params []*config.Param, name string) (*config.Param, error) {
	matches := listByPrefix(listParamNames(params), name)
	if len(matches) == 1 {
		name = matches[0]
	}
	param, err := format.Find("parameter", name, params, func(p *config.Param) string { return p.Name })
	if err != nil && len(matches) > 1 {
		err = fmt.Errorf("%s is ambiguous: %s", format.Quote(name), strings.Join(matches, ", "))
	}
	return param, err
}

// completeWord offers the names that start with word or, if there are none, those that contain it.
func completeWord(prefix, word string, names []string, suffix string) widget.Completion {
	candidates := listByPrefix(names, word)
	if len(candidates) == 0 {
		candidates = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.Contains(name, strings.ToLower(word)) })
	}
	return widget.Completion{Prefix: prefix, Suffix: suffix, Candidates: candidates}
}

// completeSetting completes a parameter's name, and after separator its value.
func completeSetting(s *panel.State, prefix, text, separator string) widget.Completion {
	params := s.ListAllParams()
	name, value := splitSetting(text)
	completion := completeWord(prefix, name, slices.Sorted(slices.Values(listParamNames(params))), separator)
	param, err := findParamByPrefix(params, name)
	if err != nil {
		return completion
	}
	if !strings.HasSuffix(text, name) || value != "" {
		completion = completeWord(prefix+param.Name+separator, value, param.Choices, "")
	}
	completion.Help = param.Help + "\n" + describeValues(param, s.GetValue(param))
	return completion
}

// completeLane completes a strategy's name, or the last override after it.
func completeLane(s *panel.State, text string) widget.Completion {
	if index := strings.LastIndex(text, ":"); index >= 0 {
		return completeSetting(s, text[:index+1], text[index+1:], "=")
	}
	var names []string
	for _, strategy := range config.ListStrategies(s.Scenario.Params.Workload) {
		names = append(names, strategy.Name)
	}
	return completeWord("", text, names, ":")
}
