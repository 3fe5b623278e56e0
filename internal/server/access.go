package server

import "net/http"

// handleAgents mounts a handler for agents. Behind it, signin.Caller says who is calling.
func (s *Server) handleAgents(pattern string, handler http.Handler) { s.mux.Handle(pattern, handler) }
