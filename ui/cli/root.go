// Package cli is the command line: a file for each command, and one for each group of flags that they share.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"lockscope/engine/backend"
	"lockscope/engine/format"
	"lockscope/engine/redact"
	"lockscope/engine/sqlscript"
)

// version is set by the release build.
var version string

const errorPrefix = "lockscope: "

// The exit codes.
const (
	exitDone     = 0
	exitFailed   = 1
	exitBadInput = 2
	exitUnmet    = 3
)

// Main runs the command line of this process and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// With this, a closed pipe is an error that lets the clean-up run.
	signal.Ignore(syscall.SIGPIPE)
	return Execute(ctx, os.Args[1:], os.Stdout, os.Stderr)
}

// Execute runs a command line and returns its exit code.
func Execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newExploreCommand()
	root.AddCommand(
		newVerifyCommand(),
		newRunCommand(),
		newSweepCommand(),
		newTuneCommand(),
		newCalibrateCommand(),
		newReplayCommand(),
		newScriptCommand(),
		newPresetsCommand(),
		newStrategiesCommand(),
		newCleanCommand(),
	)
	root.Version, root.SilenceErrors, root.SilenceUsage = getVersion(), true, true
	installHelp(root)
	root.SetGlobalNormalizationFunc(normaliseFlag)
	root.SetFlagErrorFunc(explainFlagError)
	root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean the process's own
	root.SetOut(stdout)
	root.SetErr(stderr)
	for _, command := range append(root.Commands(), root) {
		command.Flags().SortFlags = false
		if check := command.Args; check != nil {
			command.Args = func(cmd *cobra.Command, args []string) error {
				return markInputError(cmp.Or(checkMisplacedPasswords(cmd, args), checkArgs(cmd, args, check)))
			}
		}
	}

	err := backend.RecoverPanic(func() error { return root.ExecuteContext(ctx) })
	if err == nil {
		return exitDone
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	if message := err.Error(); message != "" {
		fmt.Fprintln(stderr, errorPrefix+redact.Passwords(message))
	}
	if coded, is := errors.AsType[exitError](err); is {
		return coded.code
	}
	if _, isInScript := errors.AsType[*sqlscript.Error](err); isInScript {
		return exitBadInput
	}
	return exitFailed
}

func getVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// exitError is an error with an exit code other than exitFailed.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

// markInputError gives a non-nil error the exit code exitBadInput.
func markInputError(err error) error {
	if err == nil {
		return nil
	}
	return exitError{err, exitBadInput}
}

// newUnmetError returns the error for missed requirements or expectations, each on a line. With none it prints nothing.
func newUnmetError(misses ...string) error {
	lines := make([]string, len(misses))
	for i, miss := range misses {
		lines[i] = format.CollapseWhitespace(ansi.Strip(miss))
	}
	return exitError{errors.New(strings.Join(lines, "\n"+errorPrefix)), exitUnmet}
}
