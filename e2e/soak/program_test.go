//go:build linux

package soak_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
)

var errKilled = errors.New("the process was killed")

// A program is a long-lived toolgate command. A victim is killed now and then, and started again.
type program struct {
	*soak

	name   string
	args   []string
	victim bool

	mu                  sync.Mutex
	current             *process
	memory, descriptors []int
}

type process struct {
	*testkit.Process

	killed atomic.Bool
	stdin  io.WriteCloser
	stdout *bufio.Reader
	client *http.Client
}

// twins adds a steady program and a victim.
func (s *soak) twins(name string, args ...string) []*program {
	s.programs = append(s.programs, &program{soak: s, name: name, args: args}, &program{soak: s, name: name, args: args, victim: true})
	return s.programs[len(s.programs)-2:]
}

func (p *program) running() *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil {
		return p.current
	}
	cmd, started := p.Command(p.args...), &process{}
	started.stdin, started.stdout = must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
	started.Process = testkit.Start(p.T, cmd)
	started.client = &http.Client{Transport: &http.Transport{
		MaxIdleConnsPerHost: workers, MaxConnsPerHost: workers,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if started.killed.Load() { // its port may be another's by now
				return nil, errKilled
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}}
	p.current = started
	return started
}

func (p *program) kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil {
		p.current.killed.Store(true)
		_ = p.current.Cmd.Process.Kill()
		p.current = nil
		p.kills.Add(1)
	}
}

// address waits until the process listens, or has been killed.
func (p *process) address(t testing.TB) (url string) {
	pattern := regexp.MustCompile(`(http://127\.0\.0\.1:\d+)\S*\s`)
	testkit.Eventually(t, "an address", func() bool {
		if match := pattern.FindStringSubmatch(p.Stderr()); match != nil {
			url = match[1]
		}
		return url != "" || p.Exited()
	})
	return url
}

func (p *program) stop() {
	last := p.current
	if last == nil {
		return
	}
	if last.stdin.Close(); p.name != "run on stdio" {
		last.address(p.T)
		_ = last.Cmd.Process.Signal(syscall.SIGTERM)
	}
	if status := last.Wait(); status != 0 {
		p.T.Errorf("%s: exit status %d", p.name, status)
	}
}

func (p *program) sample() {
	if p.victim {
		return
	}
	dir := fmt.Sprint("/proc/", p.running().Cmd.Process.Pid)
	kib := regexp.MustCompile(`RssAnon:\s*(\d+)`).FindSubmatch(must(os.ReadFile(dir + "/status")))[1]
	p.memory = append(p.memory, must(strconv.Atoi(string(kib)))>>10)
	p.descriptors = append(p.descriptors, len(must(os.ReadDir(dir+"/fd"))))
}

// A conversation is one session of a client. It is safe for concurrent use.
type conversation struct {
	put func(job) (allowed bool, err error)
	// end is nil for one that lasts as long as its process.
	end func()
}

const callsPerConversation = 250

// A line keeps a conversation with a program open, and now and then starts a new one.
type line struct {
	program *program
	open    func(*process) (conversation, error)

	mu      sync.Mutex
	process *process
	current conversation
	uses    int
	busy    *sync.WaitGroup
}

func (l *line) take() (*process, conversation, *sync.WaitGroup, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.program.running()
	if p == l.process && l.uses >= callsPerConversation && l.current.end != nil {
		l.busy.Wait()
		l.current.end()
		l.process = nil
	}
	if p != l.process {
		opened, err := l.open(p)
		if err != nil {
			return p, opened, nil, err
		}
		l.process, l.current, l.uses, l.busy = p, opened, 0, new(sync.WaitGroup)
	}
	l.uses++
	l.busy.Add(1)
	return p, l.current, l.busy, nil
}

func (l *line) put(j job) (allowed bool, err error) {
	p, c, busy, err := l.take()
	if err == nil {
		allowed, err = c.put(j)
		busy.Done()
	}
	if err != nil && p.killed.Load() {
		return false, errKilled
	}
	return allowed, err
}
