// Package server is `toolgate serve`: one HTTP listener for agents, people and monitoring.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"github.com/toolgate/toolgate/internal/httpguard"
	"github.com/toolgate/toolgate/internal/pipeline"
)

// A Server serves one pipeline on one address.
type Server struct {
	// URL is where clients reach it, without a final slash.
	URL       string
	Endpoints []Endpoint

	config   *Config
	pipeline *pipeline.Pipeline
	notify   func(message string)
	// exposed says that clients may be on other machines.
	exposed  bool
	listener net.Listener
	mux      *http.ServeMux
	stops    []func() error
}

// An Endpoint is something that a server offers.
type Endpoint struct {
	What string `json:"what"`
	URL  string `json:"url"`
}

// Listen checks the configuration and takes the address. Notify is told what an operator should know.
func Listen(config *Config, p *pipeline.Pipeline, notify func(message string)) (*Server, error) {
	address := httpguard.Address(cmp.Or(config.Listen, DefaultAddress))
	s := &Server{config: config, pipeline: p, notify: notify, exposed: !httpguard.Loopback(address), mux: http.NewServeMux()}
	if s.exposed {
		return nil, fmt.Errorf("%s can be reached from other machines, and no authentication is configured", address)
	}
	var err error
	if s.listener, err = net.Listen("tcp", address); err != nil {
		return nil, err
	}
	s.URL = "http://" + s.listener.Addr().String()
	s.handleOpen("GET /healthz", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }))
	if err := s.mount(); err != nil {
		return nil, errors.Join(err, s.stop(), s.listener.Close())
	}
	return s, nil
}

// Serve answers requests until ctx is done.
func (s *Server) Serve(ctx context.Context) (err error) {
	limits := s.config.Limits
	server := &http.Server{
		Handler:           httpguard.Wrap(s.mux, httpguard.Options{Hosts: s.config.Hosts, Origins: s.config.Origins}),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       cmp.Or(limits.Read, time.Minute),
	}
	listener := impatientListener{netutil.LimitListener(s.listener, cmp.Or(limits.Connections, 4096)), cmp.Or(limits.Write, 30*time.Second)}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	select {
	case err = <-stopped:
	case <-ctx.Done():
	}
	err = errors.Join(err, s.stop())
	lastAnswers, cancel := context.WithTimeout(context.Background(), cmp.Or(limits.Shutdown, 10*time.Second))
	defer cancel()
	_ = server.Shutdown(lastAnswers) // a client that has stopped reading is cut off by the exit
	return err
}

func (s *Server) stop() (err error) {
	for _, stop := range s.stops {
		err = errors.Join(err, stop())
	}
	return err
}
