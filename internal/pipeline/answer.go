package pipeline

import (
	"context"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/approval"
)

// Await implements [call.Gate].
func (p *Pipeline) Await(ctx context.Context, ticket string) bool {
	return p.Approvals.Await(ctx, ticket)
}

// Settle implements [call.Gate].
func (p *Pipeline) Settle(ctx context.Context, ticket string, answer call.Answer) error {
	item, err := p.Approvals.Get(ctx, ticket)
	if err != nil {
		return err
	}
	if answer == call.Withdrawn {
		return p.Approvals.Withdraw(ctx, item)
	}
	return p.Answer(ctx, item, &approval.Answer{Approved: answer == call.Approved, By: item.Caller, Via: approval.ViaClient})
}

// Answer records a person's answer to a request, under the policy of the request's workspace.
func (p *Pipeline) Answer(ctx context.Context, item *approval.Item, answer *approval.Answer) error {
	set, err := p.PolicyFor(&item.Scene)
	if err != nil {
		return err
	}
	if answer.Signed == nil {
		answer.Reason = p.Masker.Text(answer.Reason)
	}
	return p.Approvals.Answer(ctx, item, answer, set)
}

// TakeSigned takes a checker's signed answer or standing approval, and returns its id.
func (p *Pipeline) TakeSigned(ctx context.Context, signed *approval.Signed) (string, error) {
	statement, err := signed.Open()
	if err != nil {
		return "", err
	}
	if standing := statement.Standing; standing != nil {
		set, err := p.Policy.For("")
		if err != nil {
			return "", err
		}
		return standing.ID, p.Approvals.AddStanding(ctx, signed, standing, set)
	}
	item, err := p.Approvals.Get(ctx, statement.Request)
	if err != nil {
		return "", err
	}
	return item.ID, p.Answer(ctx, item, statement.Answer(signed))
}
