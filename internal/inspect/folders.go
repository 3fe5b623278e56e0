package inspect

import (
	"path/filepath"
	"slices"

	"github.com/toolgate/toolgate/call"
)

// inOtherFolders adds what the call's relative paths mean from each folder that the server was
// given. Which of them a server starts from cannot be seen, so every reading is judged.
func inOtherFolders(c *call.Call, actions []call.Action, from func(folder string) []call.Action) []call.Action {
	mayBeRelative := func(a call.Action) bool {
		return a.Capability.OnFiles() && a.Resource != "" && !filepath.IsAbs(c.Arguments.Get(a.From).Text())
	}
	if len(c.Folders) == 0 || c.Remote || !slices.ContainsFunc(actions, mayBeRelative) {
		return actions
	}
	for _, folder := range c.Folders {
		if folder == c.Cwd {
			continue
		}
		for _, a := range from(folder) {
			known := func(b call.Action) bool { return a.Capability == b.Capability && a.Resource == b.Resource }
			if a.Capability.OnFiles() && !slices.ContainsFunc(actions, known) {
				actions = append(actions, a)
			}
		}
	}
	return actions
}
