package a2a_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	old "github.com/a2aproject/a2a-go/a2a"
	oldclient "github.com/a2aproject/a2a-go/a2aclient"
	oldcard "github.com/a2aproject/a2a-go/a2aclient/agentcard"
	oldserver "github.com/a2aproject/a2a-go/a2asrv"
	"github.com/a2aproject/a2a-go/a2asrv/eventqueue"
	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/internal/testkit/a2apeer"
)

const (
	rpc  = "JSONRPC"
	rest = "HTTP+JSON"

	extension = "https://toolgate.dev/a2a/handoff/v1"
)

// A step is one thing that a client does, starting from the agent's card.
type step struct {
	URL     string `json:"url"`
	Version string `json:"version"`
	Binding string `json:"binding"`
	Token   string `json:"token"`
	// Op is send, stream, get, cancel or subscribe.
	Op      string `json:"op"`
	ID      string `json:"id"`
	Text    string `json:"text"`
	Task    string `json:"task"`
	Webhook string `json:"webhook"`
	Scope   string `json:"scope"`
}

// An event is what an SDK made of a result, a streamed event or an error.
type event struct {
	Kind, Task, State, Text, Error string
	Stamped                        bool
}

// A client is one SDK in one dialect.
type client struct {
	sdk, version, binding string
	do                    func(context.Context, step) iter.Seq[event]
}

func (c client) String() string { return c.sdk + " " + c.version + " " + c.binding }

func goClients() []client {
	return []client{
		{"a2a-go", "1.0", rpc, withGo}, {"a2a-go", "1.0", rest, withGo},
		{"a2a-go-compat", "0.3", rpc, withGo}, {"a2a-go-compat", "0.3", rest, withGo}, {"a2a-go", "0.3", rpc, withOldGo},
	}
}

// startJS returns the JavaScript clients, and the address below which the agents are /0.3 and /1.0.
func startJS(t *testing.T) (clients []client, origin string) {
	modules := filepath.Join(testkit.Peers(), "node_modules")
	if found, _ := filepath.Glob(filepath.Join(modules, "a2a-js-0.3")); found == nil {
		testkit.Missing(t, "@a2a-js/sdk (.ci/install sets it up)")
	}
	cmd := exec.CommandContext(t.Context(), testkit.Program(t, "node"), "testdata/peers.cjs", a2apeer.SecretHead, a2apeer.SecretTail)
	cmd.Env = []string{"NODE_PATH=" + modules}
	origin = servingAt(t, testkit.Start(t, cmd))
	do := func(ctx context.Context, s step) iter.Seq[event] {
		return func(yield func(event) bool) {
			request := must(http.NewRequestWithContext(ctx, http.MethodPost, origin+"/step", bytes.NewReader(must(json.Marshal(s)))))
			request.Header.Set("Content-Type", "application/json")
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				yield(event{Error: err.Error()})
				return
			}
			defer response.Body.Close()
			for lines := bufio.NewScanner(response.Body); lines.Scan(); {
				var e event
				if err := json.Unmarshal(lines.Bytes(), &e); err != nil {
					e.Error = lines.Text()
				}
				if !yield(e) {
					return
				}
			}
		}
	}
	return []client{{"a2a-js", "1.0", rpc, do}, {"a2a-js", "1.0", rest, do}, {"a2a-js", "0.3", rpc, do}, {"a2a-js", "0.3", rest, do}}, origin
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	if r = r.Clone(r.Context()); b != "" {
		r.Header.Set("Authorization", "Bearer "+string(b))
	}
	return http.DefaultTransport.RoundTrip(r)
}

func dialGo(ctx context.Context, s step) (*a2aclient.Client, error) {
	web := &http.Client{Transport: bearer(s.Token)}
	resolver := agentcard.NewResolver(web)
	if s.Version == "0.3" {
		resolver.CardParser = a2av0.NewAgentCardParser()
	}
	card, err := resolver.Resolve(ctx, s.URL+a2asrv.WellKnownAgentCardPath)
	if err != nil {
		return nil, err
	}
	return a2aclient.NewFromCard(ctx, card, a2aclient.WithDefaultsDisabled(), map[string]a2aclient.FactoryOption{
		"1.0" + rpc:  a2aclient.WithJSONRPCTransport(web),
		"1.0" + rest: a2aclient.WithRESTTransport(web),
		"0.3" + rpc:  a2av0.WithJSONRPCTransport(a2av0.JSONRPCTransportConfig{Client: web}),
		"0.3" + rest: a2av0.WithRESTTransport(a2av0.RESTTransportConfig{Client: web}),
	}[s.Version+s.Binding])
}

func (s step) message() *a2a.SendMessageRequest {
	request := &a2a.SendMessageRequest{
		Message: &a2a.Message{ID: s.ID, Role: a2a.MessageRoleUser, TaskID: a2a.TaskID(s.Task), Parts: a2a.ContentParts{a2a.NewTextPart(s.Text)}},
		Config:  &a2a.SendMessageConfig{},
	}
	if s.Scope != "" {
		request.Message.SetMeta(extension, map[string]any{"scope": []any{s.Scope}})
	}
	if s.Webhook != "" {
		request.Config.PushConfig = &a2a.PushConfig{URL: s.Webhook}
	}
	return request
}

func withGo(ctx context.Context, s step) iter.Seq[event] {
	return func(yield func(event) bool) {
		tell := func(e a2a.Event, err error) bool { return yield(summary(e, err)) && err == nil }
		switch c, err := dialGo(ctx, s); {
		case err != nil:
			tell(nil, err)
		case s.Op == "send":
			tell(c.SendMessage(ctx, s.message()))
		case s.Op == "get":
			tell(c.GetTask(ctx, &a2a.GetTaskRequest{ID: a2a.TaskID(s.Task)}))
		case s.Op == "cancel":
			tell(c.CancelTask(ctx, &a2a.CancelTaskRequest{ID: a2a.TaskID(s.Task)}))
		case s.Op == "stream":
			c.SendStreamingMessage(ctx, s.message())(tell)
		default:
			c.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: a2a.TaskID(s.Task)})(tell)
		}
	}
}

func withOldGo(ctx context.Context, s step) iter.Seq[event] {
	return func(yield func(event) bool) {
		tell := func(e old.Event, err error) bool {
			if err != nil {
				yield(summary(nil, err))
				return false
			}
			return yield(summary(a2av0.ToV1Event(e)))
		}
		web := &http.Client{Transport: bearer(s.Token)}
		var c *oldclient.Client
		card, err := oldcard.NewResolver(web).Resolve(ctx, s.URL)
		if err == nil {
			c, err = oldclient.NewFromCard(ctx, card, oldclient.WithDefaultsDisabled(), oldclient.WithJSONRPCTransport(web))
		}
		switch task := (&old.TaskIDParams{ID: old.TaskID(s.Task)}); {
		case err != nil:
			tell(nil, err)
		case s.Op == "send":
			tell(c.SendMessage(ctx, a2av0.FromV1SendMessageRequest(s.message())))
		case s.Op == "get":
			tell(c.GetTask(ctx, &old.TaskQueryParams{ID: task.ID}))
		case s.Op == "cancel":
			tell(c.CancelTask(ctx, task))
		case s.Op == "stream":
			c.SendStreamingMessage(ctx, a2av0.FromV1SendMessageRequest(s.message()))(tell)
		default:
			c.ResubscribeToTask(ctx, task)(tell)
		}
	}
}

func summary(from a2a.Event, err error) (e event) {
	if err != nil {
		return event{Error: err.Error()}
	}
	var parts a2a.ContentParts
	var status a2a.TaskStatus
	switch v := from.(type) {
	case *a2a.Message:
		e.Kind, parts = "message", v.Parts
	case *a2a.Task:
		e.Kind, status = "task", v.Status
		for _, artifact := range v.Artifacts {
			parts = append(parts, artifact.Parts...)
		}
	case *a2a.TaskStatusUpdateEvent:
		e.Kind, status = "statusUpdate", v.Status
	case *a2a.TaskArtifactUpdateEvent:
		e.Kind, parts = "artifactUpdate", v.Artifact.Parts
	}
	if status.Message != nil {
		parts = slices.Concat(status.Message.Parts, parts)
	}
	for _, part := range parts {
		e.Text += part.Text()
	}
	e.Task, e.State, e.Stamped = string(from.TaskInfo().TaskID), string(status.State), from.Meta()[call.StampKey] != nil
	return e
}

// listen serves what build makes for the server's own address, below a path that the guard must not show.
func listen(t *testing.T, build func(base string) http.Handler) (base string) {
	server := httptest.NewUnstartedServer(nil)
	base = fmt.Sprintf("http://%s/internal/billing", server.Listener.Addr())
	server.Config.Handler = http.StripPrefix("/internal/billing", build(base))
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return base
}

// compatAgent is a2a-go 2 speaking 0.3, in both bindings.
func compatAgent(base string) http.Handler {
	card, mux := a2apeer.Card(base, a2av0.Version), http.NewServeMux()
	handler := a2apeer.NewHandler(card)
	mux.Handle(a2asrv.WellKnownAgentCardPath, a2asrv.NewAgentCardHandler(a2av0.NewStaticAgentCardProducer(card)))
	mux.Handle("/rpc", a2av0.NewJSONRPCHandler(handler))
	mux.Handle("/rest/", http.StripPrefix("/rest", a2av0.NewRESTHandler(handler)))
	return mux
}

// oldAgent is a2a-go 0.3, which has no REST.
func oldAgent(base string) http.Handler {
	card, mux := a2av0.FromV1AgentCard(a2apeer.Card(base, a2av0.Version)), http.NewServeMux()
	card.AdditionalInterfaces = nil
	mux.Handle(oldserver.WellKnownAgentCardPath, oldserver.NewStaticAgentCardHandler(card))
	mux.Handle("/rpc", oldserver.NewJSONRPCHandler(oldserver.NewHandler(oldScript{}, oldserver.WithLogger(slog.New(slog.DiscardHandler)))))
	return mux
}

type oldScript struct{}

func (oldScript) Execute(ctx context.Context, c *oldserver.RequestContext, queue eventqueue.Queue) error {
	task := &a2a.Task{ID: a2a.TaskID(c.TaskID), ContextID: c.ContextID}
	events, waits := a2apeer.Events(task, must(a2av0.ToV1Message(c.Message)), c.StoredTask != nil)
	for _, e := range events {
		converted := must(a2av0.FromV1Event(e))
		if update, ok := converted.(*old.TaskStatusUpdateEvent); ok {
			update.Final = !waits
		}
		if err := queue.Write(ctx, converted); err != nil {
			return err
		}
	}
	// This SDK gives a new subscriber no snapshot, so the task has to keep saying that it works.
	for waits && queue.Write(ctx, old.NewStatusUpdateEvent(c, old.TaskStateWorking, nil)) == nil && ctx.Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
	return nil
}

func (oldScript) Cancel(ctx context.Context, c *oldserver.RequestContext, queue eventqueue.Queue) error {
	update := old.NewStatusUpdateEvent(c, old.TaskStateCanceled, nil)
	update.Final = true
	return queue.Write(ctx, update)
}
