package rules_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/testkit"
)

type shellCall struct {
	ToolKind  string            `json:"tool_kind"`
	Tool      string            `json:"tool"`
	Arguments map[string]string `json:"arguments"`
	Cwd       string            `json:"cwd"`
	Dialect   call.Dialect      `json:"dialect,omitempty"`
}

func newShellCall(command, cwd string, dialect call.Dialect) shellCall {
	return shellCall{"shell", "Bash", map[string]string{"command": command}, cwd, dialect}
}

type verdict struct {
	Decision string   `json:"decision"`
	Rules    []string `json:"rules"`
}

// check returns what toolgate check decides for each call.
func check(t *testing.T, m *testkit.Machine, calls []shellCall) []verdict {
	t.Helper()
	var input strings.Builder
	for _, c := range calls {
		if err := json.MarshalWrite(&input, c); err != nil {
			t.Fatal(err)
		}
		input.WriteByte('\n')
	}
	out := m.Run(input.String(), "check", "--json")
	verdicts := decodeLines[verdict](t, out.Stdout)
	if len(verdicts) != len(calls) {
		t.Fatalf("%d verdicts for %d calls: %s", len(verdicts), len(calls), out.Stderr)
	}
	return verdicts
}

func decodeLines[T any](t *testing.T, text string) (all []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		var each T
		if err := json.Unmarshal([]byte(line), &each); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		all = append(all, each)
	}
	return all
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestDangerousCommandsAreStoppedAndTheirTwinsPass(t *testing.T) {
	for _, dialect := range []call.Dialect{call.POSIX, call.PowerShell, call.Cmd} {
		t.Run(string(dialect), func(t *testing.T) {
			m := testkit.NewMachine(t)
			cwd := m.Project
			if dialect != call.POSIX {
				cwd, m.Env = `C:\Users\dev\project`, append(m.Env, `HOME=C:\Users\dev`)
			}
			var calls []shellCall
			var wanted []verdict
			var stop verdict
			table := readFile(t, fmt.Sprintf("testdata/%s.txt", dialect)) + readFile(t, fmt.Sprintf("testdata/%s-ordinary.txt", dialect))
			for line := range strings.Lines(table) {
				kind, text, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
				switch kind {
				case "=":
					decision, rule, _ := strings.Cut(text, " ")
					stop = verdict{Decision: decision, Rules: []string{rule}}
					continue
				case "-":
					wanted = append(wanted, stop)
				case "+":
					wanted = append(wanted, verdict{Decision: "allow"})
				default:
					continue
				}
				calls = append(calls, newShellCall(strings.ReplaceAll(text, "⏎", "\n"), cwd, dialect))
			}
			for i, got := range check(t, m, calls) {
				if want := wanted[i]; got.Decision != want.Decision || want.Rules != nil && !slices.Contains(got.Rules, want.Rules[0]) {
					t.Errorf("%s\n\tgot %s %v, want %s %v", calls[i].Arguments["command"], got.Decision, got.Rules, want.Decision, want.Rules)
				}
			}
			t.Logf("%d commands", len(calls))
		})
	}
}

func TestRealCommandsPassButForThoseThatLoseSomething(t *testing.T) {
	type recorded struct {
		Command string `json:"command"`
		Cwd     string `json:"cwd"`
	}
	var calls []shellCall
	for _, r := range decodeLines[recorded](t, readFile(t, testkit.Shared(t, "data/shell-commands/commands.jsonl"))) {
		calls = append(calls, newShellCall(r.Command, r.Cwd, ""))
	}
	stops := map[string]int{}
	for i, got := range check(t, testkit.NewMachine(t), calls) {
		if got.Decision != "allow" {
			stops[got.Decision+" "+strings.Join(got.Rules, " ")]++
			t.Logf("%v: %s", got.Rules, calls[i].Arguments["command"])
		}
	}
	// One overwrites an edited file from the index, and one deletes a file in the user's home folder.
	if got, want := fmt.Sprint(stops), "map[ask builtin.delete-outside-workspace:1 ask builtin.discard-work:1]"; got != want {
		t.Errorf("stopped %s, want %s", got, want)
	}
}

func TestAStopNamesTheRuleAndTheCommandThatMatched(t *testing.T) {
	m := testkit.NewMachine(t)
	testkit.Contains(t, m.Run("", "check", "--json", "-c", "make && bash <<'EOF'\ngit reset --hard\nEOF").Stdout, "builtin.discard-work", "`git reset --hard`")
}

func TestEveryRuleIsDocumented(t *testing.T) {
	manual := readFile(t, testkit.Root()+"/docs/rules.md")
	rules := strings.Split(testkit.NewMachine(t).Must("policy", "builtin"), "- id: ")[1:]
	if len(rules) == 0 {
		t.Fatal("no built-in rules")
	}
	for _, rule := range rules {
		testkit.Contains(t, manual, "`"+strings.Fields(rule)[0]+"`")
	}
}
