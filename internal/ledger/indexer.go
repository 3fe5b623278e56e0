package ledger

import (
	"bytes"
	"context"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/store/index"
	"github.com/toolgate/toolgate/rawjson"
)

// The index treats a call as one row. An outcome that shares a block with its decision lends it
// its terms, and the decision links to the outcome's row. Otherwise the decision is open and the
// outcome a stray, and both carry a link by which a query matches them.
const (
	fieldIs      = "is"
	isListed     = "listed" // every entry but an outcome
	isOpen       = "open"
	isStray      = "stray"
	fieldRule    = "rule"
	fieldStatus  = "status"
	linkedByHash = 1 << 63
)

// Labels count decisions, as "KIND VERDICT [RULE]".
const (
	labelDecision     = "decision"
	labelObserved     = "observed"
	labelRule         = "rule"
	labelObservedRule = "observed-rule"
)

// unsaved is how many entries a stream may end with that each reader indexes for itself.
const unsaved = 64

func idLink(stream string, seq uint64) uint64 {
	return (uint64(index.NewTerm("stream", stream)) + seq) | linkedByHash
}

func strayTerm(term index.Term) index.Term { return ^term }

// A view is the index as of one moment.
type view struct {
	blocks []*index.Block
	bases  map[string]uint64
}

func (v *view) close() {
	for _, b := range v.blocks {
		b.Close()
	}
}

// failed reports whether a block could not be read, and has it built again next time.
func (v *view) failed() (err error) {
	for _, b := range v.blocks {
		if b.Err() != nil {
			b.Remove()
			err = b.Err()
		}
	}
	return err
}

// view catches the index up with the ledger.
func (l *Ledger) view(ctx context.Context, cache index.Cache) (*view, error) {
	streams, err := l.Streams(ctx)
	v, progress := &view{bases: map[string]uint64{}}, l.progress("indexing", 0)
	defer progress.end()
	known := make([][]*index.Block, len(streams))
	for i, s := range streams {
		v.bases[s.Name], known[i] = s.Base.Seq, l.cachedBlocks(ctx, cache, s)
		v.blocks = append(v.blocks, known[i]...)
		progress.total += s.Head.Seq - endOf(known[i], s)
	}
	for i, s := range streams {
		if after := endOf(known[i], s); err == nil && after < s.Head.Seq {
			err = l.indexStream(ctx, s, after, progress, func(b *index.Block) {
				if v.blocks = append(v.blocks, b); b.Last < s.Head.Seq || s.Head.Seq-after >= unsaved {
					cache.Save(b)
				}
			})
		}
	}
	if err != nil {
		v.close()
		return nil, err
	}
	return v, nil
}

func endOf(blocks []*index.Block, s store.Stream) uint64 {
	if len(blocks) == 0 {
		return s.Base.Seq
	}
	return blocks[len(blocks)-1].Last
}

// cachedBlocks leaves out small blocks at the end that are worth building again as part of a
// larger one, so that a stream has few blocks however often it is read.
func (l *Ledger) cachedBlocks(ctx context.Context, cache index.Cache, s store.Stream) []*index.Block {
	blocks := cache.Blocks(s.Name, s.Base.Seq)
	for len(blocks) > 0 {
		last := blocks[len(blocks)-1]
		pending := int(s.Head.Seq) - int(last.Last)
		if pending >= 0 && (pending < unsaved || last.Len() > pending || last.Len()+pending > index.MaxRows) {
			if last.Hash() == l.hashAt(ctx, s, last.Last) {
				break
			}
			last.Remove() // the stream was restored from a backup, and has gone another way
		}
		last.Close()
		blocks = blocks[:len(blocks)-1]
	}
	return blocks
}

func (l *Ledger) hashAt(ctx context.Context, s store.Stream, seq uint64) string {
	if seq == s.Head.Seq {
		return s.Head.Hash
	}
	return store.HashAt(ctx, l.store, s.Name, seq)
}

// indexStream passes over lines that are no entries. Finding those is the job of [Ledger.Verify].
func (l *Ledger) indexStream(ctx context.Context, s store.Stream, after uint64, progress *progress, done func(*index.Block)) error {
	x := newIndexer(s.Name, after)
	var line store.Line
	for text, err := range l.store.Read(ctx, s.Name, after+1) {
		if err != nil {
			return err
		}
		if !line.Parse(text) || line.Seq <= after || line.Seq > s.Head.Seq {
			continue
		}
		at, err := time.Parse(time.RFC3339, string(timeOf(&line)))
		if err != nil {
			continue
		}
		if !x.block.Takes(line.Seq, at.UnixMicro()) {
			done(x.finish())
			x = newIndexer(s.Name, after)
		}
		x.add(&line, at.UnixMicro())
		progress.step()
		if after = line.Seq; after == s.Head.Seq {
			break
		}
	}
	if x.block.Len() > 0 {
		done(x.finish())
	}
	return nil
}

// An indexer turns entries into one block.
type indexer struct {
	block *index.Builder
	// open holds the decisions that await an outcome, and calls the latest for each call id.
	open  map[index.Row]bool
	calls map[uint64]index.Row

	hash, head, label, scratch []byte
}

func newIndexer(stream string, after uint64) *indexer {
	return &indexer{block: index.NewBuilder(stream, after), open: map[index.Row]bool{}, calls: map[uint64]index.Row{}}
}

func (x *indexer) finish() *index.Block {
	open, unknown := index.NewTerm(fieldIs, isOpen), index.NewTerm(fieldStatus, call.Lost)
	for row := range x.open {
		x.block.Post(open, row)
		x.block.Post(unknown, row)
	}
	return x.block.Finish(x.hash)
}

// facts are the members of a head that need more than a term.
type facts struct {
	ref, verdict, observed, status, rules, observedRules, session, callID rawjson.Value
}

func (x *indexer) add(line *store.Line, at int64) {
	row, entryType := x.block.Add(line.Seq, at), string(typeOf(line))
	x.hash = append(x.hash[:0], line.Hash...)
	x.head = append(append(append(x.head[:0], '{'), line.Head[1:]...), '}')
	head, _ := rawjson.Parse(x.head)
	var f facts
	for name, value := range head.Members() {
		field := name.TextBytes(&x.scratch)
		if f.note(string(field), value) && (entryType != TypeOutcome || string(field) == "type") {
			x.block.Post(index.NewTerm(string(field), value.TextBytes(&x.scratch)), row)
		}
	}
	if entryType == TypeOutcome {
		x.addOutcome(row, &f, line.Content)
		return
	}
	x.block.Post(index.NewTerm(fieldIs, isListed), row)
	if entryType != TypeDecision {
		return
	}
	x.count(row, labelDecision, f.verdict, rawjson.Value{})
	x.addRules(&f, row, func(term index.Term) { x.block.Post(term, row) })
	if neverRan(call.Verdict(f.verdict.Text()), f.ref.Exists()) {
		x.block.Post(index.NewTerm(fieldStatus, NotRun), row)
		return
	}
	x.open[row] = true
	if f.callID.Exists() {
		link := callLink(f.session.Text(), f.callID.Text())
		x.calls[link] = row
		x.block.Link(row, link)
	}
}

// note keeps a member, and reports whether entries are filtered by it as it stands.
func (f *facts) note(field string, value rawjson.Value) (filtered bool) {
	switch field {
	case "type", "tool", "server", "caller", "harness", "workspace":
		filtered = true
	case "ref":
		f.ref, filtered = value, true
	case "decision", "review":
		f.verdict, filtered = value, true
	case "session":
		f.session, filtered = value, true
	case "observed":
		f.observed = value
	case "status":
		f.status = value
	case "rules":
		f.rules = value
	case "observed_rules":
		f.observedRules = value
	case "call_id":
		f.callID = value
	}
	return filtered
}

// neverRan is true of a denial, and of a call that waits in the queue: its retry is another entry.
func neverRan(verdict call.Verdict, ticket bool) bool {
	return verdict == call.Deny || verdict == call.Ask && ticket
}

func callLink(session, callID string) uint64 {
	return uint64(index.NewTerm(session, callID)) | linkedByHash
}

func (x *indexer) addRules(f *facts, row index.Row, post func(index.Term)) {
	x.count(row, labelObserved, f.observed, rawjson.Value{})
	for rule := range f.rules.Elements() {
		post(index.NewTerm(fieldRule, rule.TextBytes(&x.scratch)))
		x.count(row, labelRule, f.verdict, rule)
	}
	for rule := range f.observedRules.Elements() {
		post(index.NewTerm(fieldRule, rule.TextBytes(&x.scratch)))
		x.count(row, labelObservedRule, f.observed, rule)
	}
}

// count leaves the rule quoted, which keeps the label on one line.
func (x *indexer) count(row index.Row, kind string, verdict, rule rawjson.Value) {
	if verdict.Exists() {
		x.label = append(append(append(x.label[:0], kind...), ' '), verdict.TextBytes(&x.scratch)...)
		x.label = append(append(x.label, ' '), rule.Raw()...)
		x.block.Label(x.label, row)
	}
}

func (x *indexer) addOutcome(row index.Row, f *facts, content []byte) {
	decision, link := x.decisionOf(f)
	post := func(term index.Term) { x.block.Post(term, decision) }
	switch {
	case x.open[decision]:
		delete(x.open, decision)
		x.block.Link(decision, uint64(row))
	case decision == index.MaxRows:
		decision, post = row, func(term index.Term) { x.block.Post(strayTerm(term), row) }
		fallthrough
	default: // a stray, or a further outcome of one decision
		x.block.Link(row, link)
		x.block.Post(index.Term(link), row)
		x.block.Post(index.NewTerm(fieldIs, isStray), row)
	}
	post(index.NewTerm(fieldStatus, f.status.TextBytes(&x.scratch)))
	x.addRules(f, decision, post)
	if !bytes.Contains(content, []byte(`"stamp":`)) {
		return
	}
	x.head = append(append(x.head[:0], '{'), content[1:]...)
	parsed, _ := rawjson.Parse(x.head)
	stamp := parsed.Get("stamp")
	for _, path := range [...][2]string{{"_tags", "attribution"}, {"_toulmin", "qualifier"}, {"_tags", "uncertainty"}} {
		post(index.NewTerm(path[1], stamp.Get(path[0], path[1]).TextBytes(&x.scratch)))
	}
}

// decisionOf returns the row of an outcome's decision, or MaxRows, and the link to it.
func (x *indexer) decisionOf(f *facts) (index.Row, uint64) {
	if stream, seq, ok := store.SplitID(f.ref.Text()); ok {
		if e := x.block.Extent(); stream == e.Stream && seq >= e.First && seq < e.Last {
			return index.Row(seq - e.First), idLink(stream, seq)
		}
		return index.MaxRows, idLink(stream, seq)
	}
	link := callLink(f.session.Text(), f.callID.Text())
	if row, found := x.calls[link]; found && x.open[row] {
		return row, link
	}
	return index.MaxRows, link
}
