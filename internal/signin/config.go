package signin

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/toolgate/toolgate/internal/httpguard"
	"github.com/toolgate/toolgate/internal/suggest"
)

// Config is the part of the configuration file that says who may come in.
type Config struct {
	Tokens []Token `yaml:"tokens"`
	OIDC   *OIDC   `yaml:"oidc"`
	// Session is how long a sign-in to the console lasts.
	Session time.Duration `yaml:"session"`
}

// A Token is a bearer token, given by its digest or in full.
type Token struct {
	Name    string    `yaml:"name"`
	Groups  []string  `yaml:"groups"`
	Role    Role      `yaml:"role"`
	SHA256  string    `yaml:"sha256"`
	Token   string    `yaml:"token" env:"allowed"`
	Expires time.Time `yaml:"expires"`
}

// OIDC names an identity provider, and the groups that hold each role.
type OIDC struct {
	Issuer       string   `yaml:"issuer" env:"allowed"`
	ClientID     string   `yaml:"client_id" env:"allowed"`
	ClientSecret string   `yaml:"client_secret" env:"allowed"`
	Scopes       []string `yaml:"scopes"`
	NameClaim    string   `yaml:"name_claim"`
	GroupsClaim  string   `yaml:"groups_claim"`
	Roles        struct {
		Viewer   []string `yaml:"viewer"`
		Approver []string `yaml:"approver"`
		Admin    []string `yaml:"admin"`
	} `yaml:"roles"`
	// Audience lets agents present the provider's own JWTs, if they were issued for it.
	Audience string `yaml:"audience"`
}

const shortestToken = 20

type digest = [sha256.Size]byte

// Check refuses a token that could never be presented, or could be guessed.
func (t *Token) Check() error {
	sum, err := hex.DecodeString(t.SHA256)
	switch {
	case t.Name == "":
		return errors.New("a token needs a name, which is its caller in rules and the ledger")
	case t.Role != "" && !slices.Contains(Roles, t.Role):
		return fmt.Errorf("unknown role %q; %s", t.Role, suggest.Hint(string(t.Role), Roles))
	case (t.SHA256 == "") == (t.Token == ""):
		return errors.New("give either sha256 or token; `toolgate serve token NAME` makes one")
	case t.SHA256 != "" && (err != nil || len(sum) != sha256.Size):
		return errors.New("sha256 must be 64 hexadecimal digits")
	case t.Token != "" && len(t.Token) < shortestToken:
		return fmt.Errorf("a token must have at least %d characters; `toolgate serve token NAME` makes one", shortestToken)
	}
	return nil
}

func (t *Token) digest() digest {
	if t.Token != "" {
		return sha256.Sum256([]byte(t.Token))
	}
	sum, _ := hex.DecodeString(t.SHA256) // it has been checked
	return digest(sum)
}

func (t *Token) role() Role { return cmp.Or(t.Role, Agent) }

func (o *OIDC) check() error {
	issuer, err := url.Parse(o.Issuer)
	switch {
	case err != nil || issuer.Host == "" || issuer.Scheme != "https" && (issuer.Scheme != "http" || !httpguard.Loopback(issuer.Host)):
		return errors.New("oidc.issuer must be an https URL")
	case o.ClientID == "" && o.Audience == "":
		return errors.New("oidc needs client_id for people, or audience for agents")
	case o.ClientID != "" && len(o.Roles.Viewer)+len(o.Roles.Approver)+len(o.Roles.Admin) == 0:
		return errors.New("oidc.roles names no group, so nobody could sign in")
	}
	return nil
}

// roleOf returns the highest role that any of the groups holds, or "".
func (o *OIDC) roleOf(groups []string) Role {
	anyOf := func(holders []string) bool {
		return slices.ContainsFunc(holders, func(group string) bool { return slices.Contains(groups, group) })
	}
	switch {
	case anyOf(o.Roles.Admin):
		return Admin
	case anyOf(o.Roles.Approver):
		return Approver
	case anyOf(o.Roles.Viewer):
		return Viewer
	}
	return ""
}
