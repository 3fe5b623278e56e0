package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/home"
)

const (
	folderName          = "store"
	formatPrefix        = "toolgate store "
	defaultSegmentBytes = 16 << 20
)

// A folder is the embedded store.
type folder struct {
	root         string
	readOnly     bool
	segmentBytes int64
	logs         openLogs
}

func openFolder(options Options) (*folder, error) {
	if options.Home == "" {
		return nil, errors.New("the embedded store needs a state folder")
	}
	fromEnv, _ := strconv.ParseUint(os.Getenv("TOOLGATE_SEGMENT_BYTES"), 10, 63)
	f := &folder{
		root: filepath.Join(options.Home, folderName), readOnly: options.ReadOnly,
		segmentBytes: cmp.Or(options.SegmentBytes, int64(fromEnv), defaultSegmentBytes),
	}
	err := f.writable()
	if f.readOnly {
		err = ignoreMissing(f.checkFormat())
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (f *folder) path(parts ...string) string { return filepath.Join(f.root, filepath.Join(parts...)) }

func (f *folder) checkFormat() error {
	text, err := os.ReadFile(f.path("format"))
	if err != nil {
		return fmt.Errorf("the store cannot be opened: %w", err)
	}
	found, err := strconv.Atoi(strings.TrimSpace(strings.TrimPrefix(string(text), formatPrefix)))
	if err != nil || found < 1 {
		return fmt.Errorf("%w: %s names no format", ErrDamaged, f.path("format"))
	}
	return checkFormat(found)
}

// writable comes before every change: while a process runs, the store may be upgraded or removed.
func (f *folder) writable() error {
	if f.readOnly {
		return ErrReadOnly
	}
	err := f.checkFormat()
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := f.create(); err != nil {
		return fmt.Errorf("the store cannot be created: %w", err)
	}
	return nil
}

func (f *folder) create() error {
	if os.Rename(f.successor(), f.root) == nil {
		return nil
	}
	if err := makeDir(f.root); err != nil {
		return err
	}
	makePrivate(filepath.Dir(f.root))
	return f.replaceFile(f.path("format"), fmt.Appendln(nil, formatPrefix+strconv.Itoa(Format)))
}

// makePrivate closes a state folder that someone made by hand, unless it has other uses.
// The store's own folder is private either way.
func makePrivate(dir string) {
	if info, err := os.Stat(dir); err == nil && info.Mode()&fs.ModeSticky == 0 && dir != home.UserDir() {
		_ = os.Chmod(dir, 0o700)
	}
}

// tempPath returns an unused path, in a folder from which what a killed process left is swept.
func (f *folder) tempPath() (string, error) {
	return f.path("tmp", randomName()), makeDir(f.path("tmp"))
}

// replaceFile writes a file in one step.
func (f *folder) replaceFile(path string, data []byte) error {
	temp, err := f.tempPath()
	if err != nil {
		return err
	}
	if err = writeSynced(temp, data); err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		os.Remove(temp)
		return err
	}
	return syncDir(filepath.Dir(path))
}

func (f *folder) Sweep(context.Context) error {
	if err := f.writable(); err != nil {
		return err
	}
	leftovers, _ := os.ReadDir(f.path("tmp"))
	for _, entry := range leftovers {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			os.RemoveAll(f.path("tmp", entry.Name()))
		}
	}
	return cmp.Or(f.sweepRecords(), f.sweepJournal())
}

func (f *folder) CacheDir() string { return cacheDir(filepath.Dir(f.root)) }

func (f *folder) Close() error { return f.logs.closeAll() }

func writeSynced(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = file.Sync()
	}
	return cmp.Or(err, file.Close())
}

// makeDir makes a private folder and its parents, so that they survive a power cut.
func makeDir(dir string) error {
	err := os.Mkdir(dir, 0o700)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir {
		if err = makeDir(filepath.Dir(dir)); err == nil {
			err = os.Mkdir(dir, 0o700)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return syncDir(filepath.Dir(dir))
}

func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // folders cannot be synced there
	}
	return syncPath(dir)
}

func syncPath(path string) error {
	flag := os.O_RDONLY
	if runtime.GOOS == "windows" {
		flag = os.O_RDWR
	}
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// names lists a folder in order. A missing one is empty.
func names(dir string) ([]string, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, ignoreMissing(err)
	}
	defer file.Close()
	found, err := file.Readdirnames(0)
	slices.Sort(found)
	return found, ignoreMissing(err)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
