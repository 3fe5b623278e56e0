package harness

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/rawjson"
)

// ReadSettings reads a settings file as JSON. A missing or empty file gives an absent value.
func ReadSettings(path string) (rawjson.Value, error) {
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return rawjson.Value{}, nil
	} else if err != nil {
		return rawjson.Value{}, err
	}
	return ParseSettings(path, text)
}

// IsTOML reports whether a settings file is TOML. The others are JSON, perhaps with comments.
func IsTOML(path string) bool { return filepath.Ext(path) == ".toml" }

// ParseSettings is [ReadSettings] for the text of a file. A syntax error gives its position.
func ParseSettings(path string, text []byte) (rawjson.Value, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return rawjson.Value{}, nil
	}
	if IsTOML(path) {
		return parseTOML(text)
	}
	settings, err := rawjson.Parse(text)
	if err != nil {
		if _, err := hujson.Parse(slices.Concat(text, []byte("\n{}"))); err == nil && bytes.HasPrefix(bytes.TrimSpace(text), []byte("/")) {
			return rawjson.Value{}, nil // it is all commented out
		}
		settings, err = parseAsEditorsDo(text)
	}
	if err == nil && settings.Kind() != rawjson.Object {
		return rawjson.Value{}, errors.New("line 1: the settings are not a JSON object")
	}
	return settings, err
}

// parseAsEditorsDo takes comments and trailing commas, and of two members with one name the last.
func parseAsEditorsDo(text []byte) (rawjson.Value, error) {
	document, err := hujson.Parse(slices.Concat(text, []byte("\n")))
	if err != nil {
		return rawjson.Value{}, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	for value := range document.All() {
		if object, ok := value.Value.(*hujson.Object); ok {
			nameOf := func(m hujson.ObjectMember) string { return m.Name.Value.(hujson.Literal).String() }
			last := map[string]int{}
			for _, member := range object.Members {
				last[nameOf(member)] = member.Name.StartOffset
			}
			object.Members = slices.DeleteFunc(object.Members, func(m hujson.ObjectMember) bool { return last[nameOf(m)] != m.Name.StartOffset })
		}
	}
	document.Standardize()
	return rawjson.Parse(document.Pack())
}

func parseTOML(text []byte) (rawjson.Value, error) {
	var settings map[string]any
	if err := toml.Unmarshal(text, &settings); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := syntax.Position()
			err = fmt.Errorf("line %d, column %d: %w", line, column, err)
		}
		return rawjson.Value{}, err
	}
	return rawjson.From(settings)
}

// A HookEntry is one command that a settings file registers for an event.
type HookEntry struct {
	Event string
	// Group and Index place the entry in its event's list. Group is -1 in a flat list.
	Group, Index int
	Matcher      string
	Value        rawjson.Value
}

// HookEntries returns the hooks of a settings file, in either layout.
func HookEntries(settings rawjson.Value) (entries []HookEntry) {
	for event, list := range settings.Get("hooks").Members() {
		for i, item := range slices.Collect(list.Elements()) {
			matcher := item.Get("matcher").Text()
			if !item.Get("hooks").Exists() {
				entries = append(entries, HookEntry{event.Text(), -1, i, matcher, item})
			}
			for j, entry := range slices.Collect(item.Get("hooks").Elements()) {
				entries = append(entries, HookEntry{event.Text(), i, j, matcher, entry})
			}
		}
	}
	return entries
}

// Path returns the member names and indexes that lead to the entry.
func (e HookEntry) Path() []string {
	if e.Group < 0 {
		return []string{"hooks", e.Event, strconv.Itoa(e.Index)}
	}
	return []string{"hooks", e.Event, strconv.Itoa(e.Group), "hooks", strconv.Itoa(e.Index)}
}

// Script returns the text that the harness hands to a shell.
func (e HookEntry) Script() string { return e.Value.Get("command").Text() }

// Command returns what the entry runs.
func (e HookEntry) Command() Command {
	if args := e.Value.Get("args"); args.Exists() {
		return append(Command{e.Script()}, texts(args)...)
	}
	return SplitCommand(e.Script())
}

// TurnedOff returns the JSON Pointer of a setting that turns the hooks off, or "".
func (h *Hooks) TurnedOff(settings rawjson.Value) string {
	for _, s := range h.Switches {
		value := settings.At(s.Pointer)
		if s.Off != "" && value.String() == s.Off || s.Off == "" && bytes.Contains(value.Raw(), []byte("toolgate")) {
			return s.Pointer
		}
	}
	return ""
}

// A ServerFile is a settings file that lists MCP servers.
type ServerFile struct {
	Path string
	// Key is the member that holds the servers, by name.
	Key string
	// URLMember holds a Streamable HTTP server's address, if that is not "url".
	URLMember string
	// PerProject says that each member of "projects" can hold a Key of its own.
	PerProject bool
	// Shared says that the file lives in a project, where a team shares it through git.
	Shared bool
	// Managed says that only an administrator writes the file.
	Managed bool
}

const mcpServers = "mcpServers"

func (d Dirs) sharedFiles(name, key string) (files []ServerFile) {
	for _, path := range d.inProject(name) {
		files = append(files, ServerFile{Path: path, Key: key, Shared: true})
	}
	return files
}

// A Server is one MCP server's entry in a [ServerFile].
type Server struct {
	Name string
	File ServerFile
	// Project is the one project that the entry is for, in a file that serves several.
	Project string
	// Path is the member names that lead to Value.
	Path  []string
	Value rawjson.Value
}

// Servers returns the entries in the file's settings.
func (f ServerFile) Servers(settings rawjson.Value) (servers []Server) {
	add := func(project string, path ...string) {
		for name, value := range settings.Get(path...).Members() {
			servers = append(servers, Server{name.Text(), f, project, append(slices.Clip(path), name.Text()), value})
		}
	}
	add("", f.Key)
	if f.PerProject {
		for project, own := range settings.Get("projects").Members() {
			if own.Get(f.Key).Len() > 0 {
				add(project.Text(), "projects", project.Text(), f.Key)
			}
		}
	}
	return servers
}

// Command returns what starts a local server, and nothing for a remote one.
func (s Server) Command() Command {
	program := s.Value.Get("command").Text()
	if program == "" {
		return nil
	}
	return append(Command{program}, texts(s.Value.Get("args"))...)
}

// URL returns a remote server's address, and the member that holds it.
func (s Server) URL() (address, member string) {
	for _, name := range []string{"httpUrl", "serverUrl", "url"} {
		if address := s.Value.Get(name).Text(); address != "" {
			return address, name
		}
	}
	return "", ""
}

// Pointer returns the JSON Pointer for a path of member names and indexes.
func Pointer(path []string) string {
	var pointer jsontext.Pointer
	for _, token := range path {
		pointer = pointer.AppendToken(token)
	}
	return string(pointer)
}

// texts returns a string, or the strings in a list.
func texts(v rawjson.Value) (list []string) {
	if v.Kind() == rawjson.String {
		return []string{v.Text()}
	}
	for element := range v.Elements() {
		if element.Kind() == rawjson.String {
			list = append(list, element.Text())
		}
	}
	return list
}
