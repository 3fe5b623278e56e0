package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// A stream's folder holds its segments, the writer's lock, and a base file for each
// prune. The base with the highest number counts, so racing prunes cannot undo each other.
const basePrefix = "base-"

// errStop ends a walk early.
var errStop = errors.New("stop")

func (f *folder) streamDir(name string) string { return f.path("ledger", name) }

func (f *folder) streamNames() ([]string, error) {
	found, err := names(f.path("ledger"))
	for i, name := range found {
		found[i] = strings.TrimSuffix(name, markSuffix)
	}
	return slices.DeleteFunc(slices.Compact(found), func(name string) bool { return !isStreamName(name) }), err
}

func (f *folder) Streams(context.Context) ([]Stream, error) {
	found, err := f.streamNames()
	streams := make([]Stream, len(found))
	for i, name := range found {
		dir := f.streamDir(name)
		s := Stream{Name: name, Mark: readMark(dir).Link}
		if s.Base, err = readBase(dir); err != nil {
			return nil, err
		}
		if s.Head, err = readHead(dir, s.Base); err != nil {
			return nil, err
		}
		streams[i] = s
	}
	return streams, err
}

func basePath(dir string, seq uint64) string {
	return filepath.Join(dir, fmt.Sprintf("%s%016d", basePrefix, seq))
}

func readBase(dir string) (base Link, err error) {
	files, err := names(dir)
	for _, name := range slices.Backward(files) {
		if number, isBase := strings.CutPrefix(name, basePrefix); isBase {
			hash, err := os.ReadFile(filepath.Join(dir, name))
			seq, _ := strconv.ParseUint(number, 10, 63)
			return Link{seq, string(hash)}, err
		}
	}
	return Link{}, err
}

// readHead finds the last line that has the shape of one.
func readHead(dir string, base Link) (Link, error) {
	firsts, err := listSegments(dir)
	for _, first := range slices.Backward(firsts) {
		head, err := segmentHead(segmentPath(dir, first))
		if err = ignoreMissing(err); err != nil || head.Seq > base.Seq {
			return head, err
		}
	}
	return base, err
}

func segmentHead(path string) (head Link, err error) {
	file, err := os.Open(path)
	if err != nil {
		return head, err
	}
	defer file.Close()
	var line Line
	if end, err := readTail(file); err != nil || isBlank(end.line) {
		return head, err
	} else if line.Parse(end.line) {
		return line.Link(), nil
	}
	for lines := newLineReader(file, 0, 64<<10); ; {
		text, err := lines.next()
		if err != nil {
			return head, ignoreEOF(err)
		}
		if line.Parse(text) {
			head = line.Link()
		}
	}
}

// A visitor is given a line with its file and offset.
type visitor func(text []byte, file *os.File, offset int64) error

// walk visits a stream's lines, from the first that is not before from.
func (f *folder) walk(ctx context.Context, stream string, from uint64, flag int, visit visitor) error {
	if !isStreamName(stream) {
		return nil
	}
	dir := f.streamDir(stream)
	firsts, err := listSegments(dir)
	start := max(0, sort.Search(len(firsts), func(i int) bool { return firsts[i] > from })-1)
	for _, first := range firsts[start:] {
		if err = cmp.Or(ctx.Err(), ignoreMissing(walkSegment(dir, first, from, flag, visit))); err != nil {
			break
		}
	}
	if errors.Is(err, errStop) {
		return nil
	}
	return err
}

func walkSegment(dir string, first, from uint64, flag int, visit visitor) error {
	file, err := os.OpenFile(segmentPath(dir, first), flag, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	offset, bufferSize, seeking := int64(0), 64<<10, from > first
	if seeking {
		bufferSize = 16 << 10
		offset, err = seekLine(file, from)
	}
	for lines := newLineReader(file, offset, bufferSize); err == nil; {
		var text []byte
		if text, err = lines.next(); err != nil || isBlank(text) {
			continue
		}
		if seeking {
			_, seq, _ := lineID(text)
			if seeking = seq+1 < from || seq == 0; seq < from {
				continue
			}
		}
		err = visit(text, file, lines.start)
	}
	if flag != os.O_RDONLY {
		err = cmp.Or(file.Sync(), err)
	}
	return ignoreEOF(err)
}

func (f *folder) Read(ctx context.Context, stream string, from uint64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		err := f.walk(ctx, stream, from, os.O_RDONLY, func(text []byte, _ *os.File, _ int64) error {
			if !yield(text, nil) {
				return errStop
			}
			return nil
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// Harden has only the last segment to sync, because a writer syncs each one that it leaves.
func (f *folder) Harden(_ context.Context, stream string) error {
	firsts, err := listSegments(f.streamDir(stream))
	if len(firsts) == 0 {
		return err
	}
	return syncPath(segmentPath(f.streamDir(stream), firsts[len(firsts)-1]))
}

func (f *folder) Erase(ctx context.Context, stream string, spans []Span) error {
	if err := f.writable(); err != nil || len(spans) == 0 {
		return err
	}
	var line Line
	return f.walk(ctx, stream, spans[0].From, os.O_RDWR, func(text []byte, file *os.File, offset int64) error {
		if !line.Parse(text) || line.Erased() {
			return nil
		}
		if line.Seq > spans[len(spans)-1].To {
			return errStop
		} else if !Covers(spans, line.Seq) {
			return nil
		}
		line.erase()
		_, err := file.WriteAt(line.Content, offset+int64(len(text)-len(line.Content)))
		return err
	})
}

// Covers reports whether a sequence number lies in one of the spans, which are in order.
func Covers(spans []Span, seq uint64) bool {
	i := sort.Search(len(spans), func(i int) bool { return spans[i].To >= seq })
	return i < len(spans) && spans[i].From <= seq
}

func (f *folder) Trim(ctx context.Context, stream string, base Link) error {
	dir := f.streamDir(stream)
	old, err := readBase(dir)
	if err = cmp.Or(f.writable(), err); err != nil || base.Seq < old.Seq {
		return err
	}
	if err := f.replaceFile(basePath(dir, base.Seq), []byte(base.Hash)); err != nil {
		return err
	}
	if old.Seq < base.Seq {
		os.Remove(basePath(dir, old.Seq))
	}
	firsts, err := listSegments(dir)
	for i := 1; err == nil && i < len(firsts) && firsts[i] <= base.Seq+1; i++ {
		err = ignoreMissing(os.Remove(segmentPath(dir, firsts[i-1])))
	}
	if err != nil {
		return err
	}
	// A writer may be appending to the segment that remains, so its start is blanked in place.
	return f.walk(ctx, stream, 0, os.O_RDWR, func(text []byte, file *os.File, offset int64) error {
		if _, seq, _ := lineID(text); seq > base.Seq {
			return errStop
		}
		blank(text)
		_, err := file.WriteAt(text, offset)
		return err
	})
}
