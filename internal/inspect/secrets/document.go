package secrets

import (
	"bytes"
	"encoding/base64"
	"unicode/utf8"

	"github.com/toolgate/toolgate/internal/inspect/sieve"
	"github.com/toolgate/toolgate/rawjson"
)

// documentState is what a Search keeps from one string of a JSON document to the next.
type documentState struct {
	scratch, nameScratch []byte
	value                rawjson.Value
	// payload says that the text was decoded from base64, and must be encoded again.
	payload bool
	// label is the value of the last "name" member, which names a "value" member that follows.
	label rawjson.Value
}

// minPayload is the length from which base64 that is not text counts as binary data. Anything
// shorter may be a token that only looks like base64.
const minPayload = 512

// BeginValue starts on a JSON string, with its member's name if it has one, and returns the text
// to sieve: the content, the decoded content of a base64 payload, or nothing for binary data.
func (s *Search) BeginValue(name, value rawjson.Value) []byte {
	d := &s.document
	text, member := value.TextBytes(&d.scratch), name.TextBytes(&d.nameScratch)
	d.value, d.payload = value, false
	switch string(member) {
	case "name", "key", "Name", "Key":
		d.label = value
	case "value", "Value":
		member, d.label = d.label.TextBytes(&d.nameScratch), rawjson.Value{}
	case "data", "blob", "bytes", "raw", "content":
		text, d.payload = openPayload(text)
	}
	s.Begin(text)
	if len(text) < minPassword || len(text) > maxValue {
		return text
	}
	if p := promiseOf(member); p == header {
		s.credentials(0, true)
	} else if p != nothing && keepsPromise(member, text, p, quoted) {
		s.add(0, len(text), kindOfNamed(member, text))
	}
	return text
}

// openPayload returns what a member that may hold base64 should be searched as.
func openPayload(text []byte) (content []byte, decoded bool) {
	if sieve.StartsAsText(text) {
		if content, err := base64.StdEncoding.AppendDecode(nil, text); err == nil {
			return content, true
		}
	} else if len(text) >= minPayload && sieve.Base64.All(bytes.TrimRight(text, "=")) {
		return nil, false
	}
	return text, false
}

// IsBinary reports whether BeginValue returned a payload that only starts as text, such as a PDF.
func (s *Search) IsBinary() bool { return s.document.payload && !utf8.Valid(s.text) }

// Edit returns the edit that masks what Finish found in the string given to BeginValue.
func (s *Search) Edit(m *Masker) rawjson.Edit {
	masked := m.masked(s.text, s.matches)
	if s.document.payload {
		masked = base64.StdEncoding.AppendEncode(nil, masked)
	}
	return rawjson.Replace(s.document.value, rawjson.AppendQuote(nil, masked))
}

// Reset lets go of the last document, and keeps the buffers for the next.
func (s *Search) Reset() {
	*s = Search{document: documentState{scratch: s.document.scratch, nameScratch: s.document.nameScratch}}
}
