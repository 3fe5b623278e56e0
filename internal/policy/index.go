package policy

import (
	"encoding/binary"
	"slices"
	"sort"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/toolgate/toolgate/call"
)

// An index finds the few rules that might match a subject, without reading the others.
// Each alternative of a rule is filed under the literal text of its most telling test.
type index struct {
	// lengths has, for each stage and key, bit n set if some rule is filed under a text of n bytes.
	lengths [OnDescriptor + 1][keyCount + 1]uint64
	// entries holds sorted 8-byte words: a hash of the stage, key and text, then a rule's number.
	entries []byte
}

const (
	// keyNone files the rules that must be tried on everything.
	keyNone = keyCount
	// deepPaths files the rules that a recursive action can meet from a folder above them.
	deepPaths  = "/"
	longestKey = 63
)

// A filing is a text that every matching subject has: at the start of its name, or of one
// segment of its path or host.
type filing struct {
	key  key
	text string
}

func buildIndex(rules []*rule) (x index) {
	type place struct {
		stage Stage
		filing
	}
	demand := map[place]int{}
	for _, r := range rules {
		for _, t := range slices.Concat(r.match...) {
			for _, f := range t.filings() {
				demand[place{r.stage, f}]++
			}
		}
	}
	var words []uint64
	for number, r := range rules {
		for _, m := range r.match {
			for _, f := range m.bestFilings(func(f filing) int { return demand[place{r.stage, f}] }) {
				hash := seed(r.stage, f.key)
				text := f.text[:min(len(f.text), longestKey)]
				for i := range len(text) {
					hash = mix(hash, text[i])
				}
				x.lengths[r.stage][f.key] |= 1 << len(text)
				words = append(words, uint64(hash)<<32|uint64(number))
			}
		}
	}
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		x.entries = binary.BigEndian.AppendUint64(x.entries, word)
	}
	return x
}

// bestFilings picks the test that the fewest other rules share, and ordinary calls least often pass.
func (m match) bestFilings(demand func(filing) int) []filing {
	best, lowest := []filing{{key: keyNone}}, 0
	for _, t := range m {
		filings, cost := t.filings(), 0
		for _, f := range filings {
			if f.text != deepPaths {
				cost = max(cost, demand(f))
			}
		}
		if t.key == keyCapability || t.key == keyHarness || t.key == keyCaller {
			cost += 100
		}
		if len(filings) > 0 && (best[0].key == keyNone || cost < lowest) {
			best, lowest = filings, cost
		}
	}
	return best
}

// filings returns one filing for each pattern, or none if any pattern has no literal text.
func (t test) filings() (all []filing) {
	k, patterns := t.key, t.patterns
	if k == keyAllTraits {
		k, patterns = keyTrait, patterns[:1]
	}
	for _, pattern := range patterns {
		var text string
		switch k {
		case keyHarness, keyCaller, keyServer, keySource, keyTool, keyOperation, keyCapability, keyProgram, keyResource, keyTrait:
			text = literalStart(pattern)
		case keyFinding:
			text, _, _ = strings.Cut(pattern, ":")
		case keyHost:
			text = firstLiteral(strings.Split(pattern, "."))
		case keyPath:
			segments := strings.Split(strings.TrimPrefix(strings.TrimPrefix(norm.NFC.String(pattern), "~/"), "./"), "/")
			slices.Reverse(segments)
			text = firstLiteral(segments)
			all = append(all, filing{k, deepPaths})
		}
		if text == "" {
			return nil
		}
		all = append(all, filing{k, text})
	}
	return all
}

// literalStart stops at a wildcard, and at a letter whose other case the hash would not fold.
func literalStart(pattern string) string {
	if end := strings.IndexFunc(pattern, func(r rune) bool { return r > 0x7f || strings.ContainsRune(wildcards, r) }); end >= 0 {
		return pattern[:end]
	}
	return pattern
}

func firstLiteral(segments []string) string {
	if slices.ContainsFunc(segments, func(s string) bool { return strings.ContainsAny(s, "{[") }) {
		return "" // a separator may lie inside the brackets
	}
	for _, segment := range segments {
		if text := literalStart(segment); text != "" {
			return text
		}
	}
	return ""
}

func seed(stage Stage, k key) uint32 { return 2166136261 + uint32(stage)<<16 + uint32(k)<<8 }

// mix is a step of FNV-1a that ignores ASCII case.
func mix(hash uint32, b byte) uint32 { return (hash ^ uint32(b|0x20)) * 16777619 }

// candidates appends the numbers of the rules that might match, each once.
func (x *index) candidates(found []uint32, s subject) []uint32 {
	lengths := &x.lengths[s.Stage]
	probe := func(k key, text string) {
		for hash, n, rest := seed(s.Stage, k), 0, lengths[k]; rest != 0; hash, n, rest = mix(hash, text[n]), n+1, rest>>1 {
			if rest&1 != 0 {
				found = x.filedUnder(found, hash)
			}
			if n == len(text) {
				return
			}
		}
	}
	probe(keyNone, "")
	for _, k := range [...]key{keyHarness, keyCaller, keyServer, keySource, keyTool, keyOperation, keyCapability, keyProgram, keyResource} {
		if lengths[k] != 0 {
			probe(k, s.name(k))
		}
	}
	for _, trait := range s.action.Traits {
		probe(keyTrait, string(trait))
	}
	for i := range s.Findings {
		if i == 0 || s.Findings[i].Kind != s.Findings[i-1].Kind {
			probe(keyFinding, string(s.Findings[i].Kind))
		}
	}
	if lengths[keyHost] != 0 {
		for label := range strings.SplitSeq(s.name(keyHost), ".") {
			probe(keyHost, label)
		}
	}
	if lengths[keyPath] != 0 && hasPath(s.action) {
		for _, path := range [...]string{s.action.Resource, s.action.Link} {
			for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
				probe(keyPath, segment)
			}
		}
		if s.action.Has(call.Recursive) {
			probe(keyPath, deepPaths)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func (x *index) filedUnder(found []uint32, hash uint32) []uint32 {
	count := len(x.entries) / 8
	hashAt := func(i int) uint32 { return binary.BigEndian.Uint32(x.entries[8*i:]) }
	for i := sort.Search(count, func(i int) bool { return hashAt(i) >= hash }); i < count && hashAt(i) == hash; i++ {
		found = append(found, binary.BigEndian.Uint32(x.entries[8*i+4:]))
	}
	return found
}
