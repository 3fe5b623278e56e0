package effects

import (
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// A role is what an argument is to its tool.
type role struct {
	kind kind
	use  use // of a path
}

type kind uint8

const (
	// other is judged by its value alone: a URL, or the full path of a guarded file.
	other kind = iota
	plainText
	aPath
	aFolderToRunIn
	anAddress
	aRecipient
	aCommand
	someCode
	aStatement
	aQuery // SQL if it reads like SQL
	aSelector
)

// A use is what happens to a path.
type use uint8

const (
	opened use = iota
	listed
	searched
	overwritten
	moved
	removed
	openedOrOverwritten
)

func (u use) capabilities() []call.Capability {
	switch u {
	case overwritten:
		return []call.Capability{call.FilesystemWrite}
	case moved, openedOrOverwritten:
		return []call.Capability{call.FilesystemRead, call.FilesystemWrite}
	case removed:
		return []call.Capability{call.FilesystemDelete}
	}
	return []call.Capability{call.FilesystemRead}
}

// roleOf places an argument by its name, and by its schema if there is one.
func (p *Profile) roleOf(name string, schema rawjson.Value) role {
	key := split(name[max(0, len(name)-maxName):])
	var hint words
	if schema.Exists() {
		hint = firstSentence(schema.Get("description").Text())
	}
	switch {
	case isSelector(key) && (key[0] != "command" || schema.Get("enum").Exists()):
		return role{kind: aSelector}
	case schema.Get("enum").Exists(), schema.Get("type").Is("boolean"), schema.Get("type").Is("integer"), schema.Get("type").Is("number"):
		return role{kind: plainText}
	}
	if k := p.codeKind(key, hint); k != other {
		return role{kind: k}
	}
	switch key.last() {
	case "cwd", "workdir":
		return role{kind: aFolderToRunIn}
	case "url", "urls", "uri", "uris", "href", "endpoint", "webhook":
		return role{anAddress, p.useOf(key, hint)}
	case "text", "content", "contents", "body", "message", "description", "title", "query", "q", "pattern", "patterns", "regex",
		"prompt", "thought", "comment", "string", "str", "summary", "subject", "note", "notes", "observations", "code", "reason":
		return role{kind: plainText}
	}
	switch {
	case key.has("working") && topicOf(key.last()) == aFile:
		return role{kind: aFolderToRunIn}
	case p.main == call.MessageSend && key.has("to", "cc", "bcc", "recipient", "recipients", "email", "emails", "address", "channel") && !key.has("from", "reply", "sender"):
		return role{kind: aRecipient}
	case p.isLocalPath(key, hint):
		return role{aPath, p.useOf(key, hint)}
	}
	return role{other, p.useOf(key, hint)}
}

func isSelector(key words) bool {
	return len(key) == 1 && key.has("method", "action", "operation", "op", "command")
}

// codeKind recognises an argument that is a command line or a SQL statement.
func (p *Profile) codeKind(key, hint words) kind {
	last := key.last()
	database := p.about&aDatabase != 0 || hint.has("sql")
	searches := p.name.has("search", "docs", "documentation", "find", "explain", "validate", "format", "lint")
	switch last {
	case "sql", "ddl":
		if !searches || p.effect != reads {
			return aStatement
		}
	case "query", "queries", "statement", "statements":
		if !searches || p.effect != reads {
			return aQuery
		}
	case "command", "commands", "cmd", "cmdline", "commandline", "argv":
		if database && p.about&aShell == 0 {
			return aQuery
		}
		return aCommand
	case "line":
		if key.has("command") {
			return aCommand
		}
	case "script", "input", "code", "text", "keys":
		if p.effect != reads && p.about&aShell != 0 || last == "script" && hint.has("shell", "bash") {
			return aCommand
		}
		if p.effect == executes && last == "code" {
			return someCode
		}
	}
	return other
}

func (p *Profile) isLocalPath(key, hint words) bool {
	if key.has("json", "xpath", "jq", "field", "property", "url", "api", "route", "include", "exclude", "ignore", "remote", "key") && !key.has("file") {
		return false
	}
	transfers := p.name.has("upload", "download", "attach", "attachment") || p.main == call.MessageSend && !p.scoped
	if p.scoped && !key.has("local", "output", "save") && !hint.has("local", "absolute") && !transfers {
		return false
	}
	switch key.last() {
	case "file", "files", "filename", "filenames", "filepath", "filepaths", "dir", "dirs", "directory", "directories", "attachment", "attachments":
		return true
	case "name":
		return len(key) > 1 && key[len(key)-2] == "file"
	case "folder":
		return p.mentions&aMessage == 0
	case "path", "paths", "pathname":
		if hint.has("json", "url", "api", "endpoint", "documentation") && !hint.has("file") {
			return false
		}
		return len(key) > 1 || !p.described && p.about&theWeb == 0 || (p.mentions|hint.topics())&aFile != 0
	case "source", "sources", "src", "destination", "dest", "dst", "target", "from", "to":
		return p.about&aFile != 0 || hint.topics()&aFile != 0 || p.relocates() && len(p.object) == 0
	}
	return false
}

func (p *Profile) relocates() bool { return words{p.word}.has("move", "mv", "rename", "copy", "cp") }

// useOf says what the tool would do to a path in this argument.
func (p *Profile) useOf(key, hint words) use {
	source := key.has("source", "sources", "src", "from", "old", "input", "template")
	switch {
	case key.has("output", "out", "save", "destination", "dest", "dst"), hint.has("save", "saved") && !source,
		p.name.has("download", "screenshot") && !source, p.relocates() && key.has("to", "target", "new"):
		return overwritten
	case p.effect == reads:
		return p.readUse()
	case words{p.word}.has("move", "mv", "rename"):
		return moved
	case p.relocates() && source:
		return searched
	case source, p.uploads(), p.effect == executes, p.effect == sends:
		return opened
	case p.effect == deletes && (len(p.object) == 0 || topicOf(p.object.last()) == aFile || p.mentions&aFile != 0 && p.object.has("item", "items", "entry", "recursive")):
		return removed
	case words{p.word}.has("add", "clone", "import", "ingest", "transcribe", "play", "index", "stage", "drop") && (p.about&aFile == 0 || p.about&thisMachine != 0):
		return opened
	case p.effect == unknown || p.effect == manages || p.strength == faint:
		return openedOrOverwritten
	}
	return overwritten
}

func (p *Profile) readUse() use {
	switch {
	case p.name.has("read", "cat", "content", "contents"):
		return opened
	case p.name.has("list", "ls", "tree", "info", "stat", "exists", "glob"):
		return listed
	case p.name.has("search", "grep", "find"):
		return searched
	}
	return opened
}
