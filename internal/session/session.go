// Package session remembers what an agent has seen and where it has sent things, so that a result
// which carries injected instructions can tighten the calls that follow it.
package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"sync"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/store"
)

const (
	warningLasts     = 30 * time.Minute
	destinationLasts = 7 * 24 * time.Hour
	destinationSpace = "session-destination"
	maxRemembered    = 4096
	// maxNoted bounds the synced writes of one call. Its other destinations stay new.
	maxNoted = 32
)

// A Warning names the result that carried injected instructions.
type Warning struct {
	Tool string `json:"tool"`
	// Entry is the ledger's id for the call that gave the result.
	Entry string    `json:"entry,omitempty"`
	At    time.Time `json:"at"`
}

// A Tracker shares warnings among all the proxies and hooks of a workspace.
type Tracker struct {
	records  store.Records
	warnings store.Table[Warning]
	prompts  store.Table[prompt]

	mu    sync.Mutex
	known map[string]bool // saves reading the store for destinations that it is known to hold
}

// NewTracker returns the tracker of a store.
func NewTracker(records store.Records) *Tracker {
	return &Tracker{
		records: records, known: map[string]bool{},
		warnings: store.Table[Warning]{Records: records, Space: "session-warning"},
		prompts:  store.Table[prompt]{Records: records, Space: "session-prompt"},
	}
}

// scope is what shares a warning: the workspace, or failing that the nearest thing known.
func scope(s *call.Scene) string { return s.Caller + "\x00" + cmp.Or(s.Workspace, s.Cwd, s.Session) }

// callerScope holds what another agent's answer sets off. A2A has no session and no workspace,
// so nothing tells which of the caller's later calls follow from it.
func callerScope(s *call.Scene) string { return s.Caller }

// Warn notes a result that carried injected instructions.
func (t *Tracker) Warn(ctx context.Context, s *call.Scene, tool, entry string) error {
	now, key := time.Now().UTC(), scope(s)
	if s.Harness == string(call.A2A) {
		key = callerScope(s)
	}
	return t.warnings.Put(ctx, key, &Warning{Tool: tool, Entry: entry, At: now}, now.Add(warningLasts))
}

// Warning returns the warning in force, or nil.
func (t *Tracker) Warning(ctx context.Context, s *call.Scene) (*Warning, error) {
	if warning, err := t.warnings.Get(ctx, scope(s)); warning != nil || err != nil {
		return warning, err
	}
	return t.warnings.Get(ctx, callerScope(s))
}

// Clear ends a warning, once a person has looked and said yes.
func (t *Tracker) Clear(ctx context.Context, s *call.Scene) error {
	return cmp.Or(t.warnings.Delete(ctx, scope(s)), t.warnings.Delete(ctx, callerScope(s)))
}

// Sends reports whether the action reaches someone outside this machine.
func Sends(a call.Action) bool {
	return (a.Capability == call.NetworkEgress || a.Capability == call.MessageSend || a.Capability == call.AgentDelegate) &&
		(!a.Has(call.Loopback) || a.Capability != call.NetworkEgress)
}

// destination is empty where it cannot be known, and is then always new. It is a digest, since
// an address can hold a secret.
func destination(c *call.Call, a *call.Action) string {
	if a.Host == "" && a.Has(call.Unresolved) {
		return ""
	}
	place := a.Host
	if place == "" || a.Capability == call.AgentDelegate { // one host may have many agents
		place = c.Server + "/" + a.Resource
	}
	sum := sha256.Sum256([]byte(c.Caller + "\x00" + c.Session + "\x00" + place))
	return hex.EncodeToString(sum[:])
}

// Mark gives the actions that send something the traits that depend on the session's past.
// It returns the warning behind [call.AfterInjection].
func (t *Tracker) Mark(ctx context.Context, c *call.Call, actions []call.Action) (*Warning, error) {
	if !slices.ContainsFunc(actions, Sends) {
		return nil, nil
	}
	warning, err := t.Warning(ctx, &c.Scene)
	if err != nil {
		return nil, err
	}
	for i := range actions {
		a := &actions[i]
		if !Sends(*a) {
			continue
		}
		a.Traits = slices.Clip(a.Traits)
		if !t.knows(ctx, destination(c, a)) {
			a.Traits = append(a.Traits, call.NewDestination)
		}
		if warning != nil {
			a.Traits = append(a.Traits, call.AfterInjection)
		}
	}
	return warning, nil
}

// Remember notes where a call that goes on is sending. After a warning only a person's yes makes
// a place known: otherwise a harmless fetch would open the way for data to follow it.
func (t *Tracker) Remember(ctx context.Context, c *call.Call, actions []call.Action, approved bool) error {
	var noted []string
	for i := range actions {
		a := &actions[i]
		if !a.Has(call.NewDestination) || a.Has(call.AfterInjection) && !approved {
			continue
		}
		if key := destination(c, a); key != "" && len(noted) < maxNoted && !slices.Contains(noted, key) {
			noted = append(noted, key)
			call.Yield(ctx)
			if err := t.records.Put(ctx, destinationSpace, key, nil, time.Now().Add(destinationLasts)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Tracker) knows(ctx context.Context, key string) bool {
	t.mu.Lock()
	known := t.known[key]
	t.mu.Unlock()
	if known || key == "" {
		return known
	}
	if _, err := t.records.Get(ctx, destinationSpace, key); err != nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.known) >= maxRemembered {
		clear(t.known)
	}
	t.known[key] = true
	return true
}
