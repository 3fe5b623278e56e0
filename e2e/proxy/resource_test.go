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
