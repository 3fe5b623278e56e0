package main

import (
	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/server"
)

func addA2AFlags(cmd *cobra.Command) serveOverride {
	agents := cmd.Flags().StringArray("a2a", nil, "guard an A2A agent at /a2a/NAME, given as `NAME=URL`")
	return func(config *server.Config) error {
		urls, err := namedValues("--a2a NAME=URL", *agents)
		if config.A2A == nil {
			config.A2A = map[string]server.A2AAgent{}
		}
		for name, url := range urls {
			agent := config.A2A[name] // its scope and signers still hold
			agent.URL, agent.Card, agent.Headers = url, "", nil
			config.A2A[name] = agent
		}
		return err
	}
}
