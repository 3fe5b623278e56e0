package pipeline

import (
	"os"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
)

// markUnguarded marks what will be shown to the model in a result that cannot be masked.
func markUnguarded(c *call.Call, actions []call.Action) {
	for i := range actions {
		a := &actions[i]
		if a.Has(call.Shown) && (c.CannotMask || c.CannotMaskFailure && a.Has(call.EnvFile) && !isMissing(a) && mayFail(actions)) {
			a.Traits = append(slices.Clip(a.Traits), call.ResultUnguarded)
		}
	}
}

// mayFail reports a command that can well fail after it has printed something: its last program
// does more than pass text on, or lacks a file to read.
func mayFail(actions []call.Action) bool {
	const printers = "cat head tail echo printf true : pwd cd ls sed awk cut sort uniq tr wc nl grep egrep rg get-content"
	for _, a := range slices.Backward(actions) {
		if a.Capability == call.ProcessExecute {
			return !slices.Contains(strings.Fields(printers), a.Program)
		}
		if a.Capability == call.FilesystemRead && isMissing(&a) {
			return true
		}
	}
	return false
}

func isMissing(a *call.Action) bool {
	_, err := os.Stat(a.Resource)
	return err != nil && !strings.ContainsAny(a.Resource, "*?[")
}
