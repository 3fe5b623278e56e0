package server

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/toolgate/toolgate/internal/adapter/mcp"
	"github.com/toolgate/toolgate/internal/signin"
)

// An MCPServer is one server that is guarded at /mcp/NAME.
type MCPServer struct {
	URL     string   `yaml:"url"`
	Command []string `yaml:"command"`
	// Headers go to URL with every request. Their values may name environment variables.
	Headers map[string]string `yaml:"headers"`
	// Wait is how long a held call waits for its approval before the agent is told to retry.
	Wait time.Duration `yaml:"wait"`
}

func (s *Server) mountMCP() error {
	for _, name := range slices.Sorted(maps.Keys(s.config.MCP)) {
		if err := s.mountMCPServer(name, s.config.MCP[name]); err != nil {
			return fmt.Errorf("the MCP server %q: %w", name, err)
		}
	}
	return nil
}

func (s *Server) mountMCPServer(name string, server MCPServer) error {
	if err := checkName(name); err != nil {
		return err
	}
	header, err := parseHeaders(server.Headers)
	if err != nil {
		return err
	}
	proxy, err := mcp.New(mcp.Options{
		Gate: s.pipeline, Name: name, URL: server.URL, Command: server.Command, Header: header, Wait: server.Wait,
	})
	if err != nil {
		return err
	}
	handler := proxy.Handler(mcp.HandlerOptions{Caller: signin.Caller, Remote: s.exposed})
	s.handleAgents("/mcp/"+name, handler)
	s.handleAgents("/mcp/"+name+"/{$}", handler)
	s.onShutdown(handler.Close)
	s.announce("MCP server "+name, "/mcp/"+name)
	return nil
}
