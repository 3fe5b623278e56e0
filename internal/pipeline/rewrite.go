package pipeline

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

const maxRewrites = 3

// rewrite applies overrides and judges the new call, until the rules ask for nothing more.
func (t *trial) rewrite(ctx context.Context, overrides map[string]call.Override) error {
	d := &t.decision
	for round := 0; len(overrides) > 0 && t.verdict() != call.Deny; round++ {
		fresh := maps.Clone(overrides)
		maps.DeleteFunc(fresh, func(name string, o call.Override) bool {
			applied, ok := d.Overrides[name]
			// A rule that sets a value unconditionally gave the model its draft. One that fires
			// only on the model's value is a bound, and takes the value back.
			draft := applied.Layer == call.Composite && sameJSON(t.alwaysSet[name].Value, o.Value)
			return ok && (draft || sameJSON(applied.Value, o.Value))
		})
		if len(fresh) == 0 {
			t.alwaysSet = overrides
			return nil
		}
		if round == maxRewrites {
			return errors.New("the rules keep rewriting one another's arguments")
		}
		if d.Overrides == nil {
			d.Overrides = map[string]call.Override{}
		}
		maps.Copy(d.Overrides, fresh)
		rewritten, err := withOverrides(t.sent, d.Overrides)
		if err != nil {
			return err
		}
		d.Arguments = rewritten.Arguments
		outcome, err := t.judge(ctx, rewritten)
		if err != nil {
			return err
		}
		overrides = outcome.Overrides
	}
	return nil
}

// overlay returns a remote Guardian's edits with the rules' on top. A value on which they agree
// keeps the Guardian's label.
func overlay(remote, ruled map[string]call.Override) map[string]call.Override {
	if len(remote) == 0 {
		return ruled
	}
	all := maps.Clone(remote)
	for name, override := range ruled {
		if !sameJSON(all[name].Value, override.Value) {
			all[name] = override
		}
	}
	return all
}

func sameJSON(a, b rawjson.Value) bool {
	return bytes.Equal(a.AppendCanonical(nil), b.AppendCanonical(nil))
}

// withOverrides returns the call as it will run. Whatever the adapter copied out of an argument,
// a command line or a path, follows that argument.
func withOverrides(sent *call.Call, overrides map[string]call.Override) (_ *call.Call, err error) {
	c := *sent
	c.Actions = slices.Clone(c.Actions)
	if kind := c.Arguments.Kind(); kind == rawjson.Absent || kind == rawjson.Null {
		c.Arguments = rawjson.MustParse("{}")
	} else if kind != rawjson.Object {
		return nil, errors.New("a rule sets an argument, and this call's arguments have no names")
	}
	var edits []rawjson.Edit
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		old, value := c.Arguments.Get(name), overrides[name].Value
		edits = append(edits, rawjson.Set(c.Arguments, name, value.Raw()))
		if sent.Command != "" && (old.Is(sent.Command) || name == "command") {
			c.Command = value.Text()
		}
		for i := range c.Actions {
			if old.Is(sent.Actions[i].Resource) {
				c.Actions[i].Resource = value.Text()
			}
		}
	}
	c.Arguments, err = c.Arguments.Edited(edits...)
	return &c, err
}
