package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/approval"
	"github.com/toolgate/toolgate/internal/home"
	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/sshkey"
	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/rawjson"
)

type answerFlags struct {
	approved               bool
	key, reason, out, when string
	grantFor, validFor     time.Duration
	standing               time.Duration
	perHour                int

	signer *sshkey.Signer
}

func newAnswerCommand(a *app, approved bool) *cobra.Command {
	f := answerFlags{approved: approved}
	cmd := &cobra.Command{
		Use: "deny (ID | REQUEST-FILE)", Short: "Refuse a held call", Args: cobra.ExactArgs(1),
		Example: "  toolgate approvals deny ID --reason 'Use the staging database.'",
		RunE: func(cmd *cobra.Command, args []string) error {
			info, err := os.Stat(args[0])
			isFile := err == nil && info.Mode().IsRegular()
			if err := f.check(isFile, cmd.Flags().Changed("per-hour")); err != nil {
				return err
			}
			if isFile {
				return a.answerFile(args[0], &f)
			}
			return a.onItem(func(ctx context.Context, p *pipeline.Pipeline, item *approval.Item) error {
				return a.answer(ctx, p, item, &f)
			})(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.key, "key", "", keyFlagUsage+", to answer as a second person")
	flags.StringVar(&f.reason, "reason", "", "a `text` for the record; with a denial, the agent is told it")
	flags.StringVar(&f.out, "out", "", "the `file` for the signed answer to a request file (default: standard output)")
	if !approved {
		return cmd
	}
	cmd.Use, cmd.Short = "approve (ID | REQUEST-FILE)", "Let a held call run once, when the agent retries it"
	cmd.Example = "  toolgate approvals approve ID\n  toolgate approvals approve ID --for 15m\n  toolgate approvals approve ID --key ~/.ssh/id_ed25519\n" +
		"  toolgate approvals approve request.json --key ~/.ssh/id_ed25519 --out answer.json\n" +
		"  toolgate approvals approve ID --key ~/.ssh/id_ed25519 --standing 720h --per-hour 20 --when 'args.amount < 100'"
	flags.DurationVar(&f.grantFor, "for", 0, "lift the rule for this tool in this workspace for a `duration`")
	flags.DurationVar(&f.validFor, "expires", 0, "the `duration` within which the retry must come (default 15m, or 1h if signed)")
	flags.DurationVar(&f.standing, "standing", 0, "sign a standing approval of this caller, tool and pin, which lasts this `duration`")
	flags.IntVar(&f.perHour, "per-hour", 10, "the `number` of calls an hour under a standing approval")
	flags.StringVar(&f.when, "when", "", "a CEL `condition` on the calls under a standing approval")
	cmd.MarkFlagsMutuallyExclusive("for", "key")
	cmd.MarkFlagsMutuallyExclusive("for", "standing", "expires")
	return cmd
}

// check refuses the flags that would have no effect, since whoever gave them counts on one.
func (f *answerFlags) check(isFile, perHourGiven bool) error {
	switch {
	case f.standing == 0 && (f.when != "" || perHourGiven):
		return errors.New("--when and --per-hour belong to a standing approval: add --standing DURATION")
	case f.out != "" && !isFile:
		return errors.New("--out is for the answer to a request file; make one with `toolgate approvals show ID --json`")
	case f.key != "" && len(secrets.Find([]byte(f.reason+"\n"+f.when))) > 0:
		return errors.New("--reason or --when holds a secret, and what is signed goes into the ledger as it is")
	}
	return nil
}

func (a *app) answer(ctx context.Context, p *pipeline.Pipeline, item *approval.Item, f *answerFlags) error {
	if f.grantFor != 0 {
		return a.grant(ctx, p, &item.Request, f.grantFor)
	}
	if f.approved {
		if err := a.showAndConfirm(item.Prompt(), f.question()); err != nil {
			return err
		}
	}
	given, err := f.give(ctx, p, item)
	if err != nil {
		return err
	}
	return a.reportAnswer(given)
}

func (f *answerFlags) question() string {
	if f.standing != 0 {
		return fmt.Sprintf("Approve up to %d calls an hour to this tool, %s, for %s?", f.perHour, cmp.Or(f.when, "whatever their arguments"), f.standing)
	}
	return "Approve?"
}

// give answers a request in the queue, and returns what stands there afterwards.
func (f *answerFlags) give(ctx context.Context, p *pipeline.Pipeline, item *approval.Item) (*approval.Item, error) {
	if f.key != "" || f.standing != 0 {
		signed, err := f.sign(&item.Request)
		if err != nil {
			return nil, err
		}
		return take(ctx, p, signed)
	}
	answer := &approval.Answer{Approved: f.approved, By: home.UserName(), Via: approval.ViaTerminal, Reason: f.reason}
	if f.validFor != 0 {
		answer.Expires = time.Now().UTC().Add(f.validFor)
	}
	if err := p.Answer(ctx, item, answer); err != nil {
		return nil, failed(err)
	}
	return p.Approvals.Get(ctx, item.ID)
}

func (f *answerFlags) sign(request *approval.Request) (_ *approval.Signed, err error) {
	switch {
	case f.key == "":
		return nil, errors.New("this answer must be signed: add --key FILE")
	case f.signer == nil:
		if f.signer, err = openSSHKey(f.key); err != nil {
			return nil, err
		}
	}
	if f.standing != 0 {
		return approval.SignStanding(f.signer, request, f.when, f.perHour, f.standing)
	}
	return approval.Sign(f.signer, request, f.approved, f.reason, cmp.Or(f.validFor, approval.SignedValidFor))
}

func take(ctx context.Context, p *pipeline.Pipeline, signed *approval.Signed) (*approval.Item, error) {
	id, err := p.TakeSigned(ctx, signed)
	if err != nil {
		return nil, failed(err)
	}
	return p.Approvals.Get(ctx, id)
}

func (a *app) reportAnswer(item *approval.Item) error {
	switch {
	case item.Standing != nil:
		return a.report(item, "Standing approval %s for %s is in force %s.", item.ID, item.Name(), terms(item))
	case item.Answer.Approved:
		return a.report(item, "Approved %s as %s. It runs once, if the agent retries it before %s.", item.ID, item.Answer.By, clock(item.Answer.Expires))
	}
	return a.report(item, "Denied %s.", item.ID)
}

// answerFile signs an answer to a request from another machine. It needs no store and no policy.
func (a *app) answerFile(name string, f *answerFlags) error {
	var request approval.Request
	if err := decodeFile(name, &request); err != nil {
		return err
	}
	if request.ID == "" || request.Digest == "" {
		return fmt.Errorf("%s is not a request; make one with `toolgate approvals show ID --json`", name)
	}
	if f.approved {
		if err := a.showAndConfirm(request.Prompt(), f.question()); err != nil {
			return err
		}
	}
	signed, err := f.sign(&request)
	if err != nil {
		return err
	}
	if f.out == "" {
		return printJSON(signed)
	}
	text, err := rawjson.From(signed)
	if err == nil {
		err = textfile.Write(f.out, append(text.Raw(), '\n'), 0o644)
	}
	if err != nil {
		return err
	}
	return a.report(signed, "Wrote %s. On the maker's machine: toolgate approvals import %[1]s", f.out)
}

func decodeFile(name string, into any) error {
	document, err := textfile.ReadDocument(name)
	if err != nil {
		return err
	}
	if err := document.Decode(into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func newImportCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "import ANSWER-FILE", Short: "Take an answer that a checker signed on another machine",
		Example: "  toolgate approvals import answer.json", Args: cobra.ExactArgs(1),
		RunE: a.onPipeline(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			var signed approval.Signed
			if err := decodeFile(args[0], &signed); err != nil {
				return err
			}
			if signed.Signature == "" {
				return fmt.Errorf("%s is not a signed answer; a checker makes one with `toolgate approvals approve REQUEST-FILE --key FILE`", args[0])
			}
			item, err := take(ctx, p, &signed)
			if err != nil {
				return err
			}
			return a.reportAnswer(item)
		}),
	}
}
