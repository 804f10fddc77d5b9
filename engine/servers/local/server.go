package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"
)

const (
	startTimeout = time.Minute
	// killTimeout is how long a server has to exit after Config.KillSignal.
	killTimeout = 10 * time.Second
	// nobodyID is the user and group of a server that refuses to run as root.
	nobodyID = 65534
)

// Server is one server process and its directory.
type Server struct {
	config       Config
	directory    string
	runsAsNobody bool
	reaper       *reaper
	log          *os.File
	command      *exec.Cmd
	exited       chan struct{}
}

// Start initialises and starts a server, and waits until it accepts connections.
func Start(ctx context.Context, installation Installation) (*Server, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	program, err := installation.FindProgram()
	if err != nil {
		return nil, err
	}
	s := &Server{runsAsNobody: installation.RefusesRoot && os.Geteuid() == 0}
	if err := s.createDirectory(); err != nil {
		return nil, err
	}
	if s.log, err = os.OpenFile(filepath.Join(s.directory, "server.log"), os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600); err == nil && s.runsAsNobody {
		err = os.Chown(s.directory, nobodyID, nobodyID)
	}
	if err == nil {
		s.config, err = installation.Configure(ctx, program, s.directory)
	}
	if err == nil && s.config.Initialise != nil {
		err = s.runCommand(ctx, s.config.Initialise, nil)
	}
	if err == nil {
		err = s.Restart(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) createDirectory() error {
	parent, err := filepath.Abs(os.TempDir()) // the servers change their working directory
	if err != nil {
		return err
	}
	if s.runsAsNobody && !isSearchableByAll(parent) {
		parent = "/tmp"
	}
	if s.directory, err = os.MkdirTemp(parent, "lockscope-"); err != nil {
		return err
	}
	if s.reaper, err = startReaper(s.directory); err != nil {
		return errors.Join(err, os.RemoveAll(s.directory))
	}
	return nil
}

// isSearchableByAll reports whether every user can reach what is in directory.
func isSearchableByAll(directory string) bool {
	info, err := os.Stat(directory)
	parent := filepath.Dir(directory)
	return err == nil && info.Mode()&0o001 != 0 && (parent == directory || isSearchableByAll(parent))
}

// GetAddress returns the address in the form that the server's client reads.
func (s *Server) GetAddress() string { return s.config.Address }

// Restart starts the server after Kill, and waits until it accepts connections.
func (s *Server) Restart(ctx context.Context) error {
	return s.runCommand(ctx, s.config.Serve, s.config.CheckReady)
}

// runCommand waits until checkReady succeeds or, if that is nil, until the process exits successfully.
func (s *Server) runCommand(ctx context.Context, arguments []string, checkReady func(context.Context) error) error {
	name := filepath.Base(arguments[0])
	command, exited := exec.Command(arguments[0], arguments[1:]...), make(chan struct{})
	command.Stdout, command.Stderr, command.Dir = s.log, s.log, s.directory
	command.Env = append(command.Environ(), "LC_ALL=C") // the user's locale may not be installed
	if err := s.log.Truncate(0); err != nil {
		return err
	}
	if err := s.reaper.startProcess(command, s.runsAsNobody, s.config.KillSignal); err != nil {
		if s.runsAsNobody && errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("%s refuses to run as root, and the user nobody may not execute it (%w); install it outside root's home directory", name, err)
		}
		return err
	}
	s.command, s.exited = command, exited
	go func() {
		_ = command.Wait() // ProcessState has the status
		s.reaper.forgetProcess()
		close(exited)
	}()
	for {
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s did not start: %w", name, ctx.Err())
		case <-exited:
			if checkReady == nil && command.ProcessState.Success() {
				return nil
			}
			return fmt.Errorf("%s did not start: %s", name, s.readFailureReason())
		case <-time.After(10 * time.Millisecond):
			if checkReady != nil && checkReady(ctx) == nil {
				return nil
			}
		}
	}
}

var errorLine = regexp.MustCompile(`\[ERROR\]|FATAL: |error: `)

// readFailureReason returns the log's first error, or else its last line.
func (s *Server) readFailureReason() (reason []byte) {
	log, _ := io.ReadAll(io.NewSectionReader(s.log, 0, math.MaxInt64)) // without it the message is only shorter
	for line := range bytes.Lines(bytes.TrimSpace(log)) {
		if reason = bytes.TrimSpace(line); errorLine.Match(line) {
			break
		}
	}
	return reason
}

// Signal sends a signal to the server.
func (s *Server) Signal(signal os.Signal) error { return s.command.Process.Signal(signal) }

// Kill terminates the server as a crash would, if it is running, and waits for its exit.
func (s *Server) Kill() {
	if s.command == nil {
		return
	}
	if s.config.KillSignal != 0 && s.Signal(s.config.KillSignal) == nil {
		select {
		case <-s.exited:
		case <-time.After(killTimeout):
		}
	}
	_ = s.Signal(os.Kill) // it may have exited already
	<-s.exited
}

// Close kills the server, whose data is disposable, and deletes the directory.
func (s *Server) Close() error {
	s.Kill()
	s.reaper.trigger()
	_ = s.log.Close() // it is deleted next
	return os.RemoveAll(s.directory)
}
