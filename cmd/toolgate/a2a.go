package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/report/pic"
)

func init() { commands["a2a"] = newA2ACommand }

func newA2ACommand(a *app) *cobra.Command {
	return group("a2a", "Judge A2A agent cards and handoffs offline, from files",
		"  toolgate a2a card-check --card agent-card.json",
		newCardCheckCommand(a), newHandoffCheckCommand(a),
		newSignCommand("Sign an agent card", "  toolgate a2a sign agent-card.json --key ~/.ssh/release -o signed.json", pic.SignCard))
}

func newCardCheckCommand(a *app) *cobra.Command {
	r := a.newReportCommand("card-check --card FILE", "Report whether an agent's card can be relied on",
		"  toolgate a2a card-check --card agent-card.json --key publisher.pub")
	card := r.input("card", "the `file` with the agent card")
	return r.runs(func(ctx context.Context, c *pic.Checker) (pic.Report, error) { return c.Card(ctx, card.File) })
}

func newHandoffCheckCommand(a *app) *cobra.Command {
	r := a.newReportCommand("handoff-check --handoff FILE", "Report whether a task may be handed to another agent, without sending it",
		"  toolgate a2a handoff-check --handoff message.json --card agent-card.json")
	handoff := r.input("handoff", "the `file` with the handoff, or with a request that sends a message")
	card := r.input("card", "the `file` with the receiving agent's card (default the one on record)")
	card.optional = true
	r.addCompactFlags()
	return r.runs(func(ctx context.Context, c *pic.Checker) (pic.Report, error) {
		return c.Handoff(ctx, handoff.File, card.File)
	})
}
