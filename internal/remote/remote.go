// Package remote sends the calls of a hook or a proxy to an ACS Guardian as well.
//
// The Guardian is asked first. Its verdict and its edits then go through the local pipeline, so
// it can stop or narrow a call and never lift a local rule, an organisation's least of all.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/store"
)

// Options name a Guardian.
type Options struct {
	URL                string
	Key                *acs.Key
	RefuseModelWritten bool
	// Brief says that the process sees only a part of its session, as a hook does. The ACS session
	// then takes its id from the harness's, and its terms are kept in the store.
	Brief bool
}

// A Gate is a [call.Gate]. Pins, tickets and partial results are the local pipeline's alone.
type Gate struct {
	*pipeline.Pipeline

	options   Options
	transport acs.Transport

	mu       sync.Mutex
	sessions map[string]*session
	// requests holds the id of each running call's step, by its decision.
	requests sync.Map
}

type session struct {
	*acs.Client

	mu      sync.Mutex
	started bool
}

const (
	maxSessions = 4096
	termsLife   = 24 * time.Hour
	mcpVersion  = "2025-11-25"
)

// New returns a gate. It sends nothing before the first call.
func New(local *pipeline.Pipeline, options Options) (*Gate, error) {
	transport, err := acs.HTTP(options.URL, nil)
	if err != nil {
		return nil, err
	}
	return &Gate{Pipeline: local, options: options, transport: transport, sessions: map[string]*session{}}, nil
}

// Close ends the sessions that end with this process, and closes the local pipeline.
func (g *Gate) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, s := range g.sessions {
		if !g.options.Brief {
			s.End(ctx, "completed") // a session that is not ended expires
		}
	}
	return g.Pipeline.Close()
}

func (g *Gate) keptTerms() store.Table[acs.ServerHello] {
	return store.Table[acs.ServerHello]{Records: g.Store, Space: "acs-terms"}
}

func (g *Gate) session(ctx context.Context, scene *call.Scene) (*session, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if s := g.sessions[scene.Session]; s != nil {
		return s, nil
	}
	agent := cmp.Or(scene.Harness, "toolgate")
	options := acs.Options{
		Transport: g.transport, Key: g.options.Key, RefuseModelWritten: g.options.RefuseModelWritten,
		Metadata: acs.Metadata{AgentID: agent, Platform: agent},
		Hello: acs.ClientHello{
			Methods: []string{
				acs.SessionStart, acs.ToolCallRequest, acs.ToolCallResult, acs.SessionEnd, acs.WrappedMCP + "resources/read", acs.WrappedMCP + "prompts/get",
			},
			WrappedProtocols: []acs.WrappedProtocol{{Protocol: "MCP", Version: mcpVersion}},
		},
	}
	var err error
	if g.options.Brief {
		host, _ := os.Hostname() // it only tells machines apart
		name := strings.Join([]string{g.options.URL, g.options.Key.ID(), host, scene.Caller, agent, scene.Session}, "\x00")
		options.Metadata.SessionID = uuid.NewSHA1(uuid.NameSpaceURL, []byte(name)).String()
		if options.Resume, err = g.keptTerms().Get(ctx, options.Metadata.SessionID); err != nil {
			return nil, err
		}
	}
	client, err := acs.NewClient(options)
	if err != nil {
		return nil, err
	}
	if len(g.sessions) >= maxSessions {
		clear(g.sessions)
	}
	s := &session{Client: client, started: options.Resume != nil}
	g.sessions[scene.Session] = s
	return s, nil
}

// step sends one step, after the start of its session if that has not been accepted yet.
func (g *Gate) step(ctx context.Context, scene *call.Scene, method string, payload any) *acs.Outcome {
	call.Yield(ctx)
	s, err := g.session(ctx, scene)
	if err != nil {
		return failed(err)
	}
	if refused := g.start(ctx, s, scene); refused != nil {
		return refused
	}
	return s.Step(ctx, method, payload)
}

func (g *Gate) start(ctx context.Context, s *session, scene *call.Scene) (refused *acs.Outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.started {
		return nil
	}
	type place = map[string]string
	if o := s.Step(ctx, acs.SessionStart, map[string]place{"platform_context": {"cwd": scene.Cwd, "workspace": scene.Workspace}}); !o.Runs() {
		return o
	}
	if s.started = true; !g.options.Brief {
		return nil
	}
	terms, err := s.Handshake(ctx)
	if err = errors.Join(err, g.keptTerms().Put(ctx, s.Session(), terms, time.Now().Add(termsLife))); err != nil {
		return failed(fmt.Errorf("keeping the session's terms: %w", err))
	}
	return nil
}

func failed(err error) *acs.Outcome {
	return &acs.Outcome{Decision: acs.Decision{Disposition: acs.Deny, Reasoning: err.Error()}, Failure: &acs.Failure{Class: acs.ClientError, Err: err}}
}
