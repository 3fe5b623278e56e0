package acs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/internal/store"
)

const (
	sessionSpace = "acs-session"
	// sessionLife is counted from the last step. It far outlasts [maxSkew], so no request of a
	// forgotten session can be played again.
	sessionLife = 7 * 24 * time.Hour
	// idleLife and maxCached bound memory only: a session that is dropped is read again.
	idleLife  = 10 * time.Minute
	maxCached = 10000
	// maxOpenCalls is how many calls of a session can await their results.
	maxOpenCalls = 256
)

// A record is one line of a session's log: what one request changed.
type record struct {
	// Request and Nonce are spent.
	Request string      `json:"request,omitempty"`
	Nonce   string      `json:"nonce,omitempty"`
	Terms   *terms      `json:"terms,omitzero"`
	Entry   *acs.Entry  `json:"entry,omitzero"`
	Intent  *acs.Intent `json:"intent,omitzero"`
	Place   place       `json:"place,omitzero"`
	Labels  []label     `json:"labels,omitzero"`
	// Opens is a call that awaits its result, and Closes the key of one that no longer does.
	Opens    *openCall `json:"opens,omitzero"`
	Closes   string    `json:"closes,omitempty"`
	Deferred bool      `json:"deferred,omitzero"`
	// Ends is the reason code that every later step gets.
	Ends string `json:"ends,omitempty"`
}

// A place is where the client says that it works.
type place struct {
	Cwd       string `json:"cwd,omitempty"`
	Workspace string `json:"workspace,omitempty"`
}

// A state is what a session's records add up to.
type state struct {
	length uint64
	terms  *terms
	// previous is the head before the last entry.
	head, previous string
	intent         *acs.Intent
	place          place
	spent          map[token]struct{}
	lineage        lineage
	open           []*openCall
	deferrals      int
	ended          string
}

// A token stands for a request id or a nonce.
type token = uuid.UUID

func (r *record) tokens() (request, nonce token) {
	request, _ = uuid.Parse(r.Request) // the envelope has been checked
	sum := sha256.Sum256([]byte(r.Nonce))
	return request, token(sum[:16])
}

func (s *state) replays(r *record) bool {
	request, nonce := r.tokens()
	_, sameRequest := s.spent[request]
	_, sameNonce := s.spent[nonce]
	return sameRequest || sameNonce && r.Nonce != ""
}

func (s *state) apply(r *record) {
	if s.length++; s.spent == nil {
		s.spent = map[token]struct{}{}
	}
	request, nonce := r.tokens()
	if r.Request != "" {
		s.spent[request] = struct{}{}
	}
	if r.Nonce != "" {
		s.spent[nonce] = struct{}{}
	}
	if r.Terms != nil {
		s.terms = r.Terms
	}
	if r.Entry != nil {
		s.head, s.previous = r.Entry.Hash, r.Entry.Previous
	}
	if r.Intent != nil {
		s.intent = r.Intent
	}
	if r.Place != (place{}) {
		s.place = r.Place
	}
	s.lineage.add(r.Request, r.Labels)
	if r.Closes != "" {
		s.open = slices.DeleteFunc(s.open, func(c *openCall) bool { return c.Key == r.Closes })
	}
	if r.Opens != nil {
		s.open = append(slices.Delete(s.open, 0, max(0, len(s.open)+1-maxOpenCalls)), r.Opens)
	}
	if r.Deferred {
		s.deferrals++
	}
	if s.ended == "" {
		s.ended = r.Ends
	}
}

type session struct {
	mu sync.Mutex
	state

	// users and lastUsed belong to the lock of [sessions].
	users    int
	lastUsed time.Time
}

// sessions caches the state of each log. Another server may have added to one, which shows as a
// conflict at the next append, so no request is accepted on a stale state.
type sessions struct {
	journal store.Journal

	mu     sync.Mutex
	cached map[string]*session
	swept  time.Time
}

func (all *sessions) acquire(id string) *session {
	all.mu.Lock()
	defer all.mu.Unlock()
	now := time.Now()
	if len(all.cached) >= maxCached || now.Sub(all.swept) > time.Minute {
		all.swept = now
		for id, s := range all.cached {
			if s.users == 0 && (len(all.cached) > maxCached*9/10 || now.Sub(s.lastUsed) > idleLife) {
				delete(all.cached, id)
			}
		}
	}
	if all.cached == nil {
		all.cached = map[string]*session{}
	}
	s := all.cached[id]
	if s == nil {
		s = &session{}
		all.cached[id] = s
	}
	s.users, s.lastUsed = s.users+1, now
	return s
}

func (all *sessions) release(id string, s *session) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s.users--; s.users == 0 && s.ended != "" { // it may hold a thousand calls whose results will never come
		delete(all.cached, id)
	}
}

// update appends the record that change makes of a session's state, if it makes one. It calls
// change again whenever another server was first.
func (all *sessions) update(ctx context.Context, id string, change func(*state) (*record, error)) error {
	s := all.acquire(id)
	defer all.release(id, s)
	s.mu.Lock()
	defer s.mu.Unlock()
	for behind := s.length == 0; ctx.Err() == nil; behind = true {
		if behind {
			if err := all.catchUp(ctx, id, &s.state); err != nil {
				return err
			}
		}
		r, err := change(&s.state)
		if r == nil || err != nil {
			return err
		}
		if err = all.append(ctx, id, s.length+1, r); err == nil {
			s.apply(r)
		}
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	return ctx.Err()
}

var lineBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (all *sessions) append(ctx context.Context, id string, seq uint64, r *record) error {
	line := lineBuffers.Get().(*bytes.Buffer)
	defer lineBuffers.Put(line)
	line.Reset()
	if err := json.MarshalWrite(line, r, jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	return all.journal.AppendLog(ctx, sessionSpace, id, seq, line.Bytes(), time.Now().Add(sessionLife))
}

func (all *sessions) catchUp(ctx context.Context, id string, s *state) error {
	records, err := readRecords(ctx, all.journal, id, s.length+1)
	if err == nil && len(records) == 0 && s.length > 0 { // the log is shorter than it was
		*s = state{}
		records, err = readRecords(ctx, all.journal, id, 1)
	}
	for i := range records {
		s.apply(&records[i])
	}
	return err
}

func readRecords(ctx context.Context, journal store.Journal, id string, from uint64) ([]record, error) {
	lines, err := journal.ReadLog(ctx, sessionSpace, id, from)
	records := make([]record, len(lines))
	for i, line := range lines {
		if err := json.Unmarshal(line, &records[i], jsontext.AllowInvalidUTF8(true)); err != nil {
			return nil, fmt.Errorf("the log of ACS session %s: %w", id, store.ErrDamaged)
		}
	}
	return records, err
}

// A Context is a session as the standard describes it.
type Context struct {
	Session    string      `json:"session_id"`
	Agent      string      `json:"agent_id"`
	KeyID      string      `json:"key_id"`
	Head       string      `json:"chain_hash,omitempty"`
	Ended      bool        `json:"ended"`
	Intent     *acs.Intent `json:"intent,omitzero"`
	Provenance Summary     `json:"provenance_summary"`
	Entries    []acs.Entry `json:"entries"`
}

// ReadContext returns a session's chain.
func ReadContext(ctx context.Context, journal store.Journal, id string) (*Context, error) {
	records, err := readRecords(ctx, journal, id, 1)
	if err != nil {
		return nil, err
	} else if len(records) == 0 {
		return nil, fmt.Errorf("there is no ACS session %s: one is kept for seven days after its last step", cut(id))
	}
	c, s := &Context{Session: id}, state{}
	for i := range records {
		r := &records[i]
		if s.apply(r); r.Entry != nil {
			c.Entries = append(c.Entries, *r.Entry)
		}
		c.Provenance.add(r.Request, r.Labels)
	}
	c.Agent, c.KeyID, c.Head, c.Ended, c.Intent = s.terms.Agent, s.terms.KeyID, s.head, s.ended != "", s.intent
	return c, nil
}
