package ledger_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/testkit"
)

func splitLines(text string) []string { return slices.Collect(strings.Lines(text)) }

func TestTamperingNamesTheFirstBadEntry(t *testing.T) {
	replace := func(old, changed string) func([]string) []string {
		return func(lines []string) []string {
			lines[4] = strings.Replace(lines[4], old, changed, 1)
			return lines
		}
	}
	for name, c := range map[string]struct {
		change func(lines []string) []string
		first  int
		reason string
	}{
		"verdict":   {replace(`"allow"`, `"deny"`), 5, "has been changed"},
		"content":   {replace("value 5", "value 6"), 5, "content has been changed"},
		"shape":     {replace(`"digest"`, `"digits"`), 5, "no longer an entry"},
		"removed":   {func(l []string) []string { return slices.Delete(l, 4, 5) }, 5, "missing"},
		"repeated":  {func(l []string) []string { return slices.Insert(l, 4, l[3]) }, 5, "out of order"},
		"reordered": {func(l []string) []string { l[4], l[5] = l[5], l[4]; return l }, 5, "out of order"},
		"cut head":  {func(l []string) []string { return l[3:] }, 1, "no prune accounts"},
		"cut tail":  {func(l []string) []string { return slices.Delete(l, 7, 10) }, 8, "cut short"},
		"emptied":   {func(l []string) []string { return l[10:] }, 1, "whole stream is missing"},
		"erased": {func(l []string) []string {
			head, _, _ := strings.Cut(l[4], `,"salt"`)
			l[4] = head + "}\n"
			return l
		}, 5, "no redaction accounts"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "")
			ids := r.fill(10)
			exported := strings.Join(c.change(splitLines(r.export())), "")
			r.ok(os.WriteFile(r.segments()[0], []byte(strings.Join(c.change(splitLines(r.onDisk())), "")), 0o600))
			r.fill(1) // a damaged stream stops no call, and writing on does not hide the damage
			for _, report := range []*ledger.Report{
				must(r.Verify(t.Context(), ledger.VerifyOptions{})),
				must(ledger.VerifyExport(strings.NewReader(exported), ledger.VerifyOptions{}, nil)),
				must(ledger.VerifyExport(strings.NewReader(r.export()), ledger.VerifyOptions{}, nil)),
			} {
				r.equal(report.OK, false)
				r.equal(report.Problems[0].Entry, ids[c.first-1])
				testkit.Contains(t, report.Problems[0].Reason, c.reason)
			}
		})
	}
}

func TestEveryChangedByteIsFound(t *testing.T) {
	r := newRig(t, "")
	r.fill(3)
	stored, exported := r.onDisk(), r.export()
	flip := func(text string, i int) string { return text[:i] + string([]byte{text[i] ^ 0x10}) + text[i+1:] }
	for i := range len(stored) {
		r.ok(os.WriteFile(r.segments()[0], []byte(flip(stored, i)), 0o600))
		if must(r.Verify(t.Context(), ledger.VerifyOptions{})).OK {
			t.Fatalf("byte %d of the store can change", i)
		}
		_, _ = r.List(t.Context(), ledger.Filter{}) // may fail, and must not panic
	}
	for i := range len(exported) {
		if must(ledger.VerifyExport(strings.NewReader(flip(exported, i)), ledger.VerifyOptions{}, nil)).OK {
			t.Fatalf("byte %d of the export can change", i)
		}
	}
}

func TestCheckpointExposesWhatTheStoreCannot(t *testing.T) {
	r := newRig(t, "")
	r.fill(5)
	streams, backup := filepath.Join(r.where.Home, "store", "ledger"), t.TempDir()
	r.ok(os.CopyFS(backup, os.DirFS(streams)))
	r.fill(5)
	checkpoint := must(ledger.ParseCheckpoint(strings.ReplaceAll(must(r.Checkpoint(t.Context())).Note, "\n", " \r\n  ")))
	r.verifies(checkpoint)
	problem := func(l *ledger.Ledger) string {
		return fmt.Sprint(must(l.Verify(t.Context(), ledger.VerifyOptions{Checkpoints: []*ledger.Checkpoint{checkpoint}})).Problems)
	}

	r.ok(os.RemoveAll(streams))
	testkit.Contains(t, problem(r.Ledger), "whole stream is missing")
	r.ok(os.CopyFS(streams, os.DirFS(backup)))
	r.verifies()
	testkit.Contains(t, problem(r.Ledger), "-6: it is missing", "cut short")
	r.fill(9)
	testkit.Contains(t, problem(r.Ledger), "rewritten")
	testkit.Contains(t, problem(newRig(t, "").Ledger), "another key")

	if _, err := ledger.ParseCheckpoint(strings.Replace(checkpoint.Note, " 10 ", " 5 ", 1)); !errors.Is(err, ledger.ErrBadSignature) {
		t.Fatal(err)
	}
}

func TestChangedRedactionIsBlamedItself(t *testing.T) {
	r := newRig(t, "")
	id := must(r.Apply(t.Context(), must(r.PlanRedaction(t.Context(), r.fill(2)[:1], ledger.Filter{}, ""))))
	changed := strings.Replace(r.export(), `"from":1`, `"from":2`, 1)
	r.equal(must(ledger.VerifyExport(strings.NewReader(changed), ledger.VerifyOptions{}, nil)).Problems[0].Entry, id)
}

func TestApprovalsAreChecked(t *testing.T) {
	r := newRig(t, "")
	must(r.Event(t.Context(), ledger.Event{Type: ledger.TypeApproval, Detail: true}))
	bad := must(r.Event(t.Context(), ledger.Event{Type: ledger.TypeApproval, Detail: false}))
	report := must(r.Verify(t.Context(), ledger.VerifyOptions{Check: func(e *ledger.Entry) error {
		if !e.Detail.IsTrue() {
			return errors.New("bad signature")
		}
		return nil
	}}))
	r.equal([]any{report.Approvals, report.Problems}, "[1 [entry "+bad+": bad signature]]")
}

func FuzzVerifyExport(f *testing.F) {
	r := newRig(f, "")
	r.fill(2)
	f.Add(r.export())
	f.Fuzz(func(t *testing.T, text string) {
		if report, err := ledger.VerifyExport(strings.NewReader(text), ledger.VerifyOptions{}, nil); err == nil && report.OK && report.Entries != 2 {
			t.Fatalf("%+v", report)
		}
	})
}
