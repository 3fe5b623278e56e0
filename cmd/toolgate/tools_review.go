package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/adapter/a2a"
	"github.com/toolgate/toolgate/internal/adapter/mcp"
	"github.com/toolgate/toolgate/internal/home"
	"github.com/toolgate/toolgate/internal/lock"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/report/ainir"
	"github.com/toolgate/toolgate/rawjson"
)

type reviewFlags struct {
	serverFlags

	profile, key string
	agent, card  string
	scopes       []string
}

// A reviewReport is what `tools review` did.
type reviewReport struct {
	File     string   `json:"file"`
	Drafted  []string `json:"drafted"`
	Signed   bool     `json:"signed"`
	Accepted bool     `json:"accepted"`
}

func newReviewCommand(a *app) *cobra.Command {
	var f reviewFlags
	cmd := &cobra.Command{
		Use:   "review [flags] [-- COMMAND... | --url URL | --a2a NAME=URL | --profile FILE]",
		Short: "Draft toolgate.lock from a live server; alone, accept or sign the file",
		Long: "With a server, draft what each of its tools may do into toolgate.lock, keeping earlier edits.\n" +
			"Read the draft and correct it. It counts once you accept it on this machine (run this command\n" +
			"without a server, or add --yes), or once a key that the policy trusts has signed it (--key).",
		Example: "  toolgate tools review -- npx -y @modelcontextprotocol/server-filesystem .\n" +
			"  toolgate tools review --a2a billing=https://billing.example.com\n" +
			"  toolgate tools review --profile profile.yaml --name workspace\n  toolgate tools review\n  toolgate tools review --key ~/.ssh/id_ed25519",
		RunE: a.onPipeline(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			return a.review(ctx, p, &f, args)
		}),
	}
	f.add(cmd)
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&f.profile, "profile", "", "take the contracts from an AiNIR profile `file` in place of a live server")
	flags.StringVar(&f.agent, "a2a", "", "review the cards of an A2A agent, given as `NAME=URL` as for serve")
	flags.StringVar(&f.card, "card", "", "the `URL` of that agent's card, if it lies elsewhere")
	flags.StringArrayVar(&f.scopes, "scope", nil, "a `pattern` of the paths that new tools may touch (default: the server's folders, or ./**)")
	flags.StringVar(&f.key, "key", "", "sign the file with this private key `file`")
	return cmd
}

// lockPath returns the lock file that applies here, or where a new one belongs.
func lockPath(p *pipeline.Pipeline) (string, error) {
	scene := here()
	_, err := p.PolicyFor(scene)
	path, _ := p.Locks.Find(cmp.Or(scene.Workspace, scene.Cwd))
	return path, err
}

func (a *app) review(ctx context.Context, p *pipeline.Pipeline, f *reviewFlags, command []string) error {
	path, err := lockPath(p)
	if err != nil {
		return err
	}
	drafting := len(command) > 0 || f.options.URL != "" || f.profile != "" || f.agent != ""
	file, document, err := lock.Read(path)
	if drafting && errors.Is(err, fs.ErrNotExist) {
		file = &lock.File{Version: 1}
	} else if err != nil {
		return err
	}
	report := reviewReport{File: path}
	if drafting {
		if report.Drafted, err = f.draft(ctx, p, file, command, filepath.Dir(path)); err != nil {
			return err
		}
		if document, err = rawjson.From(file); err != nil {
			return err
		}
	}
	if report.Signed = f.key != ""; report.Signed {
		if document, err = signLock(document, f.key); err != nil {
			return err
		}
	}
	if drafting || report.Signed {
		if document, err = lock.Write(path, document); err != nil {
			return err
		}
	}
	if report.Accepted = a.yes || !drafting && !report.Signed; report.Accepted {
		if err := a.showAndConfirm("", "Hold calls on this machine to "+path+"?"); err != nil {
			return err
		}
		if err := p.Locks.Accept(ctx, path, document, home.UserName()); err != nil {
			return err
		}
	}
	return a.report(report, "%s", report.describe(drafting))
}

func (r *reviewReport) describe(drafted bool) string {
	var lines []string
	if drafted {
		lines = append(lines, fmt.Sprintf("Wrote %s. New or changed: %s.", r.File, cmp.Or(strings.Join(r.Drafted, ", "), "nothing")))
	}
	if r.Signed {
		lines = append(lines, "Signed "+r.File+". It counts wherever the policy lists this key under `keys`.")
	}
	if r.Accepted {
		lines = append(lines, "Accepted "+r.File+" on this machine.")
	} else if !r.Signed {
		lines = append(lines, "Read and correct it. Then accept it with `toolgate tools review`, or sign it with `toolgate tools review --key FILE`.")
	}
	return strings.Join(lines, "\n")
}

func (f *reviewFlags) draft(ctx context.Context, p *pipeline.Pipeline, file *lock.File, command []string, dir string) ([]string, error) {
	if len(f.scopes) == 0 {
		f.scopes = lock.ScopesFor(command, dir)
	}
	if f.profile != "" {
		profile, err := ainir.Load(f.profile)
		if err != nil {
			return nil, err
		}
		return file.UpdateFromProfile(profile, f.options.Name, f.scopes), nil
	}
	listing, version, err := f.offer(ctx, p, command)
	if err != nil {
		return nil, err
	}
	drafts := make([]*lock.Contract, len(listing.Items))
	for i := range listing.Items {
		drafts[i] = lock.Draft(&listing.Items[i], p.Inspect(&listing.Items[i]), f.scopes)
		drafts[i].Version = version
	}
	return file.Update(listing.Server, listing.Source, drafts), nil
}

// offer returns what the live server or agent offers, with the version that it claims.
func (f *reviewFlags) offer(ctx context.Context, p *pipeline.Pipeline, command []string) (*call.Listing, string, error) {
	if f.agent == "" {
		return f.survey(ctx, command)
	} else if len(command) > 0 || f.options.URL != "" {
		return nil, "", errors.New("review one thing at a time: --a2a, --url or a command")
	}
	urls, err := namedValues("--a2a NAME=URL", []string{f.agent})
	if err != nil {
		return nil, "", err
	}
	agent := a2a.Agent{Card: f.card}
	for name, url := range urls {
		agent.Name, agent.URL = name, url
	}
	if agent.Header, err = mcp.ParseHeaders(f.headers); err != nil {
		return nil, "", err
	}
	set, err := p.PolicyFor(here())
	if err != nil {
		return nil, "", err
	}
	keys, err := p.Keys(set)
	if err != nil {
		return nil, "", err
	}
	return a2a.Survey(ctx, agent, keys)
}

func (f *serverFlags) survey(ctx context.Context, command []string) (*call.Listing, string, error) {
	proxy, err := f.proxy(command)
	if err != nil {
		return nil, "", err
	}
	return proxy.Survey(ctx)
}

func signLock(document rawjson.Value, keyFile string) (rawjson.Value, error) {
	signer, err := openSigningKey(keyFile)
	if err != nil {
		return document, err
	}
	edit, err := signer.SignMember(document, "signature")
	if err != nil {
		return document, err
	}
	return document.Edited(edit)
}
