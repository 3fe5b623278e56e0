package paths

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/call"
)

// Egress returns the action of contacting an address: a URL, user@host:path, or a bare host.
func Egress(address string) call.Action {
	a := call.Action{Capability: call.NetworkEgress, Resource: address, Host: host(address)}
	if isLoopback(a.Host) {
		a.Traits = []call.Trait{call.Loopback}
	}
	if carriesData(address) {
		a.Traits = append(a.Traits, call.CarriesData)
	}
	return a
}

// minOpaque is the length from which a run of letters and digits is data, and not a name.
const minOpaque = 20

// carriesData reports whether fetching the address is enough to hand something over: in a
// query, a user's name, or a long opaque part of the host or path.
func carriesData(address string) bool {
	address, _, _ = strings.Cut(TidyURL(address), "#")
	if _, query, _ := strings.Cut(address, "?"); query != "" {
		return true
	}
	if scheme, rest, ok := strings.Cut(address, "://"); ok {
		authority, _, _ := strings.Cut(rest, "/")
		if user, _, ok := strings.Cut(authority, "@"); ok && (hasPrefixFold(scheme, "http") || strings.Contains(user, ":")) {
			return true
		}
	}
	for part := range strings.FieldsFuncSeq(address, func(c rune) bool { return c == '/' || c == '.' }) {
		if len(part) >= minOpaque && strings.ContainsAny(part, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") {
			return true
		}
	}
	return false
}

// host reads an address as leniently as browsers and curl do, where net/url would refuse it.
func host(address string) string {
	rest := strings.Map(func(c rune) rune {
		switch c {
		case '。', '．', '｡':
			return '.'
		}
		return c
	}, TidyURL(address))
	if scheme, after, ok := strings.Cut(rest, ":"); ok && !strings.ContainsAny(scheme, "/@[?#") &&
		(strings.HasPrefix(after, "//") || strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")) {
		rest = after
	}
	rest = strings.TrimLeft(rest, `/\`)
	if end := strings.IndexAny(rest, `/\?#`); end >= 0 {
		rest = rest[:end]
	}
	rest = rest[strings.LastIndexByte(rest, '@')+1:]
	if bracketed, ok := strings.CutPrefix(rest, "["); ok {
		rest, _, _ = strings.Cut(bracketed, "]")
	} else if !strings.Contains(rest, "::") {
		rest, _, _ = strings.Cut(rest, ":")
	}
	if decoded, err := url.PathUnescape(rest); err == nil {
		rest = decoded
	}
	return dottedQuad(strings.TrimSuffix(strings.ToLower(rest), "."))
}

// dottedQuad rewrites the other spellings of an IPv4 address, such as 127.1 and 0x7f000001.
func dottedQuad(host string) string {
	if host == "" || host[0] < '0' || host[0] > '9' || strings.Count(host, ".") > 3 {
		return host
	}
	var address uint64
	parts := strings.Split(host, ".")
	for i, part := range parts {
		bits := 8
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		n, err := strconv.ParseUint(part, 0, bits)
		if err != nil {
			return host
		}
		address = address<<bits | n
	}
	return netip.AddrFrom4([4]byte{byte(address >> 24), byte(address >> 16), byte(address >> 8), byte(address)}).String()
}

func isLoopback(host string) bool {
	if host == "localhost" || host == "host.docker.internal" || strings.HasSuffix(host, ".localhost") {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && (address.Unmap().IsLoopback() || address.IsUnspecified())
}
