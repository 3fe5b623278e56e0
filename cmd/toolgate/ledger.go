package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/keys"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/store"
)

func init() { commands["ledger"] = newLedgerCommand }

func newLedgerCommand(a *app) *cobra.Command {
	return group("ledger", "Read, verify and trim the record of what was decided",
		"  toolgate ledger list --decision deny --since 1d\n  toolgate ledger verify",
		newLedgerListCommand(a), newLedgerShowCommand(a), newLedgerStatsCommand(a), newLedgerVerifyCommand(a),
		newLedgerExportCommand(a), newLedgerCheckpointCommand(a), newLedgerPruneCommand(a), newLedgerRedactCommand(a))
}

func (a *app) storeOptions() (store.Options, error) {
	dir, err := a.stateDir()
	return store.Options{Home: dir, URL: cmp.Or(a.store, os.Getenv("TOOLGATE_STORE"))}, err
}

// A ledgerUse is how much of the store a command needs.
type ledgerUse int

const (
	toRead  ledgerUse = iota
	toSign            // also the installation's key
	toWrite           // also the right to change it
)

// An openLedger is a ledger with its progress line, which must be cleared before printing.
type openLedger struct {
	*ledger.Ledger
	*meter
}

// withLedger needs no policy, so that the evidence can be read whatever else is broken.
func (a *app) withLedger(ctx context.Context, use ledgerUse, work func(openLedger) error) error {
	where, err := a.storeOptions()
	if err != nil {
		return err
	}
	where.ReadOnly = use != toWrite
	s, err := store.Open(ctx, where)
	if err != nil {
		return err
	}
	defer s.Close()
	m := newMeter()
	defer m.clear()
	options := ledger.Options{Progress: m.show}
	if use != toRead {
		if options.Secret, err = keys.Secret(ctx, s); err != nil {
			return err
		}
		options.Mask = secrets.NewMasker(keys.Derive(options.Secret, "mask")).Text
	}
	l := ledger.Open(s, options)
	err = work(openLedger{l, m})
	return cmp.Or(err, l.Close())
}

// A moment is a flag's time, which may be given as an age.
type moment struct{ at *time.Time }

func (m moment) Type() string   { return "time" }
func (m moment) String() string { return "" }

func (m moment) Set(text string) (err error) {
	*m.at, err = ledger.ParseTime(text, time.Now())
	return err
}

// A choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value *T
	words []T
}

func (c choice[T]) Type() string   { return "word" }
func (c choice[T]) String() string { return string(*c.value) }

func (c choice[T]) Set(text string) error {
	if *c.value = T(text); !slices.Contains(c.words, *c.value) {
		return errors.New("it must be one of: " + strings.Join(c.choices(), " "))
	}
	return nil
}

func (c choice[T]) choices() (words []string) {
	for _, word := range c.words {
		words = append(words, string(word))
	}
	return words
}

func addFilterFlags(cmd *cobra.Command) *ledger.Filter {
	f, flags := &ledger.Filter{}, cmd.Flags()
	flags.Var(choice[call.Verdict]{&f.Decision, call.Verdicts}, "decision", "only this decision: allow, modify, ask or deny")
	flags.StringVar(&f.Tool, "tool", "", "only this tool")
	flags.StringVar(&f.Server, "server", "", "only this server")
	flags.StringVar(&f.Rule, "rule", "", "only where this rule had a say, enforced or observed")
	flags.StringVar(&f.Session, "session", "", "only this session")
	flags.StringVar(&f.Caller, "caller", "", "only this caller")
	flags.StringVar(&f.Harness, "harness", "", "only this harness")
	flags.StringVar(&f.Attribution, "attribution", "", "only results stamped with this attribution")
	flags.StringVar(&f.Qualifier, "qualifier", "", "only results stamped with this qualifier")
	flags.StringVar(&f.Uncertainty, "uncertainty", "", "only results stamped with this uncertainty")
	flags.Var(moment{&f.Since}, "since", "only from this time on: an age (15m, 7d), a date or RFC 3339")
	flags.Var(moment{&f.Until}, "until", "only before this time")
	return f
}
