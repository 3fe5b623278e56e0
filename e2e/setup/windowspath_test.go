package setup_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/internal/testkit"
)

// Here the Windows path is one file's name on PATH, so a line starts only if it keeps every
// backslash and the space.
func TestAWindowsInstallPath(t *testing.T) {
	const program = `C:\Users\Test User\tools\toolgate.exe`
	m := testkit.NewMachine(t)
	if err := os.Symlink(testkit.Binary(t), filepath.Join(m.Home, program)); err != nil {
		t.Fatal(err)
	}
	m.Must("init", "--managed", "--os", "windows", "--program", program, "--root", filepath.Join(m.Home, "c"), "--yes")

	for file, name := range map[string]string{
		"OpenAI/Codex/requirements.toml": "codex", "gemini-cli/settings.json": "gemini-cli", "Cursor/hooks.json": "cursor",
	} {
		want := "& '" + program + "' hook " + name + " --managed; exit $LASTEXITCODE"
		if entry := harness.HookEntries(settings(m, "c/ProgramData/"+file))[0]; entry.Script() != want || entry.Command()[0] != program {
			t.Errorf("%s: PowerShell is given %s", name, entry.Script())
		}
	}

	claude := harness.HookEntries(settings(m, "c/Program Files/ClaudeCode/managed-settings.json"))[0]
	if claude.Script() != program {
		t.Fatalf("Claude Code starts %s without a shell", claude.Script())
	}
	a := m.Agent("claude-code")
	a.Cwd = `C:\Users\Test User\project`
	for _, tool := range []string{"Bash", "PowerShell"} {
		for _, argv := range [][]string{append([]string{"env"}, claude.Command()...), {"bash", "-c", claude.Command().POSIX()}} {
			cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
			cmd.Env = append(slices.Clip(m.Env), "PATH="+m.Home)
			cmd.Stdin = strings.NewReader(a.Payload(testkit.ToolUse{Tool: tool, Input: `{"command":"git reset --hard"}`}, "").JSON)
			if out, err := cmd.Output(); err != nil || !harness.Stops(out) {
				t.Errorf("%s through %s: %v %s", tool, argv[0], err, out)
			}
		}
	}
}

func TestPowerShellRunsTheLineAndKeepsItsStatus(t *testing.T) {
	shell := testkit.Program(t, "pwsh")
	m := testkit.NewMachine(t)
	program := filepath.Join(filepath.Dir(m.Write("Test User's $tools/readme", "")), "toolgate")
	if err := os.Symlink(testkit.Binary(t), program); err != nil {
		t.Fatal(err)
	}
	m.Must("init", "--managed", "--os", "windows", "--program", program, "--root", filepath.Join(m.Home, "c"), "--yes")
	line := harness.HookEntries(settings(m, "c/ProgramData/gemini-cli/settings.json"))[0].Script()
	a := m.Agent("gemini-cli")
	for input, status := range map[string]int{a.Payload(a.Shell("git reset --hard"), "").JSON: 0, "unreadable": 2} {
		cmd := exec.CommandContext(t.Context(), shell, "-NoProfile", "-Command", line)
		cmd.Env, cmd.Stdin = append(slices.Clip(m.Env), "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off"), strings.NewReader(input)
		if out, err := cmd.Output(); cmd.ProcessState.ExitCode() != status || status == 0 && !harness.Stops(out) {
			t.Errorf("%s, given %s: %v %s", line, input, err, out)
		}
	}
}
