package acs

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// Modifications are a Guardian's edits: either Content alone, or redactions and overrides that
// do not overlap.
type Modifications struct {
	// Content replaces the step's one main text.
	Content    *string     `json:"modified_content,omitzero"`
	Redactions []Redaction `json:"redactions,omitzero"`
	// Overrides are new values for arguments, by name.
	Overrides map[string]rawjson.Value `json:"parameter_overrides,omitzero"`
	// Layers names the author of each override. A missing label means unknown.
	Layers map[string]call.Layer `json:"parameter_override_layers,omitzero"`
}

// A Redaction replaces the whole value at a JSON Pointer into the payload.
type Redaction struct {
	Path        string     `json:"path"`
	Replacement *string    `json:"replacement,omitzero"`
	Layer       call.Layer `json:"layer,omitempty"`
}

// Text returns the replacement, or the standard's default.
func (r *Redaction) Text() string {
	if r.Replacement == nil {
		return "[REDACTED]"
	}
	return *r.Replacement
}

// argumentsAt returns where a method's payload keeps its arguments.
func argumentsAt(method string) jsontext.Pointer {
	if inner, _ := UnwrapMCP(method); inner != "" {
		return "/params/arguments"
	}
	return "/arguments"
}

// Check returns an error unless the edits are well composed. A client must deny those that are not.
func (m *Modifications) Check(method string) error {
	structured := m.Redactions != nil || m.Overrides != nil
	if (m.Content != nil) == structured {
		return errors.New("modifications must hold either modified_content, or redactions and overrides")
	}
	var targets []string
	for name := range m.Overrides {
		targets = append(targets, string(argumentsAt(method).AppendToken(name))+"/")
	}
	for _, r := range m.Redactions {
		if !jsontext.Pointer(r.Path).IsValid() {
			return fmt.Errorf("the redaction path %.100q is not a JSON Pointer", r.Path)
		}
		targets = append(targets, r.Path+"/")
	}
	slices.Sort(targets) // whatever lies below a target now follows it directly
	for i := 1; i < len(targets); i++ {
		if strings.HasPrefix(targets[i], targets[i-1]) {
			return fmt.Errorf("two edits overlap at %.100q", strings.TrimSuffix(targets[i-1], "/"))
		}
	}
	for name := range m.Layers {
		if _, ok := m.Overrides[name]; !ok {
			return fmt.Errorf("%.100q has a layer and no override", name)
		}
	}
	return nil
}

// Apply returns the payload with the edits made. An override of an absent argument adds it, and
// raw_command follows the argument that it repeated.
func (m *Modifications) Apply(method string, payload rawjson.Value) (rawjson.Value, error) {
	if err := m.Check(method); err != nil {
		return rawjson.Value{}, err
	}
	edits, err := m.overrideEdits(method, payload)
	if err != nil {
		return rawjson.Value{}, err
	}
	if m.Content != nil {
		target := MainText(method, payload)
		if !target.Exists() {
			return rawjson.Value{}, errors.New("this step has no single text for modified_content to replace")
		}
		edits = append(edits, rawjson.Replace(target, rawjson.AppendQuote(nil, *m.Content)))
	}
	for _, r := range m.Redactions {
		target := payload.At(r.Path)
		if !target.Exists() || identifies(method, r.Path) {
			return rawjson.Value{}, fmt.Errorf("there is nothing to redact at %.100q", r.Path)
		}
		edits = append(edits, rawjson.Replace(target, rawjson.AppendQuote(nil, r.Text())))
	}
	edited, err := payload.Edited(edits...)
	if err == nil && method == ToolCallRequest {
		if _, err = BareArguments(edited); err != nil || edited.Get("arguments").Kind() != rawjson.Object {
			err = errors.New("a redaction takes away an argument, and not only its value")
		}
	}
	return edited, err
}

// identifies reports whether a path touches what says which call this is.
func identifies(method, path string) bool {
	if inner, _ := UnwrapMCP(method); inner != "" {
		return slices.Contains([]string{"", "/jsonrpc", "/id", "/method", "/params", "/params/name"}, path)
	}
	return path == "" || path == "/tool" || path == "/tool/name"
}

func (m *Modifications) overrideEdits(method string, payload rawjson.Value) (edits []rawjson.Edit, err error) {
	if len(m.Overrides) == 0 {
		return nil, nil
	}
	arguments := payload.At(string(argumentsAt(method)))
	if params := payload.Get("params"); !arguments.Exists() && params.Get("name").Exists() {
		all, err := rawjson.From(m.Overrides)
		return []rawjson.Edit{rawjson.Set(params, "arguments", all.Raw())}, err
	} else if arguments.Kind() != rawjson.Object {
		return nil, errors.New("this step has no arguments to override")
	}
	command := payload.Get("raw_command")
	for _, name := range slices.Sorted(maps.Keys(m.Overrides)) {
		value, _ := m.Overrides[name].MarshalJSON()
		if method != ToolCallRequest {
			edits = append(edits, rawjson.Set(arguments, name, value))
			continue
		}
		// The old provenance goes: it does not describe the new value.
		edits = append(edits, rawjson.Set(arguments, name, fmt.Appendf(nil, `{"value":%s}`, value)))
		if command.Exists() && (name == "command" || arguments.Get(name, "value").Is(command.Text())) {
			edits = append(edits, rawjson.Replace(command, value))
		}
	}
	return edits, nil
}

// MainText returns the value that modified_content replaces, if the step has exactly one.
func MainText(method string, payload rawjson.Value) rawjson.Value {
	var items rawjson.Value
	switch method {
	case MemoryStore:
		return payload.Get("content", "value")
	case PostCompact:
		return payload.Get("summary", "value")
	case UserMessage, AgentResponse:
		items = payload.Get("content")
	case ToolCallResult:
		items = payload.Get("outputs")
	case KnowledgeRetrieval, MemoryContextRetrieval:
		items = payload.Get("results")
	}
	if items.Len() != 1 {
		return rawjson.Value{}
	}
	return items.Index(0).Get("value")
}
