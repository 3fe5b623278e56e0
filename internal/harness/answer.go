package harness

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// A Reply is toolgate's say on a call that has not run. No reply grants a permission: where
// toolgate has no objection, the harness's own checks still follow.
type Reply struct {
	// Verdict may be [call.Ask] only if the call's HarnessAsks is set.
	Verdict call.Verdict
	Reason  string
	// Arguments, if present, replace the call's own. The event's CanRewrite must be set.
	Arguments rawjson.Value
}

// decision is the verdict as the harnesses spell it, and empty for a call that may go on.
func (r Reply) decision() string {
	if r.Verdict.Runs() {
		return ""
	}
	return string(r.Verdict)
}

// NoOpinion returns the output that leaves everything to the harness.
func (e *Event) NoOpinion() []byte { return []byte(e.dialect.neutral) }

// Answer returns the output for an event at the stage [Before].
func (e *Event) Answer(r Reply) []byte {
	if r.Verdict == call.Deny {
		r.Arguments = rawjson.Value{}
	}
	if r.Verdict.Runs() && !r.Arguments.Exists() {
		return e.NoOpinion()
	}
	return e.encode(e.dialect.before(r))
}

// Warn is [Event.NoOpinion] with a message for the person, where the harness can show one.
func (e *Event) Warn(message string) []byte {
	if !e.dialect.warns {
		return e.NoOpinion()
	}
	return []byte(`{"systemMessage":` + quote(message) + "}\n")
}

// Replace returns the output that puts masked content in the result's place, if the harness allows.
func (e *Event) Replace(content rawjson.Value) []byte {
	if e.Call.CannotMask {
		return e.NoOpinion()
	}
	return e.encode(e.dialect.after(e, content, ""))
}

// Withhold returns the output that keeps the result from the model, or, where the harness does
// not allow that, adds the reason to it.
func (e *Event) Withhold(reason string) []byte {
	return e.encode(e.dialect.after(e, rawjson.Value{}, reason))
}

func (e *Event) encode(answer any) []byte {
	if answer == nil {
		return e.NoOpinion()
	}
	out, err := json.Marshal(answer, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err) // answers hold only strings and parsed JSON
	}
	return append(out, '\n')
}

// Stops reports whether a hook's output keeps the call from running unprompted.
func Stops(output []byte) bool {
	answer, _ := rawjson.Parse(output)
	verdict := firstText(answer, "permission", "permissionDecision", "decision") +
		answer.Get("hookSpecificOutput", "permissionDecision").Text()
	return verdict == "deny" || verdict == "ask"
}

// specific is the answer that Claude Code defined and others took up.
type specific struct {
	Output specificOutput `json:"hookSpecificOutput"`
}

type specificOutput struct {
	Event         string        `json:"hookEventName"`
	Decision      string        `json:"permissionDecision,omitempty"`
	Reason        string        `json:"permissionDecisionReason,omitempty"`
	UpdatedInput  rawjson.Value `json:"updatedInput,omitzero"`
	ToolInput     rawjson.Value `json:"tool_input,omitzero"`
	UpdatedOutput rawjson.Value `json:"updatedToolOutput,omitzero"`
	Context       string        `json:"additionalContext,omitempty"`
}

func specificAnswer(r Reply) any {
	return specific{specificOutput{Event: "PreToolUse", Decision: r.decision(), Reason: r.Reason, UpdatedInput: r.Arguments}}
}

// blocking is the answer that stops a call or a result with a reason.
type blocking struct {
	Decision string `json:"decision"`
	Reason   string `json:"reason"`
}

// inPlaceOfResult is the text for a harness that can replace a result only by reporting it blocked.
func inPlaceOfResult(content rawjson.Value, withheld string) string {
	if withheld != "" {
		return withheld
	}
	return "The tool ran. This is its result, with parts masked by toolgate:\n" + plainText(content)
}

// plainText gives a result as the model would have read it.
func plainText(content rawjson.Value) string {
	if content.Kind() == rawjson.String {
		return content.Text()
	}
	var parts []string
	blocks := content
	if content.Kind() == rawjson.Object {
		blocks = content.Get("content")
	}
	for block := range blocks.Elements() {
		if text := block.Get("text"); text.Exists() {
			parts = append(parts, text.Text())
		} else {
			parts = append(parts, block.String())
		}
	}
	if len(parts) == 0 || content.Get("structuredContent").Exists() {
		return content.String()
	}
	return strings.Join(parts, "\n")
}

func quote(text string) string { return string(rawjson.AppendQuote(nil, text)) }

func textBlocks(text string) string { return `[{"type":"text","text":` + quote(text) + `}]` }
