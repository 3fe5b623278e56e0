package a2a

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/paths"
	"github.com/toolgate/toolgate/rawjson"
)

// A part is a piece of a message or an artifact, in any dialect.
type part struct {
	text, data, raw, url rawjson.Value
	mediaType            string
}

// partsOf returns the parts of a message or an artifact. The REST of 0.3 calls a message's "content".
func partsOf(holder rawjson.Value) rawjson.Value {
	if parts := field(holder, "parts"); parts.Exists() {
		return parts
	}
	return holder.Get("content")
}

func readPart(v rawjson.Value) part {
	p := part{text: field(v, "text"), data: v.Get("data"), raw: field(v, "raw"), url: field(v, "url"), mediaType: v.Get("mediaType").Text()}
	if file := field(v, "file"); isSet(file) {
		p.raw, p.url = cmp.Or(field(file, "bytes"), field(file, "fileWithBytes")), cmp.Or(field(file, "uri"), field(file, "fileWithUri"))
		p.mediaType = cmp.Or(file.Get("mimeType").Text(), p.mediaType)
	}
	return p
}

// kind returns the part's type and media type, as rules see them.
func (p *part) kind() (partType, mediaType string) {
	stated, _, _ := strings.Cut(strings.ToLower(p.mediaType), ";")
	switch stated = strings.TrimSpace(stated); {
	case isSet(p.url):
		return "url", cmp.Or(stated, "application/octet-stream")
	case isSet(p.raw):
		return "raw", cmp.Or(stated, "application/octet-stream")
	case isSet(p.text):
		return "text", cmp.Or(stated, "text/plain")
	}
	return "data", cmp.Or(stated, "application/json")
}

func checkPart(v rawjson.Value) error {
	file := v.Get("file")
	err := cmp.Or(
		checkSpelling(v, "kind", "text", "data", "raw", "url", "file", "mediaType"), checkTexts(v, "text", "raw", "url", "mediaType"),
		checkSpelling(file, "bytes", "uri", "fileWithBytes", "fileWithUri", "mimeType"), checkTexts(file, "bytes", "uri", "fileWithBytes", "fileWithUri", "mimeType"))
	contents := 0
	for _, content := range []rawjson.Value{
		v.Get("text"), v.Get("data"), v.Get("raw"), v.Get("url"), file.Get("bytes"), file.Get("uri"), file.Get("fileWithBytes"), file.Get("fileWithUri"),
	} {
		if content.Exists() {
			contents++
		}
	}
	if err == nil && (contents > 1 || isSet(file) && (v.Get("raw").Exists() || v.Get("url").Exists())) {
		return faultParams.because("a part holds one kind of content, and this one holds several")
	}
	return err
}

// decodeBytes reads base64 as Protobuf does: in either alphabet, padded or not.
func decodeBytes(text string) ([]byte, error) {
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	return encoding.DecodeString(strings.TrimRight(text, "=\r\n"))
}

// addressAction returns what following a part's address does. A data: URL holds its content, and leads nowhere.
func addressAction(address, from string) (a call.Action, leads bool) {
	address = strings.TrimSpace(address)
	scheme, _, hasScheme := strings.Cut(address, ":")
	switch {
	case address == "" || hasScheme && strings.EqualFold(scheme, "data"):
		return a, false
	case paths.IsFileURL(address) || !hasScheme || len(scheme) == 1:
		return call.Action{Capability: call.FilesystemRead, Resource: address, From: from, Traits: []call.Trait{call.SentOut}}, true
	}
	return call.Action{Capability: call.NetworkEgress, Resource: address, From: from}, true
}
