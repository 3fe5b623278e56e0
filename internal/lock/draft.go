package lock

import (
	"path/filepath"
	"slices"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/inspect"
	"github.com/toolgate/toolgate/internal/inspect/paths"
	"github.com/toolgate/toolgate/internal/policy"
)

// Draft proposes a contract from what inspection makes of an item. Paths are kept within scopes,
// a file that is changed must be saved first, and a deletion always asks.
func Draft(item *call.Item, tool *inspect.Tool, scopes []string) *Contract {
	c := &Contract{
		Name: item.Name, Pin: catalog.Digest(item.Content), Descriptor: item.Content,
		Capabilities: tool.Capabilities, Resources: tool.Resources(),
		Redaction: MaskSecrets, Bucket: ReadOnly, MaxDecision: call.Allow,
		Budget: Budget{Time: "10m", ResultBytes: 16 << 20, ArgumentBytes: 4 << 20},
	}
	if item.Kind != call.Tool {
		c.Kind = item.Kind
	}
	if item.Kind == call.Instructions {
		c.Bucket, c.Budget = NativeOnly, Budget{}
	}
	if item.Kind == call.Card { // reading and cancelling tasks, and the addresses in a message
		c.Capabilities = []call.Capability{call.AgentDelegate, call.ResourceRead, call.ResourceWrite, call.NetworkEgress}
	}
	for _, capability := range c.Capabilities {
		if capability.ChangesState() {
			c.Bucket = RealDispatch
		}
		if capability.OnFiles() {
			c.Scopes, c.Rollback = scopes, c.Rollback || capability.ChangesState()
		}
		switch capability {
		case call.FilesystemDelete, call.ResourceDelete:
			c.MaxDecision = call.Ask
		case call.NetworkEgress, call.MessageSend, call.AgentDelegate:
			c.Egress = []string{"*"}
		}
	}
	if call.Found(tool.Findings, call.Injection) || call.Found(tool.Findings, call.HiddenText) {
		c.MaxDecision = call.Deny
	}
	return c
}

// Update puts a server's drafts in the file, and returns the names of the items that are new or
// have changed. A reviewer's edits stay: a changed item takes only its new text and version, so
// that whatever else it now needs has to be granted by hand.
func (f *File) Update(name, source string, drafts []*Contract) (changed []string) {
	server := f.Server(name, source)
	if server == nil {
		server = &Server{Name: name, Source: source, Trust: Trusted}
		f.Servers = append(f.Servers, server)
	}
	drafts = slices.Clone(drafts)
	for i, draft := range drafts {
		reviewed := server.Contract(draft.ItemKind(), draft.Name)
		if reviewed == nil || reviewed.Pin != draft.Pin {
			changed = append(changed, draft.Name)
		}
		if reviewed != nil && reviewed.Pin != draft.Pin {
			reviewed.Pin, reviewed.Descriptor, reviewed.Version = draft.Pin, draft.Descriptor, draft.Version
			reviewed.MaxDecision = call.Stricter(reviewed.MaxDecision, draft.MaxDecision)
		}
		if reviewed != nil {
			drafts[i] = reviewed
		}
	}
	if len(changed) > 0 || len(drafts) != len(server.Tools) {
		server.Tools, f.Signature = drafts, ""
	}
	return changed
}

// ScopesFor proposes a server's scopes: the folders that its command line names, or else the
// folder of the lock file. Those below that folder are relative, so that the file can be shared.
func ScopesFor(command []string, lockDir string) (scopes []string) {
	for _, dir := range paths.FoldersIn(command) {
		if relative, err := filepath.Rel(lockDir, dir); err == nil && filepath.IsLocal(relative) {
			dir = relative
		}
		scopes = append(scopes, policy.Literal(filepath.ToSlash(dir))+"/**")
	}
	if len(scopes) == 0 {
		return []string{"./**"}
	}
	return scopes
}
