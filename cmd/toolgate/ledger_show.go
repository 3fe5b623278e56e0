package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/terminal"
)

func newLedgerShowCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "show ID", Short: "Tell a call's story: decision, approval, outcome and stamp", Args: cobra.ExactArgs(1),
		Long:    "Tell a call's story. ID is an entry's, as in `ledger list` and in a result's stamp, or that of a held call.",
		Example: "  toolgate ledger show k3x7q2mf-42",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withLedger(cmd.Context(), toRead, func(l openLedger) error {
				story, err := l.Story(cmd.Context(), args[0])
				if l.clear(); err != nil {
					return err
				} else if a.json {
					return printJSON(focusOn(args[0], story))
				}
				for i, e := range story {
					if i > 0 {
						fmt.Println()
					}
					printEntry(e)
				}
				return nil
			})
		},
	}
}

// A shownEntry is the entry that was asked for, with the rest of its story.
type shownEntry struct {
	*ledger.Entry
	Related []*ledger.Entry `json:"related"`
}

func focusOn(id string, story []*ledger.Entry) shownEntry {
	at := max(0, slices.IndexFunc(story, func(e *ledger.Entry) bool { return e.ID == id || e.Outcome != nil && e.Outcome.ID == id }))
	return shownEntry{story[at], slices.Concat(story[:at], story[at+1:])}
}

// entryField prints what is not empty, as one line.
func entryField(label string, parts ...string) {
	if parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" }); len(parts) > 0 {
		fmt.Printf("  %-10s %s\n", label, terminal.Line(strings.Join(parts, "  ")))
	}
}

func printEntry(e *ledger.Entry) {
	title := strings.TrimSpace(cmp.Or(string(e.Decision), e.Type) + " " + cmp.Or(toolOf(e), e.Ref))
	if e.Type == ledger.TypeOutcome {
		title = "outcome " + string(e.Status)
	}
	fmt.Println(terminal.Bold.On(terminal.Line(title)), terminal.Dim.On(terminal.Line(" "+e.ID+"  "+e.Time.Local().Format("2006-01-02 15:04:05.000 MST"))))
	if e.Type != ledger.TypeOutcome {
		entryField("caller", e.Caller+"@"+e.Host, e.Harness, string(e.Kind), "toolgate "+e.Version)
		entryField("session", e.Session)
		entryField("workspace", e.Workspace)
	}
	if e.Erased {
		entryField("content", "redacted")
		entryField("rules", e.Rules...)
	}
	entryField("summary", e.Summary)
	entryField("detail", terminal.Cut(e.Detail.String(), 2000))
	entryField("arguments", e.Arguments.String())
	printGrounds(e)
	if e.Result != nil {
		entryField("result", fmt.Sprintf("%d bytes, SHA-256 %s", e.Result.Length, e.Result.SHA256))
	}
	for _, block := range []string{"_toulmin", "_tags"} {
		for name, value := range e.Stamp.Get(block).Members() {
			entryField("stamp", name.Text()+": "+cmp.Or(value.Text(), value.String()))
		}
	}
	entryField("too large", e.Cut...)
	if e.Outcome == nil && e.Type == ledger.TypeDecision {
		entryField("outcome", string(e.Status))
	} else if e.Outcome != nil {
		for _, outcome := range append(e.Earlier, e.Outcome) {
			printEntry(outcome)
		}
	}
}

func printGrounds(e *ledger.Entry) {
	for _, name := range slices.Sorted(maps.Keys(e.Overrides)) {
		entryField("override", name+" = "+e.Overrides[name].Value.String(), "by the "+string(e.Overrides[name].Layer)+" layer")
	}
	for _, action := range e.Actions {
		entryField("action", string(action.Capability), action.Resource)
	}
	for _, r := range e.Rulings {
		verdict := r.Verdict
		if r.Observed {
			verdict = "would " + verdict
		}
		entryField("rule", r.Rule, string(verdict)+" ("+string(r.Authority)+")", r.Reason)
	}
	if len(e.Rulings) == 0 && e.Decision != call.Allow {
		entryField("reason", e.Reason)
	}
	for _, f := range e.Findings {
		entryField("finding", string(f.Kind), f.Name, f.Pointer, f.Detail)
	}
	if e.Model != nil {
		entryField("model", e.Model.Model, e.Model.Reasoning)
	}
	if e.Ticket != nil {
		entryField("held as", e.Ticket.ID)
	}
	if e.Approval != nil {
		entryField("approval", e.Approval.ID, "by "+e.Approval.By, "via "+e.Approval.Via)
	}
	entryField("snapshot", e.Snapshot)
	entryField("policy", e.Policy)
}
