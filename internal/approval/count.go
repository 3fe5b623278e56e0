package approval

import "context"

// Waiting returns the length of the queue, without loading its requests.
func (d *Desk) Waiting(ctx context.Context) (int, error) {
	waiting, err := d.records.List(ctx, d.waiting.Space)
	return len(waiting), err
}
