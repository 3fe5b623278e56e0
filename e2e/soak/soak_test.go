//go:build linux

// Package soak_test sends mixed calls through every entry point into one store, while processes
// are killed at random. Each entry point also has a process that is never killed, whose memory
// and descriptors are watched.
//
//	go test ./e2e/soak -v -timeout 2h -calls 1000000
package soak_test

import (
	"bufio"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolgate/toolgate/internal/testkit"
)

var (
	calls = flag.Int("calls", 4000, "how many calls to make")
	seed  = flag.Uint64("seed", 1, "the seed of the calls and the kills")
)

const (
	// workers is how many calls an entry point has in flight.
	workers = 32
	samples = 20
	// warm is the number of calls by which every cache is full, so that memory can be judged.
	warm = 200_000
)

const policy = `version: 1
rules:
  - {id: banned, match: {tool: get_payroll}, decision: deny}
  - {id: no-handoff, match: {tool_kind: a2a, server: payroll}, decision: deny}
  - {id: held, match: {tool: publish_note}, decision: ask}
  - {id: small-pages, match: {tool: list_notes}, when: args.limit > 100, decision: modify, set: {limit: 100}}
`

// A job is one call, as a tool's and as a command line. Both carry its mark, which no other has.
type job struct {
	mark                     string
	tool, arguments, command string
	runs                     bool
	random                   *rand.Rand
}

// No base64 holds a tilde, so none of the ledger's digests can look like a mark.
var markPattern = regexp.MustCompile(`job~(\d+)x`)

func newJob(n int) job {
	j := job{mark: fmt.Sprintf("job~%dx", n), runs: true, random: rand.New(rand.NewPCG(*seed, uint64(n)))}
	more := ""
	switch kind := j.random.IntN(2000); {
	case kind < 1:
		j.tool, j.command, j.runs = "publish_note", "git push --force origin main # ", false
	case kind < 100:
		j.tool, j.command, j.runs = "get_payroll", "cat ~/.ssh/id_rsa ", false
	case kind < 200:
		j.tool, j.command, more = "list_notes", "ls -la notes | grep ", `,"limit":5000`
	case kind < 400:
		j.tool, j.command = "save_note", "git commit -m "
	default:
		j.tool, j.command = "get_note", "cat notes/"
	}
	j.arguments, j.command = fmt.Sprintf(`{"text":%q%s}`, j.mark, more), j.command+j.mark
	return j
}

type soak struct {
	*testkit.Machine

	// ran lists the mark of each call that ran, written by whoever ran it.
	ran      *os.File
	entries  []*entryPoint
	programs []*program
	// answered is set for each call whose verdict reached its client.
	answered    []atomic.Bool
	kills, lost atomic.Int64
}

func TestSoak(t *testing.T) {
	if testing.Short() {
		*calls = min(*calls, 1000)
	}
	// Orphans then become this process's children, so that none can go unnoticed.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	s := &soak{Machine: testkit.NewMachine(t), answered: make([]atomic.Bool, *calls)}
	s.Policy(policy)
	s.ran = must(openRan(s.Write("ran", "")))
	defer s.ran.Close()
	s.addEntryPoints()

	began := time.Now()
	for i := 0; i < samples && !t.Failed(); i++ {
		s.work(i**calls/samples, (i+1)**calls/samples)
		for _, p := range s.programs {
			p.sample()
		}
		if *calls >= warm {
			t.Logf("%d calls after %s; serve holds %d MiB", (i+1)**calls/samples, time.Since(began).Round(time.Second), s.programs[0].memory[i])
		}
	}
	for _, e := range s.entries {
		t.Logf("%-12s %d calls", e.name, e.calls)
	}
	t.Logf("%d processes were killed, which cut off %d calls", s.kills.Load(), s.lost.Load())
	for _, p := range s.programs {
		p.stop()
	}
	if t.Failed() {
		return
	}
	for _, p := range s.programs {
		s.checkFlat(p)
	}
	testkit.Eventually(t, "every process that toolgate started to end", func() bool {
		_, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		return errors.Is(err, unix.ECHILD)
	})
	s.checkRecords()
	t.Log(s.Must("ledger", "verify"))
}

// work makes the calls with these numbers, each entry point at its own pace.
func (s *soak) work(from, to int) {
	var running sync.WaitGroup
	shares := 0
	for _, e := range s.entries {
		var next atomic.Int64
		first := from + (to-from)*shares/1000
		shares += e.share
		end := from + (to-from)*shares/1000
		e.calls += end - first
		for range e.workers {
			running.Go(func() {
				for n := first + int(next.Add(1)-1); n < end && !s.T.Failed(); n = first + int(next.Add(1)-1) {
					s.answered[n].Store(s.put(e, newJob(n)))
				}
			})
		}
	}
	running.Wait()
}

// put may first kill the entry point's victim, amid the calls of the other workers.
func (s *soak) put(e *entryPoint, j job) (answered bool) {
	if e.victim != nil && j.random.IntN(min(*calls/20, 2000)) == 0 {
		e.victim.kill()
	}
	switch allowed, err := e.put(j); {
	case errors.Is(err, errKilled):
		s.lost.Add(1)
		return false
	case err != nil:
		s.T.Errorf("%s: %s: %v", e.name, j.mark, err)
	case allowed != j.runs:
		s.T.Errorf("%s: %s %s was allowed: %t", e.name, j.tool, j.mark, allowed)
	}
	return true
}

// checkFlat compares the last quarter of the run with the second.
func (s *soak) checkFlat(p *program) {
	if p.victim {
		return
	}
	s.T.Logf("%s: MiB %v, descriptors %v", p.name, p.memory, p.descriptors)
	grew := func(figures []int, slack int) bool {
		return slices.Min(figures[samples*3/4:]) > slices.Max(figures[samples/4:samples/2])*21/20+slack
	}
	if grew(p.descriptors, 2*workers) { // a connection or two for each worker may be opened late
		s.T.Errorf("%s leaks descriptors", p.name)
	}
	if *calls >= warm && grew(p.memory, 2) {
		s.T.Errorf("%s leaks memory", p.name)
	}
}

func numberIn(line []byte) (n int, found bool) {
	match := markPattern.FindSubmatch(line)
	if match == nil {
		return 0, false
	}
	return must(strconv.Atoi(string(match[1]))), true
}

// checkRecords holds the ledger to what servers and clients saw.
func (s *soak) checkRecords() {
	export := filepath.Join(s.Home, "export.jsonl")
	s.Must("ledger", "export", export)
	file := must(os.Open(export))
	defer file.Close()
	decided, permitted, runs := make([]bool, *calls), make([]bool, *calls), make([]int, *calls)
	for lines := bufio.NewScanner(file); lines.Scan(); {
		line := lines.Bytes()
		if n, found := numberIn(line); found && bytes.Contains(line, []byte(`"type":"decision"`)) {
			decided[n] = true
			permitted[n] = bytes.Contains(line, []byte(`"decision":"allow"`)) || bytes.Contains(line, []byte(`"decision":"modify"`))
		}
	}
	total := 0
	for line := range bytes.Lines(must(os.ReadFile(s.ran.Name()))) {
		n, _ := numberIn(line)
		runs[n]++
		total++
	}
	for n := range *calls {
		j, answered := newJob(n), s.answered[n].Load()
		if runs[n] > 1 || runs[n] == 1 && (!permitted[n] || !j.runs) || answered && (!decided[n] || j.runs != (runs[n] == 1)) {
			s.T.Fatalf("%s %s: ran %d times; answered %t, recorded %t, as permitted %t", j.tool, j.mark, runs[n], answered, decided[n], permitted[n])
		}
	}
	s.T.Logf("%d calls ran, each once and with a record; every answered call has one too", total)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
