package inspect

import (
	"slices"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/effects"
	"github.com/toolgate/toolgate/internal/inspect/paths"
)

// withClaims adds what a client says that its call does. The arguments are read once more, as
// those of a tool whose name said it, so that a rule on a path holds whatever the tool is called.
// A claim takes no action away.
func (in *Inspector) withClaims(c *call.Call, actions []call.Action) []call.Action {
	readAs := func(name string, keep func(call.Action) bool) {
		resolver := func() *paths.Resolver { return in.Resolver(&c.Scene) }
		earlier := map[[2]string]bool{}
		for _, a := range actions {
			earlier[[2]string{string(a.Capability), a.Resource}] = true
		}
		actions = slices.Clip(actions)
		for _, a := range effects.Guess(name, c.Arguments).Actions(c, resolver) {
			if keep(a) && !earlier[[2]string{string(a.Capability), a.Resource}] {
				actions = append(actions, a)
			}
		}
	}
	inferred := c.Command == "" && c.Actions == nil
	if inferred && c.Operation != "" && c.OfTool() {
		readAs(c.Operation+"_"+bareName(c.Tool), func(a call.Action) bool { return !a.Has(call.Unplaced) })
	}
	for _, claimed := range c.Claimed {
		placed := slices.ContainsFunc(actions, func(a call.Action) bool { return a.Capability == claimed && a.From != "" })
		if name := typicalTool(claimed); inferred && !placed && name != "" {
			readAs(name, func(a call.Action) bool {
				return a.From != "" && (a.Capability == claimed || claimed == call.ProcessExecute)
			})
		}
		if !slices.ContainsFunc(actions, func(a call.Action) bool { return a.Capability == claimed }) {
			actions = append(slices.Clip(actions), call.Action{Capability: claimed, From: "capability"})
		}
	}
	return actions
}

// typicalTool is empty for a capability whose resource no argument would give.
func typicalTool(capability call.Capability) string {
	switch capability {
	case call.FilesystemRead:
		return "read_file"
	case call.FilesystemWrite:
		return "write_file"
	case call.FilesystemDelete:
		return "delete_file"
	case call.ProcessExecute:
		return "run_shell_command"
	case call.MessageSend:
		return "send_message"
	}
	return ""
}
