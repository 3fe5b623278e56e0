package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/store/index"
)

// join gives a decision its outcomes, and the status that follows.
func (e *Entry) join(outcomes []place, entries map[string]*Entry) {
	if e.Type != TypeDecision {
		return
	}
	var found []*Entry
	for _, p := range outcomes {
		if outcome := entries[p.id()]; outcome != nil {
			found = append(found, outcome)
		}
	}
	slices.SortFunc(found, byTime)
	switch last := len(found) - 1; {
	case last >= 0:
		e.Earlier, e.Outcome, e.Status = found[:last], found[last], found[last].Status
	case neverRan(e.Decision, e.Ref != ""):
		e.Status = NotRun
	default:
		e.Status = call.Lost
	}
}

func byTime(a, b *Entry) int { return placeOf(a).compare(placeOf(b)) }

// outcomesOf finds a decision's outcomes, in its own block and among the strays.
func (v *view) outcomesOf(h hit) (found []place) {
	const clockError = int64(time.Hour / time.Microsecond)
	if h.link != 0 && h.link < linkedByHash {
		found = append(found, place{stream: h.stream, seq: h.block.First + h.link})
	}
	var byCall place
	stray := index.NewTerm(fieldIs, isStray)
	for _, b := range v.blocks {
		if b.MaxTime < h.time-clockError || len(b.Rows(stray)) == 0 {
			continue
		}
		for _, row := range b.Rows(index.Term(idLink(h.stream, h.seq))) {
			found = append(found, place{stream: b.Stream, seq: b.First + uint64(row)})
		}
		if h.link >= linkedByHash {
			byCall = firstSince(b, index.Term(h.link), h.time, byCall)
		}
	}
	if len(found) == 0 && byCall.seq != 0 {
		return []place{byCall}
	}
	return found
}

// firstSince improves on the best outcome so far. A call id may come again, so that is the first
// one after the decision.
func firstSince(b *index.Block, term index.Term, since int64, best place) place {
	if rows := b.Rows(term); len(rows) > 0 {
		if rows = between(rows, b.RowAt(since), b.Len()); len(rows) > 0 {
			if at, _ := b.Cell(rows[0]); best.seq == 0 || at < best.time {
				return place{at, b.Stream, b.First + uint64(rows[0])}
			}
		}
	}
	return best
}

// Story returns all that belongs with an entry or a ticket, the oldest first: the decisions with
// their outcomes, and events such as the proposal, the approval and an undo.
func (l *Ledger) Story(ctx context.Context, id string) (story []*Entry, err error) {
	refs := []string{id}
	e, missing := l.Whole(ctx, id)
	if missing == nil {
		story, refs = []*Entry{e}, []string{e.ID, e.Ref}
	} else if !errors.Is(missing, ErrNotFound) {
		return nil, missing
	}
	for _, ref := range slices.DeleteFunc(refs, func(ref string) bool { return ref == "" }) {
		related, err := l.List(ctx, Filter{Ref: ref})
		if err != nil {
			return nil, err
		}
		story = append(story, related...)
	}
	if len(story) == 0 {
		return nil, missing
	}
	slices.SortFunc(story, byTime)
	return slices.CompactFunc(story, func(a, b *Entry) bool { return a.ID == b.ID }), nil
}

// Whole is [Ledger.Get], but gives a decision with its outcomes, for its own id or for theirs.
func (l *Ledger) Whole(ctx context.Context, id string) (*Entry, error) {
	e, err := l.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	if e.Type == TypeOutcome && e.Ref == "" && e.CallID != "" { // from a hook
		for found, err := range l.Newest(ctx, Filter{Type: TypeDecision, Session: e.Session, Until: e.Time.Add(time.Microsecond)}) {
			if err != nil || found.Outcome != nil && found.Outcome.ID == e.ID {
				return found, err
			}
		}
	}
	if e.Type == TypeOutcome {
		decision, err := l.Get(ctx, e.Ref)
		if errors.Is(err, ErrNotFound) {
			return e, nil
		} else if err != nil {
			return nil, err
		}
		e = decision
	}
	for found, err := range l.All(ctx, Filter{Type: e.Type, Since: e.Time, Until: e.Time.Add(time.Microsecond)}) {
		if err != nil || found.ID == e.ID {
			return found, err
		}
	}
	return e, nil
}
