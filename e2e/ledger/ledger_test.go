package ledger_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

const policy = `version: 1
rules:
  - {id: small-pages, match: {tool: get_rows}, when: "has(args.limit) && args.limit > 100", decision: modify, set: {limit: 100}}
  - {id: no-logs, match: {tool: get_logs}, decision: deny, mode: observe}
`

func proxy(m *testkit.Machine) *testkit.MCPClient {
	server := testkit.NewMCPServer(m.T, testkit.Tool("get_rows", "Get rows."), testkit.Tool("get_logs", "Get logs."))
	return m.RunProxy(append([]string{"--name", "db", "--"}, server.Command()...)...).Ready()
}

func hook(m *testkit.Machine, command string) testkit.Output {
	return m.Run(fmt.Sprintf(`{"hook_event_name":"PreToolUse","session_id":"s1","cwd":%q,"tool_name":"Bash","tool_input":{"command":%s}}`,
		m.Project, testkit.Quote(command)), "hook", "claude-code")
}

// busyMachine has a rewritten call, an observed one and a denied one on record.
func busyMachine(t *testing.T) *testkit.Machine {
	m := testkit.NewMachine(t)
	m.Policy(policy)
	client := proxy(m)
	client.Call("get_rows", `{"limit":5000}`)
	client.Call("get_logs", `{"of":"a customer"}`)
	client.Close()
	hook(m, "cat ~/.ssh/id_rsa # \x1b[2J")
	return m
}

func asJSON(m *testkit.Machine, args ...string) rawjson.Value {
	m.T.Helper()
	return rawjson.MustParse(m.Must(append(args, "--json")...))
}

func expect(m *testkit.Machine, status int, args string, parts ...string) {
	m.T.Helper()
	out := m.Run("", strings.Fields(args)...)
	if out.Status != status {
		m.T.Errorf("%s: %+v", args, out)
	}
	testkit.Contains(m.T, out.Stdout+out.Stderr, parts...)
}

func TestReadingCreatesNothing(t *testing.T) {
	m := testkit.NewMachine(t)
	expect(m, 0, "ledger list --json", "[]")
	expect(m, 0, "ledger stats", "Calls: 0")
	expect(m, 0, "ledger verify", "Entries: 0")
	expect(m, 2, "ledger show abcdefgh-1", "no such entry")
	expect(m, 2, "ledger list --since yesterdayish", "an age such as")
	expect(m, 2, "ledger list --decision denied", "allow modify ask deny")
	if _, err := os.Stat(m.State); err == nil {
		t.Error("the state folder was made")
	}
}

func TestListShowAndStats(t *testing.T) {
	m := busyMachine(t)
	m.Policy("not: [a policy")
	rewritten := asJSON(m, "ledger", "list", "--decision", "modify").Index(0)
	stamp := rewritten.Get("outcome", "stamp")
	for filter, want := range map[string]int{
		"--since 1h": 3, "--until 2001-01-01": 0, "--server db": 2, "--tool Bash --session s1": 1, "--rule no-logs": 1, "--status not-run": 1, "-n 2": 2,
		"--attribution " + stamp.Get("_tags", "attribution").Text():                 1,
		"--tool get_rows --qualifier " + stamp.Get("_toulmin", "qualifier").Text():  1,
		"--tool get_rows --uncertainty " + stamp.Get("_tags", "uncertainty").Text(): 1,
		"--type policy": 1,
	} {
		if got := asJSON(m, strings.Fields("ledger list "+filter)...).Len(); got != want {
			t.Errorf("%s: %d entries, want %d", filter, got, want)
		}
	}
	expect(m, 0, "ledger list", "allow (would deny)", "db/get_rows", `\x1b[2J`)
	expect(m, 0, "ledger show "+rewritten.Get("id").Text(), `{"limit":5000}`, "limit = 100", "deterministic", "small-pages", "outcome ok", "attribution")
	expect(m, 0, "ledger stats", "Calls: 3", "would have stopped: 1", "builtin.credential-read")
}

func TestExportVerifiesElsewhereHoweverItIsSaved(t *testing.T) {
	m, auditor := busyMachine(t), testkit.NewMachine(t)
	export, checkpoint := m.Must("ledger", "export"), m.Must("ledger", "checkpoint")
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for _, save := range []func(string) string{
		strings.TrimSpace,
		func(text string) string { return "\ufeff" + text + "\n" },
		func(text string) string {
			text, _ = utf16.String(strings.ReplaceAll(text, "\n", "\r\n"))
			return text
		},
	} {
		expect(auditor, 0, "ledger verify "+auditor.Write("export", save(export))+" --checkpoint "+auditor.Write("checkpoint", save(checkpoint)), "verifies")
	}
	expect(auditor, 1, "ledger verify "+auditor.Write("export", strings.Replace(export, "a customer", "a supplier", 1)), "its content has been changed")
	expect(auditor, 1, "ledger verify --key other "+auditor.Write("export", export), "another key")
	expect(auditor, 1, "ledger verify --checkpoint "+auditor.Write("checkpoint", checkpoint), "missing")
	expect(auditor, 2, "ledger verify "+auditor.Write("notes", "hello\n"), "not an export")
	expect(m, 2, "ledger export "+auditor.Write("export", export), "exists")
}

func TestRedactAndPrune(t *testing.T) {
	m := busyMachine(t)
	m.Must("ledger", "checkpoint", "kept")
	expect(m, 2, "ledger redact --yes", "name entries")
	expect(m, 2, "ledger redact --tool get_logs", "--yes")
	expect(m, 0, "ledger redact --tool get_logs --yes", "redacted: 2")
	if strings.Contains(m.Must("ledger", "export"), "a customer") {
		t.Error("the content is still there")
	}
	expect(m, 2, "ledger prune --yes", "--before")
	m.Policy("version: 1\nledger: {keep: 90d}\n")
	expect(m, 0, "ledger prune --yes", "nothing")
	expect(m, 0, "ledger prune --before now --yes", "pruned")
	expect(m, 0, "ledger verify --checkpoint kept", "Entries: 1,")
}

func TestLedgerSurvivesNormalUse(t *testing.T) {
	if testing.Short() {
		t.Skip("records 12,000 decisions")
	}
	const proxies, hooks, perHook, decisions = 4, 4, 20, 12_000
	m := testkit.NewMachine(t)
	m.Env = append(m.Env, "TOOLGATE_SEGMENT_BYTES=500000")
	var all sync.WaitGroup
	for range proxies {
		client := proxy(m)
		all.Go(func() {
			defer client.Close()
			for range (decisions - hooks*perHook) / proxies {
				if answer := client.Call("get_rows", `{"limit":1}`); testkit.Stopped(answer) {
					t.Error(answer)
					return
				}
			}
		})
	}
	for range hooks {
		all.Go(func() {
			for range perHook {
				if out := hook(m, "ls"); out.Status != 0 || strings.Contains(out.Stdout, "deny") {
					t.Error(out)
				}
			}
		})
	}
	all.Wait()
	expect(m, 0, "ledger stats", "Calls: 12000 (12000 allowed")
	expect(m, 0, "ledger verify")

	firsts, _ := filepath.Glob(filepath.Join(m.State, "store/ledger/*/0000000000000001.jsonl"))
	if segments, _ := filepath.Glob(filepath.Join(m.State, "store/ledger/*/*.jsonl")); len(segments) < len(firsts)+2 {
		t.Errorf("no rotation: %v", segments)
	}
	spoiled := testkit.NewMachine(t)
	if err := os.CopyFS(spoiled.State, os.DirFS(m.State)); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(firsts[0])
	spoiled.Write(strings.TrimPrefix(firsts[0], m.Home), strings.Replace(string(text), `"time":"2`, `"time":"1`, 1))
	expect(spoiled, 1, "ledger verify", "entry "+filepath.Base(filepath.Dir(firsts[0]))+"-1: it has been changed")

	middle := asJSON(m, "ledger", "list", "-n", "3000").Index(2999).Get("time").Text()
	expect(m, 0, "ledger prune --yes --before "+middle, "pruned")
	expect(m, 0, "ledger verify")
}

func TestMoveToPostgres(t *testing.T) {
	server, m := testkit.StartPostgres(t), busyMachine(t)
	database := " --store " + server.URL
	running := proxy(m)
	running.Call("get_rows", `{}`)
	expect(m, 2, "store move"+database, "stop its agent")
	running.Close()

	m.Must("ledger", "checkpoint", "kept")
	list, tools := m.Must("ledger", "list", "--json"), m.Must("tools", "list", "--json")
	expect(m, 0, "store move"+database, "Copied")
	if err := os.RemoveAll(filepath.Join(m.State, "store")); err != nil {
		t.Fatal(err)
	}
	expect(m, 0, "ledger list --json"+database, list)
	expect(m, 0, "tools list --json"+database, tools)
	m.Env = append(m.Env, "TOOLGATE_STORE="+server.URL)
	hook(m, "ls")
	expect(m, 0, "ledger stats", "Calls: 5")
	expect(m, 0, "ledger verify --checkpoint kept")

	server.SQL(server.URL, "DELETE FROM toolgate_ledger WHERE seq = 2")
	expect(m, 1, "ledger verify", "-2: it is missing")
	for _, password := range []string{"wrong" + server.Password, "a@" + server.Password, "1/" + server.Password, "%zz" + server.Password} {
		out := m.Run("", "ledger", "list", "--store", strings.Replace(server.URL, server.Password, password, 1))
		if out.Status != 2 || strings.Contains(out.Stderr, server.Password) {
			t.Errorf("%+v", out)
		}
	}
}

func TestNewerStoreIsLeftAlone(t *testing.T) {
	m := busyMachine(t)
	before := m.Must("ledger", "list", "--type", "any")
	m.Write("state/store/format", "toolgate store 2\n")
	out := hook(m, "ls")
	testkit.Contains(t, out.Stdout+out.Stderr, "restart this agent")
	m.Write("state/store/format", "toolgate store 1\n")
	if after := m.Must("ledger", "list", "--type", "any"); after != before {
		t.Errorf("something was written:\n%s", after)
	}
}
