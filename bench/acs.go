package main

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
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
}

// acsKey makes the same secret for toolgate and for a peer, whose command line names it as {key}.
func (m machine) acsKey() (key *acs.Key, file string) {
	file, text := filepath.Join(m.home, "acs.key"), acs.GenerateSecret()
	check(os.WriteFile(file, text, 0o600))
	return must(acs.ParseKey("k1", text)), file
}

// startGuardian serves fifty rules beside the built-in ones. Some of them reach their condition on every step.
func (m machine) startGuardian(key *acs.Key, file string) guardian {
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
	address, rules := freeAddress(), filepath.Join(m.home, "policy.yaml")
	check(os.WriteFile(rules, policy, 0o600))
	m.serve(address, m.toolgate(), "serve", "--listen", address, "--policy", rules, "--acs-key", "k1="+file)
	return guardian{"http://" + address + "/acs", key}
}

func acsSides(b *bench, sessions, steps int, figure func(load) float64) []side {
	m, bare := b.newMachine(), freeAddress()
	key, file := m.acsKey()
	m.serve(bare, b.baseline("bare"), bare)
	timed := func(name string, g guardian) side {
		return side{name, func() float64 { return figure(g.drive(sessions, b.n(steps))) }}
	}
	sides := []side{timed("bare", guardian{"http://" + bare + "/acs", key}), timed("toolgate", m.startGuardian(key, file))}
	for _, p := range b.peers() {
		g := guardian{p.target, key}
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
	b.atEnd(func() { _ = long.conn.Close() })
	for range 100 {
		long.run(long.prepare(b.n(1000)))
	}
	return []side{
		{"step 100", func() float64 {
			var times []float64
			for range 20 {
				s := g.open()
				times = append(times, s.run(s.prepare(150))[50:]...)
				check(s.conn.Close())
			}
			return median(times)
		}},
		{"toolgate", func() float64 { return median(long.run(long.prepare(2000))) }},
	}
}

// drive signs every request before the clock starts, so that only the server's work is compared.
func (g guardian) drive(sessions, steps int) load {
	var running sync.WaitGroup
	begin, times := make(chan struct{}), make([][]float64, sessions)
	for i := range sessions {
		s := g.open()
		defer s.conn.Close()
		requests := s.prepare(max(1, steps/sessions))
		running.Go(func() {
			<-begin
			times[i] = s.run(requests)
		})
	}
	start := time.Now()
	close(begin)
	running.Wait()
	elapsed, all := time.Since(start), slices.Concat(times...)
	return load{MedianMicroseconds: 1000 * median(all), Rate: float64(len(all)) / elapsed.Seconds()}
}

// An acsSession has a connection of its own.
type acsSession struct {
	id      string
	url     *url.URL
	signer  acs.Signer
	conn    net.Conn
	answers *bufio.Reader
}

func (g guardian) open() *acsSession {
	s := &acsSession{id: uuid.NewString(), url: must(url.Parse(g.url))}
	s.signer, s.conn = g.key.Signer(s.id), must(net.Dial("tcp", s.url.Host))
	s.answers = bufio.NewReader(s.conn)
	s.exchange(s.request(acs.Hello, `{"acs_versions_supported":["0.1.0"],"methods_implemented":["steps/toolCallRequest","steps/toolCallResult"],`+
		`"transports_supported":["http"],"provenance_producer":"none"}`))
	return s
}

func (s *acsSession) request(method, payload string) []byte {
	body := must(s.signer.Sign(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%q,"method":%q,"params":{"acs_version":"0.1.0","request_id":%[1]q,`+
		`"timestamp":%[3]q,"nonce":%q,"metadata":{"agent_id":"bench","session_id":%q},"payload":%s}}`,
		uuid.NewString(), method, time.Now().UTC().Format(time.RFC3339), rand.Text(), s.id, payload)))
	return fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", s.url.Path, s.url.Host, len(body), body)
}

// prepare makes steps that read, since one that changes state also waits for the disk.
func (s *acsSession) prepare(n int) (requests [][]byte) {
	for i := range n {
		requests = append(requests, s.request(acs.ToolCallRequest,
			fmt.Sprintf(`{"tool":{"name":"read_file"},"tool_kind":"file","arguments":{"path":{"value":"/srv/app/src/file%d.go"}}}`, i)))
	}
	return requests
}

func (s *acsSession) exchange(request []byte) []byte {
	must(s.conn.Write(request))
	response, err := http.ReadResponse(s.answers, nil)
	check(err)
	defer response.Body.Close()
	return must(io.ReadAll(response.Body))
}

// run returns each step's time in milliseconds.
func (s *acsSession) run(requests [][]byte) (times []float64) {
	for _, request := range requests {
		start := time.Now()
		if answer := s.exchange(request); !bytes.Contains(answer, []byte(`"decision":"allow"`)) {
			check(fmt.Errorf("%s did not allow the step: %s", s.url, answer))
		}
		times = append(times, float64(time.Since(start))/float64(time.Millisecond))
	}
	return times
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
