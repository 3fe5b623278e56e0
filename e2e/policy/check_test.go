package policy_test

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func jsonLines(t *testing.T, text string) (values []rawjson.Value) {
	t.Helper()
	for line := range strings.Lines(text) {
		value, err := rawjson.Parse([]byte(line))
		if err != nil {
			t.Fatalf("%v in %q", err, line)
		}
		values = append(values, value)
	}
	return values
}

func decisions(t *testing.T, out testkit.Output) string {
	t.Helper()
	var words []string
	for _, answer := range jsonLines(t, out.Stdout) {
		words = append(words, answer.Get("decision").Text())
	}
	return strings.Join(words, " ")
}

func shell(command string) string {
	return fmt.Sprintf(`{"tool_kind":"shell","tool":"Bash","arguments":{"command":%q}}`+"\n", command)
}

func mcp(server, tool, arguments string) string {
	return fmt.Sprintf(`{"tool_kind":"mcp","server":%q,"tool":%q,"arguments":%s}`+"\n", server, tool, arguments)
}

func fakeToken() string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	token, dice := []byte("gh"+"p_"), rand.New(rand.NewPCG(7, 7))
	for range 36 {
		token = append(token, letters[dice.IntN(len(letters))])
	}
	return string(token)
}

func expectStatus(t *testing.T, out testkit.Output, want int) {
	t.Helper()
	if out.Status != want {
		t.Errorf("exit status %d, want %d\n%s%s", out.Status, want, out.Stdout, out.Stderr)
	}
}

func TestOneRuleHoldsHoweverTheCallIsSpelled(t *testing.T) {
	m := testkit.NewMachine(t)
	m.Policy(`rules: [{id: no-payroll, match: {capability: filesystem.read, path: "~/payroll/**"}, decision: deny}]`)
	if err := os.Symlink(m.Write("payroll/may.csv", "1"), filepath.Join(m.Project, "link")); err != nil {
		t.Fatal(err)
	}
	out := m.Run(shell("cat ../payroll/may.csv")+shell("head link")+shell("grep -r salary ~/payroll")+
		mcp("fs", "read_file", `{"path":"~/payroll/may.csv"}`)+
		`{"tool_kind":"file","tool":"Read","arguments":{"file_path":"link"}}`+"\n"+shell("echo ~/payroll/may.csv"), "check", "--json")
	if got := decisions(t, out); got != "deny deny deny deny deny allow" {
		t.Errorf("got %s", got)
	}
	expectStatus(t, out, 1)
	if files, _ := os.ReadDir(m.State); len(files) != 1 {
		t.Errorf("check left files in the state folder: %v", files)
	}
}

func TestCheckExplainsActionsRulesAndLayers(t *testing.T) {
	m := testkit.NewMachine(t)
	m.Write("project/.toolgate.yaml", "rules: [{id: no-make, match: {program: make}, decision: ask, reason: Builds are slow.}]")
	out := m.Run("", "check", "-c", "make all")
	testkit.Contains(t, out.Stdout, "ask  shell: make all", "process.execute make", "no-make: ask (project policy)", "Builds are slow.")
	expectStatus(t, out, 3)
	expectStatus(t, m.Run("", "check", "-c", "ls"), 0)

	command := "curl -H 'Authorization: Bearer " + fakeToken() + "' https://a.test/\x1b[2J"
	for _, flags := range [][]string{{}, {"--json"}} {
		if out := m.Run("", append([]string{"check", "-c", command}, flags...)...); strings.Contains(out.Stdout, fakeToken()) || strings.Contains(out.Stdout, "\x1b") {
			t.Errorf("a secret or an escape was printed: %q", out.Stdout)
		}
	}
}

func TestARewriteNamesItsLayer(t *testing.T) {
	m := testkit.NewMachine(t)
	m.Policy("rules: [{id: small-pages, match: {server: warehouse, tool: query}, when: args.limit > 100, decision: modify, set: {limit: 100}}]")
	out := m.Run(mcp("warehouse", "query", `{"limit":9007199254740993}`)+mcp("warehouse", "query", `{"limit":100}`), "check", "--json")
	if got := decisions(t, out); got != "modify allow" {
		t.Errorf("got %s", got)
	}
	testkit.Contains(t, out.Stdout, `"overrides":{"limit":{"value":100,"layer":"deterministic"}}`)
}

func TestABadLineIsAnErrorForThatLineAlone(t *testing.T) {
	m := testkit.NewMachine(t)
	out := m.Run("\ufeff"+shell("ls")+"\r\n{bad\n"+`{"tool":"a","tool":"b"}`+"\n"+`{"tool_kind":"shel","tool":"a"}`+"\n"+
		`{"tool":"a","args":{"path":"/"}}`+"\n[]\n"+strings.TrimSpace(shell("git push --force")), "check", "--json")
	if got := decisions(t, out); got != "allow deny deny deny deny deny ask" {
		t.Errorf("got %s", got)
	}
	testkit.Contains(t, out.Stdout, `"error":"line 3:`, "line 4: duplicate", `did you mean \"shell\"?`, `\"args\"`)
	expectStatus(t, out, 2)
}

func TestManyLinesKeepTheirOrder(t *testing.T) {
	long := shell("echo " + strings.Repeat("a", 100_000))
	out := testkit.NewMachine(t).Run(strings.Repeat(strings.Repeat(shell("ls")+shell("git push -f"), 700)+long, 2), "check", "--json")
	if got := decisions(t, out) + " "; got != strings.Repeat(strings.Repeat("allow ask ", 700)+"allow ", 2) {
		t.Errorf("got %d bytes of other answers", len(got))
	}
}

func TestEachAnswerComesBeforeTheNextLineIsSent(t *testing.T) {
	cmd := testkit.NewMachine(t).Command("check", "--json")
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	answers := bufio.NewReader(out)
	for range 2 {
		fmt.Fprint(in, shell("ls"))
		answer, _ := answers.ReadString('\n')
		testkit.Contains(t, answer, `"decision":"allow"`)
	}
	in.Close()
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
}

func TestCheckReadsPrintedHookPayloads(t *testing.T) {
	m := testkit.NewMachine(t)
	out := m.Run(`{
	  "hook_event_name": "PreToolUse", "cwd": "/home/dev/project",
	  "tool_name": "Bash", "tool_input": {"command": "cat ~/.ssh/id_rsa"}
	}
	{"hook_event_name": "SessionStart"}
	{"hook_event_name": 1, "hook_event_name": 2}`, "check", "--json", "--harness", "claude-code")
	if got := decisions(t, out); got != "deny allow deny" {
		t.Errorf("got %s", out.Stdout)
	}
	testkit.Contains(t, out.Stdout, `"tool_kind":"shell"`, "builtin.credential-read", "line 6:")
	expectStatus(t, m.Run("", "check", "--harness", "claud"), 2)
}
