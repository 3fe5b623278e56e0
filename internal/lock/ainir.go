package lock

import (
	"cmp"
	"maps"
	"slices"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/report/ainir"
)

// UpdateFromProfile is [File.Update] for the tools of an AiNIR profile, under the server ids that
// it gives, or else all under one name.
func (f *File) UpdateFromProfile(profile *ainir.Profile, name string, scopes []string) (changed []string) {
	drafts := map[string][]*Contract{}
	for i := range profile.Tools {
		server := cmp.Or(name, profile.Tools[i].ServerID)
		drafts[server] = append(drafts[server], fromProfile(&profile.Tools[i], scopes))
	}
	for _, server := range slices.Sorted(maps.Keys(drafts)) {
		changed = append(changed, f.Update(server, "", drafts[server])...)
	}
	return changed
}

// fromProfile gives paths the scopes and URLs any host, since a profile names neither folders nor hosts.
func fromProfile(tool *ainir.Tool, scopes []string) *Contract {
	c := &Contract{
		Name: tool.Name, Pin: catalog.Digest(tool.Descriptor), Descriptor: tool.Descriptor, Resources: map[string][]call.Capability{},
		Redaction: MaskSecrets, Bucket: ReadOnly, MaxDecision: call.Allow, Budget: Budget{ArgumentBytes: int64(tool.MaxArgumentsBytes)},
	}
	for _, binding := range tool.Bindings {
		capability := capabilityOf(binding)
		c.Resources[binding.Pointer] = append(c.Resources[binding.Pointer], capability)
		c.Capabilities = append(c.Capabilities, capability)
		if capability.OnFiles() {
			c.Scopes = scopes
		}
	}
	c.Capabilities = append(c.Capabilities, beyondResources(tool)...)
	if slices.Contains(c.Capabilities, call.NetworkEgress) {
		c.Egress = []string{"*"}
	}
	destroys := tool.Destructive || slices.Contains(tool.Effects, "effect.resource.delete")
	changes := slices.ContainsFunc(c.Capabilities, call.Capability.ChangesState)
	deletes := slices.Contains(c.Capabilities, call.FilesystemDelete)
	switch {
	case destroys && !deletes:
		c.Capabilities = append(c.Capabilities, call.ResourceDelete)
	case (tool.Mutating || slices.Contains(tool.Effects, "effect.resource.write")) && !changes:
		c.Capabilities = append(c.Capabilities, call.ResourceWrite)
	case len(c.Capabilities) == 0:
		c.Capabilities = append(c.Capabilities, call.ResourceRead)
	}
	c.Capabilities = slices.Compact(slices.Sorted(slices.Values(c.Capabilities)))
	if slices.ContainsFunc(c.Capabilities, call.Capability.ChangesState) {
		c.Bucket, c.Rollback = RealDispatch, tool.RollbackRequired
	}
	if tool.DecisionMode != "allow" || destroys || deletes || slices.Contains(c.Capabilities, call.ResourceDelete) {
		c.MaxDecision = call.Ask
	}
	return c
}

// beyondResources returns the effects that no binding shows, so that the rules on them still apply.
func beyondResources(tool *ainir.Tool) (capabilities []call.Capability) {
	for _, effect := range tool.Effects {
		switch effect {
		case "effect.network.outbound":
			capabilities = append(capabilities, call.NetworkEgress)
		case "effect.credentials.access":
			capabilities = append(capabilities, call.CredentialsAccess)
		case "effect.financial.charge":
			capabilities = append(capabilities, call.FinancialCharge)
		case "effect.account.modify":
			capabilities = append(capabilities, call.AccountModify)
		}
	}
	return capabilities
}

func capabilityOf(binding ainir.Binding) call.Capability {
	onFile, onResource := call.FilesystemWrite, call.ResourceWrite
	switch binding.Permission {
	case "read":
		onFile, onResource = call.FilesystemRead, call.ResourceRead
	case "delete":
		onFile, onResource = call.FilesystemDelete, call.ResourceDelete
	}
	switch binding.Type {
	case ainir.WorkspacePath:
		return onFile
	case ainir.URI:
		return call.NetworkEgress
	}
	return onResource
}
