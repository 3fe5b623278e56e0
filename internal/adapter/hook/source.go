package hook

import (
	"github.com/toolgate/toolgate/internal/adapter/mcp"
	"github.com/toolgate/toolgate/internal/harness"
)

// sourceOf names the package or URL behind an MCP call as the proxy would. It is empty unless
// every entry that could be serving the call, and whatever the payload says, agree on it.
func sourceOf(e *harness.Event) (source string) {
	for i, s := range e.Servers {
		address, _ := s.URL()
		command := s.Command()
		if (command == nil) == (address == "") || !e.AgreesWith(s) {
			return ""
		}
		_, own := mcp.Identify(command, address)
		if i > 0 && own != source {
			return ""
		}
		source = own
	}
	return source
}
