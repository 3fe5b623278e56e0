package policy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/testkit"
)

// A site is a state folder, a project and a system-wide folder, with what sources said of them.
type site struct {
	testing.TB
	policy.SourceOptions

	project          string
	notices, changes []string
}

func newSite(t testing.TB) *site {
	s := &site{TB: t, project: t.TempDir()}
	s.SourceOptions = policy.SourceOptions{
		Home: t.TempDir(), UserHome: userHome, SystemDir: filepath.Join(t.TempDir(), "system"),
		Notify:  func(message string) { s.notices = append(s.notices, message) },
		Changed: func(_ call.Authority, _, _ string, text []byte) { s.changes = append(s.changes, string(text)) },
	}
	return s
}

func (s *site) write(dir, name, text string) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		s.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
		s.Fatal(err)
	}
}

func (s *site) open() *policy.Source {
	s.Helper()
	source, err := policy.NewSource(s.SourceOptions)
	if err != nil {
		s.Fatal(err)
	}
	return source
}

// verdict judges a fetch from a.test, once the source is due to look at its files again.
func (s *site) verdict(source *policy.Source) string {
	time.Sleep(3 * time.Millisecond)
	set, err := source.For(s.project)
	if err != nil {
		return "error: " + err.Error()
	}
	return summary(set.Evaluate(query(`{}`, fetch("a.test"))))
}

// expect checks a source that has been running, and one in a new process.
func (s *site) expect(running *policy.Source, want string) {
	s.Helper()
	for _, source := range []*policy.Source{running, s.open()} {
		if got := s.verdict(source); got != want && (!strings.HasPrefix(got, "error: ") || !strings.Contains(got, want)) {
			s.Errorf("got %q, want %q", got, want)
		}
	}
}

func stop(id string) string {
	return "rules: [{id: " + id + ", match: {host: a.test}, decision: deny}]\n"
}

func TestEditsArePickedUpAndTheLastGoodPolicyStays(t *testing.T) {
	s := newSite(t)
	running := s.open()
	s.expect(running, "allow")
	for _, id := range []string{"one", "two"} {
		s.write(s.Home, policy.UserFile, stop(id))
		s.expect(running, "deny "+id)
	}
	for _, broken := range []string{"rulez: []", ""} {
		s.write(s.Home, policy.UserFile, broken)
		s.expect(running, "deny two")
		s.verdict(running)
	}
	if len(s.notices) != 4 {
		t.Errorf("each source should tell of each mistake once: %q", s.notices)
	}
	testkit.Contains(t, s.notices[0], "policy.yaml:1", "last good user policy")
	if user := policy.Inspect(s.SourceOptions, s.project)[0]; user.Problem == "" || user.Rules != 1 {
		t.Errorf("got %+v", user)
	}
	os.Remove(filepath.Join(s.Home, policy.UserFile))
	s.expect(running, "allow")
	if got := strings.Join(s.changes, "|"); got != stop("one")+"|"+stop("two")+"|" {
		t.Errorf("the changes were %q", got)
	}
}

func TestAFirstMistakeLeavesTheBuiltinRulesOn(t *testing.T) {
	s := newSite(t)
	s.write(s.Home, policy.UserFile, "rulez: []")
	s.write(s.project, policy.ProjectFile, "except: [{rule: builtin.credential-read}]")
	set, err := s.open().For(s.project)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, set, query(`{}`, read("/k", call.CredentialFile)), "deny builtin.credential-read")
	testkit.Contains(t, strings.Join(s.notices, "\n"), "policy.yaml:1", ".toolgate.yaml:1")
}

func TestANamedPolicyMustExistAndHaveBeenValid(t *testing.T) {
	s := newSite(t)
	s.UserFile = filepath.Join(s.project, "named.yaml")
	for _, want := range []string{"does not exist", "named.yaml:1"} {
		if _, err := policy.NewSource(s.SourceOptions); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		s.write(s.project, "named.yaml", "rulez: []")
	}
	s.write(s.project, "named.yaml", stop("named"))
	running := s.open()
	os.Remove(s.UserFile)
	testkit.Contains(t, s.verdict(running), "does not exist")
}

func TestADamagedCompactFormIsRebuilt(t *testing.T) {
	s := newSite(t)
	s.write(s.Home, policy.UserFile, stop("kept"))
	s.verdict(s.open())
	files, _ := filepath.Glob(filepath.Join(s.Home, "policies", "*.checked"))
	if len(files) != 2 {
		t.Fatalf("got %v", files)
	}
	for _, damage := range []func(string) string{
		func(data string) string { return data[:len(data)/2] },
		func(data string) string { return strings.ReplaceAll(data, "a.test", "b.test") },
		func(string) string { return "" },
	} {
		for _, file := range files {
			data, _ := os.ReadFile(file)
			s.write(filepath.Dir(file), filepath.Base(file), damage(string(data)))
		}
		s.expect(s.open(), "deny kept")
	}
}

func TestAReadOnlySourceWritesNothing(t *testing.T) {
	s := newSite(t)
	s.ReadOnly = true
	s.write(s.project, policy.ProjectFile, stop("ours"))
	s.expect(s.open(), "deny ours")
	if files, _ := os.ReadDir(s.Home); len(files) > 0 || s.changes != nil {
		t.Errorf("got %v and %q", files, s.changes)
	}
}

func TestOptionsAddToTheUsersLayer(t *testing.T) {
	s := newSite(t)
	s.write(s.Home, policy.UserFile, "mode: observe")
	plain, _ := s.open().For("")
	s.Production, s.KeyFiles = true, []string{"/keys/vendor.pem"}
	set, _ := s.open().For("")
	if !set.Production() || set.Keys()[0].File != "/keys/vendor.pem" || set.Digest() == plain.Digest() {
		t.Errorf("got %v", set.Keys())
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	text := "# a comment\r\nversion: 1\r\n" + stop("saved")
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, saved := range []string{"\xef\xbb\xbf" + text, string(wide), "---\n" + text + "...\n"} {
		s := newSite(t)
		s.write(s.Home, policy.UserFile, saved)
		s.expect(s.open(), "deny saved")
	}
}

func TestAnExceptionIsAddedWithoutDisturbingTheFile(t *testing.T) {
	const entry = `{rule: r, match: {host: "a.test"}}`
	for before, want := range map[string]string{
		"# mine\n\n" + stop("r"):                          "# mine\n\n" + stop("r") + "except:\n  - " + entry + "\n",
		"except:   # none yet\n\n" + stop("r"):            "except:   # none yet\n  - " + entry + "\n\n" + stop("r"),
		"except:\n- rule: builtin.publish\n" + stop("r"):  "except:\n- " + entry + "\n- rule: builtin.publish\n" + stop("r"),
		"# mine\nexcept: []\n" + stop("r"):                "# mine\nexcept: [" + entry + "]\n" + stop("r"),
		strings.TrimSpace(stop("r")) + "\r\nversion: 1":   strings.TrimSpace(stop("r")) + "\r\nversion: 1\r\nexcept:\r\n  - " + entry + "\r\n",
		"{" + strings.TrimSpace(stop("r")) + "} # flow\n": "{" + strings.TrimSpace(stop("r")) + ", except: [" + entry + "]} # flow\n",
	} {
		s := newSite(t)
		s.write(s.Home, policy.UserFile, before)
		source := s.open()
		if err := source.AddException("r", policy.Match{"host": "a.test"}); err != nil {
			t.Fatalf("%v\n%s", err, before)
		}
		if got, _ := os.ReadFile(source.UserPath()); string(got) != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
		s.expect(source, "allow")
	}
	if err := newSite(t).open().AddException("someone-elses", policy.Match{"tool": "a"}); err == nil {
		t.Error("an exception was written for a rule that the user cannot lift")
	}
}

func manyRules(count int) string {
	text := []byte("rules:\n")
	for i := range count {
		match := []string{
			"{server: s%[1]d, tool: query}\n    when: args.limit > %[1]d", "{capability: filesystem.read, path: '~/data%d/**'}",
			"{capability: network.egress, host: '*.h%d.example.com'}", "{tool_kind: shell, program: 'tool%d*'}",
		}[i%4]
		text = fmt.Appendf(text, "  - id: rule-%[1]d\n    match: "+match+"\n    decision: deny\n    reason: The team does not allow this.\n", i)
	}
	return string(text)
}

func TestConcurrentCallsShareOneSource(t *testing.T) {
	s := newSite(t)
	s.write(s.Home, policy.UserFile, manyRules(40))
	s.open()
	source := s.open()
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for i := range 200 {
				set, err := source.For(s.project)
				if err != nil {
					t.Error(err)
					return
				}
				in := query(`{"limit":99}`)
				in.Call.Server = fmt.Sprint("s", i%10*4)
				expect(t, set, in, fmt.Sprint("deny rule-", i%10*4))
			}
		})
	}
	group.Wait()
}

func BenchmarkPolicy(b *testing.B) {
	in := query(`{}`, call.Action{Capability: call.ProcessExecute, Program: "cat", Resource: "cat"}, read("/home/dev/project/main.go", call.Shown))
	for _, count := range []int{0, 500} {
		s := newSite(b)
		s.write(s.Home, policy.UserFile, manyRules(count))
		set, _ := s.open().For(s.project)
		b.Run(fmt.Sprint("load/", count), func(b *testing.B) {
			for b.Loop() {
				set, _ := s.open().For(s.project)
				set.Evaluate(in)
			}
		})
		b.Run(fmt.Sprint("evaluate/", count), func(b *testing.B) {
			for b.Loop() {
				set.Evaluate(in)
			}
		})
	}
}
