package sieve

// A Class is a set of ASCII bytes.
type Class uint8

// The classes.
const (
	Digit Class = 1 << iota
	upperHex
	upperRest
	lowerHex
	lowerRest
	Dash      // - and _
	PlusSlash // + and /
	Dot       // . and ~

	Upper  = upperHex | upperRest
	Lower  = lowerHex | lowerRest
	Letter = Upper | Lower
	Alnum  = Letter | Digit
	Hex    = Digit | upperHex | lowerHex
	Word   = Alnum | Dash
	Base64 = Alnum | PlusSlash
	Token  = Word | PlusSlash | Dot
)

// The compiler lays this table out; it costs nothing at start-up.
var classes = [256]Class{
	'+': PlusSlash, '/': PlusSlash, '-': Dash, '_': Dash, '.': Dot, '~': Dot,
	'0': Digit, Digit, Digit, Digit, Digit, Digit, Digit, Digit, Digit, Digit,
	'A': upperHex, upperHex, upperHex, upperHex, upperHex, upperHex,
	upperRest, upperRest, upperRest, upperRest, upperRest, upperRest, upperRest, upperRest, upperRest, upperRest,
	upperRest, upperRest, upperRest, upperRest, upperRest, upperRest, upperRest, upperRest, upperRest, upperRest,
	'a': lowerHex, lowerHex, lowerHex, lowerHex, lowerHex, lowerHex,
	lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest,
	lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest,
}

// Has reports whether the byte is in the class.
func (c Class) Has(b byte) bool { return classes[b]&c != 0 }

// At reports whether text has a byte of the class at i, which may lie outside the text.
func (c Class) At(text []byte, i int) bool { return uint(i) < uint(len(text)) && c.Has(text[i]) }

// End returns the end of the class's bytes that start at i.
func (c Class) End(text []byte, i int) int {
	for i < len(text) && c.Has(text[i]) {
		i++
	}
	return i
}

// Start returns the start of the class's bytes that end at i.
func (c Class) Start(text []byte, i int) int {
	for i > 0 && c.Has(text[i-1]) {
		i--
	}
	return i
}

// All reports whether every byte of text is in the class.
func (c Class) All(text []byte) bool { return c.End(text, 0) == len(text) }

// Count returns how many bytes of text are in the class.
func (c Class) Count(text []byte) (n int) {
	for _, b := range text {
		if c.Has(b) {
			n++
		}
	}
	return n
}

// ToLower returns an ASCII letter in lower case, and any other byte as it is.
func ToLower(b byte) byte {
	if Upper.Has(b) {
		return b | 0x20
	}
	return b
}

// HasPrefix reports whether text starts with the lower-case prefix, in either case.
func HasPrefix(text []byte, prefix string) bool {
	if len(text) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if ToLower(text[i]) != prefix[i] {
			return false
		}
	}
	return true
}

// HasSuffix reports whether text ends with the lower-case suffix, in either case.
func HasSuffix(text []byte, suffix string) bool {
	return len(text) >= len(suffix) && HasPrefix(text[len(text)-len(suffix):], suffix)
}

// Contains reports whether text holds one of the lower-case parts, in either case.
func Contains(text []byte, parts ...string) bool {
	for _, part := range parts {
		first := part[0] | 0x20
		for i := 0; i+len(part) <= len(text); i++ {
			if text[i]|0x20 == first && HasPrefix(text[i:], part) {
				return true
			}
		}
	}
	return false
}
