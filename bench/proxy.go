package main

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

func init() {
	small, busy := work{"echo", 100, 1, 10_000}, work{"echo", 100, 32, 100_000}
	large := work{"read_blob", 1_000_000, 1, 300}
	areas["proxy"] = []row{
		{"stdio/100B", "ms", atMost(2), small.overStdio(load.milliseconds)},
		{"stdio/100B-32-at-once", "calls a second", atLeast(0.4), busy.overStdio(load.rate)},
		{"stdio/10KB", "ms", atMost(2.2), work{"echo", 10_000, 1, 5000}.overStdio(load.milliseconds)},
		{"stdio/1MB-result", "ms", atMost(4.5), large.overStdio(load.milliseconds)},
		{"stdio/start", "ms", atMost(3), startup},
		{"http/100B", "ms", atMost(3), small.overHTTP(load.milliseconds)},
		{"http/100B-32-at-once", "calls a second", atLeast(0.4), work{"echo", 100, 32, 40_000}.overHTTP(load.rate)},
		{"memory/100B", "MiB", atMost(1), busy.memory},
		{"memory/1MB-result", "MiB", atMost(1), large.memory},
		{"memory/16MB-result", "MiB", atMost(1), work{"read_blob", 16_000_000, 1, 20}.memory},
		{"memory/million-calls", "MiB", atMost(1.1), flatMemory},
		{"change/added-time", "ms", atMost(1.5), addedBySync},
		{"change/32-at-once", "calls a second", atLeast(1), rateWithSync},
	}
}

// work is a load of MCP calls.
type work struct {
	tool                  string
	bytes, atOnce, amount int
}

// run drives the work at a command, after "--", or at a "-url".
func (w work) run(m machine, target ...string) load {
	n := m.n(w.amount)
	return m.drive(append([]string{
		"run", "-tool", w.tool, "-size", strconv.Itoa(w.bytes), "-c", strconv.Itoa(w.atOnce), "-n", strconv.Itoa(n), "-warmup", strconv.Itoa(n / 10),
	}, target...)...)
}

func guarded(b *bench, server ...string) []string {
	return append([]string{"--", b.toolgate(), "run", "--"}, server...)
}

// stdioSides puts a relay, toolgate and each peer in front of one server. A peer's command line
// names the server's as {server}.
func stdioSides(b *bench, measure func(m machine, target []string) float64) []side {
	server, m := []string{b.mcpload(), "serve"}, b.newMachine()
	timed := func(name string, target []string) side {
		return side{name, func() float64 { return measure(m, target) }}
	}
	sides := []side{timed("relay", slices.Concat([]string{"--", b.baseline("relay")}, server)), timed("toolgate", guarded(b, server...))}
	for _, p := range b.peers() {
		if !p.isURL() {
			sides = append(sides, timed(p.name, append([]string{"--"}, p.command(map[string][]string{"server": server})...)))
		}
	}
	return sides
}

func (w work) overStdio(figure func(load) float64) func(*bench) []side {
	return func(b *bench) []side {
		return stdioSides(b, func(m machine, target []string) float64 { return figure(w.run(m, target...)) })
	}
}

func startup(b *bench) []side {
	return stdioSides(b, func(m machine, target []string) float64 {
		samples := make([]float64, b.n(21))
		for i := range samples {
			samples[i] = work{"echo", 100, 1, 1}.run(m, target...).StartupMilliseconds
		}
		return median(samples)
	})
}

// overHTTP times a peer at its URL, or starts it with the server's {url} and an {address} to listen on.
func (w work) overHTTP(figure func(load) float64) func(*bench) []side {
	return func(b *bench) []side {
		m := b.newMachine()
		start := func(command func(address string) []string) (url string) {
			address := freeAddress()
			m.serve(address, command(address)...)
			return "http://" + address + "/mcp"
		}
		timed := func(name, url string) side {
			return side{name, func() float64 { return figure(w.run(m, "-url", url)) }}
		}
		server := start(func(address string) []string { return []string{b.mcpload(), "serve", "-http", address} })
		proxy := start(func(address string) []string {
			return []string{b.toolgate(), "run", "--listen", address, "--url", server}
		})
		sides := []side{timed("direct", server), timed("toolgate", proxy)}
		for _, p := range b.peers() {
			url := p.target
			if !p.isURL() {
				url = start(func(address string) []string {
					return p.command(map[string][]string{"url": {server}, "address": {address}})
				})
			}
			sides = append(sides, timed(p.name, url))
		}
		return sides
	}
}

func (w work) peakMiB(m machine) float64 {
	return w.run(m, guarded(m.bench, m.mcpload(), "serve")...).PeakKiB / 1024
}

func (w work) memory(b *bench) []side {
	m := b.newMachine()
	return []side{
		{"allowance", func() float64 { return 30 + 3*float64(w.bytes)/(1<<20) }},
		{"toolgate", func() float64 { return w.peakMiB(m) }},
	}
}

func flatMemory(b *bench) []side {
	after := func(calls int) func() float64 {
		return func() float64 {
			m := b.newMachine()
			defer os.RemoveAll(m.home) // a million calls make a large ledger
			return work{"echo", 100, 32, calls}.peakMiB(m)
		}
	}
	return []side{{"100,000 calls", after(100_000)}, {"a million calls", after(1_000_000)}}
}

// readsAndWrites does the same work as a tool that reads and as one that changes state.
func (w work) readsAndWrites(m machine) (reads, writes func() load) {
	as := func(name, description string) func() load {
		return func() load { return w.run(m, guarded(m.bench, m.baseline("echo"), name, description)...) }
	}
	return as("get_echo", "Returns a stored text."), as("save_echo", "Saves a text in the notebook.")
}

// syncedAppend returns the time, in milliseconds, of adding a line to a file and syncing it.
func syncedAppend(m machine) float64 {
	file := must(os.OpenFile(filepath.Join(m.home, "synced"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
	defer file.Close()
	line := make([]byte, 600)
	return medianTime(m.n(1000), func() {
		must(file.Write(line))
		check(file.Sync())
	})
}

func addedBySync(b *bench) []side {
	m := b.newMachine()
	reads, writes := work{"echo", 100, 1, 2000}.readsAndWrites(m)
	return []side{
		{"a synced append", func() float64 { return syncedAppend(m) }},
		{"toolgate adds", func() float64 { return writes().milliseconds() - reads().milliseconds() }},
	}
}

func rateWithSync(b *bench) []side {
	m := b.newMachine()
	reads, writes := work{"echo", 100, 32, 30_000}.readsAndWrites(m)
	return []side{
		{"half of reads, or 16 a sync", func() float64 { return min(reads().Rate/2, 16*1000/syncedAppend(m)) }},
		{"toolgate", func() float64 { return writes().Rate }},
	}
}
