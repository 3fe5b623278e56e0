package signature

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"golang.org/x/crypto/ssh"
)

// A Key is a public key that the user has chosen to trust.
type Key struct {
	// Name says which key verified a signature. It plays no part in verifying.
	Name   string
	Public crypto.PublicKey
}

// ParseKeys reads an OpenSSH public key, a PEM or base64 DER public key, a JWK or a JWK set.
func ParseKeys(name, text string) ([]Key, error) {
	publics, err := parsePublic(strings.TrimSpace(text))
	if err != nil {
		return nil, fmt.Errorf("key %s: %w", name, err)
	}
	keys := make([]Key, len(publics))
	for i, public := range publics {
		if len(algorithms(public)) == 0 {
			return nil, fmt.Errorf("key %s: give the public half of an Ed25519, ECDSA or RSA (2048 bits or more) key", name)
		}
		keys[i] = Key{name, public}
	}
	return keys, nil
}

func parsePublic(text string) ([]crypto.PublicKey, error) {
	if strings.HasPrefix(text, "{") {
		return parseJWK([]byte(text))
	}
	if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text)); err == nil {
		plain, ok := key.(ssh.CryptoPublicKey)
		if !ok {
			return nil, fmt.Errorf("a key of type %s cannot verify a JWS", key.Type())
		}
		return []crypto.PublicKey{plain.CryptoPublicKey()}, nil
	}
	der, _ := base64.StdEncoding.DecodeString(text)
	if block, _ := pem.Decode([]byte(text)); block != nil {
		der = block.Bytes
	}
	public, err := x509.ParsePKIXPublicKey(der)
	if err != nil {
		return nil, errors.New("this is no public key in OpenSSH, PEM, base64 DER or JWK form")
	}
	return []crypto.PublicKey{public}, nil
}

func parseJWK(text []byte) (publics []crypto.PublicKey, err error) {
	var set jose.JSONWebKeySet
	if err := json.Unmarshal(text, &set); err != nil {
		return nil, err
	}
	if len(set.Keys) == 0 {
		set.Keys = make([]jose.JSONWebKey, 1)
		if err := set.Keys[0].UnmarshalJSON(text); err != nil {
			return nil, err
		}
	}
	for _, key := range set.Keys {
		publics = append(publics, key.Key)
	}
	return publics, nil
}

// algorithms fixes what a key may be used with, so that a signature cannot choose "none" or HMAC.
func algorithms(public crypto.PublicKey) []jose.SignatureAlgorithm {
	switch key := public.(type) {
	case ed25519.PublicKey:
		return []jose.SignatureAlgorithm{jose.EdDSA}
	case *ecdsa.PublicKey:
		switch key.Params().BitSize {
		case 256:
			return []jose.SignatureAlgorithm{jose.ES256}
		case 384:
			return []jose.SignatureAlgorithm{jose.ES384}
		case 521:
			return []jose.SignatureAlgorithm{jose.ES512}
		}
	case *rsa.PublicKey:
		if key.N.BitLen() >= 2048 {
			return []jose.SignatureAlgorithm{jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512}
		}
	}
	return nil
}

// A Signer holds a private key.
type Signer struct {
	private crypto.Signer
	// KeyID is the signature's "kid". It starts as the key's SSH fingerprint.
	KeyID string
}

// ParseSigner reads an OpenSSH or PEM private key. It calls passphrase only for an encrypted one.
func ParseSigner(text []byte, passphrase func() ([]byte, error)) (*Signer, error) {
	key, err := ssh.ParseRawPrivateKey(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		var phrase []byte
		if phrase, err = passphrase(); err == nil {
			key, err = ssh.ParseRawPrivateKeyWithPassphrase(text, phrase)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the private key: %w", err)
	}
	if pointer, ok := key.(*ed25519.PrivateKey); ok {
		key = *pointer
	}
	private, ok := key.(crypto.Signer)
	if !ok || len(algorithms(private.Public())) == 0 {
		return nil, errors.New("the private key must be Ed25519, ECDSA or RSA (2048 bits or more)")
	}
	public, err := ssh.NewPublicKey(private.Public())
	if err != nil {
		return nil, err
	}
	return &Signer{private, ssh.FingerprintSHA256(public)}, nil
}
