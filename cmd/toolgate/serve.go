package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/server"
)

func init() { commands["serve"] = newServeCommand }

// A serveOverride lays some flags over the configuration file.
type serveOverride func(*server.Config) error

func newServeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve guarded MCP servers and A2A agents, ACS, the API and the console over HTTP",
		Example: "  toolgate serve\n" +
			"  toolgate serve --mcp tracker=https://mcp.example.com/mcp\n" +
			"  toolgate serve --a2a billing=http://127.0.0.1:9000\n" +
			"  toolgate serve --config /etc/toolgate/serve.yaml --store postgres://db/toolgate",
		Args: cobra.NoArgs,
	}
	cmd.AddCommand(newTokenCommand(a))
	file := cmd.Flags().String("config", "", "the configuration `file`; flags win over it")
	overrides := []serveOverride{
		addListenFlags(cmd),
		addMCPFlags(cmd),
		addA2AFlags(cmd),
		addACSFlags(cmd),
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		a.strict = true
		config := &server.Config{}
		if *file != "" {
			if config, err = server.ReadConfig(*file); err != nil {
				return err
			}
		}
		for _, override := range overrides {
			if err := override(config); err != nil {
				return err
			}
		}
		a.store, a.policy, a.lock = cmp.Or(a.store, config.Store), cmp.Or(a.policy, config.Policy), cmp.Or(a.lock, config.Lock)
		return a.with(func(p *pipeline.Pipeline) error { return a.serve(cmd.Context(), config, p) })
	}
	return cmd
}

func addListenFlags(cmd *cobra.Command) serveOverride {
	listen := cmd.Flags().String("listen", "", "the `address`; a port alone means loopback (default "+server.DefaultAddress+")")
	cert := cmd.Flags().String("tls-cert", "", "a PEM certificate `file`, to speak HTTPS")
	key := cmd.Flags().String("tls-key", "", "the `file` with that certificate's private key")
	return func(config *server.Config) error {
		config.Listen = cmp.Or(*listen, config.Listen)
		config.TLS.Cert, config.TLS.Key = cmp.Or(*cert, config.TLS.Cert), cmp.Or(*key, config.TLS.Key)
		return nil
	}
}

func addMCPFlags(cmd *cobra.Command) serveOverride {
	servers := cmd.Flags().StringArray("mcp", nil, "guard a remote MCP server at /mcp/NAME, given as `NAME=URL`")
	return func(config *server.Config) error {
		urls, err := namedValues("--mcp NAME=URL", *servers)
		if config.MCP == nil {
			config.MCP = map[string]server.MCPServer{}
		}
		for name, url := range urls {
			config.MCP[name] = server.MCPServer{URL: url} // the file's headers were meant for the file's URL
		}
		return err
	}
}

// namedValues reads the uses of a flag of the form NAME=VALUE. A value may hold a credential, so
// errors quote none.
func namedValues(form string, uses []string) (map[string]string, error) {
	values := map[string]string{}
	for _, use := range uses {
		name, value, _ := strings.Cut(use, "=")
		if name == "" || value == "" || strings.Contains(name, "://") {
			return nil, fmt.Errorf("write it as %s", form)
		}
		if _, repeated := values[name]; repeated {
			return nil, fmt.Errorf("%s names %q twice", form, name)
		}
		values[name] = value
	}
	return values, nil
}

func (a *app) serve(ctx context.Context, config *server.Config, p *pipeline.Pipeline) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	s, err := server.Listen(config, p, notify)
	if err != nil {
		return err
	}
	if notify("serving at " + s.Address); s.URL != s.Address {
		notify("the console is at " + s.URL)
	}
	for _, endpoint := range s.Endpoints {
		notify(endpoint.What + " at " + endpoint.URL)
	}
	if a.json {
		if err := printJSON(s); err != nil {
			return err
		}
	}
	return s.Serve(ctx)
}
