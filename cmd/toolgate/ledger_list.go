package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/terminal"
)

func newLedgerListCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List calls, the newest first", Args: cobra.NoArgs,
		Example: "  toolgate ledger list --decision deny --since 1d\n  toolgate ledger list --attribution billing/get_balance --json\n  toolgate ledger list --type any",
	}
	f := addFilterFlags(cmd)
	statuses := []call.Status{call.Succeeded, call.Failed, call.Cancelled, call.TimedOut, call.Lost, ledger.NotRun}
	cmd.Flags().Var(choice[call.Status]{&f.Status, statuses}, "status", "only this outcome: ok, error, cancelled, timeout, unknown or not-run")
	cmd.Flags().StringVar(&f.Type, "type", ledger.TypeDecision, "the type of entry, such as policy, pin or approval, or any")
	cmd.Flags().IntVarP(&f.Limit, "limit", "n", 50, "the most entries to list; 0 lists all")
	cmd.Flags().StringVar(&f.After, "after", "", "go on after the entry with this `id`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if f.Limit < 0 {
			return errors.New("--limit cannot be negative")
		} else if f.Type == "any" {
			f.Type = ""
		}
		return a.withLedger(cmd.Context(), toRead, func(l openLedger) error { return a.listEntries(cmd.Context(), l, *f) })
	}
	return cmd
}

// listEntries prints as it reads, since there may be millions.
func (a *app) listEntries(ctx context.Context, l openLedger, f ledger.Filter) (err error) {
	out := bufio.NewWriter(os.Stdout)
	var list entryList = entryTable{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	if a.json {
		list = entryArray{jsontext.NewEncoder(out, jsontext.AllowInvalidUTF8(true), jsontext.WithIndent("  "))}
	}
	count, last := 0, ""
	for e, err := range l.Newest(ctx, f) {
		if l.clear(); err == nil {
			err = list.add(count, e)
		}
		if err != nil {
			return err
		}
		count, last = count+1, e.ID
	}
	l.clear()
	if err = cmp.Or(list.end(count), out.Flush()); count > 0 && count == f.Limit {
		notify("there may be more: add --after " + last + ", or --limit 0")
	}
	return err
}

type entryList interface {
	add(i int, e *ledger.Entry) error
	end(count int) error
}

type entryArray struct{ *jsontext.Encoder }

func (a entryArray) add(i int, e *ledger.Entry) error {
	if i == 0 {
		_ = a.WriteToken(jsontext.BeginArray) // only buffered
	}
	return json.MarshalEncode(a.Encoder, e, json.Deterministic(true))
}

func (a entryArray) end(count int) error {
	if count == 0 {
		return a.WriteValue(jsontext.Value("[]"))
	}
	return a.WriteToken(jsontext.EndArray)
}

type entryTable struct{ table *tabwriter.Writer }

func (t entryTable) add(i int, e *ledger.Entry) error {
	if i == 0 {
		fmt.Fprintln(t.table, "TIME\tID\tDECISION\tOUTCOME\tTOOL\tWHAT")
	}
	verdict := cmp.Or(string(e.Decision), e.Type)
	if e.Observed != "" {
		verdict += " (would " + string(e.Observed) + ")"
	}
	cells := []string{e.Time.Local().Format(time.DateTime), e.ID, verdict, string(e.Status), terminal.Cut(toolOf(e), 40), terminal.Cut(gist(e), 70)}
	for i, cell := range cells {
		cells[i] = terminal.Line(cell)
	}
	if fmt.Fprintln(t.table, strings.Join(cells, "\t")); i%1000 == 999 {
		return t.table.Flush()
	}
	return nil
}

func (t entryTable) end(count int) error {
	if count == 0 {
		fmt.Fprintln(t.table, "No entries match.")
	}
	return t.table.Flush()
}

func toolOf(e *ledger.Entry) string {
	return strings.Trim(e.Server+"/"+cmp.Or(e.Tool, e.Operation), "/")
}

func gist(e *ledger.Entry) string {
	if e.Erased {
		return "(redacted)"
	}
	return cmp.Or(e.Summary, e.Command, e.Arguments.Get("command").Text(), e.Arguments.String())
}

func newLedgerStatsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "stats", Short: "Count calls by decision and rule, with what observe mode would have stopped", Args: cobra.NoArgs,
		Example: "  toolgate ledger stats --since 7d",
	}
	f := addFilterFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.withLedger(cmd.Context(), toRead, func(l openLedger) error {
			stats, err := l.Stats(cmd.Context(), *f)
			if l.clear(); err != nil {
				return err
			} else if a.json {
				return printJSON(stats)
			}
			return printStats(stats)
		})
	}
	return cmd
}

func printStats(s *ledger.Stats) error {
	d := s.Decisions
	fmt.Printf("Calls: %d (%d allowed, %d modified, %d held, %d denied)\n", d.Total(), d.Allow, d.Modify, d.Ask, d.Deny)
	if s.Observed.Stopped() > 0 {
		fmt.Printf("Observe mode would have stopped: %d (%d held, %d denied)\n", s.Observed.Stopped(), s.Observed.Ask, s.Observed.Deny)
	}
	if len(s.Rules) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nRULE\tALLOW\tMODIFY\tASK\tDENY\tWOULD STOP")
	for _, r := range s.Rules {
		c := r.Enforced
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\n", terminal.Line(r.Rule), c.Allow, c.Modify, c.Ask, c.Deny, r.Observed.Stopped())
	}
	return table.Flush()
}
