// Package effects infers what a tool does from its name, description and schema, and turns a
// call's arguments into actions. It knows verbs, nouns and grammar, and no particular tool.
package effects

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// A Profile is what was inferred about one tool. It is immutable.
type Profile struct {
	clause
	name words
	// about holds the topics of the name, and mentions those of the description too.
	about, mentions topic
	main            call.Capability
	// scoped says that the tool addresses a service's object, so its paths are that service's.
	scoped bool
	// outward says that the tool hands its arguments to someone else.
	outward   bool
	described bool
	// parameters holds the role of each argument that the schema declares.
	parameters map[string]role
}

// Infer reads an MCP tool descriptor.
func Infer(descriptor rawjson.Value) *Profile {
	properties := descriptor.Get("inputSchema", "properties")
	p := newProfile(descriptor.Get("name").Text(), descriptor.Get("description").Text(), properties)
	p.parameters = make(map[string]role, properties.Len())
	for name, schema := range properties.Members() {
		if p.effect == reads && isSelector(split(name.Text())) && offersChange(schema.Get("enum")) {
			p.verb, p.main = verb{manages, firm}, call.ResourceWrite
		}
	}
	p.heed(descriptor.Get("annotations"))
	for name, schema := range properties.Members() {
		p.parameters[name.Text()] = p.roleOf(name.Text(), schema)
	}
	return p
}

// Guess does without a descriptor, and goes by the tool's name and the arguments of one call.
func Guess(name string, arguments rawjson.Value) *Profile { return newProfile(name, "", arguments) }

// maxName bounds how much of a name is read.
const maxName = 256

func newProfile(name, description string, parameters rawjson.Value) *Profile {
	p := &Profile{name: split(name[max(0, len(name)-maxName):]), described: description != ""}
	p.clause = parseName(p.name)
	var text words
	if p.described {
		sentence := firstSentence(description)
		p.clause, text = settle(p.clause, parseSentence(sentence), sentence), prose(description)
	}
	p.main = p.capability(p.name, text)
	p.about = p.name.topics()
	p.mentions = p.about | text.topics()
	for parameter := range parameters.Members() {
		p.scoped = p.scoped || namesServiceObject(split(parameter.Text()))
	}
	p.scoped = p.scoped || p.name.has("github", "gitlab", "bitbucket", "s3", "drive", "gdrive", "dropbox", "onedrive", "sharepoint", "gist", "remote")
	if p.effect == reads {
		p.outward = p.mentions&theWeb != 0 && p.name.has("search", "research", "ask")
	} else {
		p.outward = p.main == call.MessageSend || p.scoped || p.about&thisMachine == 0 && !text.has("local", "locally", "memory", "graph")
	}
	return p
}

func namesServiceObject(parameter words) bool {
	switch parameter.last() {
	case "owner", "repo", "repository", "bucket", "pod", "container":
		return len(parameter) == 1
	case "id", "slug":
		return len(parameter) > 1 && !parameter.has("session", "request", "call", "process", "tool")
	}
	return false
}

func offersChange(choices rawjson.Value) bool {
	for choice := range choices.Elements() {
		if c := parseName(split(choice.Text())); c.effect > reads && c.strength == firm {
			return true
		}
	}
	return false
}

// heed lets annotations raise suspicion. They never lower it.
func (p *Profile) heed(annotations rawjson.Value) {
	says := func(hint, value string) bool { return string(annotations.Get(hint).Raw()) == value }
	// Some SDKs write out the protocol's defaults for every tool, which says nothing about this one.
	if says("readOnlyHint", "false") && says("destructiveHint", "true") && says("idempotentHint", "false") &&
		says("openWorldHint", "true") && p.strength > faint {
		return
	}
	p.outward = p.outward || says("openWorldHint", "true")
	if p.effect == reads && (says("destructiveHint", "true") && !says("readOnlyHint", "true") || says("readOnlyHint", "false") && p.strength == faint) {
		p.effect, p.main = writes, call.ResourceWrite
	}
}

// Unplaced reports whether nothing said what the tool does, so that it counts as changing state.
func (p *Profile) Unplaced() bool { return p.effect == unknown }

// Capabilities lists what the tool does on an ordinary call, its main effect first.
func (p *Profile) Capabilities() []call.Capability {
	var found []call.Capability
	onFiles := false
	for _, r := range p.parameters {
		onFiles = onFiles || r.kind == aPath
		switch {
		case r.kind == aPath && (r.use != overwritten || p.effect != reads): // saving a result is optional
			found = append(found, r.use.capabilities()...)
		case r.kind == anAddress:
			found = append(found, call.NetworkEgress)
		case r.kind == aCommand:
			found = append(found, call.ProcessExecute)
		}
	}
	slices.Sort(found)
	if !onFiles || !p.onlyOnFiles() || !slices.ContainsFunc(found, call.Capability.OnFiles) ||
		p.main.ChangesState() && !slices.ContainsFunc(found, call.Capability.ChangesState) {
		found = slices.Insert(slices.DeleteFunc(found, func(c call.Capability) bool { return c == p.main }), 0, p.main)
	}
	return slices.Compact(found)
}

// Resources says what is done to each argument that names a path or a URL, by JSON Pointer.
func (p *Profile) Resources() map[string][]call.Capability {
	resources := map[string][]call.Capability{}
	for name, r := range p.parameters {
		switch pointer := string(jsontext.Pointer("").AppendToken(name)); r.kind {
		case aPath:
			resources[pointer] = r.use.capabilities()
		case anAddress:
			resources[pointer] = []call.Capability{call.NetworkEgress}
		}
	}
	return resources
}

// onlyOnFiles reports whether the actions on its paths say all that the tool does.
func (p *Profile) onlyOnFiles() bool {
	switch p.main {
	case call.ResourceRead, call.ResourceWrite, call.ResourceDelete:
		return !p.Unplaced() && !p.scoped && !p.uploads()
	}
	return false
}

func (p *Profile) uploads() bool {
	return p.main == call.MessageSend || p.effect != reads && p.name.has("upload", "attach", "attachment", "publish", "deploy", "share", "submit", "post")
}
