package acs_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// A harness asks before it runs a tool, and runs what the outcome holds.
func Example() {
	// In place of `toolgate serve`, a Guardian that lowers every limit to 100.
	lowers := modify(`{"parameter_overrides":{"limit":100},"parameter_override_layers":{"limit":"deterministic"}}`, "deterministic")
	guardian := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { lowers.serve(w, r) }))
	defer guardian.Close()

	transport, err := acs.HTTP(guardian.URL, nil)
	if err != nil {
		log.Print(err)
		return
	}
	client, err := acs.NewClient(acs.Options{
		Transport:          transport,
		Key:                sharedKey(), // acs.ParseKey reads one from a file's text
		Metadata:           acs.Metadata{AgentID: "reporting-agent"},
		RefuseModelWritten: true,
	})
	if err != nil {
		log.Print(err)
		return
	}

	outcome := client.Step(context.Background(), acs.ToolCallRequest, acs.ToolCall{
		Tool:      acs.Tool{Name: "query", Provider: "warehouse"},
		Kind:      call.MCP,
		Arguments: acs.Arguments(rawjson.MustParse(`{"table":"orders","limit":5000}`)),
	})
	if !outcome.Runs() {
		fmt.Println("stopped:", outcome.Reasoning)
		return
	}
	fmt.Println("run with", outcome.Arguments())
	for name, override := range outcome.Overrides() {
		fmt.Println(name, "was written by the", override.Layer, "layer")
	}
	// Output:
	// run with {"limit":100,"table":"orders"}
	// limit was written by the deterministic layer
}
