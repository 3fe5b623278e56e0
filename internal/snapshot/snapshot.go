// Package snapshot saves the local files that a call is about to change, so that it can be undone.
//
// Snapshots belong to this machine, whatever store holds the ledger. They lie in one folder a
// day, named by their digest, and go away with that folder.
package snapshot

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/store"
)

// The limits on one snapshot.
const (
	maxFiles = 200
	maxBytes = 16 << 20
)

// What a snapshot can say of a path in place of its content.
const (
	absenceRecord = "TOOLGATE.absent"

	missing       = "missing"        // a target that did not exist, so that undoing removes it
	missingParent = "missing-parent" // a folder above one, removed if that leaves it empty
	skipped       = "skipped"        // left out on purpose; its content is its [fingerprint]
	unnamed       = "unnamed"        // a target that could not be resolved
)

// A Keeper takes snapshots and restores them.
type Keeper struct {
	Shelf *store.Shelf
	// IsCredential names the files that are never copied.
	IsCredential func(path string) bool
}

// A file is the state of one path.
type file struct {
	path    string
	absent  string // why its content is not here
	mode    fs.FileMode
	content []byte // of a regular file; a link's target
}

// Targets are the local paths that a call changes.
type Targets struct {
	// Paths can be saved.
	Paths []string
	// others hold credentials, or cannot be named.
	others []file
}

// TargetsOf returns what the actions change.
func TargetsOf(actions []call.Action) Targets {
	var paths []string
	var others []file
	for _, a := range actions {
		changesFile := a.Capability.OnFiles() && a.Capability.ChangesState()
		switch {
		case !changesFile || strings.HasPrefix(a.Resource, "/dev/"):
		case a.Has(call.Unresolved):
			others = append(others, file{path: "a path that toolgate could not resolve", absent: unnamed})
		case a.Has(call.CredentialFile):
			others = append(others, skip(filepath.FromSlash(a.Resource)))
		default:
			for _, path := range []string{a.Resource, a.Link} { // deleting a link leaves what it leads to
				if path = filepath.FromSlash(path); filepath.IsAbs(path) {
					paths = append(paths, expand(path)...)
				}
			}
		}
	}
	slices.Sort(paths)
	return Targets{slices.Compact(paths), others}
}

func skip(path string) file {
	return file{path: path, absent: skipped, content: []byte(fingerprint(path))}
}

// fingerprint tells whether something has changed, and nothing of its content. It is empty for what does not exist.
func fingerprint(path string) string {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return ""
	case info.IsDir():
		return "folder"
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

func expand(path string) []string {
	if _, err := os.Lstat(path); err != nil && strings.ContainsAny(path, "*?[") {
		if matches, _ := filepath.Glob(path); len(matches) > 0 || strings.ContainsAny(path, "*?") {
			return matches
		}
	}
	return []string{path} // such as app/[id]/page.tsx
}

// Take saves the targets and returns the snapshot's digest. Its error says why there is none.
// Whole says that nothing was left out. A durable snapshot is on disk when Take returns.
func (k *Keeper) Take(targets Targets, workspace string, durable bool) (digest string, whole bool, err error) {
	files, err := k.read(targets.Paths, workspace, nil)
	if err != nil {
		return "", false, err
	}
	files = slices.Concat(files, missingParents(files), targets.others)
	digest, err = k.save(files, durable)
	return digest, !slices.ContainsFunc(files, file.leftOut), err
}

func (f file) leftOut() bool { return f.absent == skipped || f.absent == unnamed }

// missingParents returns the folders that creating the missing files would create, the deepest first.
func missingParents(files []file) (parents []file) {
	for _, f := range files {
		for path := f.path; f.absent == missing && filepath.Dir(path) != path; {
			if path = filepath.Dir(path); fingerprint(path) != "" {
				break
			}
			parents = append(parents, file{path: path, absent: missingParent})
		}
	}
	return parents
}

func (k *Keeper) save(files []file, durable bool) (string, error) {
	if !slices.ContainsFunc(files, func(f file) bool { return !f.leftOut() }) {
		return "", errors.New("its targets are ignored by git, or hold credentials")
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for i, f := range files {
		header := &tar.Header{Name: filepath.ToSlash(f.path), Mode: int64(f.mode.Perm()), Format: tar.FormatPAX}
		if i == 0 { // so that two calls on the same content have a snapshot each
			header.ModTime = time.Now()
		}
		var content []byte
		switch {
		case f.absent != "":
			header.PAXRecords = map[string]string{absenceRecord: f.absent}
			content, header.Size = f.content, int64(len(f.content))
		case f.mode.IsDir():
			header.Typeflag = tar.TypeDir
		case f.mode&fs.ModeSymlink != 0:
			header.Typeflag, header.Linkname = tar.TypeSymlink, string(f.content)
		default:
			content, header.Size = f.content, int64(len(f.content))
		}
		if err := w.WriteHeader(header); err != nil {
			return "", err
		}
		if _, err := w.Write(content); err != nil {
			return "", err
		}
	}
	if err := w.Close(); err != nil {
		return "", err
	}
	digest := digestOf(archive.Bytes())
	return digest, k.Shelf.Put(nameOf(digest), archive.Bytes(), durable)
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// IsDigest tells a snapshot's digest from the reason why a call has none.
func IsDigest(snapshot string) bool { return strings.HasPrefix(snapshot, "sha256:") }

func nameOf(digest string) string { return strings.TrimPrefix(digest, "sha256:") }

// read returns the state of the targets and of everything below them, parents first.
// What an earlier snapshot saved or skipped is treated the same, whatever git ignores by now.
func (k *Keeper) read(targets []string, workspace string, earlier []file) ([]file, error) {
	var files []file
	count, size, ignores := 0, int64(0), newIgnores(workspace)
	skips := func(path string, ignored bool) bool {
		if i := slices.IndexFunc(earlier, func(f file) bool { return f.path == path }); i >= 0 {
			ignored = earlier[i].absent == skipped
		}
		if ignored {
			files = append(files, skip(path))
		}
		return ignored
	}
	visit := func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			files = append(files, file{path: path, absent: missing})
			return nil
		} else if err != nil {
			return err
		}
		if entry.IsDir() && skips(path, ignores.folder(path)) {
			return filepath.SkipDir
		}
		if !entry.IsDir() && k.IsCredential(path) {
			files = append(files, skip(path))
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if count++; !entry.IsDir() {
			size += info.Size()
		}
		if count > maxFiles || size > maxBytes {
			return fmt.Errorf("its targets hold more than %d files or %d MiB", maxFiles, maxBytes>>20)
		}
		f, ok, err := readFile(path, info)
		if ok {
			files = append(files, f)
		}
		return err
	}
	for _, target := range targets {
		seen := slices.ContainsFunc(files, func(f file) bool { return f.path == target })
		if seen || skips(target, ignores.within(filepath.Dir(target))) {
			continue
		}
		if err := filepath.WalkDir(target, visit); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// readFile passes over devices, pipes and sockets, which have no content to restore.
func readFile(path string, info fs.FileInfo) (f file, ok bool, err error) {
	f = file{path: path, mode: info.Mode() & (fs.ModeType | fs.ModePerm)}
	switch f.mode.Type() {
	case fs.ModeDir:
	case fs.ModeSymlink:
		var target string
		target, err = os.Readlink(path)
		f.content = []byte(target)
	case 0:
		f.content, err = os.ReadFile(path)
	default:
		return f, false, nil
	}
	return f, err == nil, err
}
