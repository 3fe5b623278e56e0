package faults_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/toolgate/toolgate/internal/testkit"
)

// changesAFile reports whether a traced thread is about to change something on disk.
func changesAFile(thread int) bool {
	var info struct {
		op      uint8
		_       [23]byte
		call    uint64
		operand [6]uint64
	}
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread), unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0)
	if info.op != unix.PTRACE_SYSCALL_INFO_ENTRY {
		return false
	}
	if info.call == unix.SYS_WRITE {
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", thread, info.operand[0]))
		return strings.HasPrefix(target, "/") && target != os.DevNull
	}
	return slices.Contains([]uint64{unix.SYS_PWRITE64, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT, unix.SYS_UNLINKAT, unix.SYS_FTRUNCATE}, info.call)
}

// killBefore runs a command, and kills it before its nth change to a file. It reports whether there was one.
func killBefore(t *testing.T, n int, cmd *exec.Cmd) (killed bool) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true, Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Skip("a process cannot be traced here: ", err)
	}
	defer cmd.Wait() //nolint:errcheck // it has been waited for below
	for pid := cmd.Process.Pid; ; {
		var status unix.WaitStatus
		thread, err := unix.Wait4(-pid, &status, unix.WALL, nil)
		must(t, err)
		signal := status.StopSignal()
		switch {
		case !status.Stopped() && thread == pid:
			return killed
		case signal == unix.SIGTRAP:
			_ = unix.PtraceSetOptions(thread, unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_EXITKILL)
		case signal == unix.SIGTRAP|0x80 && !killed && changesAFile(thread):
			if n--; n == 0 {
				killed = true
				must(t, unix.Kill(pid, unix.SIGKILL))
			}
		}
		if signal != unix.SIGURG && signal != unix.SIGCHLD {
			signal = 0
		}
		_ = unix.PtraceSyscall(thread, int(signal)) // the thread may have ended
	}
}

// atEveryPoint kills a command before each of its changes in turn, on a fresh copy of the home folder.
func atEveryPoint(t *testing.T, m *testkit.Machine, stdin string, args []string, then func()) {
	if testing.Short() {
		t.Skip("starts hundreds of processes")
	}
	t.Parallel()
	start := filepath.Join(t.TempDir(), "home")
	must(t, os.CopyFS(start, os.DirFS(m.Home)))
	for n := 1; !t.Failed(); n++ {
		must(t, os.RemoveAll(m.Home))
		must(t, os.CopyFS(m.Home, os.DirFS(start)))
		cmd := m.Command(args...)
		cmd.Stdin, cmd.Env = strings.NewReader(stdin), append(slices.Clip(cmd.Env), "GOMAXPROCS=1")
		if !killBefore(t, n, cmd) {
			if n == 1 {
				t.Error("the command changed nothing")
			}
			return
		}
		t.Log("killed before change ", n)
		then()
	}
}

func TestAKillDuringTheFirstCall(t *testing.T) {
	m := testkit.NewMachine(t)
	m.Policy(holdsAndDenies)
	agent := m.Agent("codex")
	held := testkit.ToolUse{Server: "notes", Tool: "save_note", Input: `{}`}
	atEveryPoint(t, m, agent.Payload(held, "").JSON, []string{"hook"}, func() {
		testkit.Contains(t, agent.Try(held).Reason, "holding this")
		m.Must("approvals", "approve", m.NewestPending())
		if fate := agent.Try(held); fate.Verdict != "run" {
			t.Errorf("%+v", fate)
		}
		m.Must("ledger", "verify")
	})
}

func TestAKillWhileApproving(t *testing.T) {
	m := testkit.NewMachine(t)
	m.Policy(holdsAndDenies)
	agent, held := m.Agent("codex"), testkit.ToolUse{Server: "notes", Tool: "save_note", Input: `{}`}
	agent.Try(held)
	approve := []string{"approvals", "approve", m.NewestPending()}
	atEveryPoint(t, m, "", approve, func() {
		m.Run("", approve...) // it refuses if the first one got far enough
		if first, second := agent.Try(held), agent.Try(held); first.Verdict != "run" || second.Verdict == "run" {
			t.Errorf("%+v, then %+v", first, second)
		}
		testkit.Contains(t, m.Must("ledger", "list", "--type", "approval"), "approved by")
		m.Must("ledger", "verify")
	})
}

func TestAKillWhileRemovingFromTheLedger(t *testing.T) {
	for _, args := range [][]string{{"ledger", "redact", "--tool", "Bash", "--yes"}, {"ledger", "prune", "--before", "0s", "--yes"}} {
		t.Run(args[1], func(t *testing.T) {
			m := testkit.NewMachine(t)
			m.Env = append(m.Env, "TOOLGATE_SEGMENT_BYTES=1000")
			for range 4 {
				try(t, m, "echo private-words", "run")
			}
			atEveryPoint(t, m, "", args, func() {
				m.Must("ledger", "verify")
				m.Must(args...)
				if strings.Contains(m.Must("ledger", "export"), "private-words") || exec.Command("grep", "-rq", "private-words", m.State).Run() == nil {
					t.Error("the content is still there")
				}
				try(t, m, "ls", "run")
				m.Must("ledger", "verify")
			})
		})
	}
}

func TestAKillDuringARepair(t *testing.T) {
	m := testkit.NewMachine(t)
	client := m.Guard("notes", notesServer(t).Command()...)
	client.Call("get_note", `{}`)
	client.Close()
	m.Write("state/store/format", "damaged")
	atEveryPoint(t, m, "", []string{"doctor", "--repair"}, func() {
		m.Must("doctor", "--repair")
		try(t, m, "ls", "run")
		testkit.Contains(t, m.Must("tools", "list"), "get_note", "save_note")
		testkit.Contains(t, m.Must("ledger", "verify"), "gap")
	})
}

func TestAKillWhileInstalling(t *testing.T) {
	const settings = "{\n  \"mcpServers\": {\"notes\": {\"command\": \"notes-server\"}}\n}\n"
	for _, command := range []string{"init", "uninstall"} {
		t.Run(command, func(t *testing.T) {
			m := testkit.NewMachine(t)
			m.Env = append(m.Env, "PATH="+t.TempDir())
			file := m.Write(".cursor/mcp.json", settings)
			if command == "uninstall" {
				m.Must("init", "--yes")
			}
			atEveryPoint(t, m, "", []string{command, "--yes"}, func() {
				m.Must(command, "--yes")
				m.Must("uninstall", "--yes")
				hooks, _ := os.ReadFile(filepath.Join(m.Home, ".cursor/hooks.json"))
				if text, err := os.ReadFile(file); err != nil || string(text) != settings || strings.Contains(string(hooks), "toolgate") {
					t.Errorf("%v: %s%s", err, text, hooks)
				}
			})
		})
	}
}

func TestAKillDuringAnUndo(t *testing.T) {
	m := testkit.NewMachine(t)
	files := []string{m.Write("project/a.txt", "first"), m.Write("project/b.txt", "second")}
	agent := m.Agent("claude-code")
	agent.Try(agent.Shell("rm a.txt b.txt"))
	for _, file := range files {
		must(t, os.Remove(file))
	}
	agent.Finish(agent.Shell("rm a.txt b.txt"), "done")
	id := m.JSON("ledger", "list").At("/0/id").Text()
	atEveryPoint(t, m, "", []string{"undo", id, "--yes"}, func() {
		m.Run("", "undo", id, "--yes")
		for i, want := range []string{"first", "second"} {
			if text, err := os.ReadFile(files[i]); string(text) != want {
				t.Errorf("%v: %s", err, text)
			}
		}
		m.Must("ledger", "verify")
	})
}
