package review_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

// hooked tells the hook of a shell call before and after the test makes its change.
// It returns the ledger's entry. The command itself is never run.
func hooked(m *testkit.Machine, command string, change func() error) rawjson.Value {
	m.T.Helper()
	tell := func(event string) {
		payload := fmt.Sprintf(`{"hook_event_name":%q,"session_id":"s","tool_use_id":%q,"cwd":%q,"tool_name":"Bash","tool_input":{"command":%[2]q},"tool_response":{"stdout":""}}`,
			event, command, m.Project)
		if out := m.Run(payload, "hook", "claude-code"); out.Status != 0 || strings.Contains(out.Stdout, "deny") {
			m.T.Fatalf("%s: %+v", event, out)
		}
	}
	tell("PreToolUse")
	if err := change(); err != nil {
		m.T.Fatal(err)
	}
	tell("PostToolUse")
	return m.JSON("ledger", "list", "--decision", "allow").Index(0)
}

func TestUndoRestoresAFolderByteForByte(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	m.Write("project/.gitignore", "# built\r\nbuild/\r\n")
	script, built, env := m.Write("project/src/deep/run.sh", "#!/bin/sh\n"), m.Write("project/src/build/out", "x"), m.Write("project/src/.env", "A=1")
	link := filepath.Join(m.Project, "src", "link")
	if os.Chmod(script, 0o751) != nil || os.Symlink("deep/run.sh", link) != nil {
		t.Fatal("cannot prepare the folder")
	}
	entry := hooked(m, "rm -r src", func() error { return os.RemoveAll(filepath.Join(m.Project, "src")) })
	undo := m.JSON("undo", entry.Get("id").Text()).Get("entry").Text()
	wantFile(t, link, "#!/bin/sh\n")
	wantFile(t, built, "(missing)")
	wantFile(t, env, "(missing)")
	if info, _ := os.Stat(script); info.Mode().Perm() != 0o751 {
		t.Errorf("the mode is %v", info.Mode())
	}
	m.Must("undo", undo)
	wantFile(t, script, "(missing)")
}

func TestUndoKeepsLaterChangesUnlessForced(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	notes := m.Write("project/notes.txt", "first")
	id := hooked(m, "echo second > notes.txt", func() error { return os.WriteFile(notes, []byte("second"), 0o600) }).Get("id").Text()
	m.Write("project/notes.txt", "by hand")
	m.Fails(1, []string{"undo", id}, "have changed since the call", notes)
	wantFile(t, notes, "by hand")
	undo := m.JSON("undo", id, "--force").Get("entry").Text()
	wantFile(t, notes, "first")
	m.Must("undo", undo)
	wantFile(t, notes, "by hand")
}

func TestPastItsLimitsACallGoesOnWithoutASnapshot(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	for i := range 201 {
		m.Write(fmt.Sprintf("project/many/%d", i), "")
	}
	m.Write("project/large", strings.Repeat("x", 16<<20+1))
	for _, target := range []string{"many", "large"} {
		entry := hooked(m, "rm -r "+target, func() error { return nil })
		m.Fails(1, []string{"undo", entry.Get("id").Text()}, "more than 200 files or 16 MiB")
	}
}

func TestUndoRemovesTheFoldersThatTheCallMade(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	entry := hooked(m, "install -D /dev/null new/deep/a.txt", func() error { m.Write("project/new/deep/a.txt", ""); return nil })
	m.Must("undo", entry.Get("id").Text())
	if _, err := os.Stat(filepath.Join(m.Project, "new")); err == nil {
		t.Error("the new folder is still there")
	}
}

func TestUndoNeverTakesTheOnlyCopyOfWhatWasNotSaved(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	m.Write("project/.gitignore", "build/\n")
	built, kept := m.Write("project/build/report.pdf", "only copy"), filepath.Join(m.Project, "report.pdf")
	id := hooked(m, "mv build/report.pdf report.pdf", func() error { return os.Rename(built, kept) }).Get("id").Text()
	m.Fails(1, []string{"undo", id}, "only copy", built)
	wantFile(t, kept, "only copy")

	a, b := m.Write("project/a.txt", "a"), m.Write("project/build/b.txt", "b")
	id = hooked(m, "rm a.txt build/b.txt", func() error { return errors.Join(os.Remove(a), os.Remove(b)) }).Get("id").Text()
	testkit.Contains(t, m.Must("undo", id), "not saved, and so not undone: "+b)
	wantFile(t, a, "a")
}
