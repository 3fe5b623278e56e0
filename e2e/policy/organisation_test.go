package policy_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

const onlyTheseServers = `version: 1
builtin: true
rules:
  - id: only-approved-servers
    match: {tool_kind: mcp}
    unless: {source: "http://127.0.0.1:*/approved*"}
    decision: deny
    reason: This MCP server is not on the company's list.
`

// A laptop runs a toolgate whose system-wide folder was moved when it was linked.
type laptop struct {
	*testkit.Machine

	binary, system string
}

func newLaptop(t *testing.T) *laptop {
	if testing.Short() {
		t.Skip("links a second binary")
	}
	l := &laptop{testkit.NewMachine(t), filepath.Join(t.TempDir(), "toolgate"), filepath.Join(t.TempDir(), "system")}
	build := exec.Command("go", "build", "-o", l.binary,
		"-ldflags=-s -X 'github.com/toolgate/toolgate/internal/policy.linkedSystemDir="+l.system+"'", "./cmd/toolgate")
	build.Dir, build.Env = testkit.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); errors.Join(err, os.Mkdir(l.system, 0o755)) != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return l
}

func (l *laptop) run(stdin string, args ...string) testkit.Output {
	var stdout, stderr bytes.Buffer
	cmd := l.Command(args...)
	cmd.Path, cmd.Stdin, cmd.Stdout, cmd.Stderr = l.binary, strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		l.T.Fatal(err)
	}
	return testkit.Output{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}

func TestOnlyTheseServers(t *testing.T) {
	l := newLaptop(t)
	key, public := testkit.SSHKey(t)
	signed := filepath.Join(l.system, "organisation.yaml")
	sign := func(text, serial string) {
		out := l.run("", "policy", "sign", l.Write("floor.yaml", text), "--key", key, "--serial", serial, "--out", signed)
		testkit.Contains(t, out.Stdout, public, signed)
	}
	if err := os.WriteFile(filepath.Join(l.system, "organisation.pub"), []byte(public), 0o644); err != nil {
		t.Fatal(err)
	}
	out := l.run("", "check", "-c", "ls")
	testkit.Contains(t, out.Stdout, "organisation.yaml is missing")
	expectStatus(t, out, 1)

	sign(onlyTheseServers, "2")
	// The user chooses a server's name, so the list goes by where the server is.
	calls := `{"tool_kind":"mcp","server":"x","source":"http://127.0.0.1:9/approved","tool":"list_rows"}
{"tool_kind":"mcp","server":"approved","source":"npm:other","tool":"list_rows"}
{"tool":"list_rows"}
` + shell("ls") + shell("cat ~/.ssh/id_rsa")
	holds := func(against string, flags ...string) {
		t.Helper()
		if got := decisions(t, l.run(calls, append([]string{"check", "--json"}, flags...)...)); got != "allow deny deny allow deny" {
			t.Errorf("against %s, got %s", against, got)
		}
	}
	holds("nothing")
	testkit.Contains(t, l.run(calls, "check").Stdout, "only-approved-servers: deny (organisation policy)")
	testkit.Contains(t, l.run("", "policy", "check").Stdout, "organisation layer, 1 rule and the built-in ones, serial 2")
	testkit.Contains(t, l.run("", "doctor").Stdout, "organisation")

	const payload = `{"hook_event_name":"PreToolUse","tool_name":"mcp__other__list_rows","tool_input":{}}`
	testkit.Contains(t, l.run(payload, "hook", "claude-code").Stdout, `"deny"`, "only-approved-servers")
	entries := jsonLines(t, l.run("", "ledger", "export").Stdout)
	denied := entries[slices.IndexFunc(entries, func(e rawjson.Value) bool { return e.Get("decision").Is("deny") })]
	testkit.Contains(t, l.run("", "allow", denied.Get("id").Text(), "--yes").Stderr, "organisation")
	holds("allow")
	expectStatus(t, l.run("", "pause", "1h", "--yes"), 0)
	holds("a pause")
	const loose = "mode: observe\nbuiltin: false\nrules: [{id: only-approved-servers, decision: allow}]\nexcept: [{rule: only-approved-servers}, {rule: builtin.credential-read}]"
	holds("--policy", "--policy", l.Write("loose.yaml", loose))
	l.Policy(loose)
	holds("the user policy")

	sign("version: 1", "1")
	holds("an older version")
	testkit.Contains(t, l.run("", "policy", "check").Stdout, "older version", "last good organisation policy")

	sign(onlyTheseServers, "3")
	l.Env = append(l.Env, "TOOLGATE_HOME="+t.TempDir(), "HOME="+t.TempDir(), "XDG_CONFIG_DIRS="+t.TempDir())
	holds("another environment")

	// A review replaces what was inferred, but not before the organisation's rules.
	sign("rules: [{id: no-deletes, match: {capability: resource.delete}, decision: deny}]", "4")
	server := testkit.NewMCPServer(t, testkit.Tool("delete_rows", "Delete rows."))
	expectStatus(t, l.run("", "tools", "review", "--name", "db", "--url", server.URL()), 0)
	reviewed, _ := os.ReadFile(filepath.Join(l.Project, "toolgate.lock"))
	l.Write("project/toolgate.lock", strings.ReplaceAll(string(reviewed), "resource.delete", "resource.write"))
	expectStatus(t, l.run("", "tools", "review", "--yes"), 0)
	out = l.run(`{"tool_kind":"mcp","server":"db","tool":"delete_rows"}`, "check")
	testkit.Contains(t, out.Stdout, "resource.write", "no-deletes: deny")
}

func TestABrokenPolicyIsNotSigned(t *testing.T) {
	m := testkit.NewMachine(t)
	key, _ := testkit.SSHKey(t)
	out := m.Run("", "policy", "sign", m.Write("floor.yaml", "rules: [{id: r, decision: deny, when: call.nope}]"), "--key", key)
	testkit.Contains(t, out.Stderr, "floor.yaml:1")
	if _, err := os.Stat(filepath.Join(m.Project, "organisation.yaml")); err == nil || out.Status != 2 {
		t.Errorf("exit status %d", out.Status)
	}
}
