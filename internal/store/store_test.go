package store_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/testkit"
)

var forever time.Time

// A place is where a test's store lives. Each open stands for another process.
type place struct {
	*testing.T
	options store.Options
	upgrade func()
}

func (p place) open() store.Store {
	p.Helper()
	s, err := store.Open(p.Context(), p.options)
	p.ok(err)
	p.Cleanup(func() { s.Close() })
	return s
}

func (p place) ok(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p place) fails(err, want error) {
	p.Helper()
	if !errors.Is(err, want) {
		p.Fatalf("got error %v, want %v", err, want)
	}
}

func (p place) equal(got, want any) {
	p.Helper()
	if fmt.Sprintf("%q", fmt.Sprint(got)) != fmt.Sprintf("%q", fmt.Sprint(want)) {
		p.Fatalf("got %.300v, want %.300v", got, want)
	}
}

func embedded(t *testing.T) place {
	home := filepath.Join(t.TempDir(), "state")
	p := place{T: t, options: store.Options{Home: home, SegmentBytes: 8 << 10}}
	p.upgrade = func() {
		p.ok(os.WriteFile(filepath.Join(home, "store", "format"), []byte("toolgate store 2\n"), 0o600))
	}
	return p
}

// TestEveryStore is the one suite that both stores pass.
func TestEveryStore(t *testing.T) {
	suite := map[string]func(place){
		"records keep any key and value": recordsRoundTrip,
		"expired records are gone":       recordsExpire,
		"one creation wins":              oneCreationWins,
		"a replaced record is never out": replacedRecordStays,
		"logs count and expire":          logsCountAndExpire,
		"one append wins":                oneAppendWins,
		"one claim wins":                 oneClaimWins,
		"claims are freed and expire":    claimsEnd,
		"old claims hold":                oldClaimsHold,
		"streams are held and reused":    streamsAreReused,
		"streams are erased and trimmed": streamsAreCut,
		"read-only changes nothing":      readOnlyIsEmpty,
		"a newer format is left alone":   newerFormat,
	}
	t.Run("embedded", func(t *testing.T) {
		for name, test := range suite {
			t.Run(name, func(t *testing.T) { test(embedded(t)) })
		}
	})
	t.Run("postgres", func(t *testing.T) {
		server := testkit.StartPostgres(t)
		for name, test := range suite {
			t.Run(name, func(t *testing.T) {
				url := server.Database()
				test(place{t, store.Options{URL: url}, func() { server.SQL(url, "UPDATE toolgate_format SET format = 2") }})
			})
		}
	})
}

func recordsRoundTrip(p place) {
	s, ctx := p.open(), p.Context()
	keys := []string{"", "../../x", "A", "a", "a\nb\x00\xff", strings.Repeat("é", 9000)}
	for _, key := range slices.Backward(keys) {
		p.ok(s.Put(ctx, "a/../b", key, []byte("old"), forever))
		p.ok(s.Put(ctx, "a/../b", key, []byte(key), forever))
	}
	p.ok(s.Put(ctx, "other", "a", nil, forever))
	records, err := p.open().List(ctx, "a/../b")
	p.ok(err)
	p.equal(len(records), len(keys))
	for i, key := range keys {
		p.equal(records[i], store.Record{Key: key, Value: []byte(key)})
		p.ok(s.Delete(ctx, "a/../b", key))
		p.ok(s.Delete(ctx, "a/../b", key))
		_, err := s.Get(ctx, "a/../b", key)
		p.fails(err, store.ErrNotFound)
	}
	_, err = s.Get(ctx, "other", "a")
	p.ok(err)
}

func recordsExpire(p place) {
	s, ctx := p.open(), p.Context()
	later := time.Now().Add(time.Hour).Truncate(time.Millisecond)
	p.ok(s.Put(ctx, "s", "old", []byte("x"), time.Now().Add(-time.Second)))
	p.ok(s.Put(ctx, "s", "new", []byte("y"), later))
	for range 2 {
		_, err := s.Get(ctx, "s", "old")
		p.fails(err, store.ErrNotFound)
		records, _ := s.List(ctx, "s")
		p.equal(records, []store.Record{{Key: "new", Value: []byte("y"), Expires: later}})
		p.ok(s.Sweep(ctx))
	}
}

func oneCreationWins(p place) {
	stores := []store.Store{p.open(), p.open()}
	for round := range 12 {
		key := fmt.Sprint(round)
		if round%2 == 0 {
			p.ok(stores[0].Put(p.Context(), "s", key, nil, time.Now().Add(-time.Second)))
		}
		var wins, winner atomic.Int32
		var all sync.WaitGroup
		all.Go(func() { _ = stores[0].Sweep(p.Context()) })
		for i := range 16 {
			all.Go(func() {
				if err := stores[i%2].Create(p.Context(), "s", key, []byte{byte(i)}, forever); err == nil {
					wins.Add(1)
					winner.Store(int32(i))
				} else if !errors.Is(err, store.ErrExists) {
					p.Error(err)
				}
			})
		}
		all.Wait()
		value, _ := stores[1].Get(p.Context(), "s", key)
		p.equal([]any{wins.Load(), value}, []any{1, []byte{byte(winner.Load())}})
	}
}

func replacedRecordStays(p place) {
	s := p.open()
	p.ok(s.Put(p.Context(), "s", "k", []byte("value"), forever))
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for range 25 {
				err := s.Put(p.Context(), "s", "k", []byte("value"), forever)
				if value, failure := s.Get(p.Context(), "s", "k"); err != nil || string(value) != "value" {
					p.Error(err, failure)
				}
			}
		})
	}
	all.Wait()
}

func logsCountAndExpire(p place) {
	a, b, ctx := p.open(), p.open(), p.Context()
	values := [][]byte{[]byte("one\n0 1 5 AA."), {}, []byte(strings.Repeat("x", 70000)), []byte("four")}
	p.fails(a.AppendLog(ctx, "s", "k", 2, nil, forever), store.ErrConflict)
	for i, value := range values {
		p.ok([]store.Store{a, b}[i%2].AppendLog(ctx, "s", "k", uint64(i+1), value, forever))
	}
	for _, seq := range []uint64{0, 1, 4, 6} {
		p.fails(a.AppendLog(ctx, "s", "k", seq, nil, forever), store.ErrConflict)
	}
	p.ok(a.Sweep(ctx))
	for from := range 7 {
		got, err := b.ReadLog(ctx, "s", "k", uint64(from))
		p.ok(err)
		p.equal(got, values[min(max(from-1, 0), len(values)):])
	}
	p.ok(a.AppendLog(ctx, "s", "k", 5, nil, time.Now().Add(-time.Second)))
	got, _ := b.ReadLog(ctx, "s", "k", 1)
	p.equal(len(got), 0)
	p.fails(b.AppendLog(ctx, "s", "k", 6, nil, forever), store.ErrConflict)
	p.ok(b.AppendLog(ctx, "s", "k", 1, []byte("again"), forever))
	got, _ = a.ReadLog(ctx, "s", "k", 1)
	p.equal(got, [][]byte{[]byte("again")})
}

func oneAppendWins(p place) {
	const steps = 150
	var winners [steps]atomic.Int32
	var all sync.WaitGroup
	stores := []store.Store{p.open(), p.open(), p.open()}
	for i := range 6 {
		all.Go(func() {
			for step := range steps {
				err := stores[i%3].AppendLog(p.Context(), "s", "k", uint64(step+1), []byte{byte(i + 1)}, forever)
				if err == nil && winners[step].Swap(int32(i+1)) != 0 || err != nil && !errors.Is(err, store.ErrConflict) {
					p.Errorf("step %d was won twice, or failed: %v", step, err)
				}
			}
		})
	}
	all.Wait()
	values, err := stores[0].ReadLog(p.Context(), "s", "k", 1)
	p.ok(err)
	p.equal(len(values), steps)
	for step, value := range values {
		p.equal(value[0], winners[step].Load())
	}
}

// write appends n lines and syncs them.
func (p place) write(w store.Writer, n int) (name string, head store.Link) {
	p.Helper()
	name, head = w.Stream()
	chain, content := store.NewChain(name, head), []byte(`,"salt":"s","text":"private"}`)
	digest := store.Sum(content)
	for range n {
		p.ok(w.Append(chain.Seal(nil, []byte(`,"type":"test"`), content, &digest), chain.Head()))
	}
	p.ok(w.Sync())
	return name, chain.Head()
}

func (p place) take(s store.Store) store.Writer {
	p.Helper()
	w, err := s.Take(p.Context())
	p.ok(err)
	return w
}

func (p place) session(s store.Store, n int) (string, store.Link) {
	p.Helper()
	w := p.take(s)
	defer w.Close()
	return p.write(w, n)
}

func (p place) read(s store.Store, stream string, from uint64) (lines []store.Line) {
	p.Helper()
	for text, err := range s.Read(p.Context(), stream, from) {
		var line store.Line
		if p.ok(err); !line.Parse(slices.Clone(text)) {
			p.Fatalf("not a line: %s", text)
		}
		lines = append(lines, line)
	}
	return lines
}

func streamsAreReused(p place) {
	s := p.open()
	var name string
	var head store.Link
	for range 10 {
		name, head = p.session(s, 30)
	}
	streams, _ := s.Streams(p.Context())
	p.equal(streams, []store.Stream{{Name: name, Head: head, Mark: head}})
	chain := store.NewChain(name, store.Link{})
	for _, line := range p.read(s, name, 1) {
		p.equal(chain.Follow(&line) && line.Intact(), true)
	}
	for from := uint64(1); from <= 301; from += 3 {
		p.equal(len(p.read(s, name, from)), 301-from)
	}

	held := p.take(s)
	defer held.Close()
	if other, _ := p.session(p.open(), 1); other == name {
		p.Fatal("two writers hold one stream")
	}
}

func streamsAreCut(p place) {
	s, ctx := p.open(), p.Context()
	name, head := p.session(s, 200)
	spans := []store.Span{{From: 3, To: 3}, {From: 90, To: 120}}
	p.ok(s.Erase(ctx, name, spans))
	lines := p.read(s, name, 1)
	for _, line := range lines {
		erased := store.Covers(spans, line.Seq)
		p.equal([]bool{line.Erased(), line.Intact()}, []bool{erased, !erased})
	}
	p.ok(s.Trim(ctx, name, lines[99].Link()))
	p.ok(s.Trim(ctx, name, lines[9].Link()))
	streams, _ := s.Streams(ctx)
	p.equal(streams[0].Base, lines[99].Link())
	p.equal(p.read(s, name, 1)[0].Seq, 101)

	p.ok(s.Trim(ctx, name, head))
	p.equal(len(p.read(s, name, 1)), 0)
	p.session(s, 1)
	p.equal(store.NewChain(name, head).Follow(&p.read(s, name, 1)[0]), true)
}

func readOnlyIsEmpty(p place) {
	p.options.ReadOnly = true
	s, ctx := p.open(), p.Context()
	_, err := s.Get(ctx, "s", "k")
	p.fails(err, store.ErrNotFound)
	streams, err := s.Streams(ctx)
	p.equal([]any{len(streams), err}, []any{0, nil})
	_, err = s.Take(ctx)
	for _, err := range []error{err, s.Put(ctx, "s", "k", nil, forever), s.AppendLog(ctx, "s", "k", 1, nil, forever)} {
		p.fails(err, store.ErrReadOnly)
	}
	_, err = os.Stat(p.options.Home)
	p.fails(err, os.ErrNotExist)
}

func newerFormat(p place) {
	running := p.open()
	p.upgrade()
	_, err := store.Open(p.Context(), p.options)
	p.fails(err, store.ErrTooNew)
	testkit.Contains(p, err.Error(), "restart this agent")
	for deadline := time.Now().Add(time.Minute); running.Put(p.Context(), "s", "k", nil, forever) == nil && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	p.fails(running.Put(p.Context(), "s", "k", nil, forever), store.ErrTooNew)
	_, err = running.Take(p.Context())
	p.fails(err, store.ErrTooNew)
}

func TestSilentDatabaseIsGivenUp(t *testing.T) {
	p := place{T: t}
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	p.ok(err)
	defer silent.Close()
	_, err = store.Open(t.Context(), store.Options{URL: "postgres://toolgate@" + silent.Addr().String() + "/x?connect_timeout=1"})
	p.fails(err, store.ErrUnreachable)
}

func TestTornLogLineIsVoid(t *testing.T) {
	p := embedded(t)
	s := p.open()
	p.ok(s.AppendLog(t.Context(), "s", "k", 1, []byte("one"), forever))
	paths, _ := filepath.Glob(filepath.Join(p.options.Home, "store/journal/s/*"))
	text, _ := os.ReadFile(paths[0])
	p.ok(os.WriteFile(paths[0], fmt.Appendf(text, "\n%d 2 9223372036854775807 dH", len(text)), 0o600))
	p.ok(s.AppendLog(t.Context(), "s", "k", 2, []byte("two"), forever))
	values, err := s.ReadLog(t.Context(), "s", "k", 1)
	p.ok(err)
	p.equal(fmt.Sprintf("%s", values), "[one two]")
}

func TestWritesFreeExpiredRecords(t *testing.T) {
	p := embedded(t)
	s := p.open()
	for i := range 300 {
		p.ok(s.Put(t.Context(), "s", fmt.Sprint(i), nil, time.Now().Add(-time.Second)))
	}
	if left, _ := os.ReadDir(filepath.Join(p.options.Home, "store/records/s")); len(left) > 200 {
		t.Fatalf("%d are left", len(left))
	}
}
