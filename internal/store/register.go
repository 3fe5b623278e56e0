package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"strconv"
	"sync"
	"time"
)

// A Tag is a short digest: a key of a [Register], or what the key is claimed for.
type Tag [16]byte

// TagOf returns the digest of some texts.
func TagOf(parts ...string) Tag {
	joined := make([]byte, 0, 256)
	for _, part := range parts {
		joined = append(binary.AppendUvarint(joined, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(joined)
	return Tag(sum[:len(Tag{})])
}

// A Register hands out keys, each to whoever claims it first, among all the processes that share
// a store. It is for keys that come too fast for a synced record each: it lies in a [Journal], as
// a row of short logs that expire one by one, and holds only an index of them in memory.
// The zero Tag stands for a key that nobody has.
type Register struct {
	journal     Journal
	space, name string
	keep        time.Duration

	mu     sync.Mutex
	claims claimIndex
	// next is the place of the next entry. The log called name has a value for each later segment.
	next    place
	indexed uint64
	// trusted is the time until which the segment of next cannot have expired and begun again.
	trusted time.Time
}

// A place counts entries from the register's first.
type place uint64

const segmentLength = 256

func (p place) segment() uint64 { return uint64(p) / segmentLength }
func (p place) seq() uint64     { return uint64(p)%segmentLength + 1 }

type claim struct {
	tag     Tag
	at      place
	expires int64
}

// An entry is a key, a tag, the expiry in Unix seconds, and the body.
const entryHead = 16 + 16 + 8

// NewRegister returns the register of that name, whose claims last for keep. It reads nothing yet.
func NewRegister(journal Journal, space, name string, keep time.Duration) *Register {
	return &Register{journal: journal, space: space, name: name, keep: keep}
}

// Get returns what a key is claimed for, as the store has it now.
func (r *Register) Get(ctx context.Context, key Tag) (Tag, error) {
	found, err := r.current(ctx, key)
	return found.tag, err
}

// Body returns what was put with a key, or nil.
func (r *Register) Body(ctx context.Context, key Tag) ([]byte, error) {
	found, err := r.current(ctx, key)
	if err != nil || found.tag == (Tag{}) {
		return nil, err
	}
	entry, err := r.entryAt(ctx, found.at, key)
	if entry == nil {
		return nil, err
	}
	return entry[entryHead:], nil
}

func (r *Register) current(ctx context.Context, key Tag) (claim, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.catchUp(ctx); err != nil {
		return claim{}, err
	}
	return r.live(ctx, key)
}

// entryAt returns nil if the entry has expired, or is another key's.
func (r *Register) entryAt(ctx context.Context, at place, key Tag) ([]byte, error) {
	entries, err := r.journal.ReadLog(ctx, r.space, r.logOf(at.segment()), at.seq())
	if len(entries) == 0 || len(entries[0]) < entryHead || Tag(entries[0]) != key {
		return nil, err
	}
	return entries[0], nil
}

// Claim takes a key unless somebody has it, and returns the earlier tag. Claiming a key again for
// the same tag makes it last longer.
func (r *Register) Claim(ctx context.Context, key, tag Tag) (earlier Tag, err error) {
	err = r.write(ctx, key, tag, nil, func() (bool, error) {
		found, err := r.live(ctx, key)
		earlier = found.tag
		return earlier == Tag{} || earlier == tag && time.Until(time.Unix(found.expires, 0)) < r.keep/2, err
	})
	return earlier, err
}

// Put sets a key's tag and body, whoever has it. The zero tag sets the key free.
func (r *Register) Put(ctx context.Context, key, tag Tag, body []byte) error {
	return r.write(ctx, key, tag, body, func() (bool, error) { return true, nil })
}

// write appends an entry if it is wanted. An append succeeds only at the true end of the log, so
// what wanted saw was then complete.
func (r *Register) write(ctx context.Context, key, tag Tag, body []byte, wanted func() (bool, error)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Now().After(r.trusted) {
		if err := r.load(ctx); err != nil {
			return err
		}
	}
	for {
		if want, err := wanted(); err != nil || !want {
			return err
		}
		expires, tried := time.Now().Add(r.keep), r.next
		entry := append(append(make([]byte, 0, entryHead+len(body)), key[:]...), tag[:]...)
		entry = append(binary.BigEndian.AppendUint64(entry, uint64(expires.Unix())), body...)
		err := r.index(ctx)
		if err == nil {
			err = r.journal.AppendLog(ctx, r.space, r.logOf(tried.segment()), tried.seq(), entry, expires)
		}
		if err == nil {
			return r.take(entry)
		} else if !errors.Is(err, ErrConflict) {
			return err
		}
		if err := r.catchUp(ctx); err != nil {
			return err
		}
		if r.next == tried { // the log is shorter than it was
			r.trusted = time.Time{}
			return ErrConflict
		}
	}
}

func (r *Register) index(ctx context.Context) error {
	for ; r.indexed < r.next.segment(); r.indexed++ {
		err := r.journal.AppendLog(ctx, r.space, r.name, r.indexed+1, []byte("+"), time.Time{})
		if err != nil && !errors.Is(err, ErrConflict) {
			return err
		}
	}
	return nil
}

func (r *Register) logOf(segment uint64) string {
	return r.name + "/" + strconv.FormatUint(segment, 10)
}

func (r *Register) live(ctx context.Context, key Tag) (claim, error) {
	found, err := r.lastClaim(ctx, key)
	if err != nil || found.expires <= time.Now().Unix() {
		return claim{}, err
	}
	return found, nil
}

func (r *Register) lastClaim(ctx context.Context, key Tag) (claim, error) {
	if found, ok := r.claims.latest[key]; ok {
		return found, nil
	}
	for _, at := range r.claims.candidates(key, r.next) {
		if entry, err := r.entryAt(ctx, at, key); err != nil {
			return claim{}, err
		} else if entry != nil {
			_, found, err := readEntry(entry, at)
			return found, err
		}
	}
	return claim{}, nil
}

func readEntry(entry []byte, at place) (key Tag, c claim, err error) {
	if len(entry) < entryHead {
		return key, c, ErrDamaged
	}
	return Tag(entry), claim{Tag(entry[16:]), at, int64(binary.BigEndian.Uint64(entry[32:]))}, nil
}

// take notes the entry at next.
func (r *Register) take(entry []byte) error {
	key, c, err := readEntry(entry, r.next)
	if err != nil {
		return err
	}
	r.claims.add(key, c)
	r.next, r.trusted = r.next+1, time.Unix(c.expires, 0).Add(-r.keep/10)
	return nil
}

func (r *Register) catchUp(ctx context.Context) error {
	if time.Now().After(r.trusted) {
		return r.load(ctx)
	}
	return r.readOn(ctx)
}

func (r *Register) readOn(ctx context.Context) error {
	for {
		entries, err := r.journal.ReadLog(ctx, r.space, r.logOf(r.next.segment()), r.next.seq())
		for _, entry := range entries {
			if err := r.take(entry); err != nil {
				return err
			}
		}
		if err != nil || len(entries) == 0 || r.next.seq() != 1 {
			return err
		}
	}
}

// load reads everything that has not expired: the full segments, the newest first, and then the last.
func (r *Register) load(ctx context.Context) error {
	index, err := r.journal.ReadLog(ctx, r.space, r.name, 1)
	if err != nil {
		return err
	}
	r.claims, r.indexed = newClaimIndex(), uint64(len(index))
	var hints []hint
	for segment := r.indexed; segment > 0; segment-- {
		entries, err := r.journal.ReadLog(ctx, r.space, r.logOf(segment-1), 1)
		if err != nil {
			return err
		} else if len(entries) == 0 {
			break
		}
		for i, entry := range entries {
			key, c, err := readEntry(entry, place((segment-1)*segmentLength+uint64(i)))
			if err != nil {
				return err
			}
			hints, r.claims.expiries[segment-1] = append(hints, hintOf(key, c.at)), c.expires
		}
	}
	r.claims.merge(hints)
	r.next, r.trusted = place(r.indexed*segmentLength), time.Now().Add(r.keep-r.keep/10)
	return r.readOn(ctx)
}
