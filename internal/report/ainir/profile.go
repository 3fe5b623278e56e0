package ainir

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/report/pyjson"
	"github.com/toolgate/toolgate/rawjson"
)

// A Profile is a team's review of what some tools mean.
type Profile struct {
	ID               string   `json:"profile_id"`
	SHA256           string   `json:"profile_sha256"`
	ProtocolVersions []string `json:"protocol_versions"`
	Tools            []Tool   `json:"tools"`

	folder  folder
	builtIn bool
}

// A Tool is one tool's reviewed contract.
type Tool struct {
	Name                  string `json:"name"`
	ServerID              string `json:"server_id"`
	ServerOrigin          string `json:"server_origin"`
	AuthorizationAudience string `json:"authorization_audience"`
	// Descriptor is the reviewed descriptor, read from the file that the profile names.
	Descriptor rawjson.Value `json:"-"`
	Digests
	// Effects start with "effect." and Capabilities with "cap.", as in "cap.resource.read".
	Effects      []string `json:"effects"`
	Capabilities []string `json:"capabilities"`
	RiskClass    string   `json:"risk_class"`
	// DecisionMode is "allow" or "review_required".
	DecisionMode        string    `json:"decision_mode"`
	Mutating            bool      `json:"mutating"`
	Destructive         bool      `json:"destructive"`
	Idempotent          bool      `json:"idempotent"`
	TransactionRequired bool      `json:"transaction_required"`
	RollbackRequired    bool      `json:"rollback_required"`
	MaxArgumentsBytes   int       `json:"max_arguments_bytes"`
	Bindings            []Binding `json:"resource_bindings"`
}

// Digests pin a descriptor and its schemas.
type Digests struct {
	DescriptorSHA256   optional `json:"descriptor_sha256"`
	InputSchemaSHA256  optional `json:"input_schema_sha256"`
	OutputSchemaSHA256 optional `json:"output_schema_sha256"`
}

func digestsOf(descriptor rawjson.Value) Digests {
	return Digests{hashIfPresent(descriptor), hashIfPresent(descriptor.Get("inputSchema")), hashIfPresent(descriptor.Get("outputSchema"))}
}

// A Binding says which argument names a resource, and what the tool does to it.
type Binding struct {
	Pointer string `json:"pointer"`
	// Type is [WorkspacePath], [URI] or [Opaque].
	Type string `json:"resource_type"`
	// Permission is "read", "write", "delete" or "invoke".
	Permission string `json:"permission"`
}

// The types of resource.
const (
	WorkspacePath = "workspace_path"
	URI           = "uri"
	Opaque        = "opaque"
)

const (
	olderProtocol = "2025-11-25"
	newerProtocol = "2026-07-28"
)

func (p *Profile) tool(name string) (Tool, bool) {
	i := slices.IndexFunc(p.Tools, func(t Tool) bool { return t.Name == name })
	if i < 0 {
		return Tool{}, false
	}
	return p.Tools[i], true
}

// A Validation is the report on a profile's form.
type Validation struct {
	Kind    string   `json:"kind"`
	Version string   `json:"version"`
	Status  Status   `json:"overall_status"`
	Valid   bool     `json:"valid"`
	Subject optional `json:"subject_id"`
	Checks  Checks   `json:"checks"`
	Ready   bool     `json:"production_runtime_ready"`

	// File is the profile as written.
	File        File `json:"-"`
	folder      folder
	descriptors []rawjson.Value
}

// Load reads a profile, given by its path or as [BuiltIn], and refuses one that is not valid.
func Load(source string) (*Profile, error) {
	v, err := Validate(source)
	if err != nil {
		return nil, err
	}
	if err := v.Fault(); err != nil {
		return nil, err
	}
	p := &Profile{folder: v.folder, builtIn: isBuiltIn(source)}
	if err := v.File.Decode(p); err != nil {
		return nil, fmt.Errorf("%s: %w", v.File.Name, err)
	}
	for i := range p.Tools {
		p.Tools[i].Descriptor = v.descriptors[i]
	}
	return p, nil
}

// Fault names the file and each field that is wrong in it, or returns nil.
func (v *Validation) Fault() error { return v.Checks.fault(v.File.Name) }

// Validate checks a profile's every field. Its error is for a file that cannot be read at all.
func Validate(source string) (_ *Validation, err error) {
	v := &Validation{Kind: "AiNIRMCPToolCallProfileValidationReport", Version: "ainir.mcp-tool-call-profile-validation-report.v1"}
	if isBuiltIn(source) {
		v.folder = builtInFolder()
		v.File, err = v.folder.read("profile.yaml")
	} else {
		v.folder = folderOf(source)
		v.File, err = readFile(source)
	}
	if err != nil {
		return nil, err
	}
	v.checkProfile(v.File.Value)
	v.Valid = len(v.Checks.Failed()) == 0
	v.Status, v.Subject = statusOf(v.Valid), optional(v.File.Get("profile_id").Text())
	return v, nil
}

// policies has the one legal value of each policy.
const policies = `{"unknown_tool":"refuse","tool_descriptions_are_evidence":false,"tool_annotations_are_evidence":false,
"model_output_is_evidence":false,"ainir_executes_actions":false,"host_executes_actions":true,
"raw_credentials_in_arguments":"refuse","task_execution":"refuse","consent_mode":"explicit_per_call"}`

func (v *Validation) checkProfile(p rawjson.Value) {
	c := &v.Checks
	c.kind("profile.root.object", p, rawjson.Object)
	c.onlyFields("profile", p, `kind version profile_id profile_version display_name description status
		protocol_versions policies tools production_runtime_ready profile_sha256`)
	c.oneOf("profile.kind", p.Get("kind"), "AiNIRMCPToolCallProfile")
	c.oneOf("profile.version", p.Get("version"), "ainir.mcp-tool-call-profile.v1")
	c.add("profile.profile_id", isID(p.Get("profile_id").Text()), idForm, p.Get("profile_id"))
	c.oneOf("profile.status", p.Get("status"), "reviewed", "bundled")
	c.someOf("profile.protocol_versions", p.Get("protocol_versions"), []string{olderProtocol, newerProtocol})
	if given := p.Get("policies"); c.kind("profile.policies.object", given, rawjson.Object) {
		var known []string
		for name, want := range rawjson.MustParse(policies).Members() {
			known = append(known, name.Text())
			c.add("profile.policies."+name.Text(), pyjson.Equal(want, given.Get(name.Text())), want, given.Get(name.Text()))
		}
		c.onlyFields("profile.policies", given, strings.Join(known, " "))
	}
	c.list("profile.tools.array", p.Get("tools"))
	seen := map[string]bool{}
	for i, tool := range slices.Collect(p.Get("tools").Elements()) {
		at := fmt.Sprintf("profile.tools[%d]", i)
		if tool.Kind() != rawjson.Object {
			c.kind(at, tool, rawjson.Object)
			continue
		}
		name := tool.Get("name").Text()
		c.add(at+".name", isToolName(name) && !seen[name], "a distinct name of "+toolNameForm, tool.Get("name"))
		seen[name] = true
		c.checkTool(at, tool)
		c.checkRisk(at, tool)
		c.checkBindings(at, tool.Get("resource_bindings"))
		v.checkDescriptor(at, tool)
	}
	c.equal("profile.profile_sha256", hashWithout(p, "profile_sha256"), p.Get("profile_sha256"))
	c.equal("profile.production_runtime_ready", false, p.Get("production_runtime_ready"))
}

func (c *Checks) kind(code string, v rawjson.Value, want rawjson.Kind) bool {
	name := "object"
	if want == rawjson.Bool {
		name = "boolean"
	}
	c.add(code, v.Kind() == want, name, pyjson.TypeName(v))
	return v.Kind() == want
}

func (c *Checks) list(code string, v rawjson.Value) {
	c.add(code, v.Index(0).Exists(), "non-empty array", pyjson.TypeName(v))
}

func (c *Checks) someOf(code string, list rawjson.Value, choices []string) {
	items, ok := distinctTokens(list)
	c.add(code, ok && all(items, among(choices)), choices, list)
}

func vocabulary(prefix string) []string {
	words := strings.Fields(`account.modify compute.local credentials.access financial.charge
		network.outbound resource.delete resource.read resource.write`)
	for i := range words {
		words[i] = prefix + words[i]
	}
	return words
}

func (c *Checks) checkTool(at string, tool rawjson.Value) {
	c.onlyFields(at, tool, `name server_id server_origin authorization_audience descriptor descriptor_sha256
		input_schema_sha256 output_schema_sha256 effects capabilities risk_class mutating destructive idempotent
		resource_bindings transaction_required rollback_required max_arguments_bytes required_host_checks decision_mode`)
	for _, field := range []string{"server_id", "server_origin", "authorization_audience"} {
		c.add(at+"."+field, isToken(tool.Get(field).Text()), tokenForm, tool.Get(field))
	}
	for _, field := range []string{"descriptor_sha256", "input_schema_sha256", "output_schema_sha256"} {
		digest := tool.Get(field)
		c.add(at+"."+field, isDigest(digest.Text()) || field == "output_schema_sha256" && pyjson.IsNone(digest), digestForm, digest)
	}
	c.someOf(at+".effects", tool.Get("effects"), vocabulary("effect."))
	c.someOf(at+".capabilities", tool.Get("capabilities"), vocabulary("cap."))
	size, ok := tool.Get("max_arguments_bytes").Int()
	c.add(at+".max_arguments_bytes", ok && size >= 1 && size <= maxBytes, "integer 1..1000000", tool.Get("max_arguments_bytes"))
	mandatory := []string{"authorization_binding", "explicit_consent", "resource_resolution", "schema_validation"}
	listed, ok := distinctTokens(tool.Get("required_host_checks"))
	c.add(at+".required_host_checks", ok && all(mandatory, among(listed)), mandatory, tool.Get("required_host_checks"))
}

func (c *Checks) checkRisk(at string, tool rawjson.Value) {
	risk, mode, mutating := tool.Get("risk_class"), tool.Get("decision_mode"), tool.Get("mutating")
	c.oneOf(at+".risk_class", risk, "read_only", "state_change", "destructive", "network", "credential_sensitive", "financial", "account_change")
	c.oneOf(at+".decision_mode", mode, "allow", string(ReviewRequired))
	for _, field := range []string{"mutating", "destructive", "idempotent", "transaction_required", "rollback_required"} {
		c.kind(at+"."+field, tool.Get(field), rawjson.Bool)
	}
	if risk.Is("destructive") {
		c.equal(at+".destructive_review_required", ReviewRequired, mode)
	}
	if risk.Is("read_only") {
		c.equal(at+".read_only_not_mutating", false, mutating)
	}
	if tool.Get("destructive").IsTrue() {
		c.equal(at+".destructive_requires_mutating", true, mutating)
	}
	if tool.Get("rollback_required").IsTrue() {
		c.equal(at+".rollback_requires_transaction", true, tool.Get("transaction_required"))
	}
}

func (c *Checks) checkBindings(tool string, bindings rawjson.Value) {
	c.list(tool+".resource_bindings", bindings)
	seen := map[string]bool{}
	for i, binding := range slices.Collect(bindings.Elements()) {
		at := fmt.Sprintf("%s.resource_bindings[%d]", tool, i)
		pointer := binding.Get("pointer").Text()
		c.onlyFields(at, binding, "pointer resource_type permission")
		c.add(at+".pointer", strings.HasPrefix(pointer, "/") && !seen[pointer], "a distinct JSON Pointer", binding.Get("pointer"))
		c.oneOf(at+".resource_type", binding.Get("resource_type"), WorkspacePath, URI, Opaque)
		c.oneOf(at+".permission", binding.Get("permission"), "read", "write", "delete", "invoke")
		seen[pointer] = true
	}
}

func (v *Validation) checkDescriptor(at string, tool rawjson.Value) {
	c := &v.Checks
	descriptor, err := v.folder.read(tool.Get("descriptor").Text())
	if err != nil {
		c.add(at+".descriptor_load", false, "a descriptor file inside the profile's folder", err.Error())
		return
	}
	v.descriptors = append(v.descriptors, descriptor.Value)
	actual := string(Passed)
	if err = checkDescriptor(descriptor); err != nil {
		actual = err.Error()
	}
	digests := digestsOf(descriptor.Value)
	c.add(at+".descriptor_valid", err == nil, true, actual)
	c.equal(at+".descriptor_name_binding", tool.Get("name"), descriptor.Get("name"))
	c.equal(at+".descriptor_sha256_binding", tool.Get("descriptor_sha256"), digests.DescriptorSHA256)
	c.equal(at+".input_schema_sha256_binding", tool.Get("input_schema_sha256"), digests.InputSchemaSHA256)
	c.equal(at+".output_schema_sha256_binding", tool.Get("output_schema_sha256"), digests.OutputSchemaSHA256)
}
