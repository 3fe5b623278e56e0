package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/report"
	"github.com/toolgate/toolgate/internal/report/pic"
	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/internal/textfile"
)

// A reportCommand is one of the four safety reports, which share their flags and their output.
type reportCommand struct {
	*app
	*cobra.Command
	options         pic.Options
	profile, output string
	keys            []string
	compact, full   bool
	inputs          []*reportInput
}

type reportInput struct {
	pic.File
	flag     string
	optional bool
}

func (a *app) newReportCommand(use, short, example string) *reportCommand {
	r := &reportCommand{app: a, Command: &cobra.Command{Use: use, Short: short, Example: example}}
	r.Long = short + ".\n\nThe report is JSON. Exit status: 0 accepted, 1 blocked, 2 bad input, 3 needs an approval."
	flags := r.Flags()
	flags.StringVar(&r.profile, "profile", string(pic.Development), "development, or production (also called adversarial)")
	flags.StringVarP(&r.output, "output", "o", "", "write the report to this `file`, and print nothing")
	flags.StringArrayVar(&r.keys, "key", nil, "trust the public key in this `file`, beside the policy's keys")
	flags.StringVar(&r.options.Server, "server", "", "the `name` of the server or agent whose pins and review apply")
	flags.StringVar(&r.options.Source, "source", "", "its package or `URL`, where two have that name")
	flags.BoolVar(&r.options.Record, "record", false, "pin what is new, spend approvals and nonces, and write to the ledger")
	return r
}

func (r *reportCommand) input(flag, usage string) *reportInput {
	in := &reportInput{flag: flag}
	r.Flags().StringVar(&in.Name, flag, "", usage)
	r.inputs = append(r.inputs, in)
	return in
}

func (r *reportCommand) addCompactFlags() {
	r.Flags().BoolVar(&r.compact, "compact", false, "give only the verdict and the blockers")
	r.Flags().BoolVar(&r.full, "full", false, "give the whole report (the default)")
}

func (r *reportCommand) runs(check func(context.Context, *pic.Checker) (pic.Report, error)) *cobra.Command {
	r.RunE = func(cmd *cobra.Command, args []string) error {
		checker, err := r.prepare(cmd.Context(), args)
		if err != nil {
			return errors.New(report.Mask(err.Error()))
		}
		answer, err := check(cmd.Context(), checker)
		if err := errors.Join(err, checker.Close()); err != nil {
			return errors.New(report.Mask(err.Error()))
		}
		return r.emit(answer)
	}
	return r.Command
}

func (r *reportCommand) prepare(ctx context.Context, args []string) (_ *pic.Checker, err error) {
	var names []string
	for _, in := range r.inputs {
		names = append(names, in.Name)
	}
	if err := errors.Join(report.Clear(r.output, append(names, r.keys...)...), cobra.NoArgs(r.Command, args)); err != nil {
		return nil, err
	}
	if r.options.Profile, err = pic.ParseProfile(r.profile); err != nil {
		return nil, err
	}
	for _, in := range r.inputs {
		if in.Name != "" {
			in.File, err = pic.ReadFile(in.Name)
		} else if !in.optional {
			err = fmt.Errorf("--%s FILE is required", in.flag)
		}
		if err != nil {
			return nil, err
		}
	}
	state := r.app.options()
	for _, file := range r.keys {
		if file, err = filepath.Abs(file); err != nil {
			return nil, err
		}
		state.KeyFiles = append(state.KeyFiles, file)
	}
	return pic.Open(ctx, state, r.options)
}

func (r *reportCommand) emit(answer pic.Report) error {
	if whole, ok := answer.(interface{ Compact() pic.Report }); ok && r.compact && !r.full {
		answer = whole.Compact()
	}
	data, err := pic.Encode(answer)
	if err == nil && r.output != "" {
		err = report.Write(r.output, data)
	} else if err == nil {
		_, err = os.Stdout.Write(data)
	}
	switch {
	case err != nil || answer.Outcome() == pic.Accepted:
		return err
	case answer.Outcome() == pic.NeedsApproval:
		return exitNeedsHuman
	}
	return exitFailed
}

// newSignCommand makes `mcp sign` or `a2a sign`.
func newSignCommand(short, example string, sign func(pic.File, *signature.Signer) ([]byte, error)) *cobra.Command {
	cmd := &cobra.Command{Use: "sign FILE --key KEY", Short: short, Example: example, Args: cobra.ExactArgs(1)}
	key := cmd.Flags().String("key", "", "an OpenSSH or PEM private key `file`: Ed25519, ECDSA or RSA")
	keyID := cmd.Flags().String("key-id", "", "the signature's `kid` (default the key's fingerprint)")
	output := cmd.Flags().StringP("output", "o", "", "write the signed JSON to this `file`, and print nothing")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *key == "" {
			return errors.New("--key FILE is required")
		}
		f, err := pic.ReadFile(args[0])
		if err != nil {
			return err
		}
		signer, err := openSigningKey(*key)
		if err != nil {
			return err
		}
		signer.KeyID = cmp.Or(*keyID, signer.KeyID)
		signed, err := sign(f, signer)
		if err == nil {
			signed, err = report.Indent(signed)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		} else if *output != "" {
			return textfile.Write(*output, signed, 0o644)
		}
		_, err = os.Stdout.Write(signed)
		return err
	}
	return cmd
}
