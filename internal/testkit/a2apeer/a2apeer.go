// Package a2apeer is a scripted agent on the real a2a-go SDK, for tests and the benchmark.
//
// The first word of a message says what the agent does:
//
//	say TEXT     answers with a message, and makes no task
//	chunks A|B   streams one artifact in those chunks, and completes
//	count N      the same, with N chunks of prose
//	leak         the same, with the two halves of [Secret]
//	ask          pauses for input, and completes with what the next message says
//	wait         works until it is cancelled
package a2apeer

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"net/http"
	"strconv"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/a2aproject/a2a-go/v2/a2asrv/push"
	"github.com/a2aproject/a2a-go/v2/a2asrv/taskstore"
)

// Secret has the form of a GitHub token, and is none. Neither half is a secret by itself.
const Secret = SecretHead + SecretTail

// The halves of [Secret].
const (
	SecretHead = "ghp" + "_R7dK2m"
	SecretTail = "Qx9LbT4vWz8NcY3hJf6PsA1uEg5XoZ"
)

// Card describes the agent at base, with JSON-RPC at /rpc and REST at /rest.
func Card(base string, version a2a.ProtocolVersion) *a2a.AgentCard {
	return &a2a.AgentCard{
		Name: "Billing", Description: "Answers questions about invoices.", Version: "1.2.0",
		SupportedInterfaces: []*a2a.AgentInterface{
			{URL: base + "/rpc", ProtocolBinding: a2a.TransportProtocolJSONRPC, ProtocolVersion: version},
			{URL: base + "/rest", ProtocolBinding: a2a.TransportProtocolHTTPJSON, ProtocolVersion: version},
		},
		Capabilities:      a2a.AgentCapabilities{Streaming: true, PushNotifications: true, ExtendedAgentCard: true},
		DefaultInputModes: []string{"text/plain"}, DefaultOutputModes: []string{"text/plain"},
		Skills: []a2a.AgentSkill{{ID: "invoices", Name: "Invoices", Description: "Looks up an invoice.", Tags: []string{"billing"}}},
	}
}

// NewHandler returns the agent behind any binding. It gives its card as the extended one too,
// takes webhooks without calling them, and shows every task to everybody.
func NewHandler(card *a2a.AgentCard) a2asrv.RequestHandler {
	tasks := taskstore.NewInMemory(&taskstore.InMemoryStoreConfig{Authenticator: func(context.Context) (string, error) { return "anybody", nil }})
	return a2asrv.NewHandler(script{}, a2asrv.WithLogger(slog.New(slog.DiscardHandler)), a2asrv.WithTaskStore(tasks),
		a2asrv.WithExtendedAgentCard(card), a2asrv.WithPushNotifications(push.NewInMemoryStore(), noPush{}))
}

// Serve returns the agent at base, speaking A2A 1.0.
func Serve(base string) http.Handler {
	card, mux := Card(base, a2a.Version), http.NewServeMux()
	handler := NewHandler(card)
	mux.Handle(a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(card))
	mux.Handle("/rpc", a2asrv.NewJSONRPCHandler(handler))
	mux.Handle("/rest/", http.StripPrefix("/rest", a2asrv.NewRESTHandler(handler)))
	return mux
}

type noPush struct{}

func (noPush) SendPush(context.Context, *a2a.PushConfig, a2a.Event) error { return nil }

type script struct{}

func (script) Execute(ctx context.Context, c *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		events, waits := Events(c, c.Message, c.StoredTask != nil)
		for _, event := range events {
			if !yield(event, nil) {
				return
			}
		}
		if waits {
			<-ctx.Done()
		}
	}
}

func (script) Cancel(_ context.Context, c *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		yield(a2a.NewStatusUpdateEvent(c, a2a.TaskStateCanceled, nil), nil)
	}
}

// Events returns what the agent does with a message, and whether it then waits to be cancelled.
func Events(task a2a.TaskInfoProvider, message *a2a.Message, continues bool) (events []a2a.Event, waits bool) {
	text := message.Parts[0].Text()
	chunks := []string{text}
	if !continues {
		events = append(events, a2a.NewSubmittedTask(task, message))
		switch verb, rest, _ := strings.Cut(text, " "); verb {
		case "say":
			return []a2a.Event{a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart(rest))}, false
		case "ask":
			question := a2a.NewMessageForTask(a2a.MessageRoleAgent, task, a2a.NewTextPart("Which invoice?"))
			return append(events, a2a.NewStatusUpdateEvent(task, a2a.TaskStateInputRequired, question)), false
		case "wait":
			return append(events, a2a.NewStatusUpdateEvent(task, a2a.TaskStateWorking, nil)), true
		case "leak":
			chunks = []string{"The token is " + SecretHead, SecretTail + " as requested."}
		case "count":
			n, _ := strconv.Atoi(rest)
			chunks = make([]string, n)
			for i := range chunks {
				chunks[i] = fmt.Sprintf("Invoice %d was paid in full, and the receipt went out on the same day. ", i)
			}
		default:
			chunks = strings.Split(rest, "|")
		}
	}
	for i, chunk := range chunks {
		event := a2a.NewArtifactUpdateEvent(task, "report", a2a.NewTextPart(chunk))
		event.Append, event.LastChunk = i > 0, i == len(chunks)-1
		events = append(events, event)
	}
	return append(events, a2a.NewStatusUpdateEvent(task, a2a.TaskStateCompleted, nil)), false
}
