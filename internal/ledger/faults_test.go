//go:build unix

package ledger_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/testkit"
)

// TestMain lets the test binary stand in for a process that records calls and prints their ids.
func TestMain(m *testing.M) {
	if os.Getenv("WRITER_CALLS") == "" {
		os.Exit(m.Run())
	}
	if err := writeCalls(must(strconv.Atoi(os.Getenv("WRITER_CALLS"))), os.Getenv("WRITER_FAULT")); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func writeCalls(n int, fault string) error {
	ctx := context.Background()
	if fault == "read-only" && os.Getuid() == 0 {
		_ = syscall.Setuid(65534) // root may write anywhere
	}
	s, err := store.Open(ctx, store.Options{Home: os.Getenv("WRITER_HOME"), URL: os.Getenv("WRITER_URL"), SegmentBytes: 64 << 10})
	if err != nil {
		return err
	}
	if fault == "full" {
		_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 5000, Max: 5000})
	}
	l := ledger.Open(s, ledger.Options{})
	for i := range n {
		id, err := l.Decision(ctx, &call.Call{Tool: "read"}, allowed(), []byte(`{"path":"a"}`), i%200 == 0)
		if err != nil {
			return err
		}
		fmt.Println(id)
		if i%50 == 0 && fault == "" {
			if err := s.Put(ctx, "shared", "key", []byte(id), time.Now().Add(time.Hour)); err != nil {
				return err
			}
		}
	}
	return l.Close()
}

func (r *rig) writer(calls int, fault string) *exec.Cmd {
	cmd := exec.CommandContext(r.Context(), os.Args[0])
	cmd.Env = []string{fmt.Sprint("WRITER_CALLS=", calls), "WRITER_FAULT=" + fault, "WRITER_HOME=" + r.where.Home, "WRITER_URL=" + r.where.URL, "GORACE=atexit_sleep_ms=0"}
	return cmd
}

// endlessWriter returns once the writer has answered that many calls. Stop kills it, and returns
// the ids of all that it answered.
func (r *rig) endlessWriter(first int) (process *os.Process, stop func() []string) {
	cmd := r.writer(1<<30, "")
	out := bufio.NewReader(must(cmd.StdoutPipe()))
	r.ok(cmd.Start())
	var ids strings.Builder
	for range first {
		ids.WriteString(must(out.ReadString('\n')))
	}
	return cmd.Process, func() []string {
		r.ok(cmd.Process.Kill())
		ids.Write(must(io.ReadAll(out)))
		_ = cmd.Wait()
		return strings.Fields(ids.String())
	}
}

func (r *rig) holds(ids []string) {
	r.Helper()
	found := map[string]call.Status{}
	for e, err := range r.All(r.Context(), ledger.Filter{}) {
		r.ok(err)
		found[e.ID] = e.Status
	}
	for _, id := range ids {
		r.equal(id+" "+string(found[id]), id+" unknown")
	}
	r.verifies()
}

func TestKilledWritersLoseNothingAnswered(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		var answered []string
		for round := range 10 {
			_, stop := r.endlessWriter(1 + 37*round)
			answered = append(answered, stop()...)
		}
		r.holds(answered)
	})
}

func TestTornLineIsDropped(t *testing.T) {
	r := newRig(t, "")
	ids := r.fill(3)
	text := r.onDisk()
	r.ok(os.WriteFile(r.segments()[0], []byte(text+text[:150]), 0o600))
	r.holds(ids)
	r.holds(append(ids, r.fill(1)...))
	r.equal(r.verifies().Streams, 1)
}

func TestEightProcessesWithRotation(t *testing.T) {
	r := newRig(t, "")
	var all sync.WaitGroup
	outputs := make([]string, 8)
	for i := range outputs {
		all.Go(func() {
			for range 5 {
				outputs[i] += string(must(r.writer(300, "").Output()))
			}
		})
	}
	all.Wait()
	r.holds(strings.Fields(strings.Join(outputs, "")))
	report := r.verifies()
	if report.Entries != 12_000 || report.Streams > 16 || len(r.segments()) < report.Streams+2 {
		t.Fatalf("%+v in %d files", report, len(r.segments()))
	}
}

func TestSuspendedWriterAndParkedExportStopNobody(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		ids := r.fill(1200)
		parked, out := io.Pipe()
		exported := make(chan error)
		go func() { exported <- r.Export(r.Context(), out) }()
		must(parked.Read(make([]byte, 1)))

		suspended, stop := r.endlessWriter(51)
		r.ok(suspended.Signal(syscall.SIGSTOP))
		ids = append(ids, strings.Fields(string(must(r.writer(100, "").Output())))...)
		parked.Close()
		r.equal(<-exported, io.ErrClosedPipe)
		r.holds(ids)
		must(r.Apply(r.Context(), must(r.PlanPrune(r.Context(), time.Now()))))
		r.ok(suspended.Signal(syscall.SIGCONT))
		stop()
		r.verifies()
	})
}

func TestFullDiskRefusesAndRecovers(t *testing.T) {
	r := newRig(t, "")
	out, _ := r.writer(100, "full").Output()
	answered, refusal, _ := strings.Cut(string(out), "the ledger cannot be written")
	testkit.Contains(t, refusal, "file too large")
	ids := append(strings.Fields(answered), r.fill(3)...)
	r.holds(ids)
	r.equal(r.verifies().Entries, len(ids))
}

func TestReadOnlyFolderRefuses(t *testing.T) {
	r := newRig(t, "")
	r.ok(os.Chmod(filepath.Join(r.where.Home, "store"), 0o500))
	defer os.Chmod(filepath.Join(r.where.Home, "store"), 0o700) //nolint:errcheck // only so that it can be removed
	out, _ := r.writer(1, "read-only").Output()
	testkit.Contains(t, string(out), "permission denied", r.where.Home)
}

func TestRemovedStoreIsMadeAgain(t *testing.T) {
	r := newRig(t, "")
	must(r.Event(t.Context(), ledger.Event{Type: "pause"}))
	r.ok(os.RemoveAll(r.where.Home))
	testkit.Eventually(t, "an entry in a new store", func() bool {
		must(r.Event(t.Context(), ledger.Event{Type: "pause"}))
		return len(r.segments()) > 0
	})
	r.equal(must(os.Stat(r.where.Home)).Mode().Perm(), os.FileMode(0o700))
	r.verifies()
}

func TestDatabaseThatGoesDown(t *testing.T) {
	server := testkit.StartPostgres(t)
	r := newRig(t, server.URL)
	decide := func() (string, error) { return r.Decision(t.Context(), &call.Call{}, allowed(), nil, false) }
	ids := []string{must(decide())}
	server.Crash()
	server.Start()
	ids = append(ids, must(decide())) // a restart between two calls fails neither

	server.Crash()
	for range 2 {
		_, err := decide()
		if testkit.Contains(t, fmt.Sprint(err), "the database cannot be reached at 127.0.0.1"); strings.Contains(err.Error(), server.Password) {
			t.Fatal(err)
		}
	}
	server.Start()
	r.holds(append(ids, must(decide())))
	r.equal(r.verifies().Entries, 3)
}
