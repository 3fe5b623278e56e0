// Package cli_test checks what every command has in common: help, completion and the terminal.
package cli_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/toolgate/toolgate/internal/testkit"
)

// section returns the indented lines under a heading of a help text.
func section(help, heading string) string {
	if match := regexp.MustCompile(`(?m)^` + heading + `:\n((?:  .*\n)+)`).FindStringSubmatch(help); match != nil {
		return match[1]
	}
	return ""
}

// invocations returns the arguments of each use of toolgate in a script, up to any "--".
func invocations(t *testing.T, text string) (found [][]string) {
	script, err := syntax.NewParser().Parse(strings.NewReader(text), "example")
	if err != nil {
		t.Fatal(err)
	}
	for node := range syntax.Preorder(script) {
		command, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		within := false
		for _, word := range command.Args {
			switch {
			case word.Lit() == "--":
				within = false
			case within:
				found[len(found)-1] = append(found[len(found)-1], text[word.Pos().Offset():word.End().Offset()])
			case word.Lit() == "toolgate":
				found, within = append(found, nil), true
			}
		}
	}
	return found
}

func TestEveryCommandsHelpHasAnExampleThatParses(t *testing.T) {
	m, commands := testkit.NewMachine(t), [][]string{nil}
	for i := 0; i < len(commands); i++ {
		path := commands[i]
		help := m.Must(slices.Concat(path, []string{"--help"})...)
		for line := range strings.Lines(section(help, "Available Commands")) {
			commands = append(commands, slices.Concat(path, strings.Fields(line)[:1]))
		}
		shown := false
		for _, args := range invocations(t, section(help, "Examples")) {
			shown = shown || len(args) >= len(path) && slices.Equal(args[:len(path)], path)
			if out := m.Run("", append(args, "--help")...); out.Status != 0 {
				t.Errorf("the example toolgate %v: %s", args, out.Stderr)
			}
		}
		if !shown {
			t.Errorf("the help of toolgate %v has no example of it", path)
		}
	}
	if len(commands) < 50 {
		t.Errorf("found only %v", commands)
	}
}

func TestVersion(t *testing.T) {
	if out := testkit.NewMachine(t).Must("--version"); !regexp.MustCompile(`^toolgate version (dev|v\d\S+)\n$`).MatchString(out) {
		t.Error(out)
	}
}

func TestCompletionOffersCommandsFlagsAndValues(t *testing.T) {
	m := testkit.NewMachine(t)
	for line, want := range map[string]string{
		"led": "ledger\t", "ledger ver": "verify\t", "check --dia": "--dialect\t", "hook ": "gemini-cli\n",
		"check --harness ": "codex\n", "ledger list --decision ": "deny\n", "policy check --layer ": "project\n",
	} {
		testkit.Contains(t, m.Must(strings.Split("__complete "+line, " ")...), want)
	}
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		testkit.Contains(t, m.Must("completion", shell), "__complete")
	}
}

func TestPowerShellCompletes(t *testing.T) {
	if testing.Short() {
		t.Skip("starts PowerShell")
	}
	m := testkit.NewMachine(t)
	cmd := exec.CommandContext(t.Context(), testkit.Program(t, "pwsh"), "-NoProfile", "-Command",
		"Set-Alias toolgate '"+testkit.Binary(t)+"'; toolgate completion powershell | Out-String | Invoke-Expression; "+
			"(TabExpansion2 'toolgate ledger ver' 19).CompletionMatches.CompletionText")
	cmd.Env = append(slices.Clip(m.Env), "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off")
	if out, err := cmd.Output(); err != nil || strings.TrimSpace(string(out)) != "verify" {
		t.Errorf("%v: %s", err, out)
	}
}
