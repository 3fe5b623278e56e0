package store

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A segment is one file of a stream, named by the sequence number of its first line.
const segmentSuffix = ".jsonl"

func segmentPath(dir string, first uint64) string {
	return filepath.Join(dir, fmt.Sprintf("%016d%s", first, segmentSuffix))
}

func listSegments(dir string) (firsts []uint64, err error) {
	files, err := names(dir)
	for _, name := range files {
		number, isSegment := strings.CutSuffix(name, segmentSuffix)
		if first, err := strconv.ParseUint(number, 10, 63); isSegment && err == nil {
			firsts = append(firsts, first)
		}
	}
	return firsts, err
}

// A tail is the end of a file of lines.
type tail struct {
	// line is the last whole line. What lies between end and size is a write that was cut short.
	line      []byte
	end, size int64
}

func readTail(file *os.File) (tail, error) {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return tail{}, err
	}
	for window := int64(4 << 10); ; window *= 8 {
		start := max(0, size-window)
		buffer := make([]byte, size-start)
		n, err := file.ReadAt(buffer, start)
		if err != nil && !errors.Is(err, io.EOF) {
			return tail{}, err
		}
		end := bytes.LastIndexByte(buffer[:n], '\n')
		before := bytes.LastIndexByte(buffer[:max(0, end)], '\n')
		if before >= 0 || start == 0 {
			return tail{line: buffer[before+1 : max(0, end)], end: start + int64(end) + 1, size: size}, nil
		}
	}
}

// A lineReader reads the whole lines of a file that may be growing.
type lineReader struct {
	in   *bufio.Reader
	long []byte
	// start is the offset of the line that was last returned, and end that of the next.
	start, end int64
}

func newLineReader(file io.ReaderAt, offset int64, bufferSize int) *lineReader {
	return &lineReader{in: bufio.NewReaderSize(io.NewSectionReader(file, offset, 1<<62), bufferSize), end: offset}
}

// next returns io.EOF at the end, also where a last line has no newline yet.
func (r *lineReader) next() ([]byte, error) {
	line, err := r.in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		for r.long = append(r.long[:0], line...); errors.Is(err, bufio.ErrBufferFull); {
			line, err = r.in.ReadSlice('\n')
			r.long = append(r.long, line...)
		}
		line = r.long
	}
	if err != nil {
		return nil, err
	}
	r.start, r.end = r.end, r.end+int64(len(line))
	return line[:len(line)-1], nil
}

// seekLine returns the offset of a line shortly before the one with that sequence number.
func seekLine(file *os.File, seq uint64) (int64, error) {
	const near = 4 << 10
	high, err := file.Seek(0, io.SeekEnd)
	var low int64
	for err == nil && high-low > near {
		middle := (low + high) / 2
		lines := newLineReader(file, middle, 2<<10)
		_, _ = lines.next() // the rest of a line; a failure shows again in the next read
		line, failure := lines.next()
		if _, found, _ := lineID(line); failure == nil && (isBlank(line) || found != 0 && found <= seq) {
			low = lines.start
		} else {
			high = middle
		}
	}
	return low, err
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
