package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/drift"
	"github.com/toolgate/toolgate/internal/lock"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/provenance"
	"github.com/toolgate/toolgate/rawjson"
)

type driftFlags struct {
	serverFlags

	registry, classification string
	strict                   bool
}

func newDriftCommand(a *app) *cobra.Command {
	var f driftFlags
	cmd := &cobra.Command{
		Use:   "drift [flags] (--registry FILE | -- COMMAND... | --url URL)",
		Short: "Fail if a tool is in no bucket or in two, or differs from its review",
		Long: "Check that every tool is in exactly one of real_dispatch, read_only and native_only, and count those that execute.\n" +
			"Without --classification the buckets come from toolgate.lock, and each tool must also have the text that was reviewed.",
		Example: "  toolgate tools drift --registry tools.json --classification buckets.yaml\n  toolgate tools drift -- ./my-server",
		RunE:    func(cmd *cobra.Command, args []string) error { return a.drift(cmd.Context(), &f, args) },
	}
	f.add(cmd)
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&f.registry, "registry", "", "a `file` with a list of names or a tools/list result, in place of a live server")
	flags.StringVar(&f.classification, "classification", "", "a JSON or YAML `file` of buckets (default: those in toolgate.lock)")
	flags.BoolVar(&f.strict, "strict", false, "also fail on stale names, and on tools that look as if they write")
	return cmd
}

func (a *app) drift(ctx context.Context, f *driftFlags, command []string) error {
	listing, err := f.listing(ctx, command)
	if err != nil {
		return err
	}
	var classes provenance.Classification
	var reviewed *lock.Server
	if f.classification != "" {
		classes, err = readAs(f.classification, drift.ReadClassification)
	} else if reviewed, err = a.reviewedServer(listing); err == nil {
		classes = reviewed.Classification()
	}
	if err != nil {
		return err
	}
	report := drift.Check(listing.Items, classes, reviewed)
	if f.strict && len(report.Stale)+len(report.LooksLikeWrite) > 0 {
		report.OK = false
	}
	if err := a.report(report, "%s", describeDrift(&report)); err != nil || report.OK {
		return err
	}
	return exitFailed
}

func (f *driftFlags) listing(ctx context.Context, command []string) (listing *call.Listing, err error) {
	switch live := len(command) > 0 || f.options.URL != ""; {
	case live == (f.registry != ""):
		return nil, errors.New("name the tools in one way: --registry FILE, -- COMMAND or --url URL")
	case live:
		listing, _, err = f.survey(ctx, command)
	case strings.EqualFold(filepath.Ext(f.registry), ".txt"):
		text, err := textfile.Read(f.registry)
		return &call.Listing{Server: f.options.Name, Items: drift.ReadNames(string(text))}, err
	default:
		listing = &call.Listing{Server: f.options.Name}
		listing.Items, err = readAs(f.registry, drift.ReadRegistry)
	}
	return listing, err
}

func readAs[T any](name string, read func(rawjson.Value) (T, error)) (value T, err error) {
	document, err := textfile.ReadDocument(name)
	if err != nil {
		return value, err
	}
	if value, err = read(document); err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return value, err
}

// reviewedServer reads the file as it is in the checkout: CI checks it before anyone accepts it.
func (a *app) reviewedServer(listing *call.Listing) (*lock.Server, error) {
	p, err := a.openDry()
	if err != nil {
		return nil, err
	}
	defer p.Close()
	path, err := lockPath(p)
	if err != nil {
		return nil, err
	}
	file, _, err := lock.Read(path)
	if err != nil {
		return nil, fmt.Errorf("without --classification the buckets come from the lock file: %w", err)
	}
	if listing.Server == "" && len(file.Servers) == 1 {
		return file.Servers[0], nil
	}
	if server := file.Server(listing.Server, listing.Source); server != nil {
		return server, nil
	}
	return nil, failed(fmt.Errorf("%s has no review of %s; draft one with `toolgate tools review`, or name the server with --name",
		path, cmp.Or(strings.TrimSpace(listing.Server+" "+listing.Source), "this server")))
}

func describeDrift(r *drift.Report) string {
	verdict := "FAILED"
	if r.OK {
		verdict = "ok"
	}
	lines := []string{fmt.Sprintf("%s: %d executing (real_dispatch + read_only)", verdict, r.Executing)}
	add := func(what string, names []string) {
		if len(names) > 0 {
			lines = append(lines, "  "+what+": "+terminal.Line(strings.Join(names, ", ")))
		}
	}
	add("in no bucket", r.Unclassified)
	add("in two buckets", r.Duplicated)
	add("changed since the review", r.Changed)
	add("classified, but not exposed", r.Stale)
	add("filed as not writing, but looks as if it writes", r.LooksLikeWrite)
	return strings.Join(lines, "\n")
}
