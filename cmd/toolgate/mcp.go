package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/report/pic"
)

func init() { commands["mcp"] = newMCPCommand }

func newMCPCommand(a *app) *cobra.Command {
	return group("mcp", "Judge MCP descriptors and calls offline, from files",
		"  toolgate mcp descriptor-check --descriptor tools.json\n  toolgate mcp assess tool.json call.json transport.json host.json",
		newDescriptorCheckCommand(a), newInvocationCommand(a),
		newSignCommand("Sign a tool descriptor, or each one in a list",
			"  toolgate mcp sign tools.json --key ~/.ssh/release -o signed.json", pic.SignDescriptors),
		newProfileCommand(a), newProfileInitCommand(a), newRehashCommand(a),
		newNormalizeCommand(a), newAssessCommand(a), newConformanceCommand(a))
}

const descriptorUsage = "the `file` with a tool descriptor, or with the result of tools/list"

func newDescriptorCheckCommand(a *app) *cobra.Command {
	r := a.newReportCommand("descriptor-check --descriptor FILE", "Report whether a tool, or each tool in a list, may be offered to a model",
		"  toolgate mcp descriptor-check --descriptor tools.json --server github")
	descriptor := r.input("descriptor", descriptorUsage)
	return r.runs(func(ctx context.Context, c *pic.Checker) (pic.Report, error) {
		return c.Descriptor(ctx, descriptor.File)
	})
}

func newInvocationCommand(a *app) *cobra.Command {
	r := a.newReportCommand("invocation-preflight --descriptor FILE --call FILE", "Report whether a call may run, without running it",
		"  toolgate mcp invocation-preflight --descriptor tools.json --call call.json")
	descriptor, request := r.input("descriptor", descriptorUsage), r.input("call", "the `file` with a tools/call request")
	r.addCompactFlags()
	return r.runs(func(ctx context.Context, c *pic.Checker) (pic.Report, error) {
		return c.Invocation(ctx, descriptor.File, request.File)
	})
}
