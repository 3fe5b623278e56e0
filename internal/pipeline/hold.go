package pipeline

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/approval"
	"github.com/toolgate/toolgate/internal/session"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/rawjson"
)

// maxShown bounds the arguments that wait in the queue. A person could not read more.
const maxShown = 1 << 20

// hold takes an ask to the approval desk, which spends an approval, repeats a refusal or queues the call.
func (t *trial) hold(ctx context.Context) error {
	if t.verdict() != call.Ask {
		return nil
	}
	call.Yield(ctx)
	d := &t.decision
	t.citeWarning()
	request, err := t.request()
	if err != nil {
		return err
	}
	t.held, err = t.Approvals.Resolve(ctx, &approval.Hold{Request: request, Input: &t.input, Policy: t.policy, Peek: t.dry})
	switch d.Approval = t.held.Approval; {
	case t.held.Refusal != "":
		d.Rulings = append(d.Rulings, integrity("integrity.refused", call.Deny, t.held.Refusal, "Do not try it again another way; ask the user how to go on."))
	case t.held.Request != nil:
		r := t.held.Request
		d.Ticket = &call.Ticket{ID: r.ID, Expires: r.Expires, SecondPerson: r.SecondPerson, Prompt: r.Prompt()}
	}
	return err
}

// citeWarning tells the approver which result made the call suspect.
func (t *trial) citeWarning() {
	for i := range t.decision.Rulings {
		r := &t.decision.Rulings[i]
		if w := t.warning; w != nil && r.Action != nil && session.Suspect(*r.Action) {
			result := fmt.Sprintf("%s at %s", terminal.Line(terminal.Cut(w.Tool, 100)), w.At.Local().Format(time.TimeOnly))
			if w.Entry != "" {
				result += " (ledger entry " + w.Entry + ")"
			}
			r.Reason += " The instructions came in the result of " + result + "."
		}
	}
}

// request describes the call for its approver, with every secret masked.
func (t *trial) request() (approval.Request, error) {
	c, d := t.input.Call, &t.decision
	t.maskActions()
	arguments, err := c.Arguments.Edited(t.facts.Masks...)
	if err == nil && len(arguments.Raw()) > maxShown {
		arguments, err = abridge(arguments)
	}
	r := approval.Request{
		Scene: c.Scene, Kind: c.Kind, Server: c.Server, Source: c.Source, Tool: t.Masker.Text(c.Tool), Operation: c.Operation, Pin: c.Pin,
		Arguments: arguments.Clone(), Overrides: maps.Clone(d.Overrides), Actions: d.Actions,
		Rulings: only(d.Rulings, call.Ask), Change: t.standing.change, SecondPerson: t.policy.Production(),
	}
	if !r.Arguments.Exists() {
		r.Arguments = rawjson.MustParse("{}")
	}
	if c.Command != "" && !c.Arguments.Get("command").Is(c.Command) {
		r.Command = t.Masker.Text(c.Command)
	}
	for name, override := range r.Overrides {
		r.Overrides[name] = call.Override{Value: arguments.Get(name).Clone(), Layer: override.Layer}
	}
	for i := range r.Rulings {
		r.Rulings[i].Reason = t.Masker.Text(r.Rulings[i].Reason)
		r.SecondPerson = r.SecondPerson || r.Rulings[i].NeedsSecondPerson()
	}
	return r, err
}

// abridge cuts the long arguments one by one, so that none can push another out of sight.
func abridge(arguments rawjson.Value) (rawjson.Value, error) {
	start := func(v rawjson.Value) []byte {
		return rawjson.AppendQuote(nil, fmt.Sprintf("%s (the start of %d bytes)", terminal.Cut(v.String(), maxShown/16), len(v.Raw())))
	}
	var edits []rawjson.Edit
	for _, value := range arguments.Members() {
		if len(value.Raw()) > maxShown/16 {
			edits = append(edits, rawjson.Replace(value, start(value)))
		}
	}
	shorter, err := arguments.Edited(edits...)
	if err == nil && len(shorter.Raw()) > maxShown {
		return rawjson.Parse(start(arguments))
	}
	return shorter, err
}

// maskNames takes a secret out of the names that a caller made up, before anything repeats them.
func (p *Pipeline) maskNames(c *call.Call) {
	const shortestToken = 20
	for _, name := range [...]*string{&c.Tool, &c.Server} {
		if c.Pin != "" || len(*name) < shortestToken {
			continue
		}
		if masked := p.Masker.Text(*name); masked != *name {
			*name = masked
		}
	}
}

// maskActions takes the secrets out of the actions that leave the pipeline. The policy's input
// keeps its own, unmasked.
func (t *trial) maskActions() {
	d := &t.decision
	if !call.Found(d.Findings, call.Secret) {
		return
	}
	mask := func(a call.Action) call.Action {
		// A password is recognised by the flag before it, which a single argument does not show.
		a.Resource, a.From, a.Args = t.Masker.Text(a.Resource), t.Masker.Text(a.From), nil
		a.Host, a.Program, a.Link = t.Masker.Text(a.Host), t.Masker.Text(a.Program), t.Masker.Text(a.Link)
		return a
	}
	d.Actions = slices.Clone(d.Actions)
	for i := range d.Actions {
		d.Actions[i] = mask(d.Actions[i])
	}
	for i := range d.Rulings {
		if a := d.Rulings[i].Action; a != nil {
			d.Rulings[i].Action = new(mask(*a))
		}
	}
}

// conclude settles the verdict. An approval answers the asks, and the rules that made them stay named.
func (t *trial) conclude() {
	d := &t.decision
	t.maskActions()
	t.Pipeline.conclude(&d.Judgement)
	if d.Actions == nil {
		d.Actions = []call.Action{}
	}
	if d.Verdict == call.Ask && d.Approval != nil {
		d.Verdict, d.Reason, d.Advice = call.Allow, fmt.Sprintf("Approved by %s (%s).", d.Approval.By, d.Approval.Via), ""
	}
	switch {
	case d.Verdict == call.Deny:
		d.Overrides, d.Arguments, d.Ticket = nil, t.sent.Arguments, nil
	case d.Verdict == call.Ask && t.held.Note != "":
		d.Reason += " " + t.held.Note
	case d.Verdict.Runs() && len(d.Overrides) > 0:
		d.Verdict = call.Modify
	}
}

// offerWayForward says what a person can do about a stop. The agent cannot do it for them:
// running these commands is a touch of toolgate's own state.
func (t *trial) offerWayForward() {
	d := &t.decision
	switch {
	case d.Ticket != nil:
		how := "The user can answer with `toolgate approvals approve %s` in their own terminal"
		if d.Ticket.SecondPerson {
			how = "A second person must sign request %s (`toolgate approvals show %[1]s`)"
		}
		d.Advice = strings.TrimSpace(d.Advice + fmt.Sprintf(" It is pending. "+how+"; then retry the identical call.", d.Ticket.ID))
	case !d.Verdict.Runs():
		offerException(&d.Judgement)
	}
}

func offerException(j *call.Judgement) {
	fixed := func(r call.Ruling) bool { return !r.Verdict.Runs() && exceptable(&r) != nil }
	if j.Entry != "" && !slices.ContainsFunc(enforced(j.Rulings), fixed) {
		j.Advice = strings.TrimSpace(j.Advice + " If this is a false alarm, the user can run `toolgate allow " + j.Entry + "` in their own terminal.")
	}
}
