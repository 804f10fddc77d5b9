//go:build unix

package local

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// reaper is a shell that outlives lockscope, even after kill -9, just long enough to clean up.
// It leads the server's process group, and acts when its input closes.
type reaper struct {
	shell *exec.Cmd
	input io.WriteCloser
}

// The last line of input is empty, or a signal and the process that gets it, and two seconds to exit, before SIGKILL.
// The directory is removed before that kill, which terminates the shell too. A server may write to it during the first attempt.
const reaperScript = `PATH=/usr/bin:/bin:$PATH target=
while read -r line; do target=$line; done
set -- "$1" $target
if [ $# = 3 ] && kill "-$2" "$3"; then
	for _ in 0 1 2 3 4 5 6 7 8 9; do kill -0 "$3" && sleep 0.2; done
fi
rm -rf "$1" || rm -rf "$1" || rm -rf "$1"; kill -9 0`

func startReaper(directory string) (*reaper, error) {
	shell := exec.Command("/bin/sh", "-c", reaperScript, "lockscope-reaper", directory)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &reaper{shell, input}, shell.Start()
}

// startProcess starts command in the reaper's process group, which also keeps Ctrl-C from reaching it before lockscope has finished with it.
func (r *reaper) startProcess(command *exec.Cmd, asNobody bool, killSignal syscall.Signal) error {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: r.shell.Process.Pid}
	if asNobody {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: nobodyID, Gid: nobodyID}
	}
	err := command.Start()
	if err == nil && killSignal != 0 {
		_, _ = fmt.Fprintln(r.input, int(killSignal), command.Process.Pid) // it fails only if the shell was killed
	}
	return err
}

// forgetProcess keeps the reaper from signalling a process ID that may be reused.
func (r *reaper) forgetProcess() { _, _ = fmt.Fprintln(r.input) }

func (r *reaper) trigger() {
	// The shell kills itself, which Wait reports as an error.
	_ = r.input.Close()
	_ = r.shell.Wait()
}
