package ainir

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/toolgate/toolgate/internal/report"
	"github.com/toolgate/toolgate/internal/report/pyjson"
	"github.com/toolgate/toolgate/internal/textfile"
)

// Rehash recomputes the digests in a profile and in the pack beside it, or in a pack alone.
// It returns the files that it changed, in which comments and the order of keys are kept.
func Rehash(file string) (changed []string, err error) {
	files := []string{file}
	beside := filepath.Join(filepath.Dir(file), packFile)
	if _, err := os.Stat(beside); !errors.Is(err, fs.ErrNotExist) && beside != filepath.Clean(file) {
		files = append(files, beside)
	}
	for _, name := range files {
		d, err := readDraft(name)
		if err != nil {
			return changed, err
		}
		if err := d.rehash(); err != nil {
			return changed, err
		}
		if !d.changed {
			continue
		}
		if err := d.save(); err != nil {
			return changed, err
		}
		changed = append(changed, name)
	}
	return changed, nil
}

// A draft is a profile or a pack that is being edited.
type draft struct {
	File
	document      *yaml.Node
	crlf, changed bool
}

func readDraft(name string) (*draft, error) {
	text, err := textfile.Read(name)
	if err != nil {
		return nil, err
	}
	d := &draft{crlf: bytes.Contains(text, []byte("\r\n"))}
	if d.File, err = parseFile(name, text); err != nil {
		return nil, err
	}
	d.document, err = textfile.ParseYAMLNode(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
	return d, err
}

func (d *draft) rehash() error {
	root, own := d.document.Content[0], "pack_sha256"
	switch {
	case d.Get("kind").Is("AiNIRMCPToolCallProfile"):
		own = "profile_sha256"
		if err := d.rehashTools(member(root, "tools")); err != nil {
			return err
		}
	case !d.Get("kind").Is("AiNIRMCPToolCallConformancePack"):
		return d.errorf("kind", "is neither a profile's nor a conformance pack's")
	}
	text, err := d.text()
	if err != nil {
		return err
	}
	edited, err := parseFile(d.Name, text)
	if err != nil {
		return err
	}
	d.set(root, own, optional(hashWithout(edited.Value, own)))
	return nil
}

func (d *draft) rehashTools(tools *yaml.Node) error {
	if tools == nil || tools.Kind != yaml.SequenceNode {
		return d.errorf("tools", "must be a list")
	}
	for i, tool := range tools.Content {
		descriptor, err := folderOf(d.Name).read(d.Get("tools").Index(i).Get("descriptor").Text())
		if err != nil {
			return fmt.Errorf("%s: tools[%d].descriptor: %w", d.Name, i, err)
		}
		digests := digestsOf(descriptor.Value)
		d.set(tool, "descriptor_sha256", digests.DescriptorSHA256)
		d.set(tool, "input_schema_sha256", digests.InputSchemaSHA256)
		d.set(tool, "output_schema_sha256", digests.OutputSchemaSHA256)
	}
	return nil
}

func member(mapping *yaml.Node, name string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == name {
			return pair[1]
		}
	}
	return nil
}

func (d *draft) set(mapping *yaml.Node, name string, digest optional) {
	node := member(mapping, name)
	switch {
	case digest == "" && (node == nil || node.ShortTag() == "!!null"), node != nil && digest != "" && node.Value == string(digest):
		return
	case node == nil:
		node = new(yaml.Node)
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: name}, node)
	}
	d.changed = true
	node.Kind, node.Tag, node.Value = yaml.ScalarNode, "!!str", string(digest)
	if digest == "" {
		node.Tag, node.Value, node.Style = "!!null", "null", 0
	}
}

func (d *draft) text() ([]byte, error) {
	if !pyjson.IsYAML(d.Name) {
		v, err := textfile.FromYAML(d.document.Content[0])
		if err != nil {
			return nil, err
		}
		return report.Indent(v.Raw())
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(d.document)
	return text.Bytes(), errors.Join(err, encoder.Close())
}

func (d *draft) save() error {
	text, err := d.text()
	if err != nil {
		return err
	}
	if d.crlf {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	return textfile.Write(d.Name, text, 0o644)
}
