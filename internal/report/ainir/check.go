// Package ainir is the semantic preflight: it judges one proposed tools/call against a reviewed
// profile, in the files, digests and check codes of AiNIR.
//
// A descriptor, a call and a transport make an [Envelope]. A host's statement is bound to that as
// a [Context], and [Profile.Assess] weighs the three. Nothing here opens a connection, reads the
// clock or looks at the workspace.
//
// The wording of findings and of each check's "expected" is part of the format: digests cover it.
package ainir

import (
	"errors"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/report/pyjson"
	"github.com/toolgate/toolgate/rawjson"
)

// Status is the outcome of an assessment. A single check only passes or fails.
type Status string

// The outcomes.
const (
	Passed         Status = "passed"
	Refused        Status = "refused"
	Invalid        Status = "invalid"
	ReviewRequired Status = "review_required"
	Failed         Status = "failed"
)

func statusOf(ok bool) Status {
	if ok {
		return Passed
	}
	return Failed
}

// A Check is one rule, with the value that it wanted and the value that it met.
type Check struct {
	Code     string `json:"check"`
	Status   Status `json:"status"`
	Expected any    `json:"expected"`
	Actual   any    `json:"actual"`
}

func (c Check) String() string {
	return c.Code + ": expected " + encode(c.Expected).String() + ", found " + encode(c.Actual).String()
}

// Checks is a list of checks, in the order made.
type Checks []Check

// Failed returns the checks that failed.
func (c Checks) Failed() Checks {
	return slices.DeleteFunc(slices.Clone(c), func(check Check) bool { return check.Status == Passed })
}

// fault describes the checks that a file failed, or returns nil.
func (c Checks) fault(file string) error {
	failed := c.Failed()
	if len(failed) == 0 {
		return nil
	}
	lines := []string{file + " is not valid"}
	for _, check := range failed {
		lines = append(lines, "  "+check.String())
	}
	if slices.ContainsFunc(failed, func(check Check) bool { return strings.Contains(check.Code, "_sha256") }) {
		lines = append(lines, "If the change is meant and has been reviewed, run: toolgate mcp rehash "+file)
	}
	return errors.New(strings.Join(lines, "\n"))
}

func (c *Checks) add(code string, ok bool, expected, actual any) {
	*c = append(*c, Check{code, statusOf(ok), expected, actual})
}

func (c *Checks) equal(code string, expected, actual any) {
	c.add(code, slices.Equal(pyjson.Canonical(encode(expected)), pyjson.Canonical(encode(actual))), expected, actual)
}

func (c *Checks) oneOf(code string, v rawjson.Value, choices ...string) {
	c.add(code, slices.ContainsFunc(choices, v.Is), strings.Join(choices, "|"), v)
}

func (c *Checks) onlyFields(code string, object rawjson.Value, known string) {
	unknown := unknownFields(object, known)
	c.add(code+".unknown_fields", len(unknown) == 0, []string{}, unknown)
}

func unknownFields(object rawjson.Value, known string) (unknown []string) {
	names := strings.Fields(known)
	for _, m := range pyjson.Sorted(object) {
		if !slices.Contains(names, m.Name) {
			unknown = append(unknown, m.Name)
		}
	}
	return unknown
}

// encode turns this package's own values into JSON, which cannot fail.
func encode(v any) rawjson.Value {
	value, err := rawjson.From(v)
	if err != nil {
		panic(err)
	}
	return value
}

func hash(v rawjson.Value) string { return pyjson.Digest(pyjson.Canonical(v)) }

// hashWithout is how a file that holds its own digest is hashed.
func hashWithout(object rawjson.Value, name string) string {
	return hash(rawjson.MustParse(string(object.Apply(nil, rawjson.Remove(object.Get(name))))))
}

// An optional is a string that is written as null when it is empty.
type optional string

func (o optional) MarshalJSON() ([]byte, error) {
	if o == "" {
		return []byte("null"), nil
	}
	return rawjson.AppendQuote(nil, o), nil
}

func hashIfPresent(v rawjson.Value) optional {
	if pyjson.IsNone(v) {
		return ""
	}
	return optional(hash(v))
}

func idOf(thing, digest string) string {
	return "ainir.mcp." + thing + "." + strings.TrimPrefix(digest, "sha256:")[:20]
}

const (
	lower        = "abcdefghijklmnopqrstuvwxyz"
	digits       = "0123456789"
	alphanumeric = lower + "ABCDEFGHIJKLMNOPQRSTUVWXYZ" + digits

	digestForm   = "sha256:<64 lowercase hex>"
	tokenForm    = "1 to 200 letters, digits and _.:@/+-"
	toolNameForm = "1 to 128 letters, digits and _.-"
	idForm       = "a lower-case letter, then 2 to 127 lower-case letters, digits and _.-"
)

func madeOf(text, alphabet string, shortest, longest int) bool {
	return len(text) >= shortest && len(text) <= longest && strings.Trim(text, alphabet) == ""
}

func isToken(text string) bool    { return madeOf(text, alphanumeric+"_.:@/+-", 1, 200) }
func isToolName(text string) bool { return madeOf(text, alphanumeric+"_.-", 1, 128) }

func isID(text string) bool {
	return madeOf(text, lower+digits+"_.-", 3, 128) && madeOf(text[:1], lower, 1, 1)
}

func isDigest(text string) bool {
	hex, ok := strings.CutPrefix(text, "sha256:")
	return ok && madeOf(hex, digits+"abcdef", 64, 64)
}

func all(texts []string, holds func(string) bool) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !holds(text) })
}

func among(choices []string) func(string) bool {
	return func(text string) bool { return slices.Contains(choices, text) }
}

// distinctTokens returns a list's items, and whether it is a non-empty list of distinct tokens.
func distinctTokens(list rawjson.Value) (items []string, ok bool) {
	for item := range list.Elements() {
		items = append(items, item.Text())
	}
	return items, len(items) > 0 && all(items, isToken) && len(sortedSet(items)) == len(items)
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
