package secrets

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	"github.com/toolgate/toolgate/internal/inspect/sieve"
	"github.com/toolgate/toolgate/rawjson"
)

// A mask is [REDACTED:kind:fingerprint]. The fingerprint's last digits are a checksum of what
// stands before them, so that an example in a document is not taken for a real mask.
const (
	maskOpening    = "[REDACTED:"
	keyedDigits    = 8
	checksumDigits = 4
)

// A Masker hides secrets. Under one key, one secret always gets the same mask.
// It is safe for concurrent use. A nil Masker has the empty key.
type Masker struct{ key []byte }

// NewMasker returns a Masker whose fingerprints cannot be tested against guesses without the key.
func NewMasker(key []byte) *Masker { return &Masker{bytes.Clone(key)} }

// Text returns text with every secret masked.
func (m *Masker) Text(text string) string {
	data := []byte(text)
	matches := Find(data)
	if len(matches) == 0 {
		return text
	}
	return string(m.masked(data, matches))
}

// Hide masks a message where the installation's key is not at hand. Its fingerprints match nothing.
func Hide(message string) string { return NewMasker([]byte(rand.Text())).Text(message) }

// JSON returns the edits that mask every secret at or below v.
func (m *Masker) JSON(v rawjson.Value) (edits []rawjson.Edit) {
	var s Search
	for name, value := range v.Strings() {
		s.BeginValue(name, value)
		if len(s.alone()) > 0 {
			edits = append(edits, s.Edit(m))
		}
	}
	return edits
}

// Mask returns the mask of one secret that was found in text.
func (m *Masker) Mask(text []byte, found Match) []byte {
	return m.appendMask(nil, found.Kind, text[found.Start:found.End])
}

func (m *Masker) masked(text []byte, matches []Match) []byte {
	out, from := make([]byte, 0, len(text)+64), 0
	for _, match := range matches {
		out = m.appendMask(append(out, text[from:match.Start]...), match.Kind, text[match.Start:match.End])
		from = match.End
	}
	return append(out, text[from:]...)
}

func (m *Masker) appendMask(out []byte, kind string, secret []byte) []byte {
	// A copy inside nested JSON has more escapes, and must get the same fingerprint.
	for i := 0; i <= maxDepth && bytes.IndexByte(secret, '\\') >= 0; i++ {
		secret = unescape(secret)
	}
	var key []byte
	if m != nil {
		key = m.key
	}
	mac := hmac.New(sha256.New, key)
	mac.Write(secret)
	start := len(out)
	out = fmt.Appendf(out, "%s%s:%x", maskOpening, kind, mac.Sum(nil)[:keyedDigits/2])
	return append(append(out, checksum(out[start:])...), ']')
}

func checksum(text []byte) string {
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:checksumDigits/2])
}

// maskLength returns the length of the mask that text starts with, or 0.
func maskLength(text []byte) int {
	colon := word.End(text, len(maskOpening))
	end := colon + 1 + keyedDigits + checksumDigits
	if end >= len(text) || text[end] != ']' || !sieve.Hex.All(text[colon+1:end]) {
		return 0
	}
	if string(text[end-checksumDigits:end]) != checksum(text[:end-checksumDigits]) {
		return 0
	}
	return end + 1
}
