package a2a

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/agentcard"
	"github.com/toolgate/toolgate/rawjson"
)

// A route is one of the agent's endpoints, as the guard reaches it.
type route struct {
	rest, legacy bool
	tenant       string
	address      *url.URL
	// written is the address in the card.
	written string
}

func endpointsOf(card rawjson.Value) []agentcard.Endpoint {
	read, err := agentcard.Read(card, nil)
	if err != nil {
		return nil
	}
	return read.Endpoints
}

func canInspect(e agentcard.Endpoint) bool {
	return e.Binding == agentcard.JSONRPC || e.Binding == agentcard.REST
}

// routes returns the endpoints that can be inspected, or else JSON-RPC at the configured address.
func (u *upstream) routes(card rawjson.Value) (routes []route) {
	for _, e := range endpointsOf(card) {
		if canInspect(e) {
			modern := strings.HasPrefix(e.Pointer, "/supportedInterfaces") && !strings.HasPrefix(e.ProtocolVersion, "0")
			routes = append(routes, route{e.Binding == agentcard.REST, !modern, e.Tenant, u.reach(e.URL), e.URL})
		}
	}
	if routes == nil {
		return []route{{address: u.address, written: u.address.String()}}
	}
	return routes
}

// reach keeps a card from aiming the guard at another host. Such an address is commonly the
// agent's name for itself behind a proxy, so its path is kept if it lies below the configured one.
func (u *upstream) reach(written string) *url.URL {
	address, err := parseAddress(written)
	if err != nil {
		return u.address
	}
	address = address.JoinPath() // cleans the path
	address.RawQuery, address.User = cmp.Or(address.RawQuery, u.address.RawQuery), nil
	if address.Scheme == u.address.Scheme && strings.EqualFold(address.Hostname(), u.address.Hostname()) {
		return address
	}
	if !strings.HasPrefix(address.Path+"/", strings.TrimSuffix(u.address.Path, "/")+"/") {
		return u.address
	}
	address.Scheme, address.Host = u.address.Scheme, u.address.Host
	return address
}

// routeFor returns the route of the request's binding that fits its version and tenant best.
func routeFor(routes []route, q *request) (best *route) {
	fit := func(r *route) (n int) {
		if r.legacy == q.legacy {
			n += 2
		}
		if r.tenant == q.tenant {
			n++
		}
		return n
	}
	for i := range routes {
		if r := &routes[i]; r.rest == q.rest && (best == nil || fit(r) > fit(best)) {
			best = r
		}
	}
	return best
}

// rewriteCard points every endpoint at the guard, and takes out those that it cannot inspect,
// with the signatures that no longer hold.
func (u *upstream) rewriteCard(card rawjson.Value, guard string) []byte {
	endpoints, here := endpointsOf(card), quote(guard)
	edits := append(u.otherAddresses(card, endpoints, here),
		removeTwins(card, "url", "preferredTransport", "supportedInterfaces", "additionalInterfaces", "signatures")...)
	edits = append(edits, rawjson.Remove(card.Get("signatures")))
	kept := slices.DeleteFunc(slices.Clone(endpoints), func(e agentcard.Endpoint) bool { return !canInspect(e) })
	keptAt := func(address rawjson.Value) int {
		return slices.IndexFunc(kept, func(e agentcard.Endpoint) bool { return address.Exists() && e.Pointer == card.PointerTo(address) })
	}
	binding := agentcard.JSONRPC
	if own := keptAt(card.Get("url")); len(kept) > 0 {
		binding = kept[max(own, 0)].Binding
	}
	for _, name := range []string{"supportedInterfaces", "additionalInterfaces"} {
		list, left := card.Get(name), 0
		for entry := range list.Elements() {
			if at := keptAt(entry.Get("url")); at < 0 {
				edits = append(edits, rawjson.Remove(entry))
			} else {
				left++
				edits = append(append(edits, removeTwins(entry, "url", "protocolBinding", "transport")...), pointAt(entry, here, kept[at].Binding)...)
			}
		}
		if left == 0 && list.Exists() && name == "supportedInterfaces" {
			edits = append(edits, rawjson.Replace(list, encode([]map[string]string{{"url": guard, "protocolBinding": binding, "protocolVersion": "1.0"}}).Raw()))
		} else if left == 0 {
			edits = append(edits, rawjson.Remove(list))
		}
	}
	if card.Get("url").Exists() || !card.Get("supportedInterfaces").Exists() {
		edits = append(edits, pointAt(card, here, binding)...)
	}
	return card.Apply(nil, edits...)
}

func pointAt(entry rawjson.Value, guard []byte, binding string) []rawjson.Edit {
	edits := []rawjson.Edit{rawjson.Set(entry, "url", guard)}
	for _, name := range []string{"protocolBinding", "transport", "preferredTransport"} {
		if stated := entry.Get(name); stated.Exists() {
			edits = append(edits, rawjson.Replace(stated, quote(binding)))
		}
	}
	if len(edits) == 1 && binding != agentcard.JSONRPC {
		edits = append(edits, rawjson.Set(entry, "preferredTransport", quote(binding)))
	}
	return edits
}

func removeTwins(object rawjson.Value, known ...string) (edits []rawjson.Edit) {
	for _, name := range twins(object, known...) {
		edits = append(edits, rawjson.Remove(object.Get(name.Text())))
	}
	return edits
}

// otherAddresses deals with the agent's address where it stands outside the endpoint fields.
func (u *upstream) otherAddresses(card rawjson.Value, endpoints []agentcard.Endpoint, guard []byte) (edits []rawjson.Edit) {
	own, hosts := []string{strings.TrimSuffix(u.address.String(), "/")}, []string{u.address.Host}
	for _, e := range endpoints {
		if address, err := parseAddress(e.URL); err == nil {
			own, hosts = append(own, strings.TrimSuffix(e.URL, "/")), append(hosts, address.Host)
		}
	}
	for _, v := range card.Strings() {
		if slices.Contains(own, strings.TrimSuffix(v.Text(), "/")) {
			edits = append(edits, rawjson.Replace(v, guard))
		}
	}
	isOwn := func(link rawjson.Value) bool {
		address, err := parseAddress(link.Text())
		return err == nil && slices.Contains(hosts, address.Host)
	}
	for _, link := range []rawjson.Value{card.Get("documentationUrl"), card.Get("iconUrl")} {
		if isOwn(link) {
			edits = append(edits, rawjson.Remove(link))
		}
	}
	if link := card.Get("provider", "url"); isOwn(link) {
		edits = append(edits, rawjson.Replace(link, guard))
	}
	return edits
}
