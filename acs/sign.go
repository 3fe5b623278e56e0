package acs

import (
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"sync"

	"github.com/cloudflare/circl/sign/mldsa/mldsa65"

	"github.com/toolgate/toolgate/rawjson"
)

// The signature algorithms.
const (
	HMAC    = "HMAC-SHA256"
	MLDSA65 = "ML-DSA-65"
)

// ErrSignature is the cause of every failed verification.
var ErrSignature = errors.New("the signature is missing or wrong")

// A Key is what one side holds under one key_id. It is safe for concurrent use.
type Key struct {
	id string
	// extracted is the first half of HKDF, which is the same for every session.
	extracted []byte
	own       *mldsa65.PrivateKey
	peer      *mldsa65.PublicKey
}

// NewHMACKey returns the key for a secret that client and Guardian share.
func NewHMACKey(id string, secret []byte) (*Key, error) {
	if len(secret) < 32 {
		return nil, fmt.Errorf("the secret has %d bytes, and must have 32 or more random ones", len(secret))
	}
	extracted, err := hkdf.Extract(sha256.New, secret, nil)
	return &Key{id: id, extracted: extracted}, err
}

// NewMLDSAKey returns a key that signs with one's own private key and verifies with the peer's
// public one. Unlike a shared secret, it does not let a client forge the Guardian's answers.
func NewMLDSAKey(id string, own *mldsa65.PrivateKey, peer *mldsa65.PublicKey) *Key {
	return &Key{id: id, own: own, peer: peer}
}

// ID returns the key's label.
func (k *Key) ID() string { return k.id }

// Algorithm returns [HMAC] or [MLDSA65].
func (k *Key) Algorithm() string {
	if k.own != nil {
		return MLDSA65
	}
	return HMAC
}

// SessionKey returns the HMAC key of a session, whose id is used exactly as it is sent.
func (k *Key) SessionKey(session string) []byte {
	key, _ := hkdf.Expand(sha256.New, k.extracted, session, sha256.Size) // fails only on a longer key
	return key
}

// Signer returns what signs and verifies the messages of one session.
func (k *Key) Signer(session string) Signer {
	if k.own != nil {
		return Signer{key: k}
	}
	return NewHMACSigner(k.id, k.SessionKey(session))
}

// A Signer signs and verifies envelopes: requests, results and errors.
type Signer struct {
	key *Key
	// macs are keyed with the session's key.
	macs *sync.Pool
}

// NewHMACSigner returns a signer for whoever holds a session's key and not the secret behind it.
func NewHMACSigner(keyID string, sessionKey []byte) Signer {
	return Signer{&Key{id: keyID}, &sync.Pool{New: func() any { return hmac.New(sha256.New, sessionKey) }}}
}

// body returns the member of an envelope that holds its signature.
func body(envelope rawjson.Value) rawjson.Value {
	for name, value := range envelope.Members() {
		if name.Is("params") || name.Is("result") || name.Is("error") {
			return value
		}
	}
	return rawjson.Value{}
}

// Sign returns the envelope with its signature added or replaced.
func (s Signer) Sign(envelope []byte) ([]byte, error) {
	v, err := rawjson.ParseStrict(envelope)
	if err != nil {
		return nil, err
	}
	holder := body(v)
	if holder.Kind() != rawjson.Object {
		return nil, errors.New("the envelope has no params, result or error to hold a signature")
	}
	w := newWriter(holder.Get("signature"), true)
	defer w.release()
	if w.value(v); w.err != nil {
		return nil, w.err
	}
	signature, err := s.Signature(w.out)
	return v.Apply(nil, rawjson.Set(holder, "signature", signature)), err
}

// Signature returns the signature member's value for an envelope that is in its [Canonical] form.
func (s Signer) Signature(canonical []byte) (signature []byte, err error) {
	var value []byte
	if s.key.own == nil {
		value = s.mac(canonical)
	} else {
		value = make([]byte, mldsa65.SignatureSize)
		err = mldsa65.SignTo(s.key.own, canonical, nil, true, value)
	}
	signature = append(append(make([]byte, 0, 128), `{"algorithm":"`...), s.key.Algorithm()...)
	signature = rawjson.AppendQuote(append(signature, `","key_id":`...), s.key.id)
	return append(base64.StdEncoding.AppendEncode(append(signature, `,"value":"`...), value), `"}`...), err
}

// Verify checks an envelope that [rawjson.ParseStrict] has read.
func (s Signer) Verify(envelope rawjson.Value) error {
	signature := body(envelope).Get("signature")
	text := signature.Get("value").Text()
	value, err := base64.StdEncoding.Strict().DecodeString(text)
	if err != nil || base64.StdEncoding.EncodedLen(len(value)) != len(text) ||
		!signature.Get("key_id").Is(s.key.id) || !signature.Get("algorithm").Is(s.key.Algorithm()) {
		return ErrSignature
	}
	w := newWriter(signature, true)
	defer w.release()
	switch w.value(envelope); {
	case w.err != nil:
		return fmt.Errorf("%w: %w", ErrSignature, w.err)
	case s.key.peer != nil && mldsa65.Verify(s.key.peer, w.out, nil, value):
		return nil
	case s.key.own == nil && hmac.Equal(value, s.mac(w.out)):
		return nil
	}
	return ErrSignature
}

func (s Signer) mac(input []byte) []byte {
	mac := s.macs.Get().(hash.Hash)
	defer s.macs.Put(mac)
	mac.Reset()
	mac.Write(input)
	return mac.Sum(nil)
}
