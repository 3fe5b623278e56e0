package harness_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/internal/testkit"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func summary(c *call.Call) string {
	parts := []string{string(c.Kind), c.Server, c.Tool, c.Command, string(c.Dialect)}
	for _, a := range c.Actions {
		parts = append(parts, strings.TrimSuffix(fmt.Sprintf("%s=%s%s", a.Capability, a.Resource, a.Traits), "[]"))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

func TestToolsBecomeActions(t *testing.T) {
	m := testkit.NewMachine(t)
	t.Setenv("HOME", m.Home)
	m.Write(".codex/config.toml", "[mcp_servers.wiki]\ncommand='w'\n[mcp_servers.wiki__eu-west]\ncommand='w'\n")
	m.Write(".copilot/mcp-config.json", `{"mcpServers":{"github":{"command":"g"},"docs":{"command":"d"}}}`)
	for _, c := range [][4]string{
		{"claude-code", "PowerShell", `{"command":"dir"}`, "shell PowerShell dir powershell"},
		{"claude-code", "Grep", `{"pattern":"x","glob":".env"}`, "file Grep filesystem.read=.[shown recursive] filesystem.read=.env[shown]"},
		{"claude-code", "Glob", `{"pattern":"~/payroll/*"}`, "file Glob filesystem.read=. filesystem.read=~/payroll"},
		{"claude-code", "Monitor", `{"ws":{"url":"wss://a.example"}}`, "builtin Monitor network.egress=wss://a.example"},
		{"claude-code", "Artifact", `{"file_path":".env"}`, "builtin Artifact network.egress=[carries-data] filesystem.read=.env[shown result-unguarded]"},
		{"claude-code", "ReadMcpResourceTool", `{"server":"s","uri":"file:///k"}`, "mcp s ReadMcpResourceTool filesystem.read=file:///k[shown]"},
		{"claude-code", "mcp__claude_ai_Gmail__send", `{}`, "connector claude_ai_Gmail send"},
		{"claude-code", "Teleport", `{}`, "unknown Teleport"},
		{"codex", "apply_patch", `{"command":"*** Begin Patch\r\n*** Update File: a\r\n*** Move to: b c\r\n+*** Add File: no\r\n  *** Delete File: d\r\n"}`,
			"file apply_patch filesystem.write=a filesystem.write=b c filesystem.delete=a filesystem.delete=d"},
		{"codex", "Bash", `{"command":["sh","-c","rm 'a b'"]}`, `shell Bash sh -c 'rm '\''a b'\'''`},
		{"codex", "mcp__wiki__eu_west__search", `{}`, "mcp wiki__eu-west search"},
		{"codex", "mcp__codex_apps__gmail_send_email", `{}`, "connector gmail send_email"},
		{"gemini-cli", "web_fetch", `{"prompt":"compare (https://a.example/x), and <HTTP://b.example>."}`, "builtin web_fetch network.egress=https://a.example/x network.egress=HTTP://b.example"},
		{"gemini-cli", "web_fetch", `{"prompt":"see:https://a.example"}`, "builtin web_fetch network.egress=https://a.example"},
		{"gemini-cli", "read_many_files", `{"include":["a","~/.ssh/*"]}`, "file read_many_files filesystem.read=a[shown] filesystem.read=~/.ssh/*[shown]"},
		{"gemini-cli", "read_file", `{"file_path":"@%2Ee\u0000nv"}`, "file read_file filesystem.read=@%2Ee\x00nv[shown] filesystem.read=%2Eenv[shown] filesystem.read=.env[shown]"},
		{"gemini-cli", "replace", `{"file_path":"prod.yaml","old_string":"a"}`, "file replace filesystem.write=prod.yaml filesystem.write=" + m.Write("project/deploy/prod.yaml", "")},
		{"codex", "webrun", `{"open":[{"ref_id":"turn0search1"},{"ref_id":"https://a.example"}]}`, "builtin webrun network.egress= network.egress=https://a.example"},
		{"codex", "followup_task", `{}`, "builtin followup_task"},
		{"cursor", "Read", `{"target_file":"k"}`, "file Read filesystem.read=k[shown]"},
		{"vscode", "editFiles", `{"files":[{"path":"a"}]}`, "file editFiles filesystem.write=a"},
		{"cursor", "FetchMcpResource", `{"server":"s","uri":"n://1","downloadPath":"~/.bashrc"}`, "mcp s FetchMcpResource resource.read=n://1 filesystem.write=~/.bashrc"},
		{"copilot", "write_bash", `{"input":"rm -rf x{enter}"}`, "shell write_bash rm -rf x\n"},
		{"copilot", "docs-get-library-docs", `{}`, "mcp docs get-library-docs"},
		{"copilot", "github-mcp-server-list_issues", `{}`, "mcp github-mcp-server list_issues"},
		{"vscode", "multi_replace_string_in_file", `{"replacements":[{"filePath":"a"},{"filePath":"b"}]}`, "file multi_replace_string_in_file filesystem.write=a filesystem.write=b"},
		{"vscode", "create_and_run_task", `{"task":{"command":"git","args":["reset","--hard"]}}`, "shell create_and_run_task git reset --hard"},
	} {
		e, err := harness.Parse([]byte("\ufeff"+m.Agent(c[0]).Payload(testkit.ToolUse{Tool: c[1], Input: c[2]}, "").JSON), harness.Options{})
		if err != nil {
			t.Errorf("%q: %v", c, err)
		} else if got := summary(e.Call); got != c[3] {
			t.Errorf("%s %s:\n got %s\nwant %s", c[0], c[1], got, c[3])
		}
	}
}

func TestACallCannotChooseItsWorkspace(t *testing.T) {
	m := testkit.NewMachine(t)
	use := testkit.ToolUse{Tool: "run_shell_command", Input: `{"command":"rm -r x","dir_path":"/srv/other"}`}
	e, err := harness.Parse([]byte(m.Agent("gemini-cli").Payload(use, "").JSON), harness.Options{})
	if err != nil || e.Call.Cwd != "/srv/other" || e.Call.Workspace != m.Project {
		t.Errorf("%v, %+v", err, e.Call)
	}
}

func TestCursorOnWindows(t *testing.T) {
	e, err := harness.Parse([]byte(`{"cursor_version":"3","hook_event_name":"beforeShellExecution","cwd":"","workspace_roots":["/C:/p"],"command":"dir"}`), harness.Options{})
	if err != nil || e.Call.Cwd != "C:/p" || e.Call.Dialect != call.PowerShell {
		t.Errorf("%v, %+v", err, e.Call)
	}
}

func TestCopilotsRarerPayloads(t *testing.T) {
	for payload, want := range map[string]string{
		`{"timestamp":1,"source":"new"}`: "",
		`{"timestamp":1,"sessionId":"s","serverName":"notes","toolName":"bash","arguments":{}}`:        "mcp notes bash",
		`{"timestamp":"t","hook_event_name":"PreToolUse","tool_name":"mcp_notes-add","tool_input":{}}`: "mcp mcp_notes add",
	} {
		e, err := harness.Parse([]byte(payload), harness.Options{})
		if err != nil || (e.Call == nil) != (want == "") || want != "" && summary(e.Call) != want {
			t.Errorf("%s: %v, %+v", payload, err, e)
		}
	}
}

func TestCommandsReadBackAsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := harness.Command(rapid.SliceOfN(rapid.StringOf(rapid.SampledFrom([]rune(`a/\ '"$;&é’‘`))), 1, 4).Draw(t, "words"))
		for _, line := range []string{c.POSIX(), c.PowerShell()} {
			if got := harness.SplitCommand(line); !slices.Equal(got, c) {
				t.Fatalf("%s reads as %q", line, got)
			}
		}
	})
}
