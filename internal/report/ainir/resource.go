package ainir

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/report"
	"github.com/toolgate/toolgate/rawjson"
)

// A Resource is the value that a call gives for one [Binding].
type Resource struct {
	Binding
	Raw        rawjson.Value `json:"raw_value"`
	Normalized optional      `json:"normalized_value"`
	Status     string        `json:"status"`
	Error      optional      `json:"error"`
}

func (t *Tool) bind(b Binding, arguments rawjson.Value) Resource {
	raw := arguments.At(b.Pointer)
	value, fault := raw.Text(), ""
	switch {
	case !raw.Exists():
		fault = "resource binding pointer is missing"
	case b.Type == WorkspacePath:
		if value, fault = normalizePath(value); fault == "" {
			fault = pathFault(value, b.Permission)
		}
	case value == "":
		fault = "resource binding value must be a non-empty string"
	case b.Type == URI:
		fault = uriFault(value, slices.Contains(t.Effects, "effect.network.outbound"))
	}
	if fault != "" {
		return Resource{Binding: b, Raw: raw, Status: "invalid", Error: optional(fault)}
	}
	return Resource{Binding: b, Raw: raw, Status: "normalized", Normalized: optional(value)}
}

// normalizePath admits only a relative path that names the same file on every system.
func normalizePath(written string) (normalized, fault string) {
	segments := strings.FieldsFunc(written, func(r rune) bool { return r == '/' || r == '\\' })
	segments = slices.DeleteFunc(segments, func(s string) bool { return s == "." })
	switch {
	case written == "" || strings.Contains(written, "\x00"):
		return "", "workspace path must be a non-empty string without NUL"
	case strings.ContainsFunc(written, func(r rune) bool { return r < ' ' }):
		return "", "workspace paths may not contain ASCII control characters"
	case strings.Contains(written, ":"):
		return "", "workspace paths may not contain drive or alternate-data-stream separators"
	case written[0] == '/' || written[0] == '\\':
		return "", "absolute workspace paths are forbidden"
	case slices.Contains(segments, ".."):
		return "", "workspace path traversal is forbidden"
	case len(segments) == 0:
		return "", "workspace path must identify a resource"
	}
	for _, segment := range segments {
		if strings.HasSuffix(segment, " ") || strings.HasSuffix(segment, ".") {
			return "", "workspace path segments may not end in a space or dot"
		}
		if isDevice(segment) {
			return "", "workspace paths may not use Windows reserved device names"
		}
	}
	return strings.Join(segments, "/"), ""
}

func isDevice(segment string) bool {
	stem, _, _ := strings.Cut(strings.ToUpper(segment), ".")
	stem = strings.TrimRight(stem, " ")
	if strings.HasPrefix(stem, "COM") || strings.HasPrefix(stem, "LPT") {
		return slices.Contains(strings.Split("123456789¹²³", ""), stem[3:])
	}
	return slices.Contains([]string{"CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"}, stem)
}

// pathFault looks at what a well-formed path could become on the server, and at what it holds.
func pathFault(path, permission string) string {
	switch {
	case strings.ContainsFunc(path, func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }):
		return "workspace paths may not contain control or direction characters"
	case expands(path):
		return "a server could expand this path to another, or read it as an option"
	case report.Climbs(path):
		return "the path leads out of the workspace once it is decoded"
	}
	capability := call.FilesystemWrite
	if permission == "read" {
		capability = call.FilesystemRead
	}
	if hazard := report.Hazard(report.Paths().Action(capability, path)); hazard != "" {
		return "the call " + hazard
	}
	if capability == call.FilesystemWrite && slices.Contains(strings.Split(strings.ToLower(path), "/"), ".git") {
		return "the call changes git's own files"
	}
	return ""
}

// expands reports whether a path holds a home folder, a variable, a command, a wildcard or an
// option. "~$report.docx" and "routes/$id.tsx" are ordinary names.
func expands(path string) bool {
	first, _, nested := strings.Cut(path, "/")
	if first[0] == '-' || first[0] == '~' && (nested || first == "~") || strings.ContainsAny(path, "*`") ||
		strings.Contains(path, "${") || strings.Contains(path, "$(") {
		return true
	}
	return slices.ContainsFunc(strings.Split(path, "/"), func(segment string) bool {
		name := strings.Trim(segment, "$%")
		variable := segment == "$"+name && name == strings.ToUpper(name) || segment == "%"+name+"%"
		return variable && madeOf(name, alphanumeric+"_", 2, 200) && !madeOf(name[:1], digits, 1, 1)
	})
}

func uriFault(written string, network bool) string {
	u, err := url.Parse(written)
	switch {
	case err != nil || u.Scheme == "":
		return "the resource is not an absolute URI"
	case slices.Contains([]string{"file", "data", "javascript"}, u.Scheme):
		return "a " + u.Scheme + ": URI names no remote resource"
	case network && u.Host == "":
		return "a network tool needs an address with a host"
	case network && report.Internal(written):
		return "the address is this machine's or a private network's"
	}
	return ""
}

// outsideScopes returns a path that none of the scopes holds. A scope named scope.workspace.NAME
// is the folder NAME. Any other is the host's own label, which says nothing about paths.
func outsideScopes(resources []Resource, scopes []string) string {
	for _, r := range resources {
		holds := func(scope string) bool {
			name, ok := strings.CutPrefix(scope, "scope.workspace.")
			under := func(dir string) bool { return strings.HasPrefix(string(r.Normalized)+"/", dir+"/") }
			return !ok || name == "root" || name == "all" || under(name) || under(strings.ReplaceAll(name, ".", "/"))
		}
		if r.Type == WorkspacePath && r.Normalized != "" && !slices.ContainsFunc(scopes, holds) {
			return string(r.Normalized)
		}
	}
	return ""
}
