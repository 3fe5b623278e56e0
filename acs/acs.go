// Package acs speaks the Agent Control Standard, v0.1.0: its wire types, its signatures, its
// session chain, and a [Client] for the harness around a model.
//
// A harness sends each step to a Guardian and applies the answer. The client fails closed: unless
// [Outcome.Runs] says so, the step must not go on, and what goes on is [Outcome.Payload].
//
// Two extensions are included. [ToolCall.Kind] tells the path by which a call is dispatched, and
// [Modifications.Layers] tells who wrote each replaced argument. Peers that know neither still work.
package acs

import (
	"fmt"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// Version is the version on the wire.
const Version = "0.1.0"

// The methods. A wrapped MCP message goes under [WrappedMCP] followed by its own method.
const (
	Hello                  = "handshake/hello"
	Ping                   = "system/ping"
	SessionStart           = "steps/sessionStart"
	AgentTrigger           = "steps/agentTrigger"
	TurnStart              = "steps/turnStart"
	UserMessage            = "steps/userMessage"
	AgentResponse          = "steps/agentResponse"
	KnowledgeRetrieval     = "steps/knowledgeRetrieval"
	MemoryContextRetrieval = "steps/memoryContextRetrieval"
	MemoryStore            = "steps/memoryStore"
	ToolCallRequest        = "steps/toolCallRequest"
	ToolCallResult         = "steps/toolCallResult"
	PreCompact             = "steps/preCompact"
	PostCompact            = "steps/postCompact"
	SubagentStart          = "steps/subagentStart"
	SubagentStop           = "steps/subagentStop"
	SkillRegister          = "steps/skillRegister"
	SkillLoad              = "steps/skillLoad"
	SkillUnload            = "steps/skillUnload"
	TurnEnd                = "steps/turnEnd"
	SessionEnd             = "steps/sessionEnd"
	AgBOMSnapshot          = "agbom/snapshot"
	AgBOMChanged           = "agbom/changed"
	WrappedMCP             = "protocols/MCP/"
)

// UnwrapMCP returns the MCP method inside an ACS method, or "" if it wraps none. The version is
// that of the form "wrapped:mcp-VERSION/METHOD".
func UnwrapMCP(method string) (inner, version string) {
	if rest, ok := strings.CutPrefix(method, "wrapped:mcp-"); ok {
		version, inner, _ = strings.Cut(rest, "/")
	} else if rest, ok := strings.CutPrefix(method, WrappedMCP); ok {
		inner = rest
	}
	return inner, version
}

// A Request is a signed JSON-RPC request, before it is signed.
type Request struct {
	JSONRPC string `json:"jsonrpc"`
	ID      string `json:"id"`
	Method  string `json:"method"`
	Params  Params `json:"params"`
}

// Params are what every request carries.
type Params struct {
	Version   string        `json:"acs_version"`
	RequestID string        `json:"request_id"`
	Timestamp string        `json:"timestamp"`
	Nonce     string        `json:"nonce,omitempty"`
	Metadata  Metadata      `json:"metadata"`
	Payload   rawjson.Value `json:"payload"`
}

// Metadata says whose step it is.
type Metadata struct {
	AgentID     string `json:"agent_id"`
	SessionID   string `json:"session_id"`
	TurnID      string `json:"turn_id,omitempty"`
	Environment string `json:"environment,omitempty"`
	Platform    string `json:"platform,omitempty"`
}

// A Disposition is what a Guardian says about a step.
type Disposition string

// The dispositions.
const (
	Allow  Disposition = "allow"
	Deny   Disposition = "deny"
	Modify Disposition = "modify"
	Ask    Disposition = "ask"
	Defer  Disposition = "defer"
)

// Permits reports whether the standard lets a method be answered so.
func Permits(method string, d Disposition) bool {
	if inner, _ := UnwrapMCP(method); inner != "" || method == ToolCallRequest {
		return d == Allow || d == Deny || d == Modify || d == Ask || d == Defer
	}
	switch method {
	case AgentTrigger, UserMessage, AgentResponse, KnowledgeRetrieval, MemoryContextRetrieval, MemoryStore, ToolCallResult:
		return d == Allow || d == Deny || d == Modify
	case PostCompact:
		return d == Allow || d == Modify
	case SubagentStop, SkillUnload, TurnEnd, SessionEnd, Ping:
		return d == Allow
	}
	return d == Allow || d == Deny
}

// A Decision is a Guardian's answer to a step.
type Decision struct {
	Type             string            `json:"type"`
	Version          string            `json:"acs_version"`
	RequestID        string            `json:"request_id"`
	Disposition      Disposition       `json:"decision"`
	Reasoning        string            `json:"reasoning,omitempty"`
	ReasonCodes      []string          `json:"reason_codes,omitzero"`
	PolicyReferences []PolicyReference `json:"policy_references,omitzero"`
	PolicyData       rawjson.Value     `json:"policy_data,omitzero"`
	CitedProvenance  []string          `json:"cited_provenance_ids,omitzero"`
	Modifications    *Modifications    `json:"modifications,omitzero"`
	Ask              *AskDetails       `json:"ask_details,omitzero"`
	Defer            *DeferDetails     `json:"defer_details,omitzero"`
	ChainHash        string            `json:"chain_hash,omitempty"`
	Metadata         Evaluation        `json:"metadata,omitzero"`
	// Payload is the answer to a ping.
	Payload rawjson.Value `json:"payload,omitzero"`
}

// A PolicyReference names a rule behind a decision.
type PolicyReference struct {
	PolicyID      string `json:"policy_id,omitempty"`
	PolicyVersion string `json:"policy_version,omitempty"`
	PolicyName    string `json:"policy_name,omitempty"`
	RuleID        string `json:"rule_id,omitempty"`
}

// An Evaluation says how a decision was reached.
type Evaluation struct {
	Evaluator    call.Layer `json:"evaluator,omitempty"`
	Version      string     `json:"evaluator_version,omitempty"`
	Milliseconds int64      `json:"evaluation_duration_ms"`
	ModelID      string     `json:"model_id,omitempty"`
	Confidence   *float64   `json:"confidence,omitzero"`
}

// AskDetails describe a step that waits for an approver. Once they have answered, the client
// sends the step again.
type AskDetails struct {
	Approver           Approver         `json:"approver"`
	Question           string           `json:"question"`
	Context            string           `json:"context,omitempty"`
	TimeoutSeconds     int64            `json:"timeout_seconds"`
	TimeoutDisposition Disposition      `json:"timeout_disposition,omitempty"`
	IntentExtension    *IntentExtension `json:"intent_extension,omitzero"`
}

// An Approver is who answers an ask.
type Approver struct {
	Type     string `json:"type"`
	ID       string `json:"id"`
	Endpoint string `json:"endpoint,omitempty"`
}

// An IntentExtension is what an approval would add to the session's [Intent].
type IntentExtension struct {
	Capabilities []Capability `json:"capabilities"`
	Scope        string       `json:"scope"`
}

// DeferDetails describe a step that has no verdict yet.
type DeferDetails struct {
	Reason              string      `json:"reason"`
	ResolutionMethod    string      `json:"resolution_method"`
	TimeoutMilliseconds int64       `json:"resolution_timeout_ms"`
	TimeoutDecision     Disposition `json:"timeout_decision,omitempty"`
}

// The codes of an [Error].
const (
	CodeParse              = -32700
	CodeInvalidRequest     = -32600
	CodeMethodNotFound     = -32601
	CodeInvalidParams      = -32602
	CodeInternal           = -32603
	CodeSessionRefused     = -32000
	CodeUnsupportedVersion = -32001
	CodeProvenanceRequired = -32002
	CodeNotNegotiated      = -32003
	CodeSignatureInvalid   = -32004
	CodeReplay             = -32005
	CodeOutOfWindow        = -32006
)

// An Error is a Guardian's refusal of a request.
type Error struct {
	Code    int       `json:"code"`
	Message string    `json:"message"`
	Data    ErrorData `json:"data,omitzero"`
}

// ErrorData are the details that the standard names.
type ErrorData struct {
	Reason            string   `json:"reason,omitempty"`
	Message           string   `json:"message,omitempty"`
	Method            string   `json:"method,omitempty"`
	SupportedVersions []string `json:"supported_versions,omitzero"`
	SkewMilliseconds  int64    `json:"skew_window_ms,omitzero"`
}

func (e *Error) Error() string { return fmt.Sprintf("%s (ACS error %d)", e.Message, e.Code) }
