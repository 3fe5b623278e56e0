//go:build unix

package cli_test

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/toolgate/toolgate/internal/testkit"
)

func TestColourIsForATerminalWithoutNoColor(t *testing.T) {
	m := testkit.NewMachine(t)
	for variable, coloured := range map[string]bool{"TERM=xterm": true, "NO_COLOR=": true, "NO_COLOR=1": false, "TERM=dumb": false} {
		cmd := m.Command("check", "-c", "ls")
		cmd.Env = append(cmd.Env, variable)
		screen, err := pty.Start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		shown, _ := io.ReadAll(screen) // a terminal ends with an error
		if err := cmd.Wait(); err != nil || strings.Contains(string(shown), "\x1b") != coloured {
			t.Errorf("%s: %v: %q", variable, err, shown)
		}
		screen.Close()
	}
	if piped := m.Must("check", "-c", "ls"); strings.Contains(piped, "\x1b") {
		t.Errorf("%q", piped)
	}
}

func TestLongWorkShowsItsProgressAndClearsIt(t *testing.T) {
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	cmd := testkit.NewMachine(t).Command("check", "--json")
	cmd.Stderr = terminal
	calls, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if terminal.Close(); err != nil {
		t.Fatal(err)
	}
	go func() {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(calls, `{"tool_kind":"shell","tool":"Bash","arguments":{"command":"ls"}}`+"\n")
		}
	}()
	shown := bufio.NewReader(screen)
	first, _ := shown.ReadString(':')
	calls.Close()
	rest, _ := io.ReadAll(shown)
	if err := cmd.Wait(); err != nil || first != "\r\x1b[Kchecking:" || !strings.HasSuffix(string(rest), " entries\r\x1b[K") {
		t.Errorf("%v: %q", err, first+string(rest))
	}
}
