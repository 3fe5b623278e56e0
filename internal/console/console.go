// Package console is the web pages of `toolgate serve`. They are rendered on the server, from
// templates and assets inside the binary, and do what [api.Service] does.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"sync"
	"time"

	"github.com/toolgate/toolgate/internal/api"
	"github.com/toolgate/toolgate/internal/signin"
	"github.com/toolgate/toolgate/internal/terminal"
)

//go:embed templates assets
var files embed.FS

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

type console struct {
	service   *api.Service
	door      *signin.Door
	templates sync.Map
}

// Mount adds the console's pages to a mux.
func Mount(mux *http.ServeMux, service *api.Service, door *signin.Door) {
	c := &console{service: service, door: door}
	for _, route := range []struct {
		pattern string
		needs   signin.Role
		handle  handler
	}{
		{"GET /{$}", signin.Viewer, c.activity},
		{"GET /calls/{id}", signin.Viewer, c.story},
		{"GET /approvals", signin.Viewer, c.approvals},
		{"GET /approvals/{id}", signin.Viewer, c.approval},
		{"POST /approvals/{id}/approve", signin.Approver, c.answer(true)},
		{"POST /approvals/{id}/deny", signin.Approver, c.answer(false)},
		{"POST /approvals/{id}/revoke", signin.Approver, c.revoke},
		{"GET /tools", signin.Viewer, c.tools},
		{"GET /tools/show", signin.Viewer, c.tool},
		{"POST /tools/accept", signin.Admin, c.accept},
		{"GET /playground", signin.Viewer, c.playground},
		{"POST /playground", signin.Viewer, c.playground},
		{"GET /ledger", signin.Viewer, c.ledger},
		{"POST /ledger", signin.Viewer, c.ledger},
		{"GET /ledger/{id}", signin.Viewer, c.story},

		{"GET /signin", "", c.signIn},
		{"GET /signin/oidc", "", c.beginOIDC},
		{"GET " + signin.CallbackPath, "", c.finishOIDC},
		{"GET " + signin.LinkPath + "{secret}", "", c.enterWithLink},
		{"POST /signin/link", "", c.showLink},
		{"POST /signin/token", "", c.enterWithToken},
		{"POST /signout", "", c.signOut},
	} {
		mux.Handle(route.pattern, c.serve(route.needs, route.handle))
	}
	mux.HandleFunc("GET /assets/{name}", serveAsset)
}

// A handler returns the page to show, or nil if it has answered by itself.
type handler func(http.ResponseWriter, *http.Request) (*page, error)

// A page is a template with what it shows.
type page struct {
	template string
	status   int

	Title, Section string
	View           any
	Who            *signin.Identity
	Waiting        int
}

func (c *console) serve(needs signin.Role, handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, api.MaxBody)

		var shown *page
		var who *signin.Identity
		err := readForm(r)
		if err == nil && needs != "" {
			who, err = c.door.Admit(r, needs)
		}
		if err == nil {
			shown, err = handle(w, signin.With(r, who))
		}
		if err != nil {
			shown = c.failure(r, err)
		}
		if shown == nil {
			return
		}
		if shown.Who = who; who != nil && err == nil {
			shown.Waiting, _ = c.service.Approvals.Waiting(r.Context()) // the page is worth showing without it
		}
		c.render(w, shown)
	}
}

func readForm(r *http.Request) error {
	err := r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); err == nil || tooLarge {
		return err
	}
	return &signin.Refusal{Status: http.StatusBadRequest, Reason: "the address or the form is malformed"}
}

func (c *console) failure(r *http.Request, err error) *page {
	status := api.StatusOf(err)
	if status == http.StatusUnauthorized {
		return c.signInPage(r, err)
	}
	return &page{template: "problem", status: status, Title: http.StatusText(status), View: sentence(err.Error())}
}

func (c *console) render(w http.ResponseWriter, p *page) {
	parsed, _ := c.templates.LoadOrStore(p.template, sync.OnceValues(func() (*template.Template, error) {
		return template.New("layout.html").Funcs(functions()).ParseFS(files, "templates/layout.html", "templates/parts.html", "templates/"+p.template+".html")
	}))
	var out bytes.Buffer
	t, err := parsed.(func() (*template.Template, error))()
	if err == nil {
		err = t.Execute(&out, p)
	}
	if err != nil {
		http.Error(w, "the page could not be made: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(max(p.status, http.StatusOK))
	_, _ = w.Write(spellOut(out.Bytes())) // a browser that has gone needs no answer
}

// spellOut shows the characters that would hide or reorder text. It takes the whole page, so that
// no template can forget it.
func spellOut(html []byte) []byte {
	odd := func(r rune) bool { return r > '~' || r < ' ' && r != '\n' && r != '\t' }
	out := make([]byte, 0, len(html))
	for len(html) > 0 {
		start := bytes.IndexFunc(html, odd)
		if start < 0 {
			return append(out, html...)
		}
		length := bytes.IndexFunc(html[start:], func(r rune) bool { return !odd(r) })
		if length < 0 {
			length = len(html) - start
		}
		out = append(append(out, html[:start]...), terminal.Text(string(html[start:start+length]))...)
		html = html[start+length:]
	}
	return out
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	content, err := files.ReadFile("assets/" + r.PathValue("name"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("Etag", fmt.Sprintf(`"%.8x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, r.PathValue("name"), time.Time{}, bytes.NewReader(content))
}

func seeOther(w http.ResponseWriter, r *http.Request, path string) (*page, error) {
	http.Redirect(w, r, path, http.StatusSeeOther)
	return nil, nil
}
