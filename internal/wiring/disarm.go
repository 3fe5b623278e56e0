package wiring

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/rawjson"
)

// MarkDisarming gives the trait [call.GuardState] to each action that would remove toolgate's
// hooks from an agent's settings, or switch them off. An edit whose outcome can be worked out
// from the call, and leaves the hooks as they are, is not marked.
func MarkDisarming(c *call.Call, actions []call.Action) {
	for i := range actions {
		a := &actions[i]
		if a.Capability != call.FilesystemWrite && a.Capability != call.FilesystemDelete || c.Remote || a.Has(call.GuardState) {
			continue
		}
		if isOnProgram(a) || (takesFolder(a) || mayBeSettings(a)) && disarms(c, a) {
			a.Traits = append(slices.Clip(a.Traits), call.GuardState)
		}
	}
}

// isOnProgram reports an action on the file that the hooks start, or on a link to it.
func isOnProgram(a *call.Action) bool { return namedToolgate(a.Resource) && isThisProgram(a.Resource) }

// takesFolder reports an action that may take away all below its path, as a deletion or a move does.
// For the home folder and those above it, graver rules speak.
func takesFolder(a *call.Action) bool {
	moves := a.Capability == call.FilesystemWrite && a.Has(call.Recursive)
	return (a.Capability == call.FilesystemDelete || moves) && (!a.Has(call.Vital) || mayBeSettings(a))
}

func mayBeSettings(a *call.Action) bool {
	return slices.ContainsFunc([]string{a.Resource, a.Link}, func(name string) bool {
		name = strings.ToLower(path.Base(name))
		return strings.ContainsAny(name, "*?[") || slices.Contains([]string{
			"settings.json", "settings.local.json", "managed-settings.json", "hooks.json", "toolgate.json", "config.toml", "requirements.toml",
		}, name)
	})
}

func disarms(c *call.Call, a *call.Action) bool {
	dirs := harness.Here(cmp.Or(c.Cwd, c.Workspace))
	for _, h := range harness.All() {
		if h.Hooks == nil {
			continue
		}
		files := []string{h.Hooks.UserFile(dirs), h.Hooks.ManagedFile(dirs)}
		if mayBeSettings(a) && h.Hooks.SwitchFiles != nil {
			files = append(files, h.Hooks.SwitchFiles(dirs)...)
		}
		if slices.ContainsFunc(files, func(file string) bool { return reaches(a, file) && loosens(c, a, h.Hooks, file) }) {
			return true
		}
	}
	return false
}

// reaches reports whether the action is on the file, or takes a folder above it.
func reaches(a *call.Action, file string) bool {
	for _, name := range []string{a.Resource, a.Link} {
		pattern := strings.ToLower(name)
		for at := strings.ToLower(filepath.ToSlash(file)); name != "" && at != path.Dir(at); at = path.Dir(at) {
			if matches, _ := path.Match(pattern, at); matches || pattern == at {
				return true
			}
			if !takesFolder(a) {
				break
			}
		}
	}
	return mayBeSettings(a) && SameFile(a.Resource, file)
}

func loosens(c *call.Call, a *call.Action, hooks *harness.Hooks, file string) bool {
	text, _ := textfile.Read(file) // a missing file holds nothing to lose
	before, _ := harness.ParseSettings(file, text)
	if a.Capability == call.FilesystemDelete {
		return footing(before) != ""
	}
	edited, known := outcome(c, string(text))
	if !known {
		return footing(before) != "" || mentionsSwitch(c.Command+c.Arguments.String(), hooks)
	}
	after, _ := harness.ParseSettings(file, []byte(edited)) // a broken file holds no hooks
	return footing(after) != footing(before) || hooks.TurnedOff(after) != "" && hooks.TurnedOff(before) == ""
}

// footing sums up what toolgate's hooks rest on in a file: their entries, Codex's record of
// trust, and any variable that would be handed to them.
func footing(settings rawjson.Value) string {
	var parts []string
	for _, entry := range OwnHooks(settings) {
		parts = append(parts, fmt.Sprint(entry.Event, entry.Matcher, string(entry.Value.AppendCanonical(nil))))
	}
	for name, value := range settings.Get("env").Members() {
		if strings.HasPrefix(strings.ToUpper(name.Text()), "TOOLGATE_") {
			parts = append(parts, name.Text()+value.String())
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, "\n") + string(settings.Get("hooks", "state").AppendCanonical(nil))
}

func mentionsSwitch(text string, hooks *harness.Hooks) bool {
	return strings.Contains(text, "TOOLGATE_") || slices.ContainsFunc(hooks.Switches, func(s harness.Switch) bool {
		return !slices.ContainsFunc(strings.Split(s.Pointer, "/"), func(word string) bool { return !strings.Contains(text, word) })
	})
}

// outcome works out a file's text after a call that gives its new content, or replacements in it.
func outcome(c *call.Call, text string) (_ string, known bool) {
	if c.Kind == call.Shell || c.Command != "" {
		return "", false
	}
	edits := []rawjson.Value{c.Arguments}
	for _, list := range []string{"edits", "replacements"} {
		edits = slices.AppendSeq(edits, c.Arguments.Get(list).Elements())
	}
	ways := 0
	for _, names := range [][2]string{{"old_string", "new_string"}, {"old_str", "new_str"}, {"oldString", "newString"}, {"oldText", "newText"}} {
		for _, edit := range edits {
			if old := edit.Get(names[0]); old.Exists() {
				if old.Text() == "" || !strings.Contains(text, old.Text()) { // some tools would match it loosely
					return "", false
				}
				text, ways = strings.ReplaceAll(text, old.Text(), edit.Get(names[1]).Text()), 1
			}
		}
	}
	for _, name := range []string{"content", "contents", "file_text"} {
		if content := c.Arguments.Get(name); content.Kind() == rawjson.String {
			text, ways = content.Text(), ways+1
		}
	}
	return text, ways == 1 // with two, one of them may be a decoy that the tool ignores
}
