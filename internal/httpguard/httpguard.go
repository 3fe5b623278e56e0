// Package httpguard keeps web pages away from a local listener.
//
// A page in the user's browser can reach loopback, either across origins or by pointing its own
// host name at it (DNS rebinding). Origin gives away the first, and Host the second.
package httpguard

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Options name what is allowed beyond the listener's own addresses and origin.
type Options struct {
	// Hosts are the names, without a port, under which clients reach the listener.
	// Addresses and localhost need no entry, since no page can rebind those.
	Hosts []string
	// Origins are the other sites whose pages may call it, such as "https://app.example.com".
	Origins []string
}

// Wrap answers 403 to a request whose Host or Origin is not allowed.
func Wrap(next http.Handler, allowed Options) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !allowed.host(r.Host):
			http.Error(w, "toolgate: this Host is not one that the listener was told to answer to", http.StatusForbidden)
		case !allowed.origin(r):
			http.Error(w, "toolgate: pages from this Origin may not call the listener", http.StatusForbidden)
		case !containsFold(allowed.Origins, r.Header.Get("Origin")) || !permit(w, r):
			next.ServeHTTP(w, r)
		}
	})
}

// permit tells the browser that an allowed page may read the response, without cookies. It
// reports whether the request was only the browser asking beforehand, which it then has answered.
func permit(w http.ResponseWriter, r *http.Request) (answered bool) {
	header, method := w.Header(), r.Header.Get("Access-Control-Request-Method")
	header.Add("Vary", "Origin")
	header.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	header.Set("Access-Control-Expose-Headers", "*")
	if r.Method != http.MethodOptions || method == "" {
		return false
	}
	header.Set("Access-Control-Allow-Methods", method)
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	w.WriteHeader(http.StatusNoContent)
	return true
}

func (o Options) host(hostPort string) bool {
	name := hostname(hostPort)
	if _, err := netip.ParseAddr(name); err == nil {
		return true
	}
	return Loopback(name) || containsFold(o.Hosts, name)
}

func (o Options) origin(r *http.Request) bool {
	origins := r.Header["Origin"]
	if len(origins) != 1 {
		return len(origins) == 0
	}
	origin, err := url.Parse(origins[0])
	return err == nil && origin.Host != "" && strings.EqualFold(origin.Host, r.Host) || containsFold(o.Origins, origins[0])
}

// Loopback reports whether a host, with or without a port, is this machine.
func Loopback(host string) bool {
	name := hostname(host)
	address, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && address.IsLoopback()
}

// Address completes a listening address. A port alone, such as "8080" or ":8080", means loopback.
func Address(listen string) string {
	if port := strings.TrimPrefix(listen, ":"); strings.Trim(port, "0123456789") == "" {
		return "127.0.0.1:" + port
	}
	return listen
}

func hostname(hostPort string) string {
	if name, _, err := net.SplitHostPort(hostPort); err == nil {
		return name
	}
	return strings.Trim(hostPort, "[]")
}

func containsFold(list []string, s string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, s) })
}
