package harness_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func TestSamplePayloadsAreToldApartWithoutAHint(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for _, h := range harness.All() {
		if h.Hooks == nil {
			continue
		}
		data, err := os.ReadFile(filepath.Join(testkit.Shared(t, "data/harness-events"), h.Name+".jsonl"))
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(data) {
			sample := rawjson.MustParse(string(line))
			t.Run(h.Name+"/"+sample.Get("name").Text(), func(t *testing.T) {
				e, err := harness.Parse(sample.Get("payload").Raw(), harness.Options{})
				if err != nil {
					t.Fatal(err)
				}
				kind, capability := sample.Get("expect", "tool_kind").Text(), call.Capability(sample.Get("expect", "capability").Text())
				if (kind == "") != (e.Call == nil) {
					t.Fatalf("call = %+v, want kind %q", e.Call, kind)
				}
				if kind == "" {
					return
				}
				if string(e.Call.Kind) != kind || e.Harness != h || e.Name != sample.Get("event").Text() {
					t.Errorf("got %s from %s in %s, want %s", e.Call.Kind, e.Harness.Name, e.Name, kind)
				}
				has := slices.ContainsFunc(e.Call.Actions, func(a call.Action) bool { return a.Capability == capability })
				if capability != "" && !has && e.Call.Command == "" {
					t.Errorf("actions %+v lack %s", e.Call.Actions, capability)
				}
			})
		}
	}
}
