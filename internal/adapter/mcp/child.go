package mcp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"
)

// A child gets exitGrace to leave once its input is closed, and termGrace more once it is told to.
const (
	exitGrace = 2 * time.Second
	termGrace = time.Second
)

// A child is the link to a server that the proxy started, with every process that it starts.
type child struct {
	input         *lineWriter
	stdin, stdout *os.File
	family        family
	exited, read  chan struct{}
	closing       sync.Once
}

func startChild(s *session) error {
	p := s.proxy
	theirIn, stdin, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirIn.Close()
	stdout, theirOut, err := os.Pipe()
	if err != nil {
		return errors.Join(err, stdin.Close())
	}
	defer theirOut.Close()
	cmd := exec.Command(p.Command[0], p.Command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = theirIn, theirOut, p.Stderr, termGrace
	c := &child{stdin: stdin, stdout: stdout, exited: make(chan struct{}), read: make(chan struct{})}
	if c.family, err = startFamily(cmd); err != nil {
		return errors.Join(fmt.Errorf("the server could not be started: %w", err), stdin.Close(), stdout.Close())
	}
	deaf := make(chan struct{})
	c.input = &lineWriter{out: stdin, broken: func(error) { close(deaf) }}
	s.link = c
	reader := &lineReader{
		in: stdout, busy: &s.busy, done: c.read,
		handle: func(ctx context.Context, line []byte) { s.fromServer(ctx, line, arrival{}) },
		refuse: func(ctx context.Context, o *outline) { s.refuseFromServer(ctx, o, tooLarge(), arrival{}) },
	}
	reader.out, _ = s.standing.(*lineWriter)
	go reader.run()
	go func() {
		_ = cmd.Wait() // ProcessState says how it ended
		close(c.exited)
	}()
	go func() {
		select {
		case <-c.exited:
		case <-c.read:
		case <-deaf:
		}
		// Its last answers may still be in the pipe, and its exit status tells the most.
		within(termGrace, c.read)
		if within(termGrace/4, c.exited) {
			s.end(unreachable("the server ended (%s)", cmd.ProcessState))
		} else {
			s.end(unreachable("the server closed its input or output"))
		}
		c.close(0)
	}()
	return nil
}

func within(limit time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

func (c *child) send(_ context.Context, out *outbound) { c.input.write(out.root, out.edits) }

// close asks ever less politely: end of input, a termination signal, and then a kill. The signals
// go to the whole family, since launchers leave grandchildren behind.
func (c *child) close(grace time.Duration) {
	c.closing.Do(func() {
		_ = c.stdin.Close()
		within(grace, c.exited)
		c.family.terminate()
		waitFor(termGrace, c.family.isGone)
		c.family.kill()
		_ = c.stdout.Close()
	})
}
