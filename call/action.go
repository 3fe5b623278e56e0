package call

import "slices"

// Capability is what an action does.
type Capability string

// The capabilities. Resource ones concern a service's data.
const (
	FilesystemRead    Capability = "filesystem.read"
	FilesystemWrite   Capability = "filesystem.write"
	FilesystemDelete  Capability = "filesystem.delete"
	ProcessExecute    Capability = "process.execute"
	NetworkEgress     Capability = "network.egress"
	ResourceRead      Capability = "resource.read"
	ResourceWrite     Capability = "resource.write"
	ResourceDelete    Capability = "resource.delete"
	MessageSend       Capability = "message.send"
	FinancialCharge   Capability = "financial.charge"
	AccountModify     Capability = "account.modify"
	CredentialsAccess Capability = "credentials.access"
	AgentSpawn        Capability = "agent.spawn"
	AgentDelegate     Capability = "agent.delegate"
)

// Capabilities lists every capability.
var Capabilities = []Capability{
	FilesystemRead, FilesystemWrite, FilesystemDelete, ProcessExecute, NetworkEgress,
	ResourceRead, ResourceWrite, ResourceDelete, MessageSend, FinancialCharge,
	AccountModify, CredentialsAccess, AgentSpawn, AgentDelegate,
}

// ChangesState reports whether the capability does more than read. Fetching a page is a read.
func (c Capability) ChangesState() bool {
	return c != FilesystemRead && c != ResourceRead && c != NetworkEgress && c != CredentialsAccess
}

// OnFiles reports whether the capability's resource is a path.
func (c Capability) OnFiles() bool {
	return c == FilesystemRead || c == FilesystemWrite || c == FilesystemDelete
}

// An Action is one effect of a call: a capability on a resource. Rules are written about
// actions, so one rule holds however the call is spelled.
type Action struct {
	Capability Capability `json:"capability"`
	// Resource is the resolved path, the URL, the program, or the service's object.
	Resource string `json:"resource,omitempty"`
	// Link is the absolute path as named, where a symbolic link makes it differ from Resource.
	Link string `json:"link,omitempty"`
	Host string `json:"host,omitempty"`
	// Program is the command that performs the action, and Args the arguments of an execution.
	Program string   `json:"program,omitempty"`
	Args    []string `json:"args,omitempty"`
	Traits  []Trait  `json:"traits,omitempty"`
	// From is the command, or the argument, that gives rise to the action.
	From string `json:"from,omitempty"`
}

// Has reports whether the action has the trait.
func (a *Action) Has(t Trait) bool { return slices.Contains(a.Traits, t) }

// ChangesState reports whether any of the actions does more than read.
func ChangesState(actions []Action) bool {
	return slices.ContainsFunc(actions, func(a Action) bool { return a.Capability.ChangesState() })
}

// FindingKind is the class of a [Finding].
type FindingKind string

// What inspection can find in arguments, results and descriptors.
const (
	Secret     FindingKind = "secret"      // a recognised credential
	OwnMask    FindingKind = "own-mask"    // one of toolgate's masks, where a real value belongs
	Injection  FindingKind = "injection"   // orders aimed at the model
	HiddenText FindingKind = "hidden-text" // characters that a person cannot see
	BadSchema  FindingKind = "schema"      // an argument that breaks the tool's schema
	Collision  FindingKind = "collision"   // two tools of one server that could be confused
	Note       FindingKind = "note"        // worth knowing, and never a reason to stop
)

// FindingKinds lists every kind of finding.
var FindingKinds = []FindingKind{Secret, OwnMask, Injection, HiddenText, BadSchema, Collision, Note}

// A Finding is a fact about some content. It never holds a secret.
type Finding struct {
	Kind FindingKind `json:"kind"`
	// Name narrows the kind, such as "github-token" or "conceal-from-user".
	Name string `json:"name,omitempty"`
	// Pointer is the JSON Pointer of the value that caused the finding.
	Pointer string `json:"pointer,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

// Found reports whether any of the findings is of that kind.
func Found(findings []Finding, kind FindingKind) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Kind == kind })
}
