package a2a_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func onBothStores(t *testing.T, test func(t *testing.T, m *testkit.Machine)) {
	t.Run("embedded", func(t *testing.T) { test(t, testkit.NewMachine(t)) })
	t.Run("postgres", func(t *testing.T) {
		m := testkit.NewMachine(t)
		m.Env = append(m.Env, "TOOLGATE_STORE="+testkit.StartPostgres(t).Database())
		test(t, m)
	})
}

func TestAMessageReachesTheAgentAtMostOnce(t *testing.T) {
	onBothStores(t, func(t *testing.T, m *testkit.Machine) {
		agent := newMock(t)
		start := func() (*guard, caller) {
			g := startGuard(m, "", "--a2a", "billing="+agent.url)
			return g, g.caller("billing", "")
		}
		one, first := start()
		_, second := start()
		const rounds = 5
		for round := range rounds {
			var senders sync.WaitGroup
			for i := range 8 {
				senders.Go(func() {
					if answer := []caller{first, second}[i%2].send(fmt.Sprint("m", round), "hello"); !strings.Contains(answer, `"done"`) && !strings.Contains(answer, "still at work") {
						t.Errorf("a duplicate got %s", answer)
					}
				})
			}
			senders.Wait()
			testkit.Contains(t, first.send(fmt.Sprint("m", round), "hello"), ran(t, second.send(fmt.Sprint("m", round), "hello")).String(), `"done"`)
			agent.got(t, round+1)
		}

		agent.answerWith(`{"task":{"id":"t1","contextId":"c1"}}`)
		kept := first.send("answered", "hello")
		agent.handle(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		lost := make(chan string)
		go func() { lost <- first.send("unanswered", "hello") }()
		testkit.Eventually(t, "the message to arrive", func() bool { return len(agent.requests()) == rounds+2 })
		must(0, one.Cmd.Process.Kill())
		lacks(t, <-lost, "result")

		agent.answerWith(`{"id":"t1","contextId":"c1"}`)
		_, restarted := start()
		if again := restarted.send("answered", "hello"); again != kept {
			t.Errorf("the answer was %s, and is now %s", kept, again)
		}
		testkit.Contains(t, restarted.send("answered", "goodbye"), "integrity.reused-message-id")
		testkit.Contains(t, restarted.send("unanswered", "hello"), "outcome is unknown")
		agent.got(t, rounds+2)
		ran(t, restarted.rpc("GetTask", `{"id":"t1"}`))
		m.Must("ledger", "verify")
	})
}

func TestOnlyAMessageThatWasTurnedAwayIsSentAgain(t *testing.T) {
	agent := newMock(t)
	_, c := guarding(t, agent.url, "")
	agent.handle(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "sign in", http.StatusUnauthorized) })
	testkit.Contains(t, c.send("refused", "hello"), "-31401")
	agent.handle(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "oops", http.StatusBadGateway) })
	testkit.Contains(t, c.send("failed", "hello"), "HTTP 502")
	agent.handle(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	testkit.Contains(t, c.send("cut", "hello"), "outcome is unknown")

	agent.answerWith(done)
	ran(t, c.send("refused", "hello"))
	testkit.Contains(t, c.send("failed", "hello"), "HTTP 502")
	testkit.Contains(t, c.send("cut", "hello"), "outcome is unknown")
	agent.got(t, 4)
}

func TestACallerThatLeftFindsItsAnswerKept(t *testing.T) {
	agent, finish := newMock(t), make(chan struct{})
	_, c := guarding(t, agent.url, "")
	agent.handle(func(w http.ResponseWriter, _ *http.Request) {
		<-finish
		_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":1,"result":`+done+"}")
	})
	t.Run("leaves", func(t *testing.T) {
		go caller{t: t, url: c.url}.send("m1", "hello")
		testkit.Eventually(t, "the message to arrive", func() bool { return len(agent.requests()) == 1 })
	})
	close(finish)
	testkit.Contains(t, c.send("m1", "hello"), `"done"`)
	agent.got(t, 1)
}

func TestARepeatOfALargeAnswerGetsItsTask(t *testing.T) {
	agent := newMock(t)
	_, c := guarding(t, agent.url, "")
	agent.answerWith(`{"task":{"id":"t1","artifacts":[{"parts":[` + textPart(strings.Repeat("word ", 1<<16)) + "]}]}}")
	ran(t, c.send("m1", "hello"))
	agent.answerWith(`{"id":"t1","status":{"state":"TASK_STATE_COMPLETED"}}`)
	testkit.Contains(t, ran(t, c.send("m1", "hello")).Get("task").String(), "TASK_STATE_COMPLETED")
	testkit.Contains(t, agent.got(t, 2).body, `"GetTask"`)
}

func voucher(value string) string { return `"metadata":{"` + extension + `":` + value + "}" }

func voucherIn(r received) rawjson.Value {
	return rawjson.MustParse(r.body).Get("params", "message", "metadata", extension)
}

func TestASignedHandoffBetweenTwoGuards(t *testing.T) {
	onBothStores(t, func(t *testing.T, m *testkit.Machine) {
		agent, tap := newMock(t), newMock(t)
		keyFile, public := testkit.SSHKey(t)
		m.Policy(fmt.Sprintf("version: 1\nkeys: [{name: edge, key: %q}]\n", public))
		inner := startGuard(m, twoCallers+fmt.Sprintf("a2a:\n  billing: &billing {url: %q, signed_by: [edge], scope: [read]}\n  payroll: *billing\n", agent.url))
		ana, bob := inner.caller("billing", "ana"), inner.caller("billing", "bob")
		// The tap shows the inner guard's card, and lets the test carry a signed message there by hand.
		tap.setCard(strings.ReplaceAll(plainCard, "BASE/rpc", ana.url))
		outer := startGuard(testkit.NewMachine(t), fmt.Sprintf("a2a:\n  billing: {url: %q, sign_with: %q, headers: {Authorization: Bearer %s}}\n"+
			"  tapped: {url: %q, sign_with: %[2]q, scope: ['read:invoices']}\n", ana.url, keyFile, ana.token, tap.url))
		c := outer.caller("billing", "")

		ran(t, c.send("", "hello", voucher(`{"scope":["read:invoices"],"caller":"root"}`)))
		if seen := voucherIn(agent.got(t, 1)); !seen.At("/scope/0").Is("read:invoices") || !seen.Get("hops").Is("1") || seen.Get("caller").Text() == "" || seen.Get("signature").Exists() {
			t.Errorf("the agent was told %s", seen)
		}
		_, answer := c.request(http.MethodPost, "/message:send", params("", textPart("hello")))
		testkit.Contains(t, answer, `"done"`, "server_claim")
		testkit.Contains(t, c.send("", "hello", voucher(`{"scope":["read","write"]}`)), "integrity.handoff-scope")
		testkit.Contains(t, c.send("", "hello", voucher(`{"scope":["read"],"parent":{"scope":["read:invoices"]}}`)), "integrity.handoff-scope")
		testkit.Contains(t, c.send("", "hello", voucher(`{"parent":{"hops":"8"}}`)), "more than 8 hops")
		testkit.Contains(t, ana.send("", "hello"), "only handoffs signed by edge")

		ran(t, outer.caller("tapped", "").send("m1", "hello"))
		signed := tap.got(t, 1).body
		post := func(c caller, body string) string { _, answer := c.request(http.MethodPost, "", body); return answer }
		for old, forged := range map[string]string{"hello": "goodbye", "m1": "m2", "read:invoices": "read", `"expires":"2`: `"expires":"3`, `"caller":"`: `"caller":"x`} {
			testkit.Contains(t, post(ana, strings.Replace(signed, old, forged, 1)), "integrity.handoff-signature")
		}
		testkit.Contains(t, post(inner.caller("payroll", "ana"), signed), "signed for another target")
		if first := post(ana, signed); ran(t, first).String() != ran(t, post(ana, signed)).String() {
			t.Error("an honest retry got another answer")
		}
		testkit.Contains(t, post(bob, signed), "integrity.replay")
		agent.got(t, 3)
	})
}
