package main

import (
	"fmt"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
)

func init() {
	areas["a2a"] = []row{
		{"message", "ms", atMost(2), a2aSides(sending("say "))},
		{"message-with-task", "ms", atMost(2), a2aSides(sending("chunks "))},
		{"streamed-event", "ms", atMost(2), a2aSides(streaming)},
	}
}

// a2aSides times the same work with a2a-go at both ends, directly and through the guard.
func a2aSides(work func(*bench, *a2aclient.Client) float64) func(*bench) []side {
	return func(b *bench) []side {
		m := b.newMachine()
		startAgent := func() string { // one for each side, since an agent keeps every task
			address := freeAddress()
			m.serve(address, b.baseline("agent"), address)
			return "http://" + address
		}
		timed := func(name, url string) side {
			client := must(a2aclient.NewFromCard(b.ctx, must(agentcard.DefaultResolver.Resolve(b.ctx, url))))
			return side{name, func() float64 { return work(b, client) }}
		}
		guard := m.startServer(fmt.Sprintf("a2a: {billing: {url: %q}}", startAgent()))
		return []side{
			timed("direct", startAgent()), timed("toolgate", guard+"/a2a/billing"),
			{"the synced append that each message waits for", func() float64 { return syncedAppend(m) }},
		}
	}
}

func userMessage(text string) *a2a.SendMessageRequest {
	return &a2a.SendMessageRequest{Message: a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(text))}
}

// sending times a message of 100 bytes, which the agent gives back in a message or in a task.
func sending(verb string) func(*bench, *a2aclient.Client) float64 {
	text := strings.Repeat("Was invoice 4411 paid? Ok", 4)
	return func(b *bench, client *a2aclient.Client) float64 {
		return medianTime(b.n(2000), func() {
			var parts a2a.ContentParts
			switch result := must(client.SendMessage(b.ctx, userMessage(verb+text))).(type) {
			case *a2a.Message:
				parts = result.Parts
			case *a2a.Task:
				parts = result.Artifacts[0].Parts
			}
			if parts[0].Text() != text {
				check(fmt.Errorf("the answer was %q", parts[0].Text()))
			}
		})
	}
}

// streaming shares the whole time of a stream among its events.
func streaming(b *bench, client *a2aclient.Client) float64 {
	const chunks, events = 100, 102
	return medianTime(b.n(100), func() {
		seen := 0
		for _, err := range client.SendStreamingMessage(b.ctx, userMessage(fmt.Sprint("count ", chunks))) {
			check(err)
			seen++
		}
		if seen != events {
			check(fmt.Errorf("the stream had %d events of %d", seen, events))
		}
	}) / events
}
