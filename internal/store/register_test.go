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
