package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/textfile"
)

// A Match is the `match` of an exception: a pattern for each key, such as "program".
// Pass exact values through [Literal].
type Match map[string]string

func (m Match) node() *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	for _, name := range keyNames {
		if pattern := m[name]; pattern != "" {
			node.Content = append(node.Content, scalar(name, 0), scalar(pattern, yaml.DoubleQuotedStyle))
		}
	}
	return node
}

// String returns the match as it is written in a policy.
func (m Match) String() string { return oneLine(m.node()) }

func scalar(text string, style yaml.Style) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Style: style}
}

func oneLine(node *yaml.Node) string {
	text, _ := yaml.Marshal(node) // a mapping of strings always has a YAML form
	return strings.TrimSpace(string(text))
}

// AddException writes an exception into the user policy, and leaves the rest of it as it is.
func (s *Source) AddException(rule string, m Match) error {
	for name := range m {
		if !slices.Contains(keyNames, name) {
			return fmt.Errorf("an exception cannot match on %q", name)
		}
	}
	path := s.user.path
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = []byte("version: 1\n"), os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return err
	}
	before, err := Parse(call.User, path, text)
	if err != nil {
		return err
	}
	entry := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle, Content: []*yaml.Node{
		scalar("rule", 0), scalar(rule, 0), scalar("match", 0), m.node(),
	}}
	if text, err = withException(text, entry); err != nil {
		return err
	}
	after, err := Parse(call.User, path, text)
	if err != nil {
		return err
	}
	if len(after.exceptions) != len(before.exceptions)+1 || !bytes.Equal(after.rulesJSON, before.rulesJSON) {
		return fmt.Errorf("%s has a layout that cannot be edited safely; add this under except: %s", path, oneLine(entry))
	}
	if err := textfile.Write(path, text, 0o600); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.workspaces)
	return nil
}

// withException adds one line where the layout allows it, and otherwise prints the document anew.
func withException(text []byte, entry *yaml.Node) ([]byte, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	newline := "\n"
	if bytes.Contains(text, []byte("\r\n")) {
		newline = "\r\n"
	}
	lines := strings.Split(strings.TrimSuffix(string(text), newline), newline)
	insert := func(at int, added ...string) ([]byte, error) {
		return []byte(strings.Join(slices.Insert(lines, min(at, len(lines)), added...), newline) + newline), nil
	}
	root := &yaml.Node{Column: 1}
	if len(document.Content) > 0 {
		root = document.Content[0]
	}
	at := -1
	for i := 0; i < len(root.Content); i += 2 {
		if root.Content[i].Value == "except" {
			at = i
		}
	}
	indent := strings.Repeat(" ", root.Column-1)
	switch {
	case root.Style == yaml.FlowStyle && at < 0:
		root.Content = append(root.Content, scalar("except", 0), &yaml.Node{Kind: yaml.SequenceNode})
		at = len(root.Content) - 2
	case at < 0:
		return insert(len(lines), indent+"except:", indent+"  - "+oneLine(entry))
	}
	name, list := root.Content[at], root.Content[at+1]
	switch {
	case list.Kind == yaml.SequenceNode && list.Style != yaml.FlowStyle && len(list.Content) > 0:
		return insert(name.Line, strings.Repeat(" ", list.Column-1)+"- "+oneLine(entry))
	case list.Kind == yaml.ScalarNode && list.Value == "" && root.Style != yaml.FlowStyle:
		return insert(name.Line, indent+"  - "+oneLine(entry))
	}
	list.Kind, list.Tag, list.Value, list.Content = yaml.SequenceNode, "", "", append(list.Content, entry)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(&document)
	return out.Bytes(), err
}
