package server

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/adapter/a2a"
	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/internal/signin"
	"github.com/toolgate/toolgate/internal/textfile"
)

// An A2AAgent is one agent that is guarded at /a2a/NAME.
type A2AAgent struct {
	URL string `yaml:"url"`
	// Card is the card's URL, where that lies on another host.
	Card string `yaml:"card"`
	// Headers go to URL with every request. Their values may name environment variables.
	Headers map[string]string `yaml:"headers"`
	// Wait is how long a held call waits for its approval before the caller is told to retry.
	Wait time.Duration `yaml:"wait"`
	// Scope is the most that a handoff may ask for.
	Scope []string `yaml:"scope"`
	// SignWith is the private key that signs each message for the next toolgate.
	SignWith string `yaml:"sign_with" file:"path"`
	// SignedBy names the policy's keys of which one must have signed each message.
	SignedBy []string `yaml:"signed_by"`
}

func (s *Server) mountA2A() error {
	for _, name := range slices.Sorted(maps.Keys(s.config.A2A)) {
		if err := s.mountAgent(name, s.config.A2A[name]); err != nil {
			return fmt.Errorf("the agent %q: %w", name, err)
		}
	}
	return nil
}

func (s *Server) mountAgent(name string, agent A2AAgent) error {
	if err := checkName(name); err != nil {
		return err
	}
	header, err := parseHeaders(agent.Headers)
	if err != nil {
		return err
	}
	signer, err := readSigner(agent.SignWith)
	if err != nil {
		return fmt.Errorf("sign_with: %w", err)
	}
	path := "/a2a/" + name
	proxy, err := a2a.New(a2a.Options{
		Agent:    a2a.Agent{Name: name, URL: agent.URL, Card: agent.Card, Header: header},
		Terms:    a2a.Terms{Scope: agent.Scope, SignedBy: agent.SignedBy},
		Pipeline: s.pipeline, Origin: s.originFor(), Path: path, Signer: signer, Wait: agent.Wait,
		Caller: signin.Caller, Authenticates: !s.door.AgentsAreLocal(), Remote: s.exposed,
	})
	if err != nil {
		return err
	}
	s.handleAgents(path, proxy)
	s.handleAgents(path+"/", proxy)
	s.onShutdown(proxy.Close)
	s.announce("agent "+name, path+"/")
	return nil
}

// originFor returns how to tell where a client reached the server. One that listens on every
// address, and has no url, has only the request's Host to go by.
func (s *Server) originFor() func(*http.Request) string {
	if listening, ok := s.listener.Addr().(*net.TCPAddr); !ok || !listening.IP.IsUnspecified() || s.config.URL != "" {
		return func(*http.Request) string { return s.URL }
	}
	scheme, _, _ := strings.Cut(s.URL, "://")
	return func(r *http.Request) string { return scheme + "://" + r.Host }
}

func readSigner(file string) (*signature.Signer, error) {
	if file == "" {
		return nil, nil
	}
	text, err := textfile.Read(file)
	if err != nil {
		return nil, err
	}
	return signature.ParseSigner(text, func() ([]byte, error) {
		return nil, fmt.Errorf("%s has a passphrase, and a server cannot ask for one", file)
	})
}
