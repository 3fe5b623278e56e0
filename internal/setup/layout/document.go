// Package layout edits settings files in JSON, JSON with comments and TOML, and leaves every
// byte that an edit is not about as it was. Removing what was added restores the text.
package layout

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/rawjson"
)

// A Document is a settings file being edited. Once an edit has failed, the others do nothing.
type Document struct {
	Path string
	// Stored is the file as it was read, and nil if there was none.
	Stored []byte

	text     string
	root     *node
	settings rawjson.Value
	err      error
}

// Open reads a file, which may be missing. A syntax error gives its position.
func Open(path string) (*Document, error) {
	stored, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	text, err := io.ReadAll(textfile.NewReader(bytes.NewReader(stored)))
	if err != nil {
		return nil, err
	}
	d := &Document{Path: path, Stored: stored}
	d.SetText(string(text))
	return d, d.err
}

// Text returns the document as it stands.
func (d *Document) Text() string { return d.text }

// Settings returns what the document says, as JSON.
func (d *Document) Settings() rawjson.Value { return d.settings }

// Err returns the first edit's failure.
func (d *Document) Err() error { return d.err }

// Bytes returns the text in the encoding that the file had.
func (d *Document) Bytes() ([]byte, error) {
	as := encoding.Nop
	switch {
	case bytes.HasPrefix(d.Stored, []byte("\xef\xbb\xbf")):
		as = unicode.UTF8BOM
	case bytes.HasPrefix(d.Stored, []byte("\xff\xfe")):
		as = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(d.Stored, []byte("\xfe\xff")):
		as = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return as.NewEncoder().Bytes([]byte(d.text))
}

// SetText replaces the whole text.
func (d *Document) SetText(text string) {
	if d.err != nil {
		return
	}
	d.text, d.root = text, nil
	if d.settings, d.err = harness.ParseSettings(d.Path, []byte(text)); d.err != nil || !d.settings.Exists() {
		return
	}
	if d.isTOML() {
		d.root, d.err = indexTOML(text)
	} else {
		d.root, d.err = indexJSON(text)
	}
}

func (d *Document) isTOML() bool { return harness.IsTOML(d.Path) }

// Newline returns the line ending that the document uses.
func (d *Document) Newline() string {
	if strings.Contains(d.text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// Literal returns a value as it is written, and "" if there is none.
func (d *Document) Literal(path ...string) string {
	if n := d.root.find(path); n != nil {
		return d.text[n.start:n.end]
	}
	return ""
}

// Quote spells a string for JSON and TOML alike.
func Quote(text string) string {
	return strings.ReplaceAll(string(rawjson.AppendQuote(nil, text)), "\x7f", `\u007f`)
}

// at finds the target of an edit.
func (d *Document) at(path []string) *node {
	n := d.root.find(path)
	if n == nil && d.err == nil {
		d.err = fmt.Errorf("there is no %s", harness.Pointer(path))
	}
	if d.err != nil {
		return nil
	}
	return n
}

func (d *Document) splice(start, end int, text string) {
	d.SetText(d.text[:start] + text + d.text[end:])
}

// Replace puts another literal in a value's place.
func (d *Document) Replace(path []string, literal string) {
	if n := d.at(path); n != nil {
		d.splice(n.start, n.end, literal)
	}
}

// Rename changes a member's name to one that needs no escapes, keeping its quotes.
func (d *Document) Rename(path []string, name string) {
	if n := d.at(path); n != nil {
		if mark := d.text[n.nameStart]; mark == '"' || mark == '\'' {
			name = string(mark) + name + string(mark)
		}
		d.splice(n.nameStart, n.nameEnd, name)
	}
}

// Prepend puts literals before the first element of a list.
func (d *Document) Prepend(list, literals []string) {
	if n := d.at(append(list[:len(list):len(list)], "0")); n != nil {
		separator := "," + d.gapBefore(n)
		d.splice(n.start, n.start, strings.Join(literals, separator)+separator)
	}
}

// DropFirst undoes [Document.Prepend] of count elements.
func (d *Document) DropFirst(list []string, count int) {
	if n := d.at(list); n != nil {
		d.splice(n.children[0].start, n.children[count].start, "")
	}
}
