package acs_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

// A script is how a Guardian answers a step. In answer, ID stands for the request's id.
type script struct {
	answer, posture string
	status          int
	unsigned, mute  bool
}

func sharedKey() *acs.Key { return must(acs.NewHMACKey("k1", bytes.Repeat([]byte{7}, 32))) }

func (s script) serve(w http.ResponseWriter, r *http.Request) rawjson.Value {
	request := must(rawjson.Parse(must(io.ReadAll(r.Body))))
	if request.Get("method").Is(acs.Hello) {
		s = script{answer: `"id":ID,"result":{"negotiated_version":"0.1.0","methods_evaluated":["steps/toolCallRequest"],"selected_transport":"http",` +
			`"timeout_config":{"default_ms":` + map[bool]string{true: "20", false: "60000"}[s.mute] + `},"on_decision_failure":"` + cmp.Or(s.posture, "proceed") + `"}`}
	}
	answer := []byte(`{"jsonrpc":"2.0",` + strings.ReplaceAll(s.answer, "ID", request.Get("id").String()) + `}`)
	switch {
	case s.mute:
		<-r.Context().Done()
	case s.status != 0:
		w.WriteHeader(s.status)
	case s.unsigned:
		_, _ = w.Write(answer)
	default:
		_, _ = w.Write(must(sharedKey().Signer(request.Get("params", "metadata", "session_id").Text()).Sign(answer)))
	}
	return request
}

func (s script) step(t *testing.T, options acs.Options) *acs.Outcome {
	t.Helper()
	testkit.Shared(t, "data/acs")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := s.serve(w, r)
		payload := testkit.ACSExtensionSchemas + "tool-call-request.strict.json"
		if request.Get("method").Is(acs.Hello) {
			payload = testkit.ACSSchemas + "handshake.json#/$defs/ClientHello"
		}
		err := testkit.CheckACS(t, testkit.ACSSchemas+"request-envelope.json", request.Raw())
		if err = errors.Join(err, testkit.CheckACS(t, payload, request.Get("params", "payload").Raw())); err != nil {
			t.Error(err)
		}
	}))
	defer server.Close()
	options.Transport, options.Key, options.Metadata.AgentID = must(acs.HTTP(server.URL, nil)), sharedKey(), "agent"
	return must(acs.NewClient(options)).Step(t.Context(), acs.ToolCallRequest, acs.ToolCall{
		Tool: acs.Tool{Name: "Bash"}, Kind: call.Shell, RawCommand: "ls /",
		Arguments: acs.Arguments(rawjson.MustParse(`{"command":"ls /","token":"t"}`)),
	})
}

func result(members string) string {
	return `"id":ID,"result":{"type":"final","acs_version":"0.1.0","request_id":ID,"reasoning":"r",` + members + `}`
}

func modify(modifications, evaluator string) script {
	return script{answer: result(`"decision":"modify","modifications":` + modifications + `,"metadata":{"evaluator":"` + evaluator + `"}`)}
}

func TestOnlyAnOutageCanFailOpen(t *testing.T) {
	allow, internal := result(`"decision":"allow"`), `"id":ID,"error":{"code":-32603,"message":"m"}`
	for name, c := range map[string]struct {
		script
		class string
		opens bool
	}{
		"silence":                {script{mute: true}, acs.Timeout, true},
		"HTTP 503":               {script{status: 503}, acs.Unreachable, true},
		"signed internal error":  {script{answer: internal}, acs.GuardianError, true},
		"Guardian asks for deny": {script{status: 503, posture: "deny"}, acs.Unreachable, false},
		"HTTP 429":               {script{status: 429}, acs.Unreachable, false},
		"unsigned error":         {script{answer: internal, unsigned: true}, acs.SignatureInvalid, false},
		"unsigned allow":         {script{answer: allow, unsigned: true}, acs.SignatureInvalid, false},
		"signed refusal":         {script{answer: `"id":ID,"error":{"code":-32005,"message":"m"}`}, acs.GuardianError, false},
		"another id":             {script{answer: strings.Replace(allow, "ID", "7", 1)}, acs.MalformedResponse, false},
		"another request":        {script{answer: strings.Replace(allow, `_id":ID`, `_id":"x"`, 1)}, acs.MalformedResponse, false},
		"upper case":             {script{answer: result(`"decision":"ALLOW"`)}, acs.MalformedResponse, false},
		"modify without edits":   {script{answer: result(`"decision":"modify"`)}, acs.MalformedResponse, false},
		"overlap":                {modify(`{"parameter_overrides":{"token":1},"redactions":[{"path":"/arguments"}]}`, "agent"), acs.MalformedResponse, false},
		"missing path":           {modify(`{"redactions":[{"path":"/arguments/x/value"}]}`, "agent"), acs.ClientError, false},
		"another tool":           {modify(`{"redactions":[{"path":"/tool/name"}]}`, "agent"), acs.ClientError, false},
		"unwrapped argument":     {modify(`{"redactions":[{"path":"/arguments/token"}]}`, "agent"), acs.ClientError, false},
		"whole replacement":      {modify(`{"modified_content":"x"}`, "agent"), acs.ClientError, false},
	} {
		t.Run(name, func(t *testing.T) {
			if o := c.step(t, acs.Options{}); o.Runs() || o.Payload.Exists() || o.Failure == nil || o.Failure.Class != c.class {
				t.Errorf("by default: %+v", o)
			}
			if o := c.step(t, acs.Options{FailOpen: true}); o.Runs() != c.opens || o.Failure == nil {
				t.Errorf("failing open: %+v", o)
			}
		})
	}
}

func TestEditsAreAppliedWithTheirAuthors(t *testing.T) {
	o := modify(`{"parameter_overrides":{"command":"ls","n":1},"parameter_override_layers":{"command":"agent"},"redactions":[{"path":"/arguments/token/value"}]}`,
		"composite").step(t, acs.Options{})
	if got := string(o.Arguments().AppendCanonical(nil)); got != `{"command":"ls","n":1,"token":"[REDACTED]"}` || !o.Payload.Get("raw_command").Is("ls") {
		t.Errorf("runs with %s as %s", got, o.Payload)
	}
	if overrides := o.Overrides(); overrides["command"].Layer != call.Agent || overrides["n"].Layer != "" {
		t.Errorf("overrides: %v", overrides)
	}
}

func TestModelWrittenEditsCanBeRefused(t *testing.T) {
	const labelled, bare = `{"parameter_overrides":{"n":1},"parameter_override_layers":{"n":%q}}`, `{"parameter_overrides":{"n":1}}`
	for s, runs := range map[script]bool{
		modify(fmt.Sprintf(labelled, "deterministic"), "composite"): true, modify(bare, "deterministic"): true,
		modify(fmt.Sprintf(labelled, "agent"), "composite"): false, modify(fmt.Sprintf(labelled, "composite"), "composite"): false,
		modify(fmt.Sprintf(labelled, "oracle"), "deterministic"): false, modify(bare, "composite"): false,
		modify(`{"redactions":[{"path":"/arguments/token/value"}]}`, "agent"): false,
	} {
		if o := s.step(t, acs.Options{RefuseModelWritten: true}); o.Runs() != runs || !runs && !errors.Is(o.Failure, acs.ErrModelWritten) {
			t.Errorf("%s: %+v", s.answer, o)
		}
	}
}

func TestAGuardianThatIsDownDenies(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	client := must(acs.NewClient(acs.Options{
		Transport: must(acs.HTTP(server.URL, nil)), Key: sharedKey(), Metadata: acs.Metadata{AgentID: "agent"}, MaxWait: time.Minute,
	}))
	if o := client.Step(t.Context(), acs.SessionStart, struct{}{}); o.Runs() || o.Failure.Class != acs.HandshakeFailure {
		t.Errorf("%+v", o)
	}
}
