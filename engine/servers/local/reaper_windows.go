package local

import (
	"errors"
	"os/exec"
	"syscall"
)

type reaper struct{}

func startReaper(string) (*reaper, error) {
	return nil, errors.New("the local backend needs Unix sockets and process groups to keep its servers private and to clean up, " +
		"so it does not run on Windows; use `docker compose up -d --wait` and --backend remote")
}

func (*reaper) startProcess(*exec.Cmd, bool, syscall.Signal) error { return errors.ErrUnsupported }

func (*reaper) forgetProcess() {}

func (*reaper) trigger() {}
