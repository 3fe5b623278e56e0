package ainir_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/report"
	"github.com/toolgate/toolgate/internal/report/ainir"
	"github.com/toolgate/toolgate/internal/report/pyjson"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func shared(t *testing.T, name string) string {
	return testkit.Shared(t, filepath.Join("data/semantic-preflight", name))
}

func read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// recorded returns a file's lines by their names.
func recorded(t *testing.T, file string) map[string]rawjson.Value {
	lines := map[string]rawjson.Value{}
	for line := range bytes.Lines(read(t, shared(t, file))) {
		v := rawjson.MustParse(string(line))
		lines[v.Get("name").Text()] = v
	}
	return lines
}

func load(t *testing.T, source string) *ainir.Profile {
	t.Helper()
	p, err := ainir.Load(source)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func assess(p *ainir.Profile, inputs rawjson.Value) *ainir.Result {
	file := func(name string) ainir.File { return ainir.File{Name: name + ".json", Value: inputs.Get(name)} }
	return p.Assess(ainir.Request{Descriptor: file("descriptor"), Call: file("call"), Transport: file("transport")}, file("host"))
}

func failedCodes(r *ainir.Result) string {
	var codes []string
	for _, check := range r.Assessment.Checks.Failed() {
		codes = append(codes, check.Code)
	}
	slices.Sort(codes)
	return strings.Join(codes, " ")
}

// corrected gives the failed checks of the cases that toolgate answers differently on purpose.
func corrected(name string) (codes string, ok bool) {
	switch name {
	case "weak_home_directory_key", "fetch_file_url", "weak_git_hook_write_under_docs_scope":
		return "resources.normalized", true
	case "weak_grant_object_false":
		return "host.capabilities.exact", true
	case "weak_consent_for_a_century":
		return "host.consent.validity", true
	case "weak_password_in_json_text", "weak_encrypted_private_key", "weak_meta_string_not_scanned":
		return "arguments.sensitive_paths resources.normalized", true
	case "weak_false_alarm_env_lookup":
		return "", true
	case "invalid_schema_keyword":
		return "tool.descriptor_sha256 tool.input_schema_sha256", true
	}
	return "", false
}

func TestRecordedCasesGetTheSameAnswersAndDigests(t *testing.T) {
	digests := recorded(t, "digests.jsonl")
	for file, profile := range map[string]string{
		"cases.jsonl": "reference-profile", "upstream-examples.jsonl": "reference-profile", "external-cases.jsonl": "external-profile",
	} {
		p := load(t, shared(t, profile+"/profile.yaml"))
		for name, c := range recorded(t, file) {
			r := assess(p, c.Get("inputs"))
			if want, ok := corrected(name); ok || c.Get("upstream_weak").Exists() {
				if got := failedCodes(r); !ok || got != want || (r.Assessment.Status == ainir.Passed) != (want == "") {
					t.Errorf("%s: %s with [%s], want [%s]", name, r.Assessment.Status, got, want)
				}
				continue
			}
			var want []string
			if err := c.Get("expect", "failed_checks").Decode(&want); err != nil {
				t.Fatal(err)
			}
			if !c.Get("expect", "decision").Is(string(r.Assessment.Status)) || failedCodes(r) != strings.Join(want, " ") {
				t.Errorf("%s: %s with [%s], want %s\n%s", name, r.Assessment.Status, failedCodes(r), c.Get("expect"), r.Explain())
			} else if d, ok := digests[name]; ok && (!d.Get("envelope_sha256").Is(r.Envelope.SHA256) ||
				!d.Get("context_sha256").Is(r.Context.SHA256) || !d.Get("assessment_sha256").Is(r.Assessment.SHA256)) {
				t.Errorf("%s: the digests %s %s %s are not those of %s", name, r.Envelope.SHA256, r.Context.SHA256, r.Assessment.SHA256, d)
			}
		}
	}
}

func TestSavedFilesEqualTheRecordedOnes(t *testing.T) {
	p, cases := load(t, shared(t, "reference-profile/profile.yaml")), recorded(t, "cases.jsonl")
	for _, name := range []string{"write_plain", "read_older_protocol_without_headers"} {
		dir := t.TempDir()
		if err := assess(p, cases[name].Get("inputs")).Save(dir); err != nil {
			t.Fatal(err)
		}
		for _, file := range []string{"mcp_tool_call_envelope.json", "mcp_host_context.json", "mcp_tool_call_assessment.json"} {
			got, want := read(t, filepath.Join(dir, file)), read(t, shared(t, filepath.Join("outputs", name, file)))
			if !pyjson.Equal(rawjson.MustParse(string(got)), rawjson.MustParse(string(want))) {
				t.Errorf("%s/%s is\n%s", name, file, got)
			}
		}
	}
}

func TestBuiltInProfileJudgesTheReferenceToolsAlike(t *testing.T) {
	builtIn, reference := load(t, ainir.BuiltIn), load(t, shared(t, "reference-profile/profile.yaml"))
	for name, c := range recorded(t, "cases.jsonl") {
		got, want := assess(builtIn, c.Get("inputs")), assess(reference, c.Get("inputs"))
		if got.Assessment.Status != want.Assessment.Status || failedCodes(got) != failedCodes(want) {
			t.Errorf("%s: %s [%s], want %s [%s]", name, got.Assessment.Status, failedCodes(got), want.Assessment.Status, failedCodes(want))
		}
	}
}

// variant judges a recorded case with the value at one pointer changed.
func variant(t *testing.T, p *ainir.Profile, base rawjson.Value, pointer string, value any) *ainir.Result {
	t.Helper()
	v, err := rawjson.From(value)
	if err != nil {
		t.Fatal(err)
	}
	inputs, cut := base.Get("inputs"), strings.LastIndex(pointer, "/")
	if inputs, err = inputs.Edited(rawjson.Set(inputs.At(pointer[:cut]), pointer[cut+1:], v.Raw())); err != nil {
		t.Fatal(err)
	}
	return assess(p, inputs)
}

func TestEachKindOfFaultIsClosed(t *testing.T) {
	reference, external := load(t, shared(t, "reference-profile/profile.yaml")), load(t, shared(t, "external-profile/profile.yaml"))
	cases := recorded(t, "cases.jsonl")
	reads, writes, fetches := cases["read_plain"], cases["write_plain"], recorded(t, "external-cases.jsonl")["fetch_plain"]
	filler := strings.Repeat("x", 24)
	for _, test := range []struct {
		profile         *ainir.Profile
		base            rawjson.Value
		pointer         string
		passed, stopped []any
	}{
		{reference, reads, "/call/params/arguments/path",
			[]any{"routes/$id.tsx", "app/[slug]/page.tsx", "~$report.docx", "a-b/-c.md", "100%.md", ".env.example", ".git/HEAD", ".gitignore"},
			[]any{".env", "~", "~root/x", "$HOME/x", "%USERPROFILE%/x", "%2e%2e/x", "%252e%252e%252fx", "*", "-rf", "CONIN$", "CON .txt", "a\x7f", "a\u202etxt", ".ssh/id_rsa", ".aws/credentials"}},
		{reference, writes, "/call/params/arguments/path", []any{"src/hooks/use.ts", "Makefile"}, []any{".git/config", "lib/.git/hooks/x", "toolgate.lock"}},
		{reference, writes, "/call/params/arguments/content",
			[]any{"secret: required", "password = getpass.getpass()", "apiKey: process.env.API_KEY,", "password: ${DB_PASSWORD}", "task-" + filler, "ébearer " + filler, "Basic responsibilities"},
			[]any{"AWS_SECRET_ACCESS_KEY=" + filler, "postgres://ana:" + filler + "@db/x", "Authorization: Basic " + filler, "github_pat_" + filler,
				"Basic " + filler, `{"token": "` + filler + `"}`, "xoxb-" + filler, "-----BEGIN PGP PRIVATE KEY" + " BLOCK-----", "password\u00a0=\n" + filler, "secret=" + filler + "(1"}},
		{reference, reads, "/call/params/_meta",
			[]any{map[string]int{"progressToken": 1, "secretary": 1, "max_tokens": 1}, "hello", nil},
			[]any{map[string]int{"token": 1}, map[string]int{"credentials": 1}, map[string]int{"clientSecret": 1}, map[string]int{"secretKey": 1}, []string{"Bearer " + filler}}},
		{reference, reads, "/host/resource_scope_ids",
			[]any{[]string{"scope.workspace.src"}, []string{"scope.workspace.docs", "team"}}, []any{"docs", []any{nil}, []string{"scope.workspace.docs"}}},
		{reference, reads, "/host/consent_valid_until", []any{"2026-09-02T11:58:00Z"}, []any{"2026-09-02T11:58:01Z"}},
		{reference, reads, "/host/evaluation_time",
			[]any{"2026-09-01 14:00+0200", "20260901T120000,5Z", "2026-W36-2T14+02", "2026-09-01T12:02:59.9999999Z"},
			[]any{"2026-09-01T12:00:00z", "2026-09-01T11:59:60Z", "2026-02-30T12:00:00Z", "0001-01-01T00:00:00+01:00", "2026-W54-2T12Z", 5}},
		{external, fetches, "/call/params/arguments/url",
			[]any{"http://example.com"}, []any{"FILE:/etc/hosts", "javascript:alert(1)", "/etc/hosts", "http://169.254.169.254/", "http://[::1]/"}},
	} {
		for i, value := range slices.Concat(test.passed, test.stopped) {
			r := variant(t, test.profile, test.base, test.pointer, value)
			if (r.Assessment.Status == ainir.Passed) != (i < len(test.passed)) {
				t.Errorf("%s = %q: %s\n%s", test.pointer, value, r.Assessment.Status, r.Explain())
			}
		}
	}
}

func TestASchemaOutsideTheSubsetIsEnforced(t *testing.T) {
	p, base := load(t, ainir.BuiltIn), recorded(t, "cases.jsonl")["invalid_schema_keyword"]
	if r := variant(t, p, base, "/call/params/arguments/path", "docs/a.md"); len(r.Envelope.Findings) != 1 {
		t.Errorf("findings for a path that breaks the pattern: %v", r.Envelope.Findings)
	}
	for pointer, value := range map[string]any{"$ref": "https://example.com/schema", "type": "text", "minLength": "one"} {
		if r := variant(t, p, base, "/descriptor/inputSchema/properties/path/"+pointer, value); r.Assessment.Status != ainir.Invalid {
			t.Errorf("a schema with %s: %v is %s", pointer, value, r.Assessment.Status)
		}
	}
}

func TestACredentialIsWithheldFromTheEnvelope(t *testing.T) {
	p, base := load(t, ainir.BuiltIn), recorded(t, "cases.jsonl")["write_plain"]
	const marker = "made-up-value"
	for pointer, value := range map[string]any{
		"/call/params/arguments/content": "password=" + marker, "/call/params/arguments/path": "password=" + marker,
		"/call/params/arguments/api_key": []string{marker},
	} {
		out, err := report.Encode(variant(t, p, base, pointer, value).Envelope)
		if err != nil || bytes.Contains(out, []byte(marker)) {
			t.Errorf("%s: %v\n%s", pointer, err, out)
		}
	}
}
