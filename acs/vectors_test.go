package acs_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eachVector(t *testing.T, check func(v rawjson.Value), group ...string) {
	t.Helper()
	vectors := testkit.ReadShared(t, "data/acs/vectors.json").Get(group...)
	if vectors.Len() == 0 {
		t.Fatalf("no vectors in %v", group)
	}
	for v := range vectors.Elements() {
		check(v)
	}
}

func unhex(v rawjson.Value) []byte { return must(hex.DecodeString(v.Text())) }

func TestSessionKeys(t *testing.T) {
	eachVector(t, func(v rawjson.Value) {
		key := must(acs.NewHMACKey("k1", unhex(v.Get("ikm_hex"))))
		if !bytes.Equal(key.SessionKey(v.Get("session_id").Text()), unhex(v.Get("session_key_hex"))) {
			t.Errorf("wrong key for %s", v)
		}
	}, "hkdf")
}

func TestSignatures(t *testing.T) {
	eachVector(t, func(v rawjson.Value) {
		signed := v.Get("signed")
		var signature rawjson.Value
		for _, member := range signed.Members() {
			if member.Get("signature").Exists() {
				signature = member.Get("signature")
			}
		}
		signer := acs.NewHMACSigner(signature.Get("key_id").Text(), unhex(v.Get("hmac_key_hex")))
		unsigned := signed.Apply(nil, rawjson.Remove(signature))
		if err := signer.Verify(signed); err != nil || string(must(acs.Canonical(unsigned))) != v.Get("signing_input").Text() {
			t.Errorf("%s: %v", v.Get("name"), err)
		}
		if again := must(signer.Sign(unsigned)); !bytes.Equal(must(acs.Canonical(again)), must(signed.JCS())) {
			t.Errorf("%s was signed as %s", v.Get("name"), again)
		}
		if v.Get("name").Is("request") {
			eachVector(t, func(bad rawjson.Value) {
				if err := signer.Verify(must(signed.Edited(rawjson.Replace(signature, bad.Get("signature").Raw())))); !errors.Is(err, acs.ErrSignature) {
					t.Errorf("%s: %v", bad.Get("name"), err)
				}
			}, "signatures_rejected", "cases")
		}
	}, "signatures")
}

func TestHashes(t *testing.T) {
	eachVector(t, func(v rawjson.Value) {
		if hash := must(acs.Hash(v.Get("params"), rawjson.Value{})); !v.Get("hash").Is(hash) {
			t.Errorf("%s for %s", hash, v)
		}
	}, "request_hash")
	eachVector(t, func(v rawjson.Value) {
		content := must(acs.Canonical(v.Get("entry").Raw()))
		if hash := must(acs.ChainHash(content, v.Get("previous_hash").Text())); !v.Get("entry_hash").Is(hash) || !v.Get("canonical_content").Is(string(content)) {
			t.Errorf("%s for %s", hash, v)
		}
	}, "chain")
}

func TestCanonicalForm(t *testing.T) {
	check := func(input string, v rawjson.Value) {
		if got := must(acs.Canonical([]byte(input))); !v.Get("canonical").Is(string(got)) {
			t.Errorf("%s for %s", got, v)
		}
	}
	eachVector(t, func(v rawjson.Value) { check(v.Get("input_json").Text(), v) }, "jcs")
	eachVector(t, func(v rawjson.Value) {
		check(strconv.FormatFloat(math.Float64frombits(must(strconv.ParseUint(v.Get("ieee754_hex").Text(), 16, 64))), 'e', 20, 64), v)
	}, "jcs_numbers")
	eachVector(t, func(v rawjson.Value) {
		if _, err := acs.Canonical([]byte(v.Get("input_json").Text())); err == nil {
			t.Errorf("%s was accepted", v)
		}
	}, "jcs_rejected")
}

func TestCanonicalFormAgreesWithTheLibrary(t *testing.T) {
	text := rapid.StringOf(rapid.RuneFrom([]rune("ab,\"\\\n<\u007f\u00e9\u2028\ud7ff\ue000\ufb33\uffff\U00010000\U0001f602")))
	var value func(depth int) *rapid.Generator[any]
	value = func(depth int) *rapid.Generator[any] {
		leaves := rapid.OneOf(text.AsAny(), rapid.Int64().AsAny(), rapid.Float64Range(-1e300, 1e300).AsAny(), rapid.Bool().AsAny())
		if depth == 0 {
			return leaves
		}
		return rapid.OneOf(leaves, rapid.SliceOfN(value(depth-1), 0, 4).AsAny(), rapid.MapOfN(text, value(depth-1), 0, 6).AsAny())
	}
	rapid.Check(t, func(t *rapid.T) {
		v := must(rawjson.From(value(3).Draw(t, "value")))
		if got, want := must(acs.Canonical(v.Raw())), must(v.JCS()); !bytes.Equal(got, want) {
			t.Fatalf("%s, want %s", got, want)
		}
	})
}

func TestWhatCannotBeSignedExactly(t *testing.T) {
	signer := must(acs.NewHMACKey("k", make([]byte, 32))).Signer("s")
	for _, value := range []string{"9007199254740993", "-9007199254740993.0", "1e999", `"\ud800"`, `{"\ud800":1}`} {
		envelope := rawjson.MustParse(`{"params":{"n":[` + value + `]}}`)
		if _, err := signer.Sign(envelope.Raw()); err == nil {
			t.Errorf("%s was signed", value)
		}
		if _, err := signer.Sign(envelope.Apply(nil, acs.Unsignable(envelope)...)); err != nil {
			t.Errorf("%s after its repair: %v", value, err)
		}
	}
}

func TestComposition(t *testing.T) {
	for c := range testkit.ReadShared(t, "data/acs/scenarios/client-modifications.json").Get("cases").Elements() {
		var m acs.Modifications
		if err := errors.Join(c.Get("modifications").Decode(&m), m.Check(acs.ToolCallRequest)); (err == nil) != c.Get("well_composed").IsTrue() {
			t.Errorf("%s: %v", c.Get("name"), err)
		}
	}
}

func TestKeyFiles(t *testing.T) {
	private, public, err := acs.GenerateMLDSA()
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		string(acs.GenerateSecret()): acs.HMAC, string(public) + string(private): acs.MLDSA65,
		"c2hvcnQ=": "", "a pass phrase!": "", string(private): "", string(public): "", "": "",
	} {
		if key, err := acs.ParseKey("k", []byte(text)); (err == nil) != (want != "") || err == nil && key.Algorithm() != want {
			t.Errorf("%.40q: %v", text, err)
		}
	}
}
