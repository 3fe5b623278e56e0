package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/rehearsal"
	"github.com/toolgate/toolgate/internal/terminal"
)

func newPolicyReplayCommand(a *app) *cobra.Command {
	var layer, since string
	var filter ledger.Filter
	cmd := &cobra.Command{
		Use:     "replay [FILE]",
		Short:   "Show what a policy would have done to the calls in the ledger",
		Example: "  toolgate policy replay stricter.yaml\n  toolgate policy replay --since 7d --layer organisation floor.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if since != "" {
				if filter.Since, err = ledger.ParseTime(since, time.Now()); err != nil {
					return err
				}
			}
			var candidate *policy.Layer
			if file := cmp.Or(append(args, a.policy)...); file != "" {
				if _, candidate, err = readLayer(file, layer); err != nil {
					return err
				}
			}
			m := newMeter()
			a.progress = m.show
			p, err := a.openDry()
			if err != nil {
				return err
			}
			defer p.Close()
			report, err := rehearsal.ReplayLedger(cmd.Context(), p, candidate, filter, func(calls int) { m.show("replaying", uint64(calls), 0) })
			if m.clear(); err != nil {
				return err
			}
			if a.json {
				return printJSON(report)
			}
			printReplay(report)
			return nil
		},
	}
	cmd.Flags().StringVar(&layer, "layer", "", layerFlagUsage)
	cmd.Flags().StringVar(&since, "since", "", "only the calls since this `time`, such as 7d or 2026-12-01")
	cmd.Flags().StringVar(&filter.Session, "session", "", "only the calls of the session with this `id`")
	return cmd
}

func printReplay(report *rehearsal.Replay) {
	describe := func(r rehearsal.Replayed) string {
		return terminal.Line(r.Entry + "  " + call.FullName(r.Server, r.Tool) + " " + terminal.Cut(r.Subject, 80))
	}
	for _, r := range report.Changed {
		rules := ""
		if len(r.Rules) > 0 {
			rules = terminal.Line("  (" + strings.Join(r.Rules, ", ") + ")")
		}
		fmt.Printf("%-6s -> %s  %s%s\n", r.Before, verdictStyle(r.After).On(fmt.Sprintf("%-6s", r.After)), describe(r), rules)
	}
	for _, r := range report.Unjudged {
		fmt.Printf("%-6s -> %-6s  %s  (cannot be judged: %s)\n", r.Before, "?", describe(r), terminal.Line(r.Why))
	}
	fmt.Printf("Calls replayed: %d. Unchanged: %d. Changed: %d. Cannot be judged: %d.\n", report.Calls, report.Unchanged, len(report.Changed), len(report.Unjudged))
	if len(report.NotReplayed) > 0 {
		fmt.Printf("Not replayed, because the ledger keeps results and descriptors only as digests: %s.\n", terminal.Line(strings.Join(report.NotReplayed, ", ")))
	}
}
