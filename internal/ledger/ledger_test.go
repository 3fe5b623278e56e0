package ledger_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/keys"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

// A rig is one store, and a clock that moves a second for each entry.
type rig struct {
	testing.TB
	*ledger.Ledger
	where store.Options
	now   time.Time
}

func newRig(t testing.TB, url string) *rig {
	r := &rig{TB: t, where: store.Options{Home: t.TempDir(), URL: url, SegmentBytes: 16 << 10}, now: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}
	r.Ledger = r.open()
	return r
}

func onEveryStore(t *testing.T, test func(*rig)) {
	t.Run("embedded", func(t *testing.T) { test(newRig(t, "")) })
	t.Run("postgres", func(t *testing.T) { test(newRig(t, testkit.StartPostgres(t).URL)) })
}

// open stands for another process.
func (r *rig) open() *ledger.Ledger {
	s := must(store.Open(r.Context(), r.where))
	l := ledger.Open(s, ledger.Options{
		Secret: must(keys.Secret(r.Context(), s)),
		Mask:   strings.NewReplacer("hunter2", "[masked]").Replace,
		Now:    func() time.Time { r.now = r.now.Add(time.Second); return r.now },
	})
	r.Cleanup(func() { l.Close(); s.Close() })
	return l
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) equal(got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Fatalf("got %.600v\nwant %.600v", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func allowed() *call.Decision { return &call.Decision{Judgement: call.Judgement{Verdict: call.Allow}} }

// fill records n decisions, and closes their stream so that its mark is up to date.
func (r *rig) fill(n int) (ids []string) {
	for i := range n {
		ids = append(ids, must(r.Decision(r.Context(), &call.Call{Tool: "read"}, allowed(), fmt.Appendf(nil, `{"n":"value %d."}`, i+1), false)))
	}
	r.ok(r.Close())
	r.Ledger = r.open()
	return ids
}

func (r *rig) export() string {
	var out bytes.Buffer
	r.ok(r.Export(r.Context(), &out))
	return out.String()
}

// verifies checks the store, and also its export.
func (r *rig) verifies(checkpoints ...*ledger.Checkpoint) *ledger.Report {
	r.Helper()
	options := ledger.VerifyOptions{Checkpoints: checkpoints}
	report, exported := must(r.Verify(r.Context(), options)), must(ledger.VerifyExport(strings.NewReader(r.export()), options, nil))
	if !report.OK || !exported.OK || report.Entries != exported.Entries || report.Pruned != exported.Pruned {
		r.Fatalf("the store: %+v\nits export: %+v", report, exported)
	}
	return report
}

func (r *rig) segments() []string {
	return must(filepath.Glob(filepath.Join(r.where.Home, "store", "ledger", "*", "*.jsonl")))
}

func (r *rig) onDisk() (text string) {
	for _, path := range r.segments() {
		text += string(must(os.ReadFile(path)))
	}
	return text
}

func TestDecisionIsKeptWhole(t *testing.T) {
	r := newRig(t, "")
	c := &call.Call{
		Scene: call.Scene{Caller: "maria", Groups: []string{"ops"}, Harness: "codex", Session: "s1", Cwd: "/p/src", Workspace: "/p", Remote: true},
		Tool:  "query", Server: "warehouse", Source: "npm:warehouse", Pin: "pin1", ID: "7",
		Origins: map[string]call.Origin{"sql": {Origin: "user", Trusted: true}},
	}
	action := call.Action{Capability: call.ResourceRead, Resource: "orders", Program: "psql", Args: []string{"-c", "x"}, Traits: []call.Trait{call.Shown}}
	d := &call.Decision{
		Judgement: call.Judgement{Verdict: call.Modify, Reason: "why", Rules: []string{"small"}, Policy: "p1", Observed: call.Deny, Rulings: []call.Ruling{
			{Rule: "small", Verdict: call.Modify, Authority: call.User}, {Rule: "trial", Verdict: call.Deny, Authority: call.Project, Observed: true},
		}},
		Kind: call.MCP, Actions: []call.Action{action}, Approval: &call.Approval{ID: "t1", By: "ana", Via: "terminal"},
		Overrides: map[string]call.Override{"digest": {Value: rawjson.MustParse("100"), Layer: call.Composite}},
	}
	id := must(r.Decision(t.Context(), c, d, []byte("{\r\n \"n\": 12345678901234567890,\n \"cut\": \"\xe2\x82\"}"), true))
	e := must(r.Get(t.Context(), id))
	r.equal([]any{e.Time, e.Ref, e.Decision, e.Kind, e.Caller, e.Harness, e.Session, e.Workspace, e.Cwd, e.Groups, e.Remote, e.Pin, e.Policy},
		"[2026-03-01 00:00:01 +0000 UTC t1 modify mcp maria codex s1 /p /p/src [ops] true pin1 p1]")
	r.equal([]any{e.Rules, e.ObservedRules, e.Layers, e.Arguments.Get("n")}, "[[small] [trial] [{digest composite}] 12345678901234567890]")
	r.equal([]any{e.Actions, e.Rulings, e.Overrides, e.Origins, *e.Approval}, []any{d.Actions, d.Rulings, d.Overrides, c.Origins, *d.Approval})
	r.equal([]bool{e.Host != "", e.Version != "", utf8.ValidString(r.export())}, []bool{true, true, true})

	first, _, _ := strings.Cut(r.export(), "\n")
	r.equal(rawjson.MustParse(first).Get("overrides"), `{"digest":{"value":100,"layer":"composite"}}`)
	r.verifies()
}

func TestEntriesAreBoundedAndMasked(t *testing.T) {
	r := newRig(t, "")
	huge := "hunter2 " + strings.Repeat("é", 200_000)
	arguments := []byte(`{"text":"` + strings.Repeat("é", 3000) + `"}`)
	d := allowed()
	d.Reason, d.Model = huge, &call.ModelAnswer{Reasoning: huge}
	d.Overrides = map[string]call.Override{"a": {Value: rawjson.MustParse(`"` + huge + `"`)}}
	for range 500 {
		d.Actions = append(d.Actions, call.Action{Resource: huge[:5000], Args: []string{huge[:5000]}})
	}
	c := &call.Call{Tool: huge, Command: huge, Scene: call.Scene{Session: huge[7:]}}
	id := must(r.Decision(t.Context(), c, d, arguments, false))
	r.ok(r.Outcome(t.Context(), c, id, call.Succeeded, []byte(huge), nil))

	e := must(r.List(t.Context(), ledger.Filter{Session: c.Session}))[0]
	var kept ledger.Digest
	r.ok(e.Arguments.Decode(&kept))
	r.equal([]any{kept.Length, kept.SHA256, bytes.HasPrefix(arguments, []byte(kept.Head))}, []any{len(arguments), fmt.Sprintf("%x", sha256.Sum256(arguments)), true})
	r.equal(*e.Outcome.Result, ledger.Digest{Length: len(huge), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(huge)))})
	testkit.Contains(t, fmt.Sprint(e.Cut), "arguments", "actions", "command")
	if text := r.onDisk(); len(text) > 64<<10 || strings.Contains(text, "hunter2") {
		t.Fatalf("the entry has %d bytes, or the secret", len(text))
	}
}

func TestRedactionAndPruningKeepTheRestVerifiable(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		ctx := r.Context()
		ids := r.fill(100)
		early := must(r.Checkpoint(ctx))
		held := allowed()
		held.Verdict, held.Ticket = call.Ask, &call.Ticket{ID: "t1"}
		must(r.Event(ctx, ledger.Event{Type: "proposal", Ref: "t1", Detail: "private"}))
		id := must(r.Decision(ctx, &call.Call{Tool: "send"}, held, []byte(`{"to":"private"}`), false))
		must(r.Apply(ctx, must(r.PlanRedaction(ctx, []string{id, ids[70]}, ledger.Filter{}, "asked to"))))
		r.equal(r.verifies(early).Redacted, 3)
		e := must(r.Get(ctx, id))
		r.equal([]any{e.Erased, e.Tool, e.Decision, e.Arguments.Exists()}, "[true send ask false]")

		for _, step := range []struct{ through, left int }{{40, 64}, {100, 5}} {
			cutoff := must(r.Get(ctx, ids[step.through-1])).Time.Add(time.Microsecond)
			must(r.Apply(ctx, must(r.PlanPrune(ctx, cutoff))))
			report := r.verifies(early)
			r.equal([]uint64{report.Pruned, report.Entries}, []int{step.through, step.left})
			r.equal(must(r.Stats(ctx, ledger.Filter{})).Decisions.Allow, 100-step.through)
		}
		if text := r.export() + r.onDisk(); strings.Contains(text, "private") || strings.Contains(text, "value ") {
			r.Fatalf("something is left:\n%s", text)
		}
		must(r.Apply(ctx, must(r.PlanPrune(ctx, r.now.Add(time.Hour)))))
		r.fill(1)
		report := r.verifies(early)
		r.equal([]any{report.Entries, len(report.Notes)}, "[2 1]")
	})
}

func TestRetention(t *testing.T) {
	const day = 24 * time.Hour
	r := newRig(t, "")
	r.fill(5)
	r.now = r.now.Add(40 * day)
	r.fill(3)
	r.ok(r.Tidy(t.Context(), 0))
	r.equal(r.verifies().Pruned, 0)
	r.now = r.now.Add(day)
	r.ok(r.Tidy(t.Context(), 30*day))
	r.equal(r.verifies().Pruned, 5)
	r.now = r.now.Add(3650 * day) // a clock that leaps
	r.ok(r.Tidy(t.Context(), 30*day))
	r.equal(r.verifies().Pruned, 5)
}

func TestRepairKeepsWhatCanBeRead(t *testing.T) {
	r := newRig(t, "")
	r.fill(2)
	s := must(store.Open(t.Context(), r.where))
	r.ok(s.Put(t.Context(), "pins", "bad", []byte("x"), time.Time{}))
	secret := must(keys.Secret(t.Context(), s))
	r.ok(store.Examine(r.where.Home))
	r.ok(os.WriteFile(must(filepath.Glob(filepath.Join(r.where.Home, "store/records/pins/*/*")))[0], []byte("junk"), 0o600))
	testkit.Contains(t, fmt.Sprint(store.Examine(r.where.Home)), "doctor --repair")

	old := must(ledger.Repair(t.Context(), r.where.Home))
	r.ok(store.Examine(r.where.Home))
	r.equal(must(keys.Secret(t.Context(), s)), secret)
	r.equal(len(must(filepath.Glob(filepath.Join(old, "ledger/*/*.jsonl")))), 1)
	testkit.Contains(t, fmt.Sprint(r.verifies().Notes), "records a gap", old)
}

// The fixture was written by the first release. It is never regenerated: a later format adds its own.
func TestFirstFormatOpensWhole(t *testing.T) {
	check := func(r *rig) {
		ctx := r.Context()
		r.Ledger = r.open()
		checkpoint := must(ledger.ParseCheckpoint(string(must(os.ReadFile("testdata/format1.checkpoint")))))
		report := r.verifies(checkpoint)
		r.equal([]any{report.Entries, report.Streams, report.Redacted, report.Pruned}, "[9 2 1 2]")
		e := must(r.List(ctx, ledger.Filter{Qualifier: "observed"}))[0]
		r.equal([]any{e.Tool, e.Decision, e.Arguments, e.Overrides, e.Status}, `[query modify {"limit":5000} map[limit:{100 deterministic}] ok]`)
		s := must(store.Open(ctx, r.where))
		defer s.Close()
		r.equal(string(must(s.Get(ctx, "example", "a key"))), "a value")
		r.equal(fmt.Sprintf("%s", must(s.ReadLog(ctx, "example", "a log", 1))), "[one two]")
		r.fill(1)
		r.equal(r.verifies(checkpoint).Streams, 2)
	}
	copyFixture := func(t *testing.T) *rig {
		r := &rig{TB: t, where: store.Options{Home: t.TempDir()}, now: time.Now()}
		r.ok(os.CopyFS(filepath.Join(r.where.Home, "store"), os.DirFS("testdata/format1")))
		return r
	}
	t.Run("embedded", func(t *testing.T) { check(copyFixture(t)) })
	t.Run("moved to postgres", func(t *testing.T) {
		r := copyFixture(t)
		r.where.URL = testkit.StartPostgres(t).URL
		for _, want := range []string{"{9 2 1 []}", "{0 0 0 []}"} {
			r.equal(*must(store.Move(t.Context(), r.where, func(_, _ uint64) {})), want)
		}
		check(r)
	})
}

func BenchmarkCall(b *testing.B) {
	s := must(store.Open(b.Context(), store.Options{Home: b.TempDir()}))
	l := ledger.Open(s, ledger.Options{})
	defer l.Close()
	c := &call.Call{Scene: call.Scene{Caller: "maria", Session: "4f1c2a9e77d0", Workspace: "/home/maria/project", Cwd: "/home/maria/project"}, Kind: call.MCP, Server: "echo", Tool: "echo"}
	d, text := allowed(), []byte(`{"text":"`+strings.Repeat("x", 100)+`"}`)
	d.Policy, d.Actions = "0123456789abcdef", []call.Action{{Capability: call.ResourceRead, Resource: "echo"}}
	review := &call.Review{Judgement: d.Judgement, Stamp: []byte(`{"_tags":"` + strings.Repeat("s", 400) + `"}`)}
	for b.Loop() {
		if err := l.Outcome(b.Context(), c, must(l.Decision(b.Context(), c, d, text, false)), call.Succeeded, text, review); err != nil {
			b.Fatal(err)
		}
	}
}
