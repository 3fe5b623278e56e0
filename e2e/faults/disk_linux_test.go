package faults_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/toolgate/toolgate/internal/testkit"
)

// callUntilRefused fills what room is left, and checks that the server saw no call after that.
func callUntilRefused(t *testing.T, client *testkit.MCPClient, server *testkit.MCPServer, reason string) {
	t.Helper()
	for range 100 {
		before := server.Calls()
		if answer := client.Call("save_note", `{"text":"`+strings.Repeat("word ", 500)+`"}`); testkit.Stopped(answer) {
			if testkit.WasStopped(t, answer, reason, "toolgate doctor"); server.Calls() != before {
				t.Error("a call ran without its record")
			}
			return
		}
	}
	t.Fatal("calls went on")
}

func TestAFullDisk(t *testing.T) {
	m, server := testkit.NewMachine(t), notesServer(t)
	must(t, os.Mkdir(m.State, 0o700))
	if err := unix.Mount("tmpfs", m.State, "tmpfs", 0, "size=1m"); err != nil {
		t.Skip("a small disk cannot be mounted here: ", err)
	}
	t.Cleanup(func() { must(t, unix.Unmount(m.State, unix.MNT_DETACH)) })
	client := m.Guard("notes", server.Command()...)
	testkit.Ran(t, client.Call("get_note", `{}`))

	filler := filepath.Join(m.State, "filler")
	if os.WriteFile(filler, make([]byte, 2<<20), 0o600) == nil {
		t.Fatal("the disk did not fill")
	}
	callUntilRefused(t, client, server, "no space left")
	try(t, m, "echo "+strings.Repeat("word ", 1000), "deny", "no space left")
	m.Fails(1, []string{"doctor", "--repair"}, "Free some space")
	testkit.Contains(t, m.Must("ledger", "list"), "get_note")

	must(t, os.Remove(filler))
	testkit.Ran(t, client.Call("save_note", `{}`))
	try(t, m, "ls", "run")
	client.Close()
	everyCallIsRecorded(t, m, server)
}

func TestALimitOnTheSizeOfFiles(t *testing.T) {
	m, server := testkit.NewMachine(t), notesServer(t)
	client := m.Guard("notes", server.Command()...)
	testkit.Ran(t, client.Call("get_note", `{}`))
	var usual unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
	must(t, unix.Prlimit(client.Cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 20_000, Max: usual.Max}, nil))
	callUntilRefused(t, client, server, "file too large")
	must(t, unix.Prlimit(client.Cmd.Process.Pid, unix.RLIMIT_FSIZE, &usual, nil))
	testkit.Ran(t, client.Call("save_note", `{}`))
	client.Close()
	everyCallIsRecorded(t, m, server)
}

// unprivileged runs toolgate as a user whom permissions bind.
func unprivileged(t *testing.T, m *testkit.Machine) func(stdin string, args ...string) string {
	program, err := os.ReadFile(testkit.Binary(t))
	must(t, err)
	path := filepath.Join(m.Home, "toolgate")
	must(t, os.WriteFile(path, program, 0o755))
	for dir := m.Project; dir != filepath.Dir(filepath.Dir(filepath.Dir(m.Home))); dir = filepath.Dir(dir) {
		must(t, os.Chmod(dir, 0o777))
	}
	return func(stdin string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), path, args...)
		cmd.Dir, cmd.Env, cmd.Stdin = m.Project, m.Env, strings.NewReader(stdin)
		if os.Geteuid() == 0 {
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		}
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState == nil {
			t.Skip("toolgate cannot be run as another user here: ", err)
		}
		return string(out)
	}
}

func TestAStoreThatIsReadOnlyIsNotTakenForDamaged(t *testing.T) {
	m := testkit.NewMachine(t)
	run := unprivileged(t, m)
	agent := m.Agent("claude-code")
	payload := agent.Payload(agent.Shell("ls"), "").JSON
	setMode := func(mode fs.FileMode) {
		must(t, filepath.WalkDir(filepath.Join(m.State, "store"), func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, mode) }))
	}
	if out := run(payload, "hook"); out != "" {
		t.Fatal(out)
	}
	setMode(0o500)
	testkit.Contains(t, run(payload, "hook"), `"deny"`, "permission denied")
	testkit.Contains(t, run("", "doctor", "--repair"), "yours and writable")
	testkit.Contains(t, run("", "check", "-c", "ls"), "allow")
	setMode(0o700)
	if out := run(payload, "hook"); out != "" {
		t.Error(out)
	}
	testkit.Contains(t, run("", "ledger", "verify"), "Entries: 2,")
}
