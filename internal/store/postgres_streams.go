package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const selectStreams = `SELECT name, base_seq, base_hash, mark_seq, mark_hash,
	(SELECT line FROM toolgate_ledger WHERE stream = name ORDER BY seq DESC LIMIT 1) FROM toolgate_streams`

const insertLines = `INSERT INTO toolgate_ledger SELECT $1, $2 + n, line FROM unnest($3::bytea[]) WITH ORDINALITY new(line, n)`

func scanStream(row pgx.CollectableRow) (s Stream, err error) {
	var last []byte
	err = row.Scan(&s.Name, &s.Base.Seq, &s.Base.Hash, &s.Mark.Seq, &s.Mark.Hash, &last)
	s.Head = s.Base
	if line := new(Line); line.Parse(last) && line.Seq > s.Base.Seq {
		s.Head = line.Link()
	}
	return s, err
}

func (p *postgres) Streams(ctx context.Context) ([]Stream, error) {
	return query(ctx, p, scanStream, selectStreams+` ORDER BY name`)
}

type storedLine struct {
	Seq  uint64
	Text []byte
}

// pages reads a stream in growing pieces, and holds no connection while the caller works.
func (p *postgres) pages(ctx context.Context, stream string, from uint64) iter.Seq2[[]storedLine, error] {
	return func(yield func([]storedLine, error) bool) {
		for limit := 8; isStreamName(stream); limit = min(4*limit, 2048) {
			page, err := query(ctx, p, pgx.RowToStructByPos[storedLine],
				`SELECT seq, line FROM toolgate_ledger WHERE stream = $1 AND seq >= $2 ORDER BY seq LIMIT $3`, stream, from, limit)
			if !yield(page, err) || len(page) < limit {
				return
			}
			from = page[len(page)-1].Seq + 1
		}
	}
}

func (p *postgres) Read(ctx context.Context, stream string, from uint64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for page, err := range p.pages(ctx, stream, from) {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, line := range page {
				if !yield(line.Text, nil) {
					return
				}
			}
		}
	}
}

// Harden has nothing to do: a line that can be read has been committed.
func (p *postgres) Harden(context.Context, string) error { return nil }

func (p *postgres) Erase(ctx context.Context, stream string, spans []Span) error {
	if len(spans) == 0 {
		return nil
	}
	for page, err := range p.pages(ctx, stream, spans[0].From) {
		if len(page) == 0 || page[0].Seq > spans[len(spans)-1].To {
			return err
		}
		var seqs []uint64
		var texts [][]byte
		for _, stored := range page {
			if line := new(Line); Covers(spans, stored.Seq) && line.Parse(stored.Text) {
				line.erase()
				seqs, texts = append(seqs, stored.Seq), append(texts, bytes.TrimRight(stored.Text, " "))
			}
		}
		if _, err := p.exec(ctx, `UPDATE toolgate_ledger old SET line = new.line
			FROM unnest($2::bigint[], $3::bytea[]) new(seq, line) WHERE stream = $1 AND old.seq = new.seq`, stream, seqs, texts); err != nil {
			return err
		}
	}
	return nil
}

func (p *postgres) Trim(ctx context.Context, stream string, base Link) error {
	_, err := p.exec(ctx, `UPDATE toolgate_streams SET base_seq = $2, base_hash = $3 WHERE name = $1 AND base_seq < $2`, stream, base.Seq, base.Hash)
	for removed := int64(1); err == nil && removed > 0; {
		removed, err = p.exec(ctx, `DELETE FROM toolgate_ledger WHERE stream = $1
			AND seq <= least($2, (SELECT min(seq) + 20000 FROM toolgate_ledger WHERE stream = $1))`, stream, base.Seq)
	}
	return err
}

// A postgresWriter holds its stream by an advisory lock, which ends with its connection.
// Should the lock ever fail it, the primary key still refuses a second writer's lines.
type postgresWriter struct {
	store *postgres
	conn  *pgx.Conn
	name  string
	taken Link

	mu      sync.Mutex
	pending []byte
	head    Link

	synced, marked Link
	markedAt       time.Time
}

func (p *postgres) Take(ctx context.Context) (Writer, error) {
	w := &postgresWriter{store: p, markedAt: time.Now()}
	err := p.change(ctx, func(ctx context.Context) error {
		if err := w.connect(ctx); err != nil {
			return err
		}
		rows, _ := w.conn.Query(ctx, `SELECT name FROM toolgate_streams ORDER BY name`)
		existing, err := pgx.CollectRows(rows, pgx.RowTo[string])
		for i := 0; err == nil; i++ {
			if i < len(existing) {
				w.name = existing[i]
			} else {
				w.name = randomName()
				if _, err := w.conn.Exec(ctx, `INSERT INTO toolgate_streams VALUES ($1)`, w.name); err != nil {
					return err
				}
			}
			if w.taken, err = w.lock(ctx); !errors.Is(err, errHeld) && !errors.Is(err, ErrDamaged) {
				return err
			}
			err = nil
		}
		return err
	})
	w.head, w.synced, w.marked = w.taken, w.taken, w.taken
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *postgresWriter) connect(ctx context.Context) error {
	pooled, err := w.store.pool.Acquire(ctx)
	if err == nil {
		w.conn = pooled.Hijack()
	}
	return err
}

// lock takes the writer's stream, and returns its head.
func (w *postgresWriter) lock(ctx context.Context) (Link, error) {
	var locked bool
	err := w.conn.QueryRow(ctx, `SELECT pg_try_advisory_lock(hashtextextended('toolgate stream ' || $1, 0))`, w.name).Scan(&locked)
	if !locked {
		return Link{}, cmp.Or(err, errHeld)
	}
	rows, _ := w.conn.Query(ctx, selectStreams+` WHERE name = $1`, w.name)
	s, err := pgx.CollectOneRow(rows, scanStream)
	if err == nil && s.Head.behind(s.Mark) {
		err = ErrDamaged
	}
	return s.Head, err
}

func (w *postgresWriter) Stream() (string, Link) { return w.name, w.taken }

func (w *postgresWriter) Buffers() bool { return true }

func (w *postgresWriter) Append(lines []byte, head Link) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending, w.head = append(w.pending, lines...), head
	return nil
}

func (w *postgresWriter) Sync() error {
	w.mu.Lock()
	pending, head := w.pending, w.head
	w.pending = nil
	w.mu.Unlock()
	if len(pending) == 0 {
		return nil
	}
	lines := bytes.Split(pending[:len(pending)-1], []byte("\n"))
	insert := func(ctx context.Context) error {
		if time.Since(w.markedAt) > checkEvery {
			if err := cmp.Or(w.store.checkFormat(ctx, w.conn), w.mark(ctx)); err != nil {
				return err
			}
		}
		_, err := w.conn.Exec(ctx, insertLines, w.name, w.synced.Seq, lines)
		return err
	}
	began := time.Now()
	err := w.store.do(context.Background(), insert)
	if errors.Is(err, ErrUnreachable) && time.Since(began) < patience/2 {
		err = w.store.do(context.Background(), func(ctx context.Context) error { return w.resume(ctx, head, insert) })
	}
	if err == nil {
		w.synced = head
	}
	return err
}

// resume goes on over a new connection, so that a restart between two calls fails neither.
// The stream's head tells whether the broken commit went through.
func (w *postgresWriter) resume(ctx context.Context, wanted Link, insert func(context.Context) error) error {
	w.conn.Close(ctx)
	if err := w.connect(ctx); err != nil {
		return err
	}
	switch head, err := w.lock(ctx); {
	case err == nil && head == wanted:
		return nil
	case err == nil && head == w.synced:
		return insert(ctx)
	case err == nil || errors.Is(err, errHeld):
		return ErrStreamLost
	default:
		return err
	}
}

func (w *postgresWriter) mark(ctx context.Context) error {
	w.marked, w.markedAt = w.synced, time.Now()
	_, err := w.conn.Exec(ctx, `UPDATE toolgate_streams SET mark_seq = $2, mark_hash = $3 WHERE name = $1`, w.name, w.synced.Seq, w.synced.Hash)
	return err
}

func (w *postgresWriter) Close() error {
	if w.conn == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if w.synced != w.marked {
		_ = w.mark(ctx) // the lines are safe without it
	}
	_, _ = w.conn.Exec(ctx, `SELECT pg_advisory_unlock_all()`) // closing frees them too, but a little later
	return w.conn.Close(ctx)
}
