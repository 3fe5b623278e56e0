package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/toolgate/toolgate/rawjson"
)

// ReadDocument reads a JSON or YAML file as JSON. Its errors name the file.
func ReadDocument(name string) (rawjson.Value, error) {
	text, err := Read(name)
	if err != nil {
		return rawjson.Value{}, err
	}
	extension := strings.ToLower(filepath.Ext(name))
	isYAML := extension == ".yaml" || extension == ".yml"
	parse := ParseYAML
	if start := bytes.TrimSpace(text); extension == ".json" || !isYAML && bytes.IndexAny(start, "{[") == 0 {
		parse = rawjson.Parse
	}
	document, err := parse(text)
	if err != nil {
		return rawjson.Value{}, fmt.Errorf("%s: %w", name, err)
	}
	return document, nil
}

// ParseYAML reads one YAML document as JSON, keeping the order of keys and the digits of numbers.
func ParseYAML(text []byte) (rawjson.Value, error) {
	document, err := ParseYAMLNode(text)
	if err != nil {
		return rawjson.Value{}, err
	}
	return FromYAML(document.Content[0])
}

// ParseYAMLNode reads one YAML document, with its comments and positions.
func ParseYAMLNode(text []byte) (*yaml.Node, error) {
	var document, another yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, errors.New("the file is empty")
	} else if err != nil {
		return nil, fmt.Errorf("%w; %s", err, syntaxHint(text))
	}
	if decoder.Decode(&another) == nil && another.Content[0].ShortTag() != "!!null" {
		return nil, fmt.Errorf("line %d: a second YAML document starts here", another.Line)
	}
	return &document, nil
}

// syntaxHint names the usual cause, which the library's own message seldom does.
func syntaxHint(text []byte) string {
	switch {
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return "save the file as UTF-8"
	case bytes.Contains(text, []byte("\n\t")):
		return "indent with spaces, not tabs"
	case bytes.Contains(text, []byte("\u00a0")):
		return "the file has no-break spaces, as text copied from a web page does"
	case bytes.Contains(text, []byte("```")):
		return "remove the ``` lines"
	}
	return "check the indentation, and put quotes around a value that starts with * or holds : , or ?"
}

// FromYAML converts a YAML node to JSON.
func FromYAML(node *yaml.Node) (rawjson.Value, error) {
	data, err := appendNode(nil, node, 0)
	if err != nil {
		return rawjson.Value{}, err
	}
	return rawjson.Parse(data)
}

func appendNode(out []byte, node *yaml.Node, depth int) (_ []byte, err error) {
	switch { // aliases can make a small file endless
	case depth > rawjson.MaxDepth:
		return nil, rawjson.ErrTooDeep
	case len(out) > rawjson.MaxSize:
		return nil, rawjson.ErrTooLarge
	case node.Kind == yaml.AliasNode:
		return appendNode(out, node.Alias, depth+1)
	case node.Kind == yaml.ScalarNode:
		return appendScalar(out, node)
	}
	brackets := "[]"
	if node.Kind == yaml.MappingNode {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if child.ShortTag() == "!!merge" || child.Kind != yaml.ScalarNode {
				return nil, fmt.Errorf("line %d: a key must be plain text; write merged keys out", child.Line)
			}
			out = append(rawjson.AppendQuote(out, child.Value), ':')
			continue
		}
		if out, err = appendNode(out, child, depth+1); err != nil {
			return nil, err
		}
		out = append(out, ',')
	}
	return append(bytes.TrimSuffix(out, []byte(",")), brackets[1]), nil
}

func appendScalar(out []byte, node *yaml.Node) ([]byte, error) {
	switch node.ShortTag() {
	case "!!null", "!!bool", "!!int", "!!float":
	default:
		return rawjson.AppendQuote(out, node.Value), nil
	}
	if jsontext.Value(node.Value).IsValid() {
		return append(out, node.Value...), nil
	}
	var scalar any
	if err := node.Decode(&scalar); err != nil {
		return nil, err
	}
	value, err := rawjson.From(scalar)
	if err != nil {
		return nil, fmt.Errorf("line %d: %s has no JSON form", node.Line, node.Value)
	}
	return append(out, value.Raw()...), nil
}
