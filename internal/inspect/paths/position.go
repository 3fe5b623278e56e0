package paths

import (
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/toolgate/toolgate/call"
)

// traits is a set of the traits of a path.
type traits uint8

const (
	credential traits = 1 << iota
	envFile
	runsLater
	guardState
	outside
	whole
	scratch
	vital
)

func (t traits) list() (list []call.Trait) {
	for i, trait := range [...]call.Trait{
		call.CredentialFile, call.EnvFile, call.RunsLater, call.GuardState,
		call.OutsideWorkspace, call.WholeWorkspace, call.Scratch, call.Vital,
	} {
		if t&(1<<i) != 0 {
			list = append(list, trait)
		}
	}
	return list
}

// landmarks are the folders that paths are measured against, each as named and as resolved.
type landmarks struct {
	workspace []string
	// These are folded.
	homes, guarded, temporary []string
	// repository is the git folder that the workspace's worktrees share.
	repository func() string
	resolver   *Resolver
}

func (r *Resolver) survey(p Place) *landmarks {
	m := &landmarks{resolver: r, homes: r.aliases(r.home), repository: func() string { return "" }}
	for _, guarded := range p.Guarded {
		m.guarded = append(m.guarded, r.aliases(guarded)...)
	}
	if temp := r.Abs(os.TempDir()); !r.remote && temp != "/tmp" && !m.isVital(fold(temp)) {
		m.temporary = r.aliases(temp)
	}
	for _, folders := range [][]string{m.homes, m.guarded, m.temporary} {
		for i := range folders {
			folders[i] = fold(folders[i])
		}
	}
	for _, root := range [...]string{p.Workspace, r.cwd} {
		if root != "" && m.canBeWorkspace(fold(r.Abs(root))) {
			m.setWorkspace(r.Abs(root))
			break
		}
	}
	return m
}

func (m *landmarks) setWorkspace(root string) {
	r := m.resolver
	m.workspace = r.aliases(root)
	exists := false
	if r.onDisk(root) {
		_, exists = readLink(root)
	}
	if exists {
		m.repository = sync.OnceValue(func() string { return r.repositoryOf(root) })
	} else if home := conventionalHome(root); home != "" && r.home != "" {
		// The call comes from another machine, where ~ is the home that holds the workspace.
		m.workspace = append(m.workspace, r.aliases(r.home+root[len(home):])...)
	}
}

func (r *Resolver) aliases(folder string) []string {
	if folder == "" {
		return nil
	}
	named := r.Abs(folder)
	return slices.Compact([]string{named, r.follow(named, true)})
}

func (m *landmarks) canBeWorkspace(folded string) bool {
	return !m.isVital(folded) && m.scratchRelation(folded) != same && !strings.HasPrefix(folded, "/etc/")
}

// fold is the form in which a path is compared with well-known ones. Case is ignored on every
// system, since a folder that ignores it can be mounted anywhere.
func fold(p string) string {
	p = strings.ToLower(p)
	if !isASCII(p) {
		p = strings.ToLower(strings.ToUpper(p)) // macOS reads the long s as an s
	}
	p = strings.ReplaceAll(p, `\`, "/")
	switch {
	case hasDrive(p):
		p = p[2:]
	case strings.HasPrefix(p, "/mnt/") && len(p) >= 6 && hasDrive(p[5:6]+":"+p[6:min(7, len(p))]): // a drive under WSL
		p = p[6:]
	case strings.HasPrefix(p, "/system/volumes/data/"):
		p = p[len("/system/volumes/data"):]
	}
	if strings.HasPrefix(p, "/private/") {
		return p[len("/private"):]
	}
	if p == "" {
		return "/"
	}
	return p
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= 0x80 {
			return false
		}
	}
	return true
}

// conventionalHome returns the home folder that a path lies in, going by its spelling alone.
func conventionalHome(p string) string {
	start := 0
	if hasDrive(p) {
		start = 2
	}
	for _, homes := range [...]string{"/home/", "/users/", "/var/home/"} {
		if hasPrefixFold(p[start:], homes) {
			name, _, _ := strings.Cut(p[start+len(homes):], "/")
			return p[:start+len(homes)+len(name)]
		}
	}
	for _, home := range [...]string{"/root", "/var/root", "~"} {
		if relate(p, home, identical).within() {
			return home
		}
	}
	return ""
}

// inHome returns the part of a folded path below the home folder that it lies in.
func (m *landmarks) inHome(folded string) (rest string, ok bool) {
	home := conventionalHome(folded)
	for _, own := range m.homes {
		if len(own) > len(home) && own != "/" && relate(folded, own, couldBe).within() {
			home = own
		}
	}
	if home == "" {
		return "", false
	}
	rest = folded
	for range strings.Count(home, "/") + 1 {
		_, rest, _ = strings.Cut(rest, "/")
	}
	return rest, true
}

// position says where a path lies: in the workspace, in scratch space, or elsewhere.
func (m *landmarks) position(p string, how access) (found traits) {
	entire := withoutContents(p)
	if root, _ := splitRoot(p); root == "" && p[0] != '~' {
		return relativePosition(entire)
	}
	if m.isVital(fold(entire)) {
		found |= vital
	}
	equal := identical
	if hasDrive(p) || runtime.GOOS == "darwin" {
		equal = strings.EqualFold
	}
	inside := false
	for _, root := range m.workspace {
		inside = inside || relate(p, root, equal).within()
		if relate(entire, join(root, ".git"), func(name, known string) bool {
			return equal(name, known) || isGlob(name) && globMatches(name, known)
		}).holds() || isHistory(entire, root) {
			found |= whole
		}
	}
	if inside {
		return found
	}
	if repository := m.repository(); repository != "" {
		if relate(entire, repository, equal).holds() {
			found |= whole
		}
		if m.resolver.repositoryOf(p) == repository {
			return found
		}
	}
	at := m.scratchRelation(fold(p))
	if at == below && found == 0 || at == same && !how.deletes() || isSink(p) {
		return scratch
	}
	return found | outside
}

// isHistory reports whether a path is a part of a repository without which its history is lost.
func isHistory(p, root string) bool {
	part, ok := strings.CutPrefix(strings.TrimPrefix(p, root), "/.git/")
	return ok && (part == "objects" || part == "objects/pack" || part == "refs" || part == "refs/heads")
}

// relativePosition places a path when the current folder is unknown.
func relativePosition(p string) traits {
	switch {
	case p == "" || p == "." || p == ".git":
		return whole
	case path.Base(p) == "..":
		return whole | outside
	case strings.HasPrefix(p, "../"):
		return outside
	}
	return 0
}

func (m *landmarks) scratchRelation(folded string) relation {
	if rest, ok := m.inHome(folded); ok {
		// A cache can be removed whole, so it is never "same".
		if slices.ContainsFunc(homeCaches[:], func(cache string) bool { return relate(rest, cache, identical).within() }) {
			return below
		}
		return apart
	}
	for _, folders := range [...][]string{temporaryFolders[:], m.temporary} {
		for _, folder := range folders {
			if at := relate(folded, folder, identical); at.within() {
				return at
			}
		}
	}
	return apart
}

func (m *landmarks) isVital(folded string) bool {
	if rest, ok := m.inHome(folded); ok {
		return rest == ""
	}
	holds := func(folder string) bool { return relate(folded, folder, couldBe).holds() }
	if slices.ContainsFunc(m.homes, holds) && m.scratchRelation(folded) != same {
		return true
	}
	return slices.ContainsFunc(systemFolders[:], holds) || isDisk(folded)
}

func isDisk(folded string) bool {
	if device, ok := strings.CutPrefix(folded, "/dev/"); ok {
		return slices.ContainsFunc(diskDevices[:], func(prefix string) bool { return strings.HasPrefix(device, prefix) })
	}
	return strings.HasPrefix(folded, "//physicaldrive") || strings.HasPrefix(folded, "//") && len(folded) == 4 && hasDrive(folded[2:])
}

// isSink reports whether the path is a device that keeps nothing.
func isSink(p string) bool {
	switch p {
	case "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/stdin", "/dev/stdout", "/dev/stderr":
		return true
	}
	return strings.HasPrefix(p, "/dev/fd/") || strings.HasPrefix(p, "/proc/self/fd/")
}

// Workspace returns the root of the git repository or worktree above cwd, or "" if there is none.
func Workspace(cwd string) string {
	if !filepath.IsAbs(cwd) {
		return ""
	}
	for dir := filepath.Clean(cwd); ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// repositoryOf returns the git folder behind a path, which all worktrees of a repository share.
func (r *Resolver) repositoryOf(p string) string {
	if !r.onDisk(p) {
		return ""
	}
	root := filepath.ToSlash(Workspace(p))
	if root == "" {
		return ""
	}
	git := join(root, ".git")
	if info, err := os.Stat(git); err == nil && info.Mode().IsRegular() && info.Size() < maxPath {
		text, _ := os.ReadFile(git)
		git = r.In(root).Abs(strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:")))
		if path.Base(parent(git)) == "worktrees" {
			git = parent(parent(git))
		}
	}
	git = r.follow(git, true)
	// A home folder that is kept in git does not make all of it one project.
	if relate(r.home, parent(git), identical).within() {
		return ""
	}
	return git
}
