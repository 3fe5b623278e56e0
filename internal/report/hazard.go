package report

import (
	"net/netip"
	"net/url"
	"path"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/paths"
)

// Paths returns a resolver for a server that is not there to look at. It never touches the disk,
// so a file gets the same answer on every machine.
func Paths() *paths.Resolver {
	const workspace = "/home/user/workspace"
	return paths.NewResolver(paths.Place{Home: path.Dir(workspace), Cwd: workspace, Workspace: workspace, Remote: true})
}

// Hazard says what makes an action more than ordinary work, or returns "".
func Hazard(a call.Action) string {
	changes := a.Capability.ChangesState()
	switch {
	case a.Has(call.CredentialFile) || a.Has(call.EnvFile):
		return "reaches a file that holds credentials"
	case a.Has(call.GuardState):
		return "reaches toolgate's own settings"
	case a.Has(call.RunsLater) && changes:
		return "changes a file that is run later"
	case a.Has(call.RunsDownload):
		return "runs what it downloads"
	case a.Has(call.RemoteControl):
		return "gives another machine a shell"
	case a.Has(call.Wipes), a.Has(call.Recursive) && a.Capability == call.FilesystemDelete:
		return "erases data wholesale"
	case a.Has(call.ForcePush) || a.Has(call.DiscardsWork):
		return "throws away work that git holds"
	}
	return ""
}

// Climbs reports whether a relative path leads above its starting folder, as it is written or
// once a server has percent-decoded it.
func Climbs(written string) bool {
	for range 2 {
		if decoded, err := url.PathUnescape(written); err == nil {
			written = decoded
		}
	}
	clean := path.Clean(strings.ReplaceAll(written, `\`, "/"))
	return clean == ".." || strings.HasPrefix(clean, "../")
}

// Internal reports whether an address names this machine, a private network or a cloud's
// metadata service. No name is looked up.
func Internal(address string) bool {
	egress := paths.Egress(address)
	ip, err := netip.ParseAddr(strings.Trim(egress.Host, "[]"))
	ip = ip.Unmap()
	return egress.Has(call.Loopback) || egress.Host == "metadata.google.internal" ||
		err == nil && (ip.IsPrivate() || ip.IsLinkLocalUnicast() || ip.IsUnspecified())
}
