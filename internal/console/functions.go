package console

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/internal/version"
	"github.com/toolgate/toolgate/rawjson"
)

func functions() template.FuncMap {
	return template.FuncMap{
		"version": version.String, "distinct": call.DistinctRulings, "cut": terminal.Cut, "join": strings.Join,
		"number": number, "count": count, "digest": shortDigest, "verdict": verdictWord, "status": statusWord, "author": authorOf,
		"moment": moment, "toolOf": toolOf, "gist": gist, "arguments": argumentsOf, "members": membersOf, "sentence": sentence,
	}
}

// sentence makes one of an error's text.
func sentence(text string) string {
	if first, _, _ := strings.Cut(text, " "); first != "" && !strings.ContainsAny(first, "/@._") && text[0] >= 'a' && text[0] <= 'z' {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if strings.HasSuffix(text, "?") {
		return text
	}
	return strings.TrimSuffix(text, ".") + "."
}

// number groups the digits of any kind of integer.
func number(n any) string {
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func count(n any, one, several string) string {
	if digits := number(n); digits != "1" {
		return digits + " " + several
	}
	return "1 " + one
}

func shortDigest(digest string) string {
	digest = strings.TrimPrefix(digest, "sha256:")
	return digest[:min(len(digest), 12)]
}

func verdictWord(v call.Verdict) string {
	return map[call.Verdict]string{call.Allow: "Allowed", call.Modify: "Modified", call.Ask: "Held", call.Deny: "Denied"}[v]
}

func statusWord(s call.Status) string {
	return map[call.Status]string{
		call.Succeeded: "succeeded", call.Failed: "failed", call.Cancelled: "was cancelled", call.TimedOut: "timed out",
		call.Lost: "has no recorded outcome", ledger.NotRun: "did not run",
	}[s]
}

func authorOf(layer call.Layer) string {
	return map[call.Layer]string{call.Deterministic: "a rule", call.Agent: "a model", call.Composite: "a rule and a model"}[layer]
}

// moment writes a time in UTC. The page's script respells it in the reader's zone and in this style.
func moment(at time.Time, style string) template.HTML {
	at = at.UTC()
	return template.HTML(`<time datetime="` + at.Format("2006-01-02T15:04:05.000Z") + `" data-style="` + template.HTMLEscapeString(style) + `">` + at.Format("Jan 2 15:04:05 MST") + `</time>`)
}

func toolOf(e *ledger.Entry) string { return call.FullName(e.Server, cmp.Or(e.Tool, e.Operation)) }

// gist says in a line what a call was about.
func gist(e *ledger.Entry) string {
	const longest = 140
	if e.Erased {
		return "(redacted)"
	}
	text := cmp.Or(e.Summary, e.Command, e.Arguments.Get("command").Text())
	if text != "" {
		return terminal.Cut(text, longest)
	}
	for name, value := range e.Arguments.Members() {
		if text += name.Text() + ": " + cmp.Or(value.Text(), value.String()) + ", "; len(text) > 4*longest {
			break
		}
	}
	return terminal.Cut(strings.TrimSuffix(text, ", "), longest)
}

// An argument is one named value, laid out for reading.
type argument struct {
	Name, Value string
	IsText      bool
	// Layer wrote the value, in place of Was.
	Layer call.Layer
	Was   string
}

// Hidden says how much there is of a value too long for its box, so that no one approves only its top.
func (a argument) Hidden() string {
	if lines := strings.Count(a.Value, "\n") + 1; lines > 10 || len(a.Value) > 300 {
		return count(lines, "line", "lines") + ", " + count(len(a.Value), "byte", "bytes")
	}
	return ""
}

func readable(v rawjson.Value) string {
	if v.Kind() == rawjson.String {
		return cmp.Or(v.Text(), `""`)
	}
	text := jsontext.Value(v.String())
	if _ = text.Compact(); len(text) > 60 { // it was parsed before, so it is valid
		_ = text.Indent(jsontext.WithIndent("  "))
	}
	return string(text)
}

func membersOf(v rawjson.Value) []argument { return argumentsOf(v, nil) }

// argumentsOf lists arguments as they will run, whether or not the overrides have been applied yet.
func argumentsOf(arguments rawjson.Value, overrides map[string]call.Override) (list []argument) {
	add := func(name string, value rawjson.Value) {
		a := argument{Name: name, Value: readable(value), IsText: value.Kind() == rawjson.String}
		if override, ok := overrides[name]; ok {
			a.Was, a.Value, a.IsText, a.Layer = a.Value, readable(override.Value), override.Value.Kind() == rawjson.String, override.Layer
		}
		if a.Was == a.Value {
			a.Was = ""
		}
		list = append(list, a)
	}
	if arguments.Exists() && arguments.Kind() != rawjson.Object {
		add("(all)", arguments)
	}
	for name, value := range arguments.Members() {
		add(name.Text(), value)
	}
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		if !arguments.Get(name).Exists() {
			add(name, rawjson.Value{})
		}
	}
	return list
}

// A query is a page's own parameters, from which its links are made.
type query struct {
	path   string
	values url.Values
}

// Get returns a parameter.
func (q query) Get(name string) string { return q.values.Get(name) }

// With returns the page's address from the start, with these names and values set. An empty value removes.
func (q query) With(pairs ...any) string {
	values := url.Values{}
	for name := range q.values {
		if name != "after" {
			values.Set(name, q.Get(name))
		}
	}
	for pair := range slices.Chunk(pairs, 2) {
		values.Set(fmt.Sprint(pair[0]), fmt.Sprint(pair[1]))
	}
	maps.DeleteFunc(values, func(_ string, value []string) bool { return value[0] == "" })
	return strings.TrimSuffix(q.path+"?"+values.Encode(), "?")
}
