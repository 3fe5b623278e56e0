package policy

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"sync/atomic"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// A Layer is one checked policy file. It is safe for concurrent use.
type Layer struct {
	Authority call.Authority
	// Path and Digest are empty for a user who has no policy file.
	Path, Digest string
	// Serial numbers the versions of an organisation's policy.
	Serial int64
	// Warnings are what [Parse] found valid, yet unlikely to be meant.
	Warnings Problems

	settings
	settingsJSON []byte
	index        index
	// rulesJSON holds the rules one after another, and ends, in 4-byte words, where each stops.
	// A rule is read from there when the index first points to it.
	rulesJSON, ends []byte
	rules           []atomic.Pointer[rule]
}

// Status describes the layer.
func (l *Layer) Status() LayerStatus {
	return LayerStatus{
		Authority: l.Authority, Path: l.Path, Digest: l.Digest, Serial: l.Serial,
		Rules: len(l.rules), Builtin: l.builtin, Observe: l.observe,
	}
}

func (l *Layer) setRules(rules []*rule, entries []rawjson.Value) {
	l.rules = make([]atomic.Pointer[rule], len(rules))
	for i, entry := range entries {
		l.rules[i].Store(rules[i])
		l.rulesJSON = append(l.rulesJSON, entry.Raw()...)
		l.ends = binary.LittleEndian.AppendUint32(l.ends, uint32(len(l.rulesJSON)))
	}
}

func (l *Layer) rule(number uint32) *rule {
	if known := l.rules[number].Load(); known != nil {
		return known
	}
	var start uint32
	if number > 0 {
		start = binary.LittleEndian.Uint32(l.ends[4*number-4:])
	}
	var r reader
	entry, _ := rawjson.Parse(l.rulesJSON[start:binary.LittleEndian.Uint32(l.ends[4*number:])]) // the reader refuses an absent value
	read := r.rule(entry)
	if err := r.err(); err != nil {
		read = &rule{
			id: read.id, stage: read.stage, match: matches{nil}, decision: call.Deny,
			reason: "Another version of toolgate accepted this rule, and this one cannot read it: " + err.Error(),
			advice: "Upgrade toolgate and restart this agent.",
		}
	}
	l.rules[number].Store(read)
	return read
}

// compactFormat starts a layer's compact form. Change it when the layout or the index changes.
const compactFormat = "toolgate policy 1\n"

// compact returns a form that [expand] loads without YAML or CEL, and without reading any rule.
func (l *Layer) compact() []byte {
	out := []byte(compactFormat + string(l.Authority) + l.Digest)
	var lengths []byte
	for _, stage := range l.index.lengths {
		for _, word := range stage {
			lengths = binary.LittleEndian.AppendUint64(lengths, word)
		}
	}
	for _, section := range [][]byte{lengths, l.index.entries, l.settingsJSON, l.ends, l.rulesJSON} {
		out = append(binary.LittleEndian.AppendUint32(out, uint32(len(section))), section...)
	}
	return binary.LittleEndian.AppendUint32(out, crc32.ChecksumIEEE(out))
}

// expand returns nil unless data is the intact compact form of the text with that digest.
func expand(data []byte, authority call.Authority, path, digest string) *Layer {
	rest, ok := bytes.CutPrefix(data, []byte(compactFormat+string(authority)+digest))
	if end := len(data) - 4; !ok || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return nil
	}
	l := &Layer{Authority: authority, Path: path, Digest: digest}
	var lengths []byte
	for _, section := range []*[]byte{&lengths, &l.index.entries, &l.settingsJSON, &l.ends, &l.rulesJSON} {
		if len(rest) < 4 || int64(binary.LittleEndian.Uint32(rest)) > int64(len(rest)-4) {
			return nil
		}
		end := 4 + binary.LittleEndian.Uint32(rest)
		*section, rest = rest[4:end], rest[end:]
	}
	var r reader
	file, _ := rawjson.Parse(l.settingsJSON) // the reader refuses an absent value
	l.settings = r.settings(file, authority)
	if r.err() != nil || len(lengths) != 8*len(l.index.lengths)*len(l.index.lengths[0]) {
		return nil
	}
	for stage := range l.index.lengths {
		for k := range l.index.lengths[stage] {
			l.index.lengths[stage][k], lengths = binary.LittleEndian.Uint64(lengths), lengths[8:]
		}
	}
	l.rules = make([]atomic.Pointer[rule], len(l.ends)/4)
	return l
}
