// Package sieve finds, in one fast pass, the few places in a text that deserve a closer look:
// cue words, long unbroken runs, and characters outside printable ASCII.
package sieve

import (
	"encoding/binary"
	"math/bits"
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
	slotBits = 12
	ones     = 0x0101010101010101
	highs    = 0x80 * ones
	block    = 16 // the bytes that one step reads; it advances by eight
)

// A Sieve looks for a fixed list of cues. It is safe for concurrent use.
type Sieve struct {
	filter [1 << slotBits]uint64 // a bit for each gram's hash; it fits the processor's first cache
	slots  [1 << slotBits]uint16 // for each slot, its first gram; 0 is none
	grams  []gram
	cues   []string
}

type gram struct {
	// head is the cue's first eight bytes, where mask is set. Comparing them at once rules out
	// most of the ordinary words that share the gram.
	head, mask        uint64
	bytes             uint32
	cue, offset, next uint16
}

// New prepares a sieve. Cues are in lower case, and match ASCII letters of either case.
func New(cues []string) *Sieve {
	s := &Sieve{cues: cues, grams: make([]gram, 1, 1+2*len(cues))}
	for i, cue := range cues {
		rarest, head := rarestPart(cue), folded([]byte(cue[:min(8, len(cue))]))
		mask := ^uint64(0) >> max(0, 64-8*len(cue))
		for offset := rarest; offset < rarest+2; offset++ {
			bytes := binary.LittleEndian.Uint32([]byte(cue[offset:offset+4])) | 0x20202020
			s.grams = append(s.grams, gram{head & mask, mask, bytes, uint16(i), uint16(offset), s.slots[slot(bytes)]})
			s.slots[slot(bytes)] = uint16(len(s.grams) - 1)
			s.filter[slot(bytes)] |= 1 << bit(bytes)
		}
	}
	return s
}

// rarestPart returns where the cue's least English-looking MinCue bytes start.
func rarestPart(cue string) (start int) {
	best := -1
	for i := 0; i+MinCue <= len(cue); i++ {
		if score := min(rarity(cue[i:i+4]), rarity(cue[i+1:i+5])); score > best {
			best, start = score, i
		}
	}
	return start
}

func rarity(gram string) (score int) {
	const commonFirst = " etaoinsrhlcdumpfgybwvkxjqz"
	switch strings.TrimSpace(gram) {
	case "the", "you", "your", "user", "from", "for", "not", "all", "ing", "tion", "this", "file", "ment",
		"abou", "bout", "coun", "summ", "syst", "yste", "stem", "tive", "vers", "form", "stru", "truc", "impo", "port", "tent", "sign", "over", "enti", "usua":
		return 0
	}
	for i := range len(gram) {
		score += int(min(uint(strings.IndexByte(commonFirst, gram[i])), 20))
	}
	// A gram that spans two words is rare, unless the first ends as most words do.
	if space := strings.IndexByte(gram[:3], ' '); space > 0 && strings.IndexByte("etsdrng", gram[space-1]) < 0 {
		score += 30
	}
	return score
}

func slot(gram uint32) uint32 { return gram * 0x9E3779B1 >> (32 - slotBits) }

func bit(gram uint32) uint32 { return gram * 0x9E3779B1 >> (32 - slotBits - 6) & 63 }

// probe has its lowest bit set if a cue may hold the gram.
func (s *Sieve) probe(gram uint32) uint64 { return s.filter[slot(gram)] >> bit(gram) }

// breaks is non-zero if one of eight bytes is white space, a quote, a bracket or the like.
func breaks(w uint64) uint64 { return (w - '+'*ones) &^ w & highs }

// unusual is non-zero if one of eight bytes is an escape character or not ASCII.
func unusual(w uint64) uint64 { return (w | (w ^ 0x1b*ones - ones)) & highs }

// What a step can hold: a cue's gram at each of four places, and these.
const (
	cueBits    = 0b1111
	runBit     = 1 << 4
	unusualBit = 1 << 5
)

// next returns the first step at or after i that may hold a hit, and what it may hold.
// Too near the end of the text, that is nothing.
func (s *Sieve) next(text []byte, i int) (int, uint64) {
	for ; i+block <= len(text); i += 8 {
		b := (*[block]byte)(text[i:])
		w := binary.LittleEndian.Uint64(b[:])
		even, odd := w|0x20*ones, binary.LittleEndian.Uint64(b[2:])|0x20*ones
		p0, p2, p4, p6 := s.probe(uint32(even)), s.probe(uint32(odd)), s.probe(uint32(even>>32)), s.probe(uint32(odd>>32))
		// Wherever a run of MinRun bytes lies, it covers the first 13 bytes of some step.
		broken := breaks(w) | breaks(binary.LittleEndian.Uint64(b[5:]))
		if (p0|p2|p4|p6)&1|unusual(w) == 0 && broken != 0 {
			continue
		}
		holds := p0&1 | p2&1<<1 | p4&1<<2 | p6&1<<3
		if broken == 0 {
			holds |= runBit
		}
		if unusual(w) != 0 {
			holds |= unusualBit
		}
		return i, holds
	}
	return i, 0
}

// Scan reports every hit. Hits come in the order of the text, give or take a cue's length.
func (s *Sieve) Scan(text []byte, report func(Hit)) {
	runEnd, unusualEnd := 0, 0
	for i := 0; i < len(text); i += 8 {
		var holds uint64
		if i, holds = s.next(text, i); holds == 0 {
			var padded [block]byte
			copy(padded[:], text[i:])
			_, holds = s.next(padded[:], 0)
		}
		for cued := holds & cueBits; cued != 0; cued &= cued - 1 {
			s.confirm(text, i+2*bits.TrailingZeros64(cued), report)
		}
		if holds&runBit != 0 && i >= runEnd {
			runEnd = Token.End(text, i)
			if start := Token.Start(text, i); runEnd-start >= MinRun && runEnd > i {
				report(Hit{Run, start, runEnd})
			}
		}
		if holds&unusualBit != 0 {
			unusualEnd = reportUnusual(text, max(i, unusualEnd), min(i+8, len(text)), report)
		}
	}
}

// reportUnusual reports the stretches that start between at and limit, and returns where they end.
func reportUnusual(text []byte, at, limit int, report func(Hit)) int {
	for at < limit {
		start := at
		if at++; text[start] < 0x80 && text[start] != 0x1b {
			continue
		}
		for at < len(text) && text[at] >= 0x80 {
			at++
		}
		report(Hit{Unusual, start, at})
	}
	return at
}

func (s *Sieve) confirm(text []byte, at int, report func(Hit)) {
	if at+4 > len(text) {
		return
	}
	bytes := binary.LittleEndian.Uint32(text[at:]) | 0x20202020
	for i := s.slots[slot(bytes)]; i != 0; i = s.grams[i].next {
		g := &s.grams[i]
		start := at - int(g.offset)
		if g.bytes == bytes && start >= 0 && folded(text[start:])&g.mask == g.head && HasPrefix(text[start:], s.cues[g.cue]) {
			report(Hit{int(g.cue), start, start + len(s.cues[g.cue])})
		}
	}
}

// folded returns the first eight bytes of a text, without their letters' case.
func folded(text []byte) uint64 {
	if len(text) < 8 {
		var padded [8]byte
		copy(padded[:], text)
		text = padded[:]
	}
	return binary.LittleEndian.Uint64(text) | 0x20*ones
}
