package acs_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	spans "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

// A receiver takes OTLP/HTTP with the protocol's own generated types. It stalls until resume is called.
type receiver struct {
	resume func()
	mu     sync.Mutex
	spans  []*spans.Span
}

func receive(m *testkit.Machine) *receiver {
	resumed, resume := context.WithCancel(context.Background())
	r := &receiver{resume: resume}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		<-resumed.Done()
		var batch collector.ExportTraceServiceRequest
		if err := proto.Unmarshal(body, &batch); err != nil || request.URL.Path != "/v1/traces" ||
			request.Header.Get("Content-Type") != "application/x-protobuf" || request.Header.Get("Authorization") != "Bearer t" {
			m.T.Errorf("%s %v: %v", request.URL, request.Header, err)
		}
		lacks(m.T, string(body), fakeToken())
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, resource := range batch.GetResourceSpans() {
			testkit.Contains(m.T, flatten(resource.GetResource().GetAttributes()), "service.name=toolgate")
			r.spans = append(r.spans, resource.GetScopeSpans()[0].GetSpans()...)
		}
	}))
	m.T.Cleanup(server.Close)
	m.T.Cleanup(resume)
	m.Env = append(m.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+server.URL, "OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20t",
		"TOOLGATE_OCSF="+filepath.Join(m.Home, "ocsf.jsonl"))
	return r
}

func (r *receiver) await(t *testing.T, n int) (got []*spans.Span) {
	t.Helper()
	r.resume()
	testkit.Eventually(t, "the spans arrive", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		got = slices.Clone(r.spans)
		return len(got) >= n
	})
	if len(got) != n {
		t.Fatalf("%d spans, want %d", len(got), n)
	}
	return got
}

// flatten writes each attribute as " name=value,value".
func flatten(attributes []*common.KeyValue) string {
	var text strings.Builder
	for _, a := range attributes {
		values := []string{a.GetValue().GetStringValue()}
		for _, element := range a.GetValue().GetArrayValue().GetValues() {
			values = append(values, element.GetStringValue())
		}
		text.WriteString(" " + a.GetKey() + "=" + strings.Trim(strings.Join(values, ","), ","))
	}
	return text.String()
}

func describe(span *spans.Span) string {
	parts := []string{span.GetName() + flatten(span.GetAttributes())}
	for _, event := range span.GetEvents() {
		parts = append(parts, event.GetName()+flatten(event.GetAttributes()))
	}
	return strings.Join(parts, " | ")
}

func ocsfEvents(t *testing.T, m *testkit.Machine, n int) (events []rawjson.Value) {
	t.Helper()
	var text []byte
	testkit.Eventually(t, "the OCSF events are written", func() bool {
		text, _ = os.ReadFile(filepath.Join(m.Home, "ocsf.jsonl"))
		return strings.Count(string(text), "\n") == n
	})
	lacks(t, string(text), fakeToken())
	for line := range strings.Lines(string(text)) {
		events = append(events, rawjson.MustParse(line))
	}
	return events
}

func TestEveryHookIsTracedAsTheStandardMapsIt(t *testing.T) {
	t.Parallel()
	otel := testkit.ReadShared(t, "data/acs/v0.1.0/trace/otel-mapping.json").Get("properties", "step_to_span", "default")
	ocsf := testkit.ReadShared(t, "data/acs/v0.1.0/trace/ocsf-mapping.json").Get("properties", "step_to_class", "default")
	m := newMachine(t, allowAll)
	r, g := receive(m), serve(m)
	scenario := testkit.ReadShared(t, "data/acs/scenarios/03-all-nineteen-hooks.json")
	g.play(scenario) // while the collector is stalled
	var methods []string
	for step := range scenario.Get("steps").Elements() {
		methods = append(methods, step.Get("request", "method").Text())
	}
	p := g.open(`"profiles_supported":["acs-trace"]`)
	p.expect("agbom/snapshot", `{"agbom":`+inventory+`}`, "allow")
	p.expect("agbom/changed", `{"full_snapshot":`+inventory+`}`, "allow")
	p.post(p.last.Raw()) // a rejected request leaves no trace
	p.expect("toolCallRequest", `{}`, "-32602")
	methods = append(methods[1:], "agbom/snapshot", "agbom/changed")

	events := ocsfEvents(t, m, 2*otel.Len())
	for i, span := range r.await(t, otel.Len()) {
		mapping, text := otel.Get(methods[i]), describe(span)
		testkit.Contains(t, text, " acs.request_id=", " acs.session.id=", "| acs.decision acs.decision=allow", " acs.chain_hash=")
		for name := range mapping.Get("required_attributes").Elements() {
			testkit.Contains(t, text, " "+name.Text()+"=")
		}
		if !mapping.Get("span_name").Is(span.GetName()) || len(span.GetTraceId()) != 16 || len(span.GetSpanId()) != 8 || span.GetEndTimeUnixNano() < span.GetStartTimeUnixNano() {
			t.Errorf("%s: %v", methods[i], span)
		}
		step, ids := events[2*i], events[2*i].Get("unmapped", "acs")
		if !holds(step, ocsf.Get(methods[i])) || !step.Get("metadata", "correlation_uid").Is(ids.Get("session_id").Text()+":"+ids.Get("request_id").Text()) {
			t.Errorf("%s: %s", methods[i], step)
		}
	}
}

func TestTracesCarryAuthorsAndNoSecret(t *testing.T) {
	t.Parallel()
	m := newMachine(t, withModel(t, "\n  - {id: nothing-else, unless: {tool: send_mail}, decision: deny}"))
	r := receive(m)
	p := serve(m).open()
	p.expect("toolCallRequest", toolCall("send_mail", mail, `"tool_kind":"mcp"`), "modify")
	p.expect("toolCallRequest", strings.ReplaceAll(`{"tool":{"name":"SECRET"},"capability":"network.egress","arguments":{"a":{"value":"SECRET",`+
		`"provenance":{"provenance_id":"p1","origin":"retrieved","source_id":"https://example.com/?k=SECRET"}}}}`, "SECRET", fakeToken()), "deny")
	got := r.await(t, 2)
	testkit.Contains(t, describe(got[0]), "acs.tool_kind=mcp", "acs.evaluator=composite", "acs.model_id=judge-1", "acs.confidence=",
		"acs.override.names=body,limit,subject", "acs.override.layers=agent,deterministic,composite")
	lacks(t, describe(got[0]), "acs.capability")
	testkit.Contains(t, describe(got[1]), "acs.capability=network.egress", "acs.provenance.origin=retrieved", "acs.cited_provenance_ids=p1", "acs.policy.rule_ids=nothing-else")
	events := ocsfEvents(t, m, 4)
	for i, want := range map[int]string{
		1: `{"class_uid":2004,"severity_id":2,"action_id":4,"disposition_id":99,"disposition":"modify","is_alert":false,"unmapped":{"acs":{"override_layers":["agent"]}}}`,
		3: `{"class_uid":2004,"type_uid":200401,"severity_id":4,"action_id":2,"action":"Denied","disposition":"Blocked","is_alert":true,"finding_info":{},
			"metadata":{"profiles":["security_control"]},"evidences":[{"ai_agent":{"uid":"agent"}}],"authorizations":[{"policy":{"uid":"user"}}],
			"enrichments":[{"name":"acs_provenance_origin","value":"retrieved"}],"unmapped":{"acs":{"policy_references":[{"rule_id":"nothing-else"}]}}}`,
	} {
		if !holds(events[i], rawjson.MustParse(want)) {
			t.Errorf("event %d: %s", i, events[i])
		}
	}
}

func TestHooksAndProxiesDoNotWaitForACollector(t *testing.T) {
	t.Parallel()
	l := laptop{Machine: newMachine(t, "version: 1\n")}
	r := receive(l.Machine)
	testkit.Contains(t, l.shell("curl -H 'Authorization: "+fakeToken()+"' https://example.com"), "deny")
	if out := l.shell("ls"); strings.Contains(out, "tracing") {
		t.Error(out)
	}
	client := l.RunProxy(append([]string{"--"}, testkit.NewMCPServer(t, testkit.Tool("echo", "Echoes.")).Command()...)...).Ready()
	client.Call("echo", `{}`)
	client.Close()
	l.flags = []string{"--guardian", testkit.Serve(t, http.NotFoundHandler()), keyFlag(l.Machine)}
	l.shell("ls")
	ocsfEvents(t, l.Machine, 10)
	r.resume()
	for _, want := range []string{
		"acs.decision=deny", "acs.tool_kind=shell", "acs.session.id=s1", "acs.tool_kind=mcp", "gen_ai.tool.result", "acs.failure.class=handshake_failure",
	} {
		testkit.Eventually(t, "a span has "+want, func() bool {
			r.mu.Lock()
			defer r.mu.Unlock()
			return slices.ContainsFunc(r.spans, func(span *spans.Span) bool { return strings.Contains(describe(span), want) })
		})
	}
}

func TestEachHooksSpanArrivesOnceDespiteATornWrite(t *testing.T) {
	t.Parallel()
	const atOnce = 8
	l := laptop{Machine: newMachine(t, "version: 1\n")}
	r := receive(l.Machine)
	l.shell("ls")
	r.await(t, 1)
	burst := func() {
		var hooks sync.WaitGroup
		for range atOnce {
			hooks.Go(func() { l.shell("ls") })
		}
		hooks.Wait()
	}

	// While the test stands in for the sender, the torn batch and the next ones share a file.
	locks, _ := filepath.Glob(filepath.Join(l.State, "traces", "*.open.lock"))
	spool := strings.TrimSuffix(locks[0], ".open.lock")
	sender := flock.New(spool + ".lock")
	if err := errors.Join(sender.Lock(), os.WriteFile(spool+".open", []byte("\n"+`"\n\x80\x02 cut off he`), 0o600)); err != nil {
		t.Fatal(err)
	}
	burst()
	if err := sender.Close(); err != nil {
		t.Fatal(err)
	}
	burst()

	testkit.Eventually(t, "the spool is empty", func() bool {
		_, err := os.Stat(spool + ".open")
		sealed, _ := os.ReadDir(spool)
		return err != nil && len(sealed) == 0
	})
	r.await(t, 1+2*atOnce)
}
