package serve_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/toolgate/toolgate/internal/testkit"
)

func TestABadConfigurationIsExplained(t *testing.T) {
	m := testkit.NewMachine(t)
	const provider = "oidc: {issuer: 'https://id.example', client_id: c, roles: {admin: [a]}}\n"
	for config, want := range map[string]string{
		"listen: 0.0.0.0:0":                              "needs authentication",
		"url: https://gate.example":                      "gate.example can be reached from other machines",
		"hosts: [gate.example]":                          "needs authentication",
		"listen: nowhere":                                "HOST:PORT",
		"listen: 0.0.0.0:0\n" + provider:                 "oidc needs url",
		"url: https://gate.example/sub":                  "no path",
		"\nlisen: 0":                                     `line 2: unknown key "lisen"; did you mean "listen"?`,
		"limits: {read: 30}":                             "limits.read must be a duration",
		"limits: {connections: -1}":                      "whole number",
		"hosts: gate.example":                            "hosts must be a list",
		"- listen":                                       "keys with values",
		"session: 1h\nsession: 2h":                       "session",
		"mcp: {a: {ur: x}}":                              `"mcp.a.ur"`,
		"mcp: {a/b: {url: 'http://127.0.0.1:1'}}":        "a name is made of",
		"tokens: [{name: a, token: short}]":              "at least 20",
		"tokens: [{name: a, sha256: abc}]":               "64 hexadecimal",
		"tokens: [{name: a, sha256: abc, role: admn}]":   `did you mean "admin"`,
		"tokens:\n  - name: a\n    token: ${UNSET}":      "line 3: tokens.token names the environment variable UNSET",
		"oidc: {issuer: 'http://id.example'}":            "https URL",
		"webhook: {url: 'http://127.0.0.1:1/'}":          "webhook.secret",
		"tls: {cert: a.pem}":                             "both cert and key",
		"tls: {cert: a.pem, key: b.pem}":                 filepath.Join(m.Home, "a.pem"),
		"store: 'postgres//user:hidden-password@nohost'": "postgres://USER",
	} {
		if !strings.Contains(config, "listen") {
			config += "\nlisten: 0"
		}
		if out := m.Run("", "serve", "--config", m.Write("serve.yaml", config)); out.Status != 2 || !strings.Contains(out.Stderr, want) || strings.Contains(out.Stderr, "hidden-password") {
			t.Errorf("%s\nexit status %d, want %q in: %s", config, out.Status, want, out.Stderr)
		}
	}
}

func TestAMadeTokenWorksFromAFileAsWindowsSavesIt(t *testing.T) {
	m := testkit.NewMachine(t)
	printed := m.Must("serve", "token", "night: shift", "--role", "viewer", "--group", "ops", "--expires", "1h")
	_, entry, _ := strings.Cut(printed, "tokens:")
	config := "tokens:" + entry + "  - name: b\n    token: ${SECOND}\n    role: admin\nurl: https://gate.example\n"
	m.Env = append(m.Env, "SECOND="+tokenOf("second"))
	s := startSite(t, m, testkit.NewMCPServer(t), "\ufeff"+strings.ReplaceAll(config, "\n", "\r\n"))
	s.visitor("second").get("/v1/me").is(200, `"admin"`)

	v := s.visitor("")
	v.get("/healthz").is(200, "ok")
	v.get("/metrics").is(401)
	v.post("/mcp/shop", "{}").is(401)
	v.header = http.Header{"Authorization": {"Bearer " + regexp.MustCompile(`toolgate_\w+`).FindString(printed)}, "Host": {"gate.example"}, "Origin": {"https://gate.example"}}
	v.get("/v1/me").is(200, `"name":"night: shift"`, `"ops"`)
	v.get("/metrics").is(200)
	if strings.Contains(s.Stderr(), "one-time link") {
		t.Error("a server behind a proxy printed a link")
	}
}

func TestPrometheusReadsTheMetrics(t *testing.T) {
	s := newSite(t, "")
	agent := s.agent("")
	agent.Call("get_order", "{}")
	s.hold(agent, "deploy", "{}")
	text := s.visitor("").get("/metrics").is(200,
		`toolgate_decisions_total{decision="allow",tool_kind="mcp"} 1`, `toolgate_decisions_total{decision="deny",tool_kind="mcp"} 0`,
		`toolgate_rulings_total{rule="deploys-need-a-human",decision="ask"} 1`, `toolgate_results_total{status="ok",decision="allow"} 1`).text
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil || families["toolgate_approvals_pending"].GetMetric()[0].GetGauge().GetValue() != 1 {
		t.Errorf("%v\n%s", err, text)
	}
}

// issue makes a certificate for loopback. Without an authority, it is one.
func issue(t *testing.T, subject pkix.Name, authority *tls.Certificate) *tls.Certificate {
	public, key, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{
		Subject: subject, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: authority == nil, BasicConstraintsValid: true,
	}
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, public, authority.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	leaf, _ := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func save(m *testkit.Machine, name string, c *tls.Certificate) {
	key, _ := x509.MarshalPKCS8PrivateKey(c.PrivateKey)
	m.Write(name+".key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	m.Write(name+".pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Leaf.Raw})))
}

func TestTLSWithClientCertificatesAndRenewal(t *testing.T) {
	m, authority := testkit.NewMachine(t), issue(t, pkix.Name{CommonName: "authority"}, nil)
	save(m, "ca", authority)
	save(m, "server", issue(t, pkix.Name{CommonName: "first"}, authority))
	s := startSite(t, m, testkit.NewMCPServer(t), "tls: {cert: server.pem, key: server.key, client_ca: ca.pem}\n")
	holder := func(c *tls.Certificate) *visitor {
		v, roots := s.visitor(""), x509.NewCertPool()
		roots.AddCert(authority.Leaf)
		v.client.Transport = &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{
			RootCAs: roots, GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return c, nil },
		}}
		return v
	}
	builder := pkix.Name{CommonName: "builder", OrganizationalUnit: []string{"ci"}}
	agent, person := holder(issue(t, builder, authority)), holder(&tls.Certificate{})
	agent.post("/v1/decisions", `{"command":"ls"}`).is(200, `"allow"`)
	agent.get("/v1/decisions").is(401)
	person.post("/mcp/shop", "{}").is(401)
	if response, err := holder(issue(t, builder, nil)).client.Get(s.url + "/healthz"); err == nil {
		response.Body.Close()
		t.Error("a certificate from another authority was let in")
	}
	if cookie := person.get(s.link(0)).is(200).Request.Response.Cookies()[0]; !cookie.Secure || !cookie.HttpOnly || !strings.HasPrefix(cookie.Name, "__Host-") {
		t.Errorf("the cookie is %s", cookie)
	}
	person.get("/v1/decisions").is(200, `"caller":"builder"`, `"groups":["ci"]`)

	save(m, "server", issue(t, pkix.Name{CommonName: "renewed"}, authority))
	testkit.Eventually(t, "the new certificate", func() bool { return person.get("/healthz").TLS.PeerCertificates[0].Subject.CommonName == "renewed" })
}

func TestShutdownLetsACallFinish(t *testing.T) {
	s := newSite(t, "limits: {shutdown: 1m}\n")
	arrived, release := make(chan struct{}), make(chan struct{})
	s.shop.On("get_order", func(r *testkit.MCPRequest) {
		close(arrived)
		<-release
		r.Text("the last order")
	})
	agent := s.agent("")
	agent.Listen()
	id := agent.BeginCall("get_order", "{}")
	<-arrived
	if err := s.Cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "the port to close", func() bool {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		return err != nil || conn.Close() != nil
	})
	close(release)
	testkit.Contains(t, agent.Answer(id).String(), "the last order")
	if status := s.Wait(); status != 0 {
		t.Errorf("exit status %d", status)
	}
	testkit.Contains(t, s.Must("ledger", "list", "--status", "ok"), "get_order")
}

func TestAPeerThatStallsLosesItsConnection(t *testing.T) {
	s := newSite(t, teamTokens()+"limits: {connections: 1, read: 300ms, write: 300ms}\n")
	head := "POST /v1/decisions HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer " + tokenOf("agent") + "\r\n"
	trickle := func(start string) func(io.Writer) {
		return func(w io.Writer) {
			for _, err := io.WriteString(w, start); err == nil; _, err = io.WriteString(w, " ") {
				time.Sleep(20 * time.Millisecond)
			}
		}
	}
	for name, misbehave := range map[string]func(io.Writer){
		"silent":            func(io.Writer) {},
		"trickles a header": trickle(head + "X-Slow: "),
		"trickles a body":   trickle(head + "Content-Length: 100000\r\n\r\n"),
		"never reads at all": func(w io.Writer) {
			fmt.Fprint(w, strings.Repeat("GET /assets/console.css HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n", 5000))
		},
	} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		go misbehave(conn)
		t.Log(name) // the only connection is taken, so the next request is answered once it is freed
		v := s.visitor("")
		v.client = &http.Client{Timeout: 25 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
		v.get("/healthz").is(200)
		conn.Close()
	}
}
