package trace

import (
	"cmp"
	"crypto/sha256"
	"math"
	"os"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/toolgate/toolgate/internal/version"
)

// A message is protobuf on the wire, with the field numbers of opentelemetry/proto/trace/v1.
// The generated types would add their registration to the start of every hook.
type message []byte

func (m message) bytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) text(field protowire.Number, value string) message {
	return m.bytes(field, []byte(value))
}

func (m message) varint(field protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

func (m message) fixed(field protowire.Number, value uint64) message {
	return protowire.AppendFixed64(protowire.AppendTag(m, field, protowire.Fixed64Type), value)
}

func (m message) time(field protowire.Number, t time.Time) message {
	return m.fixed(field, uint64(t.UnixNano()))
}

// attributes adds a KeyValue for each.
func (m message) attributes(field protowire.Number, all attributes) message {
	const key, value = 1, 2
	for _, a := range all {
		m = m.bytes(field, message{}.text(key, a.name).bytes(value, anyValue(a.value)))
	}
	return m
}

func anyValue(value any) (m message) {
	const text, boolean, integer, double, array, element = 1, 2, 3, 4, 5, 1
	switch value := value.(type) {
	case string:
		return m.text(text, value)
	case bool:
		return m.varint(boolean, protowire.EncodeBool(value))
	case int64:
		return m.varint(integer, uint64(value))
	case float64:
		return m.fixed(double, math.Float64bits(value))
	case []string:
		var elements message
		for _, s := range value {
			elements = elements.bytes(element, anyValue(s))
		}
		return m.bytes(array, elements)
	}
	return m
}

// encodeSpans returns an ExportTraceServiceRequest.
func encodeSpans(events []*event) []byte {
	const resourceSpans, resource, resourceAttributes, scopeSpans, scope, name, release, spans = 1, 1, 1, 2, 1, 1, 2, 2
	scoped := message{}.bytes(scope, message{}.text(name, "toolgate").text(release, version.String()))
	for _, e := range events {
		scoped = scoped.bytes(spans, e.span())
	}
	return message{}.bytes(resourceSpans, message{}.bytes(resource, message{}.attributes(resourceAttributes, service())).bytes(scopeSpans, scoped))
}

func service() (described attributes) {
	name := "toolgate"
	for _, pair := range pairs(os.Getenv("OTEL_RESOURCE_ATTRIBUTES")) {
		if pair[0] == "service.name" {
			name = pair[1]
		} else {
			described.text(pair[0], pair[1])
		}
	}
	described.text("service.name", cmp.Or(os.Getenv("OTEL_SERVICE_NAME"), name))
	return described
}

// span derives its ids, so that one session is one trace whichever process or server saw a step.
func (e *event) span() message {
	const traceID, spanID, name, kind, internal, start, end, spanAttributes, events = 1, 2, 5, 6, 1, 7, 8, 9, 11
	session, step := sha256.Sum256([]byte(e.session)), sha256.Sum256([]byte(e.session+e.requestID))
	identity := attributes{{"acs.request_id", e.requestID}, {"acs.session.id", e.session}, {"acs.agent.id", e.agent}}
	span := message{}.bytes(traceID, session[:16]).bytes(spanID, step[:8]).text(name, e.mapping().span).varint(kind, internal).
		time(start, e.started).time(end, e.ended).attributes(spanAttributes, identity).attributes(spanAttributes, e.step).
		bytes(events, e.spanEvent("acs.decision", e.verdict))
	if e.failure != nil {
		span = span.bytes(events, e.spanEvent("acs.decision.failure", e.failure))
	}
	return span
}

func (e *event) spanEvent(title string, all attributes) message {
	const at, name, eventAttributes = 1, 2, 3
	return message{}.time(at, e.ended).text(name, title).attributes(eventAttributes, all)
}
