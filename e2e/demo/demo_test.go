package demo_test

import (
	"os"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
)

func TestDemoShowsEachStepAndLeavesNothing(t *testing.T) {
	m := testkit.NewMachine(t)
	testkit.Contains(t, m.Must("demo"), "Ship on Friday.", "qualifier pinned", "builtin.credential-read",
		`{"limit":{"value":2,"layer":"deterministic"}}`, "Approved", "restore ~/project/plan.txt", "integrity.changed-descriptor", "The ledger verifies")
	if _, err := os.Stat(m.State); err == nil {
		t.Error("the demo touched the user's own state folder")
	}
}
