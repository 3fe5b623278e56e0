package setup

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/internal/setup/layout"
	"github.com/toolgate/toolgate/internal/wiring"
	"github.com/toolgate/toolgate/rawjson"
)

// addHooks leaves the file with exactly one entry of toolgate's for each event. An entry that is
// there already keeps its place, since Codex ties its trust to that.
func (m Machine) addHooks(c *Change, h *harness.Harness, managed bool) error {
	return c.edit("hook "+h.Title, func() error {
		if harness.IsTOML(c.Path) {
			return m.addHookTables(c, h)
		}
		c.begin(h.Hooks)
		if err := c.ensure([]string{"hooks"}, "{}"); err != nil {
			return err
		}
		for _, event := range h.Hooks.Events {
			entry := entryJSON(h.Hooks.Entry(m.Guard.Hook(h, event, managed), m.OS))
			if err := c.addHook(h.Hooks, event, entry); err != nil {
				return err
			}
		}
		if on := h.Hooks.Enabler; managed && on != nil && !c.doc.Settings().Get(on...).Exists() {
			err := c.ensure(on[:1], "{}")
			c.doc.Append(on[:1], on[1], "true")
			return err
		}
		return nil
	})
}

func (c *Change) addHook(hooks *harness.Hooks, event, entry string) error {
	own := func() []harness.HookEntry {
		return slices.DeleteFunc(wiring.OwnHooks(c.doc.Settings()), func(e harness.HookEntry) bool { return e.Event != event })
	}
	for _, extra := range slices.Backward(own()) {
		if extra.Matcher != "" || len(own()) > 1 {
			c.removeHook(extra)
		}
	}
	if kept := own(); len(kept) > 0 {
		if !bytes.Equal(kept[0].Value.AppendCanonical(nil), rawjson.MustParse(entry).AppendCanonical(nil)) {
			c.doc.Set(kept[0].Path(), entry)
		}
		return nil
	}
	if !hooks.Flat {
		entry = `{"hooks":[` + entry + `]}`
	}
	list := []string{"hooks", event}
	if !c.doc.Settings().Get(list...).Exists() {
		c.doc.Append(list[:1], event, "["+entry+"]")
		return nil
	}
	err := c.ensure(list, "[]")
	c.doc.Append(list, "", entry)
	return err
}

// begin makes the file an object that the harness will read.
func (c *Change) begin(hooks *harness.Hooks) {
	if c.doc.Stored != nil && len(wiring.OwnHooks(c.doc.Settings())) == 0 {
		if c.doc.Settings().Len() == 0 {
			c.found[""] = c.doc.Text()
		}
		if version := c.doc.Literal("version"); version != "" {
			c.found["/version"] = version
		}
	}
	if !c.doc.Settings().Exists() {
		comments := strings.TrimSpace(c.doc.Text())
		c.doc.SetText(strings.TrimSpace(comments+c.doc.Newline()+"{}") + c.doc.Newline())
	}
	if hooks.Flat && !c.doc.Settings().Get("version").Exists() {
		c.found[addedVersion] = "1"
		c.doc.Append(nil, "version", "1")
	}
}

const (
	addedVersion = "added /version"
	emptyObject  = "{} \t\r\n"
)

// ensure adds an empty object or list, or notes that it was there and empty.
func (c *Change) ensure(path []string, empty string) error {
	value := c.doc.Settings().Get(path...)
	switch {
	case !value.Exists():
		c.doc.Append(path[:len(path)-1], path[len(path)-1], empty)
	case value.Kind() == rawjson.Null:
		c.found[harness.Pointer(path)] = "null"
		c.doc.Replace(path, empty)
	case value.Kind() != rawjson.MustParse(empty).Kind():
		return fmt.Errorf("%s is not of the form %s", harness.Pointer(path), empty)
	case c.isBlank(path):
		c.found[harness.Pointer(path)] = c.doc.Literal(path...)
	}
	return nil
}

// isBlank reports an object or a list with nothing in it, not even a comment.
func (c *Change) isBlank(path []string) bool {
	literal := c.doc.Literal(path...)
	return literal != "" && strings.Trim(literal, "{}[] \t\r\n") == "" && c.doc.Settings().At(harness.Pointer(path)).Len() == 0
}

// tidy removes an object or a list that has become empty, unless it was found that way.
func (c *Change) tidy(path []string) {
	if !c.isBlank(path) {
		return
	}
	if literal, found := c.found[harness.Pointer(path)]; found {
		c.doc.Replace(path, literal)
	} else {
		c.doc.Remove(path)
	}
}

func (c *Change) removeHook(entry harness.HookEntry) {
	path := entry.Path()
	if group := path[:3]; entry.Group >= 0 && c.doc.Settings().At(harness.Pointer(child(group, "hooks"))).Len() == 1 {
		path = group
	}
	c.doc.Remove(path)
}

func (c *Change) removeHooks(h *harness.Harness, managed bool) error {
	return c.edit("unhook "+h.Title, func() error {
		own := wiring.OwnHooks(c.doc.Settings())
		if len(own) == 0 {
			return nil
		}
		if harness.IsTOML(c.Path) {
			c.doc.SetText(withoutTables(c.doc.Text()))
			c.Deletes = c.doc.Text() == ""
			return nil
		}
		for _, entry := range slices.Backward(own) {
			c.removeHook(entry)
			c.tidy(entry.Path()[:2])
		}
		c.tidy([]string{"hooks"})
		if on, left := h.Hooks.Enabler, c.doc.Settings(); on != nil && managed && left.Len() == 1 && left.Get(on[0]).Len() == 1 && left.Get(on...).IsTrue() {
			c.doc.Remove(on[:1])
		}
		alone := c.doc.Settings().Len() == 1 && c.found["/version"] == ""
		if h.Hooks.Flat && c.doc.Literal("version") != "" && (alone || c.found[addedVersion] != "" && c.doc.Settings().Get("hooks").Len() == 0) {
			c.doc.Remove([]string{"version"})
		}
		text, existed := c.found[""]
		if rest := strings.Trim(c.doc.Text(), emptyObject); rest == "" || c.doc.Settings().Len() == 0 && rest == strings.Trim(text, emptyObject) {
			c.doc.SetText(text)
			c.Deletes = !existed
		}
		return nil
	})
}

func entryJSON(members []harness.Member) string {
	var parts []string
	for _, member := range members {
		parts = append(parts, layout.Quote(member.Name)+":"+literal(member.Value))
	}
	return "{" + strings.Join(parts, ",") + "}"
}

// literal spells a member's value for JSON and TOML alike.
func literal(value any) string {
	switch value := value.(type) {
	case string:
		return layout.Quote(value)
	case []string:
		return list(quoted(value))
	}
	return fmt.Sprint(value)
}

func quoted(words []string) []string {
	literals := make([]string, len(words))
	for i, word := range words {
		literals[i] = layout.Quote(word)
	}
	return literals
}

func list(literals []string) string { return "[" + strings.Join(literals, ", ") + "]" }

// In TOML the hooks are tables at the end of the file, between these lines.
const (
	tablesStart = "# toolgate's hooks start here\n"
	tablesEnd   = "# toolgate's hooks end here\n"
)

func (m Machine) addHookTables(c *Change, h *harness.Harness) error {
	var tables strings.Builder
	for _, event := range h.Hooks.Events {
		fmt.Fprintf(&tables, "[[hooks.%s]]\n[[hooks.%[1]s.hooks]]\n", event)
		for _, member := range h.Hooks.Entry(m.Guard.Hook(h, event, true), m.OS) {
			fmt.Fprintf(&tables, "%s = %s\n", member.Name, literal(member.Value))
		}
	}
	rest := withoutTables(c.doc.Text())
	others, err := harness.ParseSettings(c.Path, []byte(rest))
	if on := h.Hooks.Enabler; on != nil && !others.Get(on[0]).Exists() { // a table cannot be opened twice
		fmt.Fprintf(&tables, "[%s]\n%s = true\n", on[0], on[1])
	}
	block := tablesStart + tables.String() + tablesEnd
	if err != nil || strings.Contains(c.doc.Text(), block) {
		return err
	}
	if rest != "" {
		rest += "\n"
	}
	c.doc.SetText(rest + block)
	return nil
}

func withoutTables(text string) string {
	before, rest, _ := strings.Cut(text, tablesStart)
	_, after, closed := strings.Cut(rest, tablesEnd)
	if !closed {
		return text
	}
	if after == "" {
		return strings.TrimSuffix(before, "\n")
	}
	return before + after
}
