package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/report"
	"github.com/toolgate/toolgate/internal/report/ainir"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/rawjson"
)

const (
	nothingRan = "execution_performed: false"
	notRuntime = "production_runtime_ready: false"
)

func addProfileFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("profile", ainir.BuiltIn, "the reviewed profile: a YAML `file`, or the built-in one")
}

// printReport prints a report as JSON, with its secrets masked.
func printReport(v any) error {
	data, err := report.Encode(v)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(data)
	return err
}

// printPreflight prints the report under --json, and otherwise the lines that are not empty.
func (a *app) printPreflight(v any, lines ...string) error {
	if a.json {
		return printReport(v)
	}
	for _, line := range lines {
		if line != "" {
			fmt.Println(terminal.Text(report.Mask(line)))
		}
	}
	return nil
}

// invalidInput ends a preflight command that has no report of its own to give.
func (a *app) invalidInput(fault error) error {
	if a.json {
		fault = errors.Join(fault, printReport(ainir.Unusable(fault).Assessment))
	}
	return errors.New(report.Mask(fault.Error()))
}

func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + ": " + value
}

func newProfileCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "profile [FILE]", Short: "Validate a reviewed profile and the descriptors that it pins",
		Example: "  toolgate mcp profile examples/preflight/profile.yaml", Args: cobra.MaximumNArgs(1),
	}
	source := addProfileFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		v, err := ainir.Validate(append(args, *source)[0])
		if err != nil {
			return a.invalidInput(err)
		}
		whole := struct {
			Profile    rawjson.Value     `json:"profile"`
			Validation *ainir.Validation `json:"validation"`
			Executed   bool              `json:"execution_performed"`
			Ready      bool              `json:"production_runtime_ready"`
		}{Profile: v.File.Value, Validation: v}
		valid := "False"
		if v.Valid {
			valid = "True"
		}
		err = a.printPreflight(whole, "mcp_profile_valid: "+valid, "profile_id: "+string(v.Subject),
			"profile_sha256: "+v.File.Get("profile_sha256").Text(), nothingRan, notRuntime)
		if fault := v.Fault(); fault != nil {
			return errors.New(report.Mask(fault.Error()))
		}
		return err
	}
	return cmd
}

func newProfileInitCommand(a *app) *cobra.Command {
	var starter ainir.Starter
	cmd := &cobra.Command{
		Use: "init DIR --profile-id ID --tool-name NAME", Short: "Write a starter profile, with cases that pass",
		Example: "  toolgate mcp init review --profile-id acme.docs.v1 --tool-name read_page", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			profile, cases, err := starter.Write(args[0])
			if err != nil {
				return a.invalidInput(err)
			}
			return a.printPreflight(map[string]string{"profile": profile, "cases": cases}, "profile: "+profile, "cases: "+cases, nothingRan)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&starter.ProfileID, "profile-id", "", "the profile's `id`")
	flags.StringVar(&starter.Tool, "tool-name", "", "the `name` of its first tool")
	flags.StringVar(&starter.ServerID, "server-id", "", "the server's `id` (default host.ID)")
	flags.StringVar(&starter.ServerOrigin, "server-origin", "", "the server's `origin` (default host+local://ID)")
	flags.StringVar(&starter.Audience, "authorization-audience", "", "the `audience` of its credentials (default the server's id)")
	return cmd
}

func newRehashCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "rehash FILE", Short: "Recompute the digests of an edited profile and of the cases beside it",
		Example: "  toolgate mcp rehash review/profile.yaml", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			changed, err := ainir.Rehash(args[0])
			if err != nil {
				return a.invalidInput(err)
			}
			var lines []string
			for _, file := range changed {
				lines = append(lines, "updated: "+file)
			}
			if len(changed) == 0 {
				lines = []string{"Every digest is up to date."}
			}
			return a.printPreflight(map[string][]string{"updated": changed}, lines...)
		},
	}
}

func newConformanceCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "conformance", Short: "Run a profile's pack of cases, and write JSON and JUnit reports",
		Example: "  toolgate mcp conformance --profile examples/preflight/profile.yaml --out-dir reports", Args: cobra.NoArgs,
	}
	source := addProfileFlag(cmd)
	cases := cmd.Flags().String("cases", "", "the pack's `file` (default cases.yaml beside the profile)")
	dir := cmd.Flags().String("out-dir", "", "the `folder` for the reports (default one under $AINIR_TEMP_ROOT or the temporary folder)")
	cmd.RunE = func(*cobra.Command, []string) error {
		if *dir == "" {
			*dir = filepath.Join(cmp.Or(os.Getenv("AINIR_TEMP_ROOT"), os.TempDir()), "ainir_mcp_tool_call_conformance")
		}
		c, err := ainir.RunPack(*source, *cases, *dir)
		if err != nil {
			return a.invalidInput(err)
		}
		lines := []string{"mcp_conformance: " + string(c.Status), fmt.Sprintf("cases: %d passed=%d failed=%d", c.Count, c.Passed, c.Failed)}
		for _, r := range c.Results {
			if !r.Passed {
				lines = append(lines, "  "+r.ID+": "+r.Notes)
			}
		}
		if err := a.printPreflight(c, append(lines, "reports: "+c.OutputDir, nothingRan)...); err != nil || c.Failed == 0 {
			return err
		}
		return exitFailed
	}
	return cmd
}
