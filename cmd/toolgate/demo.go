package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/demo"
)

func init() { commands["demo"] = newDemoCommand }

func newDemoCommand(*app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "demo", Short: "Watch the real proxy guard an example server, in a temporary folder", Example: "  toolgate demo", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			self, err := os.Executable()
			if err == nil {
				err = demo.Run(cmd.Context(), self, os.Stdout)
			}
			if err != nil {
				return failed(err)
			}
			return nil
		},
	}
	var updated bool
	server := &cobra.Command{
		Use: "server", Short: "Be the example MCP server, which reads, lists and deletes files",
		Example: "  toolgate run --name example -- toolgate demo server", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return demo.Serve(os.Stdin, os.Stdout, updated) },
	}
	server.Flags().BoolVar(&updated, "updated", false, "describe one tool differently")
	cmd.AddCommand(server)
	return cmd
}
