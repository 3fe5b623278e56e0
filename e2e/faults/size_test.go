package faults_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func series(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

// A hook denies once its deadline has passed, so each verdict here also shows that work was bounded.
func TestHugeCallsGetTheirVerdict(t *testing.T) {
	if testing.Short() {
		t.Skip("judges large calls")
	}
	for _, c := range []struct{ name, tool, input, verdict, reason string }{
		{"many keys", "save_note", "{" + series(200_000, `"k%d":1`) + "}", "run", ""},
		{"a key after many paths", "read_multiple_files", `{"paths":[` + series(20_000, `"src/%d.go"`) + `,"~/.ssh/id_rsa"]}`, "deny", "credential"},
		{"too many recipients", "send_email", `{"to":"` + strings.Repeat("a,", 3_000_000) + `"}`, "ask", "too large"},
		{"too deep", "save_note", strings.Repeat(`{"a":`, 300) + "1" + strings.Repeat("}", 300), "deny", "256 levels"},
		{"too long", "save_note", `{"a":"` + strings.Repeat("x", rawjson.MaxSize) + `"}`, "deny", "64 MiB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			fate := testkit.NewMachine(t).Agent("claude-code").Try(testkit.ToolUse{Server: "notes", Tool: c.tool, Input: c.input})
			if fate.Verdict != c.verdict || !strings.Contains(fate.Reason, c.reason) {
				t.Errorf("%s: %.500s", fate.Verdict, fate.Reason)
			}
		})
	}
}

func TestACallToManyHostsLeavesFewRecords(t *testing.T) {
	m := testkit.NewMachine(t)
	fate := m.Agent("claude-code").Try(testkit.ToolUse{Server: "web", Tool: "fetch", Input: `{"urls":[` + series(5000, `"https://h%d.example.com/"`) + `]}`})
	records, err := os.ReadDir(filepath.Join(m.State, "store", "records", "session-destination"))
	if err != nil || fate.Verdict != "run" || len(records) > 100 {
		t.Errorf("%s, with %d records: %v", fate.Verdict, len(records), err)
	}
}

func TestTheIndexOfTinyValuesIsAllocatedOnce(t *testing.T) {
	const values, nodeBytes = 2_000_000, 12
	data := []byte("[" + strings.Repeat("0,", values) + "7]")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	parsed, err := rawjson.Parse(data)
	runtime.ReadMemStats(&after)
	must(t, err)
	if used := after.TotalAlloc - before.TotalAlloc; used > values*nodeBytes*3/2 || parsed.At(fmt.Sprint("/", values)).String() != "7" {
		t.Errorf("%d bytes for %d values", used, values)
	}
}
