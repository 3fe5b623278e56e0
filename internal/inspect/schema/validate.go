package schema

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/rawjson"
)

// A schema may be applied this often to one call: far more than any honest one needs.
const (
	baseSteps    = 100_000
	stepsPerByte = 16
)

// Validate returns the first way in which the arguments break the schema, or nothing. Absent
// arguments are an empty object. A finding names the field, and never quotes its value.
func (s *Schema) Validate(arguments rawjson.Value) []call.Finding {
	if arguments.Kind() <= rawjson.Null {
		arguments = rawjson.MustParse("{}")
	}
	w := walk{steps: baseSteps + stepsPerByte*len(arguments.Raw())}
	f := w.check(s.root, arguments, nil)
	if w.steps < 0 {
		f = fault{at: arguments, keyword: "limit"}
	}
	if f.passed() {
		return nil
	}
	return []call.Finding{f.finding(arguments)}
}

// A fault is a keyword that a value breaks. It is put into words only if it is the one reported.
type fault struct {
	at      rawjson.Value
	keyword string
	operand rawjson.Value
	types   []string
	missing string
}

func (f fault) passed() bool { return f.keyword == "" }

type walk struct {
	steps int
	// guesses counts the partly compiled schemas met, whose acceptance proves nothing.
	guesses int
}

// evaluated holds the members or elements that some subschema has spoken for. It is nil unless
// an "unevaluated" keyword wants to know.
type evaluated map[rawjson.Value]bool

func (e evaluated) add(v rawjson.Value) {
	if e != nil {
		e[v] = true
	}
}

func (w *walk) check(n *node, v rawjson.Value, seen evaluated) (f fault) {
	if n == nil {
		return f
	}
	if w.steps--; w.steps < 0 || n.never {
		return fault{at: v, keyword: "false"}
	}
	if n.partial {
		w.guesses++
	}
	if f = n.checkValue(v); !f.passed() {
		return f
	}
	var own evaluated
	if seen != nil || n.unevaluatedProperties != nil || n.unevaluatedItems != nil {
		own = evaluated{}
	}
	guesses := w.guesses
	switch v.Kind() {
	case rawjson.Object:
		f = w.object(n, v, own)
	case rawjson.Array:
		f = w.array(n, v, own)
	}
	if f.passed() {
		f = w.combinations(n, v, own)
	}
	if f.passed() && own != nil && guesses == w.guesses {
		f = w.leftovers(n, v, own)
	}
	if f.passed() && own != nil {
		for part := range own {
			seen.add(part)
		}
	}
	return f
}

func (n *node) checkValue(v rawjson.Value) fault {
	if !n.allowsType(v) {
		return fault{at: v, keyword: "type", types: n.types}
	}
	for i := range n.bounds {
		if b := &n.bounds[i]; v.Kind() == rawjson.Number && !b.holds(v) {
			return fault{at: v, keyword: b.keyword, operand: b.operand}
		}
	}
	for i := range n.assertions {
		if a := &n.assertions[i]; !a.holds(v) {
			return fault{at: v, keyword: a.keyword, operand: a.operand}
		}
	}
	return fault{}
}

func (w *walk) object(n *node, v rawjson.Value, seen evaluated) fault {
	for _, name := range n.required {
		if !v.Get(name).Exists() {
			return fault{at: v, keyword: "required", missing: name}
		}
	}
	for name, value := range v.Members() {
		if f := w.member(n, name, value, seen); !f.passed() {
			return f
		}
	}
	for _, d := range n.dependents {
		if v.Get(d.on).Exists() {
			if f := w.check(d.node, v, seen); !f.passed() {
				return f
			}
		}
	}
	return fault{}
}

func (w *walk) member(n *node, name, value rawjson.Value, seen evaluated) fault {
	if !w.check(n.names, name, nil).passed() {
		return fault{at: value, keyword: "propertyNames"}
	}
	var scratch []byte
	key := name.TextBytes(&scratch)
	declared, known := n.properties[string(key)]
	f := w.check(declared, value, nil)
	for _, p := range n.patterns {
		if f.passed() && p.pattern.Match(key) {
			known, f = true, w.check(p.node, value, nil)
		}
	}
	if !known && n.additional != nil {
		known, f = true, w.check(n.additional, value, nil)
	}
	if known {
		seen.add(value)
	}
	return f
}

func (w *walk) array(n *node, v rawjson.Value, seen evaluated) fault {
	var i, matches int64
	guesses := w.guesses
	for element := range v.Elements() {
		schema := n.items
		if i < int64(len(n.prefix)) {
			schema = n.prefix[i]
		}
		if f := w.check(schema, element, nil); !f.passed() {
			return f
		}
		contained := n.contains != nil && w.check(n.contains, element, nil).passed()
		if contained {
			matches++
		}
		if contained || schema != nil {
			seen.add(element)
		}
		i++
	}
	if n.contains != nil && (matches < n.minContains || n.maxContains >= 0 && matches > n.maxContains && guesses == w.guesses) {
		return fault{at: v, keyword: "contains"}
	}
	return fault{}
}

func (w *walk) combinations(n *node, v rawjson.Value, seen evaluated) fault {
	for _, part := range n.allOf {
		if f := w.check(part, v, seen); !f.passed() {
			return f
		}
	}
	if f := w.alternatives("anyOf", n.anyOf, v, seen); !f.passed() {
		return f
	}
	if f := w.alternatives("oneOf", n.oneOf, v, seen); !f.passed() {
		return f
	}
	guesses := w.guesses
	if n.not != nil && w.check(n.not, v, nil).passed() && guesses == w.guesses {
		return fault{at: v, keyword: "not"}
	}
	guesses = w.guesses
	switch {
	case n.condition == nil:
	case !w.check(n.condition, v, seen).passed():
		return w.check(n.otherwise, v, seen)
	case guesses == w.guesses:
		return w.check(n.then, v, seen)
	}
	return fault{}
}

func (w *walk) alternatives(keyword string, choices []*node, v rawjson.Value, seen evaluated) fault {
	var nearest fault
	matches, near, guesses := 0, 0, w.guesses
	for _, choice := range choices {
		switch f := w.check(choice, v, seen); {
		case f.passed() && keyword == "anyOf" && seen == nil:
			return f
		case f.passed():
			matches++
		case f.keyword != "type" || f.at != v:
			nearest, near = f, near+1
		}
	}
	switch {
	case len(choices) == 0, matches == 1, matches > 1 && (keyword == "anyOf" || guesses != w.guesses):
		return fault{}
	case matches == 0 && near == 1: // only one choice is of the right type, so its fault is the one to fix
		return nearest
	}
	return fault{at: v, keyword: keyword}
}

func (w *walk) leftovers(n *node, v rawjson.Value, seen evaluated) (f fault) {
	check := func(schema *node, part rawjson.Value) {
		if f.passed() && schema != nil && !seen[part] {
			f, seen[part] = w.check(schema, part, nil), true
		}
	}
	for _, value := range v.Members() {
		check(n.unevaluatedProperties, value)
	}
	for element := range v.Elements() {
		check(n.unevaluatedItems, element)
	}
	return f
}

// maxQuoted bounds a field's name, and a keyword's operand, in a finding.
const maxQuoted = 160

func (f fault) finding(arguments rawjson.Value) call.Finding {
	pointer := jsontext.Pointer(arguments.PointerTo(f.at))
	if f.keyword == "required" {
		pointer = pointer.AppendToken(f.missing)
	}
	// A member's name is the caller's text too, and may be a secret.
	var safe jsontext.Pointer
	for token := range pointer.Tokens() {
		safe = safe.AppendToken(quotable(token))
	}
	subject := "the arguments"
	if safe != "" {
		subject = fmt.Sprintf("the argument %q", safe[1:])
	}
	return call.Finding{Kind: call.BadSchema, Name: f.keyword, Pointer: string(safe), Detail: subject + " " + f.complaint()}
}

func quotable(text string) string {
	if len(secrets.Find([]byte(text))) > 0 {
		return "(a secret)"
	}
	return terminal.Cut(text, maxQuoted)
}

func (f fault) complaint() string {
	switch f.keyword {
	case "limit":
		return "cannot be checked: the tool's schema takes too many steps"
	case "required":
		return "is required"
	case "false":
		return "is not one that the tool takes"
	case "type":
		return "must be of type " + strings.Join(f.types, " or ") + ", not " + typeName(f.at)
	case "enum":
		return "must be one of " + quotable(string(f.operand.AppendCanonical(nil)))
	case "anyOf":
		return "must have one of the forms that the schema allows"
	case "oneOf":
		return "must have exactly one of the forms that the schema allows"
	}
	return strings.TrimSpace("must satisfy the schema's " + f.keyword + " " + quotable(f.operand.String()))
}
