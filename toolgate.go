// Package toolgate decides an AI agent's tool calls before they run, and keeps proof of what it
// decided and why.
//
// A program that runs tools for an agent opens a [Guardian], and takes everything through one of
// its three doors:
//
//   - [Guardian.Admit], for what a server offers the model: descriptors, cards, instructions.
//   - [Guardian.Decide], for a call, before it runs.
//   - [Guardian.Review], for a result, before the model sees it.
//
// None of them returns an error. Whatever keeps toolgate from judging or recording is a denial
// whose rule is [call.FaultRule], so there is no path on which a fault lets something through.
//
// Decide never waits for a person. An ask carries a [call.Ticket], which a person answers with
// `toolgate approvals`; deciding the same call again then lets it run, once. Every check is made
// afresh on that retry, which is how a policy, pin or path that changed meanwhile is noticed.
//
// A Guardian shares its policy, pins, approvals and ledger with the toolgate command, and with
// any other process that uses the same state folder or store. The vocabulary is in package
// [call]; JSON is passed as [rawjson.Value], so that what runs is byte for byte what was judged.
package toolgate

import (
	"context"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/pipeline"
)

// Options say where a [Guardian] finds its state. The zero value is what the command uses.
type Options struct {
	// Home is the state folder. The default is $TOOLGATE_HOME, then the platform's per-user one.
	Home string
	// Policy names the user policy, which must then exist. The default is $TOOLGATE_POLICY, then
	// policy.yaml in Home if there is one. Edits take effect while the Guardian is open.
	Policy string
	// Store is a PostgreSQL URL. The default is $TOOLGATE_STORE, then files in Home.
	Store string
	// Lock names the review file. The default is $TOOLGATE_LOCK, then toolgate.lock in the
	// workspace or in Home.
	Lock string
	// Notify is told what a person should know, such as that an edited policy has an error.
	Notify func(message string)
	// Dry decides as usual, and records, pins, spends and creates nothing.
	Dry bool
}

// A Guardian judges and records. It is safe for concurrent use, and keeps no reference to the
// JSON that it is given once a method has returned.
type Guardian struct{ pipeline *pipeline.Pipeline }

var _ call.Gate = (*Guardian)(nil)

// Open opens the store and loads the policy.
func Open(options Options) (*Guardian, error) {
	p, err := pipeline.Open(pipeline.Options{
		Home: options.Home, Policy: options.Policy, Store: options.Store, Lock: options.Lock, Notify: options.Notify, Dry: options.Dry,
	})
	if err != nil {
		return nil, err
	}
	return &Guardian{p}, nil
}

// Admit judges what a server offers, and pins what is clean and new. It answers each item, in
// order. Give the model [call.Admission.Show] and nothing else, and put the pin in each call.
func (g *Guardian) Admit(ctx context.Context, listing *call.Listing) []call.Admission {
	return g.pipeline.Admit(ctx, listing)
}

// Decide judges a call, and records the decision before it returns. If the verdict
// [call.Verdict.Runs], run the call with [call.Decision.Arguments]; otherwise tell the agent
// [call.Judgement.Message]. Decide fills in the call's caller, workspace and kind where they are empty.
func (g *Guardian) Decide(ctx context.Context, c *call.Call) *call.Decision {
	return g.pipeline.Decide(ctx, c)
}

// Review judges a result, and records how the call ended. If the verdict runs, apply
// [call.Review.Edits] before the model sees the result; otherwise withhold it.
func (g *Guardian) Review(ctx context.Context, c *call.Call, d *call.Decision, result call.Result) *call.Review {
	return g.pipeline.Review(ctx, c, d, result)
}

// Await returns true once a ticket has been answered or has expired, and false if ctx ends first.
func (g *Guardian) Await(ctx context.Context, ticket string) bool {
	return g.pipeline.Await(ctx, ticket)
}

// Settle records the answer to a prompt that the program showed itself, with
// [call.Ticket.Prompt] as its text. Such an answer never counts as a second person's.
func (g *Guardian) Settle(ctx context.Context, ticket string, answer call.Answer) error {
	return g.pipeline.Settle(ctx, ticket, answer)
}

// Close syncs the ledger and closes the store.
func (g *Guardian) Close() error { return g.pipeline.Close() }
