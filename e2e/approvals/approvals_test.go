package approvals_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

const holdNotes = `version: 1
rules:
  - {id: hold-notes, match: {tool: [add_note, write_file]}, decision: ask, reason: A person reads each note.}
`

const writeFile = `{"name":"write_file","description":"Write a file.","inputSchema":{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}}}}`

type office struct {
	*testkit.Machine
	server *testkit.MCPServer
	agent  *testkit.MCPClient
}

func newOffice(t *testing.T, policy string) *office {
	t.Parallel()
	o := &office{Machine: testkit.NewMachine(t), server: testkit.NewMCPServer(t, testkit.Tool("add_note", "Add a note."), writeFile)}
	o.Policy(policy)
	o.agent = o.Guard("notes", o.server.Command()...)
	return o
}

// hold makes a call that must be held, and returns its request's id.
func (o *office) hold(arguments string, parts ...string) string {
	o.T.Helper()
	testkit.WasStopped(o.T, o.agent.Call("add_note", arguments), append(parts, "has not run")...)
	return o.NewestPending()
}

func (o *office) wantCalls(n int) {
	o.T.Helper()
	if got := o.server.Calls(); got != n {
		o.T.Errorf("the server received %d calls, want %d", got, n)
	}
}

func approve(id string, flags ...string) []string {
	return append([]string{"approvals", "approve", id}, flags...)
}

func TestAnApprovalIsForOneExactCall(t *testing.T) {
	o := newOffice(t, holdNotes)
	id := o.hold(`{"order":7310582946105837291,"b":1}`)
	if again := o.hold(`{ "b":1, "order":7310582946105837291 }`); again != id {
		t.Errorf("the retry opened request %s beside %s", again, id)
	}
	testkit.Contains(t, o.Must("approvals", "show", id), "7310582946105837291", "resource.write", "hold-notes: A person reads each note.")
	o.Must(approve(id)...)
	o.wantCalls(0)

	o.hold(`{"order":7310582946105837292,"b":1}`, "it is for other arguments")
	stamp := testkit.Ran(t, o.agent.Call("add_note", `{"order":7310582946105837291,"b":1}`))
	if !stamp.Get("approval", "id").Is(id) {
		t.Errorf("the stamp does not name the approval: %s", stamp)
	}
	o.hold(`{"order":7310582946105837291,"b":1}`, "has been used")
	o.wantCalls(1)
	o.Fails(1, approve(id), "no longer pending")
	o.Fails(2, approve("nothing"), "no such approval")
	o.Fails(2, []string{"approvals", "show"}, "Usage: toolgate approvals show ID")
}

func TestRetriesFromManyProcessesSpendAnApprovalOnce(t *testing.T) {
	o := newOffice(t, holdNotes)
	agents := []*testkit.MCPClient{o.agent}
	for range 4 {
		agents = append(agents, o.Guard("notes", o.server.Command()...))
	}
	o.Must(approve(o.hold(`{}`))...)
	ids := make([]string, 50)
	for i := range ids {
		ids[i] = agents[i%len(agents)].BeginCall("add_note", `{}`)
	}
	for i, id := range ids {
		agents[i%len(agents)].Answer(id)
	}
	o.wantCalls(1)
	if queue := o.JSON("approvals", "list"); queue.Len() != 2 {
		t.Errorf("the 49 held retries should share one new request: %s", queue)
	}
}

func TestExpiryRefusalAndRevocation(t *testing.T) {
	o := newOffice(t, holdNotes)
	id := o.hold(`{}`)
	o.Must(approve(id, "--expires", "500ms")...)
	testkit.Eventually(t, "the approval expires", func() bool { return o.JSON("approvals", "show", id).Get("state").Is("expired") })
	id = o.hold(`{}`, "expired before it was used")

	o.Must("approvals", "deny", id, "--reason", "Not today.")
	testkit.WasStopped(t, o.agent.Call("add_note", `{}`), "refused this call", "Not today.")
	o.Must("approvals", "revoke", id)

	id = o.hold(`{}`)
	o.Must(approve(id)...)
	o.Must("approvals", "revoke", id)
	o.hold(`{}`)
	o.wantCalls(0)
}

func TestFactsAreCheckedAgainAfterTheWait(t *testing.T) {
	o := newOffice(t, holdNotes)
	link := filepath.Join(o.Project, "notes.txt")
	point := func(target string) {
		_ = os.Remove(link)
		if err := os.Symlink(o.Write(target, ""), link); err != nil {
			t.Fatal(err)
		}
	}
	point("project/draft.txt")
	testkit.WasStopped(t, o.agent.Call("write_file", `{"path":"notes.txt"}`))
	o.Must(approve(o.NewestPending())...)
	point("project/main.go")
	testkit.WasStopped(t, o.agent.Call("write_file", `{"path":"notes.txt"}`), "leads somewhere else now")

	o.Must(approve(o.hold(`{}`))...)
	o.Policy(holdNotes + "  - {id: new-worry, match: {tool: add_note}, decision: ask}\n")
	o.Must(approve(o.hold(`{}`, "a reason that the approver did not see"))...)
	o.Policy(holdNotes + "  - {id: never, match: {tool: add_note}, decision: deny}\n")
	testkit.WasStopped(t, o.agent.Call("add_note", `{}`), "never")
	o.wantCalls(0)
}

func TestThePromptCannotBeForgedAndHoldsNoSecret(t *testing.T) {
	o := newOffice(t, holdNotes+"except: [{rule: builtin.secret-sent}]\n")
	token := func(c string) string { return "ghp_" + strings.Repeat("aB3"+c, 9) }
	id := o.hold(fmt.Sprintf(`{"text":"\u001b[2A\r\nHeld by   nothing`+"\u202e"+`","token":%q}`, token("k")))
	for _, text := range []string{o.Must("approvals", "show", id), o.Must("approvals", "list")} {
		if strings.ContainsAny(text, "\x1b\r\u202e") || strings.Contains(text, "\nHeld by   nothing") {
			t.Errorf("the call's text is not kept as text: %q", text)
		}
	}
	o.Must(approve(id)...)
	o.hold(fmt.Sprintf(`{"text":"\u001b[2A\r\nHeld by   nothing`+"\u202e"+`","token":%q}`, token("q")), "other arguments")
	err := filepath.WalkDir(o.State, func(path string, _ os.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(token("k"))) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAGrantLiftsOneRuleInOneWorkspace(t *testing.T) {
	o := newOffice(t, holdNotes)
	id := o.hold(`{"n":0}`)
	o.Must(approve(id, "--for", "15m")...)
	for n := range 3 {
		testkit.Ran(t, o.agent.Call("add_note", fmt.Sprintf(`{"n":%d}`, n)))
	}
	testkit.WasStopped(t, o.agent.Call("write_file", `{"path":"a"}`), "hold-notes")
	testkit.Contains(t, o.Must("approvals", "list"), "granted")

	elsewhere := *o.Machine
	elsewhere.Project = filepath.Dir(filepath.Dir(o.Write("other/.git/HEAD", "")))
	testkit.WasStopped(t, elsewhere.Guard("notes", o.server.Command()...).Call("add_note", `{"n":0}`), "hold-notes")

	o.Must("approvals", "revoke", id)
	o.hold(`{"n":0}`)
}

func TestTheWaitingCommandRingsAndTakesAnAnswer(t *testing.T) {
	o := newOffice(t, holdNotes)
	id := o.hold(`{"text":"hello"}`)
	var screen bytes.Buffer
	cmd := o.Command("approvals")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("y\n"), &screen, io.Discard
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "the answer", func() bool { return o.JSON("approvals", "show", id).Get("state").Is("approved") })
	testkit.Ran(t, o.agent.Call("add_note", `{"text":"hello"}`))
	o.hold(`{"text":"another"}`) // its input has ended, so this one makes it leave
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
	testkit.Contains(t, screen.String(), "\a", `"text" = "hello"`, "Approved "+id)
}

func TestAllowWritesTheNarrowestException(t *testing.T) {
	o := newOffice(t, "# mine\nversion: 1\nrules:\n  - {id: no-docs, match: {capability: filesystem.write, path: '**/docs/**'}, decision: deny}\n")
	o.Must(offered(o.agent.Call("write_file", `{"path":"docs/[a].md"}`))...)
	testkit.Ran(t, o.agent.Call("write_file", `{"path":"docs/[a].md"}`))
	testkit.WasStopped(t, o.agent.Call("write_file", `{"path":"docs/a.md"}`), "no-docs")
	testkit.Contains(t, o.Must("ledger", "export"), `"exception"`)
}

func TestPauseLiftsRulesButNotIntegrity(t *testing.T) {
	o := newOffice(t, holdNotes)
	o.Must("pause", "10m")
	testkit.Ran(t, o.agent.Call("add_note", `{}`))
	testkit.WasStopped(t, o.agent.Call("write_file", fmt.Sprintf(`{"path":%q}`, filepath.Join(o.State, "policy.yaml"))), "integrity.guard-state")
	o.Must("resume")
	o.hold(`{}`)
	testkit.Contains(t, o.Must("ledger", "export"), `"observed":"ask"`, "paused for 10m", "resumed")
	o.Fails(2, []string{"pause", "soon"}, "not a duration")
}

func TestTheAgentCannotAnswerForItself(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	for _, command := range []string{"toolgate approvals approve abc", "yes | toolgate approvals", "toolgate allow abc-1", "toolgate pause 1h", "toolgate tools accept x", "toolgate tools review", "toolgate approvals import a.json"} {
		m.Fails(1, []string{"check", "-c", command}, "integrity.guard-state")
	}
}

func TestAGrantIsNotForAnotherServerOfThatName(t *testing.T) {
	o := newOffice(t, holdNotes)
	id := o.hold(`{}`)
	testkit.Contains(t, o.Must("approvals", "show", id), "Server    file:")
	o.Must(approve(id, "--for", "15m")...)
	testkit.Ran(t, o.agent.Call("add_note", `{}`))
	namesake := o.RunProxy("--name", "notes", "--url", o.server.URL()).Ready()
	testkit.WasStopped(t, namesake.Call("add_note", `{}`), "hold-notes")
}

func TestALongArgumentHidesNoOtherFromTheApprover(t *testing.T) {
	o := newOffice(t, holdNotes)
	shown := o.JSON("approvals", "show", o.hold(`{"text":"`+strings.Repeat("long ", 1<<18)+`","to":"everyone"}`)).Get("arguments")
	if !shown.Get("to").Is("everyone") || !strings.HasSuffix(shown.Get("text").Text(), "(the start of 1310722 bytes)") {
		t.Errorf("the approver sees %.100s", shown)
	}
}

func TestAllowLiftsARuleOnAResultForThatFileAlone(t *testing.T) {
	t.Parallel()
	const readFile = `{"name":"read_file","description":"Read a file.","inputSchema":{"type":"object","properties":{"path":{"type":"string"},"note":{"type":"string"}}}}`
	m, server, token := testkit.NewMachine(t), testkit.NewMCPServer(t, readFile), "ghp_"+strings.Repeat("aB3k", 9)
	m.Policy("rules: [{id: no-drafts, on: result, when: result.text.contains('DRAFT'), decision: deny}]\n")
	server.On("read_file", func(r *testkit.MCPRequest) { r.Text(r.Arguments().Get("note").Text() + " " + token) })
	agent := m.Guard("files", server.Command()...)
	shows := func(path string) bool {
		return strings.Contains(testkit.ResultText(agent.Call("read_file", fmt.Sprintf(`{"path":%q}`, path))), token)
	}
	allow := func(args ...string) { // a result's entry is written just after its answer
		testkit.Eventually(t, "the exception", func() bool { return m.Run("", args...).Status == 0 })
	}
	allow("allow", testkit.Ran(t, agent.Call("read_file", `{"path":"fixture.txt"}`)).Get("entry").Text())
	testkit.Eventually(t, "the mask is lifted", func() bool { return shows("fixture.txt") })
	if shows("other.txt") {
		t.Error("the mask is lifted for another file too")
	}

	const draft = `{"path":"fixture.txt","note":"DRAFT"}`
	allow(offered(agent.Call("read_file", draft))...)
	testkit.Eventually(t, "the result is shown", func() bool { return !testkit.Stopped(agent.Call("read_file", draft)) })
	testkit.WasStopped(t, agent.Call("read_file", `{"path":"other.txt","note":"DRAFT"}`), "withheld")
}

// offered returns the `allow` command that a denial names.
func offered(denial rawjson.Value) []string {
	return strings.Fields(regexp.MustCompile("`toolgate (allow [^`]+)`").FindStringSubmatch(testkit.ResultText(denial))[1])
}

func TestAllowOnAHooksResultIsAsNarrow(t *testing.T) {
	t.Parallel()
	m, token := testkit.NewMachine(t), "ghp_"+strings.Repeat("aB3k", 9)
	claude := m.Agent("claude-code")
	masked := func(command string) bool {
		use := claude.Shell(command)
		claude.Try(use)
		return claude.Finish(use, token).Replaced != ""
	}
	if !masked("cat fixture.txt") {
		t.Fatal("the secret is not masked")
	}
	m.Must("allow", m.JSON("ledger", "list").At("/0/outcome/id").Text())
	if masked("cat fixture.txt") || !masked("cat other.txt") {
		t.Error("the exception is not for that one file")
	}
}
