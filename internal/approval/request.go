// Package approval keeps the queue of held calls, and the answers that people give.
//
// An approval covers one exact call, expires, and is spent once. Nothing here takes a lock:
// every step that may happen only once is the creation of a record, which one caller wins.
package approval

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/rawjson"
)

// A Request is a held call as the approver sees it: as it will run, with its secrets masked.
type Request struct {
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	// Scene.Caller is the maker.
	call.Scene

	Kind      call.Kind     `json:"tool_kind"`
	Server    string        `json:"server,omitempty"`
	Source    string        `json:"source,omitempty"`
	Tool      string        `json:"tool"`
	Operation string        `json:"operation,omitempty"`
	Pin       string        `json:"pin,omitempty"`
	Arguments rawjson.Value `json:"arguments"`
	// Command is the command line, where it is not one of the arguments.
	Command   string                   `json:"command,omitempty"`
	Overrides map[string]call.Override `json:"overrides,omitempty"`
	Actions   []call.Action            `json:"actions"`
	// Rulings are the asks that hold the call.
	Rulings []call.Ruling `json:"rulings"`
	// Change is the difference between the tool's pin and what its server offers now.
	Change       string `json:"change,omitempty"`
	SecondPerson bool   `json:"second_person,omitzero"`
	// Digest is keyed, and covers the caller, server, pin and unmasked arguments.
	// Effect also covers the paths and hosts that those resolved to.
	Digest string `json:"digest"`
	Effect string `json:"effect"`
}

// Name returns the tool's name, behind its server's if it has one.
func (r *Request) Name() string { return call.FullName(r.Server, r.Tool) }

// Rules returns the ids of the rules that hold the call.
func (r *Request) Rules() []string { return call.RuleIDs(r.Rulings) }

// Hash is what a checker signs. It covers everything that they were shown.
func (r *Request) Hash() (string, error) {
	value, err := rawjson.From(r)
	sum := sha256.Sum256(value.AppendCanonical(nil))
	return hex.EncodeToString(sum[:]), err
}

// covers reports whether the approver was told of every reason why the call is held now.
func (r *Request) covers(now *Request) bool {
	shown := r.Rules()
	unseen := func(rule string) bool { return !slices.Contains(shown, rule) }
	return (r.SecondPerson || !now.SecondPerson) && !slices.ContainsFunc(now.Rules(), unseen)
}

// Prompt tells the approver what will run, what it means and why it was held. Text from the call
// never starts a line and has its control characters spelled out, so it cannot imitate or hide one.
func (r *Request) Prompt() string {
	var out strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&out, "%-10s%s\n", label, terminal.Line(fmt.Sprintf(format, args...)))
	}
	line("Call", "%s (%s)", strings.TrimSpace(r.Name()+" "+r.Operation), r.Kind)
	if r.Source != "" {
		line("Server", "%s", r.Source)
	}
	line("By", "%s", strings.Join(slices.DeleteFunc([]string{r.Caller, r.Harness, r.Workspace}, isEmpty), ", "))
	for name, value := range r.Arguments.Members() {
		author := ""
		if override, ok := r.Overrides[name.Text()]; ok {
			author = fmt.Sprintf(" (rewritten by the %s layer)", override.Layer)
		}
		line("Argument", "%s%s = %s", name, author, compact(value))
	}
	if r.Arguments.Exists() && r.Arguments.Kind() != rawjson.Object {
		line("Arguments", "%s", compact(r.Arguments))
	}
	if r.Command != "" {
		line("Command", "%s", r.Command)
	}
	for _, action := range r.Actions {
		line("Means", "%s %s", action.Capability, action.Resource)
	}
	for _, ruling := range call.DistinctRulings(r.Rulings) {
		line("Held by", "%s: %s", ruling.Rule, ruling.Reason)
	}
	for text := range strings.Lines(r.Change) {
		line("Changed", "%s", strings.TrimSuffix(text, "\n"))
	}
	if r.SecondPerson {
		line("Needs", "a second person")
	}
	return out.String()
}

func isEmpty(s string) bool { return s == "" }

func compact(v rawjson.Value) string {
	text := jsontext.Value(v.String())
	_ = text.Compact() // it was parsed before, so it is valid
	return string(text)
}
