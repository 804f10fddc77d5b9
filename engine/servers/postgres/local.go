package postgres

import (
	"context"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"

	"lockscope/engine/servers/local"
)

// Installation describes how to find and start a throwaway server. Debian and the PGDG packages keep it off PATH.
var Installation = local.Installation{
	Kind: Kind, Programs: []string{"postgres", "/usr/lib/postgresql/[1-9][0-9]/bin/postgres", "/usr/pgsql-[1-9][0-9]/bin/postgres"},
	Instructions: "PostgreSQL (Debian: apt install postgresql; macOS: brew install postgresql@18, and add its bin to PATH)",
	RefusesRoot:  true, Configure: configureLocal,
}

func configureLocal(_ context.Context, program, directory string) (local.Config, error) {
	program, err := filepath.EvalSymlinks(program) // initdb must be of the same version
	data := filepath.Join(directory, "data")
	// The address sets what the PG* variables, which describe another server, would otherwise set.
	address := "host='" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(directory) + "' port=5432 user=postgres dbname=postgres " +
		"sslmode=disable sslnegotiation=postgres sslcertmode=allow channel_binding=disable require_auth=none target_session_attrs=any options=''"
	return local.Config{
		Initialise: []string{filepath.Join(filepath.Dir(program), "initdb"), "--pgdata", data, "--username=postgres", "--auth=trust", "--no-locale", "--encoding=UTF8", "--no-sync"},
		Serve: []string{
			program, "-D", data, "--port=5432", "--listen_addresses=", `--unix_socket_directories="` + strings.ReplaceAll(directory, `"`, `""`) + `"`,
			"--max_connections=1000",
			"--dynamic_shared_memory_type=mmap", // in the data directory, so that it is deleted with it
			"--log_min_messages=fatal",          // otherwise every aborted transaction is logged
		},
		// An immediate shutdown also ends the child processes and frees the System V shared memory, which SIGKILL leaks.
		KillSignal: syscall.SIGQUIT, DataDirectory: data, Address: address,
		// The socket accepts connections before the server does.
		CheckReady: func(ctx context.Context) error {
			conn, err := pgconn.Connect(ctx, address)
			if err != nil {
				return err
			}
			return conn.Close(ctx)
		},
	}, err
}
