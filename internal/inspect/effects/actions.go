package effects

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/paths"
	"github.com/toolgate/toolgate/rawjson"
)

// Actions returns what one call of the tool does. It asks for a resolver only if it meets a
// path or a command.
func (p *Profile) Actions(c *call.Call, resolver func() *paths.Resolver) []call.Action {
	r := reading{Profile: p.selected(c.Arguments), call: c, newResolver: resolver}
	for name, value := range c.Arguments.Members() {
		r.argument = name
		r.read(r.role(name, true), value, c.Arguments)
	}
	if c.Arguments.Kind() != rawjson.Object {
		r.read(role{}, c.Arguments, rawjson.Value{})
	}
	r.asProgram()
	return r.finish()
}

// selected narrows a tool of many purposes to the one that an argument such as "action" picks.
func (p *Profile) selected(arguments rawjson.Value) *Profile {
	general := p.effect == unknown || p.effect == manages || p.word == "write" && p.name.last() == "write"
	if !general && !arguments.Get("url").Exists() {
		return p
	}
	for _, name := range [...]string{"action", "operation", "op", "method", "command"} {
		choice := arguments.Get(name).Text()
		if choice == "" || len(choice) > maxName || strings.ContainsAny(choice, " /") {
			continue
		}
		// An editor's "command" is a choice. Anyone else's is a program, such as rm.
		if name == "command" && p.parameters[name].kind != aSelector && (!arguments.Get("path").Exists() || arguments.Get("args").Exists()) {
			continue
		}
		picked := parseName(split(choice))
		// Only a declared choice makes a read of a tool that could do more.
		if picked.effect == unknown || picked.effect == reads && (!general || p.parameters[name].kind != aSelector) || !general && p.effect != reads {
			continue
		}
		narrowed := *p
		if len(picked.object) == 0 {
			picked.object = p.object
		}
		narrowed.clause, narrowed.main, narrowed.parameters = picked, picked.capability(p.name, nil), map[string]role{name: {kind: aSelector}}
		return &narrowed
	}
	return p
}

// A reading gathers the actions of one call.
type reading struct {
	*Profile
	call        *call.Call
	newResolver func() *paths.Resolver
	resolved    *paths.Resolver
	// argument is the name of the top-level argument that is being read.
	argument rawjson.Value
	actions  []call.Action
	// explained says that the actions so far cover the tool's main effect.
	explained bool
	// hasPayload says that there is content to go with a URL.
	hasPayload bool
	// work counts the paths that were resolved, which need not all become actions.
	work int
}

func (r *reading) role(name rawjson.Value, top bool) role {
	var scratch []byte
	key := name.TextBytes(&scratch)
	switch string(key) {
	case "body", "data", "json", "headers", "payload", "form", "params", "cookies":
		r.hasPayload = true
	}
	if declared, ok := r.parameters[string(key)]; ok && top {
		return declared
	}
	found := r.roleOf(string(key), rawjson.Value{})
	// Deep in the data that a tool stores, a "command" or a "query" is only more data.
	if !top && r.effect != executes && r.effect != unknown && (found.kind == aCommand || found.kind == aQuery) {
		return role{kind: plainText}
	}
	return found
}

func (r *reading) resolver() *paths.Resolver {
	if r.resolved != nil {
		return r.resolved
	}
	r.resolved = r.newResolver()
	for name, value := range r.call.Arguments.Members() {
		if value.Kind() == rawjson.String && r.role(name, true).kind == aFolderToRunIn {
			r.resolved = r.resolved.In(value.Text())
		}
	}
	return r.resolved
}

func (r *reading) add(actions ...call.Action) {
	for _, a := range actions {
		if a.From == "" {
			a.From = r.argument.Text()
		}
		r.actions = append(r.actions, a)
	}
}

// read judges a value, which is a member of the object "in", or lies in a list that is.
func (r *reading) read(as role, value, in rawjson.Value) {
	switch value.Kind() {
	case rawjson.Object:
		for name, member := range value.Members() {
			if kind := member.Kind(); kind == rawjson.String || kind == rawjson.Array || kind == rawjson.Object {
				r.read(r.role(name, false), member, value)
			}
		}
	case rawjson.Array:
		if as.kind == aCommand && isArgv(value) && !r.argument.Is("commands") {
			r.command(quoted(value), in)
			return
		}
		for element := range value.Elements() {
			r.read(as, element, in)
		}
	case rawjson.String:
		r.text(as, value, in)
	}
}

// maxLocator is longer than any path or recipient. Beyond it, a value is content.
const maxLocator = 32 << 10

// maxWork bounds the time and memory of one call. Past it, the call is [call.Unreadable].
const maxWork = 250_000

func (r *reading) exhausted() bool { return r.work+len(r.actions) > maxWork }

func (r *reading) text(as role, value, in rawjson.Value) {
	if r.exhausted() {
		return
	}
	switch as.kind {
	case plainText, aSelector, aFolderToRunIn:
	case aCommand:
		r.command(value.Text(), in)
	case someCode:
		r.code(value.Text(), in)
	case aStatement, aQuery:
		r.statement(value.Text(), as.kind == aStatement)
	case aRecipient:
		r.recipients(value.Text())
	case aPath, anAddress:
		r.locator(as, value.Text())
	case other:
		if raw := value.Raw(); len(raw) < maxLocator && (bytes.ContainsAny(raw[1:2], `/~$%. `) || bytes.ContainsAny(raw[:min(len(raw), len(`"view-source:`))], `:\`)) {
			r.locator(as, value.Text())
		}
	}
}

const viewSource = "view-source:"

// locator judges a path or a URL by what it is, whatever the argument is called.
func (r *reading) locator(as role, written string) {
	if trimmed := strings.TrimSpace(written); trimmed != written {
		if as.kind == aPath { // some servers trim a path, and some do not
			r.path(as.use, written)
		}
		written = trimmed
	}
	address := paths.TidyURL(written)
	scheme, _, hasScheme := strings.Cut(strings.ToLower(address[:min(len(address), 24)]), "://")
	isFile := paths.IsFileURL(written)
	switch {
	case written == "":
	case strings.HasPrefix(written, "data:") || strings.HasPrefix(written, "about:"):
		if as.kind == aPath && strings.Contains(written, "..") {
			r.path(as.use, written)
		}
	case isFile && as.kind != aPath:
		r.path(opened, written)
		if as.use != opened && r.about&aFile != 0 {
			r.path(as.use, written)
		}
	case len(address) >= len(viewSource) && strings.EqualFold(address[:len(viewSource)], viewSource) && as.kind != aPath:
		for len(address) >= len(viewSource) && strings.EqualFold(address[:len(viewSource)], viewSource) {
			address = strings.TrimLeftFunc(address[len(viewSource):], func(c rune) bool { return c <= ' ' || unicode.IsSpace(c) })
		}
		r.locator(as, address)
	case hasScheme && !isFile && isNetworkScheme(scheme):
		r.add(paths.Egress(written))
		if as.kind != aPath {
			return
		}
		r.guardedPath(as.use, written) // "http://x/../../.ssh/id_rsa" is a path to a file server
	case as.kind == aPath:
		r.path(as.use, written)
	case as.kind == anAddress && !hasScheme && !isRooted(written):
		r.add(paths.Egress(written))
	case isRooted(written) && !strings.Contains(written, "\n"):
		r.guardedPath(as.use, written)
	}
}

func isNetworkScheme(scheme string) bool {
	return words{scheme}.has("http", "https", "ws", "wss", "ftp", "ftps", "sftp", "ssh", "git", "gopher", "smb", "tcp")
}

// isRooted reports whether a path reaches beyond the repository or bucket that a service keeps.
func isRooted(p string) bool {
	return strings.ContainsAny(p[:1], `/~$%\`) || strings.HasPrefix(p, "..") || strings.HasPrefix(p[1:], `:\`) || strings.HasPrefix(p[1:], ":/")
}

func (r *reading) path(u use, written string) {
	for _, a := range r.pathActions(u, written) {
		r.add(a)
		r.explained = r.explained || r.onlyOnFiles() && a.Capability.ChangesState() == r.main.ChangesState()
	}
}

// guardedPath is for a value that may not be a path of this machine at all. It counts only if
// it lies in the home folder, or names a file that must not be missed.
func (r *reading) guardedPath(u use, written string) {
	for _, a := range r.pathActions(u, written) {
		inHome := (written[0] == '/' || strings.HasPrefix(written, "~/")) && r.resolver().Home() != "" &&
			strings.HasPrefix(a.Resource, r.resolver().Home()+"/")
		if inHome || a.Has(call.CredentialFile) || a.Has(call.GuardState) || a.Has(call.RunsLater) && a.Capability.ChangesState() {
			r.add(a)
		}
	}
}

func (r *reading) pathActions(u use, written string) (actions []call.Action) {
	r.work++
	resolver := r.resolver()
	if u == listed {
		return []call.Action{resolver.List(written)}
	}
	for _, capability := range u.capabilities() {
		resolve := resolver.Action
		if u == searched || u == moved || u == removed && (r.call.Arguments.Get("recursive").IsTrue() || r.name.has("directory", "dir", "folder")) {
			resolve = resolver.Tree
		}
		a := resolve(capability, written)
		switch {
		case capability != call.FilesystemRead:
		case r.uploads():
			a.Traits = append(a.Traits, call.SentOut)
		case r.effect == reads || r.effect == unknown || r.effect == manages || r.word == "navigate" || r.word == "open":
			a.Traits = append(a.Traits, call.Shown)
		}
		actions = append(actions, a)
	}
	return actions
}

func (r *reading) recipients(list string) {
	for recipient := range strings.FieldsFuncSeq(list, func(c rune) bool { return c == ',' || c == ';' }) {
		if r.exhausted() {
			return
		}
		a := call.Action{Capability: call.MessageSend, Resource: strings.TrimSpace(recipient), Traits: []call.Trait{call.CarriesData}}
		if at := strings.LastIndexByte(a.Resource, '@'); at > 0 {
			a.Host = paths.Egress(strings.TrimRight(a.Resource[at+1:], "> ")).Host
		}
		r.add(a)
		r.explained = true
	}
}

// finish adds the tool's main effect, and marks where the call's content leaves the machine.
func (r *reading) finish() []call.Action {
	if r.exhausted() {
		r.actions = append(r.actions, call.Action{Capability: r.main, Resource: r.call.Tool, Traits: []call.Trait{call.Unreadable}})
	}
	fetches := false
	for i := range r.actions {
		a := &r.actions[i]
		if a.Capability != call.NetworkEgress || a.Program != "" {
			continue
		}
		fetches = true
		if (r.hasPayload || r.effect != reads && r.word != "navigate" && r.word != "download") && !a.Has(call.CarriesData) {
			a.Traits = append(a.Traits, call.CarriesData)
		}
	}
	if r.explained || fetches && r.main == call.ResourceRead {
		return r.actions
	}
	main := call.Action{Capability: r.main, Resource: r.call.Tool}
	if r.Unplaced() {
		main.Traits = append(main.Traits, call.Unplaced)
	}
	if r.effect == reads {
		main.Traits = append(main.Traits, call.Shown)
	}
	outward := r.outward
	if strings.HasPrefix(r.call.Source, "http://") || strings.HasPrefix(r.call.Source, "https://") {
		if server := paths.Egress(r.call.Source); !server.Has(call.Loopback) {
			main.Host, outward = server.Host, true
		}
	}
	if outward {
		main.Traits = append(main.Traits, call.CarriesData)
	}
	return slices.Insert(r.actions, 0, main)
}
