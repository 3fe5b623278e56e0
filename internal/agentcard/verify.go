package agentcard

import (
	"fmt"
	"strings"

	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/rawjson"
)

// Form is one way to make a signature's payload from a card. The SDKs disagree with each other
// and with the specification, so each form is tried.
type Form string

// The forms, in the order tried.
const (
	AsReceived    Form = "as-received"   // the Go SDK: the whole card
	Specification Form = "specification" // the fields of 1.0, less those that hold their default
	Pruned        Form = "pruned"        // the JavaScript SDK: the fields of 1.0, less all that is empty
)

// maxSignatures bounds the work that one card can ask for.
const maxSignatures = 16

func (c *Card) verify(keys []signature.Key) error {
	signatures := c.JSON.Get("signatures")
	switch {
	case signatures.Len() == 0:
		c.Signature.State = signature.Unsigned
		return nil
	case len(keys) == 0:
		c.Signature.State = signature.Unchecked
		return nil
	case signatures.Len() > maxSignatures:
		return fmt.Errorf("the card has more than %d signatures", maxSignatures)
	}
	c.Signature.State = signature.Invalid
	for _, form := range []Form{AsReceived, Specification, Pruned} {
		r := reduction{form: form}
		if form != AsReceived {
			r.reduce(c.JSON, cardShape())
		}
		reduced, err := c.JSON.Edited(r.edits...)
		if err != nil {
			return err
		}
		payload, err := signature.Payload(reduced, reduced.Get("signatures"))
		if err != nil {
			continue // broken Unicode has no canonical form
		}
		for entry := range signatures.Elements() {
			result := signature.Verify(entry.Get("protected").Text()+".."+entry.Get("signature").Text(), payload, keys)
			if result.State == signature.Verified {
				c.Signature, c.Form = result, form
				return c.drop(r.unknown)
			}
		}
	}
	return nil
}

func (c *Card) drop(uncovered []rawjson.Value) (err error) {
	var edits []rawjson.Edit
	for _, member := range uncovered {
		c.Uncovered = append(c.Uncovered, c.JSON.PointerTo(member))
		edits = append(edits, rawjson.Remove(member))
	}
	c.JSON, err = c.JSON.Edited(edits...)
	return err
}

// Sign returns the edit that adds a signature over the card as it stands.
func Sign(card rawjson.Value, signer *signature.Signer) (rawjson.Edit, error) {
	signatures := card.Get("signatures")
	payload, err := signature.Payload(card, signatures)
	if err != nil {
		return rawjson.Edit{}, err
	}
	jws, err := signer.Sign(payload)
	protected, value, _ := strings.Cut(jws, "..")
	entry := fmt.Sprintf(`{"protected":%q,"signature":%q}`, protected, value)
	if signatures.Kind() == rawjson.Array {
		return rawjson.Append(signatures, []byte(entry)), err
	}
	return rawjson.Set(card, "signatures", []byte("["+entry+"]")), err
}

// A reduction collects what a form leaves out of the payload.
type reduction struct {
	form    Form
	edits   []rawjson.Edit
	unknown []rawjson.Value
}

// reduce reports whether nothing is left of v.
func (r *reduction) reduce(v rawjson.Value, s shape) (empty bool) {
	empty = true
	keepUnless := func(dropped bool, inner rawjson.Value) {
		if dropped {
			r.edits = append(r.edits, rawjson.Remove(inner))
		}
		empty = empty && dropped
	}
	switch v.Kind() {
	case rawjson.Array:
		for element := range v.Elements() {
			keepUnless(r.reduce(element, s) && r.form == Pruned, element)
		}
	case rawjson.Object:
		for name, member := range v.Members() {
			keepUnless(r.drops(name.Text(), member, s), member)
		}
	default:
		if s != nil && r.form == Pruned { // a bare value where a message belongs reads as an empty message
			r.unknown = append(r.unknown, v)
			return true
		}
		return v.Kind() == rawjson.Null || v.Is("")
	}
	return empty
}

func (r *reduction) drops(name string, member rawjson.Value, parent shape) bool {
	if inner, isMap := parent["*"]; isMap || parent == nil {
		return r.reduce(member, inner) && r.form == Pruned
	}
	if inner, kept := parent[name+"!"]; kept {
		return r.reduce(member, inner) && r.form == Pruned || member.Kind() == rawjson.Null
	}
	inner, known := parent[name]
	if !known {
		r.unknown = append(r.unknown, member)
		return true
	}
	// A nested message that is present is kept even when empty. A map or a list is not.
	_, isMap := inner["*"]
	present := r.form == Specification && member.Kind() == rawjson.Object && !isMap
	return r.reduce(member, inner) && !present || member.String() == "false"
}

// A shape lists the fields of a message of A2A 1.0, or of each element of a list. A name ending
// in "!" is required or has explicit presence, "*" stands for any key of a map, and nil for any value.
type shape map[string]shape

func fields(names string) shape {
	s := shape{}
	for name := range strings.FieldsSeq(names) {
		s[name] = nil
	}
	return s
}

func (s shape) with(name string, inner shape) shape {
	s[name] = inner
	return s
}

func cardShape() shape {
	requirements := shape{"schemes": {"*": fields("list")}}
	flows := shape{
		"authorizationCode": fields("authorizationUrl! tokenUrl! refreshUrl scopes! pkceRequired"),
		"clientCredentials": fields("tokenUrl! refreshUrl scopes!"),
		"deviceCode":        fields("deviceAuthorizationUrl! tokenUrl! refreshUrl scopes!"),
		"implicit":          fields("authorizationUrl refreshUrl").with("scopes", fields("*")),
		"password":          fields("tokenUrl refreshUrl").with("scopes", fields("*")),
	}
	scheme := shape{
		"apiKeySecurityScheme":        fields("description location! name!"),
		"httpAuthSecurityScheme":      fields("description scheme! bearerFormat"),
		"oauth2SecurityScheme":        fields("description oauth2MetadataUrl").with("flows!", flows),
		"openIdConnectSecurityScheme": fields("description openIdConnectUrl!"),
		"mtlsSecurityScheme":          fields("description"),
	}
	return fields("name! description! version! documentationUrl! iconUrl! defaultInputModes! defaultOutputModes! signatures").
		with("supportedInterfaces!", fields("url! protocolBinding! protocolVersion! tenant")).
		with("provider", fields("url! organization!")).
		with("capabilities!", fields("streaming! pushNotifications! extendedAgentCard!").
			with("extensions", fields("uri description required params"))).
		with("securitySchemes", shape{"*": scheme}).
		with("securityRequirements", requirements).
		with("skills!", fields("id! name! description! tags! examples inputModes outputModes").
			with("securityRequirements", requirements))
}
