package signin

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/toolgate/toolgate/rawjson"
)

// CallbackPath is where the identity provider sends the browser back.
const CallbackPath = "/signin/callback"

const (
	providerPatience = 10 * time.Second
	attemptLasts     = 10 * time.Minute
	mostVerified     = 4096
)

type provider struct {
	config     *OIDC
	callback   string
	discovered atomic.Pointer[oidc.Provider]

	mu sync.Mutex
	// verified spares each call of an agent the signature check.
	verified map[digest]verifiedAgent
}

type verifiedAgent struct {
	who   *Identity
	until time.Time
}

func patient(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: providerPatience})
}

func (p *provider) discover(ctx context.Context) (*oidc.Provider, error) {
	if found := p.discovered.Load(); found != nil {
		return found, nil
	}
	found, err := oidc.NewProvider(patient(ctx), p.config.Issuer)
	if err != nil {
		return nil, &Refusal{http.StatusBadGateway, fmt.Sprintf("the identity provider %s cannot be used: %.300s", p.config.Issuer, err)}
	}
	p.discovered.Store(found)
	return found, nil
}

func (p *provider) client(found *oidc.Provider) *oauth2.Config {
	scopes := p.config.Scopes
	if scopes == nil {
		scopes = []string{"profile", "email"}
	}
	if !slices.Contains(scopes, oidc.ScopeOpenID) {
		scopes = append([]string{oidc.ScopeOpenID}, scopes...)
	}
	return &oauth2.Config{ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret, Endpoint: found.Endpoint(), RedirectURL: p.callback, Scopes: scopes}
}

// BeginOIDC sends the browser to the identity provider. State, nonce and PKCE verifier all derive
// from one cookie, so any server can finish, and a stranger's attempt stores nothing.
func (d *Door) BeginOIDC(w http.ResponseWriter, r *http.Request, next string) error {
	if !d.Offers(ByOIDC) {
		return forbidden("this server has no identity provider")
	}
	found, err := d.provider.discover(r.Context())
	if err != nil {
		return err
	}
	attempt := rand.Text() + "." + base64.RawURLEncoding.EncodeToString([]byte(localPath(next)))
	http.SetCookie(w, d.cookie("attempt", attempt, attemptLasts))
	http.Redirect(w, r, d.provider.client(found).AuthCodeURL(d.derive("state", attempt),
		oidc.Nonce(d.derive("nonce", attempt)), oauth2.S256ChallengeOption(d.derive("verifier", attempt))), http.StatusSeeOther)
	return nil
}

// FinishOIDC takes the identity provider's answer, and signs the browser in.
func (d *Door) FinishOIDC(w http.ResponseWriter, r *http.Request) error {
	attempt, answer := d.readCookie(r, "attempt"), r.URL.Query()
	if !d.Offers(ByOIDC) || attempt == "" || !hmac.Equal([]byte(answer.Get("state")), []byte(d.derive("state", attempt))) {
		return unknown("this sign-in was not begun in this browser, or took too long")
	}
	http.SetCookie(w, d.cookie("attempt", "", -time.Second))
	if answer.Has("error") {
		return unknown(fmt.Sprintf("the identity provider refused: %.200s", cmp.Or(answer.Get("error_description"), answer.Get("error"))))
	}
	s, err := d.provider.redeem(patient(r.Context()), answer.Get("code"), d.derive("verifier", attempt), d.derive("nonce", attempt))
	if err != nil {
		return err
	}
	_, encoded, _ := strings.Cut(attempt, ".")
	next, _ := base64.RawURLEncoding.DecodeString(encoded) // anything else leads to the first page
	return d.open(w, r, s, string(next))
}

func (p *provider) redeem(ctx context.Context, code, verifier, nonce string) (*session, error) {
	found, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	tokens, err := p.client(found).Exchange(ctx, code, oauth2.VerifierOption(verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, unknown("the identity provider refused the sign-in's code: " + cmp.Or(refusal.ErrorCode, refusal.Response.Status))
	} else if err != nil {
		return nil, &Refusal{http.StatusBadGateway, "the identity provider did not answer: " + err.Error()}
	}
	text, _ := tokens.Extra("id_token").(string)
	token, claims, err := verify(ctx, found, p.config.ClientID, text)
	if err != nil {
		return nil, err
	}
	if token.Nonce != nonce {
		return nil, unknown("the ID token belongs to another sign-in")
	}
	s := &session{Method: ByOIDC}
	nameClaim := cmp.Or(p.config.NameClaim, "email")
	s.Name, s.Groups = p.read(claims, nameClaim)
	if (s.Name == "" || s.Groups == nil) && found.UserInfoEndpoint() != "" { // some providers keep the ID token small
		if info, err := found.UserInfo(ctx, oauth2.StaticTokenSource(tokens)); err == nil && info.Subject == token.Subject && info.Claims(&claims) == nil {
			name, groups := p.read(claims, nameClaim)
			s.Name, s.Groups = cmp.Or(s.Name, name), slices.Compact(slices.Sorted(slices.Values(append(s.Groups, groups...))))
		}
	}
	if s.Name == "" {
		return nil, forbidden("the identity provider gave no %s for this person, or has not verified it; see oidc.name_claim and oidc.scopes", nameClaim)
	}
	return s, nil
}

func verify(ctx context.Context, found *oidc.Provider, audience, text string) (token *oidc.IDToken, claims rawjson.Value, err error) {
	token, err = found.Verifier(&oidc.Config{ClientID: audience}).Verify(ctx, text)
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
		return nil, claims, unknown("the token has expired")
	} else if err != nil {
		return nil, claims, unknown(fmt.Sprintf("the token is not valid here: %.200s", err))
	}
	err = token.Claims(&claims)
	return token, claims.Clone(), err
}

// read takes a name and groups from claims. An address that its provider doubts names nobody.
func (p *provider) read(claims rawjson.Value, nameClaim string) (name string, groups []string) {
	if verified := claims.Get("email_verified"); nameClaim != "email" || !verified.Exists() || verified.IsTrue() || verified.Is("true") {
		name = claims.Get(nameClaim).Text()
	}
	groupsClaim := cmp.Or(p.config.GroupsClaim, "groups")
	listed := claims.Get(groupsClaim)
	if !listed.Exists() {
		listed = claims.Get(strings.Split(groupsClaim, ".")...)
	}
	if listed.Kind() == rawjson.String {
		return name, []string{listed.Text()}
	}
	for group := range listed.Elements() {
		groups = append(groups, group.Text())
	}
	return name, groups
}

// agent accepts one of the provider's JWTs. Its bearer is only ever an agent: one that runs with
// its owner's token must not be able to approve its own calls.
func (p *provider) agent(ctx context.Context, text string, sum digest) (*Identity, error) {
	p.mu.Lock()
	known := p.verified[sum]
	p.mu.Unlock()
	if time.Now().Before(known.until) {
		return known.who, nil
	}
	found, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	token, claims, err := verify(ctx, found, p.config.Audience, text)
	if err != nil {
		return nil, err
	}
	name, groups := p.read(claims, cmp.Or(p.config.NameClaim, "email"))
	who := &Identity{Name: cmp.Or(name, token.Subject), Groups: groups, Role: Agent, Method: ByOIDC}
	if who.Name == "" {
		return nil, unknown("the token names no subject")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.verified == nil || len(p.verified) >= mostVerified {
		p.verified = map[digest]verifiedAgent{}
	}
	p.verified[sum] = verifiedAgent{who, time.Now().Add(min(time.Until(token.Expiry), time.Minute))}
	return who, nil
}
