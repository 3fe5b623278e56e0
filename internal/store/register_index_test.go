package store

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestIndexForgetsOnlyExpiredClaims(t *testing.T) {
	const (
		first   = place(1<<32 - 2*maxLatest) // so that the places in hints wrap around
		expired = maxLatest + segmentLength/2
		total   = 4 * maxLatest
	)
	index := newClaimIndex()
	for i := range place(total) {
		expires := time.Now().Add(time.Hour)
		if i < expired {
			expires = time.Now().Add(-time.Hour)
		}
		index.add(TagOf(fmt.Sprint(i)), claim{at: first + i, expires: expires.Unix()})
	}
	for i := range place(total) {
		found := slices.Contains(index.candidates(TagOf(fmt.Sprint(i)), first+total), first+i)
		if want := i.segment() >= place(expired).segment(); found != want {
			t.Fatalf("claim %d is indexed: %t", i, found)
		}
	}
}
