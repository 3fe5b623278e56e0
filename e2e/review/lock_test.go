package review_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		return "(missing)"
	} else if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func wantFile(t *testing.T, path, content string) {
	t.Helper()
	if got := read(t, path); got != content {
		t.Errorf("%s holds %q, want %q", path, got, content)
	}
}

func editLock(m *testkit.Machine, old, replacement string) {
	m.T.Helper()
	text := read(m.T.(*testing.T), filepath.Join(m.Project, "toolgate.lock"))
	testkit.Contains(m.T, text, old)
	m.Write("project/toolgate.lock", strings.Replace(text, old, replacement, 1))
}

func review(name string, command []string, flags ...string) []string {
	return append(append(append([]string{"tools", "review", "--name", name}, flags...), "--"), command...)
}

// production sets that profile, with one checker whose key also signs lock files.
func production(m *testkit.Machine) (key string) {
	key, public := testkit.SSHKey(m.T)
	m.Policy(fmt.Sprintf("version: 1\nprofile: production\napprovers: [{name: rosa, key: %q}]\nkeys: [{name: rosa, key: %[1]q}]\n", public))
	return key
}

// signedOff makes a call that must wait for a second person, and returns the entry of its run.
func signedOff(m *testkit.Machine, agent *testkit.MCPClient, key, tool, arguments string) string {
	m.T.Helper()
	testkit.WasStopped(m.T, agent.Call(tool, arguments), "second person")
	m.Must("approvals", "approve", m.NewestPending(), "--key", key)
	return testkit.Ran(m.T, agent.Call(tool, arguments)).Get("entry").Text()
}

func TestProductionOnTheRealFilesystemServer(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	key, server := production(m), []string{testkit.Program(t, "mcp-server-filesystem"), m.Home}
	const original = "line one\r\n\x00\xff"
	inside, outside := m.Write("project/docs/a.txt", original), m.Write("private.txt", "private")
	agent := m.Guard("files", server...)
	readInside := fmt.Sprintf(`{"path":%q}`, inside)
	testkit.WasStopped(t, agent.Call("read_text_file", readInside), "review.required")

	m.Must(review("files", server, "--scope", "docs/**", "--yes")...)
	testkit.WasStopped(t, agent.Call("read_text_file", readInside), "review.signature-required")
	m.Must("tools", "review", "--key", key)
	if qualifier := testkit.Ran(t, agent.Call("read_text_file", readInside)).Get("_toulmin", "qualifier"); !qualifier.Is("reviewed") {
		t.Errorf("the qualifier is %s", qualifier)
	}
	testkit.WasStopped(t, agent.Call("read_text_file", fmt.Sprintf(`{"path":%q}`, outside)), "review.scope")
	testkit.WasStopped(t, agent.Call("read_multiple_files", fmt.Sprintf(`{"paths":[%q,%q]}`, inside, outside)), "review.scope")
	link := filepath.Join(m.Project, "docs", "link")
	if err := os.Symlink(outside, link); err != nil {
		t.Fatal(err)
	}
	testkit.WasStopped(t, agent.Call("read_text_file", fmt.Sprintf(`{"path":%q}`, link)), "review.scope")

	written := signedOff(m, agent, key, "write_file", fmt.Sprintf(`{"path":%q,"content":"new"}`, inside))
	wantFile(t, inside, "new")
	m.Must("undo", written)
	wantFile(t, inside, original)

	moved := filepath.Join(m.Project, "docs", "b.txt")
	m.Must("undo", signedOff(m, agent, key, "move_file", fmt.Sprintf(`{"source":%q,"destination":%q}`, inside, moved)))
	wantFile(t, inside, original)
	wantFile(t, moved, "(missing)")

	editLock(m, "docs/**", m.Home+"/**") // nobody signed this, so the signed text stays in force
	for range 20 {
		testkit.WasStopped(t, agent.Call("read_text_file", fmt.Sprintf(`{"path":%q}`, outside)), "review.scope")
	}
}

func TestProductionDeleteOnTheExampleServer(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	key, server := production(m), []string{testkit.Binary(t), "demo", "server"}
	plan := m.Write("project/plan.txt", "Test first.")
	m.Must(review("example", server, "--key", key)...)
	entry := signedOff(m, m.Guard("example", server...), key, "delete_file", `{"path":"plan.txt"}`)
	wantFile(t, plan, "(missing)")
	m.Must("undo", entry)
	wantFile(t, plan, "Test first.")

	updated := slices.Concat(server, []string{"--updated"})
	agent := m.Guard("example", updated...)
	testkit.WasStopped(t, agent.Call("list_files", `{}`), "review.required")
	testkit.Ran(t, agent.Call("read_file", `{"path":"plan.txt"}`))
	m.Fails(1, []string{"tools", "accept", "example/list_files"}, "toolgate tools review")
	m.Fails(1, append([]string{"tools", "drift", "--name", "example", "--"}, updated...), "changed since the review: list_files")
	testkit.Contains(t, m.Must(review("example", updated, "--key", key)...), "New or changed: list_files.")
	testkit.Ran(t, agent.Call("list_files", `{}`))
}

func TestEachTermOfAContractIsEnforced(t *testing.T) {
	t.Parallel()
	const fetch = `{"name":"fetch","description":"Fetch a web page.","inputSchema":{"type":"object","properties":{"url":{"type":"string"}}}}`
	for rule, edit := range map[string][2]string{
		"review.egress":           {`egress: ['*']`, `egress: ['*.example.org']`},
		"review.auth-scope":       {"auth_scope: []", "auth_scope: [readers]"},
		"review.argument-budget":  {"argument_bytes: 4194304", "argument_bytes: 10"},
		"review.max-decision":     {"max_decision: allow", "max_decision: ask"},
		"review.untrusted-server": {"trust: trusted", "trust: untrusted"},
		"review.blocked-server":   {"trust: trusted", "trust: blocked"},
		"review.capability":       {"capabilities: [", "capabilities: [] # "},
		"review.rollback":         {"max_decision:", "rollback_required: true\n        max_decision:"},
	} {
		t.Run(rule, func(t *testing.T) {
			t.Parallel()
			m, server := testkit.NewMachine(t), testkit.NewMCPServer(t, fetch)
			m.Must(review("web", server.Command())...)
			editLock(m, edit[0], edit[1])
			const arguments = `{"url":"https://example.com/"}`
			testkit.Ran(t, m.Guard("web", server.Command()...).Call("fetch", arguments)) // a repository's file does not count yet
			m.Must("tools", "review")
			m.Must("pause", "1m")
			testkit.WasStopped(t, m.Guard("web", server.Command()...).Call("fetch", arguments), rule)
		})
	}
}

func TestABadLockFileNamesItsFault(t *testing.T) {
	t.Parallel()
	m, server := testkit.NewMachine(t), testkit.NewMCPServer(t, testkit.Tool("add_note", "Add a note."))
	m.Must(review("notes", server.Command())...)
	good := read(t, filepath.Join(m.Project, "toolgate.lock"))
	for message, edit := range map[string][2]string{
		`did you mean "resource.write"`:    {"resource.write", "resource.wirte"},
		"belongs in real_dispatch":         {"real_dispatch", "read_only"},
		"not the digest of the descript":   {"Add a note.", "Read a note."},
		"/servers/0/tools/0/max_decisionn": {"max_decision", "max_decisionn"},
	} {
		m.Write("project/toolgate.lock", strings.Replace(good, edit[0], edit[1], 1))
		m.Fails(2, []string{"tools", "review"}, "toolgate.lock", message)
	}
	m.Write("project/toolgate.lock", "\ufeff"+strings.ReplaceAll(good, "\n", "\r\n"))
	m.Must("tools", "review")
}

func TestAnAiNIRProfileBecomesTheSameContract(t *testing.T) {
	t.Parallel()
	m, dir := testkit.NewMachine(t), testkit.Shared(t, "data/semantic-preflight/reference-profile")
	var tools []string
	for _, name := range []string{"read_text", "delete_file"} {
		tools = append(tools, strings.ReplaceAll(read(t, dir+"/descriptors/workspace."+name+".json"), "\n", ""))
	}
	m.Must("tools", "review", "--profile", dir+"/profile.yaml", "--name", "workspace", "--yes")
	agent := m.Guard("workspace", testkit.NewMCPServer(t, tools...).Command()...)
	testkit.Ran(t, agent.Call("workspace.read_text", `{"path":"README.md"}`))
	testkit.WasStopped(t, agent.Call("workspace.read_text", `{"path":"../private.txt"}`), "review.scope")
	testkit.WasStopped(t, agent.Call("workspace.delete_file", `{"path":"README.md"}`), "review.max-decision")
}

func TestARelativePathIsJudgedFromTheServersOwnFolder(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	m.Write("payroll/june.txt", "private")
	notes := m.Write("notes.txt", "old")
	m.Policy("rules: [{id: no-payroll, match: {capability: filesystem.read, path: '~/payroll/**'}, decision: deny}]")
	agent := m.Guard("files", testkit.Program(t, "mcp-server-filesystem"), "~")
	testkit.WasStopped(t, agent.Call("read_text_file", `{"path":"payroll/june.txt"}`), "no-payroll")
	entry := testkit.Ran(t, agent.Call("write_file", `{"path":"notes.txt","content":"new"}`)).Get("entry").Text()
	wantFile(t, notes, "new")
	m.Must("undo", entry)
	wantFile(t, notes, "old")
}

func TestARepositorysFileLiftsNoneOfTheUsersOtherReviews(t *testing.T) {
	t.Parallel()
	m, server := testkit.NewMachine(t), testkit.NewMCPServer(t, testkit.Tool("get_a", "Get A."))
	m.Must(review("mine", server.Command())...)
	editLock(m, "trust: trusted", "trust: untrusted")
	own := filepath.Join(m.State, "toolgate.lock")
	if err := errors.Join(os.MkdirAll(m.State, 0o700), os.Rename(filepath.Join(m.Project, "toolgate.lock"), own)); err != nil {
		t.Fatal(err)
	}
	m.Must("tools", "review", "--lock", own)
	m.Must(review("theirs", server.Command(), "--lock", "toolgate.lock", "--yes")...)

	server.SetTools(testkit.Tool("get_a", "Get A."), testkit.Tool("get_b", "Added since the review."))
	agent := m.Guard("mine", server.Command()...)
	testkit.WasStopped(t, agent.Call("get_a", `{}`), "review.untrusted-server")
	testkit.WasStopped(t, agent.Call("get_b", `{}`), "review.untrusted-server")
}

func TestAProfilesEffectsReachThePolicy(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	m.Policy("rules: [{id: no-payments, match: {capability: financial.charge}, decision: deny}]")
	m.Must("tools", "review", "--profile", testkit.Shared(t, "data/semantic-preflight/external-profile/profile.yaml"), "--name", "shop", "--yes")
	charge := `{"tool_kind":"mcp","server":"shop","tool":"billing.charge","arguments":{"accounts":["a"],"amount":1,"currency":"EUR"}}`
	testkit.Contains(t, m.Run(charge, "check").Stdout, "no-payments: deny")
}
