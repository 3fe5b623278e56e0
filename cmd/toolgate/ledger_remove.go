package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/ledger"
)

func newLedgerPruneCommand(a *app) *cobra.Command {
	var before time.Time
	cmd := &cobra.Command{
		Use: "prune", Short: "Remove old entries, and keep the rest verifiable", Args: cobra.NoArgs,
		Example: "  toolgate ledger prune --before 90d\n  toolgate ledger prune --before 2026-01-01 --yes",
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if !cmd.Flags().Changed("before") {
				if before, err = a.retentionCutoff(); err != nil {
					return err
				}
			}
			return a.withLedger(cmd.Context(), toWrite, func(l openLedger) error {
				plan, err := l.PlanPrune(cmd.Context(), before)
				if err != nil {
					return err
				}
				return a.applyPlan(cmd.Context(), l, plan, "Remove everything from before "+before.Local().Format(time.DateTime), "pruned")
			})
		},
	}
	cmd.Flags().Var(moment{&before}, "before", "an age (90d), a date or RFC 3339 (default: the policy's ledger.keep)")
	return cmd
}

func (a *app) retentionCutoff() (time.Time, error) {
	p, err := a.openDry()
	if err != nil {
		return time.Time{}, err
	}
	defer p.Close()
	set, err := p.PolicyFor(&call.Scene{})
	if err != nil {
		return time.Time{}, err
	} else if set.Retention() == 0 {
		return time.Time{}, errors.New("say what is old: add --before 90d, or set `ledger: {keep: 90d}` in the policy")
	}
	return time.Now().Add(-set.Retention()), nil
}

func newLedgerRedactCommand(a *app) *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use: "redact [ID...]", Short: "Erase what calls contained, and keep the record that they were made",
		Long: "Erase the arguments, reasons, stamps and other content of entries. Who called which tool, and what was decided, stays.\n" +
			"An ID stands for its whole story, as `ledger show` tells it. Without one, the flags select.",
		Example: "  toolgate ledger redact k3x7q2mf-42 --reason 'held a customer address'\n  toolgate ledger redact --server crm --until 30d",
	}
	f := addFilterFlags(cmd)
	cmd.Flags().StringVar(&reason, "reason", "", "why, for the record")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		if selects := *f != (ledger.Filter{}); selects == (len(ids) > 0) {
			return errors.New("name entries by their ids, or else select them with flags such as --session or --until")
		}
		return a.withLedger(cmd.Context(), toWrite, func(l openLedger) error {
			plan, err := l.PlanRedaction(cmd.Context(), ids, *f, reason)
			if err != nil {
				return err
			}
			return a.applyPlan(cmd.Context(), l, plan, "Erase their content", "redacted")
		})
	}
	return cmd
}

func (a *app) applyPlan(ctx context.Context, l openLedger, plan *ledger.Plan, action, done string) error {
	if l.clear(); plan.Entries > 0 {
		if err := a.confirm(fmt.Sprintf("Entries affected: %d. %s, for good?", plan.Entries, action)); err != nil {
			return err
		}
	}
	id, err := l.Apply(ctx, plan)
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(struct {
			Entries uint64 `json:"entries"`
			Entry   string `json:"entry,omitempty"`
		}{plan.Entries, id})
	case id == "":
		fmt.Printf("There is nothing to be %s.\n", done)
	default:
		fmt.Printf("Entries %s: %d. That is recorded as %s.\n", done, plan.Entries, id)
	}
	return nil
}
