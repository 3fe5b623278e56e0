package store

import (
	"encoding/binary"
	"maps"
	"slices"
	"time"
)

// A claimIndex tells a [Register] where to look for a key. It holds the latest claims whole, and
// of each older one only a hint, so that a month of traffic costs little memory.
type claimIndex struct {
	latest map[Tag]claim
	// hints is sorted.
	hints []hint
	// expiries has each segment's expiry.
	expiries map[uint64]int64
}

const maxLatest = 2048

// A hint is the first four bytes of a key, and the last four of its entry's place.
type hint uint64

func hintOf(key Tag, at place) hint {
	return hint(binary.BigEndian.Uint32(key[:]))<<32 | hint(uint32(at))
}

// before returns the hint's place, given one that is less than 2³² entries later.
func (h hint) before(next place) place { return next - place(uint32(next)-uint32(h)) }

func newClaimIndex() claimIndex {
	return claimIndex{latest: map[Tag]claim{}, expiries: map[uint64]int64{}}
}

// add notes a claim that is later than all the others.
func (x *claimIndex) add(key Tag, c claim) {
	x.latest[key], x.expiries[c.at.segment()] = c, c.expires
	if len(x.latest) < maxLatest {
		return
	}
	fresh := make([]hint, 0, maxLatest)
	for key, c := range x.latest {
		fresh = append(fresh, hintOf(key, c.at))
	}
	clear(x.latest)
	x.merge(fresh)
	x.dropExpired(c.at)
}

// merge works from the end, so that it needs no second copy of the hints.
func (x *claimIndex) merge(fresh []hint) {
	slices.Sort(fresh)
	end := len(x.hints)
	x.hints = append(x.hints, fresh...)
	for i, h := range slices.Backward(fresh) {
		at, _ := slices.BinarySearch(x.hints[:end], h)
		copy(x.hints[at+i+1:], x.hints[at:end])
		x.hints[at+i], end = h, at
	}
}

func (x *claimIndex) dropExpired(last place) {
	now, had := time.Now().Unix(), len(x.expiries)
	if maps.DeleteFunc(x.expiries, func(_ uint64, expires int64) bool { return expires <= now }); len(x.expiries) == had {
		return
	}
	oldest := last.segment() + 1
	for segment := range x.expiries {
		oldest = min(oldest, segment)
	}
	x.hints = slices.DeleteFunc(x.hints, func(h hint) bool { return h.before(last).segment() < oldest })
}

// candidates returns the places that may hold an older claim on the key, the latest first.
func (x *claimIndex) candidates(key Tag, next place) (places []place) {
	first := hintOf(key, 0)
	for i, _ := slices.BinarySearch(x.hints, first); i < len(x.hints) && x.hints[i]>>32 == first>>32; i++ {
		places = append(places, x.hints[i].before(next))
	}
	slices.Sort(places)
	slices.Reverse(places)
	return places
}
