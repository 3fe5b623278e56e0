// Package report holds what the offline reports of packages pic and ainir share: how a report is
// written, and which places no call should reach.
package report

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/rawjson"
)

// masker has a key that dies with the process, since a report may be shared with anyone.
var masker = sync.OnceValue(func() *secrets.Masker { return secrets.NewMasker([]byte(rand.Text())) })

// Mask hides the secrets in a message.
func Mask(text string) string { return masker().Text(text) }

// Masked returns a report as JSON, with every secret masked.
func Masked(report any) (rawjson.Value, error) {
	v, err := rawjson.From(report)
	if err != nil {
		return v, err
	}
	return v.Edited(masker().JSON(v)...)
}

// Encode is [Masked] and [Indent].
func Encode(report any) ([]byte, error) {
	v, err := Masked(report)
	if err != nil {
		return nil, err
	}
	return Indent(v.Raw())
}

// Indent lays JSON out for people to read.
func Indent(data []byte) ([]byte, error) {
	text := jsontext.Value(data).Clone()
	err := text.Indent(jsontext.WithIndent("  "))
	return append(text, '\n'), err
}

// Write saves a report that only its owner can read, and makes any missing folders.
func Write(name string, data []byte) error {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() { // a pipe or a device
		return os.WriteFile(name, data, 0o600)
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return textfile.Write(name, data, 0o600)
}

// WriteJSON is [Encode] and [Write].
func WriteJSON(name string, report any) error {
	data, err := Encode(report)
	if err != nil {
		return err
	}
	return Write(name, data)
}

// Clear removes an earlier run's report from a file that the user has named, so that a run which
// fails leaves no old verdict behind. A file that is no report stays.
func Clear(output string, inputs ...string) error {
	if info, err := os.Stat(output); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if err := checkNoInput(output, inputs); err != nil {
		return err
	}
	old, _ := textfile.ReadDocument(output)
	if !strings.HasPrefix(old.Get("schema_version").Text(), "pic.") && !old.Get("kind").Is("AiNIRMCPToolCallEnvelope") {
		return nil
	}
	if info, err := os.Lstat(output); err == nil && !info.Mode().IsRegular() {
		return os.Truncate(output, 0) // the user's link stays
	}
	return os.Remove(output)
}

// ClearFolder is [Clear] for reports whose names are toolgate's own. A link in the place of one
// is removed and never followed, since the folder may be shared.
func ClearFolder(dir string, names []string, inputs ...string) (err error) {
	if dir == "" {
		return nil
	}
	for _, name := range names {
		output := filepath.Join(dir, name)
		fault := checkNoInput(output, inputs)
		if fault == nil {
			fault = os.Remove(output)
		}
		if !errors.Is(fault, fs.ErrNotExist) {
			err = errors.Join(err, fault)
		}
	}
	return err
}

func checkNoInput(output string, inputs []string) error {
	info, _ := os.Stat(output) // a missing file is the same as no other
	for _, input := range inputs {
		if other, err := os.Stat(input); err == nil && os.SameFile(info, other) {
			return fmt.Errorf("%s is an input: choose another place for the report", output)
		}
	}
	return nil
}
