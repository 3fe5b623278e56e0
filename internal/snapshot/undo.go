package snapshot

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/toolgate/toolgate/internal/textfile"
)

// A state maps each path that exists to a digest of its kind, mode and content.
type state map[string]string

func stateOf(files []file) state {
	s := state{}
	for _, f := range files {
		if f.absent == "" {
			s[f.path] = digestOf(append([]byte(f.mode.String()), f.content...))
		}
	}
	return s
}

// load returns a snapshot's files, and its targets: the paths with no parent among them.
func (k *Keeper) load(digest string) (files []file, targets []string, err error) {
	data, err := k.Shelf.Get(nameOf(digest))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, errors.New("its snapshot is gone: snapshots are kept for 7 days, on the machine that took them")
	} else if err != nil {
		return nil, nil, err
	}
	if digestOf(data) != digest {
		return nil, nil, errors.New("its snapshot no longer matches the digest in the ledger")
	}
	for r := tar.NewReader(bytes.NewReader(data)); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return files, targets, nil
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // the names are absolute on purpose
			return nil, nil, err
		}
		f := file{path: filepath.FromSlash(header.Name), mode: header.FileInfo().Mode(), absent: header.PAXRecords[absenceRecord]}
		if f.content, err = io.ReadAll(r); err != nil {
			return nil, nil, err
		}
		f.content = append(f.content, header.Linkname...)
		if (f.absent == "" || f.absent == missing) && !slices.ContainsFunc(targets, func(t string) bool { return inside(f.path, t) }) {
			targets = append(targets, f.path)
		}
		files = append(files, f)
	}
}

func inside(path, folder string) bool {
	return strings.HasPrefix(path, folder+string(filepath.Separator))
}

// Expect lets [Keeper.Expected] find a snapshot again, from the process that sees the call's result.
func (k *Keeper) Expect(callID, digest string) error {
	return k.Shelf.Put(nameOf(digestOf([]byte(callID)))+".call", []byte(digest), false)
}

// Expected returns the digest given to [Keeper.Expect], or "".
func (k *Keeper) Expected(callID string) string {
	digest, _ := k.Shelf.Get(nameOf(digestOf([]byte(callID))) + ".call") // most calls have none
	return string(digest)
}

// Finish notes how the call left its targets, so that later changes can be told from its own.
func (k *Keeper) Finish(digest, workspace string) error {
	before, targets, err := k.load(digest)
	if err != nil {
		return err
	}
	files, err := k.read(targets, workspace, before)
	if err != nil {
		return err
	}
	data, err := json.Marshal(stateOf(files))
	if err != nil {
		return err
	}
	return k.Shelf.Put(nameOf(digest)+".after", data, false)
}

// An Undo is the plan for putting a snapshot back.
type Undo struct {
	// Restore and Remove are the paths that will change.
	Restore []string `json:"restore"`
	Remove  []string `json:"remove"`
	// Conflicts are those among them that have changed since the call.
	Conflicts []string `json:"conflicts"`
	// Unobserved says that the call's end was not seen, so that any change may be a later one.
	Unobserved bool `json:"unobserved,omitzero"`
	// Unsaved are the paths that the snapshot left out and that have changed. They stay as they are.
	Unsaved []string `json:"unsaved,omitempty"`
	// MayLose says that one of those is gone. The call may have moved it to a path that the undo removes.
	MayLose bool `json:"may_lose,omitzero"`

	keeper            *Keeper
	digest, workspace string
	before, now       []file
}

// Plan compares a snapshot with the disk. It changes nothing.
func (k *Keeper) Plan(digest, workspace string) (*Undo, error) {
	before, targets, err := k.load(digest)
	if err != nil {
		return nil, err
	}
	now, err := k.read(targets, workspace, before)
	if err != nil {
		return nil, fmt.Errorf("what the undo would replace cannot be saved first: %w", err)
	}
	u := &Undo{keeper: k, digest: digest, workspace: workspace, before: before, now: now}
	gone := u.findUnsaved()
	was, is, left := stateOf(before), stateOf(now), state{}
	if data, err := k.Shelf.Get(nameOf(digest) + ".after"); err != nil || json.Unmarshal(data, &left) != nil {
		u.Unobserved = true
	}
	all := maps.Clone(was)
	maps.Copy(all, is)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		switch {
		case was[path] == is[path]:
			continue
		case was[path] == "" && slices.ContainsFunc(now, func(f file) bool { return f.leftOut() && inside(f.path, path) }):
			continue // a folder stays with what cannot be saved
		case was[path] == "":
			u.Remove = append(u.Remove, path)
		default:
			u.Restore = append(u.Restore, path)
		}
		u.MayLose = u.MayLose || gone && is[path] != ""
		if is[path] != left[path] {
			u.Conflicts = append(u.Conflicts, path)
		}
	}
	return u, nil
}

// findUnsaved reports whether something that was left out is gone, or cannot be looked for.
func (u *Undo) findUnsaved() (gone bool) {
	for _, f := range u.before {
		if now := fingerprint(f.path); f.absent == unnamed || f.absent == skipped && now != string(f.content) {
			u.Unsaved, gone = append(u.Unsaved, f.path), gone || now == ""
		}
	}
	for _, f := range u.now {
		if f.leftOut() && !slices.ContainsFunc(u.before, func(b file) bool { return b.path == f.path && b.leftOut() }) {
			u.Unsaved = append(u.Unsaved, f.path)
		}
	}
	slices.Sort(u.Unsaved)
	u.Unsaved = slices.Compact(u.Unsaved)
	return gone
}

// SaveReplaced takes a snapshot of what [Undo.Apply] will replace, so that it can be undone too.
// It looks at the disk again, since a person may have taken any time over the plan.
func (u *Undo) SaveReplaced() (string, error) {
	fresh, err := u.keeper.Plan(u.digest, u.workspace)
	if err != nil {
		return "", err
	}
	if !maps.Equal(stateOf(fresh.now), stateOf(u.now)) {
		return "", errors.New("the files changed while the undo waited; run it again")
	}
	return u.keeper.save(u.now, true)
}

// Apply puts the snapshot back.
func (u *Undo) Apply() error {
	var errs []error
	for _, path := range slices.Backward(u.Remove) {
		errs = append(errs, os.Remove(path)) // a folder that holds something unsaved stays, with an error
	}
	for _, f := range u.before {
		if f.absent == missingParent {
			_ = os.Remove(f.path) // it stays if it holds anything else by now
		} else if f.absent == "" && slices.Contains(u.Restore, f.path) {
			errs = append(errs, f.restore())
		}
	}
	return errors.Join(errs...)
}

func (f *file) restore() error {
	if info, err := os.Lstat(f.path); err == nil && (info.Mode().Type() != f.mode.Type() || f.mode&fs.ModeSymlink != 0) {
		if err := os.Remove(f.path); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
		return err
	}
	var err error
	switch f.mode.Type() {
	case fs.ModeSymlink:
		return os.Symlink(string(f.content), f.path)
	case fs.ModeDir:
		err = os.MkdirAll(f.path, f.mode.Perm())
	default:
		err = textfile.Write(f.path, f.content, f.mode.Perm())
	}
	if err != nil {
		return err
	}
	return os.Chmod(f.path, f.mode.Perm())
}
