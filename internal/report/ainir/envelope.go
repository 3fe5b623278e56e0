package ainir

import (
	"errors"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/report/pyjson"
	"github.com/toolgate/toolgate/rawjson"
)

// A Request is a proposed call: the tool's descriptor, the tools/call, and how it arrived.
type Request struct{ Descriptor, Call, Transport File }

// readRequest fetches a request's three files through read.
func readRequest(read func(name string) (File, error), descriptor, call, transport string) (r Request, err error) {
	if r.Descriptor, err = read(descriptor); err != nil {
		return r, err
	}
	if r.Call, err = read(call); err != nil {
		return r, err
	}
	r.Transport, err = read(transport)
	return r, err
}

// An Envelope is a [Request] in normal form, with what was found wrong in it.
type Envelope struct {
	Kind      string        `json:"kind"`
	Version   string        `json:"version"`
	ProfileID string        `json:"profile_id"`
	Protocol  string        `json:"protocol_version"`
	RequestID rawjson.Value `json:"jsonrpc_request_id"`
	Method    string        `json:"method"`
	Tool      string        `json:"tool_name"`
	Digests
	// Arguments has each credential withheld. The digests are of the call as it was made.
	Arguments       rawjson.Value `json:"arguments"`
	ArgumentsSHA256 string        `json:"arguments_sha256"`
	ArgumentsSize   int           `json:"arguments_size"`
	Metadata        metadata      `json:"untrusted_metadata"`
	Headers         headers       `json:"transport_observations"`
	Resources       []Resource    `json:"requested_resources"`
	ResourcesSHA256 string        `json:"requested_resources_sha256"`
	SensitivePaths  []string      `json:"sensitive_argument_paths"`
	TaskRequested   bool          `json:"task_requested"`
	Resumed         bool          `json:"mrtr_input_responses_present"`
	Findings        []Finding     `json:"normalization_findings"`
	Ready           bool          `json:"production_runtime_ready"`
	SHA256          string        `json:"envelope_sha256,omitempty"`
	ID              string        `json:"envelope_id,omitempty"`
}

type metadata struct {
	Title             rawjson.Value `json:"title"`
	DescriptionSHA256 optional      `json:"description_sha256"`
	Annotations       rawjson.Value `json:"annotations"`
	Execution         rawjson.Value `json:"execution"`
	ClientMetaSHA256  optional      `json:"client_meta_sha256"`
}

type headers struct {
	Method rawjson.Value `json:"method_header"`
	Name   rawjson.Value `json:"name_header"`
}

// A Finding is one fault in a call. Target says which value caused it.
type Finding struct {
	Rule     string `json:"rule"`
	Severity string `json:"severity"`
	Target   string `json:"target"`
	Message  string `json:"message"`
}

func (f Finding) String() string { return f.Rule + " at " + f.Target + ": " + f.Message }

const toolsCall = "tools/call"

// Normalize makes a request's envelope. An error means that an input is not well formed.
func (p *Profile) Normalize(r Request) (*Envelope, error) {
	if err := errors.Join(checkDescriptor(r.Descriptor), checkCall(r.Call), checkTransport(r.Transport)); err != nil {
		return nil, err
	}
	params, descriptor := r.Call.Get("params"), r.Descriptor.Value
	arguments := objectOrEmpty(params.Get("arguments"))
	canonical := pyjson.Canonical(arguments)
	e := &Envelope{
		Kind: "AiNIRMCPToolCallEnvelope", Version: "ainir.mcp-tool-call-envelope.v1", ProfileID: p.ID,
		Protocol: r.Transport.Get("protocol_version").Text(), RequestID: r.Call.Get("id"),
		Method: toolsCall, Tool: params.Get("name").Text(), Digests: digestsOf(descriptor),
		Arguments: arguments, ArgumentsSHA256: pyjson.Digest(canonical), ArgumentsSize: len(canonical),
		Metadata: metadata{
			Title: descriptor.Get("title"), DescriptionSHA256: hashIfPresent(descriptor.Get("description")),
			Annotations: objectOrEmpty(descriptor.Get("annotations")), Execution: objectOrEmpty(descriptor.Get("execution")),
		},
		Headers:       headers{r.Transport.Get("method_header"), r.Transport.Get("name_header")},
		TaskRequested: params.Get("task").Exists() || descriptor.Get("execution", "taskSupport").Is("required"),
		Resumed:       params.Get("inputResponses").Exists() || params.Get("requestState").Exists(),
	}
	if meta := params.Get("_meta"); meta.Kind() == rawjson.Object {
		e.Metadata.ClientMetaSHA256 = hashIfPresent(meta)
	}
	e.bindResources(p)
	for _, message := range violations(descriptor.Get("inputSchema"), arguments) {
		e.find("MCP004.arguments_schema_invalid", "params.arguments", message)
	}
	credentials := e.findCredentials(r.Call.Value)
	e.SHA256 = hash(encode(e))
	e.ID = idOf("envelope", e.SHA256)
	return e, e.withhold(credentials)
}

func objectOrEmpty(v rawjson.Value) rawjson.Value {
	if v.Kind() == rawjson.Object {
		return v
	}
	return rawjson.MustParse("{}")
}

func (e *Envelope) find(rule, target, message string) {
	e.Findings = append(e.Findings, Finding{rule, "critical", target, message})
}

func (e *Envelope) bindResources(p *Profile) {
	tool, known := p.tool(e.Tool)
	if !known {
		e.find("MCP001.unknown_tool", "params.name", "Tool is not present in the reviewed host profile.")
	}
	for _, binding := range tool.Bindings {
		resource := tool.bind(binding, e.Arguments)
		if resource.Error != "" {
			e.find("MCP002.resource_binding_invalid", binding.Pointer, string(resource.Error))
		}
		e.Resources = append(e.Resources, resource)
	}
	e.ResourcesSHA256 = hash(encode(e.Resources))
}

// findCredentials notes those in the arguments and in _meta, and returns the former.
func (e *Envelope) findCredentials(call rawjson.Value) []rawjson.Value {
	inArguments := sensitiveValues(e.Arguments)
	for _, v := range inArguments {
		e.SensitivePaths = append(e.SensitivePaths, e.Arguments.PointerTo(v))
	}
	for _, v := range sensitiveValues(call.Get("params", "_meta")) {
		e.SensitivePaths = append(e.SensitivePaths, call.PointerTo(v))
	}
	e.SensitivePaths = sortedSet(e.SensitivePaths)
	for _, path := range e.SensitivePaths {
		e.find("MCP003.sensitive_argument_forbidden", path, "Credential-like values must be supplied out of band by the host, not as tool arguments.")
	}
	return inArguments
}

func (e *Envelope) withhold(credentials []rawjson.Value) (err error) {
	const withheld = "[withheld]"
	var edits []rawjson.Edit
	for _, v := range credentials {
		edits = append(edits, rawjson.Replace(v, rawjson.AppendQuote(nil, withheld)))
	}
	e.Arguments, err = e.Arguments.Edited(edits...)
	for i, r := range e.Resources {
		if shown := e.Arguments.At(r.Pointer); shown.String() != r.Raw.String() {
			e.Resources[i].Raw = shown
			if r.Normalized != "" {
				e.Resources[i].Normalized = withheld
			}
		}
	}
	return err
}

func checkDescriptor(d File) error {
	support := d.Get("execution", "taskSupport")
	switch {
	case !isToolName(d.Get("name").Text()):
		return d.errorf("name", "must be %s", toolNameForm)
	case !d.Get("inputSchema", "type").Is("object"):
		return d.errorf("inputSchema", `must be a schema whose type is "object"`)
	case !pyjson.IsNone(support) && !slices.ContainsFunc([]string{"forbidden", "optional", "required"}, support.Is):
		return d.errorf("execution.taskSupport", "must be forbidden, optional or required")
	}
	for _, field := range []string{"annotations", "execution"} {
		if !noneOr(d.Get(field), rawjson.Object) {
			return d.errorf(field, "must be an object")
		}
	}
	if pyjson.IsNone(d.Get("outputSchema")) {
		return checkSchema(d, "inputSchema")
	}
	return errors.Join(checkSchema(d, "inputSchema"), checkSchema(d, "outputSchema"))
}

func noneOr(v rawjson.Value, kind rawjson.Kind) bool { return pyjson.IsNone(v) || v.Kind() == kind }

func checkCall(c File) error {
	params := c.Get("params")
	unknown := unknownFields(c.Value, "jsonrpc id method params")
	for _, name := range unknownFields(params, "name arguments _meta task inputResponses requestState") {
		unknown = append(unknown, "params."+name)
	}
	switch {
	case len(unknown) > 0:
		return c.errorf(strings.Join(unknown, ", "), "is no field of a tools/call request")
	case !c.Get("jsonrpc").Is("2.0"):
		return c.errorf("jsonrpc", `must be "2.0"`)
	case !c.Get("method").Is(toolsCall):
		return c.errorf("method", "must be %q", toolsCall)
	case c.Get("id").Kind() != rawjson.String && !pyjson.IsInteger(c.Get("id")):
		return c.errorf("id", "must be a string or an integer")
	case !isToolName(params.Get("name").Text()):
		return c.errorf("params.name", "must be %s", toolNameForm)
	case !absentOr(params.Get("arguments"), rawjson.Object):
		return c.errorf("params.arguments", "must be an object")
	}
	return nil
}

func checkTransport(t File) error {
	if version := t.Get("protocol_version"); !version.Is(olderProtocol) && !version.Is(newerProtocol) {
		return t.errorf("protocol_version", "must be %q or %q", olderProtocol, newerProtocol)
	}
	for _, field := range []string{"method_header", "name_header"} {
		if !noneOr(t.Get(field), rawjson.String) {
			return t.errorf(field, "must be a string or null")
		}
	}
	return nil
}
