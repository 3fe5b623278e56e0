package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/home"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/snapshot"
	"github.com/toolgate/toolgate/internal/terminal"
)

func init() { commands["undo"] = newUndoCommand }

func newUndoCommand(a *app) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:     "undo ID",
		Short:   "Put back the files that a guarded call changed",
		Long:    "Restore the files that a call wrote or deleted. What that replaces is saved first, so an undo can be undone.",
		Example: "  toolgate ledger list\n  toolgate undo k3f9x2-41",
		Args:    cobra.ExactArgs(1),
		RunE: a.onPipeline(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			return a.undo(ctx, p, args[0], force)
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "also overwrite changes that were made after the call")
	return cmd
}

func (a *app) undo(ctx context.Context, p *pipeline.Pipeline, id string, force bool) error {
	entry, err := p.Ledger.Get(ctx, id)
	if err != nil {
		return err
	}
	plan, err := p.PlanUndo(entry)
	if err != nil {
		return failed(err)
	}
	unsaved := pathLines("not saved, and so not undone: ", plan.Unsaved)
	if len(plan.Restore)+len(plan.Remove) == 0 {
		if unsaved != "" {
			return failed(fmt.Errorf("%s cannot be undone:\n%s", id, strings.TrimSuffix(unsaved, "\n")))
		}
		return a.report(plan, "The files are already as they were before %s.", id)
	}
	if plan.MayLose && !force {
		return failed(fmt.Errorf("nothing was changed, because the call may have moved something that was not saved, and the undo would take its only copy:\n%s"+
			"Move it back by hand, or add --force; what the undo replaces is saved first", pathLines("", plan.Unsaved)))
	}
	if len(plan.Conflicts) > 0 && !force {
		why := "have changed since the call"
		if plan.Unobserved {
			why = "may have changed since the call, whose end toolgate did not see"
		}
		return failed(fmt.Errorf("nothing was changed, because these files %s:\n%sAdd --force to overwrite them; they are saved first", why, pathLines("", plan.Conflicts)))
	}
	changes := pathLines("restore ", plan.Restore) + pathLines("remove  ", plan.Remove) + unsaved
	if err := a.showAndConfirm(changes, "Undo "+id+"?"); err != nil {
		return err
	}
	undone, err := p.Undo(ctx, entry, plan, home.UserName())
	if err != nil {
		return failed(err)
	}
	return a.report(struct {
		Entry string `json:"entry"`
		*snapshot.Undo
	}{undone, plan}, "%sUndid %s. To take that back: toolgate undo %s", changes, id, undone)
}

func pathLines(verb string, paths []string) string {
	var lines strings.Builder
	for _, path := range paths {
		fmt.Fprintf(&lines, "  %s%s\n", verb, terminal.Line(path))
	}
	return lines.String()
}
