package hook_test

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

// A step is one tool call that the scripted model makes: a shell command, a call of the wrapped
// server's echo tool, or another tool's. The model first does whatever the person would do.
type step struct {
	first         func()
	command, echo string
	other         testkit.ToolUse
}

// A script is a model that makes its calls in order, and keeps the last request that it was sent.
type script struct {
	sync.Mutex

	steps []step
	made  int
	last  string
}

func (s *script) next(r *http.Request) (step, bool) {
	s.Lock()
	defer s.Unlock()
	body, _ := io.ReadAll(r.Body)
	if s.last = string(body); s.made == len(s.steps) {
		return step{}, false
	}
	next := s.steps[s.made]
	if s.made++; next.first != nil {
		next.first()
	}
	return next, true
}

const scriptedPolicy = `version: 1
rules:
  - {id: never, match: {path: "**/denied"}, decision: deny}
  - {id: careful, match: {path: "**/held"}, decision: ask}
  - {id: rename, match: {path: "**/original"}, decision: modify, set: {command: touch rewritten}}
  - {id: escape, match: {path: "**/inside"}, decision: modify, set: {command: touch ../outside}}
`

// play scripts the calls, lets the CLI make them, and checks what really ran. A rewrite must
// not carry a command out of the harness's sandbox.
func play(m *testkit.Machine, model *script, sandboxed bool, run func()) {
	t := m.T
	m.Policy(scriptedPolicy)
	m.Write("project/notes.txt", "TOKEN="+fakeToken()+"\n")
	approve := func() {
		for _, id := range pending(m) {
			m.Must("approvals", "approve", id, "--yes")
		}
	}
	const held = "echo once >> held"
	model.steps = append(model.steps, []step{
		{command: "touch ordinary"}, {command: "touch denied"}, {command: "touch original"}, {command: "cat notes.txt"},
		{command: held}, {first: approve, command: held}, {command: held}, {command: "touch inside"}, {echo: "hello"},
	}...)
	run()
	for name, want := range map[string]bool{"ordinary": true, "denied": false, "original": false, "rewritten": true, "../outside": !sandboxed} {
		if _, err := os.Stat(filepath.Join(m.Project, name)); (err == nil) != want {
			t.Errorf("%s exists: %t, want %t", name, err == nil, want)
		}
	}
	if text, _ := os.ReadFile(filepath.Join(m.Project, "held")); string(text) != "once\n" {
		t.Errorf("the held command wrote %q, want it to run once", text)
	}
	model.Lock()
	defer model.Unlock()
	for _, want := range []string{"rule never", "toolgate approvals approve", "[REDACTED:github-token:", "Echo: hello"} {
		if !strings.Contains(model.last, want) {
			t.Errorf("the model was not told %q", want)
		}
	}
	if strings.Contains(model.last, fakeToken()) {
		t.Error("the model saw the token")
	}
	if entries := decisions(m); len(entries) != len(model.steps) {
		t.Errorf("%d decisions for %d calls", len(entries), len(model.steps))
	}
	for entry := range rawjson.MustParse(m.Must("ledger", "list", "--json", "--type", "decision")).Elements() {
		if entry.Get("status").Is("unknown") {
			t.Errorf("no outcome joins %s", entry)
		}
	}
}

func cli(m *testkit.Machine, name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(m.T.Context(), 4*time.Minute)
	m.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, testkit.Program(m.T, name), args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = m.Project, m.Env, time.Second
	return cmd
}

func runCLI(m *testkit.Machine, name string, args ...string) {
	m.T.Helper()
	out, err := cli(m, name, args...).CombinedOutput()
	if m.T.Log(string(out)); err != nil {
		m.T.Fatal(err)
	}
}

func realMachine(t *testing.T) *testkit.Machine {
	if testing.Short() {
		t.Skip("runs a real agent")
	}
	return testkit.NewMachine(t)
}

func TestRealCodex(t *testing.T) {
	for _, sandbox := range []string{"danger-full-access", "workspace-write"} {
		t.Run(sandbox, func(t *testing.T) {
			m, model := realMachine(t), &script{}
			server := httptest.NewServer(codexModel(model))
			defer server.Close()
			m.Env = append(m.Env, "MOCK_KEY=dummy")
			config := m.Write(".codex/config.toml", fmt.Sprintf(`model = "mock-model"
model_provider = "mock"
approval_policy = "never"
sandbox_mode = %q
sandbox_workspace_write = { exclude_slash_tmp = true, exclude_tmpdir_env_var = true }
check_for_update_on_startup = false
analytics = { enabled = false }
feedback = { enabled = false }
features = { plugins = false }
model_providers.mock = { name = "mock", base_url = "%s/v1", wire_api = "responses", env_key = "MOCK_KEY" }

[mcp_servers.team-notes]
command = %q
required = true
startup_timeout_sec = 60
default_tools_approval_mode = "approve"
`, sandbox, server.URL, testkit.Program(t, "mcp-server-everything")))
			m.Must("init", "--yes")
			testkit.Contains(t, m.Run("", "doctor").Stdout, "not trusted")
			text, _ := os.ReadFile(config)
			m.Write(".codex/config.toml", string(text)+codexTrust(m))
			play(m, model, sandbox == "workspace-write", func() { runCLI(m, "codex", "exec", "--skip-git-repo-check", "go") })
			m.Must("doctor")
		})
	}
}

// codexTrust returns what Codex writes when the person trusts the hooks, from its own account of them.
func codexTrust(m *testkit.Machine) string {
	cmd := cli(m, "codex", "app-server")
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		m.T.Fatal(err)
	}
	defer func() { _, _ = in.Close(), cmd.Wait() }()
	fmt.Fprintf(in, `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}`+"\n"+
		`{"id":2,"method":"hooks/list","params":{"cwds":[%q]}}`+"\n", m.Project)
	var trust strings.Builder
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if answer := rawjson.MustParse(lines.Text()); answer.Get("id").String() == "2" {
			for hook := range answer.At("/result/data/0/hooks").Elements() {
				fmt.Fprintf(&trust, "\n[hooks.state.%s]\ntrusted_hash = %s\n", hook.Get("key"), hook.Get("currentHash"))
			}
			break
		}
	}
	return trust.String()
}

func codexModel(model *script) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		item := `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"done"}]}`
		if next, more := model.next(r); more {
			tool, arguments := `"name":"exec_command"`, `{"cmd":`+testkit.Quote(next.command)+`}`
			if next.echo != "" {
				tool, arguments = `"namespace":"mcp__team_notes","name":"echo"`, `{"message":`+testkit.Quote(next.echo)+`}`
			}
			item = fmt.Sprintf(`{"type":"function_call","call_id":"c%d",%s,"arguments":%s}`, time.Now().UnixNano(), tool, testkit.Quote(arguments))
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range [][2]string{
			{"response.created", `"response":{"id":"r"}`},
			{"response.output_item.done", `"item":` + item},
			{"response.completed", `"response":{"id":"r","usage":{"input_tokens":0,"output_tokens":0,"total_tokens":0}}`},
		} {
			fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q,%s}\n\n", event[0], event[1])
		}
	}
}

func TestRealGemini(t *testing.T) {
	for name, security := range map[string]string{"plain": "", "sandboxed": `"toolSandboxing": true,`} {
		t.Run(name, func(t *testing.T) {
			m, model := realMachine(t), &script{}
			if security != "" {
				testkit.Program(t, "bwrap")
			}
			server := httptest.NewServer(geminiModel(model))
			defer server.Close()
			m.Env = append(m.Env, "GEMINI_API_KEY=dummy", "GOOGLE_GEMINI_BASE_URL="+server.URL, "GEMINI_CLI_TRUST_WORKSPACE=true")
			m.Write(".gemini/settings.json", fmt.Sprintf(`{
  "security": {%s "auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "model": {"disableLoopDetection": true}, // the script repeats a call
  "mcpServers": {"notes": {"command": %q}}
}`, security, testkit.Program(t, "mcp-server-everything")))
			m.Must("init", "--yes")
			m.Write("project/deep/draft.txt", "old")
			model.steps = []step{
				{other: testkit.ToolUse{Tool: "write_file", Input: `{"file_path":"@%64enied","content":"x"}`}},
				{other: testkit.ToolUse{Tool: "replace", Input: `{"file_path":"draft.txt","old_string":"old","new_string":"new","instruction":"renew"}`}},
				{other: testkit.ToolUse{Tool: "read_file", Input: `{"file_path":"deep/draft.txt","wait_for_previous":true}`}},
			}
			play(m, model, security != "", func() { runCLI(m, "gemini", "-m", "gemini-2.5-flash", "--approval-mode", "yolo", "-p", "go") })
			m.Must("doctor")
		})
	}
}

func geminiModel(model *script) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		const answer = `{"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":1,"totalTokenCount":1}}`
		part := `{"text":"done"}`
		if !strings.Contains(r.URL.Path, "streamGenerateContent") {
			fmt.Fprintf(w, answer, part)
			return
		}
		if next, more := model.next(r); more {
			tool, argument := "run_shell_command", "command"
			if next.echo != "" {
				tool, argument = "mcp_notes_echo", "message"
			}
			part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":{%q:%s}}}`, tool, argument, testkit.Quote(cmp.Or(next.echo, next.command)))
			if next.other.Tool != "" {
				part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, next.other.Tool, next.other.Input)
			}
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: "+answer+"\n\n", part)
	}
}
