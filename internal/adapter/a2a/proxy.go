// Package a2a is the proxy between the callers of an agent and that agent.
//
// It speaks A2A 0.3 and 1.0, as JSON-RPC and as REST, and translates nothing: a request goes on
// in its own dialect and its own bytes, unless a decision changes it. What cannot be judged does
// not pass. The agent's card is pinned, and served with the guard's address in place of its own.
package a2a

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/adapter/mcp"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/internal/store"
)

// Options describe one guarded agent.
type Options struct {
	Agent
	Terms

	Pipeline *pipeline.Pipeline
	// Origin gives the scheme and host at which callers reach the guard, and Path is where the proxy is mounted.
	Origin func(*http.Request) string
	Path   string
	// Caller says who made a request. Authenticates says that its Authorization was meant for the guard.
	Caller        func(*http.Request) (name string, groups []string)
	Authenticates bool
	// Remote says that callers may be on other machines.
	Remote bool
	// Signer, if set, signs each message for a toolgate that stands in front of the agent.
	Signer *signature.Signer
	// Wait is how long a held call waits for its approval before the caller is told to retry.
	Wait time.Duration
}

// A Proxy guards one agent. It is an [http.Handler] for Path and everything below it.
type Proxy struct {
	Options

	upstream *upstream
	checker  *checker
	cards    cards
	scene    call.Scene
	// life ends when the proxy is closed.
	life context.Context
	end  context.CancelFunc

	mu sync.Mutex
	// inFlight holds the messages whose first answer is awaited. Their duplicates wait here.
	inFlight map[store.Tag]chan struct{}
}

// New checks the options. It does not reach the agent yet.
func New(options Options) (*Proxy, error) {
	if options.Wait < 0 || options.Wait > mcp.MaxWait {
		return nil, fmt.Errorf("the wait must be between 0s and %s, since clients give up after a minute", mcp.MaxWait)
	}
	link, err := newUpstream(options.Agent)
	if err != nil {
		return nil, err
	}
	p := &Proxy{Options: options, upstream: link, inFlight: map[store.Tag]chan struct{}{}}
	p.checker = newChecker(p.Pipeline, link.Name, link.source, p.Terms)
	p.checker.host, p.checker.live = link.address.Hostname(), true
	p.scene = call.Scene{Harness: string(call.A2A), Session: string(call.A2A), Remote: p.Remote}
	if !p.Remote {
		p.scene.Cwd, _ = os.Getwd() // without one, the workspace is unknown
	}
	if err := p.checkSigners(); err != nil {
		return nil, err
	}
	p.life, p.end = context.WithCancel(context.Background())
	return p, nil
}

func (p *Proxy) checkSigners() error {
	for _, name := range p.SignedBy {
		scene := p.scene
		if keys, err := p.checker.keys(&scene); err != nil {
			return err
		} else if !slices.ContainsFunc(keys, func(key signature.Key) bool { return key.Name == name }) {
			return fmt.Errorf("signed_by names %q, and the policy has no such entry under keys", name)
		}
	}
	return nil
}

// Close ends the requests and streams that are still open.
func (p *Proxy) Close() error {
	p.end()
	return nil
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	scene := p.scene
	scene.Caller, scene.Groups = p.Caller(r)
	path := strings.Trim(withoutAlias(strings.TrimPrefix(r.URL.EscapedPath(), p.Path)), "/")
	x := &exchange{Proxy: p, client: r, reply: reply{w: w}, scene: scene}
	var err error
	if isCardRequest(r.Method, path) {
		x.request = &request{rest: true, address: p.Origin(r) + p.Path}
		err = x.serveCard()
	} else if x.request, err = readRequest(r, path); err == nil {
		x.reply.to, x.request.address = x.request, p.Origin(r)+p.Path
		err = x.run()
	}
	if x.reply.to = x.request; err != nil {
		f, known := errors.AsType[*fault](err)
		if !known {
			f = &fault{faultInternal, "toolgate could not do its work: " + err.Error(), nil}
		}
		f.text = p.Pipeline.Masker.Text(f.text)
		x.reply.fail(f)
	}
}

func isCardRequest(method, path string) bool {
	return (method == http.MethodGet || method == http.MethodHead) && (path == "" || path == wellKnown || path == oldWellKnown)
}
