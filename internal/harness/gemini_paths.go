package harness

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
)

// addGeminiReadings adds the other files that Gemini CLI may take a file tool's path to mean.
// It drops NULs and a leading @, decodes %2E, and looks through the project for a file to edit.
func addGeminiReadings(c *call.Call) {
	if c.Kind != call.File {
		return
	}
	for _, a := range c.Actions {
		name := strings.ReplaceAll(a.Resource, "\x00", "")
		if rest, ok := strings.CutPrefix(name, "@"); ok && !exists(under(c.Cwd, name)) {
			name = strings.TrimLeft(rest, `/\`)
		}
		readings := []string{name}
		for range 2 { // an edit's path is decoded twice
			if decoded, err := url.PathUnescape(readings[len(readings)-1]); err == nil {
				readings = append(readings, decoded)
			}
		}
		if c.Tool == "replace" && c.Arguments.Get("old_string").Text() != "" && !isRooted(name) && !exists(under(c.Cwd, name)) {
			readings = append(readings, filesEndingIn(c.Cwd, name)...)
		}
		for _, reading := range slices.Compact(readings) {
			if reading != a.Resource && reading != "" {
				add(c, a.Capability, reading, a.Traits...)
			}
		}
	}
}

// filesEndingIn searches breadth first as Gemini CLI does, and further, since it skips no ignored folder.
func filesEndingIn(root, suffix string) (found []string) {
	const mostFolders = 2000
	suffix = strings.ReplaceAll(suffix, `\`, "/")
	folders := []string{root}
	for i := 0; i < min(len(folders), mostFolders); i++ {
		entries, _ := os.ReadDir(folders[i]) // what cannot be listed cannot be found
		for _, entry := range entries {
			switch name := filepath.Join(folders[i], entry.Name()); {
			case entry.IsDir() && entry.Name() != ".git" && entry.Name() != "node_modules":
				folders = append(folders, name)
			case entry.Name() == path.Base(suffix) && strings.HasSuffix(filepath.ToSlash(name), suffix):
				found = append(found, name)
			}
		}
	}
	return found
}
