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

// reach keeps a card from aiming the guard at another host or port. Such an address is commonly the
// agent's name for itself behind a proxy, so its path is kept if it lies below the configured one.
func (u *upstream) reach(written string) *url.URL {
	address, err := parseAddress(written)
	if err != nil {
		return u.address
	}
	address = address.JoinPath() // cleans the path
	if !sameOrigin(address, u.address) && !strings.HasPrefix(address.Path+"/", strings.TrimSuffix(u.address.Path, "/")+"/") {
		return u.address
	}
	address.Scheme, address.Host, address.User = u.address.Scheme, u.address.Host, nil
	address.RawQuery = cmp.Or(u.address.RawQuery, address.RawQuery)
	return address
}

// routeFor returns the route of the request's binding that fits its version best. A tenant that the
// card does not name could be another agent behind the same gateway.
func routeFor(routes []route, q *request) (best *route, err error) {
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
		if r := &routes[i]; r.rest == q.rest && (q.tenant == "" || r.tenant == q.tenant) && (best == nil || fit(r) > fit(best)) {
			best = r
		}
	}
	if best == nil && q.tenant != "" {
		return nil, faultUnsupported.because("the agent's card does not offer the tenant %.80q in this binding", q.tenant)
	} else if best == nil {
		return nil, faultUnsupported.because("the agent's card does not offer this binding")
	}
	return best, nil
}

// Both bindings answer at the guard's address, and each also at an alias below it: A2A 0.3 wants
// one transport at each URL, and a2a-go passes over a second.
const rpcAlias, restAlias = "/jsonrpc", "/http-json"

func aliasOf(binding string) string {
	if binding == agentcard.REST {
		return restAlias
	}
	return rpcAlias
}

// withoutAlias takes an alias off the start of a path that begins with a slash.
func withoutAlias(path string) string {
	if strings.TrimSuffix(path, "/") == rpcAlias {
		return ""
	} else if rest, found := strings.CutPrefix(path, restAlias); found && (rest == "" || rest[0] == '/') {
		return rest
	}
	return path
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
				address := here
				if left++; name == "additionalInterfaces" && kept[at].Binding != binding {
					address = quote(guard + aliasOf(kept[at].Binding))
				}
				edits = append(append(edits, removeTwins(entry, "url", "protocolBinding", "transport")...), pointAt(entry, address, kept[at].Binding)...)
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

// otherAddresses deals with links to the agent's own host that stand outside the endpoint fields.
// Those that sign-in needs stay, as do the URIs that only name an extension.
func (u *upstream) otherAddresses(card rawjson.Value, endpoints []agentcard.Endpoint, guard []byte) (edits []rawjson.Edit) {
	hosts := []string{u.address.Host}
	for _, e := range endpoints {
		if address, err := parseAddress(e.URL); err == nil {
			hosts = append(hosts, address.Host)
		}
	}
	for section, member := range card.Members() {
		for name, v := range member.Strings() {
			link, err := parseAddress(v.Text())
			switch {
			case err != nil || !slices.Contains(hosts, link.Host) || strings.Contains(v.Text(), " "):
			case section.Is("securitySchemes") || section.Is("capabilities") && name.Is("uri"):
			case section.Is("documentationUrl") || section.Is("iconUrl"):
				edits = append(edits, rawjson.Remove(member))
			default:
				edits = append(edits, rawjson.Replace(v, guard))
			}
		}
	}
	return edits
}
