// Package index is a cache that lets readers find ledger entries without reading them all.
//
// It is made of blocks: files that never change, each about a run of one stream's entries in
// which time does not go back. Readers build what is missing and writers never touch it, so it
// needs no locks, and deleting it loses nothing.
package index

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"slices"
	"sort"
	"strings"
)

// MaxRows is the most entries in one block.
const MaxRows = 1 << 15

// A Row is an entry's place in its block.
type Row = uint16

// A Term is the hash of a fact about an entry, so the index holds none of a call's content.
type Term uint64

// NewTerm returns the term for a field with a value.
func NewTerm[T ~string | ~[]byte](field string, value T) Term {
	text := append(append(append(make([]byte, 0, 128), field...), 0), value...)
	sum := sha256.Sum256(text)
	return Term(order.Uint64(sum[:]))
}

func (t Term) bucket() int { return int(t >> 56) }

// A block's file holds, in this order: the last entry's hash; where each bucket of terms begins in
// the directory; the sizes of the rows and labels; a time and a link for each entry; the directory
// of terms, each with the start and number of its rows; the rows; the labels.
const (
	hashSize   = 43
	buckets    = 256
	headerSize = hashSize + 4*(buckets+1) + 4 + 4
	cellSize   = 16
	termSize   = 16
)

var (
	order      = binary.LittleEndian
	errDamaged = errors.New("a block of the index is damaged")
)

// An Extent is what can be known about a block without opening it.
type Extent struct {
	Stream string
	// After is where the block before it ended. It is First-1 unless entries are missing.
	After, First, Last uint64
	// MinTime and MaxTime are in microseconds since 1970.
	MinTime, MaxTime int64
}

// Len returns the number of rows.
func (e Extent) Len() int { return int(e.Last - e.First + 1) }

// A Builder collects a block.
type Builder struct {
	extent   Extent
	cells    []byte
	postings map[Term][]Row
	labels   []string
}

// NewBuilder starts a block after a sequence number.
func NewBuilder(stream string, after uint64) *Builder {
	return &Builder{extent: Extent{Stream: stream, After: after}, postings: map[Term][]Row{}}
}

// Len returns the number of rows so far.
func (b *Builder) Len() int { return len(b.cells) / cellSize }

// Extent describes the rows so far.
func (b *Builder) Extent() Extent { return b.extent }

// Takes reports whether an entry can be the block's next.
func (b *Builder) Takes(seq uint64, time int64) bool {
	return b.Len() == 0 || b.Len() < MaxRows && seq == b.extent.Last+1 && time >= b.extent.MaxTime
}

// Add gives an entry its row.
func (b *Builder) Add(seq uint64, time int64) Row {
	if b.Len() == 0 {
		b.extent.First, b.extent.MinTime = seq, time
	}
	b.extent.Last, b.extent.MaxTime = seq, time
	b.cells = order.AppendUint64(order.AppendUint64(b.cells, uint64(time)), 0)
	return Row(b.Len() - 1)
}

// Link gives a row one number of the caller's own.
func (b *Builder) Link(row Row, link uint64) { order.PutUint64(b.cells[int(row)*cellSize+8:], link) }

// Post says that a term holds for a row.
func (b *Builder) Post(term Term, row Row) { b.postings[term] = append(b.postings[term], row) }

// Label is [Builder.Post] for a term that can be listed. It must be one line.
func (b *Builder) Label(label []byte, row Row) {
	term := LabelTerm(label)
	if b.postings[term] == nil {
		b.labels = append(b.labels, string(label))
	}
	b.Post(term, row)
}

// LabelTerm returns a label's term.
func LabelTerm[T ~string | ~[]byte](label T) Term { return NewTerm("", label) }

// Finish returns the block, in memory. Hash is that of its last entry.
func (b *Builder) Finish(hash []byte) *Block {
	terms := slices.Sorted(maps.Keys(b.postings))
	var directory, rows []byte
	for _, term := range terms {
		posted := b.postings[term]
		slices.Sort(posted)
		posted = slices.Compact(posted)
		directory = order.AppendUint64(directory, uint64(term))
		directory = order.AppendUint32(order.AppendUint32(directory, uint32(len(rows))), uint32(len(posted)))
		for _, row := range posted {
			rows = order.AppendUint16(rows, row)
		}
	}
	header := append(make([]byte, 0, headerSize), hash...)
	for bucket := range buckets + 1 {
		header = order.AppendUint32(header, uint32(sort.Search(len(terms), func(i int) bool { return terms[i].bucket() >= bucket })))
	}
	labels := strings.Join(b.labels, "\n")
	header = order.AppendUint32(order.AppendUint32(header, uint32(len(rows))), uint32(len(labels)))
	data := slices.Concat(header, b.cells, directory, rows, []byte(labels))
	return &Block{Extent: b.extent, source: bytes.NewReader(data), size: int64(len(data))}
}

// A Block answers questions about its entries. It is not safe for concurrent use. After a failure
// every answer is empty, and [Block.Err] says so.
type Block struct {
	Extent

	path string
	// file is set for a block that was found in a cache.
	file   fileID
	source io.ReaderAt
	size   int64
	header []byte
	rows   map[Term][]Row
	err    error
}

// Err returns the first failure to read the block.
func (b *Block) Err() error { return b.err }

func (b *Block) read(offset, size int) []byte {
	if b.err == nil && (size < 0 || int64(offset+size) > b.size) {
		b.err = errDamaged
	}
	if b.err != nil || size == 0 {
		return nil
	}
	if size > largestRemembered {
		return b.readSource(offset, size)
	}
	return b.recall("", offset, offset+size, func() answer { return answer{data: b.readSource(offset, size)} }).data
}

func (b *Block) readSource(offset, size int) []byte {
	if b.source == nil {
		if b.err = b.openFile(); b.err != nil {
			return nil
		}
	}
	data := make([]byte, size)
	if _, b.err = b.source.ReadAt(data, int64(offset)); b.err != nil {
		return nil
	}
	return data
}

// word returns one of the header's numbers.
func (b *Block) word(i int) int {
	if b.header == nil && b.err == nil {
		b.open()
	}
	if b.err != nil {
		return 0
	}
	return int(order.Uint32(b.header[hashSize+4*i:]))
}

func (b *Block) directoryStart() int { return headerSize + b.Len()*cellSize }
func (b *Block) rowsStart() int      { return b.directoryStart() + b.word(buckets)*termSize }
func (b *Block) labelsStart() int    { return b.rowsStart() + b.word(buckets+1) }

// Hash returns the hash of the last entry.
func (b *Block) Hash() string {
	if b.word(0); b.err != nil {
		return ""
	}
	return string(b.header[:hashSize])
}

// Labels lists the block's labels.
func (b *Block) Labels() []string {
	return strings.FieldsFunc(string(b.read(b.labelsStart(), b.word(buckets+2))), func(r rune) bool { return r == '\n' })
}

func (b *Block) find(term Term) (start, count int) {
	from, to := b.word(term.bucket()), b.word(term.bucket()+1)
	for entry := range slices.Chunk(b.read(b.directoryStart()+from*termSize, (to-from)*termSize), termSize) {
		if Term(order.Uint64(entry)) == term {
			return int(order.Uint32(entry[8:])), int(order.Uint32(entry[12:]))
		}
	}
	return 0, 0
}

// Count returns the number of rows for which a term holds.
func (b *Block) Count(term Term) int {
	_, count := b.find(term)
	return count
}

// Rows returns the rows for which a term holds, in order. They must not be changed.
func (b *Block) Rows(term Term) []Row {
	if rows, known := b.rows[term]; known {
		return rows
	}
	start, count := b.find(term)
	data := b.read(b.rowsStart()+start, 2*count)
	rows := make([]Row, len(data)/2)
	for i := range rows {
		rows[i] = order.Uint16(data[2*i:])
	}
	if b.err == nil && len(b.rows) < 256 { // the common terms are asked for first
		b.rows[term] = rows
	}
	return rows
}

// Cell returns a row's time and link.
func (b *Block) Cell(row Row) (time int64, link uint64) {
	b.word(0)
	if cell := b.read(headerSize+int(row)*cellSize, cellSize); cell != nil {
		return int64(order.Uint64(cell)), order.Uint64(cell[8:])
	}
	return 0, 0
}

// Links returns the links of many rows, which are in order.
func (b *Block) Links(rows []Row) []uint64 {
	links := make([]uint64, len(rows))
	if len(rows) > 0 {
		cells := b.read(headerSize+int(rows[0])*cellSize, (int(rows[len(rows)-1])-int(rows[0])+1)*cellSize)
		for i, row := range rows {
			if at := int(row-rows[0]) * cellSize; at < len(cells) {
				links[i] = order.Uint64(cells[at+8:])
			}
		}
	}
	return links
}

// RowAt returns the number of rows before a time.
func (b *Block) RowAt(time int64) int {
	if time <= b.MinTime {
		return 0
	} else if time > b.MaxTime {
		return b.Len()
	}
	return sort.Search(b.Len(), func(i int) bool {
		at, _ := b.Cell(Row(i))
		return at >= time
	})
}
