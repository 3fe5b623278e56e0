// Package store_test opens what earlier builds have stored, and keeps off what later ones have.
package store_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/adapter/acs"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/session"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

// firstFormat is a state folder as the first release left it, after use through the proxy, a
// hook, ACS and the commands. It is never regenerated: a later format adds its own.
func firstFormat(t *testing.T) *testkit.Machine {
	m := testkit.NewMachine(t)
	if err := os.CopyFS(m.State, os.DirFS("testdata/format1")); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestTheFirstFormatsEvidenceAndPinsAreRead(t *testing.T) {
	m := firstFormat(t)
	report := m.JSON("ledger", "verify", "--checkpoint", filepath.Join(m.State, "checkpoint"))
	equal(t, []any{report.Get("entries"), report.Get("redacted"), report.Get("approvals")}, "[41 1 5]")
	testkit.Contains(t, m.Must("ledger", "list", "--type", "any"), "paused for 1h", "(redacted)", "approved by rosa", "toolgate.lock accepted", "policy.yaml changed")
	testkit.Contains(t, m.Must("ledger", "show", "rfofk7wi-5"), "5000", "small-pages", "deterministic")
	states := map[string]string{}
	for tool := range m.JSON("tools", "list").Elements() {
		states[tool.Get("server").Text()+"/"+tool.Get("tool").Text()] = tool.Get("state").Text()
	}
	equal(t, []any{len(states), states["files/read_file"], states["files/list_files"], states["skills/chart"]}, "[7 pinned changed pinned]")
	testkit.Contains(t, m.Must("tools", "diff", "files"), "search partner")
	m.Must("tools", "accept", "files", "--yes")
	m.Must("ledger", "verify", "--checkpoint", filepath.Join(m.State, "checkpoint"))
}

func TestTheFirstFormatsWorkingStateIsInForce(t *testing.T) {
	m := firstFormat(t)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2027, 1, 5, 20, 10, 0, 0, time.UTC))) // a minute after it was written
		ctx, p := t.Context(), must(pipeline.Open(pipeline.Options{Home: m.State}))
		defer p.Close()
		scene := call.Scene{Caller: "dev", Harness: "codex", Session: "s1", Cwd: "/home/dev/project", Workspace: "/home/dev/project"}

		equal(t, must(p.Approvals.Resume(ctx, "dev")), "true")
		decide := func(tool, arguments string) *call.Decision {
			return p.Decide(ctx, &call.Call{Scene: scene, Kind: call.MCP, Server: "shop", Tool: tool, Arguments: rawjson.MustParse(arguments)})
		}
		equal(t, decide("publish", `{"amount":20}`).Ticket.ID, "hi6ogbti")
		equal(t, decide("refund", `{"amount":20}`).Approval.By, "rosa")
		equal(t, decide("refund", `{"amount":20}`).Verdict, "ask")
		equal(t, decide("deploy", `{"amount":1}`).Verdict, "allow")
		testkit.Contains(t, decide("purge", `{"amount":20}`).Reason, "Not today.")
		allowed := 0
		for i := range 20 {
			if decide("credit", fmt.Sprintf(`{"amount":%d}`, 40+i)).Verdict == call.Allow {
				allowed++
			}
		}
		equal(t, allowed, "18") // two of the standing approval's twenty an hour were spent

		equal(t, must(session.NewTracker(p.Store).Warning(ctx, &scene)).Tool, "Bash")
		equal(t, must(p.PlanUndo(must(p.Ledger.Story(ctx, "rfofk7wi-7"))[0])).Restore, "[/home/dev/project/old.txt]")
		const id = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
		equal(t, len(must(acs.ReadContext(ctx, p.Store, id)).Entries), "3")
		equal(t, must(acs.ReadAgBOM(ctx, p.Store, id)).At("/components/0/name").Text(), "search")
		review := must(p.Store.List(ctx, "lock"))[0]
		testkit.Contains(t, string(review.Value), "vetted", "delete_file")
	})
}

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		text, _ := os.ReadFile(path) // a folder has none
		files[path] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestABuildTooOldForTheStoreSaysSoAndWritesNothing(t *testing.T) {
	m, server := firstFormat(t), testkit.NewMCPServer(t, testkit.Tool("get_note", "Reads a note."), testkit.Tool("save_note", "Saves a note."))
	m.Write("state/store/format", "toolgate store 2\n")
	before := contents(t, m.State)

	agent := m.Agent("claude-code")
	fate := agent.Try(agent.WriteFile("notes.txt", "text"))
	equal(t, fate.Verdict, "deny")
	testkit.Contains(t, fate.Reason, "restart this agent")
	for _, args := range [][]string{
		{"pause", "1m"}, {"approvals", "list"}, {"tools", "accept", "files"}, {"check", "-c", "ls"}, {"doctor", "--repair"},
		{"ledger", "list"}, {"ledger", "verify"}, {"ledger", "prune", "--before", "1m"}, {"serve", "--listen", "127.0.0.1:0"},
		append([]string{"run", "--"}, server.Command()...),
	} {
		if out := m.Run("", append([]string{"--yes"}, args...)...); out.Status == 0 || !strings.Contains(out.Stdout+out.Stderr, "newer") {
			t.Errorf("%v: %+v", args, out)
		}
	}
	after := contents(t, m.State)
	maps.DeleteFunc(after, func(path, text string) bool {
		old, existed := before[path]
		delete(before, path)
		return existed && old == text
	})
	if len(before)+len(after) > 0 {
		t.Errorf("removed %v, and wrote %v", before, after)
	}
}

func TestAProxyStopsWhenItsStoreIsUpgraded(t *testing.T) {
	m, server := testkit.NewMachine(t), testkit.NewMCPServer(t, testkit.Tool("save_note", "Saves a note."))
	client := m.Guard("notes", server.Command()...)
	testkit.Ran(t, client.Call("save_note", `{}`))
	m.Write("state/store/format", "toolgate store 2\n")
	testkit.Eventually(t, "a denial", func() bool { return testkit.Stopped(client.Call("save_note", `{}`)) })
	before := contents(t, m.State)
	testkit.WasStopped(t, client.Call("save_note", `{}`), "restart this agent")
	if !maps.Equal(before, contents(t, m.State)) {
		t.Error("the store was written")
	}
}
