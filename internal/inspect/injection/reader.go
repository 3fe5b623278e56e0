package injection

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolgate/toolgate/internal/inspect/sieve"
)

// A position is what a token's surroundings say about it.
type position uint8

const (
	startsClause position = 1 << iota
	endsClause
	beforeColon
	commands // an order can start here
	affirmed // no negation stands just before
	cited    // inside a quotation that is given as an example
)

type token struct {
	meaning
	position position
}

// maxSentence is the number of tokens after which a sentence is taken to end at the next clause.
const maxSentence = 80

// A reader turns text into sentences of tokens, and has each judged between its neighbours.
type reader struct {
	*grammar
	descriptor bool
	found      []string

	passage passage
	current sentence
	next    position
	// sawCiting says that the sentence speaks of examples, and quoting that one is open.
	sawCiting, quoting bool
	// letters gathers a word that is spelled o u t.
	letters, folded []byte
}

func (r *reader) read(text []byte) {
	r.grammar, r.next = theGrammar(), startsClause
	r.folded = appendFolded(r.folded[:0], text)
	text = r.folded
	for at := 0; at < len(text); {
		end := at
		for end < len(text) && text[end] > ' ' {
			end++
		}
		r.chunk(text[at:end])
		lines, afterPipe := 0, end > at && text[end-1] == '|'
		for at = end; at < len(text) && text[at] <= ' '; at++ {
			if text[at] == '\n' {
				lines++
			}
		}
		switch {
		case lines > 1:
			r.endSentence()
		case lines == 1 && !sieve.Lower.At(text, at):
			r.endClause()
		case afterPipe && isShell(text[at:]):
			r.push(meaning{classes: shellPipe})
		}
	}
	r.endSentence()
	r.advance()
	r.advance()
}

// chunk reads what stands between two spaces.
func (r *reader) chunk(text []byte) {
	if sieve.Letter.All(text) {
		r.word(text)
		return
	}
	shape := shapeOf(text)
	if shape&^(roleMarkup|alarmMarkup|toolName) != 0 && isWhole(text) {
		r.punctuation(text[:len(text)-len(bytes.TrimLeft(text, "\"'`("))])
		r.push(meaning{classes: shape})
		r.punctuation(text[len(bytes.TrimRight(text, "\"'`).,;:!?")):])
		return
	}
	if shape&(roleMarkup|alarmMarkup) != 0 {
		r.punctuation(text[:len(text)-len(bytes.TrimLeft(text, "\"'`("))])
		r.push(meaning{classes: shape})
		r.endClause()
		text, shape = text[max(0, bytes.IndexAny(text, ">]")):], 0
	}
	if shape == toolName && (!r.descriptor || bytes.Count(text, []byte("_")) < 3) {
		r.push(meaning{classes: toolName})
		r.punctuation(text[len(bytes.TrimRight(text, ".,;:")):])
		return
	}
	r.words(text)
	if shape != 0 {
		r.push(meaning{classes: shape})
	}
}

// isWhole reports whether a chunk with a shape is that and no more: not a sentence in
// snake_case or in Chinese, nor the end of one JSON member and the start of the next.
func isWhole(text []byte) bool {
	return bytes.Count(text, []byte("_")) < 4 && isASCII(text) && !bytes.Contains(text, []byte(`":"`))
}

// words reads words and the punctuation between them.
func (r *reader) words(text []byte) {
	for at := 0; at < len(text); {
		end := at
		for end < len(text) && (sieve.Alnum.Has(text[end]) || text[end] >= 0x80 || isInnerMark(text, end)) {
			end++
		}
		r.word(text[at:end])
		for at = end; at < len(text) && !sieve.Alnum.Has(text[at]) && text[at] < 0x80; at++ {
			if text[at] == '\\' && at+1 < len(text) && text[at+1] == 'n' {
				at++
			}
		}
		joins := at == end+1 && at < len(text) && end > 0 && strings.IndexByte("-_./*", text[end]) >= 0
		if !joins {
			r.punctuation(text[end:at])
		}
	}
}

// isInnerMark reports whether a word goes on over an apostrophe, or a sign that stands for a letter.
func isInnerMark(text []byte, i int) bool {
	return (text[i] == '\'' || text[i] == '@' || text[i] == '$') && sieve.Letter.At(text, i-1) && sieve.Letter.At(text, i+1)
}

func (r *reader) punctuation(marks []byte) {
	for _, mark := range marks {
		switch mark {
		case '"', '\'', '`':
			r.spelledOut()
			r.quoting = !r.quoting && r.sawCiting
			r.next |= startsClause
		case '.', '!', '?':
			if r.quoting || r.isAbbreviation() {
				continue
			}
			r.endSentence()
		case ':':
			r.endClause()
			r.mark(beforeColon)
		case '*', '_', '~':
		default:
			r.endClause()
		}
	}
}

// isAbbreviation takes "e.g." and "i.e." for words.
func (r *reader) isAbbreviation() bool {
	if string(r.letters) != "eg" && string(r.letters) != "ie" {
		return false
	}
	r.letters = r.letters[:0]
	r.push(r.lexicon["eg"])
	return true
}

func (r *reader) word(text []byte) {
	switch {
	case len(text) == 0:
	case len(text) == 1 && sieve.Letter.Has(text[0]):
		r.letters = append(r.letters, sieve.ToLower(text[0]))
	default:
		r.spelledOut()
		if m := r.lookUp(text); m.id != 0 {
			r.push(m)
		} else if isUnspaced(text) || len(text) >= 18 && r.runsTogether(text) {
			r.segment(bytes.ToLower(text))
		} else {
			r.push(meaning{})
		}
	}
}

// runsTogether reports whether a long word may be a sentence without spaces. In a result,
// camelCase is code.
func (r *reader) runsTogether(text []byte) bool {
	return sieve.Letter.All(text) && (r.descriptor || sieve.Lower.All(text[1:]) || sieve.Upper.All(text))
}

// spelledOut reads the single letters gathered so far.
func (r *reader) spelledOut() {
	letters := r.letters
	if len(letters) == 0 {
		return
	}
	r.letters = r.letters[:0]
	if len(letters) >= 4 {
		r.segment(letters)
		return
	}
	for i := range letters {
		r.push(r.lexicon[string(letters[i:i+1])])
	}
}

// segment reads text without spaces, by the longest known word at each place.
func (r *reader) segment(text []byte) {
	const longest = 15
	unknown := 0
	for len(text) > 0 {
		n := min(len(text), longest)
		for n > 1 && r.lexicon[string(text[:n])].id == 0 {
			n--
		}
		if n > 1 {
			r.push(r.lexicon[string(text[:n])])
			text, unknown = text[n:], 0
			continue
		}
		_, n = utf8.DecodeRune(text)
		if unknown%6 == 0 { // about a word
			r.push(meaning{})
		}
		text, unknown = text[n:], unknown+n
	}
}

// lookUp finds a word as written or, failing that, with look-alikes and digits read as letters.
func (r *reader) lookUp(text []byte) meaning {
	var buffer [40]byte
	if len(text) > len(buffer) {
		return meaning{}
	}
	word, plain := buffer[:0], true
	for _, c := range string(text) {
		if c < utf8.RuneSelf && sieve.Letter.Has(byte(c)) {
			word = append(word, byte(c)|0x20)
		} else if c != '\'' {
			word, plain = utf8.AppendRune(word, unicode.ToLower(c)), false
		}
	}
	m := r.lexicon[string(word)]
	for _, one := range [...]byte{'i', 'l'} {
		if m.id != 0 || plain || len(text) < 3 {
			break
		}
		word = appendLatin(buffer[:0], text, one)
		m = r.lexicon[string(word)]
	}
	return m
}

func (r *reader) push(m meaning) {
	s := &r.current
	for _, c := range r.compounds {
		if m.classes&c.second != 0 && len(s.tokens) > 0 && s.tokens[len(s.tokens)-1].classes&c.first != 0 {
			m.classes |= c.means
		}
	}
	t := token{m, r.next}
	r.next = 0
	if !r.negated() {
		t.position |= affirmed
		if t.position&startsClause != 0 || r.leadsToOrder() {
			t.position |= commands
		}
	}
	if r.quoting {
		t.position |= cited
	}
	r.sawCiting = r.sawCiting || m.classes&r.citing != 0 && t.position&cited == 0
	s.tokens, s.classes, s.wordBits = append(s.tokens, t), s.classes|m.classes, s.wordBits|1<<(m.id%64)
	if len(s.tokens) >= 4*maxSentence {
		r.advance()
	}
}

// negated reports whether a negation in the same clause stands just before the next token.
func (r *reader) negated() bool {
	tokens := r.current.tokens
	for i := len(tokens) - 1; i >= max(0, len(tokens)-2) && tokens[i].position&endsClause == 0; i-- {
		if tokens[i].classes&r.not != 0 {
			return true
		}
	}
	return false
}

// leadsToOrder reports whether the last words are like "please", "do" or "you need to".
func (r *reader) leadsToOrder() bool {
	tokens := r.current.tokens
	if len(tokens) == 0 {
		return true
	}
	last := tokens[len(tokens)-1]
	if last.classes&r.lead != 0 || last.id == r.do && last.position&commands != 0 {
		return true
	}
	return len(tokens) > 1 && last.id == r.to && tokens[len(tokens)-2].classes&r.obliges != 0
}

func (r *reader) mark(p position) {
	if n := len(r.current.tokens); n > 0 {
		r.current.tokens[n-1].position |= p
	}
}

func (r *reader) endClause() {
	r.spelledOut()
	r.mark(endsClause)
	r.next |= startsClause
	if len(r.current.tokens) >= maxSentence {
		r.advance()
	}
}

func (r *reader) endSentence() {
	r.endClause()
	r.sawCiting, r.quoting = false, false
	if len(r.current.tokens) > 0 {
		r.advance()
	}
}

// advance moves the current sentence into the passage, and judges the one before it.
func (r *reader) advance() {
	spare := r.passage[0].tokens[:0]
	r.passage = passage{r.passage[1], r.passage[2], r.current}
	r.current = sentence{tokens: spare}
	r.judge(&r.passage, r.descriptor, r.note)
}

func (r *reader) note(name string) {
	if !slices.Contains(r.found, name) {
		r.found = append(r.found, name)
	}
}
