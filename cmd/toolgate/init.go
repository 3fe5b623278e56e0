package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/setup"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/internal/wiring"
)

func init() {
	commands["init"] = newInitCommand
	commands["uninstall"] = newUninstallCommand
}

// setupFlags are those that init and uninstall share.
type setupFlags struct {
	dryRun, managed   bool
	root, os, program string
}

func (f *setupFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the changes and make none")
	flags.BoolVar(&f.managed, "managed", false, "work on each harness's administrator-level hook file")
	flags.StringVar(&f.root, "root", "", "with --managed: place the files under this `folder`, to deliver them elsewhere")
	flags.StringVar(&f.os, "os", runtime.GOOS, "with --managed: the `system` that the files are for: linux, darwin or windows")
}

func (f *setupFlags) machine(a *app) (setup.Machine, error) {
	m, err := setup.Here(a.invocation())
	switch {
	case err != nil:
	case !slices.Contains([]string{runtime.GOOS, "linux", "darwin", "windows"}, f.os):
		err = fmt.Errorf("--os is %q: choose from linux, darwin, windows", f.os)
	case !f.managed && (f.root != "" || f.program != "" || f.os != runtime.GOOS):
		err = errors.New("--root, --os and --program go with --managed")
	case f.os != runtime.GOOS && f.root == "" && !f.dryRun:
		err = errors.New("files for another system need --root or --dry-run")
	case f.managed:
		m.OS, m.Guard = f.os, wiring.Guard{Program: cmp.Or(f.program, m.Guard.Program), Store: a.store}
	}
	return m, err
}

func newInitCommand(a *app) *cobra.Command {
	var flags setupFlags
	var project bool
	var gate gateFlags
	cmd := &cobra.Command{
		Use:     "init",
		Short:   "Hook the installed agents and wrap their MCP servers",
		Example: "  toolgate init --dry-run\n  toolgate init\n  sudo toolgate init --managed",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			m, err := flags.machine(a)
			if err == nil && flags.os != runtime.GOOS && flags.program == "" {
				err = errors.New("files for another system need --program: toolgate's path on its machines")
			} else if err == nil {
				err = errors.Join(m.Ready(), gate.install(&m.Guard))
			}
			if err != nil {
				return err
			}
			if flags.managed {
				return a.carryOut(flags, func() *setup.Plan { return m.Managed(flags.root, false) })
			}
			if !flags.dryRun {
				if err := tryGuard(cmd.Context(), a, m); err != nil {
					return failed(fmt.Errorf("nothing was changed, because the hooks would deny every call: %w", err))
				}
			}
			return a.carryOut(flags, func() *setup.Plan { return m.Install(project) })
		},
	}
	flags.add(cmd)
	gate.add(cmd)
	cmd.Flags().StringVar(&flags.program, "program", "", "with --managed: toolgate's `path` on the machines that get the files")
	cmd.Flags().BoolVar(&project, "project", false, "also wrap the servers in this project's shared files, such as .mcp.json")
	return cmd
}

// tryGuard also leaves a copy of the policy that stays in force after a later typing error.
func tryGuard(ctx context.Context, a *app, m setup.Machine) error {
	if err := m.TryStore(ctx); err != nil {
		return err
	}
	p, err := a.open()
	if err != nil {
		return err
	}
	_, err = p.Policy.For("")
	return errors.Join(err, p.Close())
}

func newUninstallCommand(a *app) *cobra.Command {
	var flags setupFlags
	cmd := &cobra.Command{
		Use:     "uninstall",
		Short:   "Take toolgate out of the agents' settings; the ledger and the policy stay",
		Example: "  toolgate uninstall",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			m, err := flags.machine(a)
			if err != nil {
				return err
			}
			if flags.managed {
				return a.carryOut(flags, func() *setup.Plan { return m.Managed(flags.root, true) })
			}
			return a.carryOut(flags, m.Uninstall)
		},
	}
	flags.add(cmd)
	return cmd
}

func (a *app) carryOut(flags setupFlags, makePlan func() *setup.Plan) (err error) {
	plan := makePlan()
	if !a.json {
		printPlan(plan, flags.managed && flags.dryRun)
	}
	applied := false
	if len(plan.Changes) > 0 && !flags.dryRun {
		if err := a.confirm("Make these changes?"); err != nil {
			return err
		}
		if !a.yes { // a running agent may have written its settings while the person read
			plan = makePlan()
		}
		err = plan.Apply()
		applied = err == nil
	}
	if a.json {
		err = errors.Join(err, printJSON(struct {
			*setup.Plan
			Applied bool `json:"applied"`
		}{plan, applied}))
	} else if err == nil {
		printOutcome(plan, applied)
	}
	if err != nil {
		return failed(err)
	}
	if len(plan.Problems) > 0 {
		return exitFailed
	}
	return nil
}

func printPlan(plan *setup.Plan, whole bool) {
	if len(plan.Agents) > 0 {
		fmt.Printf("Agents: %s\n", strings.Join(plan.Agents, ", "))
	}
	for _, change := range plan.Changes {
		fmt.Printf("\n%s: %s\n", terminal.Bold.On(terminal.Line(change.Path)), terminal.Line(strings.Join(change.Does, ", ")))
		if whole {
			fmt.Print(terminal.Text(change.Content))
			continue
		}
		for line := range strings.Lines(change.Diff) {
			style := map[byte]terminal.Style{'+': terminal.Green, '-': terminal.Red}[line[0]]
			fmt.Println("  " + cmp.Or(style, terminal.Dim).On(terminal.Cut(terminal.Text(strings.TrimRight(line, "\r\n")), 400)))
		}
	}
	fmt.Println()
	for _, note := range plan.LeftAlone {
		fmt.Println(terminal.Line(fmt.Sprintf("Left alone: %s in %s: %s.", note.Server, note.Path, note.Text)))
	}
	for _, note := range plan.Problems {
		fmt.Println(terminal.Red.On("Not changed:"), terminal.Line(note.Path+": "+note.Text))
	}
}

func printOutcome(plan *setup.Plan, applied bool) {
	switch {
	case applied:
		fmt.Println("Done.")
	case len(plan.Changes) > 0:
		fmt.Println("This was a dry run: nothing was changed.")
		return
	default:
		fmt.Println("There is nothing to change.")
	}
	for _, step := range plan.Next {
		fmt.Println(terminal.Bold.On("Next:"), terminal.Line(step)+".")
	}
}
