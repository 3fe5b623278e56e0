package main

import "github.com/spf13/cobra"

func init() { commands["mcp"] = newMCPCommand }

func newMCPCommand(a *app) *cobra.Command {
	return group("mcp", "Judge MCP descriptors and calls offline, from files",
		"  toolgate mcp descriptor-check --descriptor tools.json\n  toolgate mcp assess tool.json call.json transport.json host.json",
		newProfileCommand(a), newProfileInitCommand(a), newRehashCommand(a),
		newNormalizeCommand(a), newAssessCommand(a), newConformanceCommand(a))
}
