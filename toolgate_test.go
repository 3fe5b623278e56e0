package toolgate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolgate/toolgate"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// BenchmarkCall times Decide and Review of a file read, with the default policy and the ledger on.
func BenchmarkCall(b *testing.B) {
	const line = "The \"harbour\" ferry leaves at nine, and returns before dusk.\n"
	b.Setenv("HOME", b.TempDir())
	guardian, err := toolgate.Open(toolgate.Options{Home: b.TempDir()})
	if err != nil {
		b.Fatal(err)
	}
	defer guardian.Close()
	scene, arguments := call.Scene{Cwd: b.TempDir()}, rawjson.MustParse(`{"path":"notes.txt"}`)
	for _, size := range []int{100, 10_000, 1_000_000, 10_000_000} {
		text := strings.Repeat(line, size/len(line)+1)[:size]
		result := call.Result{Status: call.Succeeded, Content: rawjson.MustParse(string(rawjson.AppendQuote(nil, text)))}
		b.Run(fmt.Sprintf("result-%dB", size), func(b *testing.B) {
			for b.Loop() {
				c := &call.Call{Scene: scene, Kind: call.File, Tool: "read_file", Arguments: arguments}
				decision := guardian.Decide(b.Context(), c)
				if review := guardian.Review(b.Context(), c, decision, result); !decision.Verdict.Runs() || !review.Verdict.Runs() {
					b.Fatalf("the call got %s, and its result %s", decision.Verdict, review.Verdict)
				}
			}
		})
	}
}
