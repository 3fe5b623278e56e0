package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	wire "github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/adapter/acs"
	"github.com/toolgate/toolgate/internal/remote"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/trace"
	"github.com/toolgate/toolgate/internal/wiring"
)

func init() { commands[trace.SenderCommand] = newSendTracesCommand }

// gateFlags name a remote Guardian for `hook` and `run`.
type gateFlags struct {
	remote.Options

	key string
}

func (f *gateFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.URL, "guardian", "", "the `URL` of an ACS Guardian that must agree to each call too (default $TOOLGATE_GUARDIAN)")
	flags.StringVar(&f.key, "acs-key", "", "the key shared with the Guardian, as `ID=FILE` (default $TOOLGATE_ACS_KEY)")
	flags.BoolVar(&f.RefuseModelWritten, "refuse-model-written", false, "deny a call unless the Guardian's edits are known to be written by rules")
}

// install checks the flags, and adds them to the lines that `init` writes.
func (f *gateFlags) install(guard *wiring.Guard) error {
	if err := f.read(); err != nil || f.URL == "" {
		return err
	}
	id, file, _ := strings.Cut(f.key, "=")
	path := strings.TrimPrefix(file, "raw:")
	absolute, err := filepath.Abs(path)
	guard.Guardian, guard.ACSKey, guard.RefuseModelWritten = f.URL, id+"="+strings.TrimSuffix(file, path)+absolute, f.RefuseModelWritten
	return err
}

func (f *gateFlags) read() error {
	if f.URL = cmp.Or(f.URL, os.Getenv("TOOLGATE_GUARDIAN")); f.URL == "" {
		if f.key != "" || f.RefuseModelWritten {
			return errors.New("--acs-key and --refuse-model-written need --guardian URL")
		}
		return nil
	}
	if _, err := wire.HTTP(f.URL, nil); err != nil {
		return err
	}
	f.key = cmp.Or(f.key, os.Getenv("TOOLGATE_ACS_KEY"))
	clients, err := parseACSKeys([]string{f.key})
	for id, c := range clients {
		f.Key, err = acs.ReadKey(id, c.File, c.Raw)
	}
	return err
}

// An openGate is what `hook` and `run` send their calls to.
type openGate struct {
	call.Gate

	records store.Records
	close   func() error
	tracer  *trace.Tracer
}

func (g *openGate) Close() error {
	g.tracer.Close(0)
	return g.close()
}

func (a *app) gate(f *gateFlags) (*openGate, error) {
	if err := f.read(); err != nil {
		return nil, err
	}
	p, err := a.open()
	if err != nil {
		return nil, err
	}
	gate := &openGate{Gate: p, records: p.Store, close: p.Close, tracer: trace.Watch(p, notify)}
	if f.URL != "" {
		both, err := remote.New(p, f.Options)
		if err != nil {
			return nil, errors.Join(err, p.Close())
		}
		gate.Gate, gate.close = both, both.Close
	}
	return gate, nil
}

func newSendTracesCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     trace.SenderCommand,
		Short:   "Send the traces that hooks have left for a collector; they start this by themselves",
		Example: "  OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4318 toolgate send-traces",
		Args:    cobra.NoArgs,
		Hidden:  true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := a.stateDir()
			if err != nil {
				return err
			}
			if err := trace.Deliver(cmd.Context(), dir); err != nil {
				return failed(err)
			}
			return nil
		},
	}
}
