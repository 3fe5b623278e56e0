package rawjson_test

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolgate/toolgate/rawjson"
)

func TestTextAgreesWithTheStandardLibrary(t *testing.T) {
	pieces := strings.Fields(`a ] plain_words é 😀 u0041 \\ \" \/ \b \f \n \r \t \u0000 \u005C \u00e9 \uFFFD \ud83d \uDE00`)
	rapid.Check(t, func(t *rapid.T) {
		quoted := `"` + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 200).Draw(t, "pieces"), "") + `"`
		var want string
		if err := json.Unmarshal([]byte(quoted), &want); err != nil || rawjson.MustParse(quoted).Text() != want {
			t.Fatalf("got %q, want %q (%v)", rawjson.MustParse(quoted).Text(), want, err)
		}
	})
}

func TestApplyInPartsGivesTheSameBytes(t *testing.T) {
	long := strings.Repeat("x", 100<<10)
	v := rawjson.MustParse(`{"a":["` + long + `"], "b":{"c":"` + long + `"}}`)
	edit, parts := rawjson.Set(v.Get("b"), "d", []byte("1")), []string{}
	rest := v.ApplyInParts(nil, func(gathered, large []byte) { parts = append(parts, string(gathered), string(large)) }, edit)
	if len(parts) != 4 || strings.Join(parts, "")+string(rest) != string(v.Apply(nil, edit)) {
		t.Errorf("got %d parts and the rest %q", len(parts), rest)
	}
}
