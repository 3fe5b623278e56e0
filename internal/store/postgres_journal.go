package store

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// lastExpiry is a log's expiry, as a subquery on wanted.log.
const lastExpiry = `SELECT last.expires FROM toolgate_journal last WHERE last.log = wanted.log ORDER BY last.seq DESC LIMIT 1`

const dropExpiredLogs = `DELETE FROM toolgate_journal WHERE log = ANY (ARRAY(
	SELECT log FROM unnest($1::text[]) wanted(log) WHERE (` + lastExpiry + `) <= $2))`

func logName(space, hashedKey string) string { return space + "/" + hashedKey }

func (p *postgres) ReadLog(ctx context.Context, space, key string, from uint64) ([][]byte, error) {
	return query(ctx, p, pgx.RowTo[[]byte], `SELECT value FROM toolgate_journal WHERE log = $1 AND seq >= $2
		AND (SELECT (`+lastExpiry+`) FROM (SELECT $1::text) wanted(log)) > $3 ORDER BY seq`,
		logName(space, keyName(key)), int64(min(from, never)), nowMillis())
}

type logAppend struct {
	log          string
	seq, expires int64
	value        []byte
	done         chan error
}

// A logBatcher gathers the appends that arrive during one commit into the next.
type logBatcher struct {
	mu      sync.Mutex
	waiting []*logAppend
	running bool
}

func (p *postgres) AppendLog(_ context.Context, space, key string, seq uint64, value []byte, expires time.Time) error {
	a := &logAppend{logName(space, keyName(key)), int64(seq), expiryMillis(expires), notNull(value), make(chan error, 1)}
	b := &p.appends
	b.mu.Lock()
	if b.waiting = append(b.waiting, a); !b.running {
		b.running = true
		go p.commitAppends()
	}
	b.mu.Unlock()
	return <-a.done
}

// nextBatch takes one append for each log, in an order that keeps two servers from deadlock.
func (b *logBatcher) nextBatch() (batch []*logAppend) {
	b.mu.Lock()
	defer b.mu.Unlock()
	waiting := b.waiting
	b.waiting, b.running = nil, len(waiting) > 0
	slices.SortStableFunc(waiting, func(x, y *logAppend) int { return cmp.Compare(x.log, y.log) })
	for i, a := range waiting {
		if i > 0 && a.log == waiting[i-1].log {
			b.waiting = append(b.waiting, a)
		} else {
			batch = append(batch, a)
		}
	}
	return batch
}

func (p *postgres) commitAppends() {
	for batch := p.appends.nextBatch(); len(batch) > 0; batch = p.appends.nextBatch() {
		var appended []string
		err := p.change(context.Background(), func(ctx context.Context) (err error) {
			appended, err = p.insertAppends(ctx, batch)
			return err
		})
		slices.Sort(appended)
		for _, a := range batch {
			if _, found := slices.BinarySearch(appended, a.log); found {
				a.done <- err
			} else {
				a.done <- cmp.Or(err, ErrConflict)
			}
		}
	}
}

func (p *postgres) insertAppends(ctx context.Context, appends []*logAppend) (appended []string, err error) {
	var logs, starting []string
	var seqs, expiries []int64
	var values [][]byte
	for _, a := range appends {
		logs, seqs, values, expiries = append(logs, a.log), append(seqs, a.seq), append(values, a.value), append(expiries, a.expires)
		if a.seq == 1 {
			starting = append(starting, a.log)
		}
	}
	batch, now := &pgx.Batch{}, nowMillis()
	if len(starting) > 0 {
		batch.Queue(dropExpiredLogs, starting, now)
	}
	batch.Queue(`INSERT INTO toolgate_journal
		SELECT * FROM unnest($1::text[], $2::bigint[], $3::bytea[], $4::bigint[]) new(log, seq, value, expires)
		WHERE seq = 1 OR (SELECT old.expires FROM toolgate_journal old WHERE old.log = new.log AND old.seq = new.seq - 1) > $5
		ON CONFLICT DO NOTHING RETURNING log`, logs, seqs, values, expiries, now,
	).Query(func(rows pgx.Rows) (err error) {
		appended, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	})
	err = p.pool.SendBatch(ctx, batch).Close()
	return appended, err
}

// sweepJournal goes through the logs a page at a time, skipping from each name to the next.
func (p *postgres) sweepJournal(ctx context.Context) error {
	for after := ""; ; {
		logs, err := query(ctx, p, pgx.RowTo[string], `WITH RECURSIVE found(log) AS (
			SELECT min(log) FROM toolgate_journal WHERE log > $1
			UNION ALL SELECT (SELECT min(j.log) FROM toolgate_journal j WHERE j.log > found.log) FROM found WHERE log IS NOT NULL)
			SELECT log FROM found WHERE log IS NOT NULL LIMIT 200`, after)
		if len(logs) == 0 {
			return err
		}
		if _, err := p.exec(ctx, dropExpiredLogs, logs, nowMillis()); err != nil {
			return err
		}
		after = logs[len(logs)-1]
	}
}
