package policy

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/toolgate/toolgate/call"
)

// homeFolders are what ~ can mean. Those that are only claimed count for restrictions alone.
type homeFolders struct{ certain, claimed []string }

// spellings returns a folder's path as given, and with its links resolved.
func spellings(dir string) []string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil && resolved != dir {
		return []string{dir, resolved}
	}
	return []string{dir}
}

func hasPath(a *call.Action) bool {
	return a.Capability.OnFiles() || a.Capability == call.CredentialsAccess
}

func hasDrive(path string) bool { return len(path) > 2 && path[1] == ':' && path[2] == '/' }

// fitsPath matches a path. A deep one stands for everything below it too.
func (t test) fitsPath(s subject, path string, deep bool, r reach) bool {
	path = filepath.ToSlash(path)
	return path != "" && slices.ContainsFunc(t.patterns, func(pattern string) bool {
		below := func(root string) bool {
			root = strings.TrimSuffix(filepath.ToSlash(root), "/")
			return fitsGlob(Literal(root)+"/"+strings.TrimPrefix(pattern, "~/"), path, deep, r)
		}
		switch {
		case strings.HasPrefix(pattern, "~/"):
			return slices.ContainsFunc(s.homes.certain, below) || r == wide && slices.ContainsFunc(s.homes.claimed, below)
		case pattern[0] == '/' || hasDrive(pattern) || strings.HasPrefix(pattern, "**"):
			return fitsGlob(pattern, path, deep, r)
		case !strings.Contains(pattern, "/"):
			return fitsGlob("**/"+pattern, path, deep, r)
		}
		pattern = strings.TrimPrefix(pattern, "./")
		if s.workspace() == "" {
			return r == wide && fitsGlob("**/"+pattern, path, deep, r)
		}
		return below(s.workspace())
	})
}

func fitsGlob(pattern, path string, deep bool, r reach) bool {
	if len(pattern) > 1 {
		pattern = strings.TrimSuffix(pattern, "/")
	}
	if r == wide { // macOS takes either spelling of an accent for the same file
		pattern, path = norm.NFC.String(pattern), norm.NFC.String(path)
	}
	if runtime.GOOS == "windows" || hasDrive(path) || runtime.GOOS == "darwin" && r == wide {
		pattern, path = strings.ToLower(pattern), strings.ToLower(path)
	}
	if doublestar.MatchUnvalidated(pattern, path) {
		return true
	}
	if r == narrow {
		return false
	}
	// A restriction on a folder covers what is in it, and a recursive action on a folder above it.
	return !strings.HasSuffix(pattern, "**") && doublestar.MatchUnvalidated(pattern+"/**", path) ||
		deep && leadsInto(pattern, path)
}

// leadsInto reports whether the pattern names something below the folder. What `**` might find
// there does not count, or a rule about `**/*.pem` would stop every search.
func leadsInto(pattern, folder string) bool {
	for segment := range strings.SplitSeq(strings.TrimSuffix(folder, "/"), "/") {
		head, rest, more := strings.Cut(pattern, "/")
		if !more || head == "**" || !doublestar.MatchUnvalidated(head, segment) {
			return false
		}
		pattern = rest
	}
	return !strings.HasPrefix(pattern, "**")
}
