// Package call is toolgate's vocabulary: what an adapter says about a call, what inspection
// finds in it, and what was decided. It holds types and no behaviour beyond their own.
package call

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/rawjson"
)

// Kind is how a call is dispatched. Only an adapter sets it, and the path wins over the name:
// a tool called Bash on an MCP server is [MCP].
type Kind string

// The values of tool_kind. An empty Kind is read as Unknown.
const (
	Builtin   Kind = "builtin"
	Connector Kind = "connector"
	MCP       Kind = "mcp"
	Shell     Kind = "shell"
	File      Kind = "file"
	A2A       Kind = "a2a"
	Unknown   Kind = "unknown"
)

// Kinds lists every value of tool_kind.
var Kinds = []Kind{Builtin, Connector, MCP, Shell, File, A2A, Unknown}

// Dialect is the language of a command line.
type Dialect string

// The dialects that are analysed. An empty Dialect is POSIX.
const (
	POSIX      Dialect = "posix"
	PowerShell Dialect = "powershell"
	Cmd        Dialect = "cmd"
)

// A Scene is who is calling and from where. The host observes it; the call never claims it.
type Scene struct {
	// Caller is the authenticated identity. Empty means the OS user.
	Caller  string   `json:"caller,omitempty"`
	Groups  []string `json:"groups,omitempty"`
	Harness string   `json:"harness,omitempty"`
	Session string   `json:"session,omitempty"`
	Cwd     string   `json:"cwd,omitempty"`
	// Workspace is the harness's or client's root. Empty means the git repository above Cwd.
	Workspace string `json:"workspace,omitempty"`
	// Folders are where a server may start a relative path from, besides Cwd: those on its
	// command line, and the client's roots.
	Folders []string `json:"-"`
	// Remote says that paths lie on another machine, and are judged as text.
	Remote bool `json:"remote,omitzero"`
}

// SetRoots takes a client's first root as the workspace, and each as one of the server's folders.
func (s *Scene) SetRoots(roots []string) {
	for _, root := range slices.Backward(roots) {
		if s.Workspace = root; !slices.Contains(s.Folders, root) {
			s.Folders = append(slices.Clip(s.Folders), root)
		}
	}
}

// A Call is one thing that an agent wants done.
type Call struct {
	Scene

	Kind Kind   `json:"tool_kind"`
	Tool string `json:"tool"`
	// Operation names what is no tool call: "resources/read", "SendMessage", an ACS hook.
	// Otherwise it is what an ACS client asks of a tool with many purposes, and has no slash.
	Operation string        `json:"operation,omitempty"`
	Arguments rawjson.Value `json:"arguments,omitzero"`
	// ID ties a result to its call where different processes see them, as hooks do.
	ID string `json:"call_id,omitempty"`

	// Server is the name of the MCP server or A2A agent, and Source its package or URL, without
	// the version. Together they identify its pins.
	Server string `json:"server,omitempty"`
	Source string `json:"source,omitempty"`
	// Pin is [Admission.Pin] of the descriptor that the server offers now.
	Pin string `json:"pin,omitempty"`
	// Descriptor stands in for Pin where nothing was admitted: it is inspected, and not pinned.
	Descriptor rawjson.Value `json:"descriptor,omitzero"`

	// Command is the command line of a call that runs one. For a [Shell] call that leaves it
	// empty, it is the argument "command".
	Command string  `json:"command,omitempty"`
	Dialect Dialect `json:"dialect,omitempty"`
	// Actions are what the adapter itself knows the call to do, with paths and URLs as written
	// in Resource. If it is not nil, even empty, nothing is inferred from the tool's name.
	Actions []Action `json:"actions,omitzero"`
	// Claimed are capabilities that the client says the call has. They only add to what is inferred.
	Claimed []Capability `json:"-"`
	// Origins holds each argument's provenance, by name, where the client supplies it.
	Origins map[string]Origin `json:"origins,omitempty"`
	Handoff *Handoff          `json:"handoff,omitempty"`

	// Objections are the adapter's own integrity checks that failed, such as a replay.
	// They join the decision, and no rule lifts them.
	Objections []Ruling `json:"-"`
	// Overrides are a remote Guardian's edits. The rules judge them, and their own edits win.
	Overrides map[string]Override `json:"-"`
	// Step says that the call came as an ACS step, so that an approval holds only in its session.
	Step bool `json:"-"`
	// Incidental names arguments that do not affect what runs, such as a description or a
	// time-out, or "message/messageId" for an inner one. A retry that differs only in them is the same call.
	Incidental []string `json:"-"`
	// HarnessAsks says that the harness prompts for an ask by itself. No ticket is then opened,
	// unless a second person must answer.
	HarnessAsks bool `json:"-"`
	// CannotMask says that the adapter will not be able to change this call's result.
	CannotMask bool `json:"cannot_mask,omitzero"`
	// CannotMaskFailure says the same of a command's output if the command fails.
	CannotMaskFailure bool `json:"-"`
}

// OfTool reports whether it is a tool that is called, and not a resource, a prompt, an agent or a hook.
func (c *Call) OfTool() bool { return c.Kind != A2A && !strings.Contains(c.Operation, "/") }

// FullName returns a tool's name, behind its server's if it has one.
func FullName(server, tool string) string {
	if server == "" || tool == "" {
		return server + tool
	}
	return server + "/" + tool
}

// An Origin is where a value came from, as the harness's code recorded it.
type Origin struct {
	ID          string   `json:"provenance_id,omitempty"`
	Origin      string   `json:"origin"`
	Source      string   `json:"source_id,omitempty"`
	DerivedFrom []string `json:"derived_from,omitempty"`
	// Trusted is the guard's own judgement of the value's whole lineage.
	Trusted bool `json:"trusted"`
}

// A Handoff describes a message to another agent.
type Handoff struct {
	PartTypes  []string `json:"part_types,omitempty"`
	MediaTypes []string `json:"media_types,omitempty"`
	Extensions []string `json:"extensions,omitempty"`
	Bytes      int      `json:"bytes"`
	Scope      []string `json:"scope,omitempty"`
	Hops       int      `json:"hops,omitzero"`
}
