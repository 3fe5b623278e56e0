package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// ErrUnreachable says that the database did not answer. The store recovers by itself once it does.
var ErrUnreachable = errors.New("the database cannot be reached")

// patience bounds each exchange, so that a stalled database denies calls and does not hang them.
const patience = 10 * time.Second

// The tables go into the first schema of the search path.
const schema = `
SELECT pg_advisory_xact_lock(hashtextextended('toolgate schema', 0));
CREATE TABLE IF NOT EXISTS toolgate_format (format integer PRIMARY KEY);
CREATE TABLE IF NOT EXISTS toolgate_records (
	space text COLLATE "C", name text COLLATE "C", key bytea NOT NULL, value bytea NOT NULL, expires bigint NOT NULL,
	PRIMARY KEY (space, name));
CREATE TABLE IF NOT EXISTS toolgate_journal (
	log text COLLATE "C", seq bigint, value bytea NOT NULL, expires bigint NOT NULL,
	PRIMARY KEY (log, seq));
CREATE TABLE IF NOT EXISTS toolgate_streams (
	name text COLLATE "C" PRIMARY KEY,
	base_seq bigint NOT NULL DEFAULT 0, base_hash text NOT NULL DEFAULT '',
	mark_seq bigint NOT NULL DEFAULT 0, mark_hash text NOT NULL DEFAULT '');
CREATE TABLE IF NOT EXISTS toolgate_ledger (
	stream text COLLATE "C", seq bigint, line bytea NOT NULL,
	PRIMARY KEY (stream, seq));
INSERT INTO toolgate_format VALUES (1) ON CONFLICT DO NOTHING`

// postgres is the store that several machines share.
type postgres struct {
	pool          *pgxpool.Pool
	address, home string
	readOnly      bool
	// checkedAt is when the format was last found to be ours, in milliseconds.
	checkedAt atomic.Int64
	appends   logBatcher
}

func openPostgres(ctx context.Context, options Options) (*postgres, error) {
	config, err := parseURL(options.URL)
	if err != nil {
		return nil, err
	}
	p := &postgres{
		address: net.JoinHostPort(config.ConnConfig.Host, strconv.Itoa(int(config.ConnConfig.Port))),
		home:    options.Home, readOnly: options.ReadOnly,
	}
	if p.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, err
	}
	err = p.do(ctx, func(ctx context.Context) error {
		err := p.checkFormat(ctx, p.pool)
		if noTables(err) && !p.readOnly {
			_, err = p.pool.Exec(ctx, schema)
		}
		return err
	})
	if err != nil {
		p.pool.Close()
		return nil, err
	}
	return p, nil
}

// parseURL never quotes the URL: in one that is malformed, any part may be the password.
func parseURL(url string) (*pgxpool.Config, error) {
	bad := errors.New("the store's URL is not of the form postgres://USER:PASSWORD@HOST/DATABASE, with special characters percent-encoded")
	scheme, rest, _ := strings.Cut(url, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return nil, bad
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("%w, or one of its settings or certificate files is wrong", bad)
	}
	conn := config.ConnConfig
	if strings.Contains(conn.Host+conn.Database, "@") || strings.Contains(rest, "#") {
		return nil, bad
	}
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, patience/2)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "toolgate")
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`)
		return err
	}
	return config, nil
}

type querier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

func (p *postgres) checkFormat(ctx context.Context, q querier) error {
	var found int
	err := q.QueryRow(ctx, `SELECT coalesce(max(format), 0) FROM toolgate_format`).Scan(&found)
	if err = cmp.Or(err, checkFormat(found)); err == nil {
		p.checkedAt.Store(nowMillis())
	}
	return err
}

func errorCode(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

func noTables(err error) bool { return errorCode(err) == "42P01" }

// do runs an exchange with the database, and puts its failure in the user's terms.
func (p *postgres) do(ctx context.Context, exchange func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := exchange(bounded)
	code := errorCode(err)
	switch {
	case err == nil, p.readOnly && noTables(err):
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, ErrTooNew), errors.Is(err, ErrStreamLost), errors.Is(err, ErrDamaged):
		return err
	case code != "" && !strings.HasPrefix(code, "57P") && !strings.HasPrefix(code, "08"):
		return fmt.Errorf("the database at %s refused: %w", p.address, err)
	}
	p.pool.Reset() // the other connections have most likely died too
	cause := rootCause(err)
	if bounded.Err() != nil {
		cause = fmt.Sprintf("no answer in %s, so it is stalled or another session holds a lock on toolgate's tables", patience)
	}
	return fmt.Errorf("%w at %s: %s", ErrUnreachable, p.address, cause)
}

// rootCause drops the driver's account of each address that it tried.
func rootCause(err error) string {
	for {
		switch wrapper := err.(type) { //nolint:errorlint // this is the unwrapping
		case interface{ Unwrap() []error }:
			causes := wrapper.Unwrap()
			err = causes[len(causes)-1]
		case interface{ Unwrap() error }:
			if wrapper.Unwrap() == nil {
				return err.Error()
			}
			err = wrapper.Unwrap()
		default:
			return err.Error()
		}
	}
}

// change is [postgres.do] for a write.
func (p *postgres) change(ctx context.Context, exchange func(context.Context) error) error {
	if p.readOnly {
		return ErrReadOnly
	}
	return p.do(ctx, func(ctx context.Context) error {
		if age := nowMillis() - p.checkedAt.Load(); age < 0 || age > checkEvery.Milliseconds() {
			if err := p.checkFormat(ctx, p.pool); err != nil {
				return err
			}
		}
		return exchange(ctx)
	})
}

func (p *postgres) exec(ctx context.Context, sql string, args ...any) (rows int64, err error) {
	err = p.change(ctx, func(ctx context.Context) error {
		tag, err := p.pool.Exec(ctx, sql, args...)
		rows = tag.RowsAffected()
		return err
	})
	return rows, err
}

func query[T any](ctx context.Context, p *postgres, scan pgx.RowToFunc[T], sql string, args ...any) (found []T, err error) {
	err = p.do(ctx, func(ctx context.Context) error {
		rows, _ := p.pool.Query(ctx, sql, args...) // collecting reports the error
		found, err = pgx.CollectRows(rows, scan)
		return err
	})
	return found, err
}

// notNull keeps an empty value from being sent as NULL.
func notNull(value []byte) []byte {
	if value == nil {
		return []byte{}
	}
	return value
}

func (p *postgres) Get(ctx context.Context, space, key string) ([]byte, error) {
	values, err := query(ctx, p, pgx.RowTo[[]byte],
		`SELECT value FROM toolgate_records WHERE space = $1 AND name = $2 AND expires > $3`, space, keyName(key), nowMillis())
	if len(values) == 0 {
		return nil, cmp.Or(err, ErrNotFound)
	}
	return values[0], nil
}

// writeRecord replaces a record only if that expires no later than replaceBefore.
func (p *postgres) writeRecord(ctx context.Context, space string, r Record, replaceBefore int64) error {
	rows, err := p.exec(ctx, `INSERT INTO toolgate_records AS old VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (space, name) DO UPDATE SET value = $4, expires = $5 WHERE old.expires <= $6`,
		space, keyName(r.Key), notNull([]byte(r.Key)), notNull(r.Value), expiryMillis(r.Expires), replaceBefore)
	if err == nil && rows == 0 {
		return ErrExists
	}
	return err
}

func (p *postgres) Put(ctx context.Context, space, key string, value []byte, expires time.Time) error {
	return p.writeRecord(ctx, space, Record{key, value, expires}, never)
}

func (p *postgres) Create(ctx context.Context, space, key string, value []byte, expires time.Time) error {
	return p.writeRecord(ctx, space, Record{key, value, expires}, nowMillis())
}

func (p *postgres) Delete(ctx context.Context, space, key string) error {
	_, err := p.exec(ctx, `DELETE FROM toolgate_records WHERE space = $1 AND name = $2`, space, keyName(key))
	return err
}

func (p *postgres) List(ctx context.Context, space string) ([]Record, error) {
	return query(ctx, p, func(row pgx.CollectableRow) (r Record, err error) {
		var key []byte
		var expires int64
		err = row.Scan(&key, &r.Value, &expires)
		r.Key, r.Expires = string(key), expiryTime(expires)
		return r, err
	}, `SELECT key, value, expires FROM toolgate_records WHERE space = $1 AND expires > $2 ORDER BY key`, space, nowMillis())
}

func (p *postgres) Sweep(ctx context.Context) error {
	if _, err := p.exec(ctx, `DELETE FROM toolgate_records WHERE expires <= $1`, nowMillis()); err != nil {
		return err
	}
	return p.sweepJournal(ctx)
}

func (p *postgres) CacheDir() string { return cacheDir(p.home) }

func (p *postgres) Close() error {
	p.pool.Close()
	return nil
}
