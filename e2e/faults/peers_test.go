package faults_test

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
)

func TestAServerThatStallsHoldsUpOnlyThatCall(t *testing.T) {
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			m, server := testkit.NewMachine(t), notesServer(t)
			server.On("save_note", func(r *testkit.MCPRequest) {
				if r.Writer != nil {
					r.Writer.Header().Set("Content-Type", "text/event-stream")
					testkit.WriteStream(r.Writer, `data: {"jsonrpc":"2.0","id":`)
				}
				<-r.Gone
			})
			target := append([]string{"--"}, server.Command()...)
			if transport == "http" {
				target = []string{"--url", server.URL()}
			}
			client := m.RunProxy(target...).Ready()
			stalled := client.BeginCall("save_note", `{}`)
			testkit.Eventually(t, "the call to arrive", func() bool { return server.Calls() == 1 })
			testkit.Ran(t, client.Call("get_note", `{}`))
			client.Cancel(stalled)
			testkit.Ran(t, client.Call("get_note", `{}`))
			client.Close()
			testkit.Contains(t, m.Must("ledger", "list", "--status", "cancelled"), "save_note")
		})
	}
}

func TestAnAnswerThatTricklesIsJudgedWhole(t *testing.T) {
	w, server := newWatch(t, 9), notesServer(t)
	text := w.fill("café § 🙂")
	server.On("get_note", func(r *testkit.MCPRequest) {
		r.Writer.Header().Set("Content-Type", "text/event-stream")
		event := fmt.Sprintf(`data: {"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":"%s"}]}}`+"\r\n\r\n", r.Message.Get("id"), text)
		for i := range len(event) {
			testkit.WriteStream(r.Writer, event[i:i+1])
		}
	})
	answer := testkit.ResultText(w.RunProxy("--url", server.URL()).Ready().Call("get_note", `{}`))
	testkit.Contains(t, answer, "café [REDACTED:", "] 🙂")
	w.look("the answer", answer)
}

func TestClientsThatStallHoldUpNobodyElse(t *testing.T) {
	m := testkit.NewMachine(t)
	client := m.ListenProxy("--url", notesServer(t).URL()).Ready()
	address, err := url.Parse(client.URL())
	must(t, err)
	for i := range 200 {
		conn, err := net.Dial("tcp", address.Host)
		must(t, err)
		defer conn.Close()
		head := fmt.Sprintf("%s /mcp HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: 60000000\r\n\r\n{", http.MethodPost, address.Host)
		_, err = conn.Write([]byte(head[:len(head)-i%2*20]))
		must(t, err)
	}
	testkit.Ran(t, client.Call("get_note", `{}`))
	if status := client.Close(); status != 0 {
		t.Errorf("exit status %d", status)
	}
}
