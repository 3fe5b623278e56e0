package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/terminal"
)

func (a *app) options() pipeline.Options {
	return pipeline.Options{Home: a.home, Policy: a.policy, Store: a.store, Lock: a.lock, Notify: a.notify, Strict: a.strict, Progress: a.progress}
}

func notify(message string) {
	fmt.Fprintln(os.Stderr, "toolgate:", terminal.Text(secrets.Hide(message)))
}

// notify also keeps the last message, for a hook, whose standard error nobody sees.
func (a *app) notify(message string) {
	a.notice.Store(&message)
	notify(message)
}

func (a *app) open() (*pipeline.Pipeline, error) { return pipeline.Open(a.options()) }

// openDry opens a pipeline that records and creates nothing.
func (a *app) openDry() (*pipeline.Pipeline, error) {
	options := a.options()
	options.Dry = true
	return pipeline.Open(options)
}

// with runs a command's work on a pipeline, and closes it.
func (a *app) with(work func(*pipeline.Pipeline) error) error {
	p, err := a.open()
	if err != nil {
		return err
	}
	if err := work(p); err != nil {
		_ = p.Close() // the first error is the one that explains
		return err
	}
	return p.Close()
}

// onPipeline makes a command out of work on an open pipeline.
func (a *app) onPipeline(work func(context.Context, *pipeline.Pipeline, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a.progress = newMeter().show
		return a.with(func(p *pipeline.Pipeline) error { return work(cmd.Context(), p, args) })
	}
}
