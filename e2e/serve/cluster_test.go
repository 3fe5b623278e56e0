package serve_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

// A cluster is two servers, each on a machine of its own, and one database.
type cluster struct {
	t        *testing.T
	database *testkit.Postgres
	config   string
	servers  [2]atomic.Pointer[site]
}

func newCluster(t *testing.T, config string) *cluster {
	if testing.Short() {
		t.Skip("starts a database")
	}
	c, shop := &cluster{t: t, database: testkit.StartPostgres(t), config: config}, testkit.NewMCPServer(t, shopTools()...)
	for i := range c.servers {
		m := testkit.NewMachine(t)
		m.Policy(policyText)
		m.Env = append(m.Env, "TOOLGATE_STORE="+c.database.URL)
		c.servers[i].Store(startSite(t, m, shop, config))
	}
	return c
}

func (c *cluster) server(i int) *site { return c.servers[i%2].Load() }

func (c *cluster) kill(i int) {
	_ = c.server(i).Cmd.Process.Kill()
	c.server(i).Wait()
}

func (c *cluster) restart(i int) {
	c.servers[i].Store(startSite(c.t, c.server(i).Machine, c.server(i).shop, c.config))
}

// post returns no value if the server is down, or dies meanwhile.
func (c *cluster) post(i int, role, path, body string) rawjson.Value {
	request, _ := http.NewRequest(http.MethodPost, c.server(i).url+path, strings.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer " + tokenOf(role)}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return rawjson.Value{}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	answer, _ := rawjson.Parse(text)
	return answer
}

// A load keeps both servers busy, and remembers every answer.
type load struct {
	*cluster

	next, spentApprovals, steps atomic.Int64
	allowed                     [2]atomic.Int64
	answered, spent, taken      sync.Map
	key                         *acs.Key
}

func (l *load) decide(i int, tool string, n int64) rawjson.Value {
	d := l.post(i, "agent", "/v1/decisions", fmt.Sprintf(`{"tool_kind":"mcp","server":"shop","tool":%q,"arguments":{"n":%d}}`, tool, n))
	verdict := d.Get("decision").Text()
	if entry := d.Get("entry").Text(); entry != "" {
		if _, again := l.answered.LoadOrStore(entry, fmt.Sprint(verdict, n)); again {
			l.t.Errorf("two decisions were given the entry %s", entry)
		}
	} else if d.Exists() && (verdict != "deny" || !d.Get("rules").Index(0).Is(call.FaultRule)) {
		l.t.Errorf("an answer with no record: %s", d)
	}
	if verdict == "allow" {
		l.allowed[i%2].Add(1)
	}
	return d
}

func (l *load) write(i int) {
	l.decide(i, "create_order", l.next.Add(1))
}

// raceForApproval has a call approved on one server, and then retries it on both at once.
func (l *load) raceForApproval(i int) {
	n := l.next.Add(1)
	id := l.decide(i, "deploy", n).Get("ticket", "id").Text()
	if id == "" {
		return
	}
	l.post(i+1, "approver", "/v1/approvals/"+id+"/approve", "")
	var retries sync.WaitGroup
	for retry := range 4 {
		retries.Go(func() {
			if d := l.decide(retry, "deploy", n); d.Get("decision").Is("allow") {
				if _, again := l.spent.LoadOrStore(n, true); again || !d.Get("approval", "id").Is(id) {
					l.t.Errorf("approval %s was spent twice, or the call ran without it: %s", id, d)
				}
				l.spentApprovals.Add(1)
			}
		})
	}
	retries.Wait()
	// The retries that lost have queued the call again. The queue has a limit.
	if again := l.decide(i, "deploy", n).Get("ticket", "id").Text(); again != "" {
		l.post(i, "approver", "/v1/approvals/"+again+"/deny", "")
	}
}

func (l *load) Name() string { return "http" }

// Exchange carries a signed ACS request to both servers at once, twice each.
func (l *load) Exchange(_ context.Context, request []byte) ([]byte, error) {
	var answers [4]rawjson.Value
	var copies sync.WaitGroup
	for i := range answers {
		copies.Go(func() { answers[i] = l.sendStep(i, string(request)) })
	}
	copies.Wait()
	if i := slices.IndexFunc(answers[:], func(a rawjson.Value) bool { return a.Get("result").Exists() }); i >= 0 {
		return answers[i].Raw(), nil
	}
	return nil, errors.New("no server took it")
}

func (l *load) sendStep(i int, request string) rawjson.Value {
	answer := l.post(i, "", "/acs", request)
	if strings.Contains(request, acs.ToolCallRequest) && answer.Get("result", "decision").Is("allow") {
		if _, again := l.taken.LoadOrStore(request, true); again {
			l.t.Errorf("a nonce was spent twice: %s", request)
		}
		l.steps.Add(1)
	}
	return answer
}

func (l *load) raceForNonces(int) {
	client, err := acs.NewClient(acs.Options{Transport: l, Key: l.key, Metadata: acs.Metadata{AgentID: "load"}})
	if err != nil {
		l.t.Error(err)
		return
	}
	for range 5 {
		client.Step(context.Background(), acs.ToolCallRequest, acs.ToolCall{Tool: acs.Tool{Name: "create_order"}, Arguments: acs.Arguments(rawjson.MustParse(`{"n":1}`))})
	}
}

func (l *load) await(what string, counter *atomic.Int64, more int64) {
	l.t.Helper()
	goal := counter.Load() + more
	testkit.Eventually(l.t, what, func() bool { return counter.Load() >= goal })
}

func (l *load) awaitService() {
	l.t.Helper()
	l.await("calls on the first server", &l.allowed[0], 100)
	l.await("calls on the second server", &l.allowed[1], 100)
	l.await("approvals to be spent", &l.spentApprovals, 5)
	l.await("ACS steps", &l.steps, 10)
}

func TestTwoServersLoseNothingAndSpendNothingTwice(t *testing.T) {
	secret := acs.GenerateSecret()
	key, err := acs.ParseKey("load", secret)
	if err != nil {
		t.Fatal(err)
	}
	keyFile := testkit.NewMachine(t).Write("acs.key", string(secret))
	l := &load{cluster: newCluster(t, teamTokens()+"acs: {keys: {load: {file: "+testkit.Quote(keyFile)+"}}}\n"), key: key}
	ctx, stop := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	for worker, work := range []func(int){l.write, l.write, l.write, l.write, l.write, l.write, l.raceForApproval, l.raceForApproval, l.raceForNonces} {
		workers.Go(func() {
			for turn := worker; ctx.Err() == nil; turn++ {
				work(turn)
			}
		})
	}
	for i := range 2 {
		l.awaitService()
		l.kill(i)
		l.await("the other server to go on", &l.allowed[1-i], 100)
		l.restart(i)
	}
	l.awaitService()

	agent, shop := l.server(0).agent("agent"), l.server(0).shop
	l.database.Crash()
	testkit.Contains(t, agent.Call("get_order", "{}").String(), "the database cannot be reached")
	l.server(1).visitor("").get("/healthz").is(http.StatusServiceUnavailable)
	l.server(1).visitor("viewer").get("/").is(http.StatusServiceUnavailable, "database cannot be reached")
	l.server(1).visitor("").get("/metrics").is(http.StatusOK, "toolgate_store_up 0")
	if shop.Calls() > 0 {
		t.Error("a call ran while the database was down")
	}
	l.database.Start()
	l.awaitService()
	testkit.Eventually(t, "the same MCP session to be served again", func() bool { return !testkit.Stopped(agent.Call("get_order", "{}")) })
	stop()
	workers.Wait()
	for request := range l.taken.Range { // those from before the kills and the crash too
		if answer := l.sendStep(int(l.next.Add(1)), request.(string)); !answer.Get("error").Exists() {
			t.Errorf("a replay was answered with %s", answer)
		}
	}
	l.kill(0)
	l.kill(1)

	recorded, answered := map[string]string{}, 0
	for line := range strings.Lines(l.server(0).Must("ledger", "export")) {
		e := rawjson.MustParse(line)
		recorded[e.Get("id").Text()] = e.Get("decision").Text() + e.Get("arguments", "n").String()
	}
	for entry, decision := range l.answered.Range {
		if answered++; recorded[entry.(string)] != decision {
			t.Errorf("entry %s was answered as %q, and is recorded as %q", entry, decision, recorded[entry.(string)])
		}
	}
	l.server(1).Must("ledger", "verify")
	t.Logf("%d decisions answered, %d approvals and %d nonces spent", answered, l.spentApprovals.Load(), l.steps.Load())
}

func TestSignInPinsAndApprovalsAreSharedByServers(t *testing.T) {
	p := newProvider(t)
	const public = "http://localhost:1"
	c := newCluster(t, p.config()+teamTokens()+"url: "+public+"\n")
	p.register(public)
	first, second := c.server(0), c.server(1)

	// The sign-in begins on the first server, and a load balancer sends its end to the second.
	ana := first.visitor("")
	ana.client.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
		if strings.HasPrefix(r.URL.String(), public) {
			r.URL.Host = strings.TrimPrefix(second.url, "http://")
		}
		return nil
	}
	if ended := ana.signIn("ana", "/").is(200, "ana@example.com").Request.URL.String(); !strings.HasPrefix(ended, second.url) {
		t.Fatalf("the sign-in ended at %s", ended)
	}
	id := second.hold(second.agent("agent"), "refund", "{}")
	ana.submit("/approvals/"+id+"/approve").is(200, "Approved")
	if answer := second.agent("agent").Call("refund", "{}"); testkit.Stopped(answer) {
		t.Error(answer)
	}
	pin := second.changeTool(second.agent("agent"), "Return an order, and its items.")
	ana.submit("/tools/accept?server=shop&tool=get_order&pin="+pin).is(200, "now the pinned text")
	testkit.Contains(t, second.agent("agent").Request("tools/list", "{}").String(), "and its items")
}
