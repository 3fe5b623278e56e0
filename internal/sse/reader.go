// Package sse reads and writes server-sent events, as the HTML standard frames them.
//
// A guard has to see the events that a client would see, so the reader takes every spelling:
// lines that end in CR, LF or both, data split over several lines, and a leading byte order mark.
package sse

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// MediaType is the content type of an event stream.
const MediaType = "text/event-stream"

// An Event is one block of a stream. Any part may be missing: a block with only an id primes a
// client for resuming, and one with nothing at all stands for a keep-alive comment.
type Event struct {
	Type string
	// ID counts only with HasID, since an empty id tells the client to forget the last one.
	ID    string
	HasID bool
	// Retry is the time to wait before reconnecting, in milliseconds, as written.
	Retry string
	// Data is nil if the block has no data line.
	Data []byte
}

// IsMessage reports whether the event has the default type.
func (e *Event) IsMessage() bool { return e.Type == "" || e.Type == "message" }

// ErrTooLarge reports an event whose data is over the reader's limit. The stream can be read on.
var ErrTooLarge = errors.New("an event is over the size limit")

const (
	bufferSize = 16 << 10
	keptData   = 4 << 20
	bom        = "\xef\xbb\xbf"
)

// A Reader reads events as they arrive.
type Reader struct {
	// Overflow, if set, is given all the data of an event that is over the limit.
	Overflow io.Writer

	in               *bufio.Reader
	limit            int
	data             []byte
	over             bool
	started, afterCR bool
}

// NewReader reads events of at most limit bytes of data.
func NewReader(r io.Reader, limit int) *Reader {
	return &Reader{in: bufio.NewReaderSize(r, bufferSize), limit: limit, data: []byte{}}
}

// Bare returns the whole input if it is JSON that was only labelled as a stream, and nil
// otherwise. It waits for the first byte, and must be called before [Reader.Next].
func (r *Reader) Bare() io.Reader {
	if first, _ := r.in.Peek(1); string(first) == "{" || string(first) == "[" {
		return r.in
	}
	return nil
}

// Next returns the next event, whose Data is valid until the next call. At the end of the stream
// it returns [io.EOF], and drops an event that no blank line has ended, as clients do.
func (r *Reader) Next() (Event, error) {
	if r.data, r.over = r.data[:0], false; cap(r.data) > keptData {
		r.data = []byte{}
	}
	var event Event
	var hasFields, hasData bool
	for {
		line, whole, err := r.piece()
		if err != nil {
			return Event{}, err
		}
		if len(line) == 0 && hasFields {
			return r.finish(event, hasData)
		}
		name, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		isData, isComment := string(name) == "data", len(name) == 0 && len(line) > 0
		switch {
		case isData:
			if hasData {
				r.add([]byte("\n"))
			}
			r.add(value)
			hasFields, hasData = true, true
		case whole && event.set(name, value):
			hasFields = true
		}
		if err := r.restOfLine(whole, isData); err != nil {
			return Event{}, err
		}
		if isComment && !hasFields {
			return Event{}, nil
		}
	}
}

func (r *Reader) finish(event Event, hasData bool) (Event, error) {
	if r.over {
		return event, ErrTooLarge
	}
	if hasData {
		event.Data = r.data
	}
	return event, nil
}

func (e *Event) set(name, value []byte) (known bool) {
	switch {
	case string(name) == "event":
		e.Type = string(value)
	case string(name) == "id" && bytes.IndexByte(value, 0) < 0:
		e.ID, e.HasID = string(value), true
	case string(name) == "retry" && len(value) > 0 && len(bytes.Trim(value, "0123456789")) == 0:
		e.Retry = string(value)
	default:
		return false
	}
	return true
}

func (r *Reader) restOfLine(whole, isData bool) (err error) {
	for !whole {
		var more []byte
		if more, whole, err = r.piece(); err != nil {
			return err
		}
		if isData {
			r.add(more)
		}
	}
	return nil
}

func (r *Reader) add(data []byte) {
	if !r.over && len(r.data)+len(data) <= r.limit {
		r.data = append(r.data, data...)
		return
	}
	if r.Overflow != nil {
		_, _ = r.Overflow.Write(r.data)
		_, _ = r.Overflow.Write(data)
	}
	r.data, r.over = r.data[:0], true
}

// piece returns the rest of the current line, or a full buffer of it. It never waits for the
// byte after a CR, which may not come until the next event.
func (r *Reader) piece() (text []byte, whole bool, err error) {
	for searched := 0; ; {
		if _, err := r.in.Peek(searched + 1); err != nil {
			return nil, false, err
		}
		text, _ = r.in.Peek(r.in.Buffered())
		skipLF := r.afterCR && text[0] == '\n'
		if r.afterCR = false; skipLF {
			_, _ = r.in.Discard(1)
			continue
		}
		used := len(text)
		if end := lineEnd(text[searched:]); end >= 0 {
			end += searched
			text, used, whole, r.afterCR = text[:end], end+1, true, text[end] == '\r'
		} else if searched = len(text); searched < bufferSize {
			continue
		}
		_, _ = r.in.Discard(used)
		if !r.started {
			text, r.started = bytes.TrimPrefix(text, []byte(bom)), true
		}
		return text, whole, nil
	}
}

func lineEnd(text []byte) int {
	end := bytes.IndexByte(text, '\n')
	if end >= 0 {
		text = text[:end]
	}
	if cr := bytes.IndexByte(text, '\r'); cr >= 0 {
		return cr
	}
	return end
}
