// Package inspect establishes the facts about a call: its actions, and what its arguments hold.
// It decides nothing.
package inspect

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/content"
	"github.com/toolgate/toolgate/internal/inspect/effects"
	"github.com/toolgate/toolgate/internal/inspect/paths"
	"github.com/toolgate/toolgate/internal/inspect/schema"
	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/inspect/shell"
	"github.com/toolgate/toolgate/rawjson"
)

// Options describe the installation.
type Options struct {
	// Home is the user's home folder.
	Home string
	// Guarded are toolgate's state folder and policy files.
	Guarded []string
	Masker  *secrets.Masker
}

// An Inspector inspects tools and calls. It is safe for concurrent use.
type Inspector struct {
	options Options

	// resolvers spare calls from one place the search for its workspace. The paths of a call are
	// still resolved afresh.
	mu        sync.Mutex
	resolvers map[place]*paths.Resolver
	since     time.Time
}

type place struct {
	cwd, workspace string
	remote         bool
}

const resolverLife = time.Second

// New returns an inspector.
func New(options Options) *Inspector { return &Inspector{options: options} }

// A Tool is a descriptor, prepared for any number of concurrent calls.
type Tool struct {
	Name string
	// Capabilities are what the tool is inferred to do.
	Capabilities []call.Capability
	// Unplaced says that its effect could not be inferred, so that it counts as changing state.
	Unplaced bool
	// Findings are what the descriptor's own text holds.
	Findings []call.Finding

	profile *effects.Profile
	schema  func() *schema.Schema
}

// Tool prepares an MCP tool descriptor. The result keeps no reference to it.
func (in *Inspector) Tool(descriptor rawjson.Value) *Tool {
	profile := effects.Infer(descriptor)
	input := descriptor.Get("inputSchema").Clone()
	return &Tool{
		Name:         descriptor.Get("name").Text(),
		Capabilities: profile.Capabilities(),
		Unplaced:     profile.Unplaced(),
		Findings:     content.Scan(descriptor, content.Descriptor, in.options.Masker).Findings,
		profile:      profile,
		schema:       sync.OnceValue(func() *schema.Schema { return schema.Compile(input) }),
	}
}

// Resources says what is done to each argument that names a path or a URL, by JSON Pointer.
func (t *Tool) Resources() map[string][]call.Capability {
	if t.profile == nil { // a card or a server's instructions
		return nil
	}
	return t.profile.Resources()
}

// Facts are what inspection found in a call.
type Facts struct {
	Actions  []call.Action
	Findings []call.Finding
	// Masks are the edits that hide the secrets in the call's arguments.
	Masks []rawjson.Edit
}

// Call inspects a call. The tool is nil if its descriptor is unknown.
func (in *Inspector) Call(c *call.Call, tool *Tool) Facts {
	role := content.Arguments
	if c.Kind == call.A2A {
		role = content.Message
	}
	report := content.Scan(c.Arguments, role, in.options.Masker)
	facts := Facts{Actions: in.actions(c, tool), Findings: report.Findings, Masks: report.Masks}
	facts.Actions = in.withClaims(c, facts.Actions)
	if c.Command != "" && !c.Arguments.Get("command").Is(c.Command) {
		facts.Findings = append(facts.Findings, content.ScanText([]byte(c.Command), content.Arguments)...)
	}
	if tool != nil {
		s := tool.schema()
		facts.Findings = append(append(facts.Findings, s.Validate(c.Arguments)...), s.Notes...)
	}
	return facts
}

func (in *Inspector) actions(c *call.Call, tool *Tool) []call.Action {
	command := c.Command
	if command == "" && c.Kind == call.Shell {
		command = effects.CommandLine(c.Arguments.Get("command"))
	}
	resolver := func() *paths.Resolver { return in.Resolver(&c.Scene) }
	switch {
	case command != "":
		r := resolver()
		return append(shell.Analyse(command, c.Dialect, r), resolve(c.Actions, r)...)
	case c.Actions != nil:
		return resolve(c.Actions, resolver())
	case c.Operation == "resources/read":
		return readResource(c.Arguments.Get("uri").Text(), resolver())
	case c.Operation == "prompts/get":
		return []call.Action{{Capability: call.ResourceRead, Resource: c.Tool, Traits: []call.Trait{call.Shown}}}
	case tool != nil:
		return inOtherFolders(c, tool.profile.Actions(c, resolver), func(folder string) []call.Action {
			return tool.profile.Actions(c, func() *paths.Resolver { return resolver().In(folder) })
		})
	}
	return effects.Guess(bareName(c.Tool), c.Arguments).Actions(c, resolver)
}

// bareName drops the server from a name such as mcp__server__tool, lest it be read as a verb.
func bareName(tool string) string {
	if rest, ok := strings.CutPrefix(tool, "mcp__"); ok {
		_, name, _ := strings.Cut(rest, "__")
		return cmp.Or(name, rest)
	}
	return tool
}

// Resolver returns the resolver for the paths of a scene.
func (in *Inspector) Resolver(scene *call.Scene) *paths.Resolver {
	in.mu.Lock()
	defer in.mu.Unlock()
	if time.Since(in.since) > resolverLife {
		in.resolvers, in.since = map[place]*paths.Resolver{}, time.Now()
	}
	key := place{scene.Cwd, scene.Workspace, scene.Remote}
	if in.resolvers[key] == nil {
		found := paths.Place{Home: in.options.Home, Cwd: scene.Cwd, Workspace: scene.Workspace, Remote: scene.Remote, Guarded: in.options.Guarded}
		if found.Workspace == "" && !found.Remote {
			found.Workspace = paths.Workspace(found.Cwd)
		}
		in.resolvers[key] = paths.NewResolver(found)
	}
	return in.resolvers[key]
}

// resolve completes the actions that an adapter gave, and keeps what it said about them.
func resolve(given []call.Action, r *paths.Resolver) []call.Action {
	actions := slices.Clone(given)
	for i := range actions {
		a := &actions[i]
		var found call.Action
		switch {
		case a.Resource == "":
			continue
		case a.Capability.OnFiles() && a.Has(call.Recursive):
			found = r.Tree(a.Capability, a.Resource)
		case a.Capability.OnFiles():
			found = r.Action(a.Capability, a.Resource)
		case a.Capability == call.NetworkEgress && paths.IsFileURL(a.Resource):
			found = r.Action(call.FilesystemRead, a.Resource)
			found.Traits = append(found.Traits, call.Shown)
		case a.Capability == call.NetworkEgress:
			found = paths.Egress(a.Resource)
		default:
			continue
		}
		for _, trait := range a.Traits {
			if !found.Has(trait) {
				found.Traits = append(found.Traits, trait)
			}
		}
		a.Capability, a.Resource, a.Link, a.Host, a.Traits = found.Capability, found.Resource, found.Link, cmp.Or(a.Host, found.Host), found.Traits
	}
	return actions
}

func readResource(uri string, r *paths.Resolver) []call.Action {
	uri = strings.NewReplacer("\t", "", "\n", "", "\r", "").Replace(strings.TrimFunc(uri, func(c rune) bool { return c <= ' ' })) // as URL parsers do
	a := call.Action{Capability: call.ResourceRead, Resource: uri, Traits: []call.Trait{call.Shown}, From: "uri"}
	switch scheme, _, found := strings.Cut(strings.ToLower(uri), ":"); {
	case paths.IsFileURL(uri) || !found || len(scheme) == 1:
		a.Capability = call.FilesystemRead
	case scheme == "http" || scheme == "https":
		return resolve([]call.Action{a, {Capability: call.NetworkEgress, Resource: uri, From: "uri"}}, r)
	}
	return resolve([]call.Action{a}, r)
}
