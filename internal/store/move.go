package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
)

// Moved counts what [Move] copied.
type Moved struct {
	Entries uint64 `json:"entries"`
	Records int    `json:"records"`
	Logs    int    `json:"logs"`
	// Kept names the records, as SPACE/KEY, for which the database already had another value.
	Kept []string `json:"kept"`
}

// Move copies the embedded store in options.Home into the database at options.URL. It changes
// nothing that either already holds, so it can be run again after an interruption.
func Move(ctx context.Context, options Options, progress func(done, total uint64)) (*Moved, error) {
	from, err := openFolder(Options{Home: options.Home, ReadOnly: true})
	if err != nil {
		return nil, err
	} else if errors.Is(from.checkFormat(), fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no embedded store in %s", options.Home)
	}
	names, err := from.streamNames()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		lock, err := tryLock(filepath.Join(from.streamDir(name), "lock"))
		if errors.Is(err, errHeld) {
			return nil, errors.New("a running toolgate is writing to the embedded store: stop its agent or server first")
		} else if err == nil {
			defer lock.Close()
		}
	}
	to, err := openPostgres(ctx, options)
	if err != nil {
		return nil, err
	}
	defer to.Close()
	m := &mover{from: from, to: to, progress: progress}
	for _, step := range []func(context.Context) error{m.records, m.logs, m.streams} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return &m.Moved, nil
}

type mover struct {
	Moved
	from     *folder
	to       *postgres
	progress func(done, total uint64)
}

func (m *mover) records(ctx context.Context) error {
	return m.from.eachKey("records", func(space, dir string) error {
		record, err := readRecord(dir)
		if errors.Is(err, ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		if err = m.to.writeRecord(ctx, space, record, nowMillis()); !errors.Is(err, ErrExists) {
			m.Records++
			return err
		}
		theirs, err := m.to.Get(ctx, space, record.Key)
		if !bytes.Equal(theirs, record.Value) {
			m.Kept = append(m.Kept, space+"/"+record.Key)
		}
		return err
	})
}

func (m *mover) logs(ctx context.Context) error {
	return m.from.eachKey("journal", func(space, path string) error {
		values, expires, err := readLog(path, 1)
		if len(values) == 0 {
			return err
		}
		for i := range values {
			values[i] = notNull(values[i])
		}
		rows, err := m.to.exec(ctx, `INSERT INTO toolgate_journal SELECT $1, n, value, $3 FROM unnest($2::bytea[]) WITH ORDINALITY new(value, n)
			WHERE NOT EXISTS (SELECT FROM toolgate_journal WHERE log = $1)`, logName(space, filepath.Base(path)), values, expires)
		m.Logs += int(min(rows, 1))
		return err
	})
}

func (m *mover) streams(ctx context.Context) error {
	streams, err := m.from.Streams(ctx)
	var total uint64
	for _, s := range streams {
		total += s.Head.Seq - s.Base.Seq
	}
	for _, s := range streams {
		if err = cmp.Or(err, m.stream(ctx, s, total)); err != nil {
			break
		}
	}
	return err
}

// stream shows a stream to the database's writers only once all its lines are there.
func (m *mover) stream(ctx context.Context, s Stream, total uint64) error {
	var copied uint64
	if err := m.to.do(ctx, func(ctx context.Context) error {
		return m.to.pool.QueryRow(ctx, `SELECT greatest($2, (SELECT max(seq) FROM toolgate_ledger WHERE stream = $1),
			(SELECT base_seq FROM toolgate_streams WHERE name = $1))`, s.Name, s.Base.Seq).Scan(&copied)
	}); err != nil {
		return err
	}
	if shared := min(copied, s.Head.Seq); shared > s.Base.Seq {
		if theirs := HashAt(ctx, m.to, s.Name, shared); theirs != "" && theirs != HashAt(ctx, m.from, s.Name, shared) {
			return fmt.Errorf("stream %s has been written in both stores since an earlier move: keep this one with `toolgate ledger export`", s.Name)
		}
	}
	var lines [][]byte
	send := func() error {
		_, err := m.to.exec(ctx, insertLines, s.Name, copied, lines)
		copied, m.Entries, lines = copied+uint64(len(lines)), m.Entries+uint64(len(lines)), nil
		m.progress(m.Entries, total)
		return err
	}
	for text, err := range m.from.Read(ctx, s.Name, copied+1) {
		if lines = append(lines, bytes.Clone(bytes.TrimRight(text, " "))); err == nil && len(lines) == 2048 {
			err = send()
		}
		if err != nil {
			return err
		}
	}
	if err := send(); err != nil {
		return err
	}
	_, err := m.to.exec(ctx, `INSERT INTO toolgate_streams VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
		s.Name, s.Base.Seq, s.Base.Hash, s.Mark.Seq, s.Mark.Hash)
	return err
}
