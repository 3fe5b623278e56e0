package server

import (
	"net"
	"time"
)

// writePiece is how much of an answer a client must take within the write limit.
const writePiece = 256 << 10

// An impatientListener's connections give up on a client that stops reading. The limit is on each
// piece, because an event stream has no end to put a limit on.
type impatientListener struct {
	net.Listener

	limit time.Duration
}

func (l impatientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &impatientConn{conn, l.limit}, nil
}

type impatientConn struct {
	net.Conn

	limit time.Duration
}

func (c *impatientConn) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		var n int
		if err = c.SetWriteDeadline(time.Now().Add(c.limit)); err == nil {
			n, err = c.Conn.Write(data[written:min(written+writePiece, len(data))])
		}
		written += n
	}
	return written, err
}
