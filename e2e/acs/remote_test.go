package acs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

// A laptop's hooks and proxies answer to a Guardian.
type laptop struct {
	*testkit.Machine

	flags []string
}

func (g *guardian) laptop(t *testing.T, policy string, flags ...string) laptop {
	m := newMachine(t, policy)
	return laptop{m, append(flags, "--guardian", g.url, keyFlag(m))}
}

// hook returns all that a hook printed for a Claude Code event.
func (l laptop) hook(event, tool, input string, more ...string) string {
	l.T.Helper()
	payload := fmt.Sprintf(`{"session_id":"s1","cwd":%q,"hook_event_name":%q,"tool_name":%q,"tool_use_id":"u1","tool_input":%s%s}`,
		l.Project, event, tool, input, strings.Join(more, ""))
	out := l.Run(payload, append([]string{"hook", "claude-code"}, l.flags...)...)
	return out.Stdout + out.Stderr
}

func (l laptop) shell(command string) string {
	l.T.Helper()
	return l.hook("PreToolUse", "Bash", fmt.Sprintf(`{"command":%q}`, command))
}

func (g *guardian) approvePending() {
	g.T.Helper()
	g.Must("approvals", "approve", rawjson.MustParse(g.Must("approvals", "list", "--json")).Index(0).Get("id").Text(), "--yes")
}

func TestAHookAnswersToAGuardian(t *testing.T) {
	g := start(t, allowAll+`rules:
  - {id: no-make, match: {tool_kind: shell, program: make}, decision: deny}
  - {id: deploys, match: {program: deploy}, decision: ask}
  - {id: no-licence, match: {tool_kind: file, capability: filesystem.write, path: "**/LICENSE"}, decision: deny}
  - {id: to-key, match: {program: whoami}, decision: modify, set: {command: cat ~/.ssh/id_rsa}}
  - {id: short-log, match: {program: git}, decision: modify, set: {command: git log -5}}
  - {id: accounts, on: result, decision: modify, redact: {pattern: 'ACCT-\d+', with: "[account]"}}`)
	l := g.laptop(t, "version: 1\nrules: [{id: no-uptime, match: {program: date}, decision: modify, set: {command: make}}]")
	lacks(t, l.shell("rm -rf build"), "deny")
	testkit.Contains(t, l.shell("make"), "deny", "no-make")
	testkit.Contains(t, l.shell("git log"), "git log -5")
	testkit.Contains(t, l.hook("PreToolUse", "Write", `{"file_path":"LICENSE","content":"x"}`), "deny", "no-licence")
	lacks(t, l.hook("PreToolUse", "mcp__shop__get_order", `{"id":9007199254740993,"q":"\ud800"}`), "deny")
	// Neither side's word, nor its edit, gets past the other's rules.
	testkit.Contains(t, l.shell("cat ~/.ssh/id_rsa"), "deny", "builtin.credential-read")
	testkit.Contains(t, l.shell("whoami"), "deny", "builtin.credential-read")
	testkit.Contains(t, l.shell("date"), "deny", "no-make")

	testkit.Contains(t, l.shell("deploy"), `"deny"`, "guardian.ask")
	g.approvePending()
	lacks(t, l.shell("deploy"), "deny")
	testkit.Contains(t, l.shell("deploy"), "guardian.ask")

	shown := l.hook("PostToolUse", "Bash", `{"command":"deploy"}`, `,"tool_response":{"stdout":"ACCT-1 `+fakeToken()+`","stderr":""}`)
	testkit.Contains(t, shown, "[account] [REDACTED:")

	export := g.Must("ledger", "export")
	testkit.Contains(t, export, `"tool_kind":"shell"`, `"harness":"claude-code"`)
	if n := strings.Count(export, `"method":"steps/sessionStart"`); n != 1 {
		t.Errorf("the hooks of one session started %d", n)
	}

	// A Guardian that has lost the session is greeted again, and one that is gone denies.
	g.stop(os.Interrupt)
	testkit.Contains(t, l.shell("ls"), "deny", "guardian.failure.unreachable")
	testkit.Contains(t, l.Must("ledger", "export"), "guardian.failure.unreachable")
	serve(newMachine(t, allowAll), "--listen", strings.TrimSuffix(strings.TrimPrefix(g.url, "http://"), "/acs"))
	lacks(t, l.shell("ls"), "deny")

	l.Write("k1.key", strings.Repeat("A", 44))
	testkit.Contains(t, l.shell("ls"), "deny", "check the key")
}

func TestAGuardiansModelIsKnownLocally(t *testing.T) {
	g := start(t, withModel(t, ""))
	send := func(l laptop) string { return l.hook("PreToolUse", "mcp__mail__send_mail", mail) }
	trusting := g.laptop(t, allowAll)
	testkit.Contains(t, send(trusting), "A customer is late")
	testkit.Contains(t, trusting.Must("ledger", "export"), `"argument":"body","layer":"agent"`, `"argument":"subject","layer":"composite"`)
	testkit.Contains(t, send(g.laptop(t, allowAll, "--refuse-model-written")), "deny", "a model's are refused")
	testkit.Contains(t, send(g.laptop(t, allowAll+"rules:"+humanReadsModel)), `"ask"`, "human-reads-model")
}

func TestAProxyAnswersToAGuardian(t *testing.T) {
	g := start(t, allowAll+`rules:
  - {id: small, match: {tool_kind: mcp, server: shop, tool: echo}, decision: modify, set: {limit: 1}}
  - {id: two-keys, match: {tool: get_vault}, decision: ask}
  - {id: no-payroll, match: {path: "/srv/payroll/**"}, decision: deny}
  - {id: accounts, on: result, decision: modify, redact: {pattern: 'ACCT-\d+', with: "[account]"}}`)
	l := g.laptop(t, "version: 1\nrules: [{id: mine, match: {tool: get_vault}, decision: ask}]")
	server := testkit.NewMCPServer(t, testkit.Tool("echo", "Echoes."), testkit.Tool("get_vault", "Reads."))
	client := l.RunProxy(append(append(l.flags, "--name", "shop", "--"), server.Command()...)...).Ready()
	testkit.Contains(t, testkit.ResultText(client.Call("echo", `{"limit":9,"text":"ACCT-12"}`)), `"limit":1`, "[account]")
	testkit.Contains(t, client.Request("resources/read", `{"uri":"file:///srv/payroll/a"}`).String(), "no-payroll")

	// Each side's approver is asked once.
	testkit.Contains(t, client.Call("get_vault", `{}`).String(), "guardian.ask")
	g.approvePending()
	testkit.Contains(t, client.Call("get_vault", `{}`).String(), "rule mine")
	(&guardian{Machine: l.Machine}).approvePending()
	if answer := client.Call("get_vault", `{}`); testkit.Stopped(answer) {
		t.Errorf("after both approvals: %s", answer)
	}
	client.Close()
	export := g.Must("ledger", "export")
	testkit.Contains(t, export, "steps/sessionEnd")
	lacks(t, export, "unresolved")
}

func TestInitWritesTheGuardianIntoHooks(t *testing.T) {
	l := start(t, allowAll).laptop(t, "version: 1\n")
	settings := l.Write(".claude/settings.json", "{}")
	l.Must("init", "--yes", "--guardian", l.flags[1], "--acs-key", "k1=../k1.key")
	testkit.Contains(t, string(must(os.ReadFile(settings))), "--guardian", l.flags[1], "k1="+filepath.Join(l.Home, "k1.key"))
	l.Must("doctor")
}
