package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

const module = "github.com/toolgate/toolgate"

// A bench builds and runs programs for the rows.
type bench struct {
	ctx           context.Context
	dir           string
	scale         float64
	mcploadSource string
	allPeers      []peer

	row      string
	cleanUps []func()
}

// A peer is another product, given as a command line or a URL.
type peer struct{ rows, name, target string }

func (b *bench) addPeer(text string) error {
	label, target, _ := strings.Cut(text, "=")
	rows, name, _ := strings.Cut(label, ":")
	if name == "" || strings.TrimSpace(target) == "" {
		return errors.New("write it as ROWS:NAME=COMMAND or ROWS:NAME=URL")
	}
	b.allPeers = append(b.allPeers, peer{rows, name, target})
	return nil
}

// peers returns the peers of the row that is being timed.
func (b *bench) peers() []peer {
	return slices.DeleteFunc(slices.Clone(b.allPeers), func(p peer) bool { return !strings.HasPrefix(b.row, p.rows) })
}

func (p peer) isURL() bool { return strings.HasPrefix(p.target, "http://") }

// command splits the peer's command line at spaces, and fills in the words written as {name}.
func (p peer) command(fill map[string][]string) (command []string) {
	for word := range strings.FieldsSeq(p.target) {
		if words, ok := fill[strings.Trim(word, "{}")]; ok && word[0] == '{' {
			command = append(command, words...)
		} else {
			command = append(command, word)
		}
	}
	return command
}

// n scales an amount of work.
func (b *bench) n(usual int) int { return max(1, int(float64(usual)*b.scale)) }

// atEnd runs a function when the row is done.
func (b *bench) atEnd(f func()) { b.cleanUps = append(b.cleanUps, f) }

func (b *bench) cleanUp() {
	for _, f := range slices.Backward(b.cleanUps) {
		f()
	}
	b.cleanUps = nil
}

func (b *bench) toolgate() string { return b.build("", module+"/cmd/toolgate", "toolgate") }
func (b *bench) mcpload() string  { return b.build(b.mcploadSource, ".", "mcpload") }

// baseline builds a program of bench/baseline.
func (b *bench) baseline(name string) string {
	return b.build("", module+"/bench/baseline/"+name, name)
}

func (b *bench) build(dir, pkg, name string) string {
	path := filepath.Join(b.dir, "bin", name)
	if _, err := os.Stat(path); err != nil {
		cmd := exec.CommandContext(b.ctx, "go", "build", "-o", path, pkg)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
		output(cmd)
	}
	return path
}

// A machine is a throw-away home folder with a project in it.
type machine struct {
	*bench

	// home is $HOME, state is $TOOLGATE_HOME, and project is where commands start.
	home, state, project string
}

func (b *bench) newMachine() machine {
	home := must(os.MkdirTemp(b.dir, "home"))
	b.atEnd(func() { _ = os.RemoveAll(home) })
	m := machine{b, home, filepath.Join(home, "state"), filepath.Join(home, "project")}
	check(os.MkdirAll(filepath.Join(m.project, ".git"), 0o700))
	return m
}

func (m machine) command(words ...string) *exec.Cmd {
	cmd := exec.CommandContext(m.ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Env = m.project, []string{"HOME=" + m.home, "TOOLGATE_HOME=" + m.state, "PATH=" + os.Getenv("PATH")}
	return cmd
}

// output runs a command to a successful end.
func output(cmd *exec.Cmd) []byte {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		check(fmt.Errorf("%s: %w: %.500s%.500s", cmd, err, out, &stderr))
	}
	return out
}

// freeAddress returns a loopback address that nothing listens on.
func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// serve keeps a command running for the rest of the row, and waits until it listens on address.
func (m machine) serve(address string, words ...string) {
	cmd := m.command(words...)
	check(cmd.Start())
	m.atEnd(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			check(conn.Close())
			return
		}
		if time.Now().After(deadline) {
			check(fmt.Errorf("%s does not listen: %w", cmd, err))
		}
	}
}

// A load is the load driver's report. The driver checks every answer, and fails on a wrong one.
type load struct {
	MedianMicroseconds  float64 `json:"p50_us"`
	Rate                float64 `json:"calls_per_s"`
	StartupMilliseconds float64 `json:"startup_ms"`
	PeakKiB             float64 `json:"peak_rss_kb"`
}

func (l load) milliseconds() float64 { return l.MedianMicroseconds / 1000 }
func (l load) rate() float64         { return l.Rate }

// drive runs the load driver with these arguments.
func (m machine) drive(args ...string) (l load) {
	check(json.Unmarshal(output(m.command(append([]string{m.mcpload()}, args...)...)), &l))
	return l
}

// medianTime returns the median of n runs, in milliseconds.
func medianTime(n int, run func()) float64 {
	samples := make([]float64, n)
	for i := range samples {
		start := time.Now()
		run()
		samples[i] = float64(time.Since(start)) / float64(time.Millisecond)
	}
	return median(samples)
}
