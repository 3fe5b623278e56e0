package policy

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolgate/toolgate/call"
)

// The names of the user's default policy, in the state folder, and of a project's, in its root.
const (
	UserFile    = "policy.yaml"
	ProjectFile = ".toolgate.yaml"
)

const (
	// freshFor is how long a set is used before its files are looked at again.
	freshFor       = 2 * time.Millisecond
	mostWorkspaces = 1024
)

// SourceOptions say where a [Source] finds its files.
type SourceOptions struct {
	// Home is the state folder.
	Home string
	// UserFile names the user policy, which must then exist. Empty means policy.yaml in Home, if any.
	UserFile string
	// UserHome is what ~ means in a rule.
	UserHome string
	// SystemDir holds the organisation's policy. Empty means the platform's system-wide folder.
	SystemDir string
	// Production makes the user's layer enforce that profile, and KeyFiles adds trusted keys to it.
	Production bool
	KeyFiles   []string
	// Strict treats policy.yaml in Home like a named policy, unless it is missing.
	Strict bool
	// ReadOnly keeps the source from writing anything, or calling Changed.
	ReadOnly bool
	// Notify is told, once, of a file that cannot be used while an earlier policy stays in force.
	Notify func(message string)
	// Changed is told of each text that comes into force. For a file that is gone, digest is empty.
	// Neither it nor Notify may call the Source.
	Changed func(authority call.Authority, path, digest string, text []byte)
}

// A Source keeps policy files loaded and follows their edits. It is safe for concurrent use.
type Source struct {
	options SourceOptions
	homes   homeFolders

	mu            sync.RWMutex
	builtin       *Layer
	builtinParsed bool
	organisation  organisation
	user          watchedFile
	workspaces    map[string]*workspace
}

type workspace struct {
	project watchedFile
	layers  [3]*Layer
	set     *Set
	err     error
	checked time.Time
}

// NewSource loads the user policy. It fails if a named one is missing, or has never been valid.
func NewSource(options SourceOptions) (*Source, error) {
	s := newSource(options)
	if _, err := s.userLayer(); err != nil {
		return nil, err
	}
	return s, nil
}

func newSource(options SourceOptions) *Source {
	path := absolute(cmp.Or(options.UserFile, filepath.Join(options.Home, UserFile)))
	return &Source{
		options: options, homes: homeFolders{certain: spellings(options.UserHome)}, workspaces: map[string]*workspace{},
		user: watchedFile{authority: call.User, path: path},
	}
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

// UserPath returns the path of the user policy, whether or not there is one.
func (s *Source) UserPath() string { return s.user.path }

// For returns the layers in force in a workspace, which may be empty. After an error, deny.
func (s *Source) For(dir string) (*Set, error) {
	s.mu.RLock()
	if w := s.workspaces[dir]; w != nil && time.Since(w.checked) < freshFor {
		defer s.mu.RUnlock()
		return w.set, w.err
	}
	s.mu.RUnlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.refreshed(dir)
	return w.set, w.err
}

func (s *Source) refreshed(dir string) *workspace {
	w := s.workspaces[dir]
	if w == nil {
		if len(s.workspaces) == mostWorkspaces {
			clear(s.workspaces)
		}
		w = &workspace{project: watchedFile{authority: call.Project, path: filepath.Join(dir, ProjectFile)}}
		s.workspaces[dir] = w
	}
	if time.Since(w.checked) < freshFor {
		return w
	}
	organisation, organisationErr := s.organisationLayer()
	user, userErr := s.userLayer()
	if dir != "" {
		s.refresh(&w.project)
	}
	layers := [...]*Layer{organisation, user, w.project.layer}
	if w.err = errors.Join(organisationErr, userErr, s.loadBuiltin(organisation)); w.err != nil {
		w.set = nil
	} else if w.set == nil || layers != w.layers {
		w.set, w.layers = newSet(s.builtin, s.homes, organisation, s.withOptions(user), w.project.layer), layers
	}
	w.checked = time.Now()
	return w
}

// noUserPolicy is the user's layer where there is no file.
var noUserPolicy = Layer{Authority: call.User, settings: settings{builtin: true, fallback: call.Allow}}

func (s *Source) userLayer() (*Layer, error) {
	s.refresh(&s.user)
	switch {
	case s.user.layer != nil:
		return s.user.layer, nil
	case s.optional(&s.user):
		return &noUserPolicy, nil
	case errors.Is(s.user.problem, fs.ErrNotExist):
		return nil, fmt.Errorf("the policy %s does not exist", s.user.path)
	}
	return nil, s.user.problem
}

// optional reports whether calls go on without a file that cannot be used.
func (s *Source) optional(f *watchedFile) bool {
	return f.authority == call.Project || s.options.UserFile == "" && (!s.options.Strict || errors.Is(f.problem, fs.ErrNotExist))
}

// withOptions returns the user's layer with what the options add to it.
func (s *Source) withOptions(user *Layer) *Layer {
	if !s.options.Production && len(s.options.KeyFiles) == 0 {
		return user
	}
	layer := *user
	if s.options.Production {
		layer.production, layer.observe = true, false
	}
	for _, file := range s.options.KeyFiles {
		layer.keys = append(slices.Clip(layer.keys), TrustedKey{Name: filepath.Base(file), File: absolute(file)})
	}
	layer.Digest = digestOf(fmt.Append(nil, layer.Digest, layer.production, layer.observe, layer.keys))
	return &layer
}

// loadBuiltin takes the built-in rules from the state folder, unless the organisation relies on
// them: the user can write there.
func (s *Source) loadBuiltin(organisation *Layer) (err error) {
	if organisation != nil && organisation.builtin && !s.builtinParsed {
		s.builtin, err = parseBuiltin()
		s.builtinParsed = err == nil
	} else if s.builtin == nil {
		digest := digestOf(BuiltinRules)
		s.builtin, err = s.load(shipped, "builtin.yaml", BuiltinRules, digest, s.keptPath(shipped, digest))
	}
	return err
}

// A LayerStatus says how one layer's file stands.
type LayerStatus struct {
	Authority call.Authority `json:"layer"`
	Path      string         `json:"path"`
	// Digest is that of the text in force, and empty if there is none.
	Digest  string `json:"digest,omitempty"`
	Serial  int64  `json:"serial,omitzero"`
	Rules   int    `json:"rules"`
	Builtin bool   `json:"builtin"`
	Observe bool   `json:"observe,omitzero"`
	// Problem says why the file cannot be used. If Digest is set too, an earlier text is in force.
	Problem string `json:"problem,omitempty"`
}

// Summary says in a few words what is in force.
func (l LayerStatus) Summary() string {
	summary := fmt.Sprintf("%s layer, %d rules", l.Authority, l.Rules)
	if l.Rules == 1 {
		summary = strings.TrimSuffix(summary, "s")
	}
	if l.Builtin {
		summary += " and the built-in ones"
	}
	if l.Observe {
		summary += ", observing only"
	}
	if l.Serial != 0 {
		summary += fmt.Sprint(", serial ", l.Serial)
	}
	return summary
}

// Inspect lists the layers of a workspace with their problems. It writes nothing, and works
// whatever state the files are in.
func Inspect(options SourceOptions, dir string) []LayerStatus {
	options.ReadOnly, options.Notify = true, nil
	s := newSource(options)
	w := s.refreshed(dir)
	user := s.user.status()
	if layer, err := s.userLayer(); err != nil {
		user.Problem = err.Error()
	} else {
		user.Builtin = layer.builtin
	}
	return slices.DeleteFunc([]LayerStatus{s.organisation.status(), user, w.project.status()}, func(l LayerStatus) bool {
		return l.Authority != call.User && l.Digest == "" && l.Problem == ""
	})
}
