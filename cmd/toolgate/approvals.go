package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/approval"
	"github.com/toolgate/toolgate/internal/home"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/terminal"
)

func init() { commands["approvals"] = newApprovalsCommand }

func newApprovalsCommand(a *app) *cobra.Command {
	cmd := group("approvals", "Answer held calls; alone, wait for them and ask",
		"  toolgate approvals\n  toolgate approvals list\n  toolgate approvals approve ID",
		&cobra.Command{
			Use: "list", Short: "List held calls, the pending ones first, with grants and standing approvals",
			Example: "  toolgate approvals list --json", Args: cobra.NoArgs, RunE: a.onPipeline(a.listApprovals),
		},
		&cobra.Command{
			Use: "show ID", Short: "Show a call as it will run, what it means and why it is held",
			Example: "  toolgate approvals show ID\n  toolgate approvals show ID --json > request.json   # for a checker on another machine",
			Args:    cobra.ExactArgs(1), RunE: a.onItem(a.showApproval),
		},
		newAnswerCommand(a, true), newAnswerCommand(a, false), newImportCommand(a),
		&cobra.Command{
			Use: "revoke ID", Short: "Take back an unused answer, a grant or a standing approval",
			Example: "  toolgate approvals revoke ID", Args: cobra.ExactArgs(1), RunE: a.onItem(a.revoke),
		},
	)
	var flags answerFlags
	cmd.Flags().StringVar(&flags.key, "key", "", keyFlagUsage+", to sign the calls that need a second person")
	cmd.RunE = a.onPipeline(func(ctx context.Context, p *pipeline.Pipeline, _ []string) error { return watchQueue(ctx, p, &flags) })
	return cmd
}

func (a *app) onItem(work func(context.Context, *pipeline.Pipeline, *approval.Item) error) func(*cobra.Command, []string) error {
	return a.onPipeline(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
		item, err := p.Approvals.Get(ctx, args[0])
		if err != nil {
			return err
		}
		return work(ctx, p, item)
	})
}

func (a *app) listApprovals(ctx context.Context, p *pipeline.Pipeline, _ []string) error {
	items, err := p.Approvals.List(ctx)
	if err != nil {
		return err
	}
	if a.json || len(items) == 0 {
		return a.report(items, "No call is waiting.")
	}
	rows := [][]string{{"ID", "STATE", "SINCE", "TOOL", "RULES", "CALL"}}
	for _, item := range items {
		rules, what := item.Rules(), item.Arguments.String()
		if terms := terms(item); terms != "" {
			what = terms
		}
		if item.Grant != nil {
			rules = item.Grant.Rules
		}
		if item.Standing != nil {
			rules = item.Standing.Rules
		}
		rows = append(rows, []string{item.ID, string(item.State), clock(item.Created), item.Name(), strings.Join(rules, ","), terminal.Cut(what, 70)})
	}
	return printTable(rows)
}

// terms describes a grant or a standing approval.
func terms(item *approval.Item) string {
	if g := item.Grant; g != nil {
		return fmt.Sprintf("until %s, in %s", clock(g.Expires), g.Workspace)
	}
	if s := item.Standing; s != nil {
		return strings.TrimSuffix(fmt.Sprintf("until %s, %d an hour by %s, when %s", clock(s.Expires), s.PerHour, s.Caller, s.When), ", when ")
	}
	return ""
}

func (a *app) showApproval(_ context.Context, _ *pipeline.Pipeline, item *approval.Item) error {
	state := string(item.State)
	switch {
	case terms(item) != "":
		state += " " + terms(item)
	case item.State == approval.Pending:
		state += " until " + clock(item.Expires)
	case item.Answer != nil:
		state += fmt.Sprintf("; answered by %s (%s) at %s", item.Answer.By, item.Answer.Via, clock(item.Answer.At))
	}
	return a.report(item, "Request   %s: %s\n%s", item.ID, terminal.Line(state), strings.TrimSpace(item.Prompt()))
}

func (a *app) revoke(ctx context.Context, p *pipeline.Pipeline, item *approval.Item) error {
	if err := p.Approvals.Revoke(ctx, item, home.UserName()); err != nil {
		return failed(err)
	}
	item.State = approval.Revoked
	return a.report(item, "Revoked %s.", item.ID)
}
