package rawjson_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/rawjson"
)

func TestParseRefusals(t *testing.T) {
	for text, want := range map[string]error{
		`{"a":1,"\u0061":2}`: rawjson.ErrDuplicateKey,
		strings.Repeat("[", 257) + strings.Repeat("]", 257): rawjson.ErrTooDeep,
		``: nil, `{"a":1} x`: nil, `{"a":1}{}`: nil, `[1,]`: nil, `{"a"`: nil,
	} {
		if _, err := rawjson.Parse([]byte(text)); err == nil || want != nil && !errors.Is(err, want) {
			t.Errorf("Parse(%.30q) = %v, want %v", text, err, want)
		}
	}
	cut := []byte(`"\ud83d"`)
	if _, err := rawjson.Parse(cut); err != nil {
		t.Errorf("a character cut in half was refused: %v", err)
	}
	if _, err := rawjson.ParseStrict(cut); err == nil {
		t.Error("ParseStrict took a character cut in half")
	}
}

func TestLookUps(t *testing.T) {
	v := rawjson.MustParse(` {"a/b": [1.50, {"\u006b" : "x\ny"}], "n": 9007199254740993}`)
	inner := v.At("/a~1b/1/k")
	if inner.Text() != "x\ny" || v.PointerTo(inner) != "/a~1b/1/k" || v.Get("a/b").Index(0).String() != "1.50" {
		t.Errorf("got %q at %q", inner.Text(), v.PointerTo(inner))
	}
	if n, _ := v.Get("n").Int(); n != 9007199254740993 || v.Get("N").Exists() || v.Len() != 2 {
		t.Errorf("n = %d", n)
	}
	var seen []string
	for name, text := range v.Strings() {
		seen = append(seen, name.Text()+"="+text.Text())
	}
	if want := []string{"=a/b", "=k", "k=x\ny", "=n"}; !reflect.DeepEqual(seen, want) {
		t.Errorf("strings %q", seen)
	}
}

func TestApplyKeepsEveryOtherByte(t *testing.T) {
	v := rawjson.MustParse(`{ "z" : 1e3, "list": [ 1, 2 ], "a":{"s":"<\u0026>"}, "e":{} }`)
	list, yes := v.Get("list"), []byte("true")
	for want, edits := range map[string][]rawjson.Edit{
		`{ "z" : true, "list": [ 1, 2 ], "a":{"s":"<\u0026>"}, "e":{"k":true},"new":true }`: {
			rawjson.Set(v, "new", []byte("0")), rawjson.Set(v.Get("e"), "k", yes), rawjson.Set(v, "z", yes), rawjson.Set(v, "new", yes),
		},
		`{"list": [2,true ], "a":{"s":"<\u0026>"} }`: {
			rawjson.Remove(v.Get("z")), rawjson.Remove(v.Get("e")), rawjson.Remove(list.Index(0)), rawjson.Append(list, yes), rawjson.Remove(v.Get("none")),
		},
		`{ "z" : 1e3, "list": [ ], "a":true, "e":{} }`: {
			rawjson.Replace(v.Get("a", "s"), []byte("1")), rawjson.Replace(v.Get("a"), yes), rawjson.Remove(list.Index(0)), rawjson.Remove(list.Index(1)),
		},
	} {
		if got := string(v.Apply(nil, edits...)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestCanonicalIgnoresSpellingAndKeepsMeaning(t *testing.T) {
	canonical := func(text string) string { return string(rawjson.MustParse(text).AppendCanonical(nil)) }
	if got := canonical(`{"b": [ ], "a": "\u003c\n"}`); got != `{"a":"<\n","b":[]}` {
		t.Errorf("got %s", got)
	}
	for a, b := range map[string]string{`7310582946105837291`: `7310582946105837292`, `"\ud800"`: `"\ud801"`} {
		if canonical(a) == canonical(b) {
			t.Errorf("%s and %s have one form", a, b)
		}
	}
}

func FuzzParseAgreesWithTheDecoder(f *testing.F) {
	f.Add(`{"a":[1,{"b":"c\n"}],"d":null}`)
	f.Fuzz(func(t *testing.T, text string) {
		v, err := rawjson.ParseStrict([]byte(text))
		if errors.Is(err, rawjson.ErrTooDeep) {
			return
		}
		if (err == nil) != jsontext.Value(text).IsValid() {
			t.Fatalf("Parse gave %v", err)
		}
		var want, got any
		if err != nil || json.Unmarshal([]byte(text), &want) != nil {
			return
		}
		var same []rawjson.Edit
		for _, s := range v.Strings() {
			same = append(same, rawjson.Replace(s, s.Raw()))
		}
		if string(v.Apply(nil, same...)) != v.String() {
			t.Fatal("edits that change nothing changed the bytes")
		}
		if err := json.Unmarshal(v.AppendCanonical(nil), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("the canonical form reads as %v (%v)", got, err)
		}
	})
}
