package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"

	"github.com/toolgate/toolgate/acs"
)

func init() {
	areas["acs"] = []row{
		{"step", "ms", atMost(2.5), func(b *bench) []side { return acsSides(b, 1, 10_000, load.milliseconds) }},
		{"32-sessions", "steps a second", atLeast(0.4), func(b *bench) []side { return acsSides(b, 32, 40_000, load.rate) }},
		{"step-100000", "ms", atMost(1.2), lateStep},
		{"hook-stalled-collector", "ms", atMost(4.8), hookWithStalledCollector},
	}
}

// A guardian is anything that answers ACS requests under one key.
type guardian struct {
	url string
	key *acs.Key
	// tool is what every step calls.
	tool string
}

// A step that reads does not wait for the disk, as one that changes state does.
const reading, writing = "read_file", "write_file"

// acsKey makes the same secret for toolgate and for a peer, whose command line names it as {key}.
func (m machine) acsKey() (key *acs.Key, file string) {
	file, text := filepath.Join(m.home, "acs.key"), acs.GenerateSecret()
	check(os.WriteFile(file, text, 0o600))
	return must(acs.ParseKey("k1", text)), file
}

// fiftyRules writes a policy, some of whose rules reach their condition on every step.
func (m machine) fiftyRules() (file string) {
	policy := []byte("version: 1\nrules:\n")
	for i := range 50 {
		policy = fmt.Appendf(policy, "  - {id: rule-%d, decision: deny, match: "+[]string{
			"{program: tool%[1]d}}\n",
			"{capability: filesystem.read, path: '/srv/private%[1]d/**'}}\n",
			"{capability: network.egress, host: '*.prod%[1]d.example.com'}}\n",
			"{server: server%[1]d, tool: query}, when: args.limit > %[1]d}\n",
			"{tool: read_file}, when: 'args.path.endsWith(\".%[1]d.bak\")'}\n",
		}[i%5], i)
	}
	file = filepath.Join(m.home, "policy.yaml")
	check(os.WriteFile(file, policy, 0o600))
	return file
}

func (m machine) startGuardian(key *acs.Key, file string) guardian {
	return guardian{m.startServer(fmt.Sprintf("policy: %q\nacs: {keys: {k1: {file: %q}}}", m.fiftyRules(), file)) + "/acs", key, reading}
}

func acsSides(b *bench, sessions, steps int, figure func(load) float64) []side {
	m, bare := b.newMachine(), freeAddress()
	key, file := m.acsKey()
	m.serve(bare, b.baseline("bare"), bare)
	timed := func(name string, g guardian) side {
		return side{name, func() float64 { return figure(g.drive(sessions, b.n(steps))) }}
	}
	sides := []side{timed("bare", guardian{"http://" + bare + "/acs", key, reading}), timed("toolgate", m.startGuardian(key, file))}
	for _, p := range b.peers() {
		g := guardian{p.target, key, reading}
		if address := freeAddress(); !p.isURL() {
			m.serve(address, p.command(map[string][]string{"address": {address}, "key": {file}})...)
			g.url = "http://" + address + "/acs"
		}
		sides = append(sides, timed(p.name, g))
	}
	return sides
}

// lateStep times the hundred steps around the hundredth, and the same far into one session.
func lateStep(b *bench) []side {
	m := b.newMachine()
	g := m.startGuardian(m.acsKey())
	long := g.open()
	b.atEnd(func() { _ = long.Close() })
	for range 100 {
		long.run(long.prepare(b.n(1000)))
	}
	return []side{
		{"step 100", func() float64 {
			var times []float64
			for range 20 {
				s := g.open()
				times = append(times, s.run(s.prepare(150))[50:]...)
				check(s.Close())
			}
			return median(times)
		}},
		{"toolgate", func() float64 { return median(long.run(long.prepare(2000))) }},
	}
}

func (g guardian) drive(sessions, steps int) load {
	return driveHTTP(sessions, func() (*connection, [][]byte) {
		s := g.open()
		return s.connection, s.prepare(max(1, steps/sessions))
	})
}

// An acsSession has a connection of its own.
type acsSession struct {
	*connection

	id, tool string
	signer   acs.Signer
}

func (g guardian) open() *acsSession {
	id := uuid.NewString()
	s := &acsSession{dial(g.url), id, g.tool, g.key.Signer(id)}
	s.exchange(s.request(acs.Hello, `{"acs_versions_supported":["0.1.0"],"methods_implemented":["steps/toolCallRequest","steps/toolCallResult"],`+
		`"transports_supported":["http"],"provenance_producer":"none"}`))
	return s
}

func (s *acsSession) request(method, payload string) []byte {
	return s.post("", must(s.signer.Sign(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%q,"method":%q,"params":{"acs_version":"0.1.0","request_id":%[1]q,`+
		`"timestamp":%[3]q,"nonce":%q,"metadata":{"agent_id":"bench","session_id":%q},"payload":%s}}`,
		uuid.NewString(), method, time.Now().UTC().Format(time.RFC3339), rand.Text(), s.id, payload))))
}

func (s *acsSession) prepare(n int) (requests [][]byte) {
	for i := range n {
		requests = append(requests, s.request(acs.ToolCallRequest,
			fmt.Sprintf(`{"tool":{"name":%q},"tool_kind":"file","arguments":{"path":{"value":"/srv/app/src/file%d.go"}}}`, s.tool, i)))
	}
	return requests
}

func hookWithStalledCollector(b *bench) []side {
	done := make(chan struct{})
	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-done }))
	m := b.newMachine()
	b.atEnd(func() {
		close(done)
		collector.Close()
	})
	traced := func() {
		cmd := m.command(b.toolgate(), "hook", "claude-code")
		cmd.Env, cmd.Stdin = append(cmd.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL), bytes.NewReader(m.hookPayload())
		output(cmd)
	}
	traced()
	return []side{m.hookSide("empty", b.baseline("empty")), {"toolgate", func() float64 { return medianTime(b.n(200), traced) }}}
}
