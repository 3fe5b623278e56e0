// Package signin finds out who is behind an HTTP request, and what they may do.
//
// Programs present a bearer token or a client certificate. People sign in through OIDC, or on
// loopback by a one-time link. All state is in the store, so any server of a group can answer.
package signin

import (
	"context"
	"net/http"
	"slices"
)

// A Role says what an identity may do.
type Role string

// An agent may call tools and nothing else. Each of the other roles includes those before it.
const (
	Agent    Role = "agent"
	Viewer   Role = "viewer"
	Approver Role = "approver"
	Admin    Role = "admin"
)

// Roles lists every role.
var Roles = []Role{Agent, Viewer, Approver, Admin}

// Includes reports whether r may do all that the other may.
func (r Role) Includes(other Role) bool {
	if r == Agent || other == Agent {
		return r == other
	}
	return slices.Index(Roles, r) >= slices.Index(Roles, other)
}

// A Method is how an identity was proved.
type Method string

// The methods.
const (
	ByToken       Method = "token"
	ByCertificate Method = "certificate"
	ByOIDC        Method = "oidc"
	ByLink        Method = "link"
)

// An Identity is an authenticated person or program.
type Identity struct {
	Name   string   `json:"name"`
	Groups []string `json:"groups,omitempty"`
	Role   Role     `json:"role"`
	Method Method   `json:"method"`
}

type identityKey struct{}

// With returns the request, carrying its identity.
func With(r *http.Request, who *Identity) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), identityKey{}, who))
}

// From returns the identity that a request carries, or nil.
func From(r *http.Request) *Identity {
	who, _ := r.Context().Value(identityKey{}).(*Identity)
	return who
}

// Caller returns a request's caller and groups, as rules see them. No name means the OS user.
func Caller(r *http.Request) (name string, groups []string) {
	if who := From(r); who != nil {
		return who.Name, who.Groups
	}
	return "", nil
}
