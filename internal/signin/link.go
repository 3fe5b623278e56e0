package signin

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/toolgate/toolgate/internal/home"
	"github.com/toolgate/toolgate/internal/store"
)

// LinkPath is where one-time links lead. The secret follows it.
const LinkPath = "/signin/link/"

const (
	linkLasts = time.Hour
	// linkPause keeps anyone who can reach the port from flooding the terminal.
	linkPause             = 2 * time.Second
	linkSpace, spentSpace = "sign-in-link", "sign-in-link-spent"
)

// ShowLink makes a one-time link and shows it to the person who runs the server, and nobody else.
func (d *Door) ShowLink(ctx context.Context) error {
	if !d.Offers(ByLink) {
		return forbidden("this server does not sign people in by link")
	}
	secret := rand.Text()
	if err := d.options.Records.Put(ctx, linkSpace, d.derive("link", secret), nil, time.Now().Add(linkLasts)); err != nil {
		return err
	}
	d.options.ShowLink(d.options.URL + LinkPath + secret)
	return nil
}

// ShowAnotherLink is [Door.ShowLink] at the request of someone who has not signed in.
func (d *Door) ShowAnotherLink(ctx context.Context) error {
	last, now := d.lastLink.Load(), time.Now().UnixNano()
	if now-last < int64(linkPause) || !d.lastLink.CompareAndSwap(last, now) {
		return nil
	}
	return d.ShowLink(ctx)
}

// EnterWithLink spends a link, and signs the browser in as the person who runs the server.
func (d *Door) EnterWithLink(w http.ResponseWriter, r *http.Request, secret string) error {
	spent, id := unknown("this link has been used, or has expired"), d.derive("link", secret)
	if !d.Offers(ByLink) {
		return spent
	}
	_, err := d.options.Records.Get(r.Context(), linkSpace, id)
	if err == nil {
		err = d.options.Records.Create(r.Context(), spentSpace, id, nil, time.Now().Add(2*linkLasts))
	}
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrExists) {
		return spent
	} else if err != nil {
		return err
	}
	return d.open(w, r, &session{Name: home.UserName(), Method: ByLink}, "/")
}
