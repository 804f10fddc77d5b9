// Package proptest runs property tests from a fixed seed, so that a commit passes or fails the same way on every run.
package proptest

import (
	"flag"
	"os"
	"testing"

	"pgregory.net/rapid"
)

// RAPID_SEED or -rapid.seed chooses another seed, and 0 a random one.
func init() {
	if _, isSet := os.LookupEnv("RAPID_SEED"); isSet {
		return
	}
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

// Check is rapid.Check. The linter forbids calling that directly, which would leave a package's tests unseeded.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property) //nolint:forbidigo // the one permitted call
}
