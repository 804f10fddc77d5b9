package servers_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/servers"
	"lockscope/engine/servers/local"
	"lockscope/engine/servers/servertest"
)

func TestLocalServersAcceptTheUsersEnvironment(t *testing.T) {
	servertest.FindProgram(t, servertest.Either)
	servertest.FindProgram(t, servertest.PostgreSQL)
	directory, err := os.MkdirTemp("", "a@b%#(c)") //nolint:usetesting // the test's name would make a socket path too long
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(directory) })
	if err := os.Chmod(directory, 0o755); err != nil { // for a server that runs as nobody
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", directory)
	for name, value := range map[string]string{"PGPORT": "1", "PGUSER": "other", "PGOPTIONS": "-c missing=1", "PGSSLMODE": "require", "PGDATA": directory} {
		t.Setenv(name, value) // they describe another server
	}
	target, err := servers.StartAndConnect(t.Context(), config.ListDatabases()...)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(target.CheckResources(backend.ResourceRequirements{Redis: true}), target.Close()); err != nil {
		t.Error(err)
	}
}

func TestAMissingProgramIsNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := servers.StartAndConnect(t.Context(), config.MySQL); !errors.Is(err, local.ErrNotInstalled) || !strings.Contains(err.Error(), "mysqld") {
		t.Errorf("got %v", err)
	}
}
