package harness

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// An effect is what a harness's own tool does with the arguments that its row names.
type effect int

const (
	keepsBooks     effect = iota // touches nothing outside the harness
	runsShell                    // a command line in the system's usual shell
	runsBash                     // one in a POSIX shell on every system
	runsPowerShell               // one in PowerShell on every system
	typesInShell                 // text for a terminal that is already open
	runsCode                     // anything else that executes
	reads                        // shows files to the model
	searches                     // shows what it finds in the files below a folder
	lists                        // shows the names in a folder
	writes                       // creates or changes files
	deletes                      // removes files
	patches                      // applies a patch
	movesWorktree                // makes or removes a git worktree
	fetches                      // requests the URLs in its arguments
	goesOnline                   // reaches the network, and at any whole URLs in its arguments
	uploads                      // sends content, or local files, to the vendor
	spawns                       // starts another agent
	listsResources               // of an MCP server
	readsResource                // of an MCP server
)

// A tool is one row of a harness's table.
type tool struct {
	// names are separated by spaces, and one that ends in * is a prefix.
	names  string
	effect effect
	// args names the arguments that hold the command, the paths or the URLs.
	args string
	// also names more: a command's working folder, a search's file patterns, a download's path.
	also string
}

func lookUp(table []tool, name string) (tool, bool) {
	for _, t := range table {
		for pattern := range strings.FieldsSeq(t.names) {
			if prefix, open := strings.CutSuffix(pattern, "*"); name == pattern || open && strings.HasPrefix(name, prefix) {
				return t, true
			}
		}
	}
	return tool{}, false
}

// incidental are the arguments of the harnesses' own tools that have no bearing on what runs.
var incidental = []string{
	"description", "explanation", "goal", "instruction", "justification",
	"timeout", "timeout_ms", "initial_wait", "wait_for_previous",
}

// describe says what a call to one of the harness's own tools does. A tool that the table lacks
// is of unknown kind, and its effects are left to be inferred.
func (e *Event) describe(table []tool) error {
	c := e.Call
	t, known := lookUp(table, c.Tool)
	if !known {
		c.Kind = call.Unknown
		return nil
	}
	c.Kind, c.Actions, c.Incidental = t.effect.kind(), []call.Action{}, incidental
	values, more := valuesOf(c.Arguments, t.args), valuesOf(c.Arguments, t.also)
	if len(values) == 0 {
		values = valuesOf(c.Arguments, t.effect.usualArgs())
	}
	switch t.effect {
	case runsShell, runsBash, runsPowerShell, typesInShell:
		return e.describeCommand(t, values, more)
	case reads, writes, deletes, patches:
		return describeFiles(c, t, values)
	case searches, lists:
		describeSearch(c, t.effect, values, more)
	case fetches:
		for _, address := range urlsIn(values) {
			add(c, call.NetworkEgress, address)
		}
		if len(c.Actions) == 0 {
			add(c, call.NetworkEgress, "")
		}
	case goesOnline:
		add(c, call.NetworkEgress, "")
		for _, address := range urlsIn(values) {
			if strings.Contains(address, "://") {
				add(c, call.NetworkEgress, address)
			}
		}
	case uploads:
		add(c, call.NetworkEgress, "", call.CarriesData)
		for _, file := range values { // the vendor sees every file that is shown, but these go unmasked
			add(c, call.FilesystemRead, file, call.Shown, call.ResultUnguarded)
		}
	case runsCode:
		add(c, call.ProcessExecute, c.Tool)
	case movesWorktree:
		add(c, call.FilesystemWrite, cmp.Or(append(values, ".claude/worktrees")...))
		if c.Arguments.Get("discard_changes").IsTrue() {
			add(c, call.ProcessExecute, "git", call.DiscardsWork)
		}
	case spawns:
		add(c, call.AgentSpawn, cmp.Or(values...))
	case listsResources, readsResource:
		e.describeResource(t.effect, cmp.Or(values...), more)
	}
	return nil
}

func (f effect) kind() call.Kind {
	switch f {
	case runsShell, runsBash, runsPowerShell, typesInShell:
		return call.Shell
	case reads, searches, lists, writes, deletes, patches:
		return call.File
	case listsResources, readsResource:
		return call.MCP
	}
	return call.Builtin
}

// usualArgs are tried where a row's own are absent: closed harnesses rename arguments unannounced.
func (f effect) usualArgs() string {
	switch f {
	case reads, searches, lists, writes, deletes:
		return `file_path filePath filepath path paths absolute_path target_file file files.path files.filePath
			filename uri dir_path dirPath directory target_directory`
	case fetches:
		return "url urls uri"
	}
	return ""
}

func add(c *call.Call, capability call.Capability, resource string, traits ...call.Trait) {
	c.Actions = append(c.Actions, call.Action{Capability: capability, Resource: resource, Traits: traits})
}

// valuesOf collects the strings under the named arguments. A name such as "edits.path" looks
// inside an object, or inside each object of a list.
func valuesOf(arguments rawjson.Value, names string) (values []string) {
	for name := range strings.FieldsSeq(names) {
		outer, inner, nested := strings.Cut(name, ".")
		value := arguments.Get(outer)
		if !nested {
			values = append(values, texts(value)...)
			continue
		}
		values = append(values, valuesOf(value, inner)...)
		for element := range value.Elements() {
			values = append(values, valuesOf(element, inner)...)
		}
	}
	return slices.DeleteFunc(values, func(value string) bool { return value == "" })
}

func (e *Event) describeCommand(t tool, words, folders []string) error {
	c := e.Call
	onWindows := e.dirs.OS == "windows" || hasDrive(c.Cwd)
	if t.effect == runsPowerShell || t.effect != runsBash && onWindows || strings.HasSuffix(c.Tool, "powershell") {
		c.Dialect = call.PowerShell
	}
	if len(folders) > 0 {
		if c.Workspace == "" { // the call chooses where it runs, and never which project it belongs to
			e.placeIn(c.Cwd)
		}
		c.Cwd, c.Incidental = under(c.Cwd, folders[0]), slices.Concat(incidental, strings.Fields(t.also))
	}
	given := c.Arguments.Get("command")
	switch {
	case t.effect == typesInShell:
		c.Command = strings.ReplaceAll(strings.Join(words, " "), "{enter}", "\n")
	case given.Kind() == rawjson.Array:
		c.Command = Command(words).POSIX()
	case given.Kind() == rawjson.String:
		c.Command = given.Text()
	default:
		return fmt.Errorf("the %s call has no command", c.Tool)
	}
	if c.Command == "" {
		add(c, call.ProcessExecute, c.Tool)
	} else {
		c.Actions = nil
	}
	return nil
}

func describeFiles(c *call.Call, t tool, files []string) error {
	if patch := cmp.Or(valuesOf(c.Arguments, "input patch command")...); t.effect != reads && strings.Contains(patch, beginPatch) {
		c.Actions = patchActions(patch)
	}
	for _, file := range files {
		switch {
		case t.effect == reads || c.Arguments.Get("command").Is("view") && c.Tool == "str_replace_editor":
			add(c, call.FilesystemRead, file, call.Shown)
		case t.effect == deletes:
			add(c, call.FilesystemDelete, file)
		default:
			add(c, call.FilesystemWrite, file)
		}
	}
	switch {
	case len(c.Actions) > 0:
	case t.effect == reads:
		add(c, call.FilesystemRead, ".", call.Shown)
	case t.args == "" && t.effect == writes:
		add(c, call.FilesystemWrite, "untitled")
	default:
		return fmt.Errorf("the %s call names no file", c.Tool)
	}
	return nil
}

func describeSearch(c *call.Call, f effect, folders, patterns []string) {
	if len(folders) == 0 {
		folders = []string{"."}
	}
	for _, folder := range folders {
		if f == lists {
			add(c, call.FilesystemRead, folder)
		} else {
			add(c, call.FilesystemRead, folder, call.Shown, call.Recursive)
		}
		for _, pattern := range patterns {
			switch {
			case f == searches && !strings.HasPrefix(pattern, "!"):
				add(c, call.FilesystemRead, under(folder, pattern), call.Shown)
			case isRooted(pattern) || strings.HasPrefix(pattern, ".."):
				add(c, call.FilesystemRead, path.Dir(under(folder, pattern)))
			}
		}
	}
}

func (e *Event) describeResource(f effect, server string, downloads []string) {
	c := e.Call
	c.Server, c.Operation = server, "resources/list"
	if f == readsResource {
		c.Operation = "resources/read"
		uri := c.Arguments.Get("uri").Text()
		if strings.HasPrefix(strings.ToLower(uri), "file:") {
			add(c, call.FilesystemRead, uri, call.Shown)
		} else {
			add(c, call.ResourceRead, uri)
		}
	}
	for _, file := range downloads {
		add(c, call.FilesystemWrite, file)
	}
	if server != "" && len(downloads) == 0 { // a proxy would not see the file being written
		e.findServer(e.Harness)
	}
}

// urlsIn finds the addresses in free text. A value without one may be a bare address itself.
func urlsIn(values []string) (urls []string) {
	for _, value := range values {
		if !strings.ContainsAny(value, " \t\n") && !strings.Contains(value, "://") {
			urls = append(urls, value)
			continue
		}
		for word := range strings.FieldsSeq(value) {
			if at := strings.Index(word, "://"); at > 0 {
				start := strings.LastIndexFunc(word[:at], func(r rune) bool { return r|0x20 < 'a' || r|0x20 > 'z' }) + 1
				urls = append(urls, strings.TrimRight(word[start:], `.,;:!?)>"'`+"`"))
			}
		}
	}
	return urls
}

const beginPatch = "*** Begin Patch"

// patchActions reads the files that a patch names. A move writes the new path and deletes the old.
func patchActions(patch string) []call.Action {
	var c call.Call
	var updated string
	for line := range strings.Lines(patch) {
		// Codex takes an indented header for a header, so one is never taken for content here.
		header, isHeader := strings.CutPrefix(strings.TrimSpace(line), "*** ")
		verb, file, named := strings.Cut(header, ":")
		if file = strings.TrimSpace(file); !isHeader || !named {
			continue
		}
		switch verb {
		case "Add File", "Update File":
			add(&c, call.FilesystemWrite, file)
			updated = file
		case "Move to":
			add(&c, call.FilesystemWrite, file)
			add(&c, call.FilesystemDelete, updated)
		case "Delete File":
			add(&c, call.FilesystemDelete, file)
		}
	}
	return c.Actions
}

func hasDrive(name string) bool {
	return len(name) > 2 && name[1] == ':' && (name[2] == '/' || name[2] == '\\')
}

func isRooted(name string) bool { return hasDrive(name) || strings.IndexAny(name, `/\~`) == 0 }

// under places a path in a folder, as text: inspection resolves it.
func under(folder, name string) string {
	if isRooted(name) || folder == "" || folder == "." {
		return name
	}
	return strings.TrimRight(folder, `/\`) + "/" + name
}
