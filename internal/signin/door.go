package signin

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/toolgate/toolgate/internal/keys"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/store"
)

// Options describe the server that a [Door] guards.
type Options struct {
	Config

	// URL is where browsers reach the server.
	URL string
	// Exposed says that clients may be on other machines, which rules out the one-time link.
	Exposed bool
	// Certificates says that the listener verifies client certificates.
	Certificates bool
	Records      store.Records
	Ledger       *ledger.Ledger
	// Secret is the installation's key.
	Secret []byte
	// ShowLink puts a one-time link where only the person who runs the server sees it.
	ShowLink func(link string)
}

// A Door authenticates requests, and signs people in and out.
type Door struct {
	options  Options
	key      []byte
	tokens   map[digest]*Token
	provider *provider
	sessions store.Table[session]
	lastLink atomic.Int64
}

// A Refusal is the answer to a request that may not go on.
type Refusal struct {
	Status int
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

func unknown(reason string) error { return &Refusal{http.StatusUnauthorized, reason} }

func forbidden(format string, args ...any) error {
	return &Refusal{http.StatusForbidden, fmt.Sprintf(format, args...)}
}

// New checks the configuration. The identity provider is not contacted until it is needed, so
// that its outage does not stop agents.
func New(options Options) (*Door, error) {
	d := &Door{
		options: options, key: keys.Derive(options.Secret, "sign-in"), tokens: map[digest]*Token{},
		sessions: store.Table[session]{Records: options.Records, Space: "sign-in"},
	}
	for i := range options.Tokens {
		token := &options.Tokens[i]
		if err := token.Check(); err != nil {
			return nil, fmt.Errorf("token %d (%q): %w", i+1, token.Name, err)
		}
		if other := d.tokens[token.digest()]; other != nil {
			return nil, fmt.Errorf("%q and %q have the same token", other.Name, token.Name)
		}
		d.tokens[token.digest()] = token
	}
	if options.OIDC != nil {
		if err := options.OIDC.check(); err != nil {
			return nil, err
		}
		d.provider = &provider{config: options.OIDC, callback: options.URL + CallbackPath}
	}
	return d, nil
}

// AgentsAreLocal reports whether agents need no credential, and call as the OS user.
func (d *Door) AgentsAreLocal() bool {
	isAgent := func(t Token) bool { return t.role() == Agent }
	return !d.options.Exposed && !d.options.Certificates && d.provider == nil && !slices.ContainsFunc(d.options.Tokens, isAgent)
}

// Ways returns the methods by which a person can sign in.
func (d *Door) Ways() (ways []Method) {
	if d.provider != nil && d.provider.config.ClientID != "" {
		ways = append(ways, ByOIDC)
	} else if !d.options.Exposed {
		ways = append(ways, ByLink)
	}
	if slices.ContainsFunc(d.options.Tokens, func(t Token) bool { return t.role() != Agent }) {
		ways = append(ways, ByToken)
	}
	return ways
}

// Offers reports whether a method is one of the [Door.Ways].
func (d *Door) Offers(method Method) bool { return slices.Contains(d.Ways(), method) }

// Admit returns who is behind a request, if they hold the role. Its error is a [Refusal] unless
// the store or the identity provider failed.
func (d *Door) Admit(r *http.Request, needs Role) (who *Identity, err error) {
	switch scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); {
	case strings.EqualFold(scheme, "Bearer"):
		who, err = d.bearer(r, strings.TrimSpace(token))
	case needs != Agent:
		who, err = d.browser(r, needs)
	case r.TLS != nil && len(r.TLS.VerifiedChains) > 0:
		who, err = holderOf(r.TLS.VerifiedChains[0][0])
	default:
		err = unknown("this needs a bearer token or a client certificate")
	}
	if err != nil {
		return nil, err
	}
	if !who.Role.Includes(needs) {
		return nil, forbidden("this needs the %s role, and %s has the %s role", needs, who.Name, who.Role)
	}
	return who, nil
}

func (d *Door) bearer(r *http.Request, text string) (*Identity, error) {
	sum := sha256.Sum256([]byte(text))
	if d.tokens[sum] == nil && d.provider != nil && d.provider.config.Audience != "" && strings.Count(text, ".") == 2 {
		return d.provider.agent(r.Context(), text, sum)
	}
	return d.ownerOf(sum)
}

func (d *Door) ownerOf(sum digest) (*Identity, error) {
	token := d.tokens[sum]
	if token == nil {
		return nil, unknown("the token is not known")
	}
	if !token.Expires.IsZero() && time.Now().After(token.Expires) {
		return nil, unknown("the token has expired")
	}
	return &Identity{Name: token.Name, Groups: token.Groups, Role: token.role(), Method: ByToken}, nil
}

// derive makes a value that only holders of the installation's key can work out from a secret.
func (d *Door) derive(purpose, secret string) string {
	mac := hmac.New(sha256.New, d.key)
	mac.Write([]byte(purpose + "\x00" + secret))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (d *Door) sessionLength() time.Duration { return cmp.Or(d.options.Session, 8*time.Hour) }
