// Package provenance lets a tool say why its result is what it is, and lets a project keep its
// count of working tools honest. It uses the standard library alone.
//
// [Stamp] is one line at a tool's return. It adds two blocks whose keys never vary, so that any
// consumer can route by _toulmin.qualifier, filter by _tags.uncertainty and search by
// _tags.attribution. [DriftCheck] is a gate for CI: a new tool cannot ship until it is classified.
package provenance

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// The keys under which [Stamp] puts its blocks.
const (
	ToulminKey = "_toulmin"
	TagsKey    = "_tags"
)

// Toulmin is the argument for a result. The caller chooses the words; no vocabulary is built in.
type Toulmin struct {
	Claim     string `json:"claim"`     // what the result asserts
	Grounds   string `json:"grounds"`   // the evidence for it
	Warrant   string `json:"warrant"`   // why the evidence supports the claim
	Qualifier string `json:"qualifier"` // how strongly it holds
	Rebuttal  string `json:"rebuttal"`  // when it would not hold
}

// Tags classify a result.
type Tags struct {
	Scope       string `json:"scope"`       // what it applies to
	SignalType  string `json:"signal_type"` // what kind of information it is
	Attribution string `json:"attribution"` // who or what produced it
	Uncertainty string `json:"uncertainty"` // how unsure it is
}

// Errors from [Stamp].
var (
	ErrNoClaim = errors.New("provenance: a stamp needs a claim")
	ErrStamped = errors.New("provenance: the result already has a stamp")
)

// Stamp returns a copy of result, as a JSON object, with all five _toulmin and all four _tags
// keys beside its own. The copy shares nothing with result, and its numbers are [json.Number], so
// they keep their digits. A result that is no object goes under "result"; nil gives the blocks
// alone, which suits MCP's _meta. A result that is already stamped is refused, so that data
// cannot pass off its own stamp as the tool's.
func Stamp(result any, toulmin Toulmin, tags Tags) (map[string]any, error) {
	if strings.TrimSpace(toulmin.Claim) == "" {
		return nil, ErrNoClaim
	}
	stamped, err := copyAsObject(result)
	if err != nil {
		return nil, err
	}
	for key, block := range map[string]any{ToulminKey: toulmin, TagsKey: tags} {
		if _, taken := stamped[key]; taken {
			return nil, ErrStamped
		}
		if stamped[key], err = copyAsObject(block); err != nil {
			return nil, err
		}
	}
	return stamped, nil
}

func copyAsObject(value any) (map[string]any, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("provenance: %w", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var copied any
	if err := decoder.Decode(&copied); err != nil {
		return nil, fmt.Errorf("provenance: %w", err)
	}
	switch copied := copied.(type) {
	case nil:
		return map[string]any{}, nil
	case map[string]any:
		return copied, nil
	default:
		return map[string]any{"result": copied}, nil
	}
}
