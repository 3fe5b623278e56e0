package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/pipeline"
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
	record := cmd.Flags().Bool("record", false, "put a call that needs review in the approval queue, or spend its approval")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := ainir.ClearResult(*dir, args); err != nil {
			return a.invalidInput(err)
		}
		if err := cobra.ExactArgs(4)(cmd, args); err != nil {
			return a.invalidInput(err)
		}
		r := ainir.AssessFiles(*source, args[0], args[1], args[2], args[3])
		if r.Assessment.Status == ainir.ReviewRequired {
			if err := a.settle(cmd.Context(), r, *record); err != nil {
				return a.invalidInput(err)
			}
		}
		if err := r.Save(*dir); err != nil {
			return a.invalidInput(errors.Join(r.Fault, err))
		}
		return a.printAssessment(r, *dir)
	}
	return cmd
}

// settle looks for a person's answer, and says how to get one if there is none.
func (a *app) settle(ctx context.Context, r *ainir.Result, record bool) error {
	options := a.options()
	options.Offline, options.Dry = true, !record
	p, err := pipeline.Open(options)
	if err != nil {
		return err
	}
	cwd, _ := os.Getwd() // without one, no project's policy applies
	d := r.Settle(ctx, p, call.Scene{Cwd: cwd})
	switch {
	case r.Assessment.Status != ainir.ReviewRequired:
	case d.Verdict == call.Ask && d.Ticket == nil:
		notify(d.Reason + " Run again with --record to put it in the approval queue.")
	default:
		notify(d.Message())
	}
	return p.Close()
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
