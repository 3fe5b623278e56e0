package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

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
		return a.withLedger(cmd.Context(), toRead, func(l openLedger) error {
			entries, err := l.List(cmd.Context(), *f)
			if l.clear(); err != nil {
				return err
			}
			if len(entries) > 0 && len(entries) == f.Limit {
				defer notify("there may be more: add --after " + entries[len(entries)-1].ID + ", or --limit 0")
			}
			if a.json {
				return printJSON(entries)
			}
			return printEntries(entries)
		})
	}
	return cmd
}

func printEntries(entries []*ledger.Entry) error {
	if len(entries) == 0 {
		fmt.Println("No entries match.")
		return nil
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TIME\tID\tDECISION\tOUTCOME\tTOOL\tWHAT")
	for _, e := range entries {
		verdict := cmp.Or(string(e.Decision), e.Type)
		if e.Observed != "" {
			verdict += " (would " + string(e.Observed) + ")"
		}
		cells := []string{e.Time.Local().Format(time.DateTime), e.ID, verdict, string(e.Status), terminal.Cut(toolOf(e), 40), terminal.Cut(gist(e), 70)}
		for i, cell := range cells {
			cells[i] = terminal.Line(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	table.Flush()
	_, err := fmt.Print(text.String())
	return err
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
