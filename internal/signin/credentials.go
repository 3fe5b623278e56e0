package signin

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"slices"
	"time"
)

// NewToken returns a bearer token, and the digest that stands for it in the configuration file.
func NewToken() (token, sum string) {
	token = "toolgate_" + rand.Text()
	bytes := sha256.Sum256([]byte(token))
	return token, hex.EncodeToString(bytes[:])
}

// holderOf names the agent behind a certificate that the listener has verified.
func holderOf(certificate *x509.Certificate) (*Identity, error) {
	subject := certificate.Subject
	name := subject.CommonName
	if name == "" && len(certificate.URIs) > 0 {
		name = certificate.URIs[0].String()
	}
	switch {
	case name == "":
		return nil, unknown("the client certificate has neither a common name nor a URI")
	case time.Now().After(certificate.NotAfter): // a connection can outlast it
		return nil, unknown("the client certificate has expired")
	}
	return &Identity{Name: name, Groups: slices.Concat(subject.Organization, subject.OrganizationalUnit), Role: Agent, Method: ByCertificate}, nil
}
