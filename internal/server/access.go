package server

import (
	"fmt"
	"net/http"
	"os"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/api"
	"github.com/toolgate/toolgate/internal/console"
	"github.com/toolgate/toolgate/internal/signin"
)

func (s *Server) openDoor() (err error) {
	s.door, err = signin.New(signin.Options{
		Config: s.config.SignIn, URL: s.URL, Exposed: s.exposed, Certificates: s.config.TLS.ClientCA != "",
		Records: s.pipeline.Store, Ledger: s.pipeline.Ledger, Secret: s.pipeline.Secret,
		ShowLink: func(link string) { s.notify("open the console with this one-time link: " + link) },
	})
	if err == nil {
		s.pipeline.Approvals.TrustSignIn = s.door.Offers(signin.ByOIDC)
	}
	return err
}

// handleAgents mounts a handler for agents. Behind it, signin.Caller says who is calling.
func (s *Server) handleAgents(pattern string, handler http.Handler) {
	if s.door.AgentsAreLocal() {
		s.mux.Handle(pattern, unforwarded(handler))
	} else {
		s.mux.Handle(pattern, s.require(signin.Agent, handler))
	}
}

// unforwarded keeps a proxy or a tunnel from lending the OS user's name to other machines.
func unforwarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header["Forwarded"] != nil || r.Header["X-Forwarded-For"] != nil {
			api.Fail(w, &signin.Refusal{Status: http.StatusForbidden, Reason: "this request came through a proxy, so agents must authenticate: set url and tokens in the --config file"})
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *Server) require(role signin.Role, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, err := s.door.Admit(r, role)
		if err != nil {
			s.metrics.add(refusals, fmt.Sprint(api.StatusOf(err)), "")
			api.Fail(w, err)
			return
		}
		next.ServeHTTP(w, signin.With(r, who))
	})
}

// mountPeople mounts the API and the console.
func (s *Server) mountPeople() error {
	service := &api.Service{Pipeline: s.pipeline, Scene: call.Scene{Remote: s.exposed}}
	if !s.exposed {
		service.Scene.Cwd, _ = os.Getwd() // without one, no project's files apply
	}
	for _, route := range api.Routes(service) {
		if route.Needs != "" {
			route.Handler = s.require(route.Needs, route.Handler)
		}
		s.mux.Handle(route.Pattern, route.Handler)
	}
	console.Mount(s.mux, service, s.door)
	return nil
}
