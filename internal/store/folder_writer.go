package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// A mark is a synced head and the segment that it is in. It saves the next writer a search,
// and lies beside the stream's folder, so that it also shows the loss of that.
type mark struct {
	Link
	segment uint64
}

const markSuffix = ".mark"

func readMark(dir string) (m mark) {
	text, _ := os.ReadFile(dir + markSuffix)
	if fields := strings.Fields(string(text)); len(fields) == 3 {
		m.segment, _ = strconv.ParseUint(fields[0], 10, 63)
		m.Seq, _ = strconv.ParseUint(fields[1], 10, 63)
		m.Hash = fields[2]
	}
	return m
}

// write needs no sync: a mark is never ahead of the disk, and an older one is as true.
func (m mark) write(dir string) error {
	file, err := os.OpenFile(dir+markSuffix, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%016d %016d %s\n", m.segment, m.Seq, m.Hash)
	return cmp.Or(err, file.Close())
}

// A fileWriter holds a stream's lock, which the system frees however the process ends.
type fileWriter struct {
	folder    *folder
	name, dir string
	lock      *flock.Flock
	taken     Link

	mu   sync.Mutex
	file *os.File
	size int64

	written, synced, marked mark
	checkedAt, markedAt     time.Time
}

// Take passes over streams that are held or damaged, so that neither ever stops a call.
func (f *folder) Take(context.Context) (Writer, error) {
	if err := f.writable(); err != nil {
		return nil, err
	}
	existing, err := f.streamNames()
	if err != nil {
		return nil, err
	}
	for _, name := range existing {
		if w, err := f.take(name); err == nil {
			return w, nil
		}
	}
	for {
		name := randomName()
		if err := makeDir(f.streamDir(name)); err != nil {
			return nil, err
		}
		w, err := f.take(name)
		if err == nil {
			return w, nil
		} else if !errors.Is(err, errHeld) {
			return nil, err
		}
	}
}

var errHeld = errors.New("another process holds it")

func tryLock(path string) (*flock.Flock, error) {
	lock := flock.New(path)
	if locked, err := lock.TryLock(); !locked {
		return nil, cmp.Or(err, errHeld)
	}
	return lock, nil
}

func (f *folder) take(name string) (w *fileWriter, err error) {
	w = &fileWriter{folder: f, name: name, dir: f.streamDir(name)}
	if w.lock, err = tryLock(filepath.Join(w.dir, "lock")); err != nil {
		return nil, err
	}
	if err := w.resume(); err != nil {
		w.Close()
		return nil, err
	}
	w.taken, w.checkedAt = w.written.Link, time.Now()
	return w, nil
}

// resume finds the stream's end, and drops a last line that was cut short and so never answered.
func (w *fileWriter) resume() error {
	last := readMark(w.dir)
	w.written = last
	end, err := w.openSegment(last.segment)
	if errors.Is(err, fs.ErrNotExist) {
		firsts, failure := listSegments(w.dir)
		switch {
		case failure != nil:
			return failure
		case len(firsts) == 0 && last.Seq == 0:
			return w.startSegment()
		case len(firsts) > 0:
			end, err = w.openSegment(firsts[len(firsts)-1])
		}
	}
	if err != nil {
		return err
	}
	// A writer that was killed may have begun segments that its mark does not know.
	for err == nil && w.written.Seq >= w.written.segment {
		var next tail
		if next, err = w.openSegment(w.written.Seq + 1); err == nil {
			end = next
		}
	}
	if err = ignoreMissing(err); err != nil {
		return err
	}
	if w.written.behind(last.Link) {
		return ErrDamaged // writing on would cover up a cut tail
	}
	if w.size = end.end; end.size > end.end {
		return w.file.Truncate(end.end)
	}
	return nil
}

func (w *fileWriter) openSegment(first uint64) (tail, error) {
	file, err := os.OpenFile(segmentPath(w.dir, first), os.O_RDWR, 0)
	if err != nil {
		return tail{}, err
	}
	w.file.Close()
	w.file, w.written.segment = file, first
	end, err := readTail(file)
	var line Line
	switch {
	case err != nil:
	case line.Parse(end.line) && string(line.Stream) == w.name:
		w.written.Link = line.Link()
	case isBlank(end.line):
		var base Link
		if base, err = readBase(w.dir); err == nil {
			w.written.Link, err = readHead(w.dir, base)
		}
	default:
		err = ErrDamaged
	}
	return end, err
}

func (w *fileWriter) startSegment() error {
	if w.file != nil {
		if err := w.file.Sync(); err != nil {
			return err
		}
	}
	first := w.written.Seq + 1
	file, err := os.OpenFile(segmentPath(w.dir, first), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	w.file.Close()
	w.file, w.size, w.written.segment = file, 0, first
	return syncDir(w.dir)
}

func (w *fileWriter) Stream() (string, Link) { return w.name, w.taken }

func (w *fileWriter) Buffers() bool { return false }

func (w *fileWriter) Append(lines []byte, head Link) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	full := w.size >= w.folder.segmentBytes
	if full || time.Since(w.checkedAt) > checkEvery {
		if err := cmp.Or(w.stillThere(), w.folder.checkFormat()); err != nil {
			return err
		}
		w.checkedAt = time.Now()
	}
	if full {
		if err := w.startSegment(); err != nil {
			return err
		}
	}
	if _, err := w.file.WriteAt(lines, w.size); err != nil {
		_ = w.file.Truncate(w.size) // if this fails too, the next writer drops the torn line
		return err
	}
	w.size += int64(len(lines))
	w.written.Link = head
	return nil
}

func (w *fileWriter) Sync() error {
	w.mu.Lock()
	file, written := w.file, w.written
	w.mu.Unlock()
	// A segment that was closed meanwhile was synced first.
	if err := file.Sync(); err != nil && !errors.Is(err, os.ErrClosed) {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.synced = written; time.Since(w.markedAt) > checkEvery {
		w.mark()
	}
	return nil
}

func (w *fileWriter) mark() {
	if w.synced != w.marked && w.stillThere() == nil {
		w.marked, w.markedAt = w.synced, time.Now()
		_ = w.marked.write(w.dir) // the lines are safe without it
	}
}

// stillThere notices that the stream has been removed or set aside under a running process.
func (w *fileWriter) stillThere() error {
	open, err := w.file.Stat()
	if err != nil {
		return err
	}
	if named, err := os.Stat(w.file.Name()); err != nil || !os.SameFile(open, named) {
		return ErrStreamLost
	}
	return nil
}

func (w *fileWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.mark()
	w.file.Close()
	return w.lock.Close()
}
