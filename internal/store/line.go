package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"strings"
)

// A line is one JSON object, laid out so that it can be checked without being parsed:
//
//	{"id":"STREAM-SEQ",HEAD,"digest":"D","hash":"H","salt":"S",CONTENT}
//
// D is the SHA-256 of everything from the comma before "salt" to the end. H is the SHA-256 of the
// previous line's H followed by this line up to the end of D. Erasing ends the object after H.
const (
	idKey     = `{"id":"`
	digestKey = `,"digest":"`
	hashKey   = `","hash":"`

	streamNameSize = 8
	hashSize       = 43
	sealSize       = len(digestKey) + hashSize + len(hashKey) + hashSize + len(`"`)
)

// A Hash is a SHA-256 in unpadded URL-safe base64.
type Hash [hashSize]byte

// Sum hashes data.
func Sum(data []byte) (hash Hash) {
	sum := sha256.Sum256(data)
	base64.RawURLEncoding.Encode(hash[:], sum[:])
	return hash
}

// A Chain seals, or checks, the successive lines of one stream.
type Chain struct {
	stream string
	seq    uint64
	// input begins with the last line's hash; the rest is scratch space.
	input []byte
}

// NewChain returns a chain that goes on after a link.
func NewChain(stream string, after Link) *Chain {
	c := &Chain{stream: stream}
	c.Skip(after)
	return c
}

// Skip makes the chain go on after another link.
func (c *Chain) Skip(to Link) { c.seq, c.input = to.Seq, append(c.input[:0], to.Hash...) }

// Seq returns the last line's sequence number.
func (c *Chain) Seq() uint64 { return c.seq }

// Head returns the last line's link.
func (c *Chain) Head() Link { return Link{c.seq, string(c.input)} }

// Seal appends the stream's next line to dst. Each member of head and content has a comma before
// it. Content begins with the salt and ends with the closing brace, and digest is its [Sum].
func (c *Chain) Seal(dst, head, content []byte, digest *Hash) []byte {
	start := len(dst)
	dst = append(appendID(append(dst, idKey...), c.stream, c.seq+1), '"')
	dst = append(append(append(dst, head...), digestKey...), digest[:]...)
	c.advance(dst[start:])
	dst = append(append(append(dst, hashKey...), c.input...), '"')
	return append(append(dst, content...), '\n')
}

// Follow moves on to a line, and reports whether its hash follows from the last one.
func (c *Chain) Follow(line *Line) bool {
	c.advance(line.covered)
	follows := bytes.Equal(c.input, line.Hash)
	c.seq, c.input = line.Seq, append(c.input[:0], line.Hash...)
	return follows
}

func (c *Chain) advance(covered []byte) {
	c.input = append(c.input, covered...)
	hash := Sum(c.input)
	c.seq, c.input = c.seq+1, append(c.input[:0], hash[:]...)
}

// A Line is a sealed line taken apart. It shares the line's bytes.
type Line struct {
	Stream []byte
	Seq    uint64
	// Head holds the members that can never be erased, each with a comma before it.
	Head []byte
	Hash []byte
	// Content holds the members that can be erased, and the closing brace.
	Content []byte

	covered []byte
}

// Parse takes a line apart, and reports whether it has the shape of one.
func (l *Line) Parse(text []byte) bool {
	var head int
	if l.Stream, l.Seq, head = lineID(text); head == 0 {
		return false
	}
	seal := head + bytes.Index(text[head:], []byte(digestKey))
	if seal < head || len(text) <= seal+sealSize {
		return false
	}
	covered, end := seal+len(digestKey)+hashSize, seal+sealSize
	l.Head, l.covered, l.Hash, l.Content = text[head:seal], text[:covered], text[end-1-hashSize:end-1], text[end:]
	return bytes.HasPrefix(text[covered:], []byte(hashKey)) && text[end-1] == '"'
}

// Link returns the line's place in its chain.
func (l *Line) Link() Link { return Link{l.Seq, string(l.Hash)} }

// Erased reports whether the content has been erased.
func (l *Line) Erased() bool { return l.Content[0] == '}' && isBlank(l.Content[1:]) }

// Intact reports whether the content is what the head commits to.
func (l *Line) Intact() bool {
	digest := Sum(l.Content)
	return bytes.HasSuffix(l.covered, digest[:])
}

// erase overwrites the content in place, so that nothing in a file has to move.
func (l *Line) erase() {
	blank(l.Content)
	l.Content[0] = '}'
}

func blank(text []byte) {
	for i := range text {
		text[i] = ' '
	}
}

func isBlank(text []byte) bool { return len(bytes.TrimLeft(text, " ")) == 0 }

// lineID reads the id at the start of a line, and where it ends. That is 0 if there is none.
func lineID(text []byte) (stream []byte, seq uint64, end int) {
	const dash = len(idKey) + streamNameSize
	if len(text) <= dash || !bytes.HasPrefix(text, []byte(idKey)) || text[dash] != '-' {
		return nil, 0, 0
	}
	for end = dash + 1; end < len(text) && text[end]-'0' <= 9; end++ {
		seq = seq*10 + uint64(text[end]-'0')
	}
	if seq == 0 || end == len(text) || text[end] != '"' {
		return nil, 0, 0
	}
	return text[len(idKey):dash], seq, end + 1
}

// ID names a line.
func ID(stream string, seq uint64) string { return string(appendID(make([]byte, 0, 32), stream, seq)) }

func appendID(dst []byte, stream string, seq uint64) []byte {
	return strconv.AppendUint(append(append(dst, stream...), '-'), seq, 10)
}

// SplitID is the reverse of [ID].
func SplitID(id string) (stream string, seq uint64, ok bool) {
	stream, number, _ := strings.Cut(id, "-")
	seq, err := strconv.ParseUint(number, 10, 63)
	return stream, seq, err == nil && seq > 0 && isStreamName(stream)
}

// randomName returns a name that no other stream or file has, in this store or any other.
func randomName() string { return strings.ToLower(rand.Text()[:streamNameSize]) }

func isStreamName(name string) bool {
	return len(name) == streamNameSize && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz234567") == ""
}

// HashAt returns the hash of one line, or "" if that cannot be read.
func HashAt(ctx context.Context, s Streams, stream string, seq uint64) string {
	for text := range s.Read(ctx, stream, seq) {
		if line := new(Line); line.Parse(text) && line.Seq == seq {
			return string(line.Hash)
		}
		break
	}
	return ""
}
