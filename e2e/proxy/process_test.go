//go:build unix

package proxy_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

// launched starts the mock from a shell script, in which "$@" is the mock's command.
func (r *rig) launched(script string) *testkit.MCPClient {
	r.target = append([]string{"--", "sh", r.Write("launch.sh", script)}, r.server.Command()...)
	return r.start()
}

func TestTheServersStderrIsPassedOn(t *testing.T) {
	r := newRig(t, stdio, getTool)
	c := r.launched("yes chatter | head -c 1048576 >&2\nexec \"$@\"").Ready()
	ran(t, c.Call("get_item", "{}"))
	equal(t, c.Close(), 0)
	equal(t, len(c.Stderr()), 1<<20)
	equal(t, len(c.Unread()), 0)
}

func TestAServerThatFailsToStart(t *testing.T) {
	for says, command := range map[string][]string{
		"cannot open settings": {"sh", "-c", "echo cannot open settings >&2; exit 7"},
		"could not be started": {"no-such-server-program"},
	} {
		out := testkit.NewMachine(t).Run(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}`+"\n", append([]string{"run", "--"}, command...)...)
		equal(t, out.Status, 1)
		testkit.Contains(t, out.Stderr, says)
		stopped(t, rawjson.MustParse(out.Stdout), "the server")
		equal(t, strings.Contains(out.Stdout, "settings"), false)
	}
}

func TestAServerThatDiesFailsEveryOpenRequest(t *testing.T) {
	each(t, []pairing{stdio, {"http", "stdio"}, {"stdio", "sse"}}, func(t *testing.T, r *rig) {
		r.server.On("get_item", func(*testkit.MCPRequest) {})
		r.server.On("append_line", func(q *testkit.MCPRequest) { q.HangUp() })
		c := r.start().Ready()
		first := c.BeginCall("get_item", "{}")
		testkit.Eventually(t, "the call", func() bool { return r.server.Calls() == 1 })
		stopped(t, c.Call("append_line", "{}"), "the server")
		stopped(t, c.Answer(first), "the server")
		if r.pairing.client == "stdio" {
			equal(t, c.Wait(), 1)
		}
		r.wantOutcomes(c, "allow unknown", "allow unknown")
	})
}

func TestAScriptsLastRequestsAreAnswered(t *testing.T) {
	r := newRig(t, stdio, getTool)
	script := "\xef\xbb\xbf" + `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}` + "\r\n\r\n" +
		`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\r\n" + callLine("2", "get_item", `{"last":true}`)
	for _, target := range [][]string{r.server.Command(), {"--url", r.server.URL()}} {
		out := r.Run(script, append([]string{"run"}, target...)...)
		equal(t, out.Status, 0)
		testkit.Contains(t, out.Stdout, `"structuredContent":{"last":true}`)
	}
}

func isRunning(pid string) bool {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
	return len(state) > 0 && !strings.Contains(string(state), "Z")
}

func TestNoProcessesAreLeftBehind(t *testing.T) {
	for name, end := range map[string]func(*testkit.MCPClient){
		"end of input": func(c *testkit.MCPClient) { c.Close() },
		"signal":       func(c *testkit.MCPClient) { _ = c.Cmd.Process.Signal(syscall.SIGTERM) },
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Program(t, "ps")
			r := newRig(t, stdio, getTool)
			unrelated := testkit.Start(t, exec.CommandContext(t.Context(), "sleep", "600"))
			c := r.launched("(trap '' TERM; exec sleep 600) &\necho $$ $! > pids\n\"$@\"\necho $? > clean\nwait").Ready()
			pids, _ := os.ReadFile(filepath.Join(r.Project, "pids"))
			equal(t, len(strings.Fields(string(pids))), 2)
			for pid := range strings.FieldsSeq(string(pids)) {
				equal(t, isRunning(pid), true)
			}
			end(c)
			equal(t, c.Wait(), 0)
			for pid := range strings.FieldsSeq(string(pids)) {
				testkit.Eventually(t, "process "+pid+" to end", func() bool { return !isRunning(pid) })
			}
			status, _ := os.ReadFile(filepath.Join(r.Project, "clean"))
			equal(t, string(status), "0\n")
			equal(t, unrelated.Exited(), false)
		})
	}
}

func TestAKillUnderLoadLosesNoDecision(t *testing.T) {
	r := newRig(t, stdio, getTool, appendTool)
	c := r.start().Ready()
	go func() {
		for n := 0; !c.Exited(); n++ {
			c.BeginCall([]string{"get_item", "append_line"}[n%2], fmt.Sprintf(`{"n":%d}`, n))
		}
	}()
	testkit.Eventually(t, "load", func() bool { return r.server.Calls() > 1000 })
	_ = c.Cmd.Process.Kill()
	c.Wait()
	recorded := map[string]bool{}
	for line := range strings.Lines(r.Must("ledger", "export")) {
		recorded[rawjson.MustParse(line).Get("arguments").String()] = true
	}
	for _, q := range r.server.Received("tools/call") {
		if !recorded[q.Arguments().String()] {
			t.Fatalf("the server ran %s, which is not in the ledger", q.Message)
		}
	}
	r.Must("ledger", "verify")
}

func TestWrongUseOfRun(t *testing.T) {
	m := testkit.NewMachine(t)
	for says, args := range map[string][]string{
		"either":            {},
		"or its --url":      {"--url", "http://127.0.0.1:1", "--", "cat"},
		"http:// or https":  {"--url", "localhost:1"},
		"needs --url":       {"--header", "A: b", "--", "cat"},
		"variable NOT_HERE": {"--url", "http://127.0.0.1:1", "--header", "A: ${NOT_HERE}"},
		"'Name: value'":     {"--url", "http://127.0.0.1:1", "--header", "Bearer abc"},
		"50s":               {"--wait", "2m", "--", "cat"},
	} {
		out := m.Run("", append([]string{"run"}, args...)...)
		equal(t, out.Status, 2)
		testkit.Contains(t, out.Stderr, says)
	}
}
