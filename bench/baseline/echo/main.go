// Command echo is an MCP server with one tool that returns its text. The tool's name and
// description are arguments, so that the same work can stand for a read or for a change of state.
// It speaks stdio, or HTTP if a third argument gives an address.
package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"

	"github.com/toolgate/toolgate/rawjson"
)

func main() {
	if len(os.Args) > 3 {
		log.Fatal(http.ListenAndServe(os.Args[3], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			message, _ := io.ReadAll(r.Body)
			if w.Header().Set("Content-Type", "application/json"); !answer(w, message) {
				w.WriteHeader(http.StatusAccepted)
			}
		})))
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		answer(os.Stdout, lines.Bytes())
	}
}

func answer(w io.Writer, message []byte) bool {
	request, _ := rawjson.Parse(message)
	var result string
	switch request.Get("method").Text() {
	case "initialize":
		result = fmt.Sprintf(`{"protocolVersion":%s,"capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"}}`, request.Get("params", "protocolVersion"))
	case "tools/list":
		result = fmt.Sprintf(`{"tools":[{"name":%q,"description":%q,"inputSchema":{"type":"object","properties":{"text":{"type":"string"}}}}]}`, os.Args[1], os.Args[2])
	case "tools/call":
		result = fmt.Sprintf(`{"content":[{"type":"text","text":%s}]}`, request.Get("params", "arguments", "text"))
	default:
		return false
	}
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.Get("id"), result)
	return true
}
