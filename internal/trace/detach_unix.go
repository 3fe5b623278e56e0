//go:build unix

package trace

import "syscall"

// detached keeps a harness that ends a hook's process group from ending the sender with it.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
