// Package sieve finds, in one fast pass, the few places in a text that deserve a closer look:
// cue words, long unbroken runs, and characters outside printable ASCII.
package sieve

import (
	"encoding/binary"
	"strings"
)

// A Hit is a place worth a closer look.
type Hit struct {
	// Cue is the index of the cue that stands here, or Run, or Unusual.
	Cue        int
	Start, End int
}

const (
	// Run is the Cue of a whole run of at least MinRun bytes of the class [Token].
	Run = -1
	// Unusual is the Cue of a stretch of non-ASCII characters, or of an escape character.
	Unusual = -2
	// MinRun is the length of the shortest run that is reported.
	MinRun = 20
	// MinCue is the length of the shortest cue. The pass looks at four bytes at every second
	// place, so a cue is seen through one of two neighbouring grams.
	MinCue = 5
)

const (
	slotBits = 15
	ones     = 0x0101010101010101
	highs    = 0x80 * ones
	block    = 16 // the bytes that one step reads; it advances by eight
)

// A Sieve looks for a fixed list of cues. It is safe for concurrent use.
type Sieve struct {
	slots [1 << slotBits]uint16 // for each gram's hash, its first entry; 0 is none
	grams []gram
	cues  []string
}

type gram struct {
	bytes             uint32
	cue, offset, next uint16
}

// New prepares a sieve. Cues are in lower case, and match ASCII letters of either case.
func New(cues []string) *Sieve {
	s := &Sieve{cues: cues, grams: make([]gram, 1, 1+2*len(cues))}
	for i, cue := range cues {
		rarest := rarestPart(cue)
		for offset := rarest; offset < rarest+2; offset++ {
			bytes := binary.LittleEndian.Uint32([]byte(cue[offset:offset+4])) | 0x20202020
			s.grams = append(s.grams, gram{bytes, uint16(i), uint16(offset), s.slots[slot(bytes)]})
			s.slots[slot(bytes)] = uint16(len(s.grams) - 1)
		}
	}
	return s
}

// rarestPart returns where the cue's least English-looking MinCue bytes start.
func rarestPart(cue string) (start int) {
	const commonFirst = " etaoinsrhlcdumpfgybwvkxjqz"
	best, score := -1, 0
	rarity := func(c byte) int { return int(min(uint(strings.IndexByte(commonFirst, c)), 20)) }
	for i := range len(cue) {
		score += rarity(cue[i])
		if i >= MinCue {
			score -= rarity(cue[i-MinCue])
		}
		if i >= MinCue-1 && score > best {
			best, start = score, i+1-MinCue
		}
	}
	return start
}

func slot(gram uint32) uint32 { return gram * 0x9E3779B1 >> (32 - slotBits) }

// breaks is non-zero if one of eight bytes is white space, a quote, a bracket or the like.
func breaks(w uint64) uint64 { return (w - '+'*ones) &^ w & highs }

// unusual is non-zero if one of eight bytes is an escape character or not ASCII.
func unusual(w uint64) uint64 { return (w | (w ^ 0x1b*ones - ones)) & highs }

// skip returns the first step at or after i that may hold a hit, or that is too near the end.
func (s *Sieve) skip(text []byte, i int) int {
	slots := &s.slots
	for ; i+block <= len(text); i += 8 {
		b := (*[block]byte)(text[i:])
		w := binary.LittleEndian.Uint64(b[:])
		even, odd := w|0x20*ones, binary.LittleEndian.Uint64(b[2:])|0x20*ones
		cued := slots[slot(uint32(even))] | slots[slot(uint32(even>>32))] |
			slots[slot(uint32(odd))] | slots[slot(uint32(odd>>32))]
		// Wherever a run of MinRun bytes lies, it covers the first 13 bytes of some step.
		if uint64(cued)|unusual(w) != 0 || breaks(w)|breaks(binary.LittleEndian.Uint64(b[5:])) == 0 {
			break
		}
	}
	return i
}

// Scan reports every hit. Hits come in the order of the text, give or take a cue's length.
func (s *Sieve) Scan(text []byte, report func(Hit)) {
	runEnd, unusualEnd := 0, 0
	for i := s.skip(text, 0); i < len(text); i = s.skip(text, i+8) {
		end := min(i+8, len(text))
		for at := i; at < end && at+4 <= len(text); at += 2 {
			bytes := binary.LittleEndian.Uint32(text[at:]) | 0x20202020
			if first := s.slots[slot(bytes)]; first != 0 {
				s.confirm(text, at, bytes, first, report)
			}
		}
		if i >= runEnd && i+13 <= len(text) && breaks(binary.LittleEndian.Uint64(text[i:]))|breaks(binary.LittleEndian.Uint64(text[i+5:])) == 0 {
			runEnd = Token.End(text, i)
			if start := Token.Start(text, i); runEnd-start >= MinRun && runEnd > i {
				report(Hit{Run, start, runEnd})
			}
		}
		if end == i+8 && unusual(binary.LittleEndian.Uint64(text[i:])) == 0 {
			continue
		}
		for at := max(i, unusualEnd); at < end; at++ {
			if text[at] >= 0x80 || text[at] == 0x1b {
				for unusualEnd = at + 1; unusualEnd < len(text) && text[unusualEnd] >= 0x80; {
					unusualEnd++
				}
				report(Hit{Unusual, at, unusualEnd})
				at = unusualEnd - 1
			}
		}
	}
}

func (s *Sieve) confirm(text []byte, at int, bytes uint32, first uint16, report func(Hit)) {
	for i := first; i != 0; i = s.grams[i].next {
		g := &s.grams[i]
		if start := at - int(g.offset); g.bytes == bytes && start >= 0 && HasPrefix(text[start:], s.cues[g.cue]) {
			report(Hit{int(g.cue), start, start + len(s.cues[g.cue])})
		}
	}
}
