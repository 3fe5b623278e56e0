package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/toolgate/toolgate/rawjson"
)

func init() {
	areas["hook"] = []row{
		{"shell-call", "ms", atMost(4.8), hookAgainstEmpty},
		{"500-rules-million-entries", "ms", atMost(1.5), hookWhenGrown},
		{"check-shell-commands", "ms", atMost(5), checkAgainstParsing},
	}
}

// hookPayload is a shell call which changes state.
func (m machine) hookPayload() []byte {
	return fmt.Appendf(nil, `{"session_id":"bench","cwd":%q,"hook_event_name":"PreToolUse","tool_name":"Bash",`+
		`"tool_input":{"command":"go test ./... 2>&1 | tail -20","description":"Run the tests"},"tool_use_id":"call_1"}`, m.project)
}

// hookSide times whole processes that are each given the payload.
func (m machine) hookSide(name string, command ...string) side {
	payload := m.hookPayload()
	run := func() {
		cmd := m.command(command...)
		cmd.Stdin = bytes.NewReader(payload)
		if answer := output(cmd); bytes.Contains(answer, []byte(`"deny"`)) {
			check(fmt.Errorf("%s denied the call: %s", name, answer))
		}
	}
	run() // the first call makes the store
	return side{name, func() float64 { return medianTime(m.n(200), run) }}
}

func hookAgainstEmpty(b *bench) []side {
	m := b.newMachine()
	sides := []side{m.hookSide("empty", b.baseline("empty")), m.hookSide("toolgate", b.toolgate(), "hook", "claude-code")}
	for _, p := range b.peers() {
		sides = append(sides, m.hookSide(p.name, p.command(nil)...))
	}
	return sides
}

func hookWhenGrown(b *bench) []side {
	fresh, grown := b.newMachine(), b.newMachine()
	grown.fillLedger(b.n(1_000_000))
	policy := []byte("version: 1\nrules:\n")
	for i := range 500 {
		policy = fmt.Appendf(policy, "  - {id: rule-%d, decision: deny, match: "+[]string{
			"{program: tool%[1]d}}\n",
			"{capability: filesystem.read, path: '~/private%[1]d/**'}}\n",
			"{capability: network.egress, host: '*.prod%[1]d.example.com'}}\n",
			"{server: server%[1]d, tool: query}, when: args.limit > %[1]d}\n",
		}[i%4], i)
	}
	check(os.WriteFile(filepath.Join(grown.state, "policy.yaml"), policy, 0o600))
	return []side{fresh.hookSide("new", b.toolgate(), "hook", "claude-code"), grown.hookSide("toolgate", b.toolgate(), "hook", "claude-code")}
}

func checkAgainstParsing(b *bench) []side {
	var calls []byte
	for line := range bytes.Lines(must(os.ReadFile(filepath.Join(b.mcploadSource, "..", "..", "data", "shell-commands", "commands.jsonl")))) {
		sample := must(rawjson.Parse(line))
		calls = fmt.Appendf(calls, `{"tool_kind":"shell","tool":"Bash","arguments":{"command":%s},"cwd":%s}`+"\n", sample.Get("command"), sample.Get("cwd"))
	}
	m := b.newMachine()
	file := filepath.Join(m.home, "calls.jsonl")
	check(os.WriteFile(file, bytes.Repeat(calls, b.n(20)), 0o600))
	timed := func(name string, command ...string) side {
		return side{name, func() float64 {
			return medianTime(3, func() {
				cmd := m.command(command...)
				checkVerdicts(cmd, cmd.Run())
			})
		}}
	}
	return []side{timed("parse", b.baseline("parse"), file), timed("toolgate", b.toolgate(), "check", "--json", file)}
}

// checkVerdicts accepts the exit statuses that say a call was stopped.
func checkVerdicts(cmd *exec.Cmd, err error) {
	if status := cmd.ProcessState.ExitCode(); status != 1 && status != 3 {
		check(err)
	}
}
