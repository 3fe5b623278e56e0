// Package server is `toolgate serve`: one HTTP listener for agents, people and monitoring.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"github.com/toolgate/toolgate/internal/httpguard"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/signin"
)

// A Server serves one pipeline on one address.
type Server struct {
	// URL is where clients reach it, without a final slash.
	URL string `json:"url"`
	// Address is the listener's own URL, which differs from URL behind a proxy.
	Address   string     `json:"address"`
	Endpoints []Endpoint `json:"endpoints"`

	config   *Config
	pipeline *pipeline.Pipeline
	notify   func(message string)
	// exposed says that clients may be on other machines.
	exposed  bool
	allowed  httpguard.Options
	listener net.Listener
	door     *signin.Door
	mux      *http.ServeMux
	metrics  tally
	calls    atomic.Int64
	stops    []func() error
}

// An Endpoint is something that a server offers.
type Endpoint struct {
	What string `json:"what"`
	URL  string `json:"url"`
}

// Listen checks the configuration and takes the address. Notify is told what an operator should know.
func Listen(config *Config, p *pipeline.Pipeline, notify func(message string)) (*Server, error) {
	s := &Server{config: config, pipeline: p, notify: notify, mux: http.NewServeMux()}
	address := httpguard.Address(cmp.Or(config.Listen, DefaultAddress))
	if err := s.checkReach(address); err != nil {
		return nil, err
	}
	if err := s.listen(address); err != nil {
		return nil, err
	}
	err := s.openDoor()
	if err == nil {
		err = s.mount()
	}
	if err != nil {
		return nil, errors.Join(err, s.stop(), s.listener.Close())
	}
	return s, nil
}

// checkReach works out who can reach the server. A loopback address behind a proxy that has
// a name is as open as any other.
func (s *Server) checkReach(address string) error {
	config := s.config
	if _, _, err := net.SplitHostPort(address); err != nil {
		return fmt.Errorf("cannot listen on %q: give a port, or HOST:PORT", address)
	}
	s.allowed = httpguard.Options{Hosts: slices.Clone(config.Hosts), Origins: slices.Clone(config.Origins)}
	if config.URL != "" {
		public, err := url.Parse(config.URL)
		if err != nil || public.Scheme != "https" && public.Scheme != "http" || public.Host == "" || public.Scheme+"://"+public.Host != strings.TrimSuffix(config.URL, "/") {
			return errors.New("url must be a scheme and a host with no path, such as https://toolgate.example.com")
		}
		s.URL = public.Scheme + "://" + public.Host
		s.allowed.Hosts, s.allowed.Origins = append(s.allowed.Hosts, public.Hostname()), append(s.allowed.Origins, s.URL)
	}
	names := append([]string{address}, s.allowed.Hosts...)
	open := slices.IndexFunc(names, func(name string) bool { return !httpguard.Loopback(name) })
	s.exposed = open >= 0
	switch {
	case s.exposed && len(config.SignIn.Tokens) == 0 && config.SignIn.OIDC == nil && config.TLS.ClientCA == "":
		return fmt.Errorf("%s can be reached from other machines, so it needs authentication: set tokens, oidc or tls.client_ca in the --config file", names[open])
	case s.exposed && config.SignIn.OIDC != nil && config.SignIn.OIDC.ClientID != "" && s.URL == "":
		return errors.New("oidc needs url, the address to which the identity provider sends people back")
	}
	return nil
}

func (s *Server) listen(address string) error {
	settings, err := s.config.TLS.settings()
	if err != nil {
		return err
	}
	tcp, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	limits := s.config.Limits
	s.listener = impatientListener{netutil.LimitListener(tcp, cmp.Or(limits.Connections, 4096)), cmp.Or(limits.Write, 30*time.Second)}
	s.Address = "http://" + tcp.Addr().String()
	if settings != nil {
		s.listener, s.Address = tls.NewListener(s.listener, settings), "https://"+tcp.Addr().String()
	}
	s.URL = cmp.Or(s.URL, s.Address)
	return nil
}

// Serve answers requests until ctx is done, and then lets the calls in flight finish.
func (s *Server) Serve(ctx context.Context) (err error) {
	if s.exposed && !strings.HasPrefix(s.URL, "https:") {
		s.notify("credentials will cross the network in the clear: set tls, or an https url behind a proxy")
	}
	if s.door.Offers(signin.ByLink) {
		if err := s.door.ShowLink(ctx); err != nil {
			s.notify("no sign-in link could be made: " + err.Error())
		}
	}
	// Little stays live, so the collector would run all the time. This is never touched, and makes
	// it wait for about as much garbage, without multiplying the cost of a large message.
	ballast := make([]byte, 24<<20)
	defer runtime.KeepAlive(ballast)
	read := cmp.Or(s.config.Limits.Read, time.Minute)
	server := &http.Server{
		Handler:     httpguard.Wrap(http.HandlerFunc(s.route), s.allowed),
		ReadTimeout: read, ReadHeaderTimeout: min(read, 10*time.Second), IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: log.New(notifier(s.notify), "", 0),
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(s.listener) }()
	select {
	case err = <-stopped:
	case <-ctx.Done():
	}
	return errors.Join(err, s.shutDown(server))
}

// route counts the calls in flight. A GET is either quick, or a stream that never ends by itself.
func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet {
		s.calls.Add(1)
		defer s.calls.Add(-1)
	}
	s.mux.ServeHTTP(w, r)
}

func (s *Server) shutDown(server *http.Server) error {
	const lastAnswers = 2 * time.Second
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_ = server.Shutdown(context.Background()) // what it could not close is cut off below
	}()
	deadline := time.Now().Add(cmp.Or(s.config.Limits.Shutdown, 10*time.Second))
	for s.calls.Load() > 0 && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}
	err := s.stop()
	select {
	case <-closed:
	case <-time.After(lastAnswers):
		_ = server.Close() // the listener is closed already
	}
	return err
}

func (s *Server) stop() (err error) {
	for _, stop := range s.stops {
		err = errors.Join(err, stop())
	}
	return err
}

// A notifier passes on the HTTP server's own log, but for what any port scan sets off.
type notifier func(message string)

func (n notifier) Write(line []byte) (int, error) {
	if message := strings.TrimSpace(string(line)); !strings.HasSuffix(message, ": EOF") {
		n(message)
	}
	return len(line), nil
}
