package wiring

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/rawjson"
)

// OwnHooks returns the entries of a settings file that run `toolgate hook`.
func OwnHooks(settings rawjson.Value) []harness.HookEntry {
	return slices.DeleteFunc(harness.HookEntries(settings), func(entry harness.HookEntry) bool {
		_, own := ParseLine(entry.Command(), "hook")
		return !own
	})
}

// Answers reports whether a hook file has this guard answer an event, for every tool.
func (g Guard) Answers(file, event string) bool {
	settings, _ := harness.ReadSettings(file) // the harness runs nothing from a broken file either
	return !settings.Get("disableAllHooks").IsTrue() && slices.ContainsFunc(harness.HookEntries(settings), func(entry harness.HookEntry) bool {
		if !strings.EqualFold(entry.Event, event) || entry.Matcher != "" {
			return false
		}
		line, own := ParseLine(entry.Command(), "hook")
		return own && g.Is(line)
	})
}
