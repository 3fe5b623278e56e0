package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/home"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/terminal"
)

func init() { commands["tools"] = newToolsCommand }

func newToolsCommand(a *app) *cobra.Command {
	return group("tools", "Pinned tools, their changes, their review and the gate on their surface",
		"  toolgate tools list\n  toolgate tools diff github\n  toolgate tools accept github",
		&cobra.Command{
			Use: "list [SERVER[/TOOL]]", Short: "List the tools that servers have offered, and how each stands",
			Example: "  toolgate tools list --json", Args: cobra.MaximumNArgs(1), RunE: a.onTools(a.listTools),
		},
		&cobra.Command{
			Use: "diff [SERVER[/TOOL]]", Short: "Show the old and new text of changed and blocked tools",
			Example: "  toolgate tools diff github/create_issue", Args: cobra.MaximumNArgs(1), RunE: a.onTools(a.diffTools),
		},
		&cobra.Command{
			Use: "accept SERVER[/TOOL]", Short: "Accept all of a server's clean changes, or one tool's text",
			Long: "With a server, accept every change that no rule objects to.\n" +
				"With a tool, accept its text even if it was withheld: read it first with `toolgate tools diff`.",
			Example: "  toolgate tools accept github\n  toolgate tools accept github/create_issue", Args: cobra.ExactArgs(1), RunE: a.onTools(a.acceptTools),
		},
		newReviewCommand(a), newDriftCommand(a),
	)
}

// here is the scene of a command that a person runs.
func here() *call.Scene {
	cwd, _ := os.Getwd() // without one, no project's files apply
	return &call.Scene{Cwd: cwd}
}

// A selection is the tools that an argument names.
type selection struct {
	tools   []*pipeline.Tool
	oneTool bool
}

func (a *app) onTools(work func(context.Context, *pipeline.Pipeline, selection) error) func(*cobra.Command, []string) error {
	return a.onPipeline(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
		tools, err := p.Tools(ctx, here())
		if err != nil {
			return err
		}
		if len(args) == 0 {
			return work(ctx, p, selection{tools: tools})
		}
		tools = slices.DeleteFunc(tools, func(t *pipeline.Tool) bool { return t.Server != args[0] && t.FullName() != args[0] })
		if len(tools) == 0 {
			return fmt.Errorf("no server or tool is called %q; see `toolgate tools list`", args[0])
		}
		return work(ctx, p, selection{tools, tools[0].Server != args[0]})
	})
}

func (a *app) listTools(_ context.Context, _ *pipeline.Pipeline, s selection) error {
	if a.json || len(s.tools) == 0 {
		return a.report(s.tools, "No server has offered a tool yet. Guard one with `toolgate run -- COMMAND`.")
	}
	rows := [][]string{{"SERVER", "TOOL", "STATE", "CAPABILITIES", ""}}
	for _, t := range s.tools {
		rows = append(rows, []string{t.Server, t.Name, string(t.State), strings.Trim(fmt.Sprint(t.Capabilities), "[]"), cmp.Or(t.Reason, t.Note)})
	}
	return printTable(rows)
}

func (a *app) diffTools(_ context.Context, p *pipeline.Pipeline, s selection) error {
	type change struct {
		*pipeline.Tool
		Diff string `json:"diff"`
	}
	var changes []change
	for _, t := range s.tools {
		if t.Offered != nil {
			changes = append(changes, change{t, p.Diff(t)})
		}
	}
	if a.json || len(changes) == 0 {
		return a.report(changes, "Nothing has changed.")
	}
	for _, c := range changes {
		fmt.Print(describeChange(c.Tool, c.Diff))
	}
	return nil
}

func describeChange(t *pipeline.Tool, diff string) string {
	var out strings.Builder
	out.WriteString(terminal.Bold.On(terminal.Line(strings.TrimSpace(fmt.Sprintf("%s: %s. %s", t.FullName(), t.State, t.Reason)))) + "\n")
	for line := range strings.Lines(terminal.Text(diff)) {
		if style, ok := map[byte]terminal.Style{'+': terminal.Green, '-': terminal.Red}[line[0]]; ok {
			line = style.On(line)
		}
		out.WriteString(line)
	}
	return out.String()
}

func (a *app) acceptTools(ctx context.Context, p *pipeline.Pipeline, s selection) error {
	var taken, left []*pipeline.Tool
	var shown string
	for _, t := range s.tools {
		if t.Offered != nil && (s.oneTool || t.Clean()) {
			taken, shown = append(taken, t), shown+describeChange(t, p.Diff(t))
		} else if t.Offered != nil {
			left = append(left, t)
		}
	}
	if len(taken) > 0 {
		if err := a.showAndConfirm(shown, "Accept?"); err != nil {
			return err
		}
	}
	var outcome struct {
		Accepted []string `json:"accepted"`
		Left     []string `json:"left"`
	}
	var lines []string
	for _, t := range taken {
		if err := p.Accept(ctx, t, home.UserName()); err != nil {
			return failed(err)
		}
		outcome.Accepted, lines = append(outcome.Accepted, t.FullName()), append(lines, "Accepted "+terminal.Line(t.FullName())+".")
	}
	for _, t := range left {
		why := cmp.Or(t.Reason, "It is reviewed in toolgate.lock; see `toolgate tools review`.")
		outcome.Left, lines = append(outcome.Left, t.FullName()), append(lines, terminal.Line("Left "+t.FullName()+" "+string(t.State)+". "+why))
	}
	if err := a.report(outcome, "%s", cmp.Or(strings.Join(lines, "\n"), "Nothing has changed.")); err != nil || len(left) == 0 {
		return err
	}
	return exitFailed
}
