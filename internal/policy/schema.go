package policy

import "github.com/toolgate/toolgate/call"

// A Schema is the part of JSON Schema that describes a policy file.
type Schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []any              `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	AnyOf       []*Schema          `json:"anyOf,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	MinItems    int                `json:"minItems,omitzero"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	Additional  *bool              `json:"additionalProperties,omitzero"`
	Definitions map[string]*Schema `json:"definitions,omitempty"`
}

// JSONSchema describes the policy language for editors. Its keys and choices are the loader's own.
func JSONSchema() *Schema {
	matches := oneOrMore(&Schema{Ref: "#/definitions/match"})
	file := mapping(fileKeys, map[string]*Schema{
		"version":            {Enum: []any{1, "1"}, Description: "The version of the policy language."},
		"profile":            oneOf(profileNames).says("production needs reviewed tools, and a second person for calls that change state."),
		"default":            oneOf(fallbacks).says("The verdict on an action that no rule matches."),
		"builtin":            typed("boolean").says("Whether the shipped rules run in this layer."),
		"mode":               oneOf(modeNames).says("observe records what would have happened, and stops nothing."),
		"require_provenance": typed("boolean").says("Refuse ACS clients that do not say where values came from."),
		"ledger":             mapping(ledgerKeys, map[string]*Schema{"keep": durationSchema().says("How long entries are kept.")}),
		"model":              mapping(modelKeys, map[string]*Schema{"timeout": durationSchema()}, "url", "name").says("The endpoint that delegate rules ask."),
		"approvers": listOf(mapping(approverKeys, map[string]*Schema{
			"key":     textSchema().says("An SSH public key. Someone who only signs in to a server needs none."),
			"callers": oneOrMore(textSchema()).says("Callers whose calls this person never checks."),
		}, "name")),
		"keys":   listOf(mapping(trustedKeys, map[string]*Schema{"key": typed("string", "object")}, "name")).says("Keys trusted to sign descriptors, cards and lock files."),
		"stamps": listOf(mapping(stampKeys, nil)).says("Your own values for the provenance stamps of some tools."),
		"except": listOf(mapping(exceptionKeys, map[string]*Schema{"match": matches}, "rule")).says("Each lifts one rule, for the actions that it matches."),
		"rules":  listOf(ruleSchema(matches)),
	})
	file.Dialect, file.Title = "http://json-schema.org/draft-07/schema#", "toolgate policy"
	file.Definitions = map[string]*Schema{"match": matchSchema()}
	return file
}

func ruleSchema(matches *Schema) *Schema {
	rule := mapping(ruleKeys, map[string]*Schema{
		"on":        oneOf(stageNames).says("What the rule judges."),
		"match":     matches.says("All keys must hold. A list of such mappings gives alternatives."),
		"unless":    matches.says("The rule does not apply where this holds."),
		"when":      textSchema().says("A CEL condition on args, call, action, session, origins and result."),
		"mode":      oneOf(modeNames),
		"decision":  oneOf(decisions),
		"advice":    textSchema().says("A safer way, which the agent is told."),
		"approvers": oneOrMore(textSchema()).says("Second people, one of whom must sign."),
		"set":       typed("object").says("New values for arguments."),
		"redact":    {AnyOf: []*Schema{oneOf([]string{"secrets"}), mapping(redactKeys, nil, "pattern")}},
		"question":  textSchema().says("What the model is asked."),
		"may_set":   oneOrMore(textSchema()).says("The arguments that the model may change."),
		"budget":    mapping(budgetKeys, map[string]*Schema{"time": durationSchema()}).says("Bounds on the call's time and its result's size."),
	}, "id")
	rule.AnyOf = []*Schema{{Required: []string{"decision"}}, {Required: []string{"budget"}}}
	return rule
}

func matchSchema() *Schema {
	values := map[string]*Schema{
		"tool_kind":      oneOf(call.Kinds),
		"capability":     {AnyOf: []*Schema{oneOf(call.Capabilities), {Type: []string{"string"}, Pattern: `[*?{]`}}},
		"finding":        {AnyOf: []*Schema{oneOf(call.FindingKinds), {Type: []string{"string"}, Pattern: `:`}}},
		"trait":          oneOf(call.Traits),
		"all_traits":     oneOf(call.Traits),
		"override_layer": oneOf(layerNames),
		"status":         oneOf(statuses),
	}
	match, tags := mapping(keyNames, values), mapping(tagNames, nil)
	for _, m := range []*Schema{match, tags} {
		for name, value := range m.Properties {
			m.Properties[name] = oneOrMore(value)
		}
	}
	match.Properties["tags"] = tags
	return match
}

// mapping describes the keys; one that is not in values holds text.
func mapping(keys []string, values map[string]*Schema, required ...string) *Schema {
	s := &Schema{Type: []string{"object"}, Properties: map[string]*Schema{}, Required: required, Additional: new(false)}
	for _, name := range keys {
		if s.Properties[name] = values[name]; values[name] == nil {
			s.Properties[name] = textSchema()
		}
	}
	return s
}

func oneOf[S ~string](choices []S) *Schema {
	s := &Schema{}
	for _, choice := range choices {
		s.Enum = append(s.Enum, string(choice))
	}
	return s
}

func (s Schema) says(description string) *Schema {
	s.Description = description
	return &s
}

func typed(types ...string) *Schema { return &Schema{Type: types} }
func textSchema() *Schema           { return typed("string", "number", "boolean") }
func listOf(item *Schema) *Schema   { return &Schema{Type: []string{"array", "null"}, Items: item} }

func durationSchema() *Schema {
	return &Schema{Type: []string{"string"}, Pattern: `^(\d+d|([\d.]+(ms|s|m|h))+)$`}
}

func oneOrMore(item *Schema) *Schema {
	return &Schema{AnyOf: []*Schema{item, {Type: []string{"array"}, Items: item, MinItems: 1}}}
}
