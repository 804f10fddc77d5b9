package servertest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"lockscope/engine/servers/postgres"
)

// NewPostgresCommand returns a command for a program that comes with PostgreSQL, which connects to the shared server.
func NewPostgresCommand(t testing.TB, name string, arguments ...string) *exec.Cmd {
	config, err := postgres.ParseAddress(GetSharedAddress(t, PostgreSQL).Postgres)
	requireNoError(t, err)
	server, err := filepath.EvalSymlinks(FindProgram(t, PostgreSQL))
	requireNoError(t, err)
	// The program of the server's own version comes first. Debian and conda-forge keep isolationtester among the test files.
	for _, directory := range []string{".", "../lib/pgxs/src/test/isolation"} {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(server), directory, name)); err == nil {
			name = path
			break
		}
	}
	command := exec.CommandContext(t.Context(), name, arguments...)
	command.Env = []string{"PGHOST=" + config.Host, "PGUSER=" + config.User, "PGCLIENTENCODING=UTF8", "LC_ALL=C", "PATH=" + os.Getenv("PATH")}
	return command
}
