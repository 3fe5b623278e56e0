package approvals_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/home"
	"github.com/toolgate/toolgate/internal/testkit"
)

type keyring struct{ checker, maker, colleague, stranger string }

func twoPersonPolicy(checker, maker, colleague string) string {
	return fmt.Sprintf(`version: 1
approvers:
  - {name: rosa, key: %q}
  - {name: myself, key: %q, callers: [%q]}
  - {name: omar, key: %q}
rules:
  - {id: two-people, match: {tool: add_note}, decision: ask, approvers: [rosa, myself]}
`, checker, maker, home.UserName(), colleague)
}

func newTeam(t *testing.T) (*office, keyring) {
	var keys keyring
	var checker, maker, colleague string
	keys.checker, checker = testkit.SSHKey(t)
	keys.maker, maker = testkit.SSHKey(t)
	keys.colleague, colleague = testkit.SSHKey(t)
	keys.stranger, _ = testkit.SSHKey(t)
	return newOffice(t, twoPersonPolicy(checker, maker, colleague)), keys
}

func TestOnlyANamedSecondPersonCanApprove(t *testing.T) {
	o, keys := newTeam(t)
	id := o.hold(`{}`, "second person")
	o.Fails(1, approve(id), "needs a second person")
	o.Fails(1, approve(id, "--for", "15m"), "second person")
	o.Fails(1, []string{"allow", id}, "second person")
	o.Fails(1, approve(id, "--key", keys.stranger), "belongs to no approver")
	o.Fails(1, approve(id, "--key", keys.maker), "is the maker of this call")
	o.Fails(1, approve(id, "--key", keys.colleague), "must be approved by rosa or myself")
	o.Must(approve(id, "--key", keys.checker)...)
	if by := testkit.Ran(t, o.agent.Call("add_note", `{}`)).Get("approval", "by"); !by.Is("rosa") {
		t.Errorf("approved by %s", by)
	}

	// Retiring the key voids what it has approved, and leaves the record verifiable.
	o.Must(approve(o.hold(`{}`), "--key", keys.checker)...)
	_, a := testkit.SSHKey(t)
	_, b := testkit.SSHKey(t)
	_, c := testkit.SSHKey(t)
	o.Policy(twoPersonPolicy(a, b, c))
	o.hold(`{}`, "belongs to no approver")
	o.agent.Close()
	testkit.Contains(t, o.Must("ledger", "verify"), "approvals: 2")
	testkit.Contains(t, o.Must("ledger", "show", id), "held for approval", "approved by rosa")
}

func TestTheCheckerCanBeOnAnotherMachine(t *testing.T) {
	o, keys := newTeam(t)
	request := o.Must("approvals", "show", o.hold(`{"amount":19.90,"to":"<caf\u00e9>"}`), "--json")
	laptop := testkit.NewMachine(t)
	sign := func(text string) string {
		answer := filepath.Join(laptop.Home, "answer.json")
		laptop.Must(approve(laptop.Write("request.json", text), "--key", keys.checker, "--out", answer)...)
		return answer
	}
	o.Fails(1, []string{"approvals", "import", sign(strings.Replace(request, "19.90", "1.90", 1))}, "the request was changed")

	answer := sign("\ufeff" + strings.ReplaceAll(request, "\n", "\r\n"))
	signed, _ := os.ReadFile(answer)
	o.Fails(1, []string{"approvals", "import", o.Write("forged.json", strings.Replace(string(signed), `\"expires\":\"2`, `\"expires\":\"3`, 1))}, "does not match")
	o.Must("approvals", "import", answer)
	testkit.Ran(t, o.agent.Call("add_note", `{"amount":19.90,"to":"<caf\u00e9>"}`))
	o.Fails(1, []string{"approvals", "import", answer}, "no longer pending")
	if _, err := os.Stat(laptop.State); err == nil {
		t.Error("signing needed a store")
	}
}

func TestALockedKeySignsByPassphraseOrThroughTheAgent(t *testing.T) {
	dir, err := os.MkdirTemp("", "key") // short, for the socket's sake
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	key, socket := filepath.Join(dir, "id"), filepath.Join(dir, "agent")
	run := func(program string, args ...string) {
		cmd := exec.Command(testkit.Program(t, program), args...)
		cmd.Env = []string{"SSH_AUTH_SOCK=" + socket}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", program, err, out)
		}
	}
	run("ssh-keygen", "-q", "-t", "rsa", "-b", "2048", "-N", "", "-f", key)
	testkit.Start(t, exec.CommandContext(t.Context(), testkit.Program(t, "ssh-agent"), "-D", "-a", socket))
	testkit.Eventually(t, "ssh-agent", func() bool { _, err := os.Stat(socket); return err == nil })
	run("ssh-add", key)
	run("ssh-keygen", "-q", "-p", "-a", "1", "-N", "open sesame", "-f", key)
	public, _ := os.ReadFile(key + ".pub")
	_, maker := testkit.SSHKey(t)
	_, colleague := testkit.SSHKey(t)
	o := newOffice(t, twoPersonPolicy(strings.TrimSpace(string(public)), maker, colleague))

	id := o.hold(`{"n":0}`)
	o.Fails(2, approve(id, "--key", key), "needs a passphrase")
	if out := o.Run("open sesame\n", approve(id, "--key", key)...); out.Status != 0 {
		t.Errorf("with its passphrase: %s", out.Stderr)
	}
	o.Env = append(o.Env, "SSH_AUTH_SOCK="+socket)
	o.Must(approve(o.hold(`{"n":1}`), "--key", key)...)
	o.Must(approve(o.hold(`{"n":2}`), "--key", key+".pub")...)
	for n := range 3 {
		testkit.Ran(t, o.agent.Call("add_note", fmt.Sprintf(`{"n":%d}`, n)))
	}
}

func TestAStandingApprovalKeepsToItsTerms(t *testing.T) {
	o, keys := newTeam(t)
	id := o.hold(`{"amount":1}`)
	o.Fails(1, approve(id, "--key", keys.maker, "--standing", "1h"), "is the maker")
	o.Fails(2, approve(id, "--key", keys.checker, "--standing", "1h", "--when", "args.amount <"))
	standing := o.JSON(approve(id, "--key", keys.checker, "--standing", "1h", "--per-hour", "2", "--when", "args.amount < 100")...).Get("id").Text()

	o.hold(`{"amount":500}`, "does not hold")
	first := testkit.Ran(t, o.agent.Call("add_note", `{"amount":1}`)).Get("approval", "id").Text()
	second := testkit.Ran(t, o.agent.Call("add_note", `{"amount":1}`)).Get("approval", "id").Text()
	if first == second || !strings.HasPrefix(first, standing) {
		t.Errorf("each call needs its own approval under %s: %s, %s", standing, first, second)
	}
	o.hold(`{"amount":1}`, "2 calls an hour are used up")
	o.Must("approvals", "revoke", standing)
	if queue := o.Must("approvals", "list"); strings.Contains(queue, standing) {
		t.Errorf("it is still in force:\n%s", queue)
	}
	testkit.Contains(t, o.Must("ledger", "verify"), "approvals: 3")
}

func TestAStandingApprovalAnswersOnlyWhatItsCheckerSaw(t *testing.T) {
	o, keys := newTeam(t)
	o.Must(approve(o.hold(`{}`), "--key", keys.checker, "--standing", "1h")...)
	testkit.Ran(t, o.agent.Call("add_note", `{}`))
	namesake := o.RunProxy("--name", "notes", "--url", o.server.URL()).Ready()
	testkit.WasStopped(t, namesake.Call("add_note", `{}`), "two-people")

	policy, _ := os.ReadFile(filepath.Join(o.State, "policy.yaml"))
	o.Policy(string(policy) + "  - {id: new-worry, match: {tool: add_note}, decision: ask}\n")
	o.agent = o.Guard("notes", o.server.Command()...)
	o.hold(`{}`, "did not see the rule new-worry")
}

func TestFlagsThatWouldDoNothingOrLeakAreRefused(t *testing.T) {
	o, keys := newTeam(t)
	id := o.hold(`{}`)
	o.Fails(2, approve(id, "--key", keys.checker, "--per-hour", "5"), "add --standing")
	o.Fails(2, approve(id, "--key", keys.checker, "--out", "answer.json"), "request file")
	o.Fails(2, []string{"approvals", "deny", id, "--key", keys.checker, "--reason", "use ghp_" + strings.Repeat("aB3k", 9)}, "holds a secret")
}

func TestProductionTakesNoGrantByALedgerID(t *testing.T) {
	o := newOffice(t, "profile: production\nrules: [{id: no-make, match: {program: make}, decision: ask}]\n")
	claude := o.Agent("claude-code")
	claude.Try(claude.Shell("make"))
	entry := o.JSON("ledger", "list", "--decision", "ask").Index(0).Get("id").Text()
	o.Fails(1, []string{"allow", entry, "--for", "15m"}, "second person")
}
