package a2a_test

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/internal/testkit/a2apeer"
)

type agent struct{ name, version, url string }

func startPeers(t *testing.T) (clients []client, agents []agent, config string) {
	clients, js := startJS(t)
	agents = []agent{
		{"go", "1.0", listen(t, a2apeer.Serve)}, {"go-compat", "0.3", listen(t, compatAgent)}, {"go-old", "0.3", listen(t, oldAgent)},
		{"js", "1.0", js + "/1.0"}, {"js-old", "0.3", js + "/0.3"},
	}
	config = "a2a:\n"
	for _, a := range agents {
		config += fmt.Sprintf("  %s: {url: %q}\n", a.name, a.url)
	}
	return append(goClients(), clients...), agents, config
}

// conversation sends, streams, continues a paused task, resubscribes and cancels.
func conversation(u user) (events []event) {
	note := func(s step) event {
		events = append(events, u.all(s)...)
		return events[len(events)-1]
	}
	note(step{Op: "send", Text: "say Grüße, 世界 <&>"})
	note(step{Op: "get", Task: note(step{Op: "send", Text: "chunks one |two"}).Task})
	note(step{Op: "stream", Text: "chunks one |two |three"})
	note(step{Op: "send", Text: "4411", Task: note(step{Op: "send", Text: "ask"}).Task})
	note(step{Op: "stream", Text: "4412", Task: note(step{Op: "stream", Text: "ask"}).Task})

	var task string
	for e := range u.events(step{Op: "stream", Text: "wait"}) {
		if task = e.Task; e.Kind == "statusUpdate" {
			break // dropping a stream does not cancel its task
		}
	}
	next, stop := iter.Pull(u.events(step{Op: "subscribe", Task: task}))
	defer stop()
	snapshot, _ := next()
	events = append(events, snapshot)
	note(step{Op: "cancel", Task: task})
	for e, more := next(); more; e, more = next() {
		if e.State != "TASK_STATE_WORKING" {
			events = append(events, e)
		}
	}
	return events
}

func transcript(events []event) (text string) {
	for _, e := range events {
		text += fmt.Sprintf("%s %s %q %s\n", e.Kind, strings.TrimPrefix(e.State, "TASK_STATE_"), e.Text, e.Error)
	}
	return text
}

func TestEverySDKGetsWhatItGetsDirectly(t *testing.T) {
	clients, agents, config := startPeers(t)
	g := startGuard(testkit.NewMachine(t), config)
	for _, a := range agents {
		for _, c := range clients {
			if c.version != a.version || a.name == "go-old" && c.binding == rest {
				continue
			}
			t.Run(c.String()+" to "+a.name, func(t *testing.T) {
				if c.sdk == "a2a-go-compat" && c.binding == rest && a.name == "js-old" { // this client takes that agent's HTTP 201 for an error
					testkit.Contains(t, user{c, t, g.at(a.name), ""}.last(step{Op: "stream", Text: "chunks one"}).State, "COMPLETED")
					return
				}
				direct, guarded := conversation(user{c, t, a.url, ""}), conversation(user{c, t, g.at(a.name), ""})
				if transcript(guarded) != transcript(direct) {
					t.Errorf("directly:\n%s\nthrough the guard:\n%s", transcript(direct), transcript(guarded))
				}
				testkit.Contains(t, transcript(guarded), `message  "Grüße, 世界 <&>"`, `task COMPLETED "one two"`, `artifactUpdate  "three"`,
					`INPUT_REQUIRED "Which invoice?"`, `task COMPLETED "4411"`, `artifactUpdate  "4412"`, "WORKING", "task CANCELED")
				if i := slices.IndexFunc(guarded, func(e event) bool { return !e.Stamped }); i >= 0 {
					t.Errorf("no stamp on %+v", guarded[i])
				}
			})
		}
	}
	g.Must("ledger", "verify")
}

func TestEverySDKCanReadEachRefusal(t *testing.T) {
	clients, agents, config := startPeers(t)
	changed, widening := newMock(t), newMock(t)
	const bothVersions = `"url":"BASE/rpc","protocolVersion":"0.3.0","preferredTransport":"JSONRPC","additionalInterfaces":[{"url":"BASE/rest","transport":"HTTP+JSON"}],"skills"`
	card := strings.Replace(plainCard, `"skills"`, bothVersions, 1)
	card = strings.Replace(card, `"1.0"}]`, `"1.0"},{"url":"BASE/rpc","protocolBinding":"JSONRPC","protocolVersion":"0.3"},{"url":"BASE/rest","protocolBinding":"HTTP+JSON","protocolVersion":"0.3"}]`, 1)
	changed.setCard(card)
	widening.setCard(card)
	g := startGuard(testkit.NewMachine(t), twoCallers+config+
		fmt.Sprintf("  changed: {url: %q}\n  narrow: {url: %q, scope: ['read:invoices']}\n", changed.url, widening.url))
	g.caller("changed", "ana").card()
	changed.setCard(strings.Replace(card, "about invoices", "about payroll", 1))
	for _, c := range clients {
		t.Run(c.String(), func(t *testing.T) {
			a := agents[slices.IndexFunc(agents, func(a agent) bool { return a.version == c.version })]
			ana, bob := user{c, t, g.at(a.name), tokenOf("ana")}, user{c, t, g.at(a.name), tokenOf("bob")}
			for _, op := range []string{"send", "stream"} {
				id := c.String() + op
				task := ana.last(step{Op: op, ID: id, Text: "ask"}).Task
				if again := ana.last(step{Op: op, ID: id, Text: "ask"}); again.Task != task || again.Text != "Which invoice?" {
					t.Errorf("a repeat of the task %s got %+v", task, again)
				}
				ana.stopped(step{Op: op, ID: id, Text: "say something else"}, "integrity.reused-message-id")
				ana.stopped(step{Op: op, Text: "say hello", Webhook: "https://hooks.example.com/x"}, "builtin.webhook")
				ana.stopped(step{Op: op, Text: "say " + a2apeer.Secret}, "builtin.secret-sent")
				user{c, t, g.at("changed"), tokenOf("ana")}.stopped(step{Op: op, Text: "say hello"}, "integrity.changed-descriptor")
				user{c, t, g.at("narrow"), tokenOf("ana")}.stopped(step{Op: op, Text: "say hello", Scope: "write:invoices"}, "integrity.handoff-scope")
				for _, reach := range []string{op, "get", "cancel", "subscribe"} {
					bob.stopped(step{Op: reach, Text: "4411", Task: task}, "not found")
				}
				if e := ana.last(step{Op: "get", Task: task}); e.State != "TASK_STATE_INPUT_REQUIRED" {
					t.Errorf("another caller moved the task on: %+v", e)
				}
			}
			before := ana.stopped(step{Op: "stream", Text: "leak"}, "split over several chunks")
			lacks(t, transcript(before), a2apeer.SecretTail)
			for _, s := range []step{{Op: "send", Text: "leak"}, {Op: "get", Task: before[0].Task}} {
				testkit.Eventually(t, "the whole task", func() bool { return ana.last(s).State == "TASK_STATE_COMPLETED" })
				testkit.Contains(t, ana.last(s).Text, "The token is [REDACTED:github-token:", "] as requested.")
			}
		})
	}
	changed.got(t, 0)
	widening.got(t, 0)
	lacks(t, g.Must("ledger", "export")+g.Stderr(), a2apeer.SecretTail)
}

func TestListsWebhooksAndExtendedCardsInBothBindings(t *testing.T) {
	m, base := testkit.NewMachine(t), listen(t, a2apeer.Serve)
	m.Policy("version: 1\nexcept: [{rule: builtin.webhook, match: {host: hooks.example.com}}]\n")
	g := startGuard(m, twoCallers, "--a2a", "billing="+base)
	for name, c := range map[string]client{"ana": goClients()[0], "bob": goClients()[1]} {
		ctx, u := t.Context(), user{c, t, g.at("billing"), tokenOf(name)}
		sdk := must(dialGo(ctx, step{URL: u.url, Version: c.version, Binding: c.binding, Token: u.token}))
		task := a2a.TaskID(u.last(step{Op: "send", Text: "ask", Webhook: "https://hooks.example.com/inline"}).Task)
		if list := must(sdk.ListTasks(ctx, &a2a.ListTasksRequest{PageSize: 10})); len(list.Tasks) != 1 || list.Tasks[0].ID != task || list.TotalSize != 1 {
			t.Errorf("%s: the list is %+v", c, list)
		}
		must(sdk.CreateTaskPushConfig(ctx, &a2a.PushConfig{TaskID: task, ID: "mine", URL: "https://hooks.example.com/a", Token: "a-token-for-the-webhook"}))
		_, err := sdk.CreateTaskPushConfig(ctx, &a2a.PushConfig{TaskID: task, URL: "https://hooks.example.com@other.example/a"})
		testkit.Contains(t, fmt.Sprint(err), "builtin.webhook")
		testkit.Contains(t, must(sdk.GetTaskPushConfig(ctx, &a2a.GetTaskPushConfigRequest{TaskID: task, ID: "mine"})).URL, "hooks.example.com/a")
		if err := sdk.DeleteTaskPushConfig(ctx, &a2a.DeleteTaskPushConfigRequest{TaskID: task, ID: "mine"}); err != nil {
			t.Error(err)
		}
		if left := must(sdk.ListTaskPushConfigs(ctx, &a2a.ListTaskPushConfigRequest{TaskID: task})); len(left) != 1 {
			t.Errorf("%s: %d webhooks are left", c, len(left))
		}
		if offered := must(sdk.GetExtendedAgentCard(ctx, &a2a.GetExtendedAgentCardRequest{})).SupportedInterfaces; len(offered) != 2 || offered[0].URL != u.url || offered[1].URL != u.url {
			t.Errorf("%s: the extended card leads to %+v", c, offered[0])
		}
	}
	testkit.Contains(t, g.Must("tools", "list", "billing/extended-card"), "pinned")
	lacks(t, g.Must("ledger", "export"), "a-token-for-the-webhook")
}
