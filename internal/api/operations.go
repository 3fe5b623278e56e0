package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/toolgate/toolgate/internal/approval"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/signin"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/rawjson"
)

// A Page is some of the ledger's entries.
type Page struct {
	Entries []*ledger.Entry `json:"entries"`
	// Next is the filter's After for the page that follows, if there is one.
	Next string `json:"next,omitempty"`
}

// Page returns the entries that match, the newest first.
func (s *Service) Page(ctx context.Context, f ledger.Filter) (Page, error) {
	size := f.Limit
	f.Limit++
	entries, err := s.Ledger.List(ctx, f)
	if len(entries) > size {
		return Page{entries[:size], entries[size-1].ID}, err
	}
	return Page{Entries: entries}, err
}

func (s *Service) listEntries(r *http.Request) (any, error) {
	filter, err := ReadFilter(r.URL.Query())
	if err != nil {
		return nil, err
	}
	return s.Page(r.Context(), filter)
}

func (s *Service) listDecisions(r *http.Request) (any, error) {
	filter, err := ReadFilter(r.URL.Query())
	if err != nil {
		return nil, err
	}
	filter.Type = ledger.TypeDecision
	return s.Page(r.Context(), filter)
}

func (s *Service) story(r *http.Request) (any, error) {
	story, err := s.Ledger.Story(r.Context(), r.PathValue("id"))
	return Page{Entries: story}, err
}

func (s *Service) stats(r *http.Request) (any, error) {
	filter, err := ReadFilter(r.URL.Query())
	if err != nil {
		return nil, err
	}
	return s.Ledger.Stats(r.Context(), filter)
}

func (s *Service) decide(r *http.Request) (any, error) {
	body, err := readBody(r, rawjson.MaxSize)
	if err != nil {
		return nil, err
	}
	c, err := s.readCall(body)
	if err != nil {
		return nil, err
	}
	c.Caller, c.Groups = signin.Caller(r) // never the call's own claim
	if c.Session != "" {
		c.Session += "/" + c.Caller
	}
	return s.Decide(context.WithoutCancel(r.Context()), c), nil
}

func (s *Service) check(r *http.Request) (any, error) {
	var asked struct {
		Call   rawjson.Value `json:"call"`
		Policy string        `json:"policy"`
	}
	err := decodeBody(r, &asked)
	var candidate *policy.Layer
	if err == nil && asked.Policy != "" {
		candidate, err = ReadPolicy(asked.Policy)
	}
	if err != nil {
		return nil, err
	}
	return s.Rehearse(r.Context(), asked.Call, candidate)
}

func (s *Service) listApprovals(r *http.Request) (any, error) {
	state := approval.State(r.URL.Query().Get("state"))
	if state == approval.Pending {
		return s.Approvals.Pending(r.Context())
	}
	states := []approval.State{
		approval.Pending, approval.Approved, approval.Denied, approval.Declined, approval.Used,
		approval.Revoked, approval.Withdrawn, approval.Expired, approval.Granted, approval.InForce,
	}
	if err := checkChoice("state", state, states); err != nil {
		return nil, err
	}
	items, err := s.Approvals.List(r.Context())
	return slices.DeleteFunc(items, func(item *approval.Item) bool { return state != "" && item.State != state }), err
}

func (s *Service) showApproval(r *http.Request) (any, error) {
	return s.Approvals.Get(r.Context(), r.PathValue("id"))
}

func (s *Service) answer(approved bool) operation {
	return func(r *http.Request) (any, error) {
		var given struct {
			Reason string `json:"reason"`
		}
		if err := decodeBody(r, &given); err != nil {
			return nil, err
		}
		return s.Answer(r.Context(), signin.From(r), r.PathValue("id"), approved, given.Reason)
	}
}

func (s *Service) revoke(r *http.Request) (any, error) {
	return s.Revoke(r.Context(), signin.From(r), r.PathValue("id"))
}

func (s *Service) takeSigned(r *http.Request) (any, error) {
	var signed approval.Signed
	if err := decodeBody(r, &signed); err != nil {
		return nil, err
	}
	id, err := s.TakeSigned(r.Context(), &signed)
	if err != nil {
		return nil, refusedWith(http.StatusForbidden, err)
	}
	return s.Approvals.Get(r.Context(), id)
}

type changedTool struct {
	*pipeline.Tool

	Diff string `json:"diff,omitempty"`
}

func (s *Service) listTools(r *http.Request) (any, error) {
	tools, err := s.Tools(r.Context())
	listed := make([]changedTool, len(tools))
	for i, tool := range tools {
		listed[i] = changedTool{tool, s.Diff(tool)}
	}
	return listed, err
}

func (s *Service) accept(r *http.Request) (any, error) {
	var read struct {
		catalog.Key

		Pin string `json:"pin"`
	}
	if err := decodeBody(r, &read); err != nil {
		return nil, err
	}
	if read.Pin == "" {
		return nil, refuse(http.StatusBadRequest, "give the server, the tool, and the pin of the text that was read")
	}
	return s.Accept(r.Context(), signin.From(r), read.Key, read.Pin)
}

func (s *Service) streams(r *http.Request) (any, error) {
	streams, err := s.Ledger.Streams(r.Context())
	return struct {
		Entries uint64         `json:"entries"`
		Streams []store.Stream `json:"streams"`
	}{CountEntries(streams), streams}, err
}

// CountEntries returns how many entries the streams still hold.
func CountEntries(streams []store.Stream) (n uint64) {
	for _, stream := range streams {
		n += stream.Head.Seq - stream.Base.Seq
	}
	return n
}

func (s *Service) export(w http.ResponseWriter, r *http.Request) {
	setType(w, "application/jsonl")
	if err := s.Ledger.Export(r.Context(), w); err != nil {
		panic(http.ErrAbortHandler) // a cut connection cannot pass for a whole export
	}
}
