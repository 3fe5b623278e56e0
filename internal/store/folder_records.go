package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A record is a folder, named by its key's hash, that holds one file for each version. That is
// what makes locks needless: a full folder can be neither replaced nor removed, so only one
// creation wins, and whoever removes an expired version can never hit a newer one by mistake.

// maxRaces bounds the retries of an operation that other processes keep overtaking.
const maxRaces = 1000

var errRaced = errors.New("the record keeps changing under other processes")

// A version is a file's name: GENERATION-EXPIRY-RANDOM. The last in order is the record.
type version string

func newVersion(generation int64, expires time.Time) string {
	return fmt.Sprintf("%016x-%016x-%s", generation, expiryMillis(expires), randomName())
}

func (v version) field(i int) int64 {
	n, _ := strconv.ParseInt(string(v[i*17:i*17+16]), 16, 64)
	return n
}

func (v version) generation() int64 { return v.field(0) }

func (v version) expires() int64 { return v.field(1) }

// A slot is a record's folder as it was just seen.
type slot struct {
	dir   string
	files []string
	// live is the current version, unless the record is missing or has expired.
	live version
}

func readSlot(dir string) (slot, error) {
	files, err := names(dir)
	s := slot{dir: dir, files: files}
	if len(files) > 0 && len(files[len(files)-1]) == 2*17+streamNameSize {
		if last := version(files[len(files)-1]); last.expires() > nowMillis() {
			s.live = last
		}
	}
	return s, err
}

// clear removes the versions that were seen, the oldest first, and then the folder if it is empty.
func (s slot) clear() error {
	for _, name := range s.files {
		if err := ignoreMissing(os.Remove(filepath.Join(s.dir, name))); err != nil {
			return err
		}
	}
	os.Remove(s.dir)
	return nil
}

func (f *folder) spaceDir(area, space string) string {
	return f.path(area, strings.ReplaceAll(url.QueryEscape(space), ".", "%2E"))
}

func keyName(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:16])
}

func (f *folder) recordDir(space, key string) string {
	return filepath.Join(f.spaceDir("records", space), keyName(key))
}

func encodeRecord(key string, value []byte) []byte {
	body := append(append(strconv.AppendQuote(nil, key), '\n'), value...)
	sum := Sum(body)
	return append(sum[:], body...)
}

func readRecord(dir string) (Record, error) {
	for range maxRaces {
		s, err := readSlot(dir)
		if err != nil || s.live == "" {
			return Record{}, cmp.Or(err, ErrNotFound)
		}
		data, err := os.ReadFile(filepath.Join(dir, string(s.live)))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return Record{}, err
		}
		if len(data) < hashSize || Sum(data[hashSize:]) != Hash(data) {
			return Record{}, fmt.Errorf("%w: %s does not match its checksum", ErrDamaged, dir)
		}
		quoted, value, _ := bytes.Cut(data[hashSize:], []byte("\n"))
		key, err := strconv.Unquote(string(quoted))
		return Record{Key: key, Value: value, Expires: expiryTime(s.live.expires())}, err
	}
	return Record{}, errRaced
}

func (f *folder) Get(_ context.Context, space, key string) ([]byte, error) {
	record, err := readRecord(f.recordDir(space, key))
	return record.Value, err
}

func (f *folder) Put(_ context.Context, space, key string, value []byte, expires time.Time) error {
	return f.writeRecord(space, Record{key, value, expires}, true)
}

func (f *folder) Create(_ context.Context, space, key string, value []byte, expires time.Time) error {
	return f.writeRecord(space, Record{key, value, expires}, false)
}

func (f *folder) writeRecord(space string, record Record, replace bool) error {
	if err := f.writable(); err != nil {
		return err
	}
	dir := f.recordDir(space, record.Key)
	if s, _ := readSlot(dir); s.live != "" && !replace {
		return ErrExists
	}
	temp, err := f.tempPath()
	if err = cmp.Or(err, makeDir(filepath.Dir(dir))); err == nil {
		err = os.Mkdir(temp, 0o700)
	}
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	file := filepath.Join(temp, newVersion(0, record.Expires))
	if err := writeSynced(file, encodeRecord(record.Key, record.Value)); err != nil {
		return err
	}
	if !record.Expires.IsZero() {
		defer sweepSample(filepath.Dir(dir))
	}
	return publish(file, dir, record.Expires, replace)
}

// publish makes a file, which is alone in its folder, the record's current version.
func publish(file, dir string, expires time.Time, replace bool) error {
	for range maxRaces {
		s, err := readSlot(dir)
		switch {
		case err != nil:
			return err
		case s.live == "":
			if err := cmp.Or(s.clear(), syncDir(filepath.Dir(file))); err != nil {
				return err
			}
			if err = os.Rename(filepath.Dir(file), dir); err == nil {
				return syncDir(filepath.Dir(dir))
			}
		case !replace:
			return ErrExists
		default:
			if err = os.Rename(file, filepath.Join(dir, newVersion(s.live.generation()+1, expires))); err == nil {
				return cmp.Or(ignoreMissing(syncDir(dir)), s.clear())
			}
		}
		if !lostRace(err, dir) {
			return err
		}
	}
	return errRaced
}

func lostRace(err error, dir string) bool {
	_, missing := os.Stat(dir) // Windows reports a folder that is in the way as a lack of permission
	return errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) && missing == nil
}

func (f *folder) Delete(_ context.Context, space, key string) error {
	if err := f.writable(); err != nil {
		return err
	}
	s, err := readSlot(f.recordDir(space, key))
	if err != nil || len(s.files) == 0 {
		return err
	}
	return cmp.Or(s.clear(), syncDir(filepath.Dir(s.dir)))
}

func (f *folder) List(_ context.Context, space string) ([]Record, error) {
	dir := f.spaceDir("records", space)
	slots, err := hashedNames(dir)
	if err != nil {
		return nil, err
	}
	var records []Record
	for _, name := range slots {
		record, err := readRecord(filepath.Join(dir, name))
		if errors.Is(err, ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	slices.SortFunc(records, func(a, b Record) int { return strings.Compare(a.Key, b.Key) })
	return records, nil
}

// hashedNames leaves out what a file manager may have dropped into a space's folder.
func hashedNames(dir string) ([]string, error) {
	found, err := names(dir)
	return slices.DeleteFunc(found, func(name string) bool { return len(name) != 32 }), err
}

// spaces lists the spaces of the records or of the journal.
func (f *folder) spaces(area string) (spaces []string, err error) {
	found, err := names(f.path(area))
	for _, name := range found {
		if space, err := url.QueryUnescape(name); err == nil && !strings.Contains(name, ".") {
			spaces = append(spaces, space)
		}
	}
	return spaces, err
}

// sweepSample frees expired records faster than writes make new ones, at a bounded cost.
func sweepSample(spaceDir string) {
	const everyNth, window, sample = 8, 1024, 32
	if rand.N(everyNth) != 0 {
		return
	}
	dir, err := os.Open(spaceDir)
	if err != nil {
		return
	}
	defer dir.Close()
	slots, _ := dir.Readdirnames(window)
	for _, i := range rand.Perm(len(slots))[:min(sample, len(slots))] {
		_ = sweepSlot(filepath.Join(spaceDir, slots[i]))
	}
}

func sweepSlot(dir string) error {
	s, err := readSlot(dir)
	if err != nil || s.live != "" {
		return err
	}
	return s.clear()
}

func (f *folder) sweepRecords() error {
	return f.eachKey("records", func(_, path string) error { return sweepSlot(path) })
}

// eachKey visits the path of every key of the records or of the journal.
func (f *folder) eachKey(area string, visit func(space, path string) error) error {
	spaces, err := f.spaces(area)
	for _, space := range spaces {
		dir := f.spaceDir(area, space)
		keys, err := hashedNames(dir)
		if err != nil {
			return err
		}
		for _, name := range keys {
			if err := visit(space, filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return err
}
