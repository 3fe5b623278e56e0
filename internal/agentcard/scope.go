package agentcard

import (
	"slices"
	"strings"
	"unicode"
)

// Beyond returns the scopes that lie within none of the authority's.
//
// A scope is read as verbs and a subject. It lies within another if it adds no verb and names the
// same subject or a part of it: "read-only" and "read:invoices" lie within "read", and so does
// "read" within "read-write", but "read-write" does not lie within "read".
func Beyond(scopes, authority []string) (beyond []string) {
	for _, text := range scopes {
		s := parseScope(text)
		if !slices.ContainsFunc(authority, func(a string) bool { return a == text || parseScope(a).covers(s) }) {
			beyond = append(beyond, text)
		}
	}
	return beyond
}

// Unbounded reports whether a scope allows everything.
func Unbounded(text string) bool {
	s := parseScope(text)
	return s.wildcard && len(s.verbs) == 0 && len(s.subject) == 0
}

type scope struct {
	verbs, subject []string
	wildcard       bool
}

func parseScope(text string) (s scope) {
	s.wildcard = strings.Contains(text, "*")
	if strings.Contains(text, "..") { // a way out of the subject, not a part of it
		return scope{subject: []string{text}}
	}
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), separates) {
		switch word {
		case "only", "and":
		case "all", "any", "everything":
			s.wildcard = true
		case "readonly":
			s.verbs = append(s.verbs, "read")
		case "readwrite":
			s.verbs = append(s.verbs, "read", "write")
		case "read", "write", "create", "update", "edit", "modify", "delete", "remove", "drop", "execute", "exec", "run",
			"admin", "manage", "send", "pay", "charge", "refund", "transfer", "issue", "approve", "deploy", "publish", "grant":
			s.verbs = append(s.verbs, word)
		default:
			s.subject = append(s.subject, word)
		}
	}
	return s
}

func (a scope) covers(s scope) bool {
	if len(a.verbs) == 0 && len(a.subject) == 0 {
		return a.wildcard
	}
	granted := func(verb string) bool { return slices.Contains(a.verbs, verb) }
	addsVerb := len(s.verbs) == 0 || slices.ContainsFunc(s.verbs, func(verb string) bool { return !granted(verb) })
	if len(a.verbs) > 0 && addsVerb {
		return false
	}
	return len(s.subject) >= len(a.subject) && slices.Equal(s.subject[:len(a.subject)], a.subject)
}
