package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/approval"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/policy"
)

// Stopped finds the call behind a request's id or a ledger id. Its rulings are those that changed
// or withheld its result, or else those that stopped it.
func (p *Pipeline) Stopped(ctx context.Context, id string) (*approval.Request, error) {
	if item, err := p.Approvals.Get(ctx, id); err == nil {
		return &item.Request, nil
	} else if !errors.Is(err, approval.ErrUnknown) {
		return nil, err
	}
	entry, err := p.Ledger.Whole(ctx, id)
	if err != nil {
		return nil, err
	}
	rulings := resultRulings(entry)
	if len(rulings) == 0 {
		rulings = slices.DeleteFunc(enforced(entry.Rulings), func(r call.Ruling) bool { return r.Verdict.Runs() })
	}
	if len(rulings) == 0 {
		return nil, fmt.Errorf("no rule stopped %s; see `toolgate ledger show %[1]s`", id)
	}
	stopped := &approval.Request{
		Scene: call.Scene{Caller: entry.Caller, Session: entry.Session, Workspace: entry.Workspace, Cwd: entry.Cwd, Remote: entry.Remote},
		Kind:  entry.Kind, Server: entry.Server, Source: entry.Source, Tool: entry.Tool, Arguments: entry.Arguments, Actions: entry.Actions, Rulings: rulings,
	}
	set, err := p.PolicyFor(new(stopped.Scene))
	if err != nil {
		return nil, err
	}
	stopped.SecondPerson = set.Production()
	return stopped, nil
}

// resultRulings returns what changed or withheld a call's result. Each is tied to the call's
// actions, so that its exception is for this file or host, and not for all that the tool returns.
func resultRulings(decision *ledger.Entry) (rulings []call.Ruling) {
	outcomes := slices.Clip(decision.Earlier)
	if decision.Type == ledger.TypeOutcome { // of a message that answers no call
		outcomes = append(outcomes, decision)
	} else if decision.Outcome != nil {
		outcomes = append(outcomes, decision.Outcome)
	}
	for _, outcome := range outcomes {
		for _, r := range enforced(outcome.Rulings) {
			switch {
			case r.Verdict == call.Allow:
			case r.Action != nil || len(decision.Actions) == 0:
				rulings = append(rulings, r)
			default:
				for i := range decision.Actions {
					r.Action = &decision.Actions[i]
					rulings = append(rulings, r)
				}
			}
		}
	}
	return rulings
}

// An Exception lifts one rule for the actions that it matches.
type Exception struct {
	Rule  string       `json:"rule"`
	Match policy.Match `json:"match"`
}

func exceptable(r *call.Ruling) error {
	if r.Authority == call.Project {
		return fmt.Errorf("%s is this project's rule: change it in %s", r.Rule, policy.ProjectFile)
	}
	return approval.Liftable(r)
}

// Narrowest returns the exceptions that let this call, and as little else as possible, through.
func Narrowest(stopped *approval.Request) ([]Exception, error) {
	var exceptions []Exception
	for _, r := range stopped.Rulings {
		if err := exceptable(&r); err != nil {
			return nil, err
		}
		values := map[string]string{"workspace": stopped.Workspace, "server": stopped.Server, "tool": stopped.Tool}
		if a := r.Action; a != nil {
			values["capability"], values["host"], values["program"] = string(a.Capability), a.Host, a.Program
			if a.Capability.OnFiles() {
				values["path"] = a.Resource
			}
		}
		e := Exception{Rule: r.Rule, Match: policy.Match{}}
		for key, value := range values {
			if value != "" {
				e.Match[key] = policy.Literal(value)
			}
		}
		if !slices.ContainsFunc(exceptions, func(o Exception) bool { return o.Rule == e.Rule && o.Match.String() == e.Match.String() }) {
			exceptions = append(exceptions, e)
		}
	}
	return exceptions, nil
}

// Except records exceptions, and writes them into the user policy.
func (p *Pipeline) Except(ctx context.Context, id string, exceptions []Exception, by string) error {
	event := ledger.Event{Type: "exception", Scene: call.Scene{Caller: by}, Ref: id, Summary: "allowed from now on by " + by, Detail: exceptions}
	if _, err := p.Ledger.Event(ctx, event); err != nil {
		return err
	}
	for _, e := range exceptions {
		if err := p.Policy.AddException(e.Rule, e.Match); err != nil {
			return err
		}
	}
	if item, err := p.Approvals.Get(ctx, id); err == nil && item.State == approval.Pending {
		return p.Approvals.Revoke(ctx, item, by) // nothing is left to answer
	}
	return nil
}
