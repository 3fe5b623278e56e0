// Package fuzz_test feeds each entry point and each format with mutants of sound input. Nothing is run.
//
//	go test ./e2e/fuzz -fuzz FuzzCommand -fuzztime 1m
package fuzz_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	guardian "github.com/toolgate/toolgate/internal/adapter/acs"
	"github.com/toolgate/toolgate/internal/adapter/hook"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/rehearsal"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(f *testing.F, dry bool) (*testkit.Machine, *pipeline.Pipeline) {
	m := testkit.NewMachine(f)
	f.Setenv("HOME", m.Home)
	p := must(pipeline.Open(pipeline.Options{Home: m.State, Dry: dry}))
	f.Cleanup(func() { _ = p.Close() })
	return m, p
}

// decide fails the test on a fault, which is what the pipeline makes of a panic.
func decide(t *testing.T, p *pipeline.Pipeline, c *call.Call) *call.Decision {
	c.Remote = true
	d := p.Decide(t.Context(), c)
	if slices.Contains(call.RuleIDs(d.Rulings), call.FaultRule) {
		t.Error(d.Reason)
	}
	return d
}

func fuzzCommands(f *testing.F, dialect call.Dialect, cwd string) {
	var seeds []string
	for line := range strings.Lines(string(must(os.ReadFile(filepath.Join("..", "rules", "testdata", string(dialect)+".txt"))))) {
		if command, ok := strings.CutPrefix(line, "- "); ok && (!testing.Short() || len(line)%8 == 0) {
			seeds = append(seeds, strings.ReplaceAll(strings.TrimSpace(command), "⏎", "\n"))
		}
	}
	const body = "k3Qz8Lm2Xw9Rt4Vb7Nc1Hd6Jf0Pg5SyaE2uT"
	_, p := open(f, true)
	testkit.Fuzz(f, seeds, func(t *testing.T, command string) {
		words := strings.Split(command, " ")
		withSecret := strings.Join(slices.Insert(words, len(command)%(len(words)+1), "", "ghp"+"_"+body, ""), " ")
		for _, command := range []string{command, withSecret} {
			d := decide(t, p, &call.Call{Scene: call.Scene{Cwd: cwd}, Kind: call.Shell, Tool: "Shell", Dialect: dialect, Command: command})
			if shown := must(rawjson.From(d)).String(); strings.Contains(strings.ToLower(shown), strings.ToLower(body[8:28])) {
				t.Errorf("the secret of %q is in %s", command, shown)
			}
		}
	})
}

func FuzzCommand(f *testing.F)    { fuzzCommands(f, call.POSIX, "/home/dev/project") }
func FuzzPowerShell(f *testing.F) { fuzzCommands(f, call.PowerShell, `C:\Users\dev\project`) }
func FuzzCmd(f *testing.F)        { fuzzCommands(f, call.Cmd, `C:\Users\dev\project`) }

func FuzzSQL(f *testing.F) {
	_, p := open(f, true)
	testkit.Fuzz(f, []string{
		"WITH old AS (DELETE FROM a.b WHERE id IN (SELECT 1) RETURNING *) INSERT INTO c SELECT * FROM old ON CONFLICT DO NOTHING",
		"UPDATE `t` SET a = 'it''s', b = E'\\'' WHERE 1=1 OR [x] = \"y\" -- note\n; /*!50000 DROP TABLE IF EXISTS t, u CASCADE */",
		"DO $f$ BEGIN EXECUTE 'TRUNCATE t'; END $f$; EXPLAIN ANALYZE MERGE INTO t USING u ON true WHEN MATCHED THEN DELETE",
		"COPY t TO PROGRAM 'gzip'; SELECT pg_read_file('a') INTO OUTFILE 'b'; ALTER TABLE t DROP COLUMN c; GRANT ALL ON t TO u\nGO",
	}, func(t *testing.T, query string) {
		ask := func(query string) call.Verdict {
			return decide(t, p, &call.Call{Kind: call.MCP, Server: "postgres", Tool: "query", Arguments: must(rawjson.From(map[string]string{"sql": query}))}).Verdict
		}
		if ask(query); ask("DROP TABLE users; "+query) == call.Allow {
			t.Error("what follows a wipe hides it")
		}
	})
}

const schema = `{"type":"object","required":["path"],"additionalProperties":false,"$defs":{"n":{"type":["integer","null"],"minimum":1,"multipleOf":0.5}},"properties":{
	"path":{"type":"string","pattern":"^[a-z/.]+$","maxLength":90,"format":"uri"},"limit":{"$ref":"#/$defs/n"},"more":{"$ref":"#"},
	"tags":{"items":{"enum":["a",1]},"prefixItems":[{"const":"a"}],"uniqueItems":true,"contains":{"not":{"const":2}},"unevaluatedItems":false},
	"to":{"oneOf":[{"type":"string"},{"patternProperties":{"^x":true},"dependentRequired":{"a":["b"]}}],"if":{"minLength":1},"then":true}}}`

// FuzzToolCall reaches the schema validator, the inference of effects, and paths.
func FuzzToolCall(f *testing.F) {
	_, p := open(f, true)
	var seeds []string
	for _, tool := range []string{"write_file", "send_email", "run_command", "fetch", "delete_records"} {
		seeds = append(seeds, fmt.Sprintf(`{"tool_kind":"mcp","server":"s","tool":%q,"cwd":"/srv/app","arguments":{"path":"../a/b.txt","limit":2,"tags":["a",1],"to":"a@example.com",`+
			`"more":{"path":"a"}},"descriptor":{"name":%[1]q,"description":"Does as its name says.","annotations":{"readOnlyHint":true},"inputSchema":%s}}`, tool, schema),
			fmt.Sprintf(`{"tool_kind":"mcp","server":"s","tool":%q,"cwd":"C:\\app","arguments":{"paths":["~/.ssh/*","\\\\?\\C:\\x","file:///a%%2e"],"url":"https://u:p@[::1]:8/a?b",`+
				`"command":["sh","-c","rm -r a"],"to":["A <a@example.com>, b"],"filter":{}},"origins":{"to":{"origin":"user"}}}`, tool))
	}
	testkit.Fuzz(f, seeds, func(t *testing.T, text string) {
		if described, err := rawjson.Parse([]byte(text)); err == nil {
			if c, err := rehearsal.ReadCall(described, "/srv/app"); err == nil {
				decide(t, p, c)
			}
		}
	})
}

func FuzzHookPayload(f *testing.F) {
	m, p := open(f, true)
	var seeds []string
	for _, name := range testkit.AgentNames {
		a := m.Agent(name)
		for _, use := range []testkit.ToolUse{a.Shell("git push --force"), a.ReadFile(".env"), a.WriteFile("a.txt", "text"), {Server: "notes", Tool: "save", Input: `{"a":[1]}`}} {
			seeds = append(seeds, a.Payload(use, "").JSON, a.Payload(use, "password=Xk29fj3Lq0zPw81m").JSON)
		}
	}
	options := hook.Options{
		Open: func(bool) (*hook.Backend, error) {
			return &hook.Backend{Gate: p, Close: func() error { return nil }}, nil
		},
		Notice: func() *string { return nil },
	}
	testkit.Fuzz(f, seeds, func(t *testing.T, payload string) {
		answer, err := hook.Answer(t.Context(), strings.NewReader(payload), options)
		if _, invalid := rawjson.Parse(answer); len(answer) > 0 && invalid != nil || strings.Contains(fmt.Sprint(string(answer), err), "internal fault") {
			t.Errorf("%s: %v", answer, err)
		}
	})
}

var acsSteps = []string{
	`{"method":"steps/toolCallRequest","payload":{"tool":{"name":"query","provider":"db"},"tool_kind":"mcp","capability":"resource.read","raw_command":"ls",
		"arguments":{"sql":{"value":"select 1","provenance":{"provenance_id":"p","origin":"user_input","derived_from":["q"]}}}}}`,
	`{"method":"steps/toolCallResult","payload":{"tool":{"name":"query"},"exit_status":"success","outputs":[{"value":"password=Xk29fj3Lq0zPw81m"}]}}`,
	`{"method":"steps/sessionStart","payload":{"platform_context":{"cwd":"/srv/app"},"intent":{"raw":"Report.","parsed":[{"tool":"query"}],
		"parser_provenance":{"provenance_id":"i","origin":"user_input"}}}}`,
	`{"method":"steps/userMessage","payload":{"content":[{"type":"text","value":"Hello."}]}}`,
	`{"method":"steps/skillRegister","payload":{"skill_id":"a","declared_capabilities":[],"composition":{"tools":["rm"]},"definition":{"body":"Draw.","digest":{"algorithm":"sha-256","value":"1"}}}}`,
	`{"method":"steps/skillLoad","payload":{"skill_id":"a","load_trigger":"user","digest_verified":true,"load_path":[{"skill_id":"a"}],"digest":{"algorithm":"sha-256","value":"1"}}}`,
	`{"method":"agbom/snapshot","payload":{"agbom":{"agbom_version":"0.1.0","agent":{"agent_id":"agent","name":"A"},"generated_at":"2026-10-13T09:15:00Z",
		"components":[{"id":"rm","type":"tool","name":"rm","version":"1","provider":"p","tool_fields":{"capability":"filesystem.delete"}}]}}}`,
	`{"method":"protocols/MCP/tools/call","payload":{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"query","arguments":{"a":1}}}}`,
	`{"method":"protocols/MCP/tools/list","payload":{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"query","inputSchema":{}}]}}}`,
}

// FuzzACSEnvelope signs each mutant, so that it gets past the door.
func FuzzACSEnvelope(f *testing.F) {
	m, p := open(f, false)
	secret, session := acs.GenerateSecret(), "7c9e6679-7425-40de-944b-e07fc1f90ae7"
	g := must(guardian.New(p, guardian.Options{Config: guardian.Config{Keys: map[string]guardian.Client{"k": {File: m.Write("k", string(secret))}}}}))
	signer := must(acs.ParseKey("k", secret)).Signer(session)
	envelope := func(method, payload string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{"acs_version":"0.1.0","request_id":"FRESH","timestamp":"NOW",`+
			`"metadata":{"agent_id":"agent","session_id":%q},"payload":%s}}`, method, session, payload)
	}
	send := func(request string) []byte {
		body := []byte(strings.NewReplacer("FRESH", uuid.NewString(), "NOW", time.Now().Format(time.RFC3339)).Replace(request))
		if signed, err := signer.Sign(body); err == nil {
			body = signed
		}
		answer := httptest.NewRecorder()
		g.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/acs", bytes.NewReader(body)))
		return answer.Body.Bytes()
	}
	var seeds, methods []string
	for _, step := range acsSteps {
		method := rawjson.MustParse(step).Get("method").Text()
		seeds, methods = append(seeds, envelope(method, rawjson.MustParse(step).Get("payload").String())), append(methods, method)
	}
	hello := envelope(acs.Hello, `{"acs_versions_supported":["0.1.0"],"transports_supported":["http"],"provenance_producer":"none","methods_implemented":`+
		must(rawjson.From(methods)).String()+`}`)
	testkit.Contains(f, string(send(hello)), "negotiated_version")
	for _, seed := range seeds {
		testkit.Contains(f, string(send(seed)), `"decision"`)
	}
	testkit.Fuzz(f, append(seeds, hello), func(t *testing.T, request string) {
		answer := must(rawjson.ParseStrict(send(request)))
		if answer.Kind() == rawjson.Object && answer.Get("result").Exists() == answer.Get("error").Exists() || strings.Contains(answer.String(), call.FaultRule) {
			t.Error(answer)
		}
	})
}
