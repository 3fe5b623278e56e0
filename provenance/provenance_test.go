package provenance_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"testing"

	"github.com/toolgate/toolgate/provenance"
)

const blocks = `"_tags":{"attribution":"","scope":"","signal_type":"","uncertainty":""},` +
	`"_toulmin":{"claim":"c","grounds":"","qualifier":"","rebuttal":"","warrant":""}`

func TestStampAlwaysHasAllNineKeys(t *testing.T) {
	for want, result := range map[string]any{
		`{` + blocks + `}`:                             nil,
		`{` + blocks + `,"result":[1,2]}`:              []int{1, 2},
		`{` + blocks + `,"order":7310582946105837291}`: map[string]int64{"order": 7310582946105837291},
	} {
		stamped, err := provenance.Stamp(result, provenance.Toulmin{Claim: "c"}, provenance.Tags{})
		if got, _ := json.Marshal(stamped); err != nil || string(got) != want {
			t.Errorf("Stamp(%v) = %s, %v; want %s", result, got, err, want)
		}
	}
}

func TestStampSharesNothingWithItsInput(t *testing.T) {
	input := map[string]any{"rows": []any{"a"}}
	stamped, err := provenance.Stamp(input, provenance.Toulmin{Claim: "c"}, provenance.Tags{})
	if err != nil {
		t.Fatal(err)
	}
	stamped["rows"].([]any)[0] = "changed"
	if want := (map[string]any{"rows": []any{"a"}}); !reflect.DeepEqual(input, want) {
		t.Errorf("the input became %v", input)
	}
}

func TestStampRefusals(t *testing.T) {
	if _, err := provenance.Stamp(nil, provenance.Toulmin{}, provenance.Tags{}); !errors.Is(err, provenance.ErrNoClaim) {
		t.Errorf("without a claim: %v", err)
	}
	forged := map[string]any{"_tags": nil}
	if _, err := provenance.Stamp(forged, provenance.Toulmin{Claim: "c"}, provenance.Tags{}); !errors.Is(err, provenance.ErrStamped) {
		t.Errorf("with a stamp of its own: %v", err)
	}
}

func TestDriftCheck(t *testing.T) {
	got := provenance.DriftCheck([]string{"a", "a", "b", "c", "New", "both"}, provenance.Classification{
		RealDispatch: []string{"a", "a", "both", "gone"},
		ReadOnly:     []string{"b", "both", "new"},
		NativeOnly:   []string{"c"},
	})
	want := provenance.DriftReport{Executing: 3, Unclassified: []string{"New"}, Duplicated: []string{"both"}, Stale: []string{"gone", "new"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if empty := provenance.DriftCheck(nil, provenance.Classification{ReadOnly: []string{"gone"}}); !empty.OK || empty.Executing != 0 {
		t.Errorf("an empty registry gave %+v", empty)
	}
}
