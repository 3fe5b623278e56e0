// Package store is the only package with SQL or a disk format.
//
// A [Store] holds working state ([Records], [Journal]) and the ledger's lines ([Streams]).
// The embedded one is a folder of plain files in which no process ever waits for another.
// docs/store.md describes the formats.
package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"time"
)

// Format is the newest store format that this build can read and write.
const Format = 1

// checkEvery is how often a running writer notes its mark, and looks for a newer format.
const checkEvery = time.Second / 4

// Errors that every store returns in the same cases.
var (
	ErrReadOnly = errors.New("the store was opened for reading only")
	ErrTooNew   = errors.New("restart this agent")
	ErrDamaged  = errors.New("the store is damaged (see `toolgate doctor --repair`)")
	// ErrStreamLost says that a [Writer]'s stream was removed or taken over. Take another.
	ErrStreamLost = errors.New("the stream is no longer this process's")
)

// A Store is all of toolgate's state. It is safe for concurrent use, also by many processes.
type Store interface {
	Records
	Journal
	Streams
	// CacheDir names a local folder for what can be rebuilt from the store. It may not exist yet.
	CacheDir() string
	// Sweep frees everything that has expired. Expired things are gone to readers without it.
	Sweep(ctx context.Context) error
	Close() error
}

// ErrConflict says that a log is not as long as its writer thought. Read it, and try again.
var ErrConflict = errors.New("the log has changed")

// Journal is working state that changes at a high rate: append-only logs, by space and key.
// An append survives the death of the process, and is on disk within a second. A log expires as a
// whole, at the time given with its last value, and is then empty; the zero time never expires.
type Journal interface {
	// AppendLog adds a value as number seq, counted from 1, or returns [ErrConflict] if that is
	// not the next number. Of any number of racing callers exactly one succeeds.
	AppendLog(ctx context.Context, space, key string, seq uint64, value []byte, expires time.Time) error
	// ReadLog returns a log's values from number from on. Its cost is that of what it returns.
	ReadLog(ctx context.Context, space, key string, from uint64) ([][]byte, error)
}

// Streams holds the ledger: sequences of sealed lines, each written by one process at a time.
type Streams interface {
	// Take gives the caller a stream that nobody else is writing. It never waits for one.
	Take(ctx context.Context) (Writer, error)
	// Streams describes every stream, sorted by name.
	Streams(ctx context.Context) ([]Stream, error)
	// Read yields a stream's lines from a sequence number on, as they are stored and without
	// their newline. A line is valid until the next one is asked for.
	Read(ctx context.Context, stream string, from uint64) iter.Seq2[[]byte, error]
	// Harden makes sure that all that a stream holds is on disk, whoever wrote it.
	Harden(ctx context.Context, stream string) error
	// Erase destroys the content of some of a stream's lines, and leaves their heads.
	Erase(ctx context.Context, stream string, spans []Span) error
	// Trim removes a stream's lines up to and including base, in one step as readers see it.
	Trim(ctx context.Context, stream string, base Link) error
}

// A Writer appends to one stream. After an error it can only be closed.
type Writer interface {
	// Stream returns the stream's name and its head at the time that it was taken.
	Stream() (name string, head Link)
	// Append adds whole lines, of which head is the last. Calls must not overlap.
	Append(lines []byte, head Link) error
	// Buffers reports whether lines die with the process until Sync has returned.
	Buffers() bool
	// Sync puts every appended line on disk. It may overlap Append, but not itself.
	Sync() error
	// Close frees the stream for another process.
	Close() error
}

// A Link is a place in a stream's hash chain. The zero Link comes before the first line.
type Link struct {
	Seq  uint64 `json:"seq"`
	Hash string `json:"hash"`
}

// behind reports whether a stream that ends at l has lost or changed what it held at mark.
func (l Link) behind(mark Link) bool { return l.Seq < mark.Seq || l.Seq == mark.Seq && l != mark }

// A Span is a run of sequence numbers, both ends included.
type Span struct {
	From uint64 `json:"from"`
	To   uint64 `json:"to"`
}

// A Stream is the extent of one hash chain.
type Stream struct {
	Name string `json:"name"`
	// Base is the last line that was pruned, and Head the last that was written.
	Base Link `json:"base,omitzero"`
	Head Link `json:"head"`
	// Mark is a recent head that the writer noted apart from the lines, so that a cut tail shows.
	Mark Link `json:"-"`
}

// Options says which store to open.
type Options struct {
	// Home is the state folder.
	Home string
	// URL names a PostgreSQL database to use in place of the embedded store.
	URL string
	// ReadOnly creates and changes nothing. A store that does not exist is then empty.
	ReadOnly bool
	// SegmentBytes is the size at which an embedded stream goes on in a new file. Zero means
	// $TOOLGATE_SEGMENT_BYTES, or else 16 MiB.
	SegmentBytes int64
}

// Open opens a store, and creates it if need be.
func Open(ctx context.Context, options Options) (s Store, err error) {
	if options.URL != "" {
		s, err = openPostgres(ctx, options)
	} else {
		s, err = openFolder(options)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func cacheDir(home string) string {
	if home == "" {
		return ""
	}
	return filepath.Join(home, "index")
}

// expiryMillis is how an expiry is stored.
func expiryMillis(expires time.Time) int64 {
	if expires.IsZero() {
		return never
	}
	return min(max(0, expires.UnixMilli()), never)
}

const never = 1<<63 - 1

func expiryTime(millis int64) time.Time {
	if millis == never {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

func nowMillis() int64 { return time.Now().UnixMilli() }

func checkFormat(found int) error {
	if found > Format {
		return fmt.Errorf("a newer toolgate has upgraded the store to format %d, and this one knows only format %d: %w", found, Format, ErrTooNew)
	}
	return nil
}
