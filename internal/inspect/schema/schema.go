// Package schema checks a call's arguments against a tool's JSON Schema, in any dialect from
// draft 4 to 2020-12.
//
// It follows the keywords that lead to subschemas itself, over the bytes as they arrived, so
// that nothing is copied, the work is bounded and a fault has an exact place. What is asserted
// about a single value is left to jsonschema-go, but for numbers, which that library rounds.
package schema

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// A Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	// Notes name the keywords that could not be compiled, and are skipped.
	Notes []call.Finding
	root  *node
}

// A node is one subschema. A nil node accepts everything.
type node struct {
	never bool
	// partial says that a keyword was skipped, so the node may accept more than its author meant.
	partial    bool
	types      []string
	bounds     []bound
	assertions []assertion

	properties        map[string]*node
	patterns          []patterned
	required          []string
	additional, names *node
	dependents        []dependent

	prefix                   []*node
	items, contains          *node
	minContains, maxContains int64

	unevaluatedProperties, unevaluatedItems *node

	allOf, anyOf, oneOf             []*node
	not, condition, then, otherwise *node
}

type patterned struct {
	pattern *regexp.Regexp
	*node
}

type dependent struct {
	on string
	*node
}

// Compile prepares a schema, which must stay unchanged while the result is in use. It never
// fails, and never fetches a reference.
func Compile(schema rawjson.Value) *Schema {
	dialect := schema.Get("$schema").Text()
	c := compiler{root: schema, nodes: map[rawjson.Value]*node{}, legacy: strings.Contains(dialect, "/draft-0")}
	if dialect != "" && !strings.Contains(dialect, "json-schema.org/") {
		c.skip(&node{}, schema.Get("$schema"), "the dialect is unknown, and is read as 2020-12")
	}
	root := c.compile(schema)
	state := map[*node]visit{}
	for _, n := range c.order {
		c.cutCycles(n, state)
	}
	return &Schema{Notes: c.notes, root: root}
}

type compiler struct {
	root  rawjson.Value
	nodes map[rawjson.Value]*node
	order []*node
	// legacy dialects, up to draft 7, ignore whatever stands beside a $ref.
	legacy bool
	notes  []call.Finding
}

const maxNotes = 16

func (c *compiler) skip(n *node, keyword rawjson.Value, why string) {
	n.partial = true
	if len(c.notes) < maxNotes {
		pointer := c.root.PointerTo(keyword)
		c.notes = append(c.notes, call.Finding{
			Kind: call.Note, Name: "schema-keyword-skipped", Pointer: pointer,
			Detail: fmt.Sprintf("the schema's %q is not checked: %s", "#"+pointer, why),
		})
	}
}

func (c *compiler) compile(schema rawjson.Value) *node {
	if n, ok := c.nodes[schema]; ok || !schema.Exists() {
		return n
	}
	n := &node{never: schema.String() == "false", minContains: 1, maxContains: -1}
	c.nodes[schema], c.order = n, append(c.order, n)
	if schema.Kind() != rawjson.Object && schema.Kind() != rawjson.Bool {
		c.skip(n, schema, "it is not a schema")
	}
	for name, value := range schema.Members() {
		if keyword := name.Text(); keyword == "$ref" || !c.legacy || !schema.Get("$ref").Exists() {
			if why := c.keyword(n, keyword, value, schema); why != "" {
				c.skip(n, value, why)
			}
		}
	}
	return n
}

func (c *compiler) list(schemas rawjson.Value) (nodes []*node) {
	for schema := range schemas.Elements() {
		nodes = append(nodes, c.compile(schema))
	}
	return nodes
}

// keyword compiles one keyword into n, or says why it cannot.
func (c *compiler) keyword(n *node, keyword string, value, schema rawjson.Value) (why string) {
	switch keyword {
	case "type":
		return n.setTypes(value, schema.Get("nullable").IsTrue())
	case "$ref", "$dynamicRef", "$recursiveRef":
		target := c.resolve(value.Text())
		if !target.Exists() {
			return "it refers to nothing in this schema"
		}
		n.allOf = append(n.allOf, c.compile(target))
	case "allOf":
		n.allOf = append(n.allOf, c.list(value)...)
	case "anyOf":
		n.anyOf = c.list(value)
	case "oneOf":
		n.oneOf = c.list(value)
	case "not":
		n.not = c.compile(value)
	case "if":
		n.condition, n.then, n.otherwise = c.compile(value), c.compile(schema.Get("then")), c.compile(schema.Get("else"))
	case "prefixItems":
		n.prefix = c.list(value)
	case "items":
		if value.Kind() == rawjson.Array {
			n.prefix, value = c.list(value), schema.Get("additionalItems")
		}
		n.items = c.compile(value)
	case "contains":
		n.contains = c.compile(value)
	case "minContains":
		n.minContains, _ = value.Int()
	case "maxContains":
		if most, ok := value.Int(); ok {
			n.maxContains = most
		}
	case "unevaluatedItems":
		n.unevaluatedItems = c.compile(value)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		return n.addBound(keyword, value, schema)
	case "enum", "const", "pattern", "minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties":
		return n.addAssertion(keyword, value)
	default:
		return c.objectKeyword(n, keyword, value)
	}
	return ""
}

const badPattern = "Go's regular expressions cannot express it"

func (c *compiler) objectKeyword(n *node, keyword string, value rawjson.Value) (why string) {
	switch keyword {
	case "properties":
		n.properties = map[string]*node{}
		for name, schema := range value.Members() {
			n.properties[name.Text()] = c.compile(schema)
		}
	case "patternProperties":
		for name, schema := range value.Members() {
			pattern, err := regexp.Compile(goPattern(name.Text()))
			if err != nil {
				// Any name might have matched, so none can be refused as additional.
				n.patterns, why = append(n.patterns, patterned{regexp.MustCompile(""), nil}), badPattern
				continue
			}
			n.patterns = append(n.patterns, patterned{pattern, c.compile(schema)})
		}
	case "required":
		if value.Decode(&n.required) != nil {
			n.required, why = nil, "it is not a list of names"
		}
	case "additionalProperties":
		n.additional = c.compile(value)
	case "unevaluatedProperties":
		n.unevaluatedProperties = c.compile(value)
	case "propertyNames":
		n.names = c.compile(value)
	case "dependencies", "dependentRequired", "dependentSchemas":
		for name, needs := range value.Members() {
			d := dependent{name.Text(), &node{}}
			if needs.Decode(&d.required) != nil {
				d.node = c.compile(needs)
			}
			n.dependents = append(n.dependents, d)
		}
	}
	return why
}

func (n *node) setTypes(value rawjson.Value, nullable bool) (why string) {
	var types []string
	for _, name := range value.Strings() {
		types = append(types, name.Text())
	}
	if len(types) == 0 || slices.ContainsFunc(types, func(name string) bool {
		return !slices.Contains([]string{"null", "boolean", "integer", "number", "string", "array", "object"}, name)
	}) {
		return "it names no JSON type"
	}
	if n.types = types; nullable { // from OpenAPI, which many tools are generated from
		n.types = append(n.types, "null")
	}
	return ""
}

// resolve finds the target of a reference: a JSON Pointer, an anchor or an $id of this schema.
func (c *compiler) resolve(reference string) rawjson.Value {
	id, fragment, _ := strings.Cut(reference, "#")
	base := c.root
	if id != "" {
		base = c.declaring(id, "$id", "id")
	}
	fragment, err := url.PathUnescape(fragment)
	switch {
	case err != nil || reference == "" || !base.Exists():
		return rawjson.Value{}
	case fragment == "" || fragment[0] == '/':
		return base.At(fragment)
	}
	if target := c.declaring(fragment, "$anchor", "$dynamicAnchor"); target.Exists() {
		return target
	}
	return c.declaring("#"+fragment, "$id", "id")
}

// declaring returns the subschema in which one of the keywords has this value.
func (c *compiler) declaring(value string, keywords ...string) rawjson.Value {
	for name, text := range c.root.Strings() {
		if slices.ContainsFunc(keywords, name.Is) && text.Is(value) {
			pointer := c.root.PointerTo(text)
			return c.root.At(pointer[:strings.LastIndexByte(pointer, '/')])
		}
	}
	return rawjson.Value{}
}

type visit uint8

const (
	entered visit = iota + 1
	left
)

// cutCycles removes references that lead back to a schema without moving on to a smaller value.
func (c *compiler) cutCycles(n *node, state map[*node]visit) {
	if n == nil || state[n] == left {
		return
	}
	state[n] = entered
	edges := []**node{&n.not, &n.condition, &n.then, &n.otherwise}
	for _, list := range [...][]*node{n.allOf, n.anyOf, n.oneOf} {
		for i := range list {
			edges = append(edges, &list[i])
		}
	}
	for i := range n.dependents {
		edges = append(edges, &n.dependents[i].node)
	}
	for _, edge := range edges {
		if state[*edge] == entered {
			*edge = &node{}
			c.skip(*edge, c.root, "a $ref in it leads only back to itself")
		}
		c.cutCycles(*edge, state)
	}
	state[n] = left
}
