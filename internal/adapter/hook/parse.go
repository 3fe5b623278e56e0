package hook

import (
	"github.com/toolgate/toolgate/internal/adapter/mcp"
	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/internal/wiring"
)

// Parse reads a hook's input, with what the agent's settings and the notes add about its server.
func Parse(payload []byte, o harness.Options, notes Notes) (*harness.Event, error) {
	o.Title = notes.title
	e, err := harness.Parse(payload, o)
	if err == nil && e.Call != nil {
		e.Call.Source = sourceOf(e)
	}
	return e, err
}

// sourceOf names the package or URL behind an MCP call as the proxy would. It is empty unless
// every entry that could be serving the call, and whatever the payload says, agree on it.
func sourceOf(e *harness.Event) (source string) {
	for i, s := range e.Servers {
		address, _ := s.URL()
		command := s.Command()
		if (command == nil) == (address == "") || !e.AgreesWith(s) {
			return ""
		}
		if line, wrapped := wiring.ParseLine(command, "run"); wrapped && (line.URL != "" || len(line.Server) > 0) {
			command, address = line.Server, line.URL
		}
		_, own := mcp.Identify(command, address)
		if i > 0 && own != source {
			return ""
		}
		source = own
	}
	return source
}
