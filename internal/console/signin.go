package console

import (
	"errors"
	"net/http"
	"strings"

	"github.com/toolgate/toolgate/internal/signin"
)

type signInView struct {
	OIDC, Link, Token bool
	// Next is the page to come back to.
	Next    string
	Problem string
	Printed bool
}

func (c *console) signInPage(r *http.Request, cause error) *page {
	view := signInView{
		OIDC: c.door.Offers(signin.ByOIDC), Link: c.door.Offers(signin.ByLink), Token: c.door.Offers(signin.ByToken),
		Next: r.Form.Get("next"), Printed: r.Form.Has("printed"),
	}
	if r.Method == http.MethodGet && !strings.HasPrefix(r.URL.Path, "/signin") {
		view.Next = r.URL.RequestURI()
	}
	status := http.StatusUnauthorized
	if cause == nil {
		status = http.StatusOK
	} else if !errors.Is(cause, signin.ErrSignedOut) {
		view.Problem = sentence(cause.Error())
	}
	return &page{template: "signin", status: status, Title: "Sign in", View: view}
}

func (c *console) signIn(_ http.ResponseWriter, r *http.Request) (*page, error) {
	return c.signInPage(r, nil), nil
}

func (c *console) beginOIDC(w http.ResponseWriter, r *http.Request) (*page, error) {
	return nil, c.door.BeginOIDC(w, r, r.Form.Get("next"))
}

func (c *console) finishOIDC(w http.ResponseWriter, r *http.Request) (*page, error) {
	return nil, c.door.FinishOIDC(w, r)
}

func (c *console) enterWithLink(w http.ResponseWriter, r *http.Request) (*page, error) {
	if r.Method == http.MethodHead { // a link's preview must not spend it
		return nil, nil
	}
	err := c.door.EnterWithLink(w, r, r.PathValue("secret"))
	if _, signedOut := c.door.Admit(r, signin.Viewer); err != nil && signedOut == nil {
		return seeOther(w, r, "/") // clicked a second time, in the browser that it signed in
	}
	return nil, err
}

func (c *console) showLink(w http.ResponseWriter, r *http.Request) (*page, error) {
	if err := c.door.ShowAnotherLink(r.Context()); err != nil {
		return nil, err
	}
	return seeOther(w, r, "/signin?printed")
}

func (c *console) enterWithToken(w http.ResponseWriter, r *http.Request) (*page, error) {
	return nil, c.door.EnterWithToken(w, r, r.PostForm.Get("token"), r.PostForm.Get("next"))
}

func (c *console) signOut(w http.ResponseWriter, r *http.Request) (*page, error) {
	if err := c.door.Leave(w, r); err != nil {
		return nil, err
	}
	return seeOther(w, r, "/signin")
}
