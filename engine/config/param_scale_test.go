package config

import "testing"

func TestScaleValueMovesTenfoldWithinTheRange(t *testing.T) {
	for _, c := range []struct {
		name, from string
		direction  int
		expected   string
	}{
		{"retries", "10", -1, "1"}, {"retries", "3", -1, "1"}, {"retries", "1", -1, "0"}, {"retries", "0", 1, "1"}, {"retries", "1", 1, "10"},
		{"users", "2", 1, "20"}, {"pool", "27", 1, "270"}, {"pool", "27", -1, "3"}, {"users", "5000", 1, "10000"}, {"users", "1", -1, "1"},
		{"lock-timeout", "5s", -1, "1s"}, {"lock-timeout", "1s", -1, "0"}, {"lock-timeout", "0", 1, "1s"},
		{"rate", "1.1", 1, "11"}, {"rate", "0.3", -1, "0.1"}, {"work", "3.9ms", -1, "390us"}, {"backoff", "5ms", -1, "1ms"}, {"backoff", "1ms", -1, "0"},
	} {
		param := MustFindParam(c.name)
		from, err := param.Parse(c.from)
		if actual := param.Format(NewDefaultScenario(GetWorkload(nil)).ScaleValue(param, from, c.direction)); err != nil || actual != c.expected {
			t.Errorf("%s from %s in direction %d is %s (%v), expected %s", c.name, c.from, c.direction, actual, err, c.expected)
		}
	}
}
