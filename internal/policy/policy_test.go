package policy_test

import (
	"testing"

	"github.com/toolgate/toolgate/internal/policy"
)

func TestBuiltinRulesLoad(t *testing.T) {
	if _, err := policy.NewSet("/home/dev"); err != nil {
		t.Fatal(err)
	}
}
