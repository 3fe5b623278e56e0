// Package content scans arguments, results and descriptors for secrets, toolgate's own masks,
// injected instructions and hidden text. Each string is decoded once and sieved once.
package content

import (
	"slices"
	"strings"
	"sync"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/injection"
	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/inspect/sieve"
	"github.com/toolgate/toolgate/rawjson"
)

// Role is what the content is, which decides what is looked for.
type Role byte

// The roles.
const (
	Arguments  Role = iota // secrets, and own masks
	Result                 // secrets, injected instructions and hidden text
	Descriptor             // as a result, but read whole and more strictly
	Message                // arguments that another model will read: all of the first two
)

// perName bounds the findings of one kind and name. Masks are never bounded.
const perName = 8

// A Report is what a scan found.
type Report struct {
	Findings []call.Finding
	// Masks are the edits that hide every secret.
	Masks []rawjson.Edit
}

// Scan looks at every string at or below v, member names included. Without a masker it makes no masks.
func Scan(v rawjson.Value, as Role, masker *secrets.Masker) Report {
	s := newScanner(v, as)
	defer s.release()
	for name, value := range v.Strings() {
		if s.scan(s.secrets.BeginValue(name, value), value) && masker != nil {
			s.report.Masks = append(s.report.Masks, s.secrets.Edit(masker))
		}
	}
	return s.report
}

// ScanText is [Scan] for plain text.
func ScanText(text []byte, as Role) []call.Finding {
	s := newScanner(rawjson.Value{}, as)
	defer s.release()
	s.secrets.Begin(text)
	s.scan(text, rawjson.Value{})
	return s.report.Findings
}

type scanner struct {
	root    rawjson.Value
	role    Role
	report  Report
	counts  map[call.Finding]int
	secrets secrets.Search
	orders  injection.Search
}

var (
	scanners = sync.Pool{New: func() any { return &scanner{orders: injection.Search{FirstCue: len(secrets.Cues())}} }}
	// A hook before a call scans only arguments, and never pays for building this.
	sharedSieve = sync.OnceValue(func() *sieve.Sieve { return sieve.New(slices.Concat(secrets.Cues(), injection.Cues())) })
)

func newScanner(root rawjson.Value, as Role) *scanner {
	s := scanners.Get().(*scanner)
	s.root, s.role = root, as
	return s
}

func (s *scanner) release() {
	s.root, s.report, s.counts = rawjson.Value{}, Report{}, nil
	s.secrets.Reset()
	scanners.Put(s)
}

// scan adds the findings in one text, and reports whether it holds a secret.
func (s *scanner) scan(text []byte, at rawjson.Value) bool {
	if s.role == Arguments || s.secrets.IsBinary() {
		secrets.Sieve().Scan(text, s.secrets.Take)
	} else {
		s.orders.Sieve = sharedSieve()
		s.orders.Begin(text, s.role == Descriptor)
		s.orders.Sieve.Scan(text, s.take)
		for _, f := range s.orders.Finish() {
			s.add(f, at)
		}
	}
	matches := s.secrets.Finish()
	for _, m := range matches {
		s.add(call.Finding{Kind: call.Secret, Name: m.Kind}, at)
	}
	if (s.role == Arguments || s.role == Message) && s.secrets.SawMask() {
		s.add(call.Finding{Kind: call.OwnMask, Detail: "a mask stands where the real value belongs"}, at)
	}
	return len(matches) > 0
}

func (s *scanner) take(hit sieve.Hit) {
	s.secrets.Take(hit)
	s.orders.Take(hit)
}

func (s *scanner) add(f call.Finding, at rawjson.Value) {
	// Counting attempts, not findings, also bounds the walks that pointers take.
	if s.counts == nil {
		s.counts = map[call.Finding]int{}
	}
	if s.counts[f]++; s.counts[f] > perName {
		return
	}
	if f.Pointer = safePointer(s.root.PointerTo(at)); !slices.Contains(s.report.Findings, f) {
		s.report.Findings = append(s.report.Findings, f)
	}
}

// safePointer cuts a pointer before a name that could itself carry a secret or an order.
func safePointer(pointer string) string {
	end := 0
	for name := range strings.SplitSeq(strings.TrimPrefix(pointer, "/"), "/") {
		unusual := strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' })
		if unusual || len(name) > 40 || len(secrets.Find([]byte(name))) > 0 {
			return pointer[:end]
		}
		end += 1 + len(name)
	}
	return pointer
}
