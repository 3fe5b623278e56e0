package testkit

import (
	"testing"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// JSON runs toolgate with --json, and returns what it printed.
func (m *Machine) JSON(args ...string) rawjson.Value {
	m.T.Helper()
	printed, err := rawjson.Parse([]byte(m.Must(append(args, "--json")...)))
	if err != nil {
		m.T.Fatal(err)
	}
	return printed
}

// Fails runs toolgate, and fails the test unless it exits with this status and prints every one of the parts.
func (m *Machine) Fails(status int, args []string, parts ...string) {
	m.T.Helper()
	out := m.Run("", args...)
	if out.Status != status {
		m.T.Errorf("toolgate %v: exit status %d, want %d", args, out.Status, status)
	}
	Contains(m.T, out.Stdout+out.Stderr, parts...)
}

// NewestPending returns the id of the request that joined the approval queue last.
func (m *Machine) NewestPending() (id string) {
	m.T.Helper()
	for item := range m.JSON("approvals", "list").Elements() {
		if item.Get("state").Is("pending") {
			id = item.Get("id").Text()
		}
	}
	if id == "" {
		m.T.Fatal("no request is pending")
	}
	return id
}

// Guard starts a proxy for a server's command under this name, and opens a conversation with it.
func (m *Machine) Guard(name string, command ...string) *MCPClient {
	return m.RunProxy(append([]string{"--name", name, "--"}, command...)...).Ready()
}

// Ran fails the test if the call was stopped, and returns its result's stamp.
func Ran(t testing.TB, response rawjson.Value) (stamp rawjson.Value) {
	t.Helper()
	if Stopped(response) {
		t.Fatalf("the call was stopped: %s", ResultText(response))
	}
	return response.Get("result", "_meta", call.StampKey)
}

// WasStopped fails the test unless the call was stopped, with a message that holds every one of the parts.
func WasStopped(t testing.TB, response rawjson.Value, parts ...string) {
	t.Helper()
	if !Stopped(response) {
		t.Fatalf("the call ran: %s", response)
	}
	Contains(t, ResultText(response), parts...)
}
