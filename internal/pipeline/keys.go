package pipeline

import (
	"fmt"
	"sync"

	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/internal/textfile"
)

// trustedKeys holds the keys of the policy that was last asked about.
type trustedKeys struct {
	mu     sync.Mutex
	policy string
	keys   []signature.Key
}

// Keys returns the keys that a policy trusts to sign descriptors, cards and lock files.
func (p *Pipeline) Keys(set *policy.Set) ([]signature.Key, error) {
	p.keys.mu.Lock()
	defer p.keys.mu.Unlock()
	if p.keys.policy == set.Digest() {
		return p.keys.keys, nil
	}
	var all []signature.Key
	for _, trusted := range set.Keys() {
		text, err := []byte(trusted.Key), error(nil)
		if trusted.Key == "" {
			text, err = textfile.Read(trusted.File)
		}
		var parsed []signature.Key
		if err == nil {
			parsed, err = signature.ParseKeys(trusted.Name, string(text))
		}
		if err != nil {
			return nil, fmt.Errorf("the policy's key %s: %w", trusted.Name, err)
		}
		all = append(all, parsed...)
	}
	p.keys.policy, p.keys.keys = set.Digest(), all
	return all, nil
}
