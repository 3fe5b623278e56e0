//go:build !unix

package localhttp

import "net"

// Without a way to ask whether an idle connection is still open, the standard transport serves.
const canProbe = false

func isQuiet(*net.TCPConn) bool { return false }
