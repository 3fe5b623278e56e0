package signin

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/ledger"
)

// Where a browser's request carries its session key.
//
// A browser sends a cookie to every port of a host, so also to a development server that an agent
// runs on this machine. Changing anything therefore takes a key as well. It is handed over once,
// at sign-in, and kept in the page's own storage, which no other port can read.
const (
	KeyField  = "key"
	KeyHeader = "Toolgate-Key"
)

// ErrSignedOut is the refusal of a browser that has no session.
var ErrSignedOut error = &Refusal{http.StatusUnauthorized, "this needs a sign-in or a bearer token"}

// A session holds no role: that is worked out for each request, from the configuration in force.
type session struct {
	Name   string   `json:"name"`
	Groups []string `json:"groups,omitempty"`
	Method Method   `json:"method"`
	// Token is the digest of the token that was used to sign in.
	Token digest `json:"token,omitzero"`
}

// cookie is named after the installation, so that two on one host do not sign each other out.
func (d *Door) cookie(kind, value string, lasts time.Duration) *http.Cookie {
	c := &http.Cookie{
		Name: "toolgate-" + kind + "-" + d.derive("cookie", "")[:8], Value: value, Path: "/", MaxAge: int(lasts.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(d.options.URL, "https:"),
	}
	if c.Secure {
		c.Name = "__Host-" + c.Name
	}
	return c
}

func (d *Door) readCookie(r *http.Request, kind string) string {
	c, err := r.Cookie(d.cookie(kind, "", 0).Name)
	if err != nil {
		return ""
	}
	return c.Value
}

func (d *Door) browser(r *http.Request, needs Role) (*Identity, error) {
	secret := d.readCookie(r, "session")
	if secret == "" {
		return nil, ErrSignedOut
	}
	s, err := d.sessions.Get(r.Context(), d.derive("session", secret))
	if s == nil || !d.Offers(s.Method) {
		return nil, cmp.Or(err, ErrSignedOut)
	}
	who, err := d.identify(s)
	if err != nil {
		return nil, ErrSignedOut
	}
	if needs != Viewer && who.Role.Includes(needs) {
		key := r.Header.Get(KeyHeader)
		if key == "" {
			key = r.PostFormValue(KeyField)
		}
		if !hmac.Equal([]byte(key), []byte(d.derive("key", secret))) {
			return nil, forbidden("this request lacks the key that the browser was given at sign-in; allow JavaScript and site data, and sign in again")
		}
	}
	return who, nil
}

func (d *Door) identify(s *session) (*Identity, error) {
	who := &Identity{Name: s.Name, Groups: s.Groups, Method: s.Method}
	switch s.Method {
	case ByToken:
		return d.ownerOf(s.Token)
	case ByLink:
		who.Role = Admin
	case ByOIDC:
		who.Role = d.provider.config.roleOf(s.Groups)
	}
	if who.Role == "" {
		return nil, forbidden("%s is in no group that has a role here (their groups: %s)", s.Name, cmp.Or(strings.Join(s.Groups, ", "), "none"))
	}
	return who, nil
}

// open starts a session, and sends the browser on with its key.
func (d *Door) open(w http.ResponseWriter, r *http.Request, s *session, next string) error {
	who, err := d.identify(s)
	if err != nil {
		return err
	}
	if who.Role == Agent {
		return forbidden("an agent's token does not open the console")
	}
	_, err = d.options.Ledger.Event(r.Context(), ledger.Event{
		Type: "sign-in", Scene: call.Scene{Caller: who.Name}, Detail: who,
		Summary: fmt.Sprintf("%s signed in as %s (%s)", who.Name, who.Role, who.Method),
	})
	if err != nil {
		return err
	}
	secret := rand.Text()
	if err := d.sessions.Put(r.Context(), d.derive("session", secret), s, time.Now().Add(d.sessionLength())); err != nil {
		return err
	}
	http.SetCookie(w, d.cookie("session", secret, d.sessionLength()))
	w.Header().Set("Location", localPath(next)+"#"+KeyField+"="+d.derive("key", secret))
	w.WriteHeader(http.StatusSeeOther)
	return nil
}

// localPath keeps a sign-in from ending on another site.
func localPath(next string) string {
	unsafe := func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' || r == '#' }
	if !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.ContainsFunc(next, unsafe) {
		return "/"
	}
	return next
}

// EnterWithToken signs a browser in as the holder of a token.
func (d *Door) EnterWithToken(w http.ResponseWriter, r *http.Request, token, next string) error {
	return d.open(w, r, &session{Method: ByToken, Token: sha256.Sum256([]byte(strings.TrimSpace(token)))}, next)
}

// Leave ends a browser's session on every server.
func (d *Door) Leave(w http.ResponseWriter, r *http.Request) error {
	secret := d.readCookie(r, "session")
	if secret == "" {
		return nil
	}
	if err := d.sessions.Delete(r.Context(), d.derive("session", secret)); err != nil {
		return errors.Join(errors.New("the session could not be ended"), err)
	}
	http.SetCookie(w, d.cookie("session", "", -time.Second))
	return nil
}
