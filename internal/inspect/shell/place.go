package shell

import (
	"os"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/paths"
)

// guardedName stands for wherever $TOOLGATE_HOME or $TOOLGATE_POLICY leads.
const guardedName = "(toolgate)"

// buildOutput lists folders that a build makes again, wherever they lie.
const buildOutput = "node_modules __pycache__ dist build target coverage .pytest_cache .mypy_cache .next .turbo .venv " +
	"obj .gradle .tox .ruff_cache .nuxt .svelte-kit .dart_tool"

// A place is where commands run.
type place struct {
	resolver *paths.Resolver
	// lost says that the folder is unknown, after a cd to an unknown value.
	lost    bool
	machine *machine // nil on this one
}

// A machine is another host, or a container.
type machine struct {
	// disposable says that its own files are a container's, whose loss is nobody's concern.
	disposable bool
	mounts     []mount
	host       place
}

// A mount makes a path lead to another: a container's volume, or a link that the command makes.
type mount struct{ outside, inside string }

// A file is one that the command has written.
type file struct {
	content value
	// appended says that the file also holds what it held before.
	appended bool
}

// here returns the place of the current round.
func (a *analysis) here() place {
	if a.otherPlace != nil {
		a.choices = max(a.choices, 2)
		if a.choice%2 == 1 {
			return *a.otherPlace
		}
	}
	return a.place
}

func (p place) directory() value {
	switch {
	case p.lost:
		return unknownValue()
	case p.resolver.Cwd() == "":
		return literal(".")
	}
	return literal(p.resolver.Cwd())
}

// in returns the place after a change of folder.
func (p place) in(dir string) place {
	if p.lost = p.rootless(dir); !p.lost {
		p.resolver = p.resolver.In(dir)
	}
	return p
}

// rootless reports whether it is unknown where a path starts.
func (p place) rootless(name string) bool {
	return strings.HasPrefix(name, unknown) || p.lost && !isAbsolute(name)
}

func isAbsolute(name string) bool {
	return name != "" && (strings.ContainsAny(name[:1], `/\~`) || len(name) > 1 && name[1] == ':')
}

// inside runs f in another folder.
func (c *command) inside(dir value, f func() value) value {
	return c.subshell(func() value {
		c.place, c.otherPlace = c.here().in(dir.text), nil
		return f()
	})
}

// elsewhere runs f on another machine.
func (c *command) elsewhere(m *machine, f func() value) value {
	return c.subshell(func() value {
		m.host = c.here()
		remote := paths.Place{Remote: true, Home: "~", Cwd: "~"}
		if m.disposable {
			remote.Home, remote.Cwd = "/root", "/app"
		}
		c.place, c.otherPlace, c.unmoved = place{resolver: paths.NewResolver(remote), machine: m}, nil, nil
		return f()
	})
}

// resolve returns the action of touching a path, which may be partly unknown.
func (p place) resolve(capability call.Capability, name string, recursive bool) call.Action {
	if p.machine != nil && !p.rootless(name) {
		inside := p.resolver.Abs(name)
		for _, m := range p.machine.mounts {
			if rest, ok := strings.CutPrefix(inside, m.inside); ok && (rest == "" || rest[0] == '/') {
				return p.machine.host.resolve(capability, m.outside+rest, recursive)
			}
		}
	}
	resolve := p.resolver.Action
	if recursive {
		resolve = p.resolver.Tree
	}
	if p.rootless(name) {
		return rootlessAction(resolve(capability, "/"+some+"/"+display(name)), name)
	}
	action := resolve(capability, display(name))
	if p.machine != nil && (p.machine.disposable && !isDatabaseFolder(action.Resource) || among(lastName(name), buildOutput)) {
		action.Traits = without(action.Traits, call.OutsideWorkspace, call.RunsLater, call.WholeWorkspace)
	}
	// An unknown part can be empty, and then the folder that it lies in is what goes.
	if recursive && capability == call.FilesystemDelete && strings.Contains(p.resolver.Abs(name), unknown) {
		if empty := resolve(capability, strings.ReplaceAll(p.resolver.Abs(name), unknown, "")); empty.Has(call.Vital) || empty.Has(call.WholeWorkspace) {
			action.Traits = append(action.Traits, call.Unresolved)
		}
	}
	return action
}

// isDatabaseFolder reports whether a container's path is where a database keeps its volume.
func isDatabaseFolder(name string) bool {
	return containsAny(name, "/var/lib/postgresql /var/lib/mysql /var/lib/mongo /var/lib/redis /var/lib/clickhouse /data/db")
}

// rootlessAction keeps what a path's own names say, when the folder above them is unknown.
func rootlessAction(action call.Action, name string) call.Action {
	action.Resource, action.Link = display(name), ""
	action.Traits = without(action.Traits, call.OutsideWorkspace, call.WholeWorkspace, call.Vital, call.Scratch)
	last := lastName(name)
	switch {
	case strings.Contains(name, guardedName):
		action.Traits = append(action.Traits, call.GuardState)
	case among(last, buildOutput):
	case !action.Has(call.Recursive) && !strings.HasSuffix(last, unknown) && last != "*":
		// One file whose name, or at least whose kind, the command spells out.
	default:
		action.Traits = append(action.Traits, call.Unresolved)
	}
	return action
}

func without(traits []call.Trait, unwanted ...call.Trait) []call.Trait {
	return slices.DeleteFunc(slices.Clone(traits), func(t call.Trait) bool { return slices.Contains(unwanted, t) })
}

// touch records an action on a path and returns its index.
func (c *command) touch(capability call.Capability, name value, recursive bool) int {
	if !c.step() {
		return c.add(call.Action{Capability: capability})
	}
	here := c.here()
	for _, link := range c.links {
		rest, ok := strings.CutPrefix(here.resolver.Abs(name.text), link.inside)
		if ok && (strings.HasPrefix(rest, "/") || rest == "" && (capability != call.FilesystemDelete || strings.HasSuffix(name.text, "/"))) {
			name.text = link.outside + rest
		}
	}
	c.bytes += 64*len(c.links) + 8*len(name.text)
	action := here.resolve(capability, c.slashed(name.text), recursive)
	c.bytes += 16 * len(action.Resource) // a short name in a deep folder is as much work as a long one
	if capability != call.FilesystemRead && programName(action.Resource) == "toolgate" && (action.Has(call.OutsideWorkspace) || !name.known()) {
		action.Traits = append(action.Traits, call.GuardState) // the installed program
	}
	return c.add(action)
}

// slashed spells a path of the current shell with forward slashes.
func (a *analysis) slashed(name string) string {
	if a.dialect != call.PowerShell && a.dialect != call.Cmd || strings.HasPrefix(name, `\\`) {
		return name
	}
	return strings.ReplaceAll(name, `\`, "/")
}

func (c *command) write(name value) int { return c.touch(call.FilesystemWrite, name, false) }

func (c *command) delete(name value, recursive bool) {
	if name.text == "" {
		return
	}
	i := c.touch(call.FilesystemDelete, name, recursive)
	c.bytes += 64 * len(c.moved)
	for _, m := range c.moved {
		if strings.HasPrefix(m.inside+"/", c.here().resolver.Abs(name.text)+"/") && recursive {
			c.touch(call.FilesystemDelete, literal(m.outside), true)
		}
	}
	if c.unmoved != nil && !isAbsolute(name.text) && !strings.HasPrefix(name.text, "..") {
		if instead := c.unmoved.resolve(call.FilesystemDelete, c.slashed(name.text), recursive); instead.Has(call.Vital) || instead.Has(call.WholeWorkspace) && lastName(name.text) != ".git" {
			c.mark(i, call.Unresolved)
		}
	}
}

// read records the reading of a file and returns its content.
func (c *command) read(name value) value { return c.readTree(name, false) }

func (c *command) readTree(name value, recursive bool) value {
	switch {
	case name.text == "", name.text == "/dev/null":
		return value{}
	case among(name.text, "- /dev/stdin /dev/fd/0 /proc/self/fd/0"):
		return c.stdin
	case isSocket(name.text):
		return c.contact(socketAddress(name), value{})
	case strings.HasPrefix(name.text, "/proc/") && strings.HasSuffix(name.text, "/environ"):
		c.touch(call.FilesystemRead, name, false)
		return c.environment()
	}
	written, ok := c.recall(name)
	if ok && strings.HasPrefix(name.text, "/dev/fd/") {
		return written.content
	}
	read := c.touch(call.FilesystemRead, name, recursive)
	if ok && !written.appended {
		return written.content
	}
	content := from(read)
	if action := &c.actions[read]; !recursive && action.Has(call.OutsideWorkspace) && !holdsSecrets(action) && namesKeyFile(lastName(name.text)) {
		content = c.concat(content, c.credential(action.Resource, c.from).with(""))
	}
	if ok {
		content = c.concat(written.content, content.with(""))
	}
	if recursive {
		content = c.concat(content, c.writtenBelow(name))
	}
	return content
}

// readAll returns the content of the files, or the input if none is named.
func (c *command) readAll(names []value, recursive bool) (content value) {
	if len(names) == 0 {
		return c.stdin
	}
	for _, name := range names {
		content = c.then(content, c.readTree(name, recursive))
	}
	return content
}

// store records the writing of content to a file.
func (c *command) store(name, content value, appending bool) {
	switch {
	case name.text == "", name.text == "/dev/null", strings.EqualFold(name.text, "nul"):
		return
	case among(name.text, "- /dev/stdout /dev/stderr /dev/tty /dev/fd/1 /dev/fd/2 /proc/self/fd/1 /proc/self/fd/2"):
		c.show(content)
		return
	case isSocket(name.text):
		c.contact(socketAddress(name), content)
		return
	}
	if i := c.write(name); c.actions[i].Has(call.Vital) && strings.HasPrefix(c.actions[i].Resource, "/dev/") {
		c.mark(i, call.Wipes)
	}
	written := file{content: content}
	if appending {
		before, ok := c.recall(name)
		written = file{content: c.concat(before.content, content), appended: !ok || before.appended}
	}
	c.remember(c.here().resolver.Abs(name.text), written)
}

func (a *analysis) remember(path string, f file) {
	if a.files == nil {
		a.files = map[string]file{}
	}
	a.files[path] = f
}

func (a *analysis) recall(name value) (file, bool) {
	if len(a.files) == 0 {
		return file{}, false
	}
	if f, ok := a.files[name.text]; ok {
		return f, true
	}
	f, ok := a.files[a.here().resolver.Abs(name.text)]
	return f, ok
}

// writtenBelow returns the data of the files that the command has put in a folder.
func (a *analysis) writtenBelow(dir value) (content value) {
	if len(a.files) == 0 {
		return content
	}
	prefix := a.here().resolver.Abs(dir.text) + "/"
	a.bytes += 16 * len(a.files)
	for path, f := range a.files {
		if strings.HasPrefix(path, prefix) {
			content = a.concat(content, f.content.with(""))
		}
	}
	return content
}

// exists reports whether a path is on this machine's disk. A network share is not asked.
func (p place) exists(name string) bool {
	name = p.resolver.Abs(name)
	if p.resolver.Remote() || strings.HasPrefix(name, "//") {
		return false
	}
	_, err := os.Lstat(name)
	return err == nil
}

func (p place) isScratch(name string) bool {
	action := p.resolve(call.FilesystemDelete, name, false)
	return action.Has(call.Scratch)
}
