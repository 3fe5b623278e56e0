package ledger

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/home"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/version"
)

// Decision records a decision, with the call's arguments already masked. Once it returns, the
// entry survives the death of the process; if durable, that of the machine too.
func (l *Ledger) Decision(ctx context.Context, c *call.Call, decision *call.Decision, arguments []byte, durable bool) (id string, err error) {
	d := l.draft(TypeDecision)
	if decision.Ticket != nil {
		d.name("ref", decision.Ticket.ID)
	} else if decision.Approval != nil {
		d.name("ref", decision.Approval.ID)
	}
	d.verdict("decision", &decision.Judgement)
	var overridden []string
	if len(decision.Overrides) > 0 {
		overridden = slices.Sorted(maps.Keys(decision.Overrides))
	}
	list(d, "layers", overridden, func(name *string) {
		d.raw(`{"argument":`)
		d.quote(shortName(*name))
		d.name("layer", string(decision.Overrides[*name].Layer))
		d.raw("}")
	})
	l.subject(d, c, cmp.Or(decision.Kind, c.Kind))

	d.beginContent()
	if len(arguments) == 0 {
		d.raw(`,"arguments":{}`)
	}
	d.value("arguments", arguments, maxValue)
	d.overrides(overridden, decision.Overrides)
	d.circumstances(c)
	list(d, "actions", decision.Actions, d.action)
	d.grounds(&decision.Judgement)
	d.sequel(decision)

	need := written
	if durable {
		need = synced
	}
	stream, seq, err := l.commit(ctx, d, need)
	if err != nil {
		return "", err
	}
	return store.ID(stream, seq), nil
}

// Outcome records how a call ended, and keeps only a digest of its result. Without the decision's
// id, readers join the two by session and call id. The entry may wait in memory for a few
// milliseconds, to share a write with the next decision.
func (l *Ledger) Outcome(ctx context.Context, c *call.Call, decision string, status call.Status, result []byte, r *call.Review) error {
	d := l.draft(TypeOutcome)
	d.name("ref", decision)
	if r != nil && (r.Verdict != call.Allow || len(r.Rules) > 0 || r.Observed != "") {
		d.verdict("review", &r.Judgement)
	}
	d.name("status", string(cmp.Or(status, call.Lost)))
	l.subject(d, c, c.Kind)

	d.beginContent()
	if len(result) > 0 {
		d.digest("result", result, nil)
	}
	if r != nil {
		d.value("stamp", r.Stamp, maxStamp)
		d.grounds(&r.Judgement)
	}
	_, _, err := l.commit(ctx, d, queued)
	return err
}

// An Event is anything but a call that belongs on the record.
type Event struct {
	// Type is one word, such as policy, pin, proposal, approval, grant, pause or undo.
	Type         string
	Scene        call.Scene
	Server, Tool string
	// Ref ties the event to a ticket or to another entry.
	Ref     string
	Summary string
	// Detail is kept as JSON, exactly as given: it may be signed, so the caller masks it.
	Detail any

	removed []Removal
}

// Event records an event, and returns once it is on disk.
func (l *Ledger) Event(ctx context.Context, e Event) (id string, err error) {
	d := l.draft(e.Type)
	d.name("ref", e.Ref)
	l.subject(d, &call.Call{Scene: e.Scene, Server: e.Server, Tool: e.Tool}, "")
	if e.removed != nil {
		removed, _ := marshal(e.removed) // plain strings and numbers
		d.value("removed", removed, len(removed))
	}
	d.beginContent()
	d.prose("summary", e.Summary)
	if e.Detail != nil {
		detail, err := marshal(e.Detail)
		if err != nil {
			return "", fmt.Errorf("recording a %s: %w", e.Type, err)
		}
		d.value("detail", detail, maxDetail)
	}
	stream, seq, err := l.commit(ctx, d, synced)
	if err != nil {
		return "", err
	}
	return store.ID(stream, seq), nil
}

func (l *Ledger) draft(entryType string) *draft {
	return newDraft(entryType, l.options.Mask)
}

// subject writes what was called, by whom and where.
func (l *Ledger) subject(d *draft, c *call.Call, kind call.Kind) {
	d.name("tool_kind", string(kind))
	d.name("server", c.Server)
	d.name("tool", d.mask(c.Tool))
	d.name("operation", c.Operation)
	d.name("call_id", c.ID)
	if c.Caller != "" {
		d.name("caller", c.Caller)
	} else {
		d.name("caller", home.UserName())
	}
	d.name("host", l.host())
	d.name("harness", c.Harness)
	d.name("session", c.Session)
	d.name("workspace", c.Workspace)
	d.name("version", version.String())
}

func (d *draft) verdict(key string, j *call.Judgement) {
	d.name(key, string(j.Verdict))
	names(d, "rules", j.Rules)
	d.name("observed", string(j.Observed))
	var observed []string
	for i := range j.Rulings {
		if r := &j.Rulings[i]; r.Observed && r.Verdict != call.Allow && !slices.Contains(observed, r.Rule) {
			observed = append(observed, r.Rule)
		}
	}
	names(d, "observed_rules", observed)
	d.name("policy", j.Policy)
}

func (d *draft) overrides(names []string, overrides map[string]call.Override) {
	if len(names) == 0 {
		return
	}
	d.raw(`,"overrides":{`)
	for i, name := range names[:min(len(names), maxItems)] {
		if i > 0 {
			d.raw(",")
		}
		d.quote(shortName(name))
		d.raw(":{")
		value, _ := overrides[name].Value.MarshalJSON()
		if masked := d.mask(string(value)); masked != string(value) {
			value = maskedJSON(masked)
		}
		d.value("value", value, maxValue)
		d.name("layer", string(overrides[name].Layer))
		d.raw("}")
	}
	d.raw("}")
}

// circumstances writes what a later policy needs to judge the call again.
func (d *draft) circumstances(c *call.Call) {
	d.prose("command", c.Command)
	d.name("dialect", string(c.Dialect))
	d.name("cwd", c.Cwd)
	if c.Remote {
		d.raw(`,"remote":true`)
	}
	names(d, "groups", c.Groups)
	d.prose("source", c.Source)
	d.name("pin", c.Pin)
	if len(c.Origins) > 0 {
		origins := maps.Clone(c.Origins)
		for name, origin := range origins {
			origin.Source = d.bounded("origins", origin.Source)
			origins[name] = origin
		}
		d.marshal("origins", origins)
	}
	if c.Handoff != nil {
		d.marshal("handoff", c.Handoff)
	}
}

func (d *draft) action(a *call.Action) {
	d.raw("{")
	d.name("capability", string(a.Capability))
	d.prose("resource", a.Resource)
	d.prose("link", a.Link)
	d.prose("host", a.Host)
	d.prose("program", a.Program)
	names(d, "traits", a.Traits)
	list(d, "args", a.Args, func(arg *string) { d.quote(d.bounded("args", *arg)) })
	d.prose("from", a.From)
	d.raw("}")
}

func (d *draft) grounds(j *call.Judgement) {
	d.prose("reason", j.Reason)
	list(d, "rulings", j.Rulings, func(r *call.Ruling) {
		d.raw("{")
		d.name("rule", r.Rule)
		d.name("decision", string(r.Verdict))
		d.name("policy", string(r.Authority))
		d.prose("reason", r.Reason)
		d.prose("advice", r.Advice)
		if r.Action != nil {
			d.key("action")
			d.action(r.Action)
		}
		names(d, "approvers", r.Approvers)
		if r.Observed {
			d.raw(`,"observed":true`)
		}
		d.raw("}")
	})
	list(d, "findings", j.Findings, func(f *call.Finding) {
		d.raw("{")
		d.name("kind", string(f.Kind))
		d.name("name", f.Name)
		d.prose("pointer", f.Pointer)
		d.prose("detail", f.Detail)
		d.raw("}")
	})
}

// sequel writes the parts that people and models had in a decision.
func (d *draft) sequel(decision *call.Decision) {
	if decision.Ticket != nil {
		d.marshal("ticket", decision.Ticket)
	}
	if decision.Approval != nil {
		d.marshal("approval", decision.Approval)
	}
	if decision.Model != nil {
		answer := *decision.Model
		answer.Reasoning = d.bounded("model", answer.Reasoning)
		d.marshal("model", answer)
	}
	d.prose("snapshot", decision.Snapshot)
}
