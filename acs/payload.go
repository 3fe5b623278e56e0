package acs

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// A ClientHello opens a session.
type ClientHello struct {
	Versions   []string `json:"acs_versions_supported"`
	Methods    []string `json:"methods_implemented"`
	Transports []string `json:"transports_supported"`
	// ProvenanceProducer is "deterministic" if every value is labelled, and otherwise "none".
	ProvenanceProducer string            `json:"provenance_producer"`
	WrappedProtocols   []WrappedProtocol `json:"wrapped_protocols,omitzero"`
	Profiles           []string          `json:"profiles_supported,omitzero"`
	// A client that cannot apply an edit, or wait for an approver, says false here.
	SupportsModify *bool `json:"supports_modify,omitzero"`
	SupportsAsk    *bool `json:"supports_ask,omitzero"`
}

// A WrappedProtocol is a protocol whose messages a client passes on whole.
type WrappedProtocol struct {
	Protocol string `json:"protocol"`
	Version  string `json:"version"`
}

// A ServerHello gives the terms of a session.
type ServerHello struct {
	Version             string        `json:"negotiated_version"`
	Methods             []string      `json:"methods_evaluated"`
	Transport           string        `json:"selected_transport"`
	Timeouts            Timeouts      `json:"timeout_config"`
	Algorithms          []string      `json:"signature_algorithms_supported,omitzero"`
	SkewMilliseconds    int64         `json:"skew_window_ms,omitzero"`
	OnDecisionFailure   string        `json:"on_decision_failure,omitempty"`
	ApproverTypes       []string      `json:"approver_types_supported,omitzero"`
	RequiresProvenance  bool          `json:"policy_requires_provenance"`
	AgBOMSerializations []string      `json:"agbom_serializations_supported,omitzero"`
	Trace               TraceEmission `json:"trace_emission"`
	Profiles            []string      `json:"profiles_accepted,omitzero"`
}

// Timeouts are how long a client waits for a decision, in milliseconds.
type Timeouts struct {
	Default   int64            `json:"default_ms"`
	PerMethod map[string]int64 `json:"per_method_ms,omitzero"`
}

// TraceEmission says what a Guardian exports.
type TraceEmission struct {
	OTel bool `json:"otel_enabled"`
	OCSF bool `json:"ocsf_enabled"`
}

// A ToolCall is the payload of [ToolCallRequest].
type ToolCall struct {
	Tool Tool `json:"tool"`
	// Kind is the path by which the harness dispatches the call. Leave it empty if [KnownKind]
	// does not hold.
	Kind       call.Kind           `json:"tool_kind,omitempty"`
	Operation  string              `json:"operation,omitempty"`
	Capability call.Capability     `json:"capability,omitempty"`
	Arguments  map[string]Labelled `json:"arguments"`
	RawCommand string              `json:"raw_command,omitempty"`
}

// KnownKind reports whether a kind is one of the five that tool_kind can carry.
func KnownKind(kind call.Kind) bool {
	return kind == call.Builtin || kind == call.Connector || kind == call.MCP || kind == call.Shell || kind == call.File
}

// A ToolResult is the payload of [ToolCallResult].
type ToolResult struct {
	Tool Tool `json:"tool"`
	// RequestID is that of the call's own step.
	RequestID string `json:"request_id_ref,omitempty"`
	// ExitStatus is "success", "failure", "timeout" or "blocked".
	ExitStatus string     `json:"exit_status"`
	Outputs    []Labelled `json:"outputs"`
}

// A Tool names what is called.
type Tool struct {
	Name     string `json:"name"`
	Version  string `json:"version,omitempty"`
	Provider string `json:"provider,omitempty"`
}

// A Labelled is an argument or an output, with where it came from.
type Labelled struct {
	Value      rawjson.Value `json:"value"`
	Provenance *Provenance   `json:"provenance,omitzero"`
}

// Arguments wraps each member of an object, as a [ToolCall] carries it.
func Arguments(object rawjson.Value) map[string]Labelled {
	arguments := map[string]Labelled{}
	for name, value := range object.Members() {
		arguments[name.Text()] = Labelled{Value: value}
	}
	return arguments
}

// BareArguments returns the arguments of a [ToolCallRequest] payload as the tool takes them.
func BareArguments(payload rawjson.Value) (rawjson.Value, error) {
	arguments := payload.Get("arguments")
	bare := append(make([]byte, 0, len(arguments.Raw())), '{')
	for name, argument := range arguments.Members() {
		if len(bare) > 1 {
			bare = append(bare, ',')
		}
		bare = append(append(append(bare, name.Raw()...), ':'), argument.Get("value").Raw()...)
	}
	return rawjson.Parse(append(bare, '}'))
}

// A Provenance is the channel by which a value arrived. The harness's code assigns it.
type Provenance struct {
	ID          string   `json:"provenance_id"`
	Origin      string   `json:"origin"`
	Source      string   `json:"source_id,omitempty"`
	DerivedFrom []string `json:"derived_from,omitzero"`
}

// An Intent is what the user asked for. A session's is set once.
type Intent struct {
	Raw        string       `json:"raw,omitempty"`
	Parsed     []Capability `json:"parsed,omitzero"`
	Provenance *Provenance  `json:"parser_provenance,omitzero"`
	// ScopeMode is "strict", "moderate" or "permissive".
	ScopeMode string `json:"scope_mode,omitempty"`
}

// A Capability is one thing that an [Intent] covers. An empty part covers everything.
type Capability struct {
	Tool      string `json:"tool,omitempty"`
	Operation string `json:"operation,omitempty"`
	Resource  string `json:"resource,omitempty"`
}

// An Entry is one link of a session's chain. All of it comes from the request, so whoever has
// the traffic can rebuild the chain.
type Entry struct {
	ID          string `json:"entry_id"`
	StepID      string `json:"step_id"`
	StepType    string `json:"step_type"`
	RequestHash string `json:"request_hash"`
	Timestamp   string `json:"timestamp"`
	TurnID      string `json:"turn_id,omitempty"`
	Previous    string `json:"previous_hash,omitempty"`
	Hash        string `json:"entry_hash"`
}

// Link returns the entry for a request, after the entry whose hash is previous.
func Link(request rawjson.Value, previous string) (Entry, error) {
	params := request.Get("params")
	id := params.Get("request_id").Text()
	e := Entry{
		ID: id, StepID: id, StepType: request.Get("method").Text(), Timestamp: params.Get("timestamp").Text(),
		TurnID: params.Get("metadata", "turn_id").Text(), Previous: previous,
	}
	var err error
	if e.RequestHash, err = Hash(params, rawjson.Value{}); err != nil {
		return e, err
	}
	content, separator := make([]byte, 0, 384), byte('{')
	for _, member := range [...][2]string{ // in canonical order
		{"entry_id", e.ID}, {"request_hash", e.RequestHash}, {"step_id", e.StepID}, {"step_type", e.StepType},
		{"timestamp", e.Timestamp}, {"turn_id", e.TurnID},
	} {
		if member[1] != "" {
			content = append(append(append(content, separator, '"'), member[0]...), `":`...)
			content, separator = rawjson.AppendQuote(content, member[1]), ','
		}
	}
	e.Hash, err = ChainHash(append(content, '}'), previous)
	return e, err
}

// ChainHash returns an entry's hash, given the canonical form of all its members but the two hashes.
func ChainHash(content []byte, previous string) (string, error) {
	input, err := hex.AppendDecode(append(make([]byte, 0, 512), content...), []byte(previous))
	return hexDigest(input), err
}

func hexDigest(input []byte) string {
	sum := sha256.Sum256(input)
	return string(hex.AppendEncode(make([]byte, 0, 2*sha256.Size), sum[:]))
}

// Hash returns the hex SHA-256 of a value's canonical form, less the member whose value is omit.
func Hash(v, omit rawjson.Value) (string, error) {
	w := newWriter(omit, false)
	defer w.release()
	w.value(v)
	return hexDigest(w.out), w.err
}

// Provenances returns the provenance objects of a step's payload, in the order written. One that
// lies inside a value is data, and is not among them.
func Provenances(method string, payload rawjson.Value) (found []rawjson.Value) {
	if inner, _ := UnwrapMCP(method); inner != "" {
		return nil
	}
	add := func(provenance rawjson.Value) {
		if provenance.Get("provenance_id").Exists() {
			found = append(found, provenance)
		}
	}
	for _, name := range carriers(method) {
		holder := payload.Get(name)
		switch {
		case name == "arguments":
			for _, argument := range holder.Members() {
				add(argument.Get("provenance"))
			}
		case name == "intent" || name == "subagent_intent":
			add(holder.Get("parser_provenance"))
		case name == "registration_provenance":
			add(holder)
		case holder.Kind() == rawjson.Object:
			add(holder.Get("provenance"))
		}
		for item := range holder.Elements() {
			add(item.Get("provenance"))
		}
	}
	return found
}

func carriers(method string) []string {
	switch method {
	case ToolCallRequest:
		return []string{"arguments"}
	case ToolCallResult:
		return []string{"outputs"}
	case UserMessage, AgentResponse, MemoryStore:
		return []string{"content"}
	case KnowledgeRetrieval, MemoryContextRetrieval:
		return []string{"query", "results"}
	case PostCompact, TurnEnd, SubagentStop:
		return []string{"summary"}
	case SessionStart, AgentTrigger:
		return []string{"intent"}
	case SubagentStart:
		return []string{"subagent_intent"}
	case SkillRegister:
		return []string{"registration_provenance"}
	}
	return nil
}
