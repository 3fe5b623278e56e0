package paths

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A relation is how a path lies to a known one.
type relation uint8

const (
	apart relation = iota
	above
	same
	below
)

func (r relation) within() bool { return r == same || r == below }

func (r relation) holds() bool { return r == same || r == above }

// relate compares two clean paths, name by name.
func relate(p, known string, equal func(name, known string) bool) relation {
	p, known = strings.TrimSuffix(p, "/"), strings.TrimSuffix(known, "/")
	for {
		name, rest, more := strings.Cut(p, "/")
		knownName, knownRest, knownMore := strings.Cut(known, "/")
		switch {
		case !equal(name, knownName):
			return apart
		case more && knownMore:
			p, known = rest, knownRest
		case more:
			return below
		case knownMore:
			return above
		default:
			return same
		}
	}
}

func identical(name, known string) bool { return name == known }

// couldBe reports whether a name, which may be a glob, can be the known one, in which a
// star stands for any text.
func couldBe(name, known string) bool {
	if name == known {
		return true
	}
	if head, tail, ok := strings.Cut(known, "*"); ok {
		if len(name) >= len(head)+len(tail) && strings.HasPrefix(name, head) && strings.HasSuffix(name, tail) {
			return true
		}
		known = head + tail
	}
	return isGlob(name) && globMatches(name, known)
}

func isGlob(p string) bool {
	for i := range len(p) {
		if c := p[i]; c == '*' || c == '?' || c == '[' || c == '{' {
			return true
		}
	}
	return false
}

// maxAlternatives bounds the braces of a glob, whose combinations multiply.
const maxAlternatives = 4

// globMatches matches one name as a shell does: a wildcard does not match a leading dot.
func globMatches(glob, name string) bool {
	if name == "" || name[0] == '.' && glob[0] != '.' && glob[0] != '{' {
		return false
	}
	return strings.Count(glob, "{") > maxAlternatives || doublestar.MatchUnvalidated(glob, name)
}

// withoutContents turns "folder/*" into "folder", since emptying a folder is as good as
// removing it.
func withoutContents(p string) string {
	for {
		switch p[strings.LastIndexByte(p, '/')+1:] {
		case "*", "**", "*.*", ".*", "{*,.*}", "{.*,*}", "{,.}*", "{.,}*", ".[!.]*", ".[^.]*", ".??*":
			p = parent(p)
		default:
			return p
		}
	}
}
