package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/approval"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/internal/textfile"
)

func newLedgerVerifyCommand(a *app) *cobra.Command {
	var checkpoints []string
	options := ledger.VerifyOptions{Check: approval.CheckEntry}
	cmd := &cobra.Command{
		Use: "verify [EXPORT]", Short: "Check that no entry was changed, removed or reordered", Args: cobra.MaximumNArgs(1),
		Example: "  toolgate ledger verify\n  toolgate ledger verify --checkpoint monday.checkpoint\n  toolgate ledger verify ledger.jsonl",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			for _, file := range checkpoints {
				checkpoint, err := readCheckpoint(file)
				if err != nil {
					return err
				}
				options.Checkpoints = append(options.Checkpoints, checkpoint)
			}
			var report *ledger.Report
			if len(args) > 0 {
				report, err = verifyExport(args[0], options)
			} else {
				report, err = a.verifyStore(cmd.Context(), options)
			}
			if err != nil {
				return err
			}
			return a.printVerification(report)
		},
	}
	cmd.Flags().StringArrayVar(&checkpoints, "checkpoint", nil, "a checkpoint `file` that the ledger must still agree with; may be repeated")
	cmd.Flags().StringVar(&options.Key, "key", "", "the public `key` that must have signed the checkpoints or the export")
	return cmd
}

func readCheckpoint(file string) (*ledger.Checkpoint, error) {
	text, err := textfile.Read(file)
	if err != nil {
		return nil, err
	}
	checkpoint, err := ledger.ParseCheckpoint(string(text))
	if errors.Is(err, ledger.ErrBadSignature) {
		return nil, failed(fmt.Errorf("%s: %w", file, err))
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return checkpoint, nil
}

func (a *app) verifyStore(ctx context.Context, options ledger.VerifyOptions) (report *ledger.Report, err error) {
	use := toRead
	if len(options.Checkpoints) > 0 {
		use = toSign
	} else if options.Key != "" {
		return nil, errors.New("--key needs something signed: add --checkpoint, or name an export")
	}
	err = a.withLedger(ctx, use, func(l openLedger) error {
		report, err = l.Verify(ctx, options)
		return err
	})
	return report, err
}

func verifyExport(name string, options ledger.VerifyOptions) (report *ledger.Report, err error) {
	file := os.Stdin
	if name != "-" {
		if file, err = os.Open(name); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	m := newMeter()
	defer m.clear()
	if report, err = ledger.VerifyExport(textfile.NewReader(file), options, m.show); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return report, nil
}

func (a *app) printVerification(r *ledger.Report) (err error) {
	if !r.OK {
		err = exitFailed
	}
	if a.json {
		return cmp.Or(printJSON(r), err)
	}
	if r.OK {
		fmt.Printf("%s The ledger verifies. Entries: %d, streams: %d, approvals: %d, redacted: %d, pruned: %d.\n",
			terminal.Green.On("ok"), r.Entries, r.Streams, r.Approvals, r.Redacted, r.Pruned)
	} else {
		fmt.Println(terminal.Red.On("FAILED"), "The ledger does not verify. The first bad entry comes first.")
	}
	for _, problem := range r.Problems {
		fmt.Println("  " + terminal.Line(problem.String()))
	}
	for _, note := range r.Notes {
		fmt.Println("  note: " + terminal.Line(note))
	}
	if r.OK && r.Key != "" {
		fmt.Println("  signed by " + terminal.Line(r.Key))
	}
	return err
}

// writeOutput gives a command's output to the file that it names, or else to standard output.
func writeOutput(args []string, write func(*os.File) error) error {
	if len(args) == 0 || args[0] == "-" {
		return write(os.Stdout)
	}
	file, err := os.OpenFile(args[0], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s exists, and may be evidence: choose another name", args[0])
	} else if err != nil {
		return err
	}
	if err = cmp.Or(write(file), file.Sync(), file.Close()); err != nil {
		os.Remove(args[0])
	}
	return err
}

func newLedgerExportCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "export [FILE]", Short: "Write the whole ledger as JSON Lines that verify without the store", Args: cobra.MaximumNArgs(1),
		Example: "  toolgate ledger export ledger.jsonl\n  toolgate ledger export | jq 'select(.decision == \"deny\")'",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withLedger(cmd.Context(), toSign, func(l openLedger) error {
				return writeOutput(args, func(out *os.File) error { return l.Export(cmd.Context(), out) })
			})
		},
	}
}

func newLedgerCheckpointCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "checkpoint [FILE]", Short: "Sign where the ledger ends now; keep the result elsewhere", Args: cobra.MaximumNArgs(1),
		Example: "  toolgate ledger checkpoint monday.checkpoint\n  toolgate ledger verify --checkpoint monday.checkpoint",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withLedger(cmd.Context(), toWrite, func(l openLedger) error {
				checkpoint, err := l.Checkpoint(cmd.Context())
				if err != nil {
					return err
				}
				if len(args) > 0 || !a.json {
					err = writeOutput(args, func(out *os.File) error {
						_, err := out.WriteString(checkpoint.Note)
						return err
					})
				}
				if err == nil && a.json {
					err = printJSON(checkpoint)
				}
				return err
			})
		},
	}
}
