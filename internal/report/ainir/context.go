package ainir

import (
	"errors"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/report/pyjson"
	"github.com/toolgate/toolgate/internal/suggest"
	"github.com/toolgate/toolgate/rawjson"
)

// A Context is what a host states about a call, bound to that call's [Envelope]. A value of the
// wrong form is kept as given, so that the assessment can show it.
type Context struct {
	Kind        string        `json:"kind"`
	Version     string        `json:"version"`
	HostID      rawjson.Value `json:"host_id"`
	ActorID     rawjson.Value `json:"actor_id"`
	Time        instant       `json:"evaluation_time"`
	Server      server        `json:"server_binding"`
	Schema      validation    `json:"schema_validation"`
	Grants      []string      `json:"capability_grants"`
	Resolution  resolution    `json:"resource_resolution"`
	Consent     consent       `json:"consent"`
	Transaction *transaction  `json:"transaction"`
	Ready       bool          `json:"production_runtime_ready"`
	SHA256      string        `json:"context_sha256,omitempty"`
	ID          string        `json:"context_id,omitempty"`

	// Fault names each value of the wrong form. It makes the assessment [Invalid].
	Fault error `json:"-"`
	host  File
}

type server struct {
	ID            rawjson.Value `json:"server_id"`
	Origin        rawjson.Value `json:"server_origin"`
	Audience      rawjson.Value `json:"authorization_audience"`
	Authenticated rawjson.Value `json:"authenticated"`
	Protocol      string        `json:"protocol_version"`
	headers
}

type validation struct {
	Status            rawjson.Value `json:"status"`
	Validator         rawjson.Value `json:"validator_id"`
	InputSchemaSHA256 optional      `json:"input_schema_sha256"`
	ArgumentsSHA256   string        `json:"arguments_sha256"`
}

type resolution struct {
	Status          rawjson.Value `json:"status"`
	Resolver        string        `json:"resolver_id"`
	ResourcesSHA256 string        `json:"requested_resources_sha256"`
	Scopes          []string      `json:"scope_ids"`
	Symlinks        rawjson.Value `json:"symlinks_resolved"`
}

type consent struct {
	Decision        rawjson.Value `json:"decision"`
	ActorID         rawjson.Value `json:"actor_id"`
	EnvelopeSHA256  string        `json:"envelope_sha256"`
	ArgumentsSHA256 string        `json:"arguments_sha256"`
	ResourcesSHA256 string        `json:"requested_resources_sha256"`
	Issued          instant       `json:"issued_at"`
	Until           instant       `json:"valid_until"`
	ID              string        `json:"consent_id,omitempty"`
}

type transaction struct {
	ID                string        `json:"transaction_id"`
	Status            rawjson.Value `json:"status"`
	EnvelopeSHA256    string        `json:"envelope_sha256"`
	ResourcesSHA256   string        `json:"requested_resources_sha256"`
	RollbackAvailable rawjson.Value `json:"rollback_available"`
	RollbackPlan      rawjson.Value `json:"rollback_plan_sha256"`
}

const (
	tokenFields    = "host_id actor_id server_id server_origin authorization_audience schema_validator_id "
	timeFields     = "evaluation_time consent_issued_at consent_valid_until "
	booleanFields  = "authenticated symlinks_resolved "
	listFields     = "capability_grants resource_scope_ids "
	statusFields   = "schema_validation_status resource_resolution_status consent_decision "
	requiredFields = tokenFields + timeFields + booleanFields + listFields + statusFields
	hostFields     = requiredFields + "transaction_status rollback_available rollback_plan_sha256"
)

// Bind makes the context of a host's statement. An error means that none can be made.
func (e *Envelope) Bind(host File) (*Context, error) {
	if err := checkHost(host); err != nil {
		return nil, err
	}
	when := func(field string) instant {
		t, _ := parseInstant(host.Get(field).Text())
		return t
	}
	c := &Context{
		Kind: "AiNIRMCPHostContext", Version: "ainir.mcp-host-context.v1", host: host,
		HostID: host.Get("host_id"), ActorID: host.Get("actor_id"), Time: when("evaluation_time"),
		Server: server{
			host.Get("server_id"), host.Get("server_origin"), host.Get("authorization_audience"),
			host.Get("authenticated"), e.Protocol, e.Headers,
		},
		Schema: validation{host.Get("schema_validation_status"), host.Get("schema_validator_id"), e.InputSchemaSHA256, e.ArgumentsSHA256},
		Grants: items(host.Get("capability_grants")),
		Resolution: resolution{
			host.Get("resource_resolution_status"), "host.resource-resolver.v1", e.ResourcesSHA256,
			items(host.Get("resource_scope_ids")), host.Get("symlinks_resolved"),
		},
		Consent: consent{
			Decision: host.Get("consent_decision"), ActorID: host.Get("actor_id"),
			EnvelopeSHA256: e.SHA256, ArgumentsSHA256: e.ArgumentsSHA256, ResourcesSHA256: e.ResourcesSHA256,
			Issued: when("consent_issued_at"), Until: when("consent_valid_until"),
		},
	}
	c.Consent.ID = idOf("consent", hash(encode(c.Consent)))
	if status := host.Get("transaction_status"); !pyjson.IsNone(status) {
		c.Transaction = &transaction{
			idOf("transaction", e.SHA256), status, e.SHA256, e.ResourcesSHA256,
			host.Get("rollback_available"), host.Get("rollback_plan_sha256"),
		}
	}
	c.Fault = c.checkForms()
	c.SHA256 = hash(encode(c))
	c.ID = idOf("context", c.SHA256)
	return c, nil
}

func checkHost(host File) error {
	var faults []error
	for _, field := range unknownFields(host.Value, hostFields) {
		faults = append(faults, host.errorf(field, "is not a known field: %s", suggest.Hint(field, strings.Fields(hostFields))))
	}
	for field := range strings.FieldsSeq(hostFields) {
		v := host.Get(field)
		in := func(fields string) bool { return slices.Contains(strings.Fields(fields), field) }
		nested := v.Kind() == rawjson.Array || v.Kind() == rawjson.Object
		switch {
		case in(requiredFields) && !v.Exists():
			faults = append(faults, host.errorf(field, "is missing"))
		case in(listFields) && !nested && v.Kind() != rawjson.String:
			faults = append(faults, host.errorf(field, "must be a list"))
		case in(statusFields+"transaction_status") && nested:
			faults = append(faults, host.errorf(field, "must be a string"))
		case in(timeFields):
			if _, ok := parseInstant(v.Text()); !ok {
				faults = append(faults, host.errorf(field, "must be a time with a zone, such as 2026-09-01T12:00:00Z"))
			}
		}
	}
	return errors.Join(faults...)
}

// items reads a list as Python would iterate over it. [isList] says whether it really was one.
func items(list rawjson.Value) []string {
	texts := strings.Split(list.Text(), "")
	for item := range list.Elements() {
		texts = append(texts, pyjson.Text(item))
	}
	for name := range list.Members() {
		texts = append(texts, name.Text())
	}
	return sortedSet(texts)
}

func isList(list rawjson.Value) bool {
	for item := range list.Elements() {
		if item.Kind() != rawjson.String && item.Kind() != rawjson.Number {
			return false
		}
	}
	return list.Kind() == rawjson.Array
}

func (c *Context) checkForms() error {
	var faults []error
	require := func(field string, ok bool, form string) {
		if !ok {
			faults = append(faults, c.host.errorf(field, "must be %s", form))
		}
	}
	oneOf := func(field string, choices ...string) {
		require(field, slices.ContainsFunc(choices, c.host.Get(field).Is), "one of "+strings.Join(choices, ", "))
	}
	for field := range strings.FieldsSeq(tokenFields) {
		require(field, isToken(c.host.Get(field).Text()), tokenForm)
	}
	for field := range strings.FieldsSeq(booleanFields) {
		require(field, c.host.Get(field).Kind() == rawjson.Bool, "true or false")
	}
	oneOf("schema_validation_status", "passed", "failed", "not_checked")
	oneOf("resource_resolution_status", "passed", "failed", "not_checked")
	oneOf("consent_decision", "approved", "denied", "not_requested")
	require("capability_grants", all(c.Grants, isToken), "a list whose items are "+tokenForm)
	require("resource_scope_ids", c.hasScopes(), "a non-empty list whose items are "+tokenForm)
	if t := c.Transaction; t != nil {
		oneOf("transaction_status", "prepared", "refused", "not_ready")
		require("rollback_available", t.RollbackAvailable.Kind() == rawjson.Bool, "true or false")
		require("rollback_plan_sha256", pyjson.IsNone(t.RollbackPlan) || isDigest(t.RollbackPlan.Text()), "null or "+digestForm)
	}
	return errors.Join(faults...)
}

func (c *Context) hasScopes() bool {
	return len(c.Resolution.Scopes) > 0 && all(c.Resolution.Scopes, isToken)
}
