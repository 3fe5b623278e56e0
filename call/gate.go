package call

import "context"

// A Gate is what an adapter needs from a guard, local or remote. It is safe for concurrent use,
// and keeps no reference to the JSON that it is given once a method has returned.
// A fault never surfaces as an error: it is a denial that says what went wrong.
type Gate interface {
	// Admit judges and pins what a server offers. It answers each item, in order.
	Admit(ctx context.Context, listing *Listing) []Admission
	// Decide judges a call and records the decision before it returns. It never waits for a
	// person: an ask carries a [Ticket], and the retry comes through Decide again.
	Decide(ctx context.Context, c *Call) *Decision
	// Review judges what came back, and records the call's outcome. The decision is nil where
	// another process made it.
	Review(ctx context.Context, c *Call, d *Decision, result Result) *Review

	// Await returns once the ticket has been answered or has expired, or ctx is done.
	// It reports whether deciding the call again can give a new answer.
	Await(ctx context.Context, ticket string) bool
	// Settle records what happened to a ticket inside the client.
	Settle(ctx context.Context, ticket string, answer Answer) error
}

// Answer is what a client did with a held call.
type Answer string

// The answers that an adapter can give.
const (
	Approved  Answer = "approved"  // the person said yes in the client's prompt
	Declined  Answer = "declined"  // the person said no, or the prompt timed out
	Withdrawn Answer = "withdrawn" // the client cancelled the call
)

type yieldKey struct{}

// WithYield lets an adapter decide calls on the goroutine that reads its connection. A Gate calls
// yield before anything slow, such as a disk sync, so that the adapter can hand the reading on.
func WithYield(ctx context.Context, yield func()) context.Context {
	return context.WithValue(ctx, yieldKey{}, yield)
}

// Yield announces a wait to the adapter, if it asked to be told. It may be called repeatedly.
func Yield(ctx context.Context) {
	if yield, ok := ctx.Value(yieldKey{}).(func()); ok {
		yield()
	}
}
