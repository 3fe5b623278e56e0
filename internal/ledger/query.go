package ledger

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/store/index"
)

// List returns the entries that match, the newest first. Decisions come with their outcomes.
func (l *Ledger) List(ctx context.Context, f Filter) (entries []*Entry, err error) {
	for e, err := range l.Newest(ctx, f) {
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// Newest is [Ledger.List] for any number of entries.
func (l *Ledger) Newest(ctx context.Context, f Filter) iter.Seq2[*Entry, error] {
	return l.search(ctx, f, newestFirst)
}

// All is [Ledger.Newest] with the oldest first.
func (l *Ledger) All(ctx context.Context, f Filter) iter.Seq2[*Entry, error] {
	return l.search(ctx, f, oldestFirst)
}

type direction int

const (
	oldestFirst direction = 1
	newestFirst direction = -1
)

var errIndex = errors.New("the ledger's index cannot be read")

// withView runs a query again if a block has gone or is damaged, and at last without the cache.
func (l *Ledger) withView(ctx context.Context, query func(*view) error) (err error) {
	for _, cache := range []string{l.store.CacheDir(), l.store.CacheDir(), ""} {
		var v *view
		if v, err = l.view(ctx, index.Cache(cache)); err != nil {
			return err
		}
		err = query(v)
		failure := v.failed()
		if v.close(); failure == nil {
			return err
		}
	}
	return errIndex
}

// A place is where an entry stands in the order of time.
type place struct {
	time   int64
	stream string
	seq    uint64
}

func placeOf(e *Entry) place {
	stream, seq, _ := store.SplitID(e.ID)
	return place{e.Time.UnixMicro(), stream, seq}
}

func (p place) id() string { return store.ID(p.stream, p.seq) }

func (p place) compare(q place) int {
	return cmp.Or(cmp.Compare(p.time, q.time), strings.Compare(p.stream, q.stream), cmp.Compare(p.seq, q.seq))
}

func (d direction) before(a, b place) bool { return int(d)*a.compare(b) < 0 }

func (l *Ledger) search(ctx context.Context, f Filter, d direction) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		s := &search{ledger: l, filter: f, direction: d, yield: yield}
		if f.After != "" {
			e, err := l.Get(ctx, f.After)
			if err != nil {
				yield(nil, err)
				return
			}
			s.after = new(placeOf(e))
		}
		if err := l.withView(ctx, func(v *view) error { return s.run(ctx, v) }); err != nil && !s.done {
			yield(nil, err)
		}
	}
}

// A search remembers how far it has come, so that it can go on in another view.
type search struct {
	ledger    *Ledger
	filter    Filter
	direction direction
	yield     func(*Entry, error) bool

	after *place
	found int
	done  bool
}

// A hit is an entry that the index points to.
type hit struct {
	place
	block *index.Block
	link  uint64
}

func (s *search) run(ctx context.Context, v *view) error {
	var batch []hit
	for h := range s.hits(v) {
		if batch = append(batch, h); len(batch) < 256 && len(batch) != s.filter.Limit-s.found {
			continue
		}
		if err := s.deliver(ctx, v, batch); err != nil || s.done {
			return err
		}
		batch = batch[:0]
	}
	return s.deliver(ctx, v, batch)
}

// A run is what is left of one block's matching rows.
type run struct {
	next hit
	rows []index.Row
}

func (r *run) advance(d direction) bool {
	if len(r.rows) == 0 {
		return false
	}
	row := r.rows[0]
	if last := len(r.rows) - 1; d == newestFirst {
		row, r.rows = r.rows[last], r.rows[:last]
	} else {
		r.rows = r.rows[1:]
	}
	r.next.seq = r.next.block.First + uint64(row)
	r.next.time, r.next.link = r.next.block.Cell(row)
	return true
}

// start is a place that none of a block's entries comes before.
func (d direction) start(b *index.Block) place {
	if d == newestFirst {
		return place{time: b.MaxTime + 1}
	}
	return place{time: b.MinTime}
}

func (s *search) period() period {
	p := s.filter.period()
	if s.after != nil && s.direction == newestFirst {
		p.until = min(p.until, s.after.time+1)
	} else if s.after != nil {
		p.since = max(p.since, s.after.time)
	}
	return p
}

// hits merges the blocks' matches by time, and opens a block only when its turn has come.
func (s *search) hits(v *view) iter.Seq[hit] {
	d, p, conditions := s.direction, s.period(), append(s.filter.conditions(), s.filter.typeCondition())
	waiting := slices.DeleteFunc(slices.Clone(v.blocks), func(b *index.Block) bool { return !p.touches(b) })
	slices.SortFunc(waiting, func(a, b *index.Block) int { return int(d) * cmp.Compare(d.start(a).time, d.start(b).time) })
	var runs []*run
	requeue := func(r *run) {
		if r.advance(d) {
			at, _ := slices.BinarySearchFunc(runs, r, func(a, b *run) int { return int(d) * a.next.compare(b.next.place) })
			runs = slices.Insert(runs, at, r)
		}
	}
	return func(yield func(hit) bool) {
		for len(waiting)+len(runs) > 0 && !s.done {
			if len(waiting) > 0 && (len(runs) == 0 || !d.before(runs[0].next.place, d.start(waiting[0]))) {
				b := waiting[0]
				low, high := v.bounds(b, p)
				waiting = waiting[1:]
				requeue(&run{hit{place{stream: b.Stream}, b, 0}, between(v.matching(b, conditions), low, high)})
				continue
			}
			first := runs[0]
			if (s.after == nil || d.before(*s.after, first.next.place)) && !yield(first.next) {
				return
			}
			runs = slices.Delete(runs, 0, 1)
			requeue(first)
		}
	}
}

func (s *search) deliver(ctx context.Context, v *view, batch []hit) error {
	var wanted []place
	outcomes := make([][]place, len(batch))
	for i, h := range batch {
		outcomes[i] = v.outcomesOf(h)
		wanted = append(append(wanted, h.place), outcomes[i]...)
	}
	if err := v.failed(); err != nil {
		return err
	}
	entries, err := s.ledger.fetch(ctx, wanted)
	if err != nil {
		return err
	}
	for i, h := range batch {
		e := entries[h.id()]
		if s.after = new(h.place); e == nil {
			continue // pruned meanwhile
		}
		if e.join(outcomes[i], entries); s.filter.confirms(e) {
			s.found++
			if s.done = !s.yield(e, nil) || s.found == s.filter.Limit; s.done {
				break
			}
		}
	}
	return nil
}

// fetch reads entries by id, and neighbours in one pass.
func (l *Ledger) fetch(ctx context.Context, wanted []place) (map[string]*Entry, error) {
	const near = 64
	slices.SortFunc(wanted, func(a, b place) int { return cmp.Or(strings.Compare(a.stream, b.stream), cmp.Compare(a.seq, b.seq)) })
	entries := make(map[string]*Entry, len(wanted))
	for len(wanted) > 0 {
		n := 1
		for n < len(wanted) && wanted[n].stream == wanted[0].stream && wanted[n].seq-wanted[n-1].seq < near {
			n++
		}
		if err := l.fetchRun(ctx, wanted[:n], entries); err != nil {
			return nil, err
		}
		wanted = wanted[n:]
	}
	return entries, nil
}

func (l *Ledger) fetchRun(ctx context.Context, wanted []place, entries map[string]*Entry) error {
	var line store.Line
	for text, err := range l.store.Read(ctx, wanted[0].stream, wanted[0].seq) {
		if err != nil {
			return err
		} else if !line.Parse(text) {
			continue
		}
		for ; len(wanted) > 0 && wanted[0].seq <= line.Seq; wanted = wanted[1:] {
			if wanted[0].seq == line.Seq {
				if entries[wanted[0].id()], err = decode(text); err != nil {
					return err
				}
			}
		}
		if len(wanted) == 0 {
			break
		}
	}
	return nil
}
