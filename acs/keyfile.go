package acs

import (
	"bytes"
	"crypto/rand"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"

	"github.com/cloudflare/circl/sign/mldsa/mldsa65"
)

// ParseKey reads a key file. It holds either an HMAC secret in base64, or two PEM blocks for
// ML-DSA-65 (RFC 9881): one's own private key and the peer's public key.
func ParseKey(id string, text []byte) (*Key, error) {
	if !bytes.Contains(text, []byte("-----BEGIN")) {
		secret, err := base64.StdEncoding.AppendDecode(nil, bytes.TrimSpace(text))
		if err != nil {
			return nil, errors.New("it holds neither a secret in base64 nor ML-DSA-65 keys in PEM")
		}
		return NewHMACKey(id, secret)
	}
	key := &Key{id: id}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		var err error
		if block.Type == "PUBLIC KEY" {
			key.peer, err = parsePublic(block.Bytes)
		} else {
			key.own, err = parsePrivate(block.Bytes)
		}
		if err != nil {
			return nil, fmt.Errorf("its %s is not an ML-DSA-65 key: %w", block.Type, err)
		}
	}
	if key.own == nil || key.peer == nil {
		return nil, errors.New("it must hold both your own ML-DSA-65 private key and the other side's public key")
	}
	return key, nil
}

// GenerateSecret returns the text of a key file with a new HMAC secret.
func GenerateSecret() []byte {
	secret := make([]byte, 32)
	rand.Read(secret)
	return append(base64.StdEncoding.AppendEncode(nil, secret), '\n')
}

// GenerateMLDSA returns a new pair of ML-DSA-65 keys in PEM.
func GenerateMLDSA() (private, public []byte, err error) {
	var seed [mldsa65.SeedSize]byte
	rand.Read(seed[:])
	key, _ := mldsa65.NewKeyFromSeed(&seed)
	algorithm := pkix.AlgorithmIdentifier{Algorithm: mldsaOID()}
	tagged, seedErr := asn1.MarshalWithParams(seed[:], "tag:0")
	private, privateErr := asn1.Marshal(privateKeyInfo{0, algorithm, tagged})
	public, err = asn1.Marshal(publicKeyInfo{algorithm, asn1.BitString{Bytes: key.Bytes(), BitLength: 8 * mldsa65.PublicKeySize}})
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
		pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}), errors.Join(seedErr, privateErr, err)
}

type publicKeyInfo struct {
	Algorithm pkix.AlgorithmIdentifier
	Key       asn1.BitString
}

type privateKeyInfo struct {
	Version   int
	Algorithm pkix.AlgorithmIdentifier
	Key       []byte
}

func mldsaOID() asn1.ObjectIdentifier { return asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 3, 18} }

var errOtherAlgorithm = errors.New("it is for another algorithm, or damaged")

func parsePublic(der []byte) (*mldsa65.PublicKey, error) {
	var info publicKeyInfo
	if _, err := asn1.Unmarshal(der, &info); err != nil || !info.Algorithm.Algorithm.Equal(mldsaOID()) {
		return nil, errOtherAlgorithm
	}
	key := new(mldsa65.PublicKey)
	return key, key.UnmarshalBinary(info.Key.Bytes)
}

// parsePrivate takes the seed, which stands alone or before the expanded key.
func parsePrivate(der []byte) (*mldsa65.PrivateKey, error) {
	var info privateKeyInfo
	if _, err := asn1.Unmarshal(der, &info); err != nil || !info.Algorithm.Algorithm.Equal(mldsaOID()) {
		return nil, errOtherAlgorithm
	}
	var both struct{ Seed, Expanded []byte }
	if _, err := asn1.UnmarshalWithParams(info.Key, &both.Seed, "tag:0"); err != nil {
		_, _ = asn1.Unmarshal(info.Key, &both) // a failure leaves the seed empty
	}
	if len(both.Seed) != mldsa65.SeedSize {
		return nil, errors.New("it does not hold its seed")
	}
	_, key := mldsa65.NewKeyFromSeed((*[mldsa65.SeedSize]byte)(both.Seed))
	return key, nil
}
