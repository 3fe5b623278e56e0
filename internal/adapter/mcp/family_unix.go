//go:build unix

package mcp

import (
	"os/exec"
	"syscall"
)

// A family is a process and its descendants: here, a process group.
type family int

func startFamily(cmd *exec.Cmd) (family, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	return family(cmd.Process.Pid), nil
}

func (f family) terminate()   { _ = syscall.Kill(-int(f), syscall.SIGTERM) }
func (f family) kill()        { _ = syscall.Kill(-int(f), syscall.SIGKILL) }
func (f family) isGone() bool { return syscall.Kill(-int(f), 0) != nil }
