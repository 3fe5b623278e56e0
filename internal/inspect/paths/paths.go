// Package paths turns a path or a URL, as an agent wrote it, into an action: where it really
// leads, and what kind of place that is.
//
// Paths are reported with forward slashes on every system, as in C:/Users/ana/project.
package paths

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/toolgate/toolgate/call"
)

// A Place is where a call is made. Any part of it may be unknown, and none has to exist.
type Place struct {
	Home, Cwd string
	// Workspace is the project's root. Without one, Cwd stands in, unless it is a home, system
	// or temporary folder: then everything but scratch space is outside the workspace.
	Workspace string
	// Remote says that the paths lie on another machine, so this one's disk is not consulted.
	Remote bool
	// Guarded are toolgate's own state folder and policy files.
	Guarded []string
}

// A Resolver resolves the paths of one place. It is safe for concurrent use.
type Resolver struct {
	cwd, home string
	remote    bool
	landmarks func() *landmarks
}

// NewResolver returns a resolver for the place. It touches the disk only when it is used.
func NewResolver(p Place) *Resolver {
	r := &Resolver{remote: p.Remote}
	if p.Home != "" {
		r.home = clean(r.spell(p.Home))
	}
	if p.Cwd != "" {
		r.cwd = clean(r.spell(p.Cwd))
	}
	if r.home == "" {
		r.home = conventionalHome(r.cwd)
	}
	r.landmarks = sync.OnceValue(func() *landmarks { return r.survey(p) })
	return r
}

// In returns a resolver for after a change of folder. The workspace stays the same.
func (r *Resolver) In(dir string) *Resolver {
	moved := *r
	moved.cwd = r.Abs(dir)
	return &moved
}

// Cwd returns the folder that relative paths start from, or "" if it is unknown.
func (r *Resolver) Cwd() string { return r.cwd }

// Home returns the folder that ~ stands for, or "" if it is unknown.
func (r *Resolver) Home() string { return r.home }

// Remote reports whether the paths lie on another machine.
func (r *Resolver) Remote() bool { return r.remote }

// Workspace returns the workspace's root or its stand-in, or "" if there is none.
func (r *Resolver) Workspace() string {
	if roots := r.landmarks().workspace; len(roots) > 0 {
		return roots[0]
	}
	return ""
}

// Abs returns the path as named, made absolute without following links.
func (r *Resolver) Abs(written string) string { return clean(r.spell(written)) }

// Action returns the action of reading, writing or deleting a path, which may be a glob.
func (r *Resolver) Action(capability call.Capability, written string) call.Action {
	return r.action(access{capability: capability}, written)
}

// Tree is [Resolver.Action] for an operation that reaches everything below the path, so that
// changing a folder above toolgate's state counts as changing that state.
func (r *Resolver) Tree(capability call.Capability, written string) call.Action {
	a := r.action(access{capability: capability, recursive: true}, written)
	a.Traits = append(a.Traits, call.Recursive)
	return a
}

// List is [Resolver.Action] for a look at names and sizes, which reveals no file's content.
func (r *Resolver) List(written string) call.Action {
	a := r.Action(call.FilesystemRead, written)
	a.Traits = slices.DeleteFunc(a.Traits, func(t call.Trait) bool {
		return t == call.CredentialFile || t == call.EnvFile || t == call.GuardState
	})
	return a
}

// An access is what is done to a path.
type access struct {
	capability call.Capability
	recursive  bool
}

func (a access) deletes() bool { return a.capability == call.FilesystemDelete }

func (a access) changes() bool { return a.deletes() || a.capability == call.FilesystemWrite }

func (r *Resolver) action(how access, written string) call.Action {
	spelled := r.spell(written)
	named := clean(spelled)
	// Deleting a link removes the link, and leaves what it points to.
	resolved := r.follow(spelled, !how.deletes())
	a := call.Action{Capability: how.capability, Resource: resolved}

	marks := r.landmarks()
	found := marks.kinds(resolved, how) | marks.position(resolved, how)
	if named != resolved {
		a.Link = named
		found |= marks.kinds(named, how) | marks.position(named, how)&vital
		if strings.Contains(spelled, "/..") {
			// Some programs drop "link/.." as text before the system sees it.
			found |= marks.kinds(r.follow(named, !how.deletes()), how)
		}
	}
	if strings.Contains(written, "/..") && (IsFileURL(written) || strings.ContainsAny(written[:1], "~$%")) {
		// A program that expands nothing takes "~/.." for a way back to the current folder.
		found |= marks.kinds(r.follow(r.Abs("./"+written), !how.deletes()), how)
	}
	for _, match := range r.expand(resolved) {
		found |= marks.kinds(match, how) | marks.kinds(r.follow(match, !how.deletes()), how)
	}
	a.Traits = found.list()
	return a
}

// maxLinks is the longest chain of links that a system follows.
const maxLinks = 63

// maxPath is longer than any path that a system opens.
const maxPath = 32 << 10

// follow resolves links as the system would. Unlike filepath.EvalSymlinks it goes on past
// what does not exist yet, since a write through a dangling link creates the link's target.
func (r *Resolver) follow(spelled string, last bool) string {
	done, rest := splitRoot(spelled)
	if !r.onDisk(spelled) {
		return clean(spelled)
	}
	missing := 0
	for links := 0; rest != ""; {
		name, after, more := strings.Cut(rest, "/")
		rest = after
		switch name {
		case "", ".":
			continue
		case "..":
			done, missing = parent(done), max(missing-1, 0)
			continue
		}
		next := join(done, name)
		if missing > 0 || !more && !last || perProcess(next) {
			done, missing = next, missing+1
			continue
		}
		target, exists := readLink(next)
		if !exists {
			missing++
		}
		if target == "" || links == maxLinks {
			done = next
			continue
		}
		links++
		root, target := splitRoot(target)
		if root != "" {
			done = root
		}
		if rest = target; more {
			rest += "/" + after
		}
	}
	return done
}

// onDisk reports whether this machine's disk can say anything about a path. A network share
// is never consulted: merely looking at one would sign in to its host.
func (r *Resolver) onDisk(p string) bool {
	root, _ := splitRoot(p)
	if onWindows {
		return !r.remote && hasDrive(root)
	}
	return !r.remote && root == "/"
}

// perProcess reports whether a link means something else to toolgate than to the agent.
func perProcess(p string) bool {
	return p == "/proc/self" || p == "/proc/thread-self" || p == "/dev/fd" || strings.HasPrefix(p, "/dev/std")
}

func readLink(p string) (target string, exists bool) {
	info, err := os.Lstat(p)
	if err != nil {
		return "", false
	}
	if info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) == 0 { // a Windows junction is irregular
		return "", true
	}
	target, _ = os.Readlink(p)
	if onWindows {
		target = fromWindows(target)
	}
	return target, true
}

// maxMatches bounds the files that are looked at for one glob.
const maxMatches = 256

// expand returns the first files that a glob matches now, as a shell would match them.
func (r *Resolver) expand(pattern string) []string {
	if !isGlob(pattern) || !r.onDisk(pattern) {
		return nil
	}
	root, rest := splitRoot(pattern)
	found := []string{root}
	for segment := range strings.SplitSeq(rest, "/") {
		var next []string
		for _, dir := range found {
			if len(next) < maxMatches {
				next = appendMatches(next, dir, segment)
			}
		}
		found = next
	}
	return found
}

func appendMatches(found []string, dir, segment string) []string {
	if !isGlob(segment) {
		return append(found, join(dir, segment))
	}
	folder, err := os.Open(dir + "/.") // the dot refuses a pipe, which would block
	if err != nil {
		return found
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(16 * maxMatches)
	for _, name := range names {
		if len(found) < maxMatches && globMatches(segment, name) {
			found = append(found, join(dir, name))
		}
	}
	return found
}

func join(dir, name string) string {
	if dir == "" || strings.HasSuffix(dir, "/") {
		return dir + name
	}
	return dir + "/" + name
}

func parent(p string) string {
	root, rest := splitRoot(p)
	if dir := path.Dir(rest); dir != "." {
		return p[:len(root)+len(dir)]
	}
	return root
}
