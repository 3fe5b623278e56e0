package a2a

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/adapter/mcp"
	"github.com/toolgate/toolgate/internal/agentcard"
	"github.com/toolgate/toolgate/internal/localhttp"
	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/internal/sse"
	"github.com/toolgate/toolgate/rawjson"
)

// An Agent says how to reach an agent.
type Agent struct {
	// Name is the agent's name in rules, pins and the ledger. Empty means its host.
	Name string
	// URL is the agent's address, or its card's. Card is the card's, where that lies on another host.
	URL, Card string
	// Header is sent with every request to the origin of URL.
	Header http.Header
}

const (
	wellKnown    = ".well-known/agent-card.json"
	oldWellKnown = ".well-known/agent.json"

	maxCard     = 4 << 20
	cardTimeout = 15 * time.Second
)

type upstream struct {
	Agent

	source  string
	address *url.URL
	// cardPlaces are where the card may be, in the order to try.
	cardPlaces []*url.URL
	transport  http.RoundTripper
}

func parseAddress(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("an agent's URL must start with http:// or https:// and name a host")
	}
	address.Path = cmp.Or(address.Path, "/")
	return address, nil
}

func newUpstream(agent Agent) (*upstream, error) {
	given, err := parseAddress(agent.URL)
	if err != nil {
		return nil, err
	}
	u := &upstream{Agent: agent, address: given, transport: localhttp.New()}
	if strings.HasSuffix(given.Path, ".json") {
		u.cardPlaces, u.address = []*url.URL{given}, given.JoinPath("..")
		if strings.HasSuffix(u.address.Path, "/.well-known") {
			u.address = u.address.JoinPath("..")
		}
	} else {
		root := *given
		root.Path, root.RawPath = "/", ""
		u.cardPlaces = []*url.URL{given.JoinPath(wellKnown), given.JoinPath(oldWellKnown), given}
		if given.Path != "/" {
			u.cardPlaces = append(u.cardPlaces, root.JoinPath(wellKnown), root.JoinPath(oldWellKnown))
		}
	}
	if agent.Card != "" {
		card, err := parseAddress(agent.Card)
		if err != nil {
			return nil, err
		}
		u.cardPlaces = []*url.URL{card}
	}
	host, source := mcp.Identify(nil, u.address.String())
	u.Name, u.source = cmp.Or(u.Name, host), source
	return u, nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// do makes one request. It follows a redirect only if that keeps the method and the origin.
func (u *upstream) do(ctx context.Context, verb string, address *url.URL, header http.Header, body []byte) (*http.Response, error) {
	const mostRedirects = 3
	for redirects := 0; ; redirects++ {
		request, _ := http.NewRequestWithContext(ctx, verb, "", bytes.NewReader(body)) // the URL is parsed already
		request.URL, request.Header, request.GetBody = address, header, nil            // without GetBody, nothing is sent twice
		if sameOrigin(address, u.address) {
			if user := u.address.User; user != nil {
				password, _ := user.Password()
				request.SetBasicAuth(user.Username(), password)
			}
			maps.Copy(header, u.Header)
			request.Host = header.Get("Host")
		}
		response, err := u.transport.RoundTrip(request)
		if err != nil || response.StatusCode/100 != 3 || verb != http.MethodGet && response.StatusCode < http.StatusTemporaryRedirect {
			return response, err
		}
		next, err := response.Location()
		if err != nil || !sameOrigin(next, address) || redirects == mostRedirects {
			return response, nil
		}
		address, _ = next, response.Body.Close()
	}
}

// send passes a request on to one of the agent's endpoints.
func (u *upstream) send(ctx context.Context, q *request, to *route, header http.Header, body []byte) (*http.Response, error) {
	address := to.address
	if q.rest {
		address = address.JoinPath(q.path)
		address.RawQuery = strings.Trim(address.RawQuery+"&"+q.query.Encode(), "&")
	}
	if q.version != "" {
		header[versionHeader] = []string{q.version}
	}
	if len(body) > 0 && header["Content-Type"] == nil {
		header["Content-Type"] = []string{"application/json"}
	}
	if header["Accept"] == nil && q.op.streams() {
		header["Accept"] = []string{sse.MediaType}
	}
	return u.do(ctx, q.verb, address, header, body)
}

// An offer is an agent's public card. Some agents give clients of 0.3 another.
type offer struct {
	place            *url.URL
	card, legacyCard rawjson.Value
}

// The names under which cards are pinned.
const (
	CardItem     = "card"
	extendedItem = "extended-card"
	legacySuffix = "-0.3"
)

// fetchOffer looks where the card was last found, if that is known, and else in each likely place.
func (u *upstream) fetchOffer(ctx context.Context, known *url.URL) (o offer, err error) {
	ctx, cancel := context.WithTimeout(ctx, cardTimeout)
	defer cancel()
	places := u.cardPlaces
	if known != nil {
		places = []*url.URL{known}
	}
	for _, o.place = range places {
		card, varies, failure := u.fetchCard(ctx, o.place, "1.0")
		if o.card = card; failure != nil {
			err = cmp.Or(err, failure)
			continue
		}
		if varies { // an agent that has nothing for 0.3 may answer with an error
			if legacy, _, err := u.fetchCard(ctx, o.place, "0.3"); err == nil && !bytes.Equal(legacy.Raw(), card.Raw()) {
				o.legacyCard = legacy
			}
		}
		return o, nil
	}
	return o, fmt.Errorf("the card of the agent %s could not be fetched: %w", u.Name, err)
}

func (u *upstream) fetchCard(ctx context.Context, place *url.URL, version string) (card rawjson.Value, varies bool, err error) {
	response, err := u.do(ctx, http.MethodGet, place, http.Header{"Accept": {"application/json"}, versionHeader: {version}}, nil)
	if err != nil {
		return card, false, errors.New(whyUnreachable(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return card, false, fmt.Errorf("the answer was HTTP %d", response.StatusCode)
	}
	data, err := readAll(http.MaxBytesReader(nil, response.Body, maxCard), 0)
	if err == nil {
		card, err = rawjson.Parse(bytes.TrimPrefix(data, []byte("\uFEFF")))
	}
	if err == nil && !card.Get("name").Exists() {
		err = errors.New("the answer is no agent card, since it has no name")
	}
	vary := strings.ToLower(strings.Join(response.Header.Values("Vary"), ","))
	return card, strings.Contains(vary, "a2a-version"), err
}

// whyUnreachable gives the innermost cause, which leaves out the agent's address.
func whyUnreachable(err error) string {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}

func (o *offer) items(keys []signature.Key) ([]call.Item, error) {
	item, err := cardItem(CardItem, o.card, keys)
	if err != nil || !o.legacyCard.Exists() {
		return []call.Item{item}, err
	}
	legacy, err := cardItem(CardItem+legacySuffix, o.legacyCard, keys)
	return []call.Item{item, legacy}, err
}

func cardItem(name string, document rawjson.Value, keys []signature.Key) (call.Item, error) {
	card, err := agentcard.Read(document, keys)
	if err != nil {
		return call.Item{}, err
	}
	return card.Item(name), nil
}

// extendedName differs by dialect, because the same card is then written differently.
func extendedName(q *request) string {
	switch {
	case q.legacy && q.rest:
		return extendedItem + legacySuffix + "-rest"
	case q.legacy:
		return extendedItem + legacySuffix
	}
	return extendedItem
}

// Survey returns an agent's cards, extended ones included, with the version that it claims.
// It judges and pins nothing.
func Survey(ctx context.Context, agent Agent, keys []signature.Key) (offered *call.Listing, version string, err error) {
	u, err := newUpstream(agent)
	if err != nil {
		return nil, "", err
	}
	o, err := u.fetchOffer(ctx, nil)
	if err != nil {
		return nil, "", err
	}
	items, err := o.items(keys)
	if err != nil {
		return nil, "", err
	}
	card := items[0].Content
	if card.Get("supportsAuthenticatedExtendedCard").IsTrue() || card.Get("capabilities", "extendedAgentCard").IsTrue() {
		for _, to := range u.routes(card) {
			q := ownRequest(&request{rest: to.rest, legacy: to.legacy, tenant: to.tenant}, opExtendedCard, "")
			if slices.ContainsFunc(items, func(it call.Item) bool { return it.Name == extendedName(q) }) {
				continue
			}
			// One that these credentials do not open stays unreviewed.
			if item, err := cardItem(extendedName(q), u.fetchExtended(ctx, q, &to), keys); err == nil {
				items = append(items, item)
			}
		}
	}
	return &call.Listing{Server: u.Name, Source: u.source, Items: items}, card.Get("version").Text(), nil
}

func (u *upstream) fetchExtended(ctx context.Context, q *request, to *route) (card rawjson.Value) {
	ctx, cancel := context.WithTimeout(ctx, cardTimeout)
	defer cancel()
	if !q.legacy {
		q.version = "1.0"
	}
	response, err := u.send(ctx, q, to, http.Header{}, q.body.Raw())
	if err != nil {
		return card
	}
	defer response.Body.Close()
	data, _ := readAll(response.Body, response.ContentLength) // a part of it does not parse
	if content, failed, err := q.unwrap(data); err == nil && !failed && response.StatusCode == http.StatusOK {
		return content
	}
	return card
}
