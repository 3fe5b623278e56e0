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

// missingRecord marks a target that did not exist, so that undoing removes it.
const missingRecord = "TOOLGATE.missing"

// A Keeper takes snapshots and restores them.
type Keeper struct {
	Shelf *store.Shelf
	// IsCredential names the files that are never copied.
	IsCredential func(path string) bool
}

// A file is the state of one path.
type file struct {
	path    string
	missing bool
	mode    fs.FileMode
	content []byte // of a regular file; a link's target
}

// Targets returns the local paths that the actions change and that can be named.
func Targets(actions []call.Action) []string {
	var paths []string
	for _, a := range actions {
		changesFile := a.Capability.OnFiles() && a.Capability.ChangesState()
		if !changesFile || a.Has(call.Unresolved) || a.Has(call.CredentialFile) || strings.HasPrefix(a.Resource, "/dev/") {
			continue
		}
		for _, path := range []string{a.Resource, a.Link} { // deleting a link leaves what it leads to
			if path = filepath.FromSlash(path); filepath.IsAbs(path) {
				paths = append(paths, expand(path)...)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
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
// A durable snapshot is on disk when Take returns.
func (k *Keeper) Take(targets []string, workspace string, durable bool) (string, error) {
	files, err := k.read(targets, workspace)
	if err != nil {
		return "", err
	}
	return k.save(files, durable)
}

func (k *Keeper) save(files []file, durable bool) (string, error) {
	if len(files) == 0 {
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
		case f.missing:
			header.PAXRecords = map[string]string{missingRecord: "1"}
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
func (k *Keeper) read(targets []string, workspace string) ([]file, error) {
	var files []file
	count, size, ignores := 0, int64(0), newIgnores(workspace)
	visit := func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			files = append(files, file{path: path, missing: true})
			return nil
		} else if err != nil {
			return err
		}
		if entry.IsDir() && ignores.folder(path) {
			return filepath.SkipDir
		}
		info, err := entry.Info()
		if err != nil || k.IsCredential(path) && !entry.IsDir() {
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
		if seen || ignores.within(filepath.Dir(target)) {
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
