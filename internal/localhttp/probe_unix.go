//go:build unix

package localhttp

import (
	"errors"
	"net"
	"syscall"
)

const canProbe = true

// isQuiet reports whether the server has neither closed an idle connection nor written to it.
func isQuiet(c *net.TCPConn) (quiet bool) {
	raw, err := c.SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) {
		var one [1]byte
		_, err := syscall.Read(int(fd), one[:]) // Go's sockets do not block
		quiet = errors.Is(err, syscall.EAGAIN)
	}) == nil && quiet
}
