package ledger

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/store/index"
)

// A Plan is a prune or a redaction that has yet to be carried out by [Ledger.Apply].
type Plan struct {
	// Entries is how many entries it touches.
	Entries uint64
	event   Event
}

// PlanPrune plans to remove each stream's entries up to the first that is not older than before.
// If ctx has a deadline it plans for as many as it finds in half the time, and leaves the rest.
func (l *Ledger) PlanPrune(ctx context.Context, before time.Time) (*Plan, error) {
	streams, err := l.Streams(ctx)
	if err != nil {
		return nil, err
	}
	search := ctx
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		search, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	plan, progress := &Plan{event: Event{Type: TypePrune}}, l.progress("finding old entries", 0)
	for _, s := range streams {
		last, err := l.lastBefore(search, s, before, progress)
		if err != nil && search.Err() == nil {
			return nil, err
		}
		// Streams that were pruned earlier are named again, since that entry may now go too.
		if last.Seq > 0 {
			plan.Entries += last.Seq - s.Base.Seq
			plan.event.removed = append(plan.event.removed, Removal{Stream: s.Name, After: s.Base, Through: last})
		}
	}
	plan.event.Summary = fmt.Sprintf("pruned %d entries from before %s", plan.Entries, before.UTC().Format(time.RFC3339))
	return plan, ctx.Err()
}

// lastBefore returns how far it came, also with an error.
func (l *Ledger) lastBefore(ctx context.Context, s store.Stream, before time.Time, progress *progress) (store.Link, error) {
	var line store.Line
	last, cutoff := store.NewChain(s.Name, s.Base), before.UTC().Format(timeLayout)
	for text, err := range l.store.Read(ctx, s.Name, s.Base.Seq+1) {
		if err != nil {
			return last.Head(), err
		}
		if !line.Parse(text) || line.Seq <= last.Seq() {
			continue
		} else if string(timeOf(&line)) >= cutoff || line.Seq > s.Head.Seq {
			break
		}
		last.Follow(&line)
		progress.step()
	}
	return last.Head(), nil
}

// A selection holds the sequence numbers of entries, by stream.
type selection map[string][]uint64

func (s selection) add(e *Entry) {
	for _, part := range append([]*Entry{e, e.Outcome}, e.Earlier...) {
		if part != nil && !part.Erased {
			p := placeOf(part)
			s[p.stream] = append(s[p.stream], p.seq)
		}
	}
}

// selectStories takes whole stories, because a proposal repeats its call's arguments.
func (l *Ledger) selectStories(ctx context.Context, ids []string, f Filter) (selection, error) {
	chosen := selection{}
	if len(ids) == 0 {
		for e, err := range l.All(ctx, f) {
			if err != nil {
				return nil, err
			}
			if chosen.add(e); e.Type == TypeDecision && e.Ref != "" {
				ids = append(ids, e.Ref)
			}
		}
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		story, err := l.Story(ctx, id)
		if err != nil {
			return nil, err
		}
		for _, e := range story {
			chosen.add(e)
		}
	}
	return chosen, nil
}

// PlanRedaction plans to erase the content of the entries named, or without ids of those that
// match the filter, and of all that belongs to their stories.
func (l *Ledger) PlanRedaction(ctx context.Context, ids []string, f Filter, reason string) (*Plan, error) {
	seqs, err := l.selectStories(ctx, ids, f)
	if err != nil {
		return nil, err
	}
	plan := &Plan{event: Event{Type: TypeRedact}}
	for _, stream := range slices.Sorted(maps.Keys(seqs)) {
		removal := Removal{Stream: stream}
		slices.Sort(seqs[stream])
		for _, seq := range slices.Compact(seqs[stream]) {
			removal.Spans = extend(removal.Spans, seq)
			plan.Entries++
		}
		plan.event.removed = append(plan.event.removed, removal)
	}
	plan.event.Summary = fmt.Sprintf("erased the content of %d entries: %s", plan.Entries, cmp.Or(reason, "no reason given"))
	return plan, nil
}

// Apply records a plan and then carries it out, so the ledger verifies wherever it is interrupted.
// It returns the id of that record, or "" if there was nothing to do.
func (l *Ledger) Apply(ctx context.Context, plan *Plan) (id string, err error) {
	if plan.Entries == 0 {
		return "", nil
	}
	for _, r := range plan.event.removed {
		if err := l.store.Harden(ctx, r.Stream); err != nil {
			return "", err
		}
	}
	if id, err = l.Event(ctx, plan.event); err != nil {
		return "", err
	}
	for _, r := range plan.event.removed {
		if plan.event.Type == TypePrune {
			err = l.store.Trim(ctx, r.Stream, r.Through)
		} else {
			err = l.store.Erase(ctx, r.Stream, r.Spans)
			index.Cache(l.store.CacheDir()).Drop(r.Stream)
		}
		if err != nil {
			return id, err
		}
	}
	return id, nil
}

const tidyEvery = time.Hour

// tidied is when the store was last tidied, and the time that retention was measured from.
type tidied struct {
	At      time.Time `json:"at"`
	Horizon time.Time `json:"horizon"`
}

// Tidy frees expired working state and prunes entries older than keep, unless that is 0. Across
// all processes it works about once an hour, and otherwise costs one look-up.
func (l *Ledger) Tidy(ctx context.Context, keep time.Duration) error {
	table, now := store.Table[tidied]{Records: l.store, Space: "ledger"}, l.options.Now()
	last, err := table.Get(ctx, "tidied")
	if err != nil || last != nil && now.Sub(last.At).Abs() < tidyEvery {
		return err
	}
	// The horizon moves a week at most, so a clock that has leapt ahead cannot empty the ledger.
	next := tidied{At: now, Horizon: now}
	if last != nil && now.Sub(last.Horizon) > 7*24*time.Hour {
		next.Horizon = last.Horizon.Add(7 * 24 * time.Hour)
	}
	if err = table.Put(ctx, "tidied", &next, time.Time{}); err == nil {
		err = l.store.Sweep(ctx)
	}
	if err != nil || keep <= 0 {
		return err
	}
	plan, err := l.PlanPrune(ctx, next.Horizon.Add(-keep))
	if err == nil {
		_, err = l.Apply(ctx, plan)
	}
	return err
}

// Maintain calls [Ledger.Tidy] until ctx is done. A failure is left for the next round.
func (l *Ledger) Maintain(ctx context.Context, keep func() time.Duration) {
	for wait := time.Second; ; wait = tidyEvery / 4 {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
			_ = l.Tidy(ctx, keep())
		}
	}
}

// Repair sets a damaged embedded store aside, and begins the new ledger with a record of the gap.
func Repair(ctx context.Context, home string) (movedTo string, err error) {
	return store.SetAside(home, func(fresh store.Store, movedTo string) error {
		l := Open(fresh, Options{})
		_, err := l.Event(ctx, Event{Type: TypeGap, Summary: "the store was damaged; the entries before this one are in " + movedTo})
		return cmp.Or(err, l.Close())
	})
}
