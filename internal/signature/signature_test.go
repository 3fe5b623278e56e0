package signature_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/crypto/ssh"

	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/rawjson"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newEd25519() crypto.Signer {
	_, private, _ := ed25519.GenerateKey(nil)
	return private
}

func signed(private crypto.Signer, descriptor string) rawjson.Value {
	signer := must(signature.ParseSigner(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, ""))), nil))
	v := rawjson.MustParse(descriptor)
	return must(v.Edited(must(signer.SignDescriptor(v))))
}

func TestEveryKindOfKeyVerifiesInEverySpelling(t *testing.T) {
	for _, private := range []crypto.Signer{newEd25519(), must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)), must(rsa.GenerateKey(rand.Reader, 2048))} {
		descriptor, der := signed(private, `{"name":"find"}`), must(x509.MarshalPKIXPublicKey(private.Public()))
		jwk := string(must(jose.JSONWebKey{Key: private.Public()}.MarshalJSON()))
		for _, text := range []string{
			string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(private.Public())))), base64.StdEncoding.EncodeToString(der),
			string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})), jwk, `{"keys":[` + jwk + `]}`,
		} {
			got := signature.VerifyDescriptor(descriptor, must(signature.ParseKeys("team", text)))
			if got != (signature.Result{State: signature.Verified, Key: "team"}) {
				t.Errorf("%v with %s", got, text)
			}
		}
	}
}

func TestASignatureCoversEverythingButItself(t *testing.T) {
	private := newEd25519()
	keys := []signature.Key{{Public: newEd25519().Public()}, {Public: private.Public()}}
	bare, withMeta := signed(private, `{"name":"find","n":1.0}`).String(), signed(private, `{"name":"find","_meta":{"a":1}}`).String()
	unsecured := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + ".."
	for descriptor, want := range map[string]signature.State{
		bare: signature.Verified, withMeta: signature.Verified, signed(private, bare+" ").String(): signature.Verified,
		strings.Replace(bare, `"name":"find","n":1.0`, `"n": 1, "name": "\u0066ind"`, 1): signature.Verified,
		strings.Replace(bare, "find", "fine", 1):                                         signature.Invalid,
		strings.Replace(bare, `"_meta":{`, `"_meta":{"b":2,`, 1):                         signature.Invalid,
		strings.Replace(withMeta, `"a":1`, `"a":2`, 1):                                   signature.Invalid,
		signed(newEd25519(), `{"name":"find"}`).String():                                 signature.Invalid,
		`{"_meta":{"` + signature.MetaKey + `":"` + unsecured + `"}}`:                    signature.Invalid,
		`{"_meta":{"` + signature.MetaKey + `":true}}`:                                   signature.Invalid,
		`{"name":"find"}`: signature.Unsigned,
	} {
		if got := signature.VerifyDescriptor(rawjson.MustParse(descriptor), keys); got.State != want || (got.Objections() != nil) != (want == signature.Invalid) {
			t.Errorf("%s is %s, want %s", descriptor, got.State, want)
		}
	}
	if got := signature.VerifyDescriptor(rawjson.MustParse(bare), nil); got.State != signature.Unchecked {
		t.Errorf("without keys it is %s", got.State)
	}
}

func TestOnlyPublicKeysAreTrusted(t *testing.T) {
	private := string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(newEd25519(), ""))))
	for _, text := range []string{"", "hello", private, `{"kty":"oct","k":"c2hhcmVk"}`, `{"keys":[]}`} {
		if _, err := signature.ParseKeys("team", text); err == nil || !strings.Contains(err.Error(), "key team") {
			t.Errorf("%.30q: %v", text, err)
		}
	}
}
