package policy

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/toolgate/toolgate/call"
)

// A key is one thing that `match` can test. The order is that of keyNames.
type key uint8

const (
	keyToolKind key = iota
	keyHarness
	keyCaller
	keyGroup
	keyWorkspace
	keyServer
	keySource
	keyTool
	keyOperation
	keyFinding
	keyOverrideLayer
	keyPartType
	keyMediaType
	keyStatus
	keyQualifier
	keyTags
	keyCapability // from here on, keys are about one action
	keyPath
	keyHost
	keyProgram
	keyResource
	keyTrait
	keyAllTraits
	keyCount
)

var keyNames = []string{
	"tool_kind", "harness", "caller", "group", "workspace", "server", "source", "tool", "operation",
	"finding", "override_layer", "part_type", "media_type", "status", "qualifier", "tags",
	"capability", "path", "host", "program", "resource", "trait", "all_traits",
}

// A test holds if its subject fits any of the patterns.
type test struct {
	key      key
	tag      string
	patterns []string
}

// A match holds if all its tests do, and a list of matches if any of them does.
type (
	match   []test
	matches []match
)

// A reach says which way doubt falls. Whatever restricts is matched widely: it also takes an
// unknown tool_kind, a link's own name, and any one of several values. Whatever loosens is
// matched narrowly.
type reach bool

const (
	wide   reach = true
	narrow reach = false
)

// A subject is one action of one input.
type subject struct {
	*Input
	action *call.Action
	homes  *homeFolders
}

func (ms matches) hold(s subject, r reach) bool {
	return slices.ContainsFunc(ms, func(m match) bool {
		return !slices.ContainsFunc(m, func(t test) bool { return !t.holds(s, r) })
	})
}

func (ms matches) aboutAction() bool {
	return slices.ContainsFunc(ms, func(m match) bool {
		return slices.ContainsFunc(m, func(t test) bool { return t.key >= keyCapability })
	})
}

func (t test) holds(s subject, r reach) bool {
	switch t.key {
	case keyToolKind:
		kind := kindOf(s.Call)
		return t.fits(string(kind)) || r == wide && kind == call.Unknown
	case keyGroup:
		return slices.ContainsFunc(s.Call.Groups, t.fits)
	case keyWorkspace:
		return t.fitsPath(s, s.workspace(), false, r)
	case keyPath:
		deep := s.action.Has(call.Recursive)
		return hasPath(s.action) &&
			(t.fitsPath(s, s.action.Resource, deep, r) || r == wide && t.fitsPath(s, s.action.Link, deep, r))
	case keyFinding:
		return t.fitsFindings(s.Findings, r)
	case keyOverrideLayer:
		var layers []string
		for _, override := range s.Overrides {
			layers = append(layers, string(override.Layer))
		}
		return t.fitsSeveral(layers, r)
	case keyPartType:
		return s.Call.Handoff != nil && t.fitsSeveral(s.Call.Handoff.PartTypes, r)
	case keyMediaType:
		return s.Call.Handoff != nil && t.fitsSeveral(bareMediaTypes(s.Call.Handoff.MediaTypes), r)
	case keyTags:
		return s.Result != nil && t.fits(s.Result.Tags[t.tag])
	case keyTrait:
		return slices.ContainsFunc(t.patterns, func(p string) bool { return s.action.Has(call.Trait(p)) })
	case keyAllTraits:
		return !slices.ContainsFunc(t.patterns, func(p string) bool { return !s.action.Has(call.Trait(p)) })
	}
	return t.fits(s.name(t.key))
}

// name returns the value of a key that has just one.
func (s subject) name(k key) string {
	switch k {
	case keyHarness:
		return s.Call.Harness
	case keyCaller:
		return s.Call.Caller
	case keyServer:
		return dashed(s.Call.Server)
	case keySource:
		return s.Call.Source
	case keyTool:
		return dashed(s.Call.Tool)
	case keyOperation:
		return s.Call.Operation
	case keyCapability:
		return string(s.action.Capability)
	case keyHost:
		return bareHost(s.action.Host)
	case keyProgram:
		return s.action.Program
	case keyResource:
		return s.action.Resource
	}
	switch {
	case s.Result == nil:
		return ""
	case k == keyStatus:
		return string(s.Result.Status)
	}
	return s.Result.Qualifier
}

func (s subject) workspace() string {
	if s.Call.Workspace != "" {
		return s.Call.Workspace
	}
	return s.Call.Cwd
}

func (t test) fits(name string) bool {
	return name != "" && slices.ContainsFunc(t.patterns, func(pattern string) bool { return fitsName(pattern, name) })
}

func (t test) fitsSeveral(names []string, r reach) bool {
	if r == wide {
		return slices.ContainsFunc(names, t.fits)
	}
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !t.fits(name) })
}

// fitsFindings looks only at findings of the kinds that the patterns name.
func (t test) fitsFindings(findings []call.Finding, r reach) (found bool) {
	for _, finding := range findings {
		relevant, fits := false, false
		for _, pattern := range t.patterns {
			if kind, name, named := strings.Cut(pattern, ":"); kind == string(finding.Kind) {
				relevant, fits = true, fits || !named || fitsName(name, finding.Name)
			}
		}
		if relevant && !fits && r == narrow {
			return false
		}
		found = found || fits
	}
	return found
}

const wildcards = `*?[{\`

// fitsName matches a glob in which a slash is a character like any other.
func fitsName(pattern, name string) bool {
	if !strings.ContainsAny(pattern, wildcards) {
		return pattern == name
	}
	return doublestar.MatchUnvalidated(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
}

// Literal returns the pattern that matches this text and no other.
func Literal(text string) string {
	var pattern strings.Builder
	for i := range len(text) {
		if strings.IndexByte(wildcards+"]}", text[i]) >= 0 {
			pattern.WriteByte('\\')
		}
		pattern.WriteByte(text[i])
	}
	return pattern.String()
}

func kindOf(c *call.Call) call.Kind {
	if c.Kind == "" {
		return call.Unknown
	}
	return c.Kind
}

// dashed gives a server's or tool's name one spelling, since some harnesses turn - into _.
func dashed(name string) string { return strings.ReplaceAll(name, "_", "-") }

func bareHost(host string) string { return strings.ToLower(strings.TrimSuffix(host, ".")) }

func bareMediaTypes(types []string) []string {
	bare := make([]string, len(types))
	for i, full := range types {
		name, _, _ := strings.Cut(full, ";")
		bare[i] = strings.ToLower(strings.TrimSpace(name))
	}
	return bare
}
