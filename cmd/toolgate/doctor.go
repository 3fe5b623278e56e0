package main

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/setup"
	"github.com/toolgate/toolgate/internal/terminal"
)

func init() { commands["doctor"] = newDoctorCommand }

func newDoctorCommand(a *app) *cobra.Command {
	var repair bool
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Prove that toolgate is on: run each installed hook, and list how each MCP server is guarded",
		Example: "  toolgate doctor\n  toolgate doctor --repair",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			m, err := setup.Here(a.invocation())
			if err != nil {
				return err
			}
			report := m.Doctor(cmd.Context(), repair)
			if a.json {
				err = printJSON(report)
			} else {
				err = printHealth(report)
			}
			if err == nil && !report.OK {
				return exitFailed
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&repair, "repair", false, "set a damaged store aside, start a new one and record the gap")
	return cmd
}

func printHealth(report *setup.Report) error {
	styles := map[setup.Health]terminal.Style{setup.Healthy: terminal.Green, setup.Warning: terminal.Yellow, setup.Failed: terminal.Red}
	for _, check := range report.Checks {
		detail := strings.ReplaceAll(terminal.Text(check.Detail), "\n", "\n         ")
		fmt.Printf("%s  %s: %s\n", styles[check.State].On(fmt.Sprintf("%-7s", check.State)), check.Subject, detail)
	}
	if len(report.Servers) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSERVER\tGUARD\tAGENT\tFILE")
	for _, s := range report.Servers {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", terminal.Line(s.Name), s.State, s.Agent, terminal.Line(s.Path))
	}
	return table.Flush()
}
