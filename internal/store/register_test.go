package store_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/testkit"
)

func (p place) register() *store.Register {
	return store.NewRegister(p.open(), "claims", "agent", time.Hour)
}

func oneClaimWins(p place) {
	const keys = 300 // more than one log holds
	var winners [keys]atomic.Pointer[store.Tag]
	var racers sync.WaitGroup
	for racer := range 3 {
		r, tag := p.register(), store.TagOf("racer", fmt.Sprint(racer))
		racers.Go(func() {
			for i := range keys {
				earlier, err := r.Claim(p.Context(), store.TagOf(fmt.Sprint(i)), tag)
				if err != nil || earlier == (store.Tag{}) && !winners[i].CompareAndSwap(nil, &tag) {
					p.Errorf("key %d was won twice, or: %v", i, err)
				}
			}
		})
	}
	racers.Wait()
	restarted := p.register()
	for i := range keys {
		tag, err := restarted.Get(p.Context(), store.TagOf(fmt.Sprint(i)))
		p.ok(err)
		p.equal(&tag, winners[i].Load())
	}
}

func claimsEnd(p place) {
	ctx, key, tag := p.Context(), store.TagOf("key"), store.TagOf("tag")
	one, other := p.register(), p.register()
	p.ok(one.Put(ctx, key, tag, []byte("answer")))
	body, err := other.Body(ctx, key)
	p.ok(err)
	p.equal(string(body), "answer")
	p.ok(other.Put(ctx, key, store.Tag{}, nil))
	freed, err := one.Get(ctx, key)
	p.ok(err)
	p.equal(freed, store.Tag{})

	brief := store.NewRegister(p.open(), "claims", "brief", time.Second)
	p.ok(brief.Put(ctx, key, tag, nil))
	testkit.Eventually(p, "the claim to expire", func() bool {
		earlier, err := brief.Claim(ctx, key, store.TagOf("later"))
		return err == nil && earlier == store.Tag{}
	})
}

// Old claims are found by their key's first bytes, so here many keys begin alike.
func oldClaimsHold(p place) {
	const keys = 4500 // more than twice what a register holds whole
	ctx, writer := p.Context(), p.register()
	keyOf := func(i int) store.Tag {
		key := store.TagOf("key", fmt.Sprint(i))
		copy(key[:4], fmt.Sprintf("%04d", i%1500))
		return key
	}
	want := map[int]store.Tag{}
	for i := range keys {
		want[i] = store.TagOf("tag", fmt.Sprint(i))
		p.ok(writer.Put(ctx, keyOf(i), want[i], fmt.Append(nil, i)))
		if old := i - 2100; old >= 0 && old%50 == 0 {
			want[old] = store.Tag{}
			p.ok(writer.Put(ctx, keyOf(old), store.Tag{}, nil))
		}
	}
	for _, r := range []*store.Register{writer, p.register()} {
		for i := 0; i < keys+1500; i += 35 {
			tag, err := r.Get(ctx, keyOf(i))
			p.ok(err)
			p.equal(tag, want[i])
		}
		earlier, err := r.Claim(ctx, keyOf(1), store.TagOf("a thief"))
		p.ok(err)
		p.equal(earlier, want[1])
		body, err := r.Body(ctx, keyOf(1))
		p.ok(err)
		p.equal(string(body), "1")
	}
}
