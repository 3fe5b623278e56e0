package approval

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/sshkey"
	"github.com/toolgate/toolgate/internal/store"
)

const (
	maxPerHour = 10_000
	usesSpace  = "approval-standing-use"
)

// A Standing approval lets an unattended agent make a kind of call. A checker signs it once.
type Standing struct {
	ID     string `json:"id"`
	Caller string `json:"caller"`
	Server string `json:"server,omitempty"`
	Source string `json:"source,omitempty"`
	Tool   string `json:"tool"`
	Pin    string `json:"pin,omitempty"`
	// Rules are those that held the call which the checker saw. It answers no others.
	Rules []string `json:"rules"`
	// When is a CEL condition on the call, as in a rule.
	When    string    `json:"when,omitempty"`
	PerHour int       `json:"per_hour"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
}

// SignStanding signs a standing approval for calls like the one in the request.
func SignStanding(key *sshkey.Signer, like *Request, when string, perHour int, lasts time.Duration) (*Signed, error) {
	now := time.Now().UTC()
	s := &Standing{
		ID: newID(), Caller: like.Caller, Server: like.Server, Source: like.Source, Tool: like.Tool, Pin: like.Pin, Rules: like.Rules(),
		When: when, PerHour: perHour, Created: now, Expires: now.Add(lasts),
	}
	if _, err := s.condition(); err != nil {
		return nil, err
	}
	return sign(key, &Statement{Approved: true, Expires: s.Expires, Standing: s})
}

// condition checks the approval's terms, and returns nil if it has no condition.
func (s *Standing) condition() (*policy.Condition, error) {
	switch {
	case s.PerHour < 1 || s.PerHour > maxPerHour:
		return nil, fmt.Errorf("a standing approval allows 1 to %d calls an hour", maxPerHour)
	case !s.Expires.After(time.Now()):
		return nil, errors.New("the standing approval has expired")
	case s.When == "":
		return nil, nil
	}
	return policy.CompileCondition(s.When)
}

func (s *Standing) request() *Request {
	return &Request{ID: s.ID, Created: s.Created, Expires: s.Expires, Scene: call.Scene{Caller: s.Caller}, Server: s.Server, Source: s.Source, Tool: s.Tool, Pin: s.Pin}
}

// AddStanding puts a signed standing approval in force.
func (d *Desk) AddStanding(ctx context.Context, signed *Signed, s *Standing, set *policy.Set) error {
	if _, err := s.condition(); err != nil {
		return err
	}
	by, err := signer(signed, s.request(), set)
	if err != nil {
		return err
	}
	if end, err := d.ends.Get(ctx, s.ID); err != nil {
		return err
	} else if end != nil {
		return fmt.Errorf("standing approval %s was revoked; a checker must sign a new one", s.ID)
	}
	if err := d.recordStanding(ctx, s.request(), signed, by, "standing approval signed by "+by); err != nil {
		return err
	}
	return d.standings.Put(ctx, s.ID, signed, s.Expires)
}

func (d *Desk) recordStanding(ctx context.Context, r *Request, signed *Signed, by, summary string) error {
	return d.record(ctx, "approval", r, by, summary, &Answer{Approved: true, By: by, Via: ViaStanding, At: time.Now().UTC(), Expires: r.Expires, Signed: signed})
}

// dropStanding leaves a mark, so that the signed file cannot be imported again.
func (d *Desk) dropStanding(ctx context.Context, s *Standing) error {
	return errors.Join(d.ends.Put(ctx, s.ID, new(Revoked), s.Expires), d.standings.Delete(ctx, s.ID))
}

func (d *Desk) standingItems(ctx context.Context) ([]*Item, error) {
	all, err := d.standings.List(ctx)
	var items []*Item
	for _, signed := range all {
		statement, err := signed.Open()
		if err != nil || statement.Standing == nil {
			continue // it can approve nothing
		}
		items = append(items, &Item{Request: *statement.Standing.request(), State: InForce, Standing: statement.Standing, Answer: statement.Answer(signed)})
	}
	return items, err
}

// underStanding issues this call its own approval from a standing one, or says why it cannot.
func (d *Desk) underStanding(ctx context.Context, h *Hold) (_ *call.Approval, note string, _ error) {
	items, err := d.standingItems(ctx)
	r := h.Request
	for _, item := range items {
		s := item.Standing
		if s.Caller != r.Caller || s.Server != r.Server || s.Source != r.Source || s.Tool != r.Tool {
			continue
		}
		by, unfit := signer(item.Answer.Signed, &r, h.Policy)
		if unfit == nil {
			unfit = s.covers(h)
		}
		if unfit == nil && !h.Peek {
			unfit = d.countUse(ctx, s)
		}
		if unfit != nil {
			note = fmt.Sprintf("Standing approval %s does not cover this call: %v.", s.ID, unfit)
			continue
		}
		r.ID, r.Expires = s.ID+"."+newID(), s.Expires
		if !h.Peek {
			err = d.recordStanding(ctx, &r, item.Answer.Signed, by, "approved under the standing approval of "+by)
		}
		return &call.Approval{ID: r.ID, By: by, Via: ViaStanding}, "", err
	}
	return nil, note, err
}

func (s *Standing) covers(h *Hold) error {
	if s.Pin != h.Request.Pin {
		return errors.New("the tool has changed since it was signed")
	}
	for _, rule := range h.Request.Rules() {
		if !slices.Contains(s.Rules, rule) {
			return fmt.Errorf("the checker did not see the rule %s", rule)
		}
	}
	condition, err := s.condition()
	if condition == nil {
		return err
	}
	if holds, err := condition.Holds(h.Input); err != nil || holds {
		return err
	}
	return fmt.Errorf("its condition (%s) does not hold", s.When)
}

// countUse takes one of PerHour places, each of which frees itself an hour later.
func (d *Desk) countUse(ctx context.Context, s *Standing) error {
	first := rand.N(s.PerHour)
	for i := range s.PerHour {
		place := s.ID + "/" + strconv.Itoa((first+i)%s.PerHour)
		if _, err := d.records.Get(ctx, usesSpace, place); err == nil {
			continue
		}
		if err := d.records.Create(ctx, usesSpace, place, nil, time.Now().Add(time.Hour)); !errors.Is(err, store.ErrExists) {
			return err
		}
	}
	return fmt.Errorf("its %d calls an hour are used up", s.PerHour)
}
