package main

import (
	"os/exec"
	"path/filepath"
	"strings"
)

func init() {
	const tools, review = "{examples}/reports/", "{examples}/preflight/"
	report := func(name, line string) row { return row{name, "ms", atMost(8), offlineReport(line)} }
	areas["report"] = []row{
		report("descriptor-check", "mcp descriptor-check --descriptor "+tools+"pic-descriptor.json"),
		report("invocation-preflight", "mcp invocation-preflight --descriptor "+tools+"tools.json --call "+tools+"read-call.json"),
		report("card-check", "a2a card-check --card "+tools+"agent-card.json"),
		report("handoff-check", "a2a handoff-check --handoff "+tools+"pic-handoff.json"),
		report("assess", "mcp assess --json --profile "+review+"profile.yaml "+review+"descriptors/save_page.json "+
			review+"calls/write.json "+review+"transport.json "+review+"hosts/write.json"),
	}
}

// offlineReport times one whole process on the example files, with no state to start from.
func offlineReport(line string) func(*bench) []side {
	return func(b *bench) []side {
		m := b.newMachine()
		root := output(exec.CommandContext(b.ctx, "go", "list", "-m", "-f", "{{.Dir}}", module))
		words := []string{b.toolgate()}
		for word := range strings.FieldsSeq(line) {
			words = append(words, strings.Replace(word, "{examples}", filepath.Join(strings.TrimSpace(string(root)), "examples"), 1))
		}
		timed := func(name string, words ...string) side {
			return side{name, func() float64 { return medianTime(b.n(100), func() { output(m.command(words...)) }) }}
		}
		return []side{timed("empty", b.baseline("empty")), timed("toolgate", words...)}
	}
}
