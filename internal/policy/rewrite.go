package policy

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// mergeOverrides gathers the enforced rewrites. Two rules that disagree both deny.
func (e *evaluation) mergeOverrides() {
	var writers []layerRule
	for _, r := range e.acted {
		enforced := func(x call.Ruling) bool { return x.Rule == r.id && x.Authority == r.layer.Authority && !x.Observed }
		if !r.set.Exists() || !slices.ContainsFunc(e.Rulings, enforced) {
			continue
		}
		for name, value := range r.set.Members() {
			e.override(name.Text(), value)
			for _, other := range writers {
				if theirs := other.set.Get(name.Text()); theirs.Exists() && !bytes.Equal(theirs.AppendCanonical(nil), value.AppendCanonical(nil)) {
					e.conflict(other, r, name.Text())
				}
			}
		}
		writers = append(writers, r)
	}
}

func (e *evaluation) override(argument string, value rawjson.Value) {
	if e.Overrides == nil {
		e.Overrides = map[string]call.Override{}
	}
	e.Overrides[argument] = call.Override{Value: value, Layer: call.Deterministic}
}

func (e *evaluation) conflict(a, b layerRule, argument string) {
	for _, r := range []layerRule{a, b} {
		e.refuse(r, fmt.Sprintf("The rules %s and %s set the argument %q to different values.", a.id, b.id, argument),
			"Narrow one of the two rules, or give them the same value.")
	}
}

// refuse turns a rule's rewrite into a denial.
func (e *evaluation) refuse(r layerRule, reason, advice string) {
	for i := range e.Rulings {
		if ruling := &e.Rulings[i]; ruling.Rule == r.id && ruling.Authority == r.layer.Authority {
			ruling.Verdict, ruling.Reason, ruling.Advice = call.Deny, reason, advice
		}
	}
}

// redactArguments turns a call's redactions into overrides of the arguments that no rule sets.
func (e *evaluation) redactArguments(arguments rawjson.Value) {
	redactions := e.Redactions
	if e.Redactions = nil; len(redactions) == 0 {
		return
	}
	possible := arguments.Kind() == rawjson.Object
	for name, value := range arguments.Members() {
		possible = possible && len(Redact(name, nil, redactions)) == 0
		if edits := Redact(value, nil, redactions); len(edits) > 0 && !e.Overrides[name.Text()].Value.Exists() {
			redacted, err := value.Edited(edits...)
			possible = possible && err == nil
			e.override(name.Text(), redacted)
		}
	}
	for _, r := range e.acted {
		if !possible && r.redaction.Pattern != nil && r.redaction.finds(arguments) {
			e.refuse(r, "The text that this rule redacts is in a name, or somewhere else that cannot be rewritten.", "Leave it out.")
		}
	}
}

// content is what a redaction works on.
func (in *Input) content() rawjson.Value {
	if in.Result != nil {
		return in.Result.Content
	}
	return in.Call.Arguments
}

func (r Redaction) finds(content rawjson.Value) bool {
	var scratch []byte
	for _, text := range content.Strings() {
		if r.Pattern.Match(text.TextBytes(&scratch)) {
			return true
		}
	}
	return false
}

// Redact adds the redactions to the masks. It works on masked text, so that neither undoes the other.
func Redact(content rawjson.Value, masks []rawjson.Edit, redactions []Redaction) []rawjson.Edit {
	if len(redactions) == 0 {
		return masks
	}
	masked := map[rawjson.Value][]byte{}
	for _, mask := range masks {
		masked[mask.Target] = mask.JSON
	}
	edits := slices.Clip(masks)
	var scratch []byte
	for _, target := range content.Strings() {
		current := target
		if json, ok := masked[target]; ok {
			current = rawjson.MustParse(string(json))
		}
		text, changed := current.TextBytes(&scratch), false
		for _, r := range redactions {
			if r.Pattern.Match(text) {
				text, changed = r.Pattern.ReplaceAllLiteral(text, []byte(r.With)), true
			}
		}
		if changed { // of two edits to one value, the later wins
			edits = append(edits, rawjson.Replace(target, rawjson.AppendQuote(nil, text)))
		}
	}
	return edits
}
