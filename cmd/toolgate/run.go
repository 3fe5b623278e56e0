package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/adapter/hook"
	"github.com/toolgate/toolgate/internal/adapter/mcp"
	"github.com/toolgate/toolgate/internal/httpguard"
)

func init() { commands["run"] = newRunCommand }

// serverFlags name an MCP server, for every command that connects to one.
type serverFlags struct {
	options mcp.Options
	headers []string
}

func (f *serverFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.options.Name, "name", "", "the server's `name` in rules, pins and the ledger (default: from its package or URL)")
	flags.StringVar(&f.options.URL, "url", "", "the `URL` of a server that speaks HTTP, in place of a command")
	flags.StringArrayVar(&f.headers, "header", nil, "a `header` for --url, as 'Name: value'; ${VAR} and {env:VAR} are read from the environment")
}

// proxy returns a proxy, as yet without a gate, for the flags or the command.
func (f *serverFlags) proxy(command []string) (_ *mcp.Proxy, err error) {
	if len(f.headers) > 0 && f.options.URL == "" {
		return nil, errors.New("--header needs --url; a command takes its credentials from the environment")
	}
	if f.options.Header, err = mcp.ParseHeaders(f.headers); err != nil {
		return nil, err
	}
	f.options.Command = command
	return mcp.New(f.options)
}

type runFlags struct {
	serverFlags

	gate    gateFlags
	listen  string
	allowed httpguard.Options
}

func newRunCommand(a *app) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] (-- COMMAND... | --url URL)",
		Short: "Guard one MCP server",
		Long: "Guard one MCP server: decide and record every call, pin its tools, and mask and stamp its results.\n" +
			"The client speaks stdio, or Streamable HTTP at /mcp with --listen.",
		Example: "  toolgate run -- npx -y @modelcontextprotocol/server-filesystem .\n" +
			"  toolgate run --name tracker --url https://mcp.example.com/mcp --header 'Authorization: Bearer ${TRACKER_TOKEN}'\n" +
			"  toolgate run --listen 127.0.0.1:8931 -- uvx mcp-server-git",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.guard(cmd.Context(), &f, args)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	f.add(cmd)
	f.gate.add(cmd)
	flags.StringVar(&f.options.Harness, "harness", "", "the `agent` that is the client, for rules and the ledger")
	flags.StringVar(&f.listen, "listen", "", "serve Streamable HTTP on this `address` in place of stdio; a port alone means loopback")
	flags.StringArrayVar(&f.allowed.Hosts, "allow-host", nil, "a host `name` that --listen also answers to")
	flags.StringArrayVar(&f.allowed.Origins, "allow-origin", nil, "an `origin` that --listen also accepts")
	flags.DurationVar(&f.options.Wait, "wait", 0, "how long a queued call waits for approval before the agent is told to retry (at most 50s)")
	flags.DurationVar(&f.options.PromptTimeout, "prompt-timeout", mcp.DefaultPromptTimeout, "how long a prompt inside the client keeps a call open")
	return cmd
}

func (a *app) guard(ctx context.Context, f *runFlags, command []string) (err error) {
	proxy, err := f.proxy(command)
	if err != nil {
		return err
	}
	gate, err := a.gate(&f.gate)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gate.Close()) }()
	proxy.Gate = gate
	proxy.Introduced = func(title string) { hook.NotesOf(a.invocation()).SetTitle(proxy.Name, title) }

	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A client that goes away must not kill toolgate before it has stopped the server.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if f.listen != "" {
		return listen(ctx, proxy, f)
	}
	if err := proxy.ServeStdio(ctx, os.Stdin, os.Stdout); err != nil {
		return failed(err)
	}
	return nil
}

func listen(ctx context.Context, proxy *mcp.Proxy, f *runFlags) error {
	listener, err := net.Listen("tcp", httpguard.Address(f.listen))
	if err != nil {
		return err
	}
	handler, mux := proxy.Handler(mcp.HandlerOptions{}), http.NewServeMux()
	mux.Handle("/mcp", handler)
	mux.Handle("/mcp/{$}", handler)
	server := &http.Server{Handler: httpguard.Wrap(mux, f.allowed), ReadHeaderTimeout: 30 * time.Second}
	fmt.Fprintf(os.Stderr, "toolgate: guarding %s at http://%s/mcp\n", proxy.Name, listener.Addr())
	if !httpguard.Loopback(listener.Addr().String()) {
		fmt.Fprintln(os.Stderr, "toolgate: this address has no sign-in: whoever reaches it calls as you. `toolgate serve` has one.")
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	select {
	case err = <-stopped:
	case <-ctx.Done():
	}
	err = errors.Join(err, handler.Close())
	lastAnswers, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = server.Shutdown(lastAnswers) // a client that has stopped reading is cut off by the exit
	return err
}
