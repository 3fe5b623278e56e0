// Command parse reads shell calls, one JSON object a line, and only parses their commands.
package main

import (
	"log"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"mvdan.cc/sh/v3/syntax"
)

func main() {
	input, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	parser := syntax.NewParser()
	for line := range strings.Lines(string(input)) {
		var call struct {
			Arguments struct {
				Command string `json:"command"`
			} `json:"arguments"`
		}
		if err := json.Unmarshal([]byte(line), &call); err != nil {
			log.Fatal(err)
		}
		_, _ = parser.Parse(strings.NewReader(call.Arguments.Command), "") // a command that does not parse is work too
	}
}
