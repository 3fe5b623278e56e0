package lock

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/rawjson"
)

const header = `# What each tool was reviewed to mean. toolgate holds every call to it.
# Edit anything but a pin or a descriptor, then sign or accept the file: see ` + "`toolgate tools review --help`.\n"

// Write lays a document out as YAML, to be read in a pull request. It returns the document as it
// reads back from the file.
func Write(path string, document rawjson.Value) (rawjson.Value, error) {
	out := bytes.NewBufferString(header)
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(toYAML(document)), encoder.Close()); err != nil {
		return document, err
	}
	written, err := textfile.ParseYAML(out.Bytes())
	if err == nil {
		_, err = Parse(path, written)
	}
	if err != nil {
		return document, err
	}
	return written, textfile.Write(path, out.Bytes(), 0o644)
}

func toYAML(v rawjson.Value) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: v.String()}
	switch v.Kind() {
	case rawjson.String:
		node.Tag, node.Value = "!!str", v.Text()
		if !plainToRead(node.Value) {
			node.Style = yaml.DoubleQuotedStyle
		}
	case rawjson.Object:
		node = &yaml.Node{Kind: yaml.MappingNode}
		for name, value := range v.Members() {
			node.Content = append(node.Content, toYAML(name), toYAML(value))
		}
	case rawjson.Array:
		node = &yaml.Node{Kind: yaml.SequenceNode}
		for element := range v.Elements() {
			node.Content = append(node.Content, toYAML(element))
		}
		if !slices.ContainsFunc(node.Content, func(n *yaml.Node) bool { return n.Kind != yaml.ScalarNode || len(n.Value) > 40 }) {
			node.Style = yaml.FlowStyle
		}
	}
	return node
}

// plainToRead reports whether text survives, and can be read, without quotes and escapes.
func plainToRead(text string) bool {
	return text == strings.TrimSpace(text) && text != "<<" && !strings.Contains(text, "\t") && terminal.Text(text) == text
}
