package policy

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/rawjson"
)

// BuiltinRules is the text of the shipped rules.
//
//go:embed builtin.yaml
var BuiltinRules []byte

// shipped is the authority under which the built-in rules are read.
const shipped call.Authority = "builtin"

// A Problem is something wrong at one line of a file.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitzero"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// Problems is the error for a file that cannot be used.
type Problems []Problem

func (ps Problems) Error() string {
	const shown = 10
	var lines []string
	for _, p := range ps[:min(len(ps), shown)] {
		lines = append(lines, p.String())
	}
	if len(ps) > shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(ps)-shown))
	}
	return strings.Join(lines, "\n")
}

// Parse reads and checks the content of a policy file. Its error is of type [Problems].
func Parse(authority call.Authority, path string, content []byte) (*Layer, error) {
	return (&checker{authority: authority}).parse(path, content)
}

func (c *checker) parse(path string, content []byte) (*Layer, error) {
	text := decode(content)
	file, err := parseYAML(path, text)
	if err != nil {
		return nil, err
	}
	c.settings = c.reader.settings(file, c.authority)
	entries := c.list(file.Get("rules"), "rules")
	rules := c.checkRules(entries)
	c.checkSettings(file, rules)
	if len(c.faults) > 0 {
		return nil, locate(c.faults, path, text, file)
	}
	layer := &Layer{
		Warnings:  locate(c.warnings(file, entries, rules), path, text, file),
		Authority: c.authority, Path: path, Digest: digestOf(content), settings: c.settings,
		settingsJSON: file.Apply(nil, rawjson.Remove(file.Get("rules"))),
		index:        buildIndex(rules),
	}
	layer.setRules(rules, entries)
	return layer, nil
}

func parseBuiltin() (*Layer, error) { return Parse(shipped, "builtin.yaml", BuiltinRules) }

func builtinIDs() (ids []string) {
	file, _ := textfile.ParseYAML(BuiltinRules) // a test holds that they parse
	for entry := range file.Get("rules").Elements() {
		ids = append(ids, entry.Get("id").Text())
	}
	return ids
}

func decode(content []byte) []byte {
	text, _ := io.ReadAll(textfile.NewReader(bytes.NewReader(content))) // memory cannot fail to be read
	return text
}

func digestOf(content []byte) string {
	sum := sha256.Sum256(content)
	return "sha256:" + hex.EncodeToString(sum[:])
}

func parseYAML(path string, text []byte) (rawjson.Value, error) {
	file, err := textfile.ParseYAML(text)
	if err == nil {
		return file, nil
	}
	var root yaml.Node
	problem := Problem{File: path, Message: secrets.Hide(strings.TrimPrefix(err.Error(), "yaml: "))}
	switch syntax := yaml.Unmarshal(text, &root); {
	case len(bytes.TrimSpace(text)) == 0:
		// An editor empties a file before it writes it, so this must not count as "no rules".
		problem.Message += "; if that is meant, put a comment in it"
	case syntax == nil && root.IsZero():
		return rawjson.MustParse("{}"), nil
	case errors.Is(err, rawjson.ErrDuplicateKey):
		if repeat := repeatedKey(&root); repeat != nil {
			problem.Line, problem.Message = repeat.Line, fmt.Sprintf("the key %q appears twice; merge the two", repeat.Value)
		}
	default:
		if _, err := fmt.Sscanf(problem.Message, "line %d:", &problem.Line); err == nil {
			_, problem.Message, _ = strings.Cut(problem.Message, ": ")
		}
	}
	return rawjson.Value{}, Problems{problem}
}

func repeatedKey(node *yaml.Node) *yaml.Node {
	seen := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if seen[child.Value] {
				return child
			}
			seen[child.Value] = true
		} else if repeat := repeatedKey(child); repeat != nil {
			return repeat
		}
	}
	return nil
}

// locate gives each fault the line that it stands on.
func locate(faults []fault, path string, text []byte, file rawjson.Value) Problems {
	if len(faults) == 0 {
		return nil
	}
	var root yaml.Node
	_ = yaml.Unmarshal(text, &root) // it has been parsed once already
	var problems Problems
	for _, f := range faults {
		problems = append(problems, Problem{path, lineOf(&root, jsontext.Pointer(file.PointerTo(f.at))), secrets.Hide(f.message)})
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return slices.Compact(problems)
}

func lineOf(root *yaml.Node, pointer jsontext.Pointer) int {
	if len(root.Content) == 0 {
		return 0
	}
	node := root.Content[0]
	line := node.Line
	for token := range pointer.Tokens() {
		parent := cmp.Or(node.Alias, node)
		if i, err := strconv.Atoi(token); err == nil && parent.Kind == yaml.SequenceNode && i < len(parent.Content) {
			node, line = parent.Content[i], parent.Content[i].Line
			continue
		}
		for i := 0; i+1 < len(parent.Content); i += 2 {
			if parent.Content[i].Value == token {
				node, line = parent.Content[i+1], parent.Content[i].Line
			}
		}
	}
	return line
}
