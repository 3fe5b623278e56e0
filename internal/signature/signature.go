// Package signature signs and verifies tool descriptors and agent cards.
//
// A signature is a JWS with its payload left out (RFC 7515, appendix F), and the payload is the
// document's RFC 8785 form. Keys come from configuration only: nothing in a signature's header
// selects a key or an algorithm.
package signature

import (
	"fmt"

	"github.com/go-jose/go-jose/v4"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// State is how a document's signature stands.
type State string

// The states of a signature.
const (
	Unsigned  State = "unsigned"
	Unchecked State = "unchecked" // there is a signature, and no key is configured
	Verified  State = "verified"
	Invalid   State = "invalid" // no configured key verifies it
)

// A Result is the outcome of verifying a document.
type Result struct {
	State State `json:"state"`
	// Key is the name of the key that verified it.
	Key string `json:"key,omitempty"`
}

// Rule is the id of the integrity check that a bad signature fails.
const Rule = "integrity.signature"

// Objections returns the failed integrity check, if the signature is [Invalid].
func (r Result) Objections() []call.Ruling {
	if r.State != Invalid {
		return nil
	}
	return []call.Ruling{{
		Rule: Rule, Verdict: call.Deny, Authority: call.Integrity,
		Reason: "It is signed, and no configured key verifies the signature.",
		Advice: "Get a fresh copy from its publisher, or add the publisher's key to the policy.",
	}}
}

// Verify checks a compact JWS, "protected..signature", against a payload.
func Verify(jws string, payload []byte, keys []Key) Result {
	if len(keys) == 0 {
		return Result{State: Unchecked}
	}
	for _, key := range keys {
		parsed, err := jose.ParseDetached(jws, payload, algorithms(key.Public))
		if err == nil && parsed.DetachedVerify(payload, key.Public) == nil {
			return Result{Verified, key.Name}
		}
	}
	return Result{State: Invalid}
}

// Sign returns a compact JWS without its payload.
func (s *Signer) Sign(payload []byte) (string, error) {
	key := jose.SigningKey{Algorithm: algorithms(s.private.Public())[0], Key: s.private}
	signer, err := jose.NewSigner(key, new(jose.SignerOptions).WithType("JOSE").WithHeader("kid", s.KeyID))
	if err != nil {
		return "", err
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		return "", err
	}
	return signed.DetachedCompactSerialize()
}

// Payload returns the bytes that are signed: the RFC 8785 form of a document without one member.
func Payload(document, without rawjson.Value) ([]byte, error) {
	rest, err := rawjson.ParseStrict(document.Apply(nil, rawjson.Remove(without)))
	if err != nil {
		return nil, err
	}
	return rest.JCS()
}

// MetaKey is where, in an MCP descriptor's _meta, its signature lies.
const MetaKey = "dev.toolgate/signature"

// VerifyDescriptor checks an MCP tool descriptor's signature.
func VerifyDescriptor(descriptor rawjson.Value, keys []Key) Result {
	jws := descriptor.Get("_meta", MetaKey)
	if !jws.Exists() {
		return Result{State: Unsigned}
	}
	return verifyWithout(descriptor, jws, descriptorSignature(descriptor), keys)
}

// VerifyMember checks a signature that is a top-level member of the document, as in PIC's files.
func VerifyMember(document rawjson.Value, name string, keys []Key) Result {
	jws := document.Get(name)
	if !jws.Exists() {
		return Result{State: Unsigned}
	}
	return verifyWithout(document, jws, jws, keys)
}

func verifyWithout(document, jws, without rawjson.Value, keys []Key) Result {
	if len(keys) == 0 {
		return Result{State: Unchecked}
	}
	payload, err := Payload(document, without)
	if err != nil {
		return Result{State: Invalid}
	}
	return Verify(jws.Text(), payload, keys)
}

// descriptorSignature returns what is left out of the payload: the signature, or all of _meta if
// it holds nothing else.
func descriptorSignature(descriptor rawjson.Value) rawjson.Value {
	meta := descriptor.Get("_meta")
	jws := meta.Get(MetaKey)
	if meta.Len() == 0 || meta.Len() == 1 && jws.Exists() {
		return meta
	}
	return jws
}

// SignDescriptor returns the edit that signs an MCP tool descriptor.
func (s *Signer) SignDescriptor(descriptor rawjson.Value) (rawjson.Edit, error) {
	jws, err := s.signWithout(descriptor, descriptorSignature(descriptor))
	if meta := descriptor.Get("_meta"); meta.Kind() == rawjson.Object {
		return rawjson.Set(meta, MetaKey, jws), err
	}
	return rawjson.Set(descriptor, "_meta", fmt.Appendf(nil, "{%q:%s}", MetaKey, jws)), err
}

// SignMember returns the edit that puts a signature in a top-level member.
func (s *Signer) SignMember(document rawjson.Value, name string) (rawjson.Edit, error) {
	jws, err := s.signWithout(document, document.Get(name))
	return rawjson.Set(document, name, jws), err
}

func (s *Signer) signWithout(document, without rawjson.Value) ([]byte, error) {
	payload, err := Payload(document, without)
	if err != nil {
		return nil, err
	}
	jws, err := s.Sign(payload)
	return rawjson.AppendQuote(nil, jws), err
}
