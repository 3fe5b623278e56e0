package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Examine reads all of an embedded store's working state, and returns [ErrDamaged] if some of it
// is unusable. Damage to the ledger stops no call, and is for `ledger verify` to find.
func Examine(home string) error {
	f := &folder{root: filepath.Join(home, folderName)}
	_, streams := f.streamNames()
	err := cmp.Or(ignoreMissing(f.checkFormat()), streams,
		f.eachKey("records", func(_, dir string) error {
			if _, err := readRecord(dir); !errors.Is(err, ErrNotFound) {
				return err
			}
			return nil
		}),
		f.eachKey("journal", func(_, path string) error {
			_, _, err := readLog(path, 1)
			return err
		}))
	if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR) {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return err
}

// SetAside renames a damaged embedded store and starts a new one, with every record and log that
// can still be read, and with what begin writes to it. It returns the old store's path, and deletes nothing.
func SetAside(home string, begin func(fresh Store, movedTo string) error) (movedTo string, err error) {
	old := &folder{root: filepath.Join(home, folderName)}
	if err := old.checkFormat(); errors.Is(err, ErrTooNew) {
		return "", err
	}
	// The new store is filled under another name, so that no hook finds it without its key.
	fresh := &folder{root: old.root + ".new-" + randomName(), segmentBytes: defaultSegmentBytes}
	defer os.RemoveAll(fresh.root)
	if err := fresh.create(); err != nil {
		return "", err
	}
	var failure error
	_ = old.eachKey("records", func(space, dir string) error {
		if record, err := readRecord(dir); err == nil {
			failure = fresh.writeRecord(space, record, true)
		}
		return failure
	})
	_ = old.eachKey("journal", func(space, path string) error {
		if values, _, _ := readLog(path, 1); len(values) > 0 && failure == nil {
			dir := fresh.spaceDir("journal", space)
			failure = cmp.Or(makeDir(dir), os.Link(path, filepath.Join(dir, filepath.Base(path))))
		}
		return failure
	})
	if failure != nil {
		return "", failure
	}
	movedTo = old.root + ".damaged-" + time.Now().UTC().Format("20060102T150405.000")
	if err := begin(fresh, movedTo); err != nil {
		return "", err
	}
	if err := cmp.Or(os.RemoveAll(old.successor()), os.Rename(fresh.root, old.successor())); err != nil {
		return "", err
	}
	if err := os.Rename(old.root, movedTo); err != nil {
		return "", err
	}
	return movedTo, cmp.Or(old.create(), syncDir(home))
}

// successor is where a repaired store waits. Whoever first finds the old one gone moves it in, so
// a repair that is killed half-way loses nothing.
func (f *folder) successor() string { return f.root + ".repaired" }
