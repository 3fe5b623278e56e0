package fuzz_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/report/pyjson"
	"github.com/toolgate/toolgate/internal/sse"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

// dataOf reads a whole stream the plain way, as the HTML standard describes it.
func dataOf(stream string) (events []string) {
	lines := regexp.MustCompile("\r\n|\r|\n").Split(strings.TrimPrefix(stream, "\ufeff"), -1)
	var data []string
	for _, line := range lines[:len(lines)-1] {
		if name, value, _ := strings.Cut(line, ":"); name == "data" {
			data = append(data, strings.TrimPrefix(value, " "))
		} else if line == "" && data != nil {
			events, data = append(events, strings.Join(data, "\n")), nil
		}
	}
	return events
}

func FuzzEventStream(f *testing.F) {
	testkit.Fuzz(f, []string{
		"\ufeffdata: a\r\ndata\r\n\r\n: note\n\nid: 1\revent: x\rretry: 5\rdata:  b\r\r", "data:{}\n\n\ufeffdata: c\n\ndata: cut\n",
		"data: " + strings.Repeat("x", 16<<10-7) + "\r\n\r\n",
	}, func(t *testing.T, stream string) {
		for _, input := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			var got []string
			events := sse.NewReader(input, len(stream))
			for event, err := events.Next(); err == nil; event, err = events.Next() {
				if event.Data != nil {
					got = append(got, string(event.Data))
				}
			}
			if !slices.Equal(got, dataOf(stream)) {
				t.Errorf("got %q, want %q", got, dataOf(stream))
			}
		}
	})
}

func FuzzPythonsJSON(f *testing.F) {
	testkit.Fuzz(f, []string{
		`{"b":[1,1e2,-0,-0.0,1e16,0.00001,123456789012345678901],"a":{"\u00e9😀\/\n\u007f":"it's \\u"},"c":null}`,
		"on: &a [yes, 'no', 1.10, 2., 1.0e+3, 010, 0x1f, 1_000, 1:30, .inf, ~, 2026-01-02T03:04:05Z]\nb: *a\nc: |\n  text\n",
	}, func(t *testing.T, text string) {
		for _, name := range []string{"a.json", "a.yaml"} {
			v, err := pyjson.ParseObject(name, []byte(text), rawjson.ParseStrict)
			if err != nil {
				continue
			}
			pyjson.Text(v)
			ascii := pyjson.CanonicalASCII(v)
			if bytes.Contains(ascii, []byte("Infinity")) { // Python writes it, and JSON lacks it
				continue
			}
			for _, written := range [][]byte{ascii, pyjson.Canonical(v)} {
				if again, err := rawjson.Parse(written); err != nil || !pyjson.Equal(v, again) || !bytes.Equal(pyjson.CanonicalASCII(again), ascii) {
					t.Errorf("%s reads back otherwise: %v", written, err)
				}
			}
		}
	})
}

// FuzzLedgerLine changes one line of a real store. That must show, and stop no reader.
func FuzzLedgerLine(f *testing.F) {
	home := f.TempDir()
	if err := os.CopyFS(home, os.DirFS("../store/testdata/format1")); err != nil {
		f.Fatal(err)
	}
	segment := must(filepath.Glob(filepath.Join(home, "store/ledger/*/*.jsonl")))[0]
	lines := strings.Split(string(must(os.ReadFile(segment))), "\n")
	const changed = 4
	testkit.Fuzz(f, []string{lines[changed], lines[changed+1], lines[21], lines[39]}, func(t *testing.T, line string) {
		text := strings.Join(slices.Concat(lines[:changed], []string{line}, lines[changed+1:]), "\n")
		if err := os.WriteFile(segment, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		s := must(store.Open(t.Context(), store.Options{Home: home, ReadOnly: true}))
		defer s.Close()
		defer os.RemoveAll(filepath.Join(home, "index"))
		l := ledger.Open(s, ledger.Options{})
		defer l.Close()
		_, _ = l.List(t.Context(), ledger.Filter{Tool: "list_files"})
		_, _ = l.Stats(t.Context(), ledger.Filter{})
		_, _ = l.Story(t.Context(), "rfofk7wi-5")
		if report := must(l.Verify(t.Context(), ledger.VerifyOptions{})); report.OK != (strings.TrimSpace(line) == lines[changed]) && strings.TrimSpace(line) == line {
			t.Errorf("%+v", report)
		}
	})
}

func FuzzPolicy(f *testing.F) {
	var seeds []string
	for _, page := range must(filepath.Glob("../../docs/*.md")) {
		for _, block := range regexp.MustCompile("(?ms)^```yaml\n(version: 1\n.*?)^```").FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
			seeds = append(seeds, block[1])
		}
	}
	_, p := open(f, true)
	testkit.Fuzz(f, seeds, func(t *testing.T, text string) {
		layer, err := policy.Parse(call.User, "policy.yaml", []byte(text))
		if err != nil {
			testkit.Contains(t, err.Error(), "policy.yaml")
			return
		}
		c := &call.Call{Scene: call.Scene{Remote: true}, Kind: call.MCP, Server: "warehouse", Tool: "query", Arguments: rawjson.MustParse(`{"limit":500,"path":"~/payroll/a"}`)}
		if d, _, err := p.Rehearse(t.Context(), c, layer); err == nil && slices.Contains(call.RuleIDs(d.Rulings), call.FaultRule) {
			t.Error(d.Reason)
		}
	})
}

func FuzzAgentSettings(f *testing.F) {
	testkit.Fuzz(f, []string{
		`{"hooks":{"PreToolUse":[{"matcher":"*","hooks":[{"type":"command","command":"'a b' hook \"c\"","timeout":5}]}]},"mcpServers":{"a":{"command":"npx","args":["b"]}}}`,
		"// note\n{\"hooks\":{\"preToolUse\":[{\"bash\":\"a\",},],},/* b */}",
		"[mcp_servers.a]\ncommand = 'npx'\nargs = [\"b\", 1.5, 2026-01-02, nan]\n[[hooks.PreToolUse]]\nhooks = [{command = \"a\"}]\n",
	}, func(t *testing.T, text string) {
		for _, name := range []string{"settings.json", "config.toml"} {
			settings, err := harness.ParseSettings(name, []byte(text))
			if (err == nil) != settings.Exists() && strings.TrimSpace(text) != "" {
				t.Errorf("%s: %s, %v", name, settings, err)
			}
			for _, entry := range harness.HookEntries(settings) {
				harness.SplitCommand(entry.Script())
			}
		}
	})
}
