package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/report"
	"github.com/toolgate/toolgate/internal/report/ainir"
)

func newNormalizeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "normalize DESCRIPTOR CALL TRANSPORT", Short: "Put a call in normal form, with its digests and findings",
		Example: "  toolgate mcp normalize tool.json call.json transport.json --out envelope.json",
	}
	source := addProfileFlag(cmd)
	out := cmd.Flags().String("out", "", "write the envelope to this `file`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := errors.Join(report.Clear(*out, append(args, *source)...), cobra.ExactArgs(3)(cmd, args)); err != nil {
			return a.invalidInput(err)
		}
		e, err := ainir.NormalizeFiles(*source, args[0], args[1], args[2])
		if err == nil && *out != "" {
			err = report.WriteJSON(*out, e)
		}
		if err != nil {
			return a.invalidInput(err)
		}
		lines := []string{"mcp_envelope: " + e.ID, "envelope_sha256: " + e.SHA256}
		for _, finding := range e.Findings {
			lines = append(lines, "  "+finding.String())
		}
		if err := a.printPreflight(e, append(lines, labelled("envelope", *out), nothingRan)...); err != nil || len(e.Findings) == 0 {
			return err
		}
		return exitFailed
	}
	return cmd
}

func newAssessCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "assess DESCRIPTOR CALL TRANSPORT HOST", Short: "Judge one call against a reviewed profile, and run nothing",
		Long: "Judge one call against a reviewed profile, and run nothing.\n\n" +
			"Exit status: 0 passed, 1 refused, 2 invalid, 3 review_required.",
		Example: "  toolgate mcp assess tool.json call.json transport.json host.json --profile review/profile.yaml",
	}
	source := addProfileFlag(cmd)
	dir := cmd.Flags().String("out-dir", "", "write the envelope, the context and the assessment to this `folder`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := ainir.ClearResult(*dir); err != nil {
			return a.invalidInput(err)
		}
		if err := cobra.ExactArgs(4)(cmd, args); err != nil {
			return a.invalidInput(err)
		}
		r := ainir.AssessFiles(*source, args[0], args[1], args[2], args[3])
		if err := r.Save(*dir); err != nil {
			return a.invalidInput(errors.Join(r.Fault, err))
		}
		return a.printAssessment(r, *dir)
	}
	return cmd
}

func (a *app) printAssessment(r *ainir.Result, dir string) error {
	verdict := r.Assessment
	err := a.printPreflight(verdict, "mcp_assessment: "+string(verdict.Status), r.Explain(),
		fmt.Sprint("host_handoff_allowed: ", verdict.HandoffAllowed), "assessment_id: "+verdict.ID,
		labelled("reports", dir), nothingRan, notRuntime)
	switch {
	case r.Fault != nil:
		return errors.New(report.Mask(r.Fault.Error()))
	case verdict.Status == ainir.Refused:
		return exitFailed
	case verdict.Status == ainir.ReviewRequired:
		return exitNeedsHuman
	}
	return err
}
