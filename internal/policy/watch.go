package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/textfile"
)

const (
	largestFile = 8 << 20
	// clockGrain is how long after a write another can follow without changing the file's time.
	clockGrain = 2 * time.Second
)

// A watchedFile is a policy file and the layer in force for it.
type watchedFile struct {
	authority call.Authority
	path      string

	layer   *Layer
	problem error
	// digest and info are those of the content last read, valid or not.
	digest  string
	info    fs.FileInfo
	settled bool
}

// changed returns the file's content if it differs from what was last read, and otherwise nil.
func (f *watchedFile) changed() ([]byte, error) {
	info, err := os.Stat(f.path)
	if errors.Is(err, syscall.ENOTDIR) {
		err = fs.ErrNotExist
	}
	if err == nil && f.settled && os.SameFile(info, f.info) && info.Size() == f.info.Size() && info.ModTime().Equal(f.info.ModTime()) {
		return nil, nil
	}
	var content []byte
	if err == nil {
		f.info, f.settled = info, time.Since(info.ModTime()).Abs() > clockGrain
		content, err = readRegular(f.path, info)
	}
	if err != nil {
		f.digest, f.settled = "", false
		return nil, err
	}
	digest := digestOf(content)
	if digest == f.digest {
		return nil, nil
	}
	f.digest = digest
	return content, nil
}

// readRegular refuses a pipe or a device, which a repository could link to.
func readRegular(path string, info fs.FileInfo) ([]byte, error) {
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", path)
	}
	if info.Size() > largestFile {
		return nil, fmt.Errorf("%s is over the limit of 8 MiB for a policy", path)
	}
	return os.ReadFile(path)
}

func (f *watchedFile) status() LayerStatus {
	status := LayerStatus{Authority: f.authority, Path: f.path}
	if f.layer != nil {
		status = f.layer.Status()
	}
	if f.problem != nil && !errors.Is(f.problem, fs.ErrNotExist) {
		status.Problem = f.problem.Error()
	}
	return status
}

func (s *Source) refresh(f *watchedFile) {
	content, err := f.changed()
	if content == nil && (err == nil || f.problem != nil && err.Error() == f.problem.Error()) {
		return
	}
	kept := s.keptPath(f.authority, f.path)
	if errors.Is(err, fs.ErrNotExist) {
		f.layer, f.problem = nil, err
		named := f.authority == call.User && s.options.UserFile != ""
		if !named && !s.options.ReadOnly && os.Remove(kept+".yaml") == nil {
			_ = os.Remove(kept + ".checked") // at worst, the same text is not announced when it returns
			s.announce(f.authority, f.path, "", nil)
		}
		return
	}
	var layer *Layer
	if err == nil {
		layer, err = s.load(f.authority, f.path, content, f.digest, kept)
	}
	if f.problem = err; err == nil {
		f.layer = layer
		return
	}
	if good, err := os.ReadFile(kept + ".yaml"); err == nil {
		if layer, err := s.load(f.authority, f.path, good, digestOf(good), kept); err == nil {
			f.layer = layer
		}
	}
	switch {
	case f.layer != nil:
		s.notify("%v\nThe last good %s policy stays in force.", f.problem, f.authority)
	case s.optional(f):
		s.notify("%v\nNone of this file's rules apply until that is fixed; the other layers and the built-in rules still do.", f.problem)
	}
}

// keptPath is where a file's last good text and its compact form are kept, less their extensions.
func (s *Source) keptPath(authority call.Authority, identity string) string {
	name := strings.TrimPrefix(digestOf([]byte(identity)), "sha256:")[:24]
	return filepath.Join(s.options.Home, "policies", string(authority)+"-"+name)
}

// load takes a text's compact form if it was kept, and otherwise checks the text and keeps both.
func (s *Source) load(authority call.Authority, path string, content []byte, digest, kept string) (*Layer, error) {
	if data, err := os.ReadFile(kept + ".checked"); err == nil {
		if layer := expand(data, authority, path, digest); layer != nil {
			return layer, nil
		}
	}
	layer, err := Parse(authority, path, content)
	if err != nil {
		return nil, err
	}
	if authority != shipped {
		s.keepText(layer, kept, content)
	}
	_ = s.keep(kept+".checked", layer.compact()) // without it, the next start is only slower
	return layer, nil
}

func (s *Source) keepText(layer *Layer, kept string, content []byte) {
	if earlier, err := os.ReadFile(kept + ".yaml"); err == nil && bytes.Equal(earlier, content) {
		return
	}
	s.announce(layer.Authority, layer.Path, layer.Digest, decode(content))
	if err := s.keep(kept+".yaml", content); err != nil {
		s.notify("no copy of %s could be kept as the last good policy: %v", layer.Path, err)
	}
}

func (s *Source) keep(path string, data []byte) error {
	if s.options.ReadOnly {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return textfile.Write(path, data, 0o600)
}

func (s *Source) announce(authority call.Authority, path, digest string, text []byte) {
	if s.options.Changed != nil && !s.options.ReadOnly {
		s.options.Changed(authority, path, digest, text)
	}
}

func (s *Source) notify(format string, args ...any) {
	if s.options.Notify != nil {
		s.options.Notify(fmt.Sprintf(format, args...))
	}
}
