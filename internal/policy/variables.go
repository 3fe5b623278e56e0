package policy

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

var variableNames = []string{"args", "call", "action", "session", "origins", "result"}

func recordFields() map[string]map[string]*types.Type {
	text, texts, table := types.StringType, types.NewListType(types.StringType), types.NewMapType(types.StringType, types.StringType)
	return map[string]map[string]*types.Type{
		"Call": {
			"tool_kind": text, "tool": text, "server": text, "source": text, "operation": text, "harness": text,
			"caller": text, "groups": texts, "workspace": text, "cwd": text, "command": text,
			"override_layers": table, "findings": texts, "bytes": types.IntType,
			"part_types": texts, "media_types": texts, "extensions": texts, "scope": texts, "hops": types.IntType,
		},
		"Action":  {"capability": text, "resource": text, "path": text, "host": text, "program": text, "args": texts, "traits": texts},
		"Session": {"id": text, "injected": types.BoolType},
		"Origin":  {"origin": text, "source_id": text, "provenance_id": text, "derived_from": texts, "trusted": types.BoolType},
		"Result":  {"content": types.DynType, "text": text, "bytes": types.IntType, "status": text, "qualifier": text, "tags": table},
	}
}

// variables are an input as CEL sees it. Each is built when a condition first names it.
type variables struct {
	*Input
	action *call.Action
	built  map[string]ref.Val
	// gaps is set in a replay, and readGap once a condition has read one of them.
	gaps    *Gaps
	readGap bool
}

func (*variables) Parent() interpreter.Activation { return nil }

func (v *variables) ResolveName(name string) (any, bool) {
	if v.gaps != nil && name == "args" && v.gaps.Arguments {
		v.readGap = true
	}
	if name == "action" {
		action := actionRecord(v.action)
		if v.gaps != nil && v.gaps.ActionArgs {
			action["args"] = lostValue{}
		}
		return v.NativeToValue(action), true
	}
	if v.built[name] == nil {
		if !slices.Contains(variableNames, name) {
			return nil, false
		}
		if v.built == nil {
			v.built = map[string]ref.Val{}
		}
		v.built[name] = v.NativeToValue(v.build(name))
	}
	return v.built[name], true
}

type record = map[string]any

func (v *variables) build(name string) any {
	switch name {
	case "args":
		if v.Call.Arguments.Kind() == rawjson.Object {
			return v.Call.Arguments
		}
	case "call":
		return v.callRecord()
	case "session":
		return record{"id": v.Call.Session, "injected": v.Session.Injected != nil && v.Session.Injected()}
	case "origins":
		origins := record{}
		for argument, o := range v.Call.Origins {
			origins[argument] = record{
				"origin": o.Origin, "source_id": o.Source, "provenance_id": o.ID, "derived_from": o.DerivedFrom, "trusted": o.Trusted,
			}
		}
		return origins
	case "result":
		if r := v.Result; r != nil {
			return record{
				"content": r.Content, "text": allText{r.Content}, "bytes": len(r.Content.Raw()),
				"status": string(r.Status), "qualifier": r.Qualifier, "tags": r.Tags,
			}
		}
	}
	return record{}
}

func (v *variables) callRecord() record {
	c := v.Call
	layers := map[string]string{}
	for argument, override := range v.Overrides {
		layers[argument] = string(override.Layer)
	}
	var findings []string
	for _, f := range v.Findings {
		findings = append(findings, string(f.Kind), string(f.Kind)+":"+f.Name)
	}
	var command any = c.Command
	if c.Command == "" && c.Kind == call.Shell {
		command = c.Arguments.Get("command").Text()
	}
	if v.gaps != nil && (v.gaps.Command || v.gaps.Arguments && c.Command == "" && c.Kind == call.Shell) {
		command = lostValue{}
	}
	handoff := cmp.Or(c.Handoff, &call.Handoff{Bytes: len(c.Arguments.Raw())})
	return record{
		"tool_kind": string(kindOf(c)), "tool": c.Tool, "server": c.Server, "source": c.Source, "operation": c.Operation,
		"harness": c.Harness, "caller": c.Caller, "groups": c.Groups, "workspace": c.Workspace, "cwd": c.Cwd,
		"command": command, "override_layers": layers, "findings": findings, "bytes": handoff.Bytes,
		"part_types": handoff.PartTypes, "media_types": handoff.MediaTypes, "extensions": handoff.Extensions,
		"scope": handoff.Scope, "hops": handoff.Hops,
	}
}

func actionRecord(a *call.Action) record {
	traits := make([]string, len(a.Traits))
	for i, trait := range a.Traits {
		traits[i] = string(trait)
	}
	path := ""
	if hasPath(a) {
		path = a.Resource
	}
	return record{
		"capability": string(a.Capability), "resource": a.Resource, "path": path, "host": bareHost(a.Host),
		"program": a.Program, "args": a.Args, "traits": traits,
	}
}

// lostValue stands for a value that a recorded call no longer holds.
type lostValue struct{}

// allText stands for every string in a value, one a line.
type allText struct{ rawjson.Value }

// NativeToValue converts one level at a time, so that a large argument costs nothing unless a
// condition looks at it.
func (v *variables) NativeToValue(value any) ref.Val {
	switch value := value.(type) {
	case string:
		v.readGap = v.readGap || v.gaps != nil && v.gaps.Masked(value)
		return types.String(value)
	case []string:
		return types.NewStringList(v, value)
	case lostValue:
		v.readGap = true
		return types.NewErr("not recorded")
	case record:
		return types.NewStringInterfaceMap(v, value)
	case rawjson.Value:
		return v.fromJSON(value)
	case allText:
		var text strings.Builder
		for _, s := range value.Strings() {
			text.WriteString(s.Text() + "\n")
		}
		return types.String(text.String())
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

func (v *variables) fromJSON(value rawjson.Value) ref.Val {
	switch value.Kind() {
	case rawjson.Object:
		members := record{}
		for name, member := range value.Members() {
			members[name.Text()] = member
		}
		return types.NewStringInterfaceMap(v, members)
	case rawjson.Array:
		return types.NewDynamicList(v, slices.Collect(value.Elements()))
	case rawjson.String:
		return v.NativeToValue(value.Text())
	case rawjson.Bool:
		return types.Bool(value.IsTrue())
	case rawjson.Number:
		return exactNumber(value)
	}
	return types.NullValue
}

// exactNumber keeps every digit of a whole number that fits 64 bits, however it is spelled.
func exactNumber(v rawjson.Value) ref.Val {
	if whole, ok := v.Int(); ok {
		return types.Int(whole)
	}
	rounded, _ := strconv.ParseFloat(v.String(), 64) // out of range gives an infinity, which compares rightly
	if size := math.Abs(rounded); size >= 1<<53 && size <= 1<<64 && len(v.Raw()) < 100 {
		if exact, ok := new(big.Rat).SetString(v.String()); ok && exact.IsInt() {
			if exact.Num().IsInt64() {
				return types.Int(exact.Num().Int64())
			} else if exact.Num().IsUint64() {
				return types.Uint(exact.Num().Uint64())
			}
		}
	}
	return types.Double(rounded)
}
