package a2a

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/agentcard"
	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/rawjson"
)

// ExtensionURI is where, in a message's metadata, one toolgate vouches for it to the next.
const ExtensionURI = "https://toolgate.dev/a2a/handoff/v1"

const (
	voucherLasts = 5 * time.Minute
	// maxVoucherLife bounds how long a nonce has to be remembered.
	maxVoucherLife = time.Hour
	maxHops        = 8
)

// Terms say what a handoff to an agent must keep to.
type Terms struct {
	// Scope is the most that a handoff may ask for, and what one gets that asks for nothing.
	Scope []string
	// SignedBy names the policy's keys of which one must have signed each message.
	SignedBy []string
}

// A voucher is the extension's value. Its number is a string, since metadata holds only doubles.
type voucher struct {
	Caller    string   `json:"caller,omitempty"`
	Target    string   `json:"target,omitempty"`
	Tenant    string   `json:"tenant,omitempty"`
	Operation string   `json:"operation,omitempty"`
	Scope     []string `json:"scope,omitempty"`
	Hops      string   `json:"hops,omitempty"`
	Content   string   `json:"content,omitempty"`
	Nonce     string   `json:"nonce,omitempty"`
	Expires   string   `json:"expires,omitempty"`
	// Parent is the value that came with the message on whose behalf this one is sent.
	Parent *voucher `json:"parent,omitzero"`
}

// A warrant is what is established about a message: by a signature, or because it only narrows.
type warrant struct {
	caller, nonce string
	scope         []string
	hops          int
	expires       time.Time
}

func voucherIn(params rawjson.Value) rawjson.Value {
	return params.Get("message", "metadata", ExtensionURI)
}

// contentDigest covers all of a request's params but the voucher.
func contentDigest(params rawjson.Value) (string, error) {
	payload, err := signature.Payload(params, voucherIn(params))
	return fmt.Sprintf("sha256:%x", sha256.Sum256(payload)), err
}

// readWarrant verifies a message's voucher, and holds its scope to the terms.
func (k *checker) readWarrant(q *request, scene *call.Scene) (w warrant, objections []call.Ruling, err error) {
	object := func(rule, format string, args ...any) {
		objections = append(objections, objection(rule, fmt.Sprintf(format, args...), ""))
	}
	value := voucherIn(q.params)
	var v voucher
	var signed signature.Result
	if isSet(value) {
		keys, err := k.keys(scene)
		if err != nil {
			return w, nil, err
		}
		if signed = signature.VerifyMember(value, "signature", keys); value.Decode(&v) != nil {
			v = voucher{}
			object(RuleSignature, "The value of the handoff extension is not in its format.")
		}
	}
	switch {
	case signed.State == signature.Invalid:
		object(RuleSignature, "No trusted key verifies the handoff's signature.")
	case len(k.SignedBy) > 0 && (signed.State != signature.Verified || !slices.Contains(k.SignedBy, signed.Key)):
		object(RuleSignature, "This agent takes only handoffs signed by %s.", strings.Join(k.SignedBy, " or "))
	case signed.State == signature.Verified:
		w.caller, w.nonce = v.Caller, v.Nonce
		w.expires, _ = time.Parse(time.RFC3339, v.Expires) // without one, it has expired
		if differs := k.mismatch(&v, q); differs != "" {
			object(RuleSignature, "The handoff was signed for another %s.", differs)
		}
	}
	parent := cmp.Or(v.Parent, &voucher{})
	hops, _ := strconv.Atoi(v.Hops)
	parentHops, _ := strconv.Atoi(parent.Hops)
	if w.scope, w.hops = v.Scope, max(hops, parentHops, 0); w.hops > maxHops {
		object(RuleScope, "The handoff has made more than %d hops.", maxHops)
	}
	for _, authority := range [][]string{parent.Scope, k.Scope} {
		if len(w.scope) == 0 {
			w.scope = authority
		} else if beyond := agentcard.Beyond(w.scope, authority); len(authority) > 0 && len(beyond) > 0 {
			object(RuleScope, "Scope can only narrow, and %.200q does not lie within %.200q.", strings.Join(beyond, " "), strings.Join(authority, " "))
		}
	}
	return w, objections, nil
}

// mismatch names what a signed voucher says otherwise than the request that carries it.
func (k *checker) mismatch(v *voucher, q *request) string {
	content, err := contentDigest(q.params)
	below, isHere := strings.CutPrefix(strings.TrimSuffix(v.Target, "/"), q.address)
	switch {
	case q.address != "" && (!isHere || withoutAlias(below) != "") || v.Tenant != q.tenant:
		return "target"
	case v.Operation != string(q.op):
		return "operation"
	case err != nil || v.Content != content:
		return "content"
	}
	return ""
}

// plain returns what rules and the agent see in place of the voucher that came.
func (w *warrant) plain() *voucher {
	v := &voucher{Caller: w.caller, Scope: w.scope}
	if w.hops > 0 {
		v.Hops = strconv.Itoa(w.hops)
	}
	return v
}

// withWarrant leaves alone a message that has no voucher and needs none.
func withWarrant(params rawjson.Value, w *warrant) (rawjson.Value, error) {
	if !voucherIn(params).Exists() && len(w.scope) == 0 {
		return params, nil
	}
	return params.Edited(setMetadata(params.Get("message"), ExtensionURI, encode(w.plain()).Raw()))
}

// sign vouches for the params as they will be sent.
func (x *exchange) sign(params rawjson.Value, target string) (rawjson.Value, error) {
	message, w := params.Get("message"), &x.handoff.warrant
	edits := []rawjson.Edit{setMetadata(message, ExtensionURI, []byte("{}"))}
	if listed := texts(message.Get("extensions")); !slices.Contains(listed, ExtensionURI) {
		edits = append(edits, rawjson.Set(message, "extensions", encode(append(listed, ExtensionURI)).Raw()))
	}
	params, err := params.Edited(edits...)
	if err != nil {
		return params, err
	}
	content, err := contentDigest(params)
	if err != nil {
		return params, faultParams.because("the message cannot be signed: %v", err)
	}
	value := encode(voucher{
		Caller: cmp.Or(w.caller, x.handoff.call.Caller), Target: target, Tenant: x.request.tenant, Operation: string(x.request.op),
		Scope: w.scope, Hops: strconv.Itoa(w.hops + 1), Content: content,
		Nonce: rand.Text(), Expires: time.Now().Add(voucherLasts).UTC().Format(time.RFC3339),
	})
	signed, err := x.Signer.SignMember(value, "signature")
	if err != nil {
		return params, err
	}
	return params.Edited(rawjson.Replace(voucherIn(params), value.Apply(nil, signed)))
}

func setMetadata(holder rawjson.Value, key string, json []byte) rawjson.Edit {
	if metadata := holder.Get("metadata"); metadata.Kind() == rawjson.Object {
		return rawjson.Set(metadata, key, json)
	}
	object := append(rawjson.AppendQuote(append(make([]byte, 0, len(key)+len(json)+8), '{'), key), ':')
	return rawjson.Set(holder, "metadata", append(append(object, json...), '}'))
}
