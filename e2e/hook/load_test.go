package hook_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
)

func TestTheLedgerSurvivesHooksAndProxiesAtOnce(t *testing.T) {
	const writers = 4 // of each kind
	byHook, byProxy := 500, 2500
	if testing.Short() {
		byHook, byProxy = 50, 500
	}
	m := testkit.NewMachine(t)
	m.Env = append(m.Env, "TOOLGATE_SEGMENT_BYTES=65536")
	server := testkit.NewMCPServer(t, testkit.Tool("get_note", "Returns a note."))
	var all sync.WaitGroup
	for i := range writers {
		a, client := m.Agent(testkit.AgentNames[i%3]), m.RunProxy(append([]string{"--"}, server.Command()...)...).Ready()
		all.Go(func() {
			for n := range byHook {
				silent(t, n, a.Try(a.Shell(fmt.Sprint("echo call-", n))))
			}
		})
		all.Go(func() {
			defer client.Close()
			for n := range byProxy {
				if answer := client.Call("get_note", fmt.Sprintf(`{"id":"call-%d"}`, n)); testkit.Stopped(answer) {
					t.Errorf("stopped: %s", answer)
				}
			}
		})
	}
	all.Wait()
	entries := decisions(m)
	if want := writers * (byHook + byProxy); len(entries) != want {
		t.Fatalf("%d decisions, want %d", len(entries), want)
	}
	m.Must("ledger", "verify")

	copied := filepath.Join(m.Home, "copy")
	if err := os.CopyFS(copied, os.DirFS(m.State)); err != nil {
		t.Fatal(err)
	}
	segments, _ := filepath.Glob(filepath.Join(copied, "store", "ledger", "*", "*.jsonl"))
	if streams, _ := filepath.Glob(filepath.Join(copied, "store", "ledger", "*")); len(segments) < len(streams)+2 {
		t.Fatalf("%d files for %d streams: nothing was rotated", len(segments), len(streams))
	}
	for _, segment := range segments {
		if text, _ := os.ReadFile(segment); bytes.Contains(text, []byte(`call-3"`)) {
			m.Write(segment[len(m.Home):], string(bytes.Replace(text, []byte(`call-3"`), []byte(`call-4"`), 1)))
			break
		}
	}
	out := m.Run("", "ledger", "verify", "--home", copied)
	for _, entry := range entries {
		if bytes.Contains(entry.Raw(), []byte(`call-3"`)) && out.Status == 1 && regexp.MustCompile(entry.Get("id").Text()+`\b`).MatchString(out.Stdout+out.Stderr) {
			return
		}
	}
	t.Errorf("the changed entry is not named: %+v", out)
}

// Every hook pays for what packages do before main. Allocations measure that on any machine.
func TestLittleIsDoneBeforeMain(t *testing.T) {
	const maxAllocations, maxBytes = 6000, 1_000_000
	m := testkit.NewMachine(t)
	m.Env = append(m.Env, "GODEBUG=inittrace=1")
	trace := m.Run("", "--version").Stderr
	var size, count int
	for _, fields := range regexp.MustCompile(`(\d+) bytes, (\d+) allocs`).FindAllStringSubmatch(trace, -1) {
		b, _ := strconv.Atoi(fields[1])
		n, _ := strconv.Atoi(fields[2])
		size, count = size+b, count+n
	}
	if count == 0 || count > maxAllocations || size > maxBytes {
		t.Errorf("%d allocations of %d bytes; the budget is %d of %d:\n%s", count, size, maxAllocations, maxBytes, trace)
	}
}

func TestPagesAreAskedForBeforeTheLibrariesNeedThem(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	m.Env = append(m.Env, "GODEBUG=inittrace=1")
	_, later, _ := strings.Cut(m.Run("", "--version").Stderr, "/internal/prefault ")
	testkit.Contains(t, later, "init reflect ", "init google.golang.org/protobuf/reflect/protodesc ")
}
