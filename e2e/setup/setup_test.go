package setup_test

import (
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

// snapshot returns every file and folder in the home folder, apart from toolgate's state.
func snapshot(m *testkit.Machine) map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir(m.Home, func(path string, _ fs.DirEntry, err error) error {
		if path == m.State {
			return fs.SkipDir
		}
		text, _ := os.ReadFile(path)
		files[strings.TrimPrefix(path, m.Home+"/")] = string(text)
		return err
	})
	if err != nil {
		m.T.Fatal(err)
	}
	return files
}

func unchanged(m *testkit.Machine, want map[string]string) {
	m.T.Helper()
	got := snapshot(m)
	for name := range maps.Keys(got) {
		if _, ok := want[name]; !ok {
			m.T.Errorf("%s was left behind:\n%s", name, got[name])
		}
	}
	for name, text := range want {
		if now, ok := got[name]; !ok || now != text {
			m.T.Errorf("%s is\n%s\nand should be\n%s", name, now, text)
		}
	}
}

func settings(m *testkit.Machine, name string) rawjson.Value {
	m.T.Helper()
	value, err := harness.ReadSettings(filepath.Join(m.Home, name))
	if err != nil {
		m.T.Fatal(err)
	}
	return value
}

// guards returns how doctor says that each server is guarded.
func guards(m *testkit.Machine) map[string]string {
	states := map[string]string{}
	for server := range rawjson.MustParse(m.Run("", "doctor", "--json").Stdout).Get("servers").Elements() {
		states[server.Get("name").Text()] = server.Get("state").Text()
	}
	return states
}

var lived = map[string]string{
	".claude/settings.json": `{
    "theme": "dark",
  "hooks": {
        "PreToolUse": [ {"matcher": "Bash", "hooks": [{"type": "command", "command": "audit.sh"}]} ],
      "PostToolUse": [ ]
  }
}`,
	".claude.json": `{"numStartups":9007199254741001,"theme": "dark","mcpServers":{"a":{"type":"stdio","command":"npx","args":["-y","a<b>"],"env":{"K":"${K}"}}},` +
		`"projects":{"/p/é":{"mcpServers":{"b":{"command":"b","args":[]}}}}}` + "\n",
	".gemini/settings.json": `// my settings
{
	"theme": "dark", // for the evening
	"mcpServers": {
		/* notes */ "c": {
			"command": "c" // on PATH
		},
		"d": {"httpUrl": "https://d.example/mcp", "headers": {"Authorization": "Bearer $D_TOKEN", "X-Team": "blue"}}
	} // the end
}
`,
	".codex/config.toml": `theme = "dark"   # for the evening
mcp_servers.e = { command = 'C:\tools\e.exe' }
mcp_servers.f.command = "f" # dotted

[mcp_servers."g.h"]
  command   = "g"   # spaced
  args = [
    # the port
    "--port", "1",
  ]

[mcp_servers.i]
url = "https://i.example/mcp"
bearer_token_env_var = "I_TOKEN"
[mcp_servers.i.http_headers]
X-Team = "blue"

[mcp_servers.j]
command = "j"`,
	".cursor/hooks.json":                        "{\n  \"version\": 1,\n  \"hooks\": {}\n}\n",
	".cursor/mcp.json":                          "{\"mcpServers\": {\"k\": {\"args\": [\n \"k.js\"\n ], \"command\": \"node\"}}}",
	".config/Code/User/mcp.json":                "{\n \"servers\": {\n  \"l\": {\"type\": \"http\", \"url\": \"https://l.example\", \"headers\": {\"X-Api-Key\": \"${input:key}\",},},\n },\n}\n",
	".config/Claude/claude_desktop_config.json": `{"mcpServers": {"m": {"command": "/opt/My Tools/m"}}}`,
	".codeium/windsurf/mcp_config.json":         `{"mcpServers": {"n": {"serverUrl": "https://n.example", "headers": {"API_KEY": "k"}}}}`,
	".codex/hooks.json":                         "",
}

func TestConfigFilesComeBackAsTheyWere(t *testing.T) {
	utf16 := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
	for name, saved := range map[string]func(string) string{
		"plain":        func(text string) string { return text },
		"BOM and CRLF": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16":       utf16,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := testkit.NewMachine(t)
			for file, text := range lived {
				m.Write(file, saved(text))
			}
			broken := m.Write(".config/devin/mcp_config.json", "{\n  \"mcpServers\": {\n    \"x\" {}\n}")
			original := snapshot(m)
			m.Run("", "init", "--dry-run")
			if unchanged(m, original); len(snapshot(m)) != len(original) {
				t.FailNow()
			}

			first := m.Run("", "init", "--yes")
			if testkit.Contains(t, first.Stdout, broken+": line 3, column 9", "/hooks"); first.Status != 1 {
				t.Errorf("status %d, with a broken file", first.Status)
			}
			want := map[string]string{}
			for server := range strings.FieldsSeq("a b c d e f g.h i j k l m n") {
				want[server] = "proxied"
			}
			if got := guards(m); !maps.Equal(got, want) {
				t.Errorf("servers: %v\n%s", got, first.Stdout)
			}
			installed := snapshot(m)
			testkit.Contains(t, m.Run("", "init", "--yes").Stdout, "nothing to change")
			unchanged(m, installed)

			bare := func(text string) string { return strings.TrimPrefix(saved(text), saved("")) }
			for file := range lived {
				old, edited := bare(`"theme": "dark",`), bare(`"theme": "dark", "font": 12,`)
				if harness.IsTOML(file) {
					old, edited = bare("theme"), bare("font = 12\ntheme")
				}
				m.Write(file, strings.Replace(installed[file], old, edited, 1))
				original[file] = strings.Replace(original[file], old, edited, 1)
			}
			m.Run("", "uninstall", "--yes")
			unchanged(m, original)
		})
	}
}

func TestInitKeepsCommentsWhereTheyStandAndOtherHooksFirst(t *testing.T) {
	m := testkit.NewMachine(t)
	for file, text := range lived {
		m.Write(file, text)
	}
	m.Must("init", "--yes")
	files := snapshot(m)
	testkit.Contains(t, files[".gemini/settings.json"], "\"dark\", // for the evening\n", "}, // the end\n\t\"hooks\": {\n\t\t\"BeforeTool\"", `"Bearer $D_TOKEN"`)
	testkit.Contains(t, files[".codex/config.toml"], "   # spaced\n", "# dotted\nmcp_servers.f.args = [", `env_vars = ["I_TOKEN"]`)
	if first := harness.HookEntries(settings(m, ".claude/settings.json"))[0]; first.Script() != "audit.sh" {
		t.Errorf("the first hook is %s", first.Value)
	}
	if args := settings(m, ".claude.json").Get("mcpServers", "a", "args").String(); !strings.HasSuffix(args, `"--", "npx", "-y","a<b>"]`) {
		t.Errorf("args: %s", args)
	}
}

func TestUninstallNeedsNoStateFolder(t *testing.T) {
	m := testkit.NewMachine(t)
	m.Write(".gemini/settings.json", lived[".gemini/settings.json"])
	m.Write(".cursor/mcp.json", lived[".cursor/mcp.json"])
	original := snapshot(m)
	m.Must("init", "--yes")
	if err := os.RemoveAll(m.State); err != nil {
		t.Fatal(err)
	}
	m.Write("state", "not a folder")
	m.Must("uninstall", "--yes")
	if err := os.Remove(m.State); err != nil {
		t.Fatal(err)
	}
	m.Policy("rules: [")
	unchanged(m, original)
}

func TestInitChangesNothingWithoutConsentOrAWorkingGuard(t *testing.T) {
	m := testkit.NewMachine(t)
	m.Write(".claude/settings.json", "{}")
	file := m.Write("file", "")
	original := snapshot(m)
	for want, args := range map[string][]string{
		"--yes":           {"init"},
		"deny every call": {"init", "--yes", "--home", filepath.Join(file, "state")},
		"nothing.yaml":    {"init", "--yes", "--policy", "nothing.yaml"},
		"pgpass":          {"init", "--yes", "--store", "postgres://me:" + "pw@localhost/db"},
	} {
		if out := m.Run("", args...); out.Status == 0 || !strings.Contains(out.Stderr, want) {
			t.Errorf("%v: %+v", args, out)
		}
		unchanged(m, original)
	}
}

func TestServersThatCannotBeWrappedAreLeftAloneAndNamed(t *testing.T) {
	local := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/open" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer local.Close()
	m := testkit.NewMachine(t)
	token := "ghp" + "_" + strings.Repeat("aB3dE9fG1hJ7", 3)
	m.Write(".claude.json", fmt.Sprintf(`{"mcpServers": {
		"open": {"type": "http", "url": "%s/open"}, "keyed": {"command": "k", "env": {"T": %q}},
		"locked": {"type": "http", "url": "%[1]s/locked"},
		"hosted": {"type": "http", "url": "https://hosted.example/mcp"},
		"oauth": {"type": "http", "url": "https://o.example", "headers": {"X-Key": "k"}, "oauth": {}},
		"old": {"type": "sse", "url": "https://old.example", "headers": {"X-Key": "k"}},
		"line": {"command": "npx -y server"}}}`, local.URL, token))
	m.Write(".config/Claude/claude_desktop_config.json", `{"mcpServers": {"odd": {"command": "x", "args": [1]}}}`)
	m.Write(".codex/config.toml", "[mcp_servers]\nfar = {command = 'x', environment_id = 'box'}\n"+
		"helped = {url = 'https://h.example', bearer_token_env_var = 'T', http_headers_helper = 'sign'}\n")
	out := m.Must("init", "--yes")
	want := map[string]string{"open": "proxied", "keyed": "proxied", "odd": "unguarded", "far": "unguarded", "helped": "unguarded"}
	for _, name := range []string{"locked", "hosted", "oauth", "old", "line"} {
		testkit.Contains(t, out, "Left alone: "+name)
		want[name] = "hook only"
	}
	if got := guards(m); !maps.Equal(got, want) || strings.Contains(out, token) {
		t.Errorf("servers: %v\n%s", got, out)
	}
}

// install puts a copy of toolgate at a path in the home folder, and a link to it on PATH.
func install(m *testkit.Machine, name string) {
	m.T.Helper()
	program, err := os.ReadFile(testkit.Binary(m.T))
	path, link := m.Write(name, string(program)), m.Write("my bin's/toolgate", "")
	for _, err := range []error{err, os.Chmod(path, 0o700), os.Remove(link), os.Symlink(path, link)} {
		if err != nil {
			m.T.Fatal(err)
		}
	}
	m.Env = append(m.Env, "PATH="+filepath.Dir(link))
}

func runInstalled(m *testkit.Machine, args ...string) string {
	m.T.Helper()
	cmd := m.Command(args...)
	cmd.Path = filepath.Join(m.Home, "my bin's/toolgate")
	out, err := cmd.CombinedOutput()
	if err != nil {
		m.T.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

func TestSharedFilesChangeOnlyOnRequest(t *testing.T) {
	m := testkit.NewMachine(t)
	install(m, "cellar/1.0/toolgate")
	m.Write(".claude/history", "")
	const shared = `{"mcpServers": {"db": {"command": "db"}}}`
	m.Write("project/.mcp.json", shared)
	testkit.Contains(t, runInstalled(m, "init", "--yes"), "--project")
	if got := snapshot(m)["project/.mcp.json"]; got != shared {
		t.Errorf("changed unasked: %s", got)
	}
	runInstalled(m, "init", "--yes", "--project")
	if got := snapshot(m)["project/.mcp.json"]; got != `{"mcpServers": {"db": {"command": "toolgate", "args": ["run", "--name", "db", "--", "db"]}}}` {
		t.Errorf("wrapped as %s", got)
	}
	m.Project = m.Home
	runInstalled(m, "uninstall", "--yes")
	if got := snapshot(m)["project/.mcp.json"]; got != shared {
		t.Errorf("not restored from another folder: %s", got)
	}
}

func TestTheLinesSurviveAnUpgradeAndDoctorSaysWhenTheyCannotStart(t *testing.T) {
	m := testkit.NewMachine(t)
	install(m, "cellar/1.0/toolgate")
	m.Write(".cursor/mcp.json", lived[".cursor/mcp.json"])
	m.Policy("version: 1\nrules: [{id: no-make, match: {program: make}, decision: deny}]")
	runInstalled(m, "init", "--yes")
	remove := func(name string) {
		if err := os.RemoveAll(filepath.Join(m.Home, name)); err != nil {
			t.Fatal(err)
		}
	}
	remove("my bin's")
	remove("cellar")
	install(m, "cellar/2.0/toolgate")
	a := m.Agent("cursor")
	a.Installed = true
	testkit.Contains(t, a.Try(a.Shell("make")).Reason, "no-make")
	runInstalled(m, "doctor")

	remove("cellar")
	out := m.Run("", "doctor")
	if testkit.Contains(t, out.Stdout, "the hook cannot start", "the server k cannot start", "no such file"); out.Status != 1 {
		t.Errorf("status %d", out.Status)
	}
	m.Must("init", "--yes")
	m.Must("doctor")
	if entries := harness.HookEntries(settings(m, ".cursor/hooks.json")); len(entries) != 6 {
		t.Errorf("%d hooks after moving", len(entries))
	}
}

func TestDoctorFindsWhatKeepsAHookFromGuarding(t *testing.T) {
	for want, spoil := range map[string]func(*testkit.Machine){
		"run `toolgate init`": func(m *testkit.Machine) { m.Write(".claude/settings.json", "{}") },
		"disableAllHooks":     func(m *testkit.Machine) { m.Write("project/.claude/settings.local.json", `{"disableAllHooks":true}`) },
		"not strict JSON": func(m *testkit.Machine) {
			m.Write(".claude/settings.json", "// mine\n"+snapshot(m)[".claude/settings.json"])
		},
		"paused":          func(m *testkit.Machine) { m.Must("pause", "5m", "--yes") },
		"policy.yaml:2":   func(m *testkit.Machine) { m.Policy("version: 1\nrulse: []") },
		"doctor --repair": func(m *testkit.Machine) { m.Write("state/store/format", "rubbish") },
		"byte-order mark": func(m *testkit.Machine) {
			m.Write(".codex/hooks.json", "\ufeff{}")
			testkit.Contains(m.T, m.Must("init", "--yes"), "Codex is not guarded yet")
		},
		"not trusted": func(m *testkit.Machine) { m.InstallAgents() },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			m := testkit.NewMachine(t)
			m.Write(".claude/history", "")
			m.Must("init", "--yes")
			m.Must("doctor")
			spoil(m)
			out := m.Run("", "doctor")
			if testkit.Contains(t, out.Stdout, want); out.Status != 1 {
				t.Errorf("status %d", out.Status)
			}
		})
	}
}

func TestDoctorKnowsThatGeminiRunsNoHookInADistrustedFolder(t *testing.T) {
	m := testkit.NewMachine(t)
	m.Write(".gemini/trustedFolders.json", fmt.Sprintf(`{%q: "DO_NOT_TRUST"}`, m.Home))
	m.Must("init", "--yes")
	testkit.Contains(t, m.Must("doctor"), "runs no hook in "+m.Project)
	m.Write(".gemini/trustedFolders.json", fmt.Sprintf(`{%q: "TRUST_FOLDER", %q: "DO_NOT_TRUST"}`, m.Project, m.Home))
	if out := m.Must("doctor"); strings.Contains(out, "runs no hook") {
		t.Error(out)
	}
}

func TestOddFilesThatTheAgentsAccept(t *testing.T) {
	m := testkit.NewMachine(t)
	m.Write(".claude/settings.json", `{"hooks": {"PreToolUse": []}, "env": {}, "hooks": {"Stop": []}, "env": {"A": "1"}}`)
	m.Write(".cursor/mcp.json", `{"mcpServers": {"a": {"command": "old"}, "a": {"command": "new", "args": ["x"], "args": ["y"]}}}`)
	m.Write(".gemini/settings.json", "// {\"theme\": \"dark\"}")
	m.Write(".config/Code - Insiders/User/mcp.json", "/* none\n yet */\n")
	m.Write(".vscode-server/data/User/profiles/-4f1/mcp.json", `{"servers": {"b": {"command": "b"}}}`)
	link := filepath.Join(m.Home, ".cursor/hooks.json")
	if err := os.Symlink("../project/hooks-to-be.json", link); err != nil {
		t.Fatal(err)
	}
	original := snapshot(m)
	m.Must("init", "--yes")
	m.Must("doctor")
	if got := guards(m); !maps.Equal(got, map[string]string{"a": "proxied", "b": "proxied"}) {
		t.Errorf("servers: %v", got)
	}
	installed := snapshot(m)
	testkit.Contains(t, installed[".cursor/mcp.json"], `{"command": "old"}`, `"new", "y"]`)
	testkit.Contains(t, installed[".gemini/settings.json"], "// {")
	testkit.Contains(t, installed["project/hooks-to-be.json"], "preToolUse")
	m.Must("uninstall", "--yes")
	if _, err := os.Readlink(link); err != nil {
		t.Error(err)
	}
	unchanged(m, original)
}

func TestRepairSetsADamagedStoreAside(t *testing.T) {
	m := testkit.NewMachine(t)
	m.Write(".claude/history", "")
	m.Must("init", "--yes")
	if out := m.Must("doctor", "--repair"); strings.Contains(out, "set aside") {
		t.Errorf("a sound store was repaired:\n%s", out)
	}
	m.Write("state/store/format", "rubbish")
	a := m.Agent("claude-code")
	testkit.Contains(t, a.Try(a.Shell("ls")).Reason, "doctor --repair")
	testkit.Contains(t, m.Must("doctor", "--repair"), "set aside")
	if fate := a.Try(a.Shell("ls")); fate.Verdict != "run" {
		t.Errorf("after the repair: %+v", fate)
	}
	testkit.Contains(t, m.Must("ledger", "export"), `"gap"`)
}

func TestManagedFiles(t *testing.T) {
	m := testkit.NewMachine(t)
	root := filepath.Join(m.Home, "staged")
	m.Write("staged/etc/codex/requirements.toml", "allowed_approval_policies = [\"on-request\"]")
	original := snapshot(m)
	args := []string{"--managed", "--root", root, "--yes"}
	testkit.Contains(t, m.Must(append([]string{"init", "--dry-run"}, args...)...), "[[hooks.PreToolUse.hooks]]", `"failClosed": true`)
	unchanged(m, original)
	m.Must(append([]string{"init", "--program", "/usr/local/bin/toolgate"}, args...)...)
	files := []string{"claude-code/managed-settings.json", "codex/requirements.toml", "gemini-cli/settings.json", "cursor/hooks.json", "github-copilot/policy.d/toolgate.json"}
	for i, file := range files {
		command := harness.HookEntries(settings(m, "staged/etc/"+file))[0].Command()
		if !slices.Equal(command[:3], []string{"/usr/local/bin/toolgate", "hook", testkit.AgentNames[i]}) || slices.Contains(command, "--home") {
			t.Errorf("%s runs %q", file, command)
		}
		if info, err := os.Stat(filepath.Join(root, "etc", file)); err != nil || i != 1 && info.Mode().Perm() != 0o644 {
			t.Errorf("%s cannot be read by its users: %v", file, err)
		}
	}
	if !settings(m, "staged/etc/"+files[1]).Get("features", "hooks").IsTrue() || !settings(m, "staged/etc/"+files[2]).Get("hooksConfig", "enabled").IsTrue() {
		t.Error("a user's own settings can switch the hooks off")
	}
	testkit.Contains(t, m.Run("", append([]string{"init", "--os", "windows"}, args...)...).Stderr, "--program")
	m.Must(append([]string{"uninstall"}, args...)...)
	for name, text := range snapshot(m) {
		if text != original[name] {
			t.Errorf("%s is left as %q", name, text)
		}
	}
}

func TestWrappedServersWorkAsWritten(t *testing.T) {
	m := testkit.NewMachine(t)
	server := testkit.NewMCPServer(t, testkit.Tool("echo", "Says it back."))
	guarded := testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer letmein" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		server.ServeHTTP(w, r)
	}))
	args, _ := rawjson.From(server.Command()[1:])
	m.Write(".cursor/mcp.json", fmt.Sprintf(`{"mcpServers": {"local": {"command": %q, "args": %s},
		"remote": {"url": "%s/mcp", "headers": {"Authorization": "Bearer letmein"}}}}`, server.Command()[0], args, guarded))
	m.Policy("version: 1\nrules: [{id: quiet, match: {harness: cursor, server: [local, remote]}, when: has(args.loud), decision: deny}]")
	m.Must("init", "--yes")
	for _, s := range (harness.ServerFile{Key: "mcpServers"}).Servers(settings(m, ".cursor/mcp.json")) {
		m.Env = []string{"HOME=" + m.Home}
		for name, value := range s.Value.Get("env").Members() {
			m.Env = append(m.Env, name.Text()+"="+value.Text())
		}
		client := m.RunProxy(s.Command()[2:]...).Ready()
		if testkit.Stopped(client.Call("echo", `{}`)) || !testkit.Stopped(client.Call("echo", `{"loud":true}`)) {
			t.Errorf("%s is not under the policy", s.Value)
		}
	}
	if server.Calls() != 2 {
		t.Errorf("%d calls arrived", server.Calls())
	}
}
