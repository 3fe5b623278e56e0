package pyjson

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/rawjson"
)

// IsYAML reports whether a file's name says that it holds YAML.
func IsYAML(name string) bool {
	extension := strings.ToLower(filepath.Ext(name))
	return extension == ".yaml" || extension == ".yml"
}

// ParseObject reads a file's text as one object, in YAML or else in JSON. Its errors name the file.
func ParseObject(name string, text []byte, parseJSON func([]byte) (rawjson.Value, error)) (rawjson.Value, error) {
	parse := parseJSON
	if IsYAML(name) {
		parse = parseYAML
	}
	v, err := parse(text)
	if err != nil {
		return rawjson.Value{}, fmt.Errorf("%s: %w", name, err)
	}
	if v.Kind() != rawjson.Object {
		return rawjson.Value{}, fmt.Errorf("%s: the top level must be an object", name)
	}
	return v, nil
}

// parseYAML reads a document with the types of YAML 1.1, where an unquoted "no" is false.
func parseYAML(text []byte) (rawjson.Value, error) {
	document, err := textfile.ParseYAMLNode(text)
	if err != nil {
		return rawjson.Value{}, err
	}
	retype(document)
	return textfile.FromYAML(document.Content[0])
}

func retype(node *yaml.Node) {
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode || i%2 == 1 {
			retype(child)
		}
	}
	if node.Kind != yaml.ScalarNode || node.Style != 0 {
		return
	}
	switch node.Value {
	case "yes", "Yes", "YES", "on", "On", "ON":
		node.Tag, node.Value = "!!bool", "true"
	case "no", "No", "NO", "off", "Off", "OFF":
		node.Tag, node.Value = "!!bool", "false"
	}
	switch node.ShortTag() {
	case "!!float":
		retypeFloat(node)
	case "!!timestamp":
		retypeTime(node)
	}
}

// retypeFloat follows YAML 1.1, whose floats have a dot, and a sign on any exponent.
func retypeFloat(node *yaml.Node) {
	digits, exponent, scientific := strings.Cut(strings.ToLower(node.Value), "e")
	if scientific && (!strings.Contains(digits, ".") || !strings.ContainsAny(exponent, "+-")) {
		node.Tag = "!!str"
	} else if strings.HasSuffix(node.Value, ".") {
		node.Value += "0"
	}
}

// retypeTime spells a time as Python prints it. A date stays as it is.
func retypeTime(node *yaml.Node) {
	var t time.Time
	if len(node.Value) <= len(time.DateOnly) || node.Decode(&t) != nil {
		return
	}
	layout := time.DateTime
	if t.Nanosecond() >= 1000 {
		layout += ".000000"
	}
	if strings.ContainsAny(node.Value[len(time.DateOnly):], "Z+-") {
		layout += "-07:00"
	}
	node.Tag, node.Value = "!!str", t.Format(layout)
}
