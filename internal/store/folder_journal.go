package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// A log is one file of lines "\nOFFSET SEQ EXPIRY BASE64.", which any process may append to.
// A line counts only if it is whole and lies at the offset that it names. So a writer who was
// overtaken leaves a void line and learns of it, and nobody needs a lock.
type logLine struct {
	seq     uint64
	expires int64
	encoded []byte
}

func parseLogLine(text []byte, offset int64) (line logLine, ok bool) {
	text, whole := bytes.CutSuffix(text, []byte("."))
	fields := bytes.Split(text, []byte(" "))
	if !whole || len(fields) != 4 || string(fields[0]) != strconv.FormatInt(offset, 10) {
		return line, false
	}
	line.seq, _ = strconv.ParseUint(string(fields[1]), 10, 63)
	line.expires, _ = strconv.ParseInt(string(fields[2]), 10, 64)
	line.encoded = fields[3]
	return line, line.seq > 0
}

// readLogBack returns a log's lines, the last first, down to number from or else the last alone.
func readLogBack(file *os.File, from uint64) (lines []logLine, size int64, err error) {
	if size, err = file.Seek(0, io.SeekEnd); err != nil {
		return nil, 0, err
	}
	for end, window := size, int64(2<<10); end > 0; window *= 4 {
		start := max(0, end-window)
		buffer := make([]byte, end-start)
		if _, err := file.ReadAt(buffer, start); err != nil {
			return nil, 0, err
		}
		for i := bytes.LastIndexByte(buffer, '\n'); i >= 0; i = bytes.LastIndexByte(buffer, '\n') {
			line, ok := parseLogLine(buffer[i+1:], start+int64(i))
			if buffer, end = buffer[:i], start+int64(i); !ok {
				continue
			}
			if lines = append(lines, line); line.seq <= max(from, 1) {
				return lines, size, nil
			}
		}
		if start == 0 {
			break
		}
	}
	return lines, size, nil
}

func readLog(path string, from uint64) (values [][]byte, expires int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, ignoreMissing(err)
	}
	defer file.Close()
	lines, _, err := readLogBack(file, from)
	if len(lines) == 0 {
		return nil, 0, err
	}
	if last := lines[0]; last.seq < from || last.expires <= nowMillis() {
		return nil, last.expires, nil
	}
	for i, line := range slices.Backward(lines) {
		value, err := base64.RawStdEncoding.AppendDecode(nil, line.encoded)
		if err != nil || line.seq != max(from, 1)+uint64(len(lines)-1-i) {
			return nil, 0, &fs.PathError{Op: "read", Path: path, Err: ErrDamaged}
		}
		values = append(values, value)
	}
	return values, lines[0].expires, nil
}

func (f *folder) logPath(space, key string) string {
	return filepath.Join(f.spaceDir("journal", space), keyName(key))
}

func (f *folder) ReadLog(_ context.Context, space, key string, from uint64) ([][]byte, error) {
	values, _, err := readLog(f.logPath(space, key), from)
	return values, err
}

func (f *folder) AppendLog(_ context.Context, space, key string, seq uint64, value []byte, expires time.Time) error {
	for {
		log := f.logs.get(logKey{space, key})
		log.mu.Lock()
		if log.retired {
			log.mu.Unlock()
			continue
		}
		err := f.openLog(log, space, key)
		if err == nil {
			err = log.append(seq, value, expiryMillis(expires))
		}
		log.mu.Unlock()
		f.logs.syncSoon()
		return err
	}
}

// An openLog is a log's file, and its end as this process last saw it.
type openLog struct {
	mu             sync.Mutex
	file           *os.File
	size           int64
	last           logLine
	buffer         []byte
	dirty, retired bool
}

func (log *openLog) next() uint64 {
	if log.last.expires <= nowMillis() {
		return 1
	}
	return log.last.seq + 1
}

// openLog opens an expired log afresh, since a sweep may have removed its file.
func (f *folder) openLog(log *openLog, space, key string) error {
	if log.file != nil && log.next() > 1 {
		return nil
	}
	if err := f.writable(); err != nil {
		return err
	}
	path := f.logPath(space, key)
	if err := makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	log.file.Close()
	log.file = file
	return log.refresh()
}

func (log *openLog) refresh() error {
	lines, size, err := readLogBack(log.file, never)
	if log.last, log.size = (logLine{}), size; len(lines) > 0 {
		log.last = logLine{seq: lines[0].seq, expires: lines[0].expires}
	}
	return err
}

func (log *openLog) append(seq uint64, value []byte, expires int64) error {
	for attempt := range maxRaces {
		if attempt > 0 || seq != log.next() {
			if err := log.refresh(); err != nil {
				return err
			} else if seq != log.next() {
				return ErrConflict
			}
		}
		line := log.buffer[:0]
		line = append(line, '\n')
		for _, number := range []int64{log.size, int64(seq), expires} {
			line = append(strconv.AppendInt(line, number, 10), ' ')
		}
		line = append(base64.RawStdEncoding.AppendEncode(line, value), '.')
		if log.dirty = true; cap(line) <= 16<<10 {
			log.buffer = line
		}
		if _, err := log.file.Write(line); err != nil {
			return err
		}
		end, err := log.file.Seek(0, io.SeekCurrent)
		if err != nil || end == log.size+int64(len(line)) {
			log.size, log.last = end, logLine{seq: seq, expires: expires}
			return err
		}
	}
	return errRaced
}

type logKey struct{ space, key string }

// openLogs keeps the logs that were written in the last moment open, and syncs them together.
type openLogs struct {
	mu      sync.Mutex
	logs    map[logKey]*openLog
	syncDue bool
	// closing is held while files are synced, so that Close waits for that.
	closing sync.Mutex
}

const maxOpenLogs = 512

func (o *openLogs) get(key logKey) *openLog {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.logs[key] == nil && len(o.logs) >= maxOpenLogs {
		o.mu.Unlock()
		_ = o.closeAll()
		o.mu.Lock()
	}
	if o.logs == nil {
		o.logs = map[logKey]*openLog{}
	}
	if o.logs[key] == nil {
		o.logs[key] = &openLog{}
	}
	return o.logs[key]
}

func (o *openLogs) syncSoon() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.syncDue {
		o.syncDue = true
		time.AfterFunc(time.Second/2, func() { _ = o.closeAll() }) // a failing disk fails the next append too
	}
}

// closeAll syncs and closes every log. The next append opens its log again, and so also notices
// a store that was upgraded or removed.
func (o *openLogs) closeAll() (err error) {
	o.closing.Lock()
	defer o.closing.Unlock()
	o.mu.Lock()
	logs := o.logs
	o.logs, o.syncDue = nil, false
	o.mu.Unlock()
	dirs := map[string]bool{}
	var syncs errgroup.Group
	syncs.SetLimit(16) // syncs that overlap share the file system's commits
	for _, log := range logs {
		log.mu.Lock()
		log.retired = true
		log.mu.Unlock()
		if log.dirty {
			dirs[filepath.Dir(log.file.Name())] = true
			syncs.Go(func() error { return cmp.Or(log.file.Sync(), log.file.Close()) })
		} else {
			log.file.Close()
		}
	}
	err = syncs.Wait()
	for dir := range dirs {
		err = cmp.Or(err, ignoreMissing(syncDir(dir)))
	}
	return err
}

// sweepJournal spares a file that was touched in the last hour: its writer may be starting over.
func (f *folder) sweepJournal() error {
	return f.eachKey("journal", func(_, path string) error {
		_, expires, err := readLog(path, never)
		if err != nil || expires > nowMillis() {
			return err
		}
		info, err := os.Stat(path)
		if err == nil && time.Since(info.ModTime()) > time.Hour {
			err = os.Remove(path)
		}
		return ignoreMissing(err)
	})
}
