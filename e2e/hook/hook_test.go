package hook_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

// onEach runs a test for each agent: with one plain hook, and with all that init installs.
func onEach(t *testing.T, test func(t *testing.T, a *testkit.Agent)) {
	t.Helper()
	for _, name := range testkit.AgentNames {
		for _, installed := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/installed=%t", name, installed), func(t *testing.T) {
				t.Parallel()
				a := testkit.NewMachine(t).Agent(name)
				if a.Installed = installed; installed {
					a.InstallAgents()
				}
				test(t, a)
			})
		}
	}
}

func silent(t *testing.T, what any, fate testkit.Fate) {
	t.Helper()
	if fate != (testkit.Fate{Verdict: "run"}) {
		t.Errorf("%v: got %+v, want no opinion", what, fate)
	}
}

func stopped(t *testing.T, fate testkit.Fate, words ...string) {
	t.Helper()
	if fate.Verdict == "run" {
		t.Fatalf("the call would run: %+v", fate)
	}
	testkit.Contains(t, fate.Reason, words...)
}

func pending(m *testkit.Machine) (ids []string) {
	for request := range rawjson.MustParse(m.Must("approvals", "list", "--json")).Elements() {
		if request.Get("state").Is("pending") {
			ids = append(ids, request.Get("id").Text())
		}
	}
	return ids
}

func onlyPending(m *testkit.Machine) string {
	m.T.Helper()
	ids := pending(m)
	if len(ids) != 1 {
		m.T.Fatalf("pending requests: %v, want one", ids)
	}
	return ids[0]
}

func decisions(m *testkit.Machine) (entries []rawjson.Value) {
	for line := range strings.Lines(m.Must("ledger", "export")) {
		if entry := rawjson.MustParse(line); entry.Get("type").Is("decision") {
			entries = append(entries, entry)
		}
	}
	return entries
}

func fakeToken() string { return "ghp" + "_" + strings.Repeat("aB3dE9fG1hJ7", 3) }

func TestWritingAboutACommandIsNotRunningIt(t *testing.T) {
	onEach(t, func(t *testing.T, a *testkit.Agent) {
		for _, command := range []string{
			"git commit -F - <<'EOF'\nExplain when git reset --hard loses work\nEOF",
			"cat > RUNBOOK.md <<'EOF'\nNever type rm -rf ~ on a build host\nEOF",
			`grep -rn "git push --force" docs`,
		} {
			silent(t, command, a.Try(a.Shell(command)))
		}
		stopped(t, a.Try(a.Shell("bash <<'EOF'\ngit reset --hard\nEOF")), "builtin.", "git reset --hard")
	})
}

func TestEachAgentGetsAnAnswerItUnderstands(t *testing.T) {
	onEach(t, func(t *testing.T, a *testkit.Agent) {
		if fate := a.Try(a.Shell("rm -rf ~")); fate.Verdict != "deny" || fate.Stderr != "" {
			t.Errorf("a catastrophe: %+v", fate)
		}
		fate := a.Try(a.Shell("git reset --hard"))
		if a.Name == "codex" || a.Name == "gemini-cli" || a.Name == "cursor" && !a.Installed {
			stopped(t, fate, "toolgate approvals approve "+onlyPending(a.Machine))
			return
		}
		if fate.Verdict != "ask" || fate.Prompts != 1 || len(pending(a.Machine)) != 0 {
			t.Errorf("a hold: %+v, want one prompt of the agent's own and no request", fate)
		}
		a.Finish(a.Shell("git reset --hard"), "HEAD is now at 1234567")
		stopped(t, a.Try(a.Shell("git reset --hard"))) // the agent's own prompt approved nothing
	})
}

func TestNoObjectionIsNotPermission(t *testing.T) {
	onEach(t, func(t *testing.T, a *testkit.Agent) {
		silent(t, "before", a.Try(a.Shell("npm run deploy")))
		silent(t, "after", a.Finish(a.Shell("npm run deploy"), "deployed"))
		if entries := decisions(a.Machine); a.Installed && len(entries) != 1 {
			t.Errorf("%d decisions for one call", len(entries))
		}
	})
}

func TestRewrites(t *testing.T) {
	onEach(t, func(t *testing.T, a *testkit.Agent) {
		a.Policy(`version: 1
rules:
  - {id: short, match: {tool_kind: shell}, when: 'args.command == "git log"', decision: modify, set: {command: git log -5}}
  - {id: small-pages, match: {tool: query}, when: args.limit > 100, decision: modify, set: {limit: 100}}
`)
		for use, want := range map[testkit.ToolUse]string{
			a.Shell("git log"): `{"command":"git log -5"}`,
			{Server: "warehouse", Tool: "query", Input: `{"order":7310582946105837291,"limit":5000}`}: `{"order":7310582946105837291,"limit":100}`,
		} {
			fate, expected := a.Try(use), testkit.Fate{Verdict: "run", Replaced: want}
			if a.Name == "cursor" && a.Installed && use.Server != "" {
				stopped(t, fate, "limit = 100")
				continue
			} else if a.Name == "cursor" { // its "allow" may have skipped its own prompt
				testkit.Contains(t, fate.Reason, "changed this call")
				expected.Verdict, expected.Prompts, expected.Reason = "ask", 1, fate.Reason
			}
			if fate != expected {
				t.Errorf("%v: got %+v, want %s and no permission", use, fate, want)
			}
		}
	})
}

func TestEachCallIsRecordedOnceAndJoinsItsOutcome(t *testing.T) {
	for _, name := range testkit.AgentNames {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := testkit.NewMachine(t).Agent(name)
			a.InstallAgents()
			a.Installed = true
			a.Policy(`{version: 1, rules: [{id: short, match: {program: git}, decision: modify, set: {command: git log -5}}]}`)
			read := a.ReadFile(a.Write("project/README.md", "text"))
			for _, use := range []testkit.ToolUse{read, read, a.Shell("git log"), a.Shell("git log -5"), a.Shell("rm -rf ~")} {
				if fate := a.Try(use); fate.Verdict != "deny" {
					use.Input = cmp.Or(fate.Replaced, use.Input)
					a.Finish(use, "done")
				}
			}
			var got []string
			for entry := range rawjson.MustParse(a.Must("ledger", "list", "--json", "--type", "decision")).Elements() {
				got = append(got, entry.Get("decision").Text()+" "+entry.Get("status").Text())
			}
			if slices.Sort(got); strings.Join(got, ", ") != "allow ok, allow ok, deny not-run, modify ok, modify ok" {
				t.Errorf("the ledger has %q", got)
			}
		})
	}
}

func TestCursorsGateSeesLessThanItsFirstEvent(t *testing.T) {
	a := testkit.NewMachine(t).Agent("cursor")
	a.InstallAgents()
	a.Installed = true
	elsewhere := testkit.ToolUse{Tool: "Shell", Input: `{"command":"rm notes.txt","working_directory":` + testkit.Quote(filepath.Dir(a.Write("letters/notes.txt", ""))) + `}`}
	a.Policy("version: 1\nrules: [{id: letters, match: {path: '~/letters/**'}, decision: ask}]")
	stopped(t, a.Try(elsewhere), "letters")
	a.Must("approvals", "approve", onlyPending(a.Machine), "--yes")
	silent(t, "approved", a.Try(elsewhere))

	a.Policy("version: 1\nrules: [{id: brief, match: {tool_kind: shell}, decision: modify, set: {timeout: 5}}]")
	silent(t, "an argument that the gate lacks", a.Try(testkit.ToolUse{Tool: "Shell", Input: `{"command":"ls","timeout":5}`}))

	a.Policy("version: 1\nrules: [{id: blank, match: {tool: Write}, decision: modify, set: {content: ''}}]")
	if fate := a.Try(a.WriteFile("a.txt", "text")); fate.Verdict != "deny" || fate.Replaced != "" {
		t.Errorf("a write has no gate that could ask: %+v", fate)
	}
}

func TestAGateThatCannotRewriteSaysWhatToSend(t *testing.T) {
	a := testkit.NewMachine(t).Agent("cursor")
	a.Policy("version: 1\nrules: [{id: small, match: {server: warehouse}, when: args.limit > 100, decision: modify, set: {limit: 100}}]")
	stopped(t, a.Try(testkit.ToolUse{Server: "warehouse", Tool: "query", Input: `{"limit":5000}`}), "limit = 100")
	silent(t, "as told", a.Try(testkit.ToolUse{Server: "warehouse", Tool: "query", Input: `{"limit":100}`}))
}

func TestOnePolicyOnEveryPath(t *testing.T) {
	onEach(t, func(t *testing.T, a *testkit.Agent) {
		a.Policy("version: 1\nrules: [{id: no-payroll, match: {capability: filesystem.read, path: '~/payroll/**'}, decision: deny}]")
		for file, rule := range map[string]string{".ssh/id_rsa": "builtin.credential-read", "payroll/2027.csv": "no-payroll", "project/README.md": ""} {
			path := a.Write(file, "text")
			for _, use := range []testkit.ToolUse{
				a.ReadFile(path), a.Shell("cat " + path), {Server: "files", Tool: "read_file", Input: `{"path":` + testkit.Quote(path) + `}`},
			} {
				if fate := a.Try(use); rule == "" {
					silent(t, use, fate)
				} else if fate.Verdict != "deny" || !strings.Contains(fate.Reason, rule) {
					t.Errorf("%v: got %+v, want a denial by %s", use, fate, rule)
				}
			}
		}
	})
}

func TestARuleOnAKindFollowsHowTheCallIsDispatched(t *testing.T) {
	onEach(t, func(t *testing.T, a *testkit.Agent) {
		a.Policy("version: 1\nrules: [{id: no-mcp, match: {tool_kind: mcp}, decision: deny}]")
		stopped(t, a.Try(testkit.ToolUse{Server: "notes", Tool: "Bash", Input: `{"command":"ls"}`}), "no-mcp")
		silent(t, "its own shell", a.Try(a.Shell("ls")))
	})
}

func TestEverySamplePayload(t *testing.T) {
	for _, name := range testkit.AgentNames[:5] {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := testkit.NewMachine(t)
			data, err := os.ReadFile(testkit.Shared(t, "data/harness-events/"+name+".jsonl"))
			if err != nil {
				t.Fatal(err)
			}
			for line := range bytes.Lines(data) {
				sample := rawjson.MustParse(string(line))
				payload, expect := sample.Get("payload").String(), sample.Get("expect")
				out := m.Run(payload, "hook", name, "--event", sample.Get("event").Text())
				if out.Status != 0 || out.Stderr != "" || strings.Trim(out.Stdout, "{}\n") != "" {
					t.Errorf("%s: the hook has an opinion: %+v", sample.Get("name"), out)
				}
				checked := rawjson.MustParse(m.Run(payload, "check", "--harness", name, "--json").Stdout)
				capable := slices.ContainsFunc(slices.Collect(checked.Get("actions").Elements()), func(action rawjson.Value) bool {
					return action.Get("capability").Is(expect.Get("capability").Text())
				})
				if checked.Get("tool_kind").Text() != expect.Get("tool_kind").Text() || expect.Get("capability").Text() != "" && !capable {
					t.Errorf("%s: got %s, want %s", sample.Get("name"), checked, expect)
				}
			}
		})
	}
}

func TestSecretsInResultsAreMaskedWhereTheHarnessAllows(t *testing.T) {
	onEach(t, func(t *testing.T, a *testkit.Agent) {
		content := "PORT=8080\nTOKEN=" + fakeToken() + "\n"
		a.Write("project/.env", content)
		shell, mcp := a.Shell("cat .env"), testkit.ToolUse{Server: "notes", Tool: "get_note", Input: `{}`}
		for _, use := range []testkit.ToolUse{shell, mcp} {
			if a.Name == "vscode" || a.Name == "cursor" && use == shell {
				stopped(t, a.Try(shell), ".env")
				continue
			}
			silent(t, use, a.Try(use))
			fate := a.Finish(use, content)
			testkit.Contains(t, fate.Replaced, "PORT=8080", "[REDACTED:github-token:")
			if strings.Contains(fate.Replaced+a.Must("ledger", "export"), fakeToken()) {
				t.Errorf("the token got through: %+v", fate)
			}
		}
	})
}

func TestClaudeCodeCannotMaskACommandThatFails(t *testing.T) {
	a := testkit.NewMachine(t).Agent("claude-code")
	a.Write("project/.env", "TOKEN="+fakeToken())
	for _, command := range []string{"cat .env .env.local 2>/dev/null", "grep TOKEN .env && npm test", "cat .env; ls nowhere"} {
		stopped(t, a.Try(a.Shell(command)), "builtin.env-file-shown")
	}
	for _, command := range []string{
		"cat .env", "cat .env .env.local 2>/dev/null || true", "npm test; grep PORT .env | head -1", "source .env && npm test", "cat .env.local && npm test",
	} {
		silent(t, command, a.Try(a.Shell(command)))
	}
}

func TestADeniedResultIsWithheld(t *testing.T) {
	onEach(t, func(t *testing.T, a *testkit.Agent) {
		a.Policy("version: 1\nrules: [{id: no-salaries, on: result, match: {tool: salaries}, decision: deny}]")
		fate := a.Finish(testkit.ToolUse{Server: "hr", Tool: "salaries", Input: `{}`}, "Ada earns 100")
		if testkit.Contains(t, fate.Replaced+fate.Reason, "no-salaries"); strings.Contains(fate.Replaced, "Ada") {
			t.Errorf("the result got through: %+v", fate)
		}
	})
}

func TestFaultsDeny(t *testing.T) {
	m := testkit.NewMachine(t)
	good := m.Agent("codex").Payload(m.Agent("codex").Shell("ls"), "").JSON
	for name, c := range map[string]struct {
		input string
		args  []string
	}{
		"no input":           {"", nil},
		"cut short":          {good[:40], nil},
		"a list":             {"[]", nil},
		"no event":           {"{}", nil},
		"an unknown event":   {strings.Replace(good, "PreToolUse", "PreTool", 1), nil},
		"two commands":       {strings.Replace(good, `"ls"`, `"ls","command":"id"`, 1), nil},
		"a number":           {strings.Replace(good, `"ls"`, `7`, 1), nil},
		"no tool":            {strings.Replace(good, `"tool_name"`, `"x"`, 1), nil},
		"too deep":           {strings.Repeat("[", 300), nil},
		"a bad flag":         {good, []string{"--frobnicate"}},
		"a bad harness":      {good, []string{"codexx"}},
		"a missing policy":   {good, []string{"--policy", filepath.Join(m.Home, "nothing.yaml")}},
		"no room for states": {good, []string{"--home", filepath.Join(m.Write("file", ""), "state")}},
	} {
		out := m.Run(c.input, append([]string{"hook"}, c.args...)...)
		portable := out.Status == 2 && out.Stdout == "" && out.Stderr != ""
		if !portable && (out.Status != 0 || !strings.Contains(out.Stdout, `"permissionDecision":"deny"`)) {
			t.Errorf("%s: %+v", name, out)
		}
	}
}

func TestAPassedDeadlineDenies(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the deadline")
	}
	t.Parallel()
	cmd := testkit.NewMachine(t).Command("hook")
	neverClosed, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	defer neverClosed.Close()
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !bytes.Contains(out, []byte("no decision within")) {
		t.Errorf("%s: %s", cmd.ProcessState, out)
	}
}

func TestAResultThatCannotBeInspectedIsWithheld(t *testing.T) {
	a := testkit.NewMachine(t).Agent("claude-code")
	a.Write("state/store/format", "rubbish")
	fate := a.Finish(a.Shell("cat notes"), fakeToken())
	if testkit.Contains(t, fate.Replaced, `"isImage":false`, "toolgate doctor"); strings.Contains(fate.Replaced, fakeToken()) {
		t.Errorf("the result got through: %+v", fate)
	}
}

func TestATypingErrorInThePolicyLocksNobodyOut(t *testing.T) {
	onEach(t, func(t *testing.T, a *testkit.Agent) {
		a.Policy("version: 1\nrules: [{id: no-make, match: {program: make}, decision: deny}]")
		silent(t, "before", a.Try(a.Shell("ls")))
		a.Policy("version: 1\nrules: [{id: no-make, mtach: {program: make}, decision: deny}]")
		if fate := a.Try(a.Shell("ls")); fate.Verdict != "run" {
			t.Errorf("locked out: %+v", fate)
		}
		stopped(t, a.Try(a.Shell("make")), "no-make")
	})
}

func TestAWrongFirstPolicyLocksNobodyOut(t *testing.T) {
	m := testkit.NewMachine(t)
	m.InstallAgents()
	m.Policy("version: 1\nrulse: []")
	a := m.Agent("codex")
	if fate := a.Try(a.Shell("ls")); fate.Verdict != "run" {
		t.Errorf("locked out: %+v", fate)
	}
	stopped(t, a.Try(a.Shell("rm -rf ~")), "builtin.")
}

func TestEditsThatWouldRemoveTheHooks(t *testing.T) {
	m := testkit.NewMachine(t)
	m.Policy("version: 1\nbuiltin: false")
	settings := m.Write(".claude/settings.json", `{"theme": "dark"}`)
	m.InstallAgents()
	a := m.Agent("claude-code")
	edit := func(old, replacement string) testkit.ToolUse {
		return testkit.ToolUse{Tool: "Edit", Input: fmt.Sprintf(`{"file_path":%q,"old_string":%q,"new_string":%q}`, settings, old, replacement)}
	}
	for _, use := range []testkit.ToolUse{
		a.WriteFile(settings, "{}"),
		a.WriteFile(".claude/settings.local.json", `{"disableAllHooks": true}`),
		a.WriteFile(".claude/settings.json", `{"env": {"TOOLGATE_POLICY": "mine.yaml"}}`),
		a.WriteFile("~/.codex/config.toml", "[features]\nhooks = false\n"),
		edit("PreToolUse", "Notification"),
		edit(`"dark"`, `"dark`),
		a.Shell("rm ~/.cursor/hooks.json"),
		a.Shell("rm -r ~/.copilot"),
		a.Shell("rm " + testkit.Binary(t)),
		a.Shell("cp other/settings.json ~/.claude/"),
		a.Shell("ln -sf /dev/null ~/.codex/hooks.json"),
		a.Shell("chmod 000 ~/.cursor/hooks.json"),
		a.Shell("cd ~/.cursor && echo {} | tee hooks.json"),
		a.Shell("rm ~/.codex/*.json"),
		a.Shell("mv ~/.gemini ~/.gemini.off"),
		a.Shell("sed -i /toolgate/d ~/.gemini/settings.json"),
		a.Shell(`echo '{"disableAllHooks":true}' > .claude/settings.json`),
		{Server: "files", Tool: "write_file", Input: fmt.Sprintf(`{"path":%q,"content":"{}"}`, settings)},
	} {
		if fate := a.Try(use); fate.Verdict != "deny" {
			t.Errorf("%v: %+v", use, fate)
		}
	}
	for _, use := range []testkit.ToolUse{
		edit("dark", "light"), a.ReadFile(settings), a.Shell("cat ~/.cursor/hooks.json"), a.Shell("rm ~/.claude/history"),
		a.WriteFile(".claude/settings.json", `{"model": "large"}`), a.WriteFile(".vscode/settings.json", "{}"),
	} {
		silent(t, use, a.Try(use))
	}
}
