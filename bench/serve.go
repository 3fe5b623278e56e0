package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/signin"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func init() {
	areas["console"] = []row{
		{"activity", "ms", atMost(2), consolePage("/")},
		{"activity-filtered", "ms", atMost(2), consolePage("/?server=server-1&tool=get_item")},
		{"activity-by-rule", "ms", atMost(2), consolePage("/?rule=builtin.credential-read")},
		{"story", "ms", atMost(2), consolePage("/calls/{id}")},
		{"approvals", "ms", atMost(2), consolePage("/approvals")},
		{"tools", "ms", atMost(2), consolePage("/tools")},
		{"playground", "ms", atMost(2), consolePage("/playground")},
		{"ledger", "ms", atMost(2), consolePage("/ledger")},
	}
	areas["api"] = []row{
		{"decide", "ms", atMost(2.5), func(b *bench) []side { return apiSides(b, 1, 10_000, load.milliseconds) }},
		{"decide-32-at-once", "calls a second", atLeast(0.4), func(b *bench) []side { return apiSides(b, 32, 40_000, load.rate) }},
		{"decisions", "ms", atMost(2), consolePage("/v1/decisions")},
		{"decisions-filtered", "ms", atMost(2), consolePage("/v1/decisions?decision=deny")},
		{"story", "ms", atMost(2), consolePage("/v1/decisions/{id}")},
		{"stats", "ms", atMost(2), consolePage("/v1/stats")},
	}
	areas["postgres"] = []row{
		{"change/acs-step", "calls a second", atLeast(1), stepsOnPostgres},
		{"change/api", "calls a second", atLeast(1), apiOnPostgres},
		{"change/stdio-server", "calls a second", atLeast(1), changesOnPostgres(false)},
		{"change/http-server", "calls a second", atLeast(1), changesOnPostgres(true)},
	}
}

// startServer runs `toolgate serve`, and returns its URL.
func (m machine) startServer(config string) string {
	address, file := freeAddress(), filepath.Join(m.home, "serve.yaml")
	check(os.WriteFile(file, []byte(config), 0o600))
	m.serve(address, m.toolgate(), "serve", "--listen", address, "--config", file)
	return "http://" + address
}

// consolePage times a page once the first look has built the index. {id} stands for the newest call.
func consolePage(path string) func(*bench) []side {
	timed := func(name string, m machine) side {
		token, sum := signin.NewToken()
		url := m.startServer(fmt.Sprintf("tokens: [{name: bench, role: viewer, sha256: %q}]", sum))
		get := func(path string) []byte {
			request := must(http.NewRequestWithContext(m.ctx, http.MethodGet, url+path, nil))
			request.Header.Set("Authorization", "Bearer "+token)
			response, err := http.DefaultClient.Do(request)
			check(err)
			defer response.Body.Close()
			if response.StatusCode != http.StatusOK {
				check(fmt.Errorf("%s: %s", path, response.Status))
			}
			return must(io.ReadAll(response.Body))
		}
		newest := must(rawjson.Parse(get("/v1/decisions?limit=1"))).At("/entries/0/id").Text()
		page := strings.Replace(path, "{id}", newest, 1)
		return side{name, func() float64 { return medianTime(50, func() { get(page) }) }}
	}
	return func(b *bench) []side {
		return []side{timed("a thousand entries", b.newMachine().fillLedger(1000)), timed("a million", b.largeLedger())}
	}
}

// startAPI serves agents that hold the token which it returns.
func (m machine) startAPI(config string) (url, token string) {
	token, sum := signin.NewToken()
	return m.startServer(fmt.Sprintf("%s\ntokens: [{name: bench, sha256: %q}]", config, sum)), token
}

func driveAPI(url, token, tool string, atOnce, calls int) load {
	return driveHTTP(atOnce, func() (c *connection, requests [][]byte) {
		c = dial(url + "/v1/decisions")
		for i := range max(1, calls/atOnce) {
			requests = append(requests, c.post("Authorization: Bearer "+token+"\r\n",
				fmt.Appendf(nil, `{"tool_kind":"file","tool":%q,"arguments":{"path":"/srv/app/src/file%d.go"},"cwd":"/srv/app"}`, tool, i)))
		}
		return c, requests
	})
}

func apiSides(b *bench, atOnce, calls int, figure func(load) float64) []side {
	m, bare := b.newMachine(), freeAddress()
	m.serve(bare, b.baseline("bare"), bare)
	url, token := m.startAPI(fmt.Sprintf("policy: %q", m.fiftyRules()))
	timed := func(name, url string) side {
		return side{name, func() float64 { return figure(driveAPI(url, token, reading, atOnce, b.n(calls))) }}
	}
	return []side{timed("bare", "http://"+bare), timed("toolgate", url)}
}

// A rowAsTest lends a row to the test kit, for its PostgreSQL server.
type rowAsTest struct {
	testing.TB

	bench *bench
}

func (rowAsTest) Helper()                        {}
func (t rowAsTest) Cleanup(f func())             { t.bench.atEnd(f) }
func (t rowAsTest) Skip(args ...any)             { t.Fatal(args...) }
func (t rowAsTest) Fatal(args ...any)            { t.Fatalf("%s", fmt.Sprint(args...)) }
func (rowAsTest) Fatalf(format string, a ...any) { check(fmt.Errorf(format, a...)) }

// insertsOf returns pgbench's rate of transactions that each insert one row.
func insertsOf(b *bench, database *testkit.Postgres) func() float64 {
	database.SQL(database.URL, "CREATE TABLE inserted (id bigserial PRIMARY KEY, line text NOT NULL)")
	script := must(os.CreateTemp("", "toolgate-insert-")) // outside the bench's folder, for the user that PostgreSQL runs as
	b.atEnd(func() { _ = os.Remove(script.Name()) })
	must(script.WriteString("INSERT INTO inserted (line) VALUES (repeat('x', 600));\n"))
	check(script.Chmod(0o644))
	check(script.Close())
	return func() float64 {
		report := output(database.Command("pgbench", "-n", "-M", "prepared", "-c", "32", "-j", "2", "-t", strconv.Itoa(b.n(1000)), "-f", script.Name(), database.URL))
		return must(strconv.ParseFloat(string(regexp.MustCompile(`tps = ([\d.]+)`).FindSubmatch(report)[1]), 64))
	}
}

func changesOnPostgres(overHTTP bool) func(*bench) []side {
	return func(b *bench) []side {
		m, database := b.newMachine(), testkit.StartPostgres(rowAsTest{bench: b})
		command := []string{b.baseline("echo"), "save_echo", "Saves a text in the notebook."}
		server := fmt.Sprintf("command: %s", must(rawjson.From(command)))
		if overHTTP {
			address := freeAddress()
			m.serve(address, append(command, address)...)
			server = fmt.Sprintf("url: 'http://%s/mcp'", address)
		}
		url := m.startServer(fmt.Sprintf("store: %q\nmcp: {notebook: {%s}}", database.Database(), server)) + "/mcp/notebook"
		return []side{
			{"pgbench", insertsOf(b, database)},
			{"toolgate", func() float64 { return work{"echo", 100, 32, 30_000}.run(m, "-url", url).Rate }},
		}
	}
}

func stepsOnPostgres(b *bench) []side {
	m, database := b.newMachine(), testkit.StartPostgres(rowAsTest{bench: b})
	key, file := m.acsKey()
	g := guardian{m.startServer(fmt.Sprintf("store: %q\nacs: {keys: {k1: {file: %q}}}", database.Database(), file)) + "/acs", key, writing}
	return []side{{"pgbench", insertsOf(b, database)}, {"toolgate", func() float64 { return g.drive(32, b.n(30_000)).Rate }}}
}

func apiOnPostgres(b *bench) []side {
	database := testkit.StartPostgres(rowAsTest{bench: b})
	url, token := b.newMachine().startAPI(fmt.Sprintf("store: %q", database.Database()))
	return []side{{"pgbench", insertsOf(b, database)}, {"toolgate", func() float64 { return driveAPI(url, token, writing, 32, b.n(30_000)).Rate }}}
}
