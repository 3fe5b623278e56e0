// Package mcp is the proxy between an MCP client and one server.
//
// It relays bytes. A message is parsed once, in place, and goes on as it was written unless a
// [call.Gate] changes something or stamps a result. What cannot be judged does not pass, and
// every request gets an answer.
//
// A session is the transport-neutral core: it takes messages from either side and keeps the
// requests that are open. A route leads back to the client (standard output, or one HTTP
// response), and a link leads to the server (a child process, or a URL).
package mcp

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/httpguard"
	"github.com/toolgate/toolgate/internal/inspect/paths"
	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/localhttp"
	"github.com/toolgate/toolgate/internal/terminal"
)

// Limits on how long a held call stays unanswered. Clients commonly give up after 60 seconds.
const (
	MaxWait              = 50 * time.Second
	DefaultPromptTimeout = MaxWait
)

// Options describe the server, and the gate that guards it.
type Options struct {
	Gate call.Gate
	// Name is the server's name in rules, pins and the ledger. Empty derives one: see [Identify].
	Name string
	// Harness names the agent that is the client, for rules and the ledger.
	Harness string
	// Command starts a server that speaks stdio. Give this or URL.
	Command []string
	// URL reaches a server that speaks Streamable HTTP, or the older HTTP+SSE.
	URL string
	// Header is sent with every request to URL. A client's own credentials never are.
	Header http.Header
	// Wait is how long a queued call waits for its approval before the client is told to retry.
	Wait time.Duration
	// PromptTimeout is how long a person has to answer a prompt that keeps a call open.
	PromptTimeout time.Duration
	// Introduced, if set, is told what the server calls itself.
	Introduced func(title string)
	// Stderr takes the server's standard error and the proxy's notices. Nil means [os.Stderr].
	Stderr io.Writer
}

// A Proxy guards one server, for one client on stdio or for many over HTTP.
type Proxy struct {
	Options

	source string
	scene  call.Scene
	// address and transport are nil for a command.
	address   *url.URL
	transport http.RoundTripper

	mu     sync.Mutex
	tasks  recent[taskKey, *task]
	rounds recent[string, *round]
}

// New checks the options. It starts nothing yet.
func New(options Options) (*Proxy, error) {
	if (options.URL == "") == (len(options.Command) == 0) {
		return nil, errors.New("give either the server's command after --, or its --url")
	}
	if options.Wait < 0 || options.Wait > MaxWait {
		return nil, fmt.Errorf("the wait must be between 0s and %s, since clients give up after a minute", MaxWait)
	}
	p := &Proxy{Options: options, scene: call.Scene{Harness: cmp.Or(options.Harness, "mcp"), Session: newSessionName()}}
	p.PromptTimeout = cmp.Or(p.PromptTimeout, DefaultPromptTimeout)
	if p.Stderr == nil {
		p.Stderr = os.Stderr
	}
	p.scene.Cwd, _ = os.Getwd() // without one, the workspace is unknown
	p.scene.Folders = paths.FoldersIn(p.Command)
	if p.URL != "" {
		address, err := url.Parse(p.URL)
		if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			return nil, errors.New("the server's URL must start with http:// or https:// and name a host")
		}
		p.scene.Remote, p.address, p.transport = !httpguard.Loopback(address.Host), address, localhttp.New()
	}
	name, source := Identify(p.Command, p.URL)
	p.Name, p.source = cmp.Or(p.Name, name), source
	return p, nil
}

func newSessionName() string { return "mcp-" + rand.Text()[:12] }

// connect gives a session its link to the server.
func (p *Proxy) connect(s *session) error {
	if p.URL != "" {
		s.link = &remote{session: s}
		return nil
	}
	return startChild(s)
}

// hidden stands for a secret in a notice or an error.
const hidden = "[hidden]"

func (p *Proxy) notice(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	for _, secret := range slices.Backward(secrets.Find([]byte(text))) {
		text = text[:secret.Start] + hidden + text[secret.End:]
	}
	fmt.Fprintf(p.Stderr, "toolgate: %s\n", terminal.Line(p.Name+": "+text))
}
