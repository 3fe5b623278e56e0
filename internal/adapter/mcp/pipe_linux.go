package mcp

import (
	"os"

	"golang.org/x/sys/unix"
)

// widen lets a pipe hold more of a large message, so that its two ends take fewer turns. It waits
// for the first such message, because all of a user's pipes share one allowance.
func widen(stream any) {
	pipe, ok := stream.(*os.File)
	if !ok {
		return
	}
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
}
