package sqlscript

import "testing"

// These serve the tests with a real server, which are in another package because the servers import this one.
var (
	AppendLiteral = appendLiteral
	MustSplit     = mustSplit
	ReadTestFile  = readTestFile
	CheckEqual    = checkEqual[string]
)

// RecordRequest returns the SQL of a request that must commit.
func RecordRequest(t *testing.T, text string) []string {
	host := &recordingHost{}
	checkEqual(t, text, newTestClient(t, text, Postgres, host).RunRequest().Status, Committed)
	return host.calls
}
