package harness

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
)

// configured returns the servers that a client may have started for this event's project.
// Complete is false if one of its settings files could not be read.
func (e *Event) configured(client *Harness) (servers []Server, complete bool) {
	complete = true
	for _, file := range client.ServerFiles(e.dirs) {
		settings, err := ReadSettings(file.Path)
		complete = complete && err == nil
		servers = append(servers, file.Servers(settings)...)
	}
	return slices.DeleteFunc(servers, func(s Server) bool {
		return s.Project != "" && !within(e.dirs.Project, s.Project)
	}), complete
}

func within(path, folder string) bool {
	rest, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rest)
}

// findServer looks up a server whose exact name the payload gave.
func (e *Event) findServer(client *Harness) {
	if servers, complete := e.configured(client); complete {
		e.Servers = slices.DeleteFunc(servers, func(s Server) bool { return s.Name != e.Call.Server })
	}
}

// AgreesWith reports whether the entry fits what the payload says of how its server was started.
// The harness has expanded placeholders, so the comparison ends at the first of them.
func (e *Event) AgreesWith(s Server) bool {
	if e.launch == nil {
		return true
	}
	reported, written := strings.Join(e.launch, " "), strings.Join(s.Command(), " ")
	if fixed, _, expands := strings.Cut(written, "$"); expands {
		return strings.HasPrefix(reported, fixed)
	}
	return reported == written
}

// A naming is how a client joins a server's name and a tool's into one.
type naming struct {
	separator string
	// spell gives a server's name as it stands in the joined one.
	spell func(string) string
	// builtIn is a server that the client has without being configured.
	builtIn string
}

// splitName takes a joined name apart. The join loses information, so the longest configured
// name that fits is preferred to a guess.
func (e *Event) splitName(client *Harness, joined string, n naming) {
	c := e.Call
	c.Kind = call.MCP
	at := strings.Index(joined, n.separator)
	if n.separator == "-" { // common in servers' names, and rare in tools'
		at = strings.LastIndex(joined, n.separator)
	}
	if c.Tool = joined; at > 0 {
		c.Server, c.Tool = joined[:at], joined[at+len(n.separator):]
	}
	servers, complete := e.configured(client)
	if n.builtIn != "" {
		servers = append(servers, Server{Name: n.builtIn})
	}
	longest := 0
	for _, s := range servers {
		prefix := n.spell(s.Name) + n.separator
		if !strings.HasPrefix(joined, prefix) {
			continue
		}
		if e.Servers = append(e.Servers, s); len(prefix) > longest {
			c.Server, c.Tool, longest = s.Name, joined[len(prefix):], len(prefix)
		}
	}
	if !complete || strings.Contains(c.Tool, "__") { // the rest may belong to a plugin's longer name
		e.Servers = nil
	}
}

// spelledWith replaces each character by an underscore, apart from letters, digits and those kept.
func spelledWith(kept, name string) string {
	return strings.Map(func(r rune) rune {
		if r|0x20 >= 'a' && r|0x20 <= 'z' || r >= '0' && r <= '9' || strings.ContainsRune(kept, r) {
			return r
		}
		return '_'
	}, name)
}
