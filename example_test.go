package toolgate_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/toolgate/toolgate"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

func Example() {
	state, err := os.MkdirTemp("", "toolgate")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(state)
	guardian, err := toolgate.Open(toolgate.Options{Home: state})
	if err != nil {
		panic(err)
	}
	defer guardian.Close()

	ctx := context.Background()
	for _, arguments := range []string{`{"command":"git status"}`, `{"command":"cat ~/.ssh/id_rsa"}`} {
		c := &call.Call{
			Scene: call.Scene{Cwd: "/home/dev/project"},
			Kind:  call.Shell, Tool: "Bash", Arguments: rawjson.MustParse(arguments),
		}
		decision := guardian.Decide(ctx, c)
		fmt.Println(decision.Verdict, decision.Rules)
		if !decision.Verdict.Runs() {
			continue
		}
		// Run the tool with decision.Arguments here. The model then gets the reviewed result.
		output := rawjson.MustParse(`"nothing to commit"`)
		review := guardian.Review(ctx, c, decision, call.Result{Status: call.Succeeded, Content: output})
		if review.Verdict.Runs() {
			fmt.Printf("%s\n", output.Apply(nil, review.Edits...))
		}
	}
	// Output:
	// allow []
	// "nothing to commit"
	// deny [builtin.credential-read]
}
