package server

import (
	"errors"
	"net/http"
	"strings"

	"github.com/toolgate/toolgate/internal/adapter/mcp"
)

// mount puts every part of the server at its path.
func (s *Server) mount() error {
	for _, mount := range []func() error{
		s.mountMonitoring, s.startWebhook, s.mountPeople,
		s.mountACS,
		s.mountMCP,
		s.mountA2A,
	} {
		if err := mount(); err != nil {
			return err
		}
	}
	return nil
}

// handleOpen mounts a handler that authenticates by itself, or has nothing to protect.
func (s *Server) handleOpen(pattern string, handler http.Handler) { s.mux.Handle(pattern, handler) }

// onShutdown adds work for the end, when calls in flight have finished or run out of time.
// It must end the handler's open streams.
func (s *Server) onShutdown(stop func() error) { s.stops = append(s.stops, stop) }

// announce adds a path to those that are printed at the start.
func (s *Server) announce(what, path string) {
	s.Endpoints = append(s.Endpoints, Endpoint{what, s.URL + path})
}

// checkName refuses a name that could not stand in a path as it is.
func checkName(name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyz0123456789-_."
	if strings.Trim(name, ".") == "" || strings.Trim(strings.ToLower(name), allowed) != "" {
		return errors.New("a name is made of letters, digits, dots, - and _")
	}
	return nil
}

// parseHeaders fills in the environment variables that header values name.
func parseHeaders(headers map[string]string) (http.Header, error) {
	var lines []string
	for name, value := range headers {
		lines = append(lines, name+": "+value)
	}
	return mcp.ParseHeaders(lines)
}
