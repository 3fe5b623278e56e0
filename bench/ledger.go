package main

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/rawjson"
)

func init() {
	areas["ledger"] = []row{
		{"verify/store", "ms", atMost(5), verifyLedger(false)},
		{"verify/export", "ms", atMost(5), verifyLedger(true)},
		{"list/newest", "ms", atMost(2), queryLedger("list")},
		{"list/decision", "ms", atMost(2), queryLedger("list", "--decision", "deny")},
		{"list/old-session", "ms", atMost(2), queryLedger("list", "--session", "session-1")},
		{"list/attribution", "ms", atMost(2), queryLedger("list", "--attribution", "server-1/get_item")},
		{"list/no-match", "ms", atMost(2), queryLedger("list", "--server", "server-0", "--attribution", "server-1/get_item")},
		{"stats", "ms", atMost(2), queryLedger("stats")},
	}
}

// fillLedger records about that many entries through the real pipeline, from two streams:
// reads with their stamped outcomes, and a denial now and then.
func (m machine) fillLedger(entries int) machine {
	var writers sync.WaitGroup
	for writer := range 2 {
		p := must(pipeline.Open(pipeline.Options{Home: m.state}))
		defer func() { check(p.Close()) }()
		writers.Go(func() {
			for i, written := 0, 0; written < entries/2; i++ {
				c := &call.Call{
					Scene: call.Scene{Session: fmt.Sprint("session-", i/100), Cwd: m.project}, Kind: call.MCP,
					Server: fmt.Sprint("server-", (i+writer)%4), Tool: "get_item", Arguments: rawjson.MustParse(fmt.Sprintf(`{"item":%d}`, i)),
				}
				if i%10 == 9 {
					c.Kind, c.Server, c.Tool, c.Arguments = call.Shell, "", "Bash", rawjson.MustParse(`{"command":"cat ~/.ssh/id_rsa"}`)
				}
				if d := p.Decide(m.ctx, c); d.Verdict.Runs() {
					p.Review(m.ctx, c, d, call.Result{Status: call.Succeeded, Content: rawjson.MustParse(`{"content":[{"type":"text","text":"an item"}]}`)})
					written++
				}
				written++
			}
		})
	}
	writers.Wait()
	return m
}

// largeLedger is made once, and shared by the rows that only read it.
func (b *bench) largeLedger() machine {
	m := b.newMachine()
	m.state = filepath.Join(b.dir, "large-ledger")
	if _, err := os.Stat(m.state); err != nil {
		m.fillLedger(b.n(1_000_000))
	}
	return m
}

func (m machine) timeCommand(name string, runs int, words ...string) side {
	return side{name, func() float64 { return medianTime(runs, func() { output(m.command(words...)) }) }}
}

func verifyLedger(fromExport bool) func(*bench) []side {
	return func(b *bench) []side {
		m := b.largeLedger()
		export, verify := filepath.Join(m.home, "export.jsonl"), []string{b.toolgate(), "ledger", "verify"}
		if output(m.command(b.toolgate(), "ledger", "export", export)); fromExport {
			verify = append(verify, export)
		}
		return []side{m.timeCommand("sha256sum", 1, "sha256sum", export), m.timeCommand("toolgate", 1, verify...)}
	}
}

// queryLedger times a query once the first has built the index.
func queryLedger(args ...string) func(*bench) []side {
	return func(b *bench) []side {
		small, large := b.newMachine().fillLedger(1000), b.largeLedger()
		command := append([]string{b.toolgate(), "ledger"}, args...)
		output(small.command(command...))
		output(large.command(command...))
		return []side{small.timeCommand("a thousand entries", 30, command...), large.timeCommand("a million", 30, command...)}
	}
}
