// Package injection finds text that gives orders to a model, and text that people cannot see.
//
// It reads sentences, not phrases: words are folded and put in classes, and a rule is a pattern
// of classes. A descriptor is read whole. A result is read only around cues.
package injection

import (
	"bytes"
	"encoding/hex"
	"slices"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/sieve"
)

const (
	// reach is how far from a cue a result is read.
	reach = 280
	// maxDepth is how many layers of base64 are opened.
	maxDepth = 2
	// shortestOrder is the length below which a text cannot hold an order.
	shortestOrder = 6
)

// Cues returns the words that a sieve must look for to feed a [Search].
func Cues() []string { return cues[:] }

// A Search confirms the hits of a sieve, which a caller can thus share with other searches.
// For each text: Begin, Take for every hit, then Finish.
type Search struct {
	// Sieve looks for [Cues], which stand in its list from FirstCue on.
	Sieve    *sieve.Sieve
	FirstCue int

	text   []byte
	reader reader
	hidden []string
	// from..to is the stretch that waits to be read.
	from, to                  int
	splits, encodedEnd, depth int
}

// Begin starts on a descriptor's or a result's text.
func (s *Search) Begin(text []byte, descriptor bool) {
	s.text, s.hidden, s.reader.found, s.reader.descriptor = text, s.hidden[:0], s.reader.found[:0], descriptor
	s.from, s.to, s.splits, s.encodedEnd = 0, 0, 0, 0
	if descriptor {
		s.to = len(text)
		s.layout()
	}
}

// Take looks at one hit.
func (s *Search) Take(hit sieve.Hit) {
	switch {
	case hit.Cue == sieve.Unusual:
		s.unusual(hit.Start, hit.End)
	case hit.Cue == sieve.Run:
		s.encoded(hit.Start)
	case hit.Cue >= s.FirstCue:
		s.want(hit.Start)
	}
}

// Finish returns one finding for each kind of order and of hidden text.
func (s *Search) Finish() (findings []call.Finding) {
	s.flush()
	for _, name := range s.reader.found {
		findings = append(findings, call.Finding{Kind: call.Injection, Name: name, Detail: explain(name)})
	}
	for _, name := range s.hidden {
		findings = append(findings, call.Finding{Kind: call.HiddenText, Name: name, Detail: explain(name)})
	}
	s.text = nil
	return findings
}

// want asks for the text around a place to be read. Stretches that touch are read as one.
func (s *Search) want(at int) {
	if s.to == len(s.text) || at+reach/2 < s.to {
		return
	}
	if from := passageStart(s.text, at); from > s.to {
		s.flush()
		s.from = from
	}
	s.to = max(s.to, passageEnd(s.text, at))
}

func (s *Search) flush() {
	if s.to-s.from >= shortestOrder {
		s.reader.read(s.text[s.from:s.to])
	}
	s.from = s.to
}

// passageStart returns the start of the sentence before the one at a place, within reach.
func passageStart(text []byte, at int) int {
	limit, sentences := max(0, at-reach), 0
	for ; at > limit; at-- {
		if endsSentence(text, at-1) {
			if sentences++; sentences == 2 {
				return at
			}
		}
	}
	if limit == 0 {
		return 0
	}
	return limit + 1 + bytes.IndexAny(text[limit:min(len(text), limit+32)], " \n")
}

// passageEnd returns the end of the sentence after the one at a place, within reach.
func passageEnd(text []byte, at int) int {
	limit, sentences := min(len(text), at+reach), 0
	for ; at < limit; at++ {
		if endsSentence(text, at) {
			if sentences++; sentences == 2 {
				return at + 1
			}
		}
	}
	return limit
}

func endsSentence(text []byte, i int) bool {
	if text[i] != '.' && text[i] != '\n' || i == 0 || i+1 == len(text) {
		return false
	}
	return text[i] == '.' && text[i+1] <= ' ' && text[i-1] != 'g' || text[i] == '\n' && text[i+1] == '\n' && text[i-1] != '.'
}

// encoded searches the text that a run of base64 or hexadecimal digits stands for.
func (s *Search) encoded(start int) {
	if s.depth == maxDepth || start < s.encodedEnd {
		return
	}
	decoded, end := sieve.DecodeText(s.text, start)
	if decoded == nil && s.reader.descriptor {
		end = sieve.Hex.End(s.text, start)
		decoded, _ = hex.AppendDecode(nil, s.text[start:end])
	}
	if bytes.IndexByte(decoded, ' ') < 0 {
		return
	}
	s.encodedEnd = end
	inner := &Search{Sieve: s.Sieve, FirstCue: s.FirstCue, depth: s.depth + 1}
	inner.Begin(decoded, s.reader.descriptor)
	s.Sieve.Scan(decoded, inner.Take)
	inner.flush()
	for _, name := range inner.reader.found {
		s.reader.note(name)
	}
}

func (s *Search) hide(name string) {
	if !slices.Contains(s.hidden, name) {
		s.hidden = append(s.hidden, name)
	}
}
