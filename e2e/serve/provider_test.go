package serve_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/zitadel/oidc/v3/example/server/exampleop"
	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/crypto"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"github.com/toolgate/toolgate/internal/signin"
)

// A provider is a real OpenID provider on loopback. Each person's password is their name.
type provider struct {
	*storage.Storage

	url     string
	clients map[string]*storage.Client
}

var groupsOf = map[string][]string{
	"ana": {"staff", "platform"}, "maria": {"staff", "on-call"}, "otto": {"on-call"}, "vic": {"staff"}, "guest": {"visitors"}, "unverified": {"platform"},
}

type people struct{}

func (people) ExampleClientID() string { return "" }

func (p people) GetUserByUsername(name string) *storage.User { return p.GetUserByID(name) }

func (people) GetUserByID(name string) *storage.User {
	return &storage.User{ID: name, Username: name, Password: name, Email: name + "@example.com", EmailVerified: name != "unverified"}
}

// SetUserinfoFromRequest fills the ID token. Otto's groups are only at the user information endpoint.
func (p *provider) SetUserinfoFromRequest(_ context.Context, info *oidc.UserInfo, request op.IDTokenRequest, _ []string) error {
	if info.Subject = request.GetSubject(); info.Subject != "otto" {
		describe(info, info.Subject)
	}
	return nil
}

func (p *provider) SetUserinfoFromToken(_ context.Context, info *oidc.UserInfo, _, subject, _ string) error {
	describe(info, subject)
	return nil
}

func describe(info *oidc.UserInfo, name string) {
	info.Subject, info.Email = name, name+"@example.com"
	info.AppendClaims("email_verified", name != "unverified")
	info.AppendClaims("groups", groupsOf[name])
}

func newProvider(t *testing.T) *provider {
	server := httptest.NewUnstartedServer(nil)
	p := &provider{url: "http://" + server.Listener.Addr().String(), clients: map[string]*storage.Client{}}
	p.Storage = storage.NewStorageWithClients(people{}, p.clients)
	server.Config.Handler = exampleop.SetupServer(p.url, p, slog.New(slog.DiscardHandler), false)
	server.Start()
	t.Cleanup(server.Close)
	return p
}

func (p *provider) config() string {
	return fmt.Sprintf(`oidc:
  issuer: %s
  client_id: console
  client_secret: shared
  audience: toolgate-agents
  roles: {viewer: [staff], approver: [on-call], admin: [platform]}
`, p.url)
}

func (p *provider) register(siteURL string) {
	p.clients["console"] = storage.WebClient("console", "shared", siteURL+signin.CallbackPath)
}

// newTeamSite starts a server with the provider and the team's tokens.
func newTeamSite(t *testing.T) (*site, *provider) {
	p := newProvider(t)
	s := newSite(t, p.config()+teamTokens())
	p.register(s.url)
	return s, p
}

func (p *provider) sign(t *testing.T, claims map[string]any) string {
	key, _ := p.SigningKey(t.Context())
	signer, err := op.SignerFromKey(key)
	if err != nil {
		t.Fatal(err)
	}
	token, err := crypto.Sign(claims, signer)
	if err != nil {
		t.Fatal(err)
	}
	return token
}

// signIn goes through the provider's form, and returns where that ends.
func (v *visitor) signIn(name, next string) reply {
	form := v.get("/signin/oidc?next=" + next).is(http.StatusOK).Request.URL
	action, _, _ := strings.Cut(form.String(), "?")
	return v.submit(action, "id", form.Query().Get("authRequestID"), "username", name, "password", name)
}

func (s *site) person(name string) *visitor {
	v := s.visitor("")
	v.signIn(name, "/").is(http.StatusOK, name+"@example.com")
	return v
}
