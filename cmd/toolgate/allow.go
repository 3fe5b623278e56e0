package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/approval"
	"github.com/toolgate/toolgate/internal/home"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/terminal"
)

func init() {
	commands["allow"] = newAllowCommand
	commands["pause"] = newPauseCommand
	commands["resume"] = newResumeCommand
}

func newAllowCommand(a *app) *cobra.Command {
	var lasts time.Duration
	cmd := &cobra.Command{
		Use:   "allow ID",
		Short: "After a false alarm, write the narrowest exception",
		Long: "Write an exception into the user policy for the rule that stopped a call, or masked or withheld its result:\n" +
			"for that tool, workspace and path, host or program alone. ID is the one in the message, or in `toolgate ledger list`.",
		Example: "  toolgate allow k3f9x2-41\n  toolgate allow k3f9x2-41 --for 15m",
		Args:    cobra.ExactArgs(1),
		RunE: a.onPipeline(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			stopped, err := p.Stopped(ctx, args[0])
			if err != nil {
				return err
			}
			if lasts != 0 {
				return a.grant(ctx, p, stopped, lasts)
			}
			return a.except(ctx, p, args[0], stopped)
		}),
	}
	cmd.Flags().DurationVar(&lasts, "for", 0, "lift a rule that asks for this `duration` only, and leave the policy as it is")
	return cmd
}

func (a *app) except(ctx context.Context, p *pipeline.Pipeline, id string, stopped *approval.Request) error {
	exceptions, err := pipeline.Narrowest(stopped)
	if err != nil {
		return failed(err)
	}
	var lines strings.Builder
	for _, e := range exceptions {
		fmt.Fprintf(&lines, "  - {rule: %s, match: %s}\n", e.Rule, e.Match)
	}
	if err := a.showAndConfirm(terminal.Text(lines.String()), "Add to "+p.Policy.UserPath()+"?"); err != nil {
		return err
	}
	if err := p.Except(ctx, id, exceptions, home.UserName()); err != nil {
		return err
	}
	return a.report(exceptions, "Added to the exceptions in %s:\n%sThe agent can retry now.", p.Policy.UserPath(), lines.String())
}

func (a *app) grant(ctx context.Context, p *pipeline.Pipeline, request *approval.Request, lasts time.Duration) error {
	if err := a.showAndConfirm(request.Prompt(), fmt.Sprintf("Stop asking about this for %s?", lasts)); err != nil {
		return err
	}
	g, err := p.Approvals.Grant(ctx, request, home.UserName(), lasts)
	if err != nil {
		return failed(err)
	}
	return a.report(g, "Lifted %s for %s in %s until %s. To end that sooner: toolgate approvals revoke %s",
		strings.Join(g.Rules, ", "), request.Name(), g.Workspace, clock(g.Expires), g.ID)
}

// clock shows a time as briefly as its distance allows.
func clock(t time.Time) string {
	if t.Local().Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Local().Format(time.TimeOnly)
	}
	return t.Local().Format("2006-01-02 15:04")
}

func newPauseCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "pause DURATION",
		Short: "Record without stopping anything, for a while",
		Long: "Switch your own and your projects' rules to observe mode for up to 24 hours. Calls are still recorded.\n" +
			"An organisation's rules and the integrity checks stay in force.",
		Example: "  toolgate pause 10m",
		Args:    cobra.ExactArgs(1),
		RunE: a.onPipeline(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			lasts, err := time.ParseDuration(args[0])
			if err != nil {
				return fmt.Errorf("%q is not a duration such as 10m or 2h", args[0])
			}
			pause, err := p.Approvals.Pause(ctx, home.UserName(), lasts)
			if err != nil {
				return err
			}
			return a.report(pause, "Paused until %s: calls are recorded, and your rules stop none. To end that sooner: toolgate resume", clock(pause.Until))
		}),
	}
}

func newResumeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "resume", Short: "End a pause", Example: "  toolgate resume", Args: cobra.NoArgs,
		RunE: a.onPipeline(func(ctx context.Context, p *pipeline.Pipeline, _ []string) error {
			was, err := p.Approvals.Resume(ctx, home.UserName())
			if err != nil {
				return err
			}
			message := "Your rules are in force again."
			if !was {
				message = "There was no pause."
			}
			return a.report(map[string]bool{"was_paused": was}, "%s", message)
		}),
	}
}
