// Command bridge joins its standard input and output to a loopback port, so that a mock inside a
// test can stand behind a command. It exits with 3 if the mock hangs up first.
package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"
)

func main() {
	conn, err := net.Dial("tcp", "127.0.0.1:"+os.Args[1])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	var inputEnded atomic.Bool
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		inputEnded.Store(true)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	if _, _ = io.Copy(os.Stdout, conn); !inputEnded.Load() {
		os.Exit(3)
	}
}
