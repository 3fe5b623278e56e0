package proxy_test

import (
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
)

func TestAFileURIIsJudgedAsAURLParserReadsIt(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	key := m.Write(".ssh/id_rsa", "key")
	agent := m.Guard("files", testkit.NewMCPServer(t).Command()...)
	for _, scheme := range []string{"file://", " FILE://", "fi\tle://", "\x01file:\n//"} {
		testkit.WasStopped(t, agent.Request("resources/read", `{"uri":`+testkit.Quote(scheme+key)+`}`), "builtin.credential-read")
	}
}

func TestARelativePathIsJudgedFromEachOfTheClientsRoots(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	server := testkit.NewMCPServer(t, testkit.Tool("get_roots", "Get the roots."),
		`{"name":"read_file","description":"Read a file.","inputSchema":{"type":"object","properties":{"path":{"type":"string"}}}}`)
	server.On("get_roots", func(r *testkit.MCPRequest) { r.Text(r.Ask(`"r"`, "roots/list", `{}`).String()) })
	m.Policy("rules: [{id: no-payroll, match: {path: '~/payroll/**'}, decision: deny}]")
	agent := m.RunProxy(append([]string{"--"}, server.Command()...)...)
	agent.Open("2025-11-25", `{"roots":{}}`)
	testkit.Ran(t, agent.Call("read_file", `{"path":"june.txt"}`))
	id := agent.BeginCall("get_roots", `{}`)
	agent.Reply(agent.Next("roots/list"), `{"roots":[{"uri":"file://`+m.Project+`"},{"uri":"file://`+m.Home+`/payroll"}]}`)
	agent.Answer(id)
	testkit.WasStopped(t, agent.Call("read_file", `{"path":"june.txt"}`), "no-payroll")
}
