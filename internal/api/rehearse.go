package api

import (
	"context"
	"net/http"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/rehearsal"
	"github.com/toolgate/toolgate/rawjson"
)

// ReplayedCalls is how many of the latest calls a replay covers.
const ReplayedCalls = 500

// A Rehearsal is what would be decided about a call.
type Rehearsal struct {
	*call.Decision

	// Delegated names the rules that would go on to ask the model layer.
	Delegated []string `json:"delegated,omitempty"`
}

// ReadPolicy checks the text of a user policy that is to be tried.
func ReadPolicy(text string) (*policy.Layer, error) {
	layer, err := policy.Parse(call.User, "policy", []byte(text))
	return layer, refusedWith(http.StatusBadRequest, err)
}

// readCall keeps a client on another machine from having this one's files looked at.
func (s *Service) readCall(described rawjson.Value) (*call.Call, error) {
	c, err := rehearsal.ReadCall(described, s.Scene.Cwd)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "%s", err)
	}
	c.Remote = c.Remote || s.Scene.Remote
	return c, nil
}

// Rehearse judges a call, under the candidate if there is one, and records nothing.
func (s *Service) Rehearse(ctx context.Context, described rawjson.Value, candidate *policy.Layer) (*Rehearsal, error) {
	c, err := s.readCall(described)
	if err != nil {
		return nil, err
	}
	decision, delegated, err := s.Pipeline.Rehearse(ctx, c, candidate)
	return &Rehearsal{decision, delegated}, refusedWith(http.StatusUnprocessableEntity, err)
}

// Replay judges the latest calls again, under the candidate.
func (s *Service) Replay(ctx context.Context, candidate *policy.Layer) (*rehearsal.Replay, error) {
	filter := ledger.Filter{Type: ledger.TypeDecision, Limit: ReplayedCalls}
	latest, err := s.Ledger.List(ctx, filter)
	if err != nil {
		return nil, err
	}
	if len(latest) > 0 {
		filter.Since = latest[len(latest)-1].Time
	}
	return rehearsal.ReplayLedger(ctx, s.Pipeline, candidate, filter, func(int) {})
}
