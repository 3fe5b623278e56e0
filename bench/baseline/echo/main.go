// Command echo is an MCP server on stdio with one tool that returns its text. The tool's name and
// description are arguments, so that the same work can stand for a read or for a change of state.
package main

import (
	"bufio"
	"fmt"
	"os"

	"github.com/toolgate/toolgate/rawjson"
)

func main() {
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		request, _ := rawjson.Parse(lines.Bytes())
		var result string
		switch request.Get("method").Text() {
		case "initialize":
			result = fmt.Sprintf(`{"protocolVersion":%s,"capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"}}`, request.Get("params", "protocolVersion"))
		case "tools/list":
			result = fmt.Sprintf(`{"tools":[{"name":%q,"description":%q,"inputSchema":{"type":"object","properties":{"text":{"type":"string"}}}}]}`, os.Args[1], os.Args[2])
		case "tools/call":
			result = fmt.Sprintf(`{"content":[{"type":"text","text":%s}]}`, request.Get("params", "arguments", "text"))
		default:
			continue
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.Get("id"), result)
	}
}
