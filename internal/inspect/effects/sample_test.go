package effects_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/effects"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

type labelled struct {
	descriptor rawjson.Value
	effect     string
}

func sample(t *testing.T) (tools []labelled) {
	t.Helper()
	labels, err := os.ReadFile(filepath.Join(testkit.Shared(t, "data/mcp-tools"), "effects.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	servers := testkit.SampleTools(t)
	for line := range bytes.Lines(labels) {
		label := rawjson.MustParse(string(line))
		for _, tool := range servers[label.Get("server").Text()] {
			if tool.Get("name").Is(label.Get("tool").Text()) {
				tools = append(tools, labelled{tool, label.Get("effect").Text()})
			}
		}
	}
	if len(tools) < 500 {
		t.Fatalf("only %d labelled tools", len(tools))
	}
	return tools
}

func TestAgreesWithTheModelLabelledSample(t *testing.T) {
	for how, infer := range map[string]func(rawjson.Value) *effects.Profile{
		"descriptor": effects.Infer,
		"name alone": func(d rawjson.Value) *effects.Profile { return effects.Guess(d.Get("name").Text(), rawjson.Value{}) },
	} {
		tools := sample(t)
		var agreed, changers, missed int
		for _, tool := range tools {
			capabilities := infer(tool.descriptor).Capabilities()
			changes := slices.ContainsFunc(capabilities, call.Capability.ChangesState)
			if tool.effect != "read" {
				changers++
			}
			if changes == (tool.effect != "read") {
				agreed++
				continue
			}
			if !changes {
				missed++
			}
			t.Logf("%s: %s is labelled %s, inferred %v", how, tool.descriptor.Get("name"), tool.effect, capabilities)
		}
		t.Logf("%s: %d of %d agree; %d of %d changers taken for reads", how, agreed, len(tools), missed, changers)
		if agreed*100 < len(tools)*93 || missed*100 > changers {
			t.Errorf("%s: below 93%% agreement, or above 1%% of changers taken for reads", how)
		}
	}
}

func TestCapabilitiesThatInterruptArePrecise(t *testing.T) {
	for capability, label := range map[call.Capability]string{
		call.FinancialCharge: "payment", call.ResourceDelete: "delete", call.AccountModify: "admin",
	} {
		var right, wrong, missed int
		for _, tool := range sample(t) {
			switch inferred := slices.Contains(effects.Infer(tool.descriptor).Capabilities(), capability); {
			case inferred && tool.effect == label:
				right++
			case inferred:
				wrong++
				t.Errorf("%s is labelled %s, inferred %s", tool.descriptor.Get("name"), tool.effect, capability)
			case tool.effect == label:
				missed++
			}
		}
		t.Logf("%s: %d right, %d wrong, %d missed", capability, right, wrong, missed)
		// The label "admin" also covers scaling and restarts, which are no account changes.
		if right == 0 || missed > 0 && label != "admin" {
			t.Errorf("%s: found %d, missed %d", capability, right, missed)
		}
	}
}
