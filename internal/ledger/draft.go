package ledger

import (
	"bytes"
	crand "crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/rawjson"
)

// Bounds on what one entry keeps, in bytes or items.
const (
	maxValue  = 4 << 10
	maxName   = 512
	maxItems  = 64
	maxStamp  = 16 << 10
	maxDetail = 4 << 20
)

// A draft is an entry being encoded. Every call makes two, so it appends by hand and is reused.
type draft struct {
	text []byte
	// split is where the head ends and the content begins.
	split int
	cut   []string
	mask  func(string) string

	salts *rand.ChaCha8
	salt  [16]byte
}

var drafts = sync.Pool{New: func() any {
	var seed [32]byte
	crand.Read(seed[:])
	return &draft{salts: rand.NewChaCha8(seed), text: make([]byte, 0, 2<<10)}
}}

// Every head begins with its time and type, at fixed places. The appender fills in the time.
const (
	timeKey    = `,"time":"`
	timeLayout = "2006-01-02T15:04:05.000000Z"
	typeKey    = `","type":"`
)

func newDraft(entryType string, mask func(string) string) *draft {
	d := drafts.Get().(*draft)
	d.text = append(d.text[:0], timeKey+timeLayout+`"`...)
	d.cut, d.mask = d.cut[:0], mask
	d.name("type", entryType)
	return d
}

func (d *draft) raw(text string) { d.text = append(d.text, text...) }

// key begins a member. Only the first of a nested object has no comma before it.
func (d *draft) key(key string) {
	if d.text[len(d.text)-1] != '{' {
		d.text = append(d.text, ',')
	}
	d.text = append(append(append(d.text, '"'), key...), '"', ':')
}

func (d *draft) quote(text string) { d.text = rawjson.AppendQuote(d.text, text) }

// name writes an identifier, unless it is empty.
func (d *draft) name(key, value string) {
	if value != "" {
		d.key(key)
		d.quote(shortName(value))
	}
}

// shortName bounds an identifier, and keeps long ones that differ apart.
func shortName(name string) string {
	if len(name) <= maxName {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return prefix(name, maxName-32) + "…" + hex.EncodeToString(sum[:8])
}

// prefix returns at most n bytes, and only whole characters.
func prefix[T string | []byte](text T, n int) T {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// prose writes text that a caller or a peer may have chosen, unless it is empty.
func (d *draft) prose(key, value string) {
	if value != "" {
		d.key(key)
		d.quote(d.bounded(key, value))
	}
}

// bounded masks before it cuts, since half a secret would not be recognised.
func (d *draft) bounded(key, text string) string {
	const longestSecret = 32 << 10
	masked := d.mask(prefix(text, maxValue+longestSecret))
	if len(masked) <= maxValue && len(text) <= maxValue+longestSecret {
		return masked
	}
	d.noteCut(key)
	return prefix(masked, maxValue) + "…"
}

func (d *draft) noteCut(key string) {
	if !slices.Contains(d.cut, key) {
		d.cut = append(d.cut, key)
	}
}

// list writes an array, unless it is empty. It stops at a bound on its items and its size.
func list[T any](d *draft, key string, items []T, write func(*T)) {
	if len(items) == 0 {
		return
	}
	d.key(key)
	d.raw("[")
	for i, start := 0, len(d.text); i < len(items); i++ {
		if i == maxItems || len(d.text)-start > 4*maxValue {
			d.noteCut(key)
			break
		} else if i > 0 {
			d.raw(",")
		}
		write(&items[i])
	}
	d.raw("]")
}

func names[T ~string](d *draft, key string, items []T) {
	list(d, key, items, func(item *T) { d.quote(shortName(string(*item))) })
}

// value writes JSON on one line, or its [Digest] if it is over the limit.
func (d *draft) value(key string, value []byte, limit int) {
	if len(value) == 0 {
		return
	}
	if len(value) > limit {
		d.noteCut(key)
		d.digest(key, value, prefix(value, maxValue/4))
		return
	}
	d.key(key)
	if !utf8.Valid(value) {
		value = bytes.ToValidUTF8(value, []byte("\ufffd"))
	}
	if bytes.IndexByte(value, '\n') >= 0 || bytes.IndexByte(value, '\r') >= 0 {
		d.raw(strings.NewReplacer("\n", "", "\r", "").Replace(string(value))) // JSON has these only between tokens
	} else {
		d.text = append(d.text, value...)
	}
}

func (d *draft) digest(key string, whole, head []byte) {
	d.key(key)
	d.raw("{")
	if head != nil {
		d.key("head")
		d.text = rawjson.AppendQuote(d.text, head)
	}
	d.key("length")
	d.text = strconv.AppendInt(d.text, int64(len(whole)), 10)
	sum := sha256.Sum256(whole)
	d.raw(`,"sha256":"`)
	d.text = hex.AppendEncode(d.text, sum[:])
	d.raw(`"}`)
}

// marshal writes a member that is rare enough for reflection. One over the limit is left out.
func (d *draft) marshal(key string, value any) {
	data, err := marshal(value)
	if err != nil || len(data) > maxStamp {
		d.noteCut(key)
		return
	}
	d.value(key, data, maxStamp)
}

func marshal(value any) ([]byte, error) {
	return json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
}

// beginContent ends the head. The salt keeps erased content from being guessed from its digest.
func (d *draft) beginContent() {
	d.split = len(d.text)
	_, _ = d.salts.Read(d.salt[:])
	d.raw(`,"salt":"`)
	d.text = base64.RawURLEncoding.AppendEncode(d.text, d.salt[:])
	d.raw(`"`)
}

func (d *draft) finish() (head, content []byte) {
	names(d, "cut", d.cut)
	d.raw("}")
	return d.text[:d.split], d.text[d.split:]
}

func (d *draft) release() {
	if cap(d.text) <= 64<<10 {
		drafts.Put(d)
	}
}

// maskedJSON makes a string of JSON whose structure did not survive masking.
func maskedJSON(masked string) []byte {
	if jsontext.Value(masked).IsValid() {
		return []byte(masked)
	}
	return rawjson.AppendQuote(nil, masked)
}
