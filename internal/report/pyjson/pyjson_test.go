package pyjson_test

import (
	"testing"

	"github.com/toolgate/toolgate/internal/report/pyjson"
	"github.com/toolgate/toolgate/rawjson"
)

func TestValuesAreSpelledAsPythonSpellsThem(t *testing.T) {
	for _, test := range []struct{ json, ascii, utf8, text string }{
		{`[1, 1e2, 1.50, -0, -0.0, 1e16, 0.00001, 123456789012345678901, 1e999]`,
			`[1,100.0,1.5,0,-0.0,1e+16,1e-05,123456789012345678901,Infinity]`, "",
			`[1, 100.0, 1.5, 0, -0.0, 1e+16, 1e-05, 123456789012345678901, inf]`},
		{`{"b":null,"a":[true,"it's"]}`, `{"a":[true,"it's"],"b":null}`, "", `{'b': None, 'a': [True, "it's"]}`},
		{`["\u00E9😀\/\u000a\u0022\u007f\u0001\\u"]`, `["\u00e9\ud83d\ude00/\n\"\u007f\u0001\\u"]`, "[\"é😀/\\n\\\"\x7f\\u0001\\\\u\"]", `['é😀/\n"\x7f\x01\\u']`},
	} {
		v := rawjson.MustParse(test.json)
		if test.utf8 == "" {
			test.utf8 = test.ascii
		}
		if ascii, utf8, text := string(pyjson.CanonicalASCII(v)), string(pyjson.Canonical(v)), pyjson.Text(v); ascii != test.ascii || utf8 != test.utf8 || text != test.text {
			t.Errorf("%s gives\n%s\n%s\n%s", test.json, ascii, utf8, text)
		}
	}
}

func TestYAMLHasTheTypesOfVersion11(t *testing.T) {
	v, err := pyjson.ParseObject("a.YML", []byte("on: [yes, 'no', Off, 1.10, 2., 1e3, 1.0e+3, 010, 2026-01-02, 2026-01-02T03:04:05Z]\n"), rawjson.Parse)
	const want = `{"on":[true,"no",false,1.1,2.0,"1e3",1000.0,8,"2026-01-02","2026-01-02 03:04:05+00:00"]}`
	if got := string(pyjson.Canonical(v)); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}
