package faults_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
)

// A speller writes JSON in the ways that decoding and encoding it again would not keep.
type speller struct{ *rand.Rand }

func (s speller) pick(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s speller) space() string { return s.pick("", "", " ", "\t", "  ") }

func (s speller) text() (text string) {
	for range s.IntN(5) {
		text += s.pick("word", " ", "é", `\u00e9`, `\u00E9`, "🙂", `\ud83d\ude42`, `\n`, `\"`, `\\`, `\/`, "<b>&", "日本", `\u0041`, ",:[{")
	}
	return "n" + text
}

func (s speller) value(depth int) string {
	switch kind := s.IntN(5); {
	case kind == 0 && depth > 0:
		return s.object(depth - 1)
	case kind == 1 && depth > 0:
		elements := make([]string, s.IntN(4))
		for i := range elements {
			elements[i] = s.space() + s.value(depth-1) + s.space()
		}
		return "[" + strings.Join(elements, ",") + "]"
	case kind == 2:
		return s.pick("0", "-0", "1.0", "1E+2", "1e400", "9007199254740993", "0.1000000000000000055511", "true", "false", "null")
	}
	return `"` + s.text() + `"`
}

func (s speller) object(depth int) string {
	var members []string
	for _, i := range s.Perm(s.IntN(6)) {
		members = append(members, fmt.Sprintf(`%s"%s%d"%s:%s%s`, s.space(), s.text(), i, s.space(), s.space(), s.value(depth)))
	}
	return "{" + strings.Join(members, ",") + s.space() + "}"
}

func TestAnAllowedMessageIsRelayedUnchanged(t *testing.T) {
	for seed, pairing := range []string{"stdio to stdio", "stdio to http", "http to stdio", "http to http"} {
		t.Run(pairing, func(t *testing.T) {
			m, server := testkit.NewMachine(t), notesServer(t)
			server.On("get_note", func(r *testkit.MCPRequest) {
				r.Result(fmt.Sprintf(`{"unknown": %s,"content":[ ],"structuredContent":%[1]s}`, r.Arguments()))
			})
			start, target := m.RunProxy, append([]string{"--"}, server.Command()...)
			if strings.HasPrefix(pairing, "http") {
				start = m.ListenProxy
			}
			if strings.HasSuffix(pairing, "http") {
				target = []string{"--url", server.URL()}
			}
			client, s := start(target...).Ready(), speller{rand.New(rand.NewPCG(uint64(seed), 2))}
			for i := range 200 {
				arguments := s.object(3)
				request := fmt.Sprintf(`{%s"params":{"arguments":%s,"later":%s,%[1]s"name":"get_note"},"id":%[4]d,"method":"tools/call","jsonrpc":"2.0"}`,
					s.space(), arguments, s.value(2), i)
				client.Send(request)
				answer := client.Answer(fmt.Sprint(i))
				testkit.Ran(t, answer)
				if got := server.Received("tools/call")[i].Message; got.Get("params").String() != request[strings.Index(request, `{"arg`):strings.LastIndex(request, `,"id"`)] {
					t.Fatalf("sent     %s\nreceived %s", request, got)
				}
				if want := fmt.Sprintf(`"unknown": %s,"content":[ ],"structuredContent":%[1]s`, arguments); !strings.Contains(answer.String(), want) {
					t.Fatalf("answered %s\nreceived %s", want, answer)
				}
			}
		})
	}
}
