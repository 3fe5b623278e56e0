package provenance_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolgate/toolgate/provenance"
)

// In an MCP server the stamp goes in _meta, where it cannot break the tool's output schema.
func ExampleStamp_mcpServer() {
	type account struct {
		ID string `json:"id"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "billing"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "get_balance"},
		func(_ context.Context, _ *mcp.CallToolRequest, in account) (*mcp.CallToolResult, any, error) {
			stamp, err := provenance.Stamp(nil,
				provenance.Toulmin{Claim: "The balance is 120", Grounds: "account row " + in.ID, Warrant: "the row is the record", Qualifier: "high", Rebuttal: "unless a payment is pending"},
				provenance.Tags{Scope: "account", SignalType: "measurement", Attribution: "billing/get_balance", Uncertainty: "low"})
			return &mcp.CallToolResult{Meta: stamp, Content: []mcp.Content{&mcp.TextContent{Text: "120"}}}, nil, err
		})

	ctx := context.Background()
	serverSide, clientSide := mcp.NewInMemoryTransports()
	if _, err := server.Connect(ctx, serverSide, nil); err != nil {
		log.Fatal(err)
	}
	client, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(ctx, clientSide, nil)
	if err != nil {
		log.Fatal(err)
	}
	result, err := client.CallTool(ctx, &mcp.CallToolParams{Name: "get_balance", Arguments: account{"7"}})
	if err != nil {
		log.Fatal(err)
	}
	tags, _ := json.Marshal(result.Meta[provenance.TagsKey])
	fmt.Println(string(tags), client.Close())
	// Output: {"attribution":"billing/get_balance","scope":"account","signal_type":"measurement","uncertainty":"low"} <nil>
}

func ExampleDriftCheck() {
	report := provenance.DriftCheck([]string{"get_balance", "refund", "how_to_close"}, provenance.Classification{
		ReadOnly:   []string{"get_balance"},
		NativeOnly: []string{"how_to_close"},
	})
	fmt.Println(report.OK, report.Executing, report.Unclassified)
	// Output: false 1 [refund]
}
