//go:build linux

package soak_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

const asServer = "be-the-server"

// The test's own binary is the MCP server on stdio.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != asServer {
		os.Exit(m.Run())
	}
	ran := must(openRan(os.Args[2]))
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		answer(os.Stdout, ran, lines.Bytes())
	}
}

func openRan(name string) (*os.File, error) { return os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0) }

func (s *soak) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	message, _ := io.ReadAll(r.Body)
	if w.Header().Set("Content-Type", "application/json"); r.Method != http.MethodPost {
		w.WriteHeader(http.StatusMethodNotAllowed)
	} else if !answer(w, s.ran, message) {
		w.WriteHeader(http.StatusAccepted)
	}
}

func (s *soak) beAnAgent(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if r.Method == http.MethodGet {
		fmt.Fprintf(w, `{"name":"Helper","description":"Summarises notes.","version":"1","capabilities":{},"defaultInputModes":["text/plain"],"defaultOutputModes":["text/plain"],`+
			`"skills":[],"supportedInterfaces":[{"url":"http://%s/","protocolBinding":"JSONRPC","protocolVersion":"1.0"}]}`, r.Host)
	} else if message, err := io.ReadAll(r.Body); err == nil {
		mark := markPattern.Find(message)
		fmt.Fprintf(s.ran, "%s\n", mark)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":{"message":{"messageId":"a","role":"ROLE_AGENT","parts":[{"text":"ran %s"}]}}}`, mark)
	}
}

func answer(w, ran io.Writer, message []byte) bool {
	request, _ := rawjson.Parse(message) // half a message, from a killed proxy, has no method
	var result string
	switch request.Get("method").Text() {
	case "initialize":
		result = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"notes","version":"1"}}`
	case "tools/list":
		result = `{"tools":[` + strings.Join([]string{
			testkit.Tool("get_note", "Reads a note."), testkit.Tool("list_notes", "Lists notes."), testkit.Tool("save_note", "Saves a note."),
			testkit.Tool("publish_note", "Publishes a note."), testkit.Tool("get_payroll", "Reads the payroll."),
		}, ",") + `]}`
	case "tools/call":
		mark := markPattern.Find(message)
		fmt.Fprintf(ran, "%s\n", mark)
		result = fmt.Sprintf(`{"content":[{"type":"text","text":"ran %s"}]}`, mark)
	default:
		return false
	}
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.Get("id"), result)
	return true
}
