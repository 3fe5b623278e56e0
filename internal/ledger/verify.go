package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/store"
)

// VerifyOptions say what to check beyond the chains themselves.
type VerifyOptions struct {
	// Checkpoints were kept elsewhere. All that they vouch for must still be there, or pruned.
	Checkpoints []*Checkpoint
	// Key is the public key that must have signed them. Empty means the store's own, or for an
	// export the one that signed it.
	Key string
	// Check is given each approval that has not been erased. Its error is a problem of that entry.
	Check func(*Entry) error
}

// A Report is the result of a verification.
type Report struct {
	OK      bool   `json:"ok"`
	Entries uint64 `json:"entries"`
	Streams int    `json:"streams"`
	// Redacted counts the entries whose content was erased, and Pruned those that were removed.
	Redacted uint64 `json:"redacted"`
	Pruned   uint64 `json:"pruned"`
	// Approvals counts the entries that passed [VerifyOptions.Check].
	Approvals int `json:"approvals"`
	// Key is the public key that checkpoints were held to.
	Key string `json:"key,omitempty"`
	// Problems holds each stream's first problem. The first bad entry comes first.
	Problems []Problem `json:"problems"`
	// Notes say what is not wrong, but limits what was proved.
	Notes []string `json:"notes,omitempty"`
}

// A Problem is one thing that is wrong with a ledger.
type Problem struct {
	// Entry is the id of the entry that is bad or missing.
	Entry string `json:"entry,omitempty"`
	// Line is the line of an export at which it showed.
	Line   uint64 `json:"line,omitzero"`
	Reason string `json:"reason"`

	seq  uint64
	time string
}

func (p Problem) String() string {
	var where []string
	if p.Entry != "" {
		where = append(where, "entry "+p.Entry)
	}
	if p.Line != 0 {
		where = append(where, fmt.Sprint("line ", p.Line))
	}
	return strings.TrimPrefix(strings.Join(where, ", ")+": "+p.Reason, ": ")
}

// Verify checks every entry in the store. An error means that it could not be read.
func (l *Ledger) Verify(ctx context.Context, options VerifyOptions) (*Report, error) {
	if options.Key == "" && len(options.Checkpoints) > 0 {
		var err error
		if _, options.Key, err = l.signingKey(); err != nil {
			return nil, err
		}
	}
	streams, err := l.Streams(ctx)
	if err != nil {
		return nil, err
	}
	report, err := l.verifyStreams(ctx, streams, options)
	if err != nil || report.OK {
		return report, err
	}
	// A prune or a redaction that ran meanwhile looks like tampering, but only once.
	now, err := l.Streams(ctx)
	if err != nil || slices.Equal(now, streams) {
		return report, err
	}
	return l.verifyStreams(ctx, now, options)
}

func (l *Ledger) verifyStreams(ctx context.Context, streams []store.Stream, options VerifyOptions) (*Report, error) {
	v := newVerifier(options, l.progress("verifying", size(streams)))
	for _, s := range streams {
		if s.Head.Seq == 0 && s.Mark.Seq == 0 {
			continue
		}
		t := v.track(s.Name)
		t.claim(s.Mark, "its writer noted")
		t.base = s.Base.Seq
		for text, err := range l.store.Read(ctx, s.Name, s.Base.Seq+1) {
			if err != nil {
				return nil, err
			}
			v.read(t, text)
		}
	}
	return v.finish(), nil
}

// A verifier checks lines as they come, in any mix of streams, in memory that does not grow.
type verifier struct {
	options  VerifyOptions
	progress *progress
	report   Report
	tracks   map[string]*track
	line     store.Line
	// number is the current line of an export.
	number uint64
	// removalDamaged says that a prune's or redaction's own entry is bad. What it accounted for
	// must then not be blamed in its place.
	removalDamaged bool
}

// A track is what is known of one stream.
type track struct {
	name  string
	chain *store.Chain
	// base is where the store says that the stream begins.
	base uint64
	// first is a first line that follows pruned ones. It is checked once the prunes are known.
	first    []byte
	lastTime []byte
	claims   []claim
	// erased is what was found erased; redacted and pruned are what entries account for.
	erased, redacted []store.Span
	pruned           []store.Link
	problem          *Problem
}

// A claim is a link that someone has vouched for.
type claim struct {
	store.Link
	by  string
	met bool
}

func (t *track) claim(link store.Link, by string) {
	if link.Seq > 0 {
		t.claims = append(t.claims, claim{Link: link, by: by})
	}
}

func newVerifier(options VerifyOptions, progress *progress) *verifier {
	v := &verifier{options: options, progress: progress, tracks: map[string]*track{}}
	for _, c := range options.Checkpoints {
		v.expect(c, "the checkpoint holds")
	}
	return v
}

func (v *verifier) expect(c *Checkpoint, by string) {
	for _, s := range c.Streams {
		v.track(s.Name).claim(s.Head, by)
	}
}

func (v *verifier) track(name string) *track {
	if v.tracks[name] == nil {
		v.tracks[name] = &track{name: name, chain: store.NewChain(name, store.Link{})}
	}
	return v.tracks[name]
}

// fail keeps a stream's earliest problem. What follows from it would only be noise.
func (v *verifier) fail(t *track, seq uint64, format string, args ...any) {
	if t.problem == nil || seq < t.problem.seq {
		t.problem = &Problem{store.ID(t.name, seq), v.number, fmt.Sprintf(format, args...), seq, string(t.lastTime)}
	}
}

func (v *verifier) read(t *track, text []byte) {
	line, expected := &v.line, max(t.chain.Seq(), t.base)+1
	v.report.Entries++
	v.progress.step()
	if !line.Parse(text) || string(line.Stream) != t.name {
		v.fail(t, expected, "it has been changed, and is no longer an entry")
		return
	}
	begins := t.chain.Seq() == 0 && line.Seq > 1
	t.lastTime = append(t.lastTime[:0], timeOf(line)...)
	switch follows := t.chain.Follow(line); {
	case begins:
		t.first = slices.Clone(text)
	case line.Seq != expected:
		v.fail(t, expected, "it is missing or out of order: %s stands in its place", store.ID(t.name, line.Seq))
	case !follows:
		v.fail(t, line.Seq, "it has been changed: its hash does not follow from the entry before")
	}
	for i := range t.claims {
		if c := &t.claims[i]; c.Seq == line.Seq {
			v.compare(t, c, string(line.Hash))
		}
	}
	if line.Erased() {
		t.erased = extend(t.erased, line.Seq)
		v.report.Redacted++
	} else if !line.Intact() {
		v.fail(t, line.Seq, "its content has been changed")
	}
	switch string(typeOf(line)) {
	case TypePrune, TypeRedact:
		v.understand(t, text)
		v.removalDamaged = v.removalDamaged || t.problem != nil && t.problem.seq == line.Seq
	case TypeApproval, TypeGap:
		v.understand(t, text)
	}
}

func (v *verifier) compare(t *track, c *claim, hash string) {
	if c.met = true; c.Hash != hash {
		v.fail(t, c.Seq, "it is not the entry that %s: the history up to it has been rewritten", c.by)
	}
}

func extend(spans []store.Span, seq uint64) []store.Span {
	if last := len(spans) - 1; last >= 0 && spans[last].To+1 >= seq && spans[last].From <= seq {
		spans[last].To = max(spans[last].To, seq)
		return spans
	}
	return append(spans, store.Span{From: seq, To: seq})
}

// understand decodes the few entries that say something about others.
func (v *verifier) understand(t *track, text []byte) {
	e, err := decode(text)
	if err != nil {
		v.fail(t, v.line.Seq, "it has been changed, and can no longer be read")
		return
	}
	for _, r := range e.Removed {
		other := v.track(r.Stream)
		other.redacted = append(other.redacted, r.Spans...)
		other.pruned = append(other.pruned, r.After, r.Through)
	}
	if e.Type == TypeGap {
		v.note("entry %s records a gap: %s", e.ID, e.Summary)
	}
	if e.Type != TypeApproval || e.Erased || v.options.Check == nil {
		return
	}
	if err := v.options.Check(e); err != nil {
		v.fail(t, v.line.Seq, "%v", err)
	} else {
		v.report.Approvals++
	}
}

func (v *verifier) note(format string, args ...any) {
	v.report.Notes = append(v.report.Notes, fmt.Sprintf(format, args...))
}

// start returns the last pruned entry of a stream, and checks that a prune accounts for it.
func (v *verifier) start(t *track) (base store.Link) {
	var first store.Line
	begins := first.Parse(t.first)
	for _, link := range t.pruned {
		if link.Seq > base.Seq && (t.chain.Seq() == 0 || begins && link.Seq < first.Seq) {
			base = link
		}
	}
	switch {
	case begins && first.Seq != base.Seq+1, t.base > base.Seq:
		v.fail(t, base.Seq+1, "it is missing, and no prune accounts for that")
	case begins && !store.NewChain(t.name, base).Follow(&first):
		v.fail(t, first.Seq, "it has been changed: its hash does not follow from the pruned entry before")
	}
	return base
}

func (v *verifier) checkClaims(t *track, base store.Link) {
	end := max(t.chain.Seq(), base.Seq)
	for i := range t.claims {
		switch c := &t.claims[i]; {
		case c.met:
		case c.Seq == base.Seq:
			v.compare(t, c, base.Hash)
		case c.Seq < base.Seq:
			v.note("entry %s, which %s, has been pruned since and cannot be compared", store.ID(t.name, c.Seq), c.by)
		case end == 0:
			v.fail(t, 1, "its whole stream is missing, of which %s %d entries", c.by, c.Seq)
		case c.Seq > end:
			v.fail(t, end+1, "it is missing: the stream has been cut short of the %d entries that %s", c.Seq, c.by)
		default:
			v.fail(t, c.Seq, "it is missing, though %s it", c.by)
		}
	}
}

func (v *verifier) checkErasures(t *track) {
	slices.SortFunc(t.redacted, func(a, b store.Span) int { return cmp.Compare(a.From, b.From) })
	accounted := t.redacted
	for _, span := range t.erased {
		for seq := span.From; seq <= span.To; {
			if len(accounted) == 0 || accounted[0].From > seq {
				v.fail(t, seq, "its content has been erased, and no redaction accounts for that")
				return
			}
			if seq = max(seq, accounted[0].To+1); accounted[0].To <= span.To {
				accounted = accounted[1:]
			}
		}
	}
}

func (v *verifier) finish() *Report {
	r := &v.report
	v.number, r.Key = 0, v.options.Key
	var problems []Problem
	for _, t := range v.tracks {
		if !v.removalDamaged {
			base := v.start(t)
			v.checkClaims(t, base)
			v.checkErasures(t)
			r.Pruned += base.Seq
		}
		if t.chain.Seq() > 0 {
			r.Streams++
		}
		if t.problem != nil {
			problems = append(problems, *t.problem)
		}
	}
	slices.SortFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Line-1, b.Line-1), strings.Compare(a.time, b.time), strings.Compare(a.Entry, b.Entry))
	})
	for _, c := range v.options.Checkpoints {
		if c.Key != r.Key && r.Key != "" {
			r.Problems = append(r.Problems, Problem{Reason: "a checkpoint was signed by another key than the one expected: " + c.Key})
		}
	}
	slices.Sort(r.Notes)
	r.Problems = append(problems, r.Problems...)
	if r.OK = len(r.Problems) == 0; r.OK {
		r.Problems = []Problem{}
	}
	return r
}
