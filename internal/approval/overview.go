package approval

import (
	"context"
	"slices"
)

// Waiting returns the length of the queue, without loading its requests.
func (d *Desk) Waiting(ctx context.Context) (int, error) {
	waiting, err := d.records.List(ctx, d.waiting.Space)
	return len(waiting), err
}

// Overview is [Desk.List] for a page that is read again and again. Of the requests, it looks up
// only the oldest n that wait and the newest n others. It also returns how many more are waiting.
func (d *Desk) Overview(ctx context.Context, n int) (items []*Item, further int, err error) {
	ids, err := d.waiting.List(ctx)
	if err != nil {
		return nil, 0, err
	}
	requests, err := d.requests.List(ctx)
	if err != nil {
		return nil, 0, err
	}
	isWaiting := map[string]bool{}
	for _, id := range ids {
		isWaiting[*id] = true
	}
	slices.SortFunc(requests, func(a, b *Request) int { return a.Created.Compare(b.Created) })
	waiting := slices.DeleteFunc(slices.Clone(requests), func(r *Request) bool { return !isWaiting[r.ID] })
	others := slices.DeleteFunc(requests, func(r *Request) bool { return isWaiting[r.ID] })
	items, err = d.itemsOf(ctx, slices.Concat(waiting[:min(n, len(waiting))], others[max(0, len(others)-n):]))
	return items, max(0, len(waiting)-n), err
}
