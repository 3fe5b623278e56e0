// Package setup wires toolgate into the installed agents, takes it out again, and checks that it is on.
package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/setup/layout"
	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/internal/wiring"
)

// A Machine is where toolgate is set up.
type Machine struct {
	harness.Dirs

	// Guard is how the lines that are written start toolgate.
	Guard wiring.Guard
}

// A Plan is what would be changed. Nothing is until [Plan.Apply].
type Plan struct {
	Agents  []string  `json:"agents"`
	Changes []*Change `json:"changes"`
	// LeftAlone names what is not changed, and Problems the files that could not be.
	LeftAlone []Note `json:"left_alone"`
	Problems  []Note `json:"problems"`
	// Next lists the steps that only the person can take.
	Next []string `json:"next"`

	journal *journal
	opened  map[string]*Change
	mode    fs.FileMode
}

// A Note says something about a file, or about one server in it.
type Note struct {
	Path   string `json:"path"`
	Server string `json:"server,omitempty"`
	Text   string `json:"text"`
}

// A Change is all that happens to one file.
type Change struct {
	Path string   `json:"path"`
	Does []string `json:"does"`
	// Diff has its secrets masked.
	Diff    string `json:"diff"`
	Deletes bool   `json:"deletes,omitzero"`
	// Content is the whole new text. It is given only for an administrator's file.
	Content string `json:"content,omitempty"`

	doc      *layout.Document
	original string
	found    findings
}

func newPlan(j *journal) *Plan { return &Plan{journal: j, opened: map[string]*Change{}, mode: 0o600} }

// open returns a file's change, and nil if the file is broken.
func (p *Plan) open(path string) *Change {
	key := path
	if target, err := filepath.EvalSymlinks(path); err == nil { // two clients may share a file by a link
		key = target
	}
	if c, seen := p.opened[key]; seen {
		return c
	}
	doc, err := layout.Open(path)
	if err != nil {
		p.opened[key] = nil
		p.Problems = append(p.Problems, Note{Path: path, Text: err.Error()})
		return nil
	}
	c := &Change{Path: path, doc: doc, original: doc.Text(), found: p.journal.findings(path)}
	p.opened[key], p.Changes = c, append(p.Changes, c)
	return c
}

// edit makes one step of a change, whole or not at all.
func (c *Change) edit(does string, step func() error) error {
	before := *c.doc
	if err := errors.Join(step(), c.doc.Err()); err != nil {
		*c.doc = before
		return err
	}
	if c.doc.Text() != before.Text() {
		c.Does = append(c.Does, does)
	}
	return nil
}

func (p *Plan) problem(path string, err error) {
	if err != nil {
		p.Problems = append(p.Problems, Note{Path: path, Text: err.Error()})
	}
}

// finish drops the files that stay as they are.
func (p *Plan) finish() *Plan {
	p.Changes = slices.DeleteFunc(p.Changes, func(c *Change) bool { return c.doc.Text() == c.original })
	masker := secrets.NewMasker([]byte(p.journal.path))
	for _, c := range p.Changes {
		diff, _ := udiff.ToUnified(c.Path, c.Path, c.original, udiff.Lines(c.original, c.doc.Text()), 0) // the edits are its own
		c.Diff = masker.Text(diff[strings.Index(diff, "\n@@")+1:])
	}
	return p
}

// Apply writes the changes, each file in one step. A file that fails does not stop the others.
func (p *Plan) Apply() (err error) {
	for _, c := range p.Changes {
		if failure := p.write(c); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s was not changed: %w", c.Path, failure))
		}
	}
	return err
}

func (p *Plan) write(c *Change) error {
	now, err := os.ReadFile(c.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !bytes.Equal(now, c.doc.Stored) {
		return errors.New("another program has written it meanwhile; run this again")
	}
	if info, err := os.Stat(c.Path); err == nil && info.Mode().Perm()&0o200 == 0 {
		return errors.New("it is read-only")
	}
	folders := missingFolders(filepath.Dir(c.Path))
	if err := p.journal.before(c, folders); err != nil {
		return err
	}
	if c.Deletes {
		err = os.Remove(textfile.Target(c.Path))
	} else {
		var data []byte
		if data, err = c.doc.Bytes(); err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(c.Path), p.mode|p.mode&0o444>>2), textfile.Write(c.Path, data, p.mode))
		}
	}
	if err != nil {
		return err
	}
	return p.journal.after(c)
}

func missingFolders(dir string) (missing []string) {
	for ; !exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		missing = append(missing, dir)
	}
	return missing
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func child(path []string, names ...string) []string { return slices.Concat(path, names) }
