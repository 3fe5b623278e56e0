package faults_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/toolgate/toolgate/internal/testkit"
)

// Each format, with a command that reads it as FILE and what that prints.
var formats = []struct{ name, text, command, prints string }{
	{"policy.yaml", "version: 1\nrules:\n  - id: one\n    match: {program: banned}\n    decision: deny\n    reason: Déjà vu.\n", "check -c banned --policy FILE", "Déjà vu."},
	{"tests.yaml", "tests:\n  - name: café\n    command: ls\n    expect: allow\n", "policy test --json FILE", "café"},
	{"calls.jsonl", "{\"command\":\"ls\"}\n{\"command\":\"cat café\"}\n", "check FILE", "café"},
	{"calls.json", "[\n  {\n    \"command\": \"ls\"\n  },\n  {\"command\": \"cat café\"}\n]\n", "check FILE", "café"},
	{"buckets.yaml", "read_only:\n  - café\n", "tools drift --json --registry ../names.json --classification FILE", `"executing": 1`},
	{"serve.yaml", "mcp:\n  notes:\n    café: 1\n", "serve --listen 127.0.0.1:0 --config FILE", `line 3: unknown key "mcp.notes.café"`},
	{"tool.json", "{\n  \"name\": \"café\",\n  \"inputSchema\": {}\n}\n", "mcp descriptor-check --descriptor FILE", `caf\u00e9`},
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	m := testkit.NewMachine(t)
	m.Write("names.json", `["café"]`)
	for _, f := range formats {
		windows := strings.ReplaceAll(f.text, "\n", "\r\n")
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		must(t, err)
		for _, text := range []string{strings.TrimSpace(f.text), "\ufeff" + windows + "\r\n", utf16} {
			m.Write("project/"+f.name, text)
			out := m.Run("", strings.Fields(strings.Replace(f.command, "FILE", f.name, 1))...)
			testkit.Contains(t, out.Stdout+out.Stderr, f.prints)
		}
	}
}

func TestAFileThatIsRefusedNamesTheCause(t *testing.T) {
	m := testkit.NewMachine(t)
	m.Write("names.json", `[]`)
	for _, f := range formats {
		causes := map[string]string{}
		switch {
		case strings.HasSuffix(f.name, ".yaml"):
			causes[strings.ReplaceAll(f.text, "\n  ", "\n\t")] = "not tabs"
			causes["```yaml\n"+f.text+"```\n"] = "remove the ``` lines"
			causes[strings.ReplaceAll(f.text, "é", "\xe9")] = "save the file as UTF-8"
		case f.name == "tool.json":
			causes[strings.Replace(f.text, "{}", "{},", 1)] = "on line 3"
		}
		for text, cause := range causes {
			m.Write("project/"+f.name, text)
			m.Fails(2, strings.Fields(strings.Replace(f.command, "FILE", f.name, 1)), f.name, cause)
		}
	}
}

func TestPolicyTestsRunBesideALockFile(t *testing.T) {
	m := testkit.NewMachine(t)
	m.Must(append([]string{"tools", "review", "--yes", "--name", "notes", "--"}, notesServer(t).Command()...)...)
	m.Must("policy", "test", m.Write("project/tests.yaml", "tests: [{call: {tool_kind: mcp, server: notes, tool: get_note}, expect: allow}]"))
}
