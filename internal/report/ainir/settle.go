package ainir

import (
	"context"
	"slices"

	"github.com/toolgate/toolgate/call"
)

// Settle asks the gate whether a person has answered for a call that is [ReviewRequired]. A yes
// makes it [Passed] and a no [Refused]. An answer covers one envelope and one actor.
func (r *Result) Settle(ctx context.Context, gate call.Gate, scene call.Scene) *call.Decision {
	a, e := r.Assessment, r.Envelope
	held := &call.Call{
		Scene: scene, Kind: call.MCP, Server: r.Context.Server.ID.Text(), Tool: e.Tool, Arguments: e.Arguments,
		Operation: "preflight of " + e.SHA256 + " for " + r.Context.ActorID.Text(),
		Objections: []call.Ruling{{
			Rule: "review.preflight", Verdict: call.Ask, Authority: call.Integrity,
			Reason: "The profile " + e.ProfileID + " wants a person to confirm each call of this tool.",
		}},
	}
	for _, resource := range e.Resources {
		action := call.Action{Capability: call.ResourceWrite, Resource: string(resource.Normalized), From: resource.Pointer}
		switch resource.Permission {
		case "read":
			action.Capability = call.ResourceRead
		case "delete":
			action.Capability = call.ResourceDelete
		}
		held.Actions = append(held.Actions, action)
	}
	d := gate.Decide(ctx, held)
	const code, expected = "host.review.approval", "a person's approval"
	switch {
	case d.Verdict == call.Allow && d.Approval != nil:
		a.Checks.add(code, true, expected, d.Approval)
		a.conclude(Passed)
	case slices.Contains(d.Rules, "integrity.refused"):
		a.Checks.add(code, false, expected, d.Reason)
		a.conclude(Refused)
	}
	return d
}
