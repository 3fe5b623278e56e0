package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/rawjson"
)

// The types of entry that this package writes or treats specially. An [Event] may have any other.
const (
	TypeDecision = "decision"
	TypeOutcome  = "outcome"
	TypeApproval = "approval"
	TypePrune    = "prune"
	TypeRedact   = "redact"
	TypeGap      = "gap"
)

// NotRun is the status of a call that was denied, or held in the queue.
const NotRun call.Status = "not-run"

// An Entry is one line of the ledger.
type Entry struct {
	Head
	Content

	// Erased says that the content has been redacted.
	Erased bool `json:"erased,omitzero"`
	// Outcome is a decision's outcome, where one was recorded.
	Outcome *Entry `json:"outcome,omitzero"`
	// Earlier holds the outcomes before the last, which record findings in a streamed result.
	Earlier []*Entry `json:"earlier_outcomes,omitempty"`
}

// Head is the part of an entry that stays when it is redacted.
type Head struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	Type string    `json:"type"`
	// Ref is an outcome's decision, and the ticket of a decision, proposal or approval.
	Ref string `json:"ref,omitempty"`

	// Decision is the verdict on a call, and Review that on a result, unless it was a plain allow.
	Decision call.Verdict `json:"decision,omitempty"`
	Review   call.Verdict `json:"review,omitempty"`
	Rules    []string     `json:"rules,omitzero"`
	// Observed is the verdict that observe mode held back, and ObservedRules the rules behind it.
	Observed      call.Verdict `json:"observed,omitempty"`
	ObservedRules []string     `json:"observed_rules,omitempty"`
	Policy        string       `json:"policy,omitempty"`
	Layers        []Authorship `json:"layers,omitempty"`
	// Status is how the call ended. A decision takes it from its outcome when it is read.
	Status call.Status `json:"status,omitempty"`

	Kind      call.Kind `json:"tool_kind,omitempty"`
	Server    string    `json:"server,omitempty"`
	Tool      string    `json:"tool,omitempty"`
	Operation string    `json:"operation,omitempty"`
	CallID    string    `json:"call_id,omitempty"`
	Caller    string    `json:"caller,omitempty"`
	Host      string    `json:"host,omitempty"`
	Harness   string    `json:"harness,omitempty"`
	Session   string    `json:"session,omitempty"`
	Workspace string    `json:"workspace,omitempty"`
	Version   string    `json:"version,omitempty"`

	// Removed is what a prune or a redaction took away.
	Removed []Removal `json:"removed,omitempty"`
	Hash    string    `json:"hash,omitempty"`
}

// Content is the part of an entry that can be erased.
type Content struct {
	// Arguments are as the agent sent them, with secrets masked. If Cut names them, they are a [Digest].
	Arguments rawjson.Value            `json:"arguments,omitzero"`
	Overrides map[string]call.Override `json:"overrides,omitempty"`
	Command   string                   `json:"command,omitempty"`
	Dialect   call.Dialect             `json:"dialect,omitempty"`
	Cwd       string                   `json:"cwd,omitempty"`
	Remote    bool                     `json:"remote,omitzero"`
	Groups    []string                 `json:"groups,omitempty"`
	Source    string                   `json:"source,omitempty"`
	Pin       string                   `json:"pin,omitempty"`
	Origins   map[string]call.Origin   `json:"origins,omitempty"`
	Handoff   *call.Handoff            `json:"handoff,omitzero"`
	Actions   []call.Action            `json:"actions,omitempty"`

	Reason   string            `json:"reason,omitempty"`
	Rulings  []call.Ruling     `json:"rulings,omitempty"`
	Findings []call.Finding    `json:"findings,omitempty"`
	Ticket   *call.Ticket      `json:"ticket,omitzero"`
	Approval *call.Approval    `json:"approval,omitzero"`
	Model    *call.ModelAnswer `json:"model,omitzero"`
	Snapshot string            `json:"snapshot,omitempty"`

	Result *Digest       `json:"result,omitzero"`
	Stamp  rawjson.Value `json:"stamp,omitzero"`

	Summary string        `json:"summary,omitempty"`
	Detail  rawjson.Value `json:"detail,omitzero"`

	// Cut names the members that were too large to keep whole.
	Cut []string `json:"cut,omitempty"`
}

// An Authorship says which layer rewrote an argument.
type Authorship struct {
	Argument string     `json:"argument"`
	Layer    call.Layer `json:"layer"`
}

// A Digest stands for something that is not kept whole.
type Digest struct {
	Head   string `json:"head,omitempty"`
	Length int    `json:"length"`
	SHA256 string `json:"sha256"`
}

// A Removal is one stream's part in a prune or a redaction.
type Removal struct {
	Stream string `json:"stream"`
	// After is the last entry that had been pruned before, and Through the last that is pruned now.
	After   store.Link `json:"after,omitzero"`
	Through store.Link `json:"through,omitzero"`
	// Spans are the entries whose content was erased.
	Spans []store.Span `json:"spans,omitempty"`
}

func decode(text []byte) (*Entry, error) {
	var line store.Line
	if !line.Parse(text) {
		return nil, errors.New("a line of the ledger is no entry: run `toolgate ledger verify`")
	}
	e := &Entry{Erased: line.Erased()}
	if err := json.Unmarshal(text, e, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)); err != nil {
		return nil, fmt.Errorf("entry %s is damaged: run `toolgate ledger verify`", store.ID(string(line.Stream), line.Seq))
	}
	return e, nil
}

// timeOf returns an entry's time as text, which sorts as the time does, without parsing its head.
func timeOf(line *store.Line) []byte {
	return line.Head[min(len(line.Head), len(timeKey)):min(len(line.Head), len(timeKey+timeLayout))]
}

func typeOf(line *store.Line) []byte {
	rest := line.Head[min(len(line.Head), len(timeKey+timeLayout+typeKey)):]
	return rest[:max(0, bytes.IndexByte(rest, '"'))]
}
