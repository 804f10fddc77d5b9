package mysql

import (
	"bytes"
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"lockscope/engine/servers/local"
)

// Installation describes how to find and start a throwaway server.
var Installation = local.Installation{
	Kind: Kind, Programs: []string{"mysqld", "mariadbd"}, Configure: configureLocal,
	Instructions: "MySQL or MariaDB (Debian: apt install mariadb-server, and add /usr/sbin to PATH; macOS: brew install mysql)",
}

// IsMariaDB reports which product a program is. MariaDB also installs itself as mysqld.
func IsMariaDB(ctx context.Context, program string) bool {
	version, _ := exec.CommandContext(ctx, program, "--no-defaults", "--version").Output() // a broken program fails again when started, with a log
	return bytes.Contains(version, []byte("MariaDB"))
}

func configureLocal(ctx context.Context, program, directory string) (local.Config, error) {
	socket, initFile := filepath.Join(directory, "mysql.sock"), filepath.Join(directory, "init.sql")
	config := local.Config{DataDirectory: filepath.Join(directory, "data"), CheckReady: local.NewSocketCheck(socket), Address: "mysql://root@localhost/lockscope?socket=" + url.QueryEscape(socket)}
	common := []string{"--no-defaults", "--datadir=" + config.DataDirectory, "--tmpdir=" + directory}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	config.Serve = slices.Concat([]string{program}, common, []string{
		"--socket=" + socket, "--pid-file=" + filepath.Join(directory, "mysql.pid"), "--init-file=" + initFile, "--skip-networking", "--max-connections=1000",
		"--loose-log-bin-trust-function-creators", // otherwise a script's trigger needs SUPER
	})
	if IsMariaDB(ctx, program) {
		config.Initialise = slices.Concat([]string{"mariadb-install-db"}, common, []string{"--auth-root-authentication-method=normal", "--skip-test-db"})
	} else {
		config.Initialise = slices.Concat([]string{program}, common, []string{"--initialize-insecure"})
		// The binary log is part of a default commit, so it stays on; expiry bounds its size.
		config.Serve = append(config.Serve, "--mysqlx=OFF", "--max-binlog-size=256M", "--binlog-expire-logs-seconds=30")
	}
	return config, os.WriteFile(initFile, []byte("CREATE DATABASE IF NOT EXISTS lockscope;\n"), 0o600)
}
