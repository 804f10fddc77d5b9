// Package local runs a throwaway server in a private directory, and removes both even if this process is killed.
package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// ErrNotInstalled is wrapped by the error for a server that is not installed.
var ErrNotInstalled = errors.New("is not on PATH")

// Installation describes how to find and start one kind of server.
type Installation struct {
	Kind         string
	Programs     []string // by preference: names on PATH, or patterns of absolute paths, of which the last match is used
	Instructions string   // what to install
	RefusesRoot  bool     // if this process is root's, the server runs as nobody
	Configure    func(ctx context.Context, program, directory string) (Config, error)
}

// Config is the command lines of a server. It listens only on a socket in the private directory.
type Config struct {
	Initialise, Serve      []string // Initialise is optional, and creates DataDirectory
	DataDirectory, Address string
	// CheckReady returns nil once the server accepts connections.
	CheckReady func(context.Context) error
	// KillSignal, if set, is tried before SIGKILL.
	KillSignal syscall.Signal
}

// NewSocketCheck returns a Config.CheckReady for a server that is ready once it listens on socket.
func NewSocketCheck(socket string) func(context.Context) error {
	return func(context.Context) error {
		conn, err := net.Dial("unix", socket)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

// FindProgram returns the path of the first program that is installed.
func (i Installation) FindProgram() (string, error) {
	for _, name := range i.Programs {
		if matches, _ := filepath.Glob(name); filepath.IsAbs(name) && len(matches) > 0 {
			name = slices.Max(matches)
		}
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	names := slices.DeleteFunc(slices.Clone(i.Programs), filepath.IsAbs)
	return "", fmt.Errorf("%s %w; install %s, or name a running server with --%s", strings.Join(names, " or "), ErrNotInstalled, i.Instructions, i.Kind)
}
