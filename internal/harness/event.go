package harness

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/paths"
	"github.com/toolgate/toolgate/rawjson"
)

// Stage is where an event stands in the life of a tool call.
type Stage int

// The stages.
const (
	Other  Stage = iota // the event is not about a tool call
	Before              // the answer decides whether the call runs
	Aside               // the event names a call, and another event decides it
	After               // the call has ended
)

// An Event is one hook payload, understood.
type Event struct {
	// Harness is whose hook settings the sender reads, and Name the sender's own name for the event.
	Harness *Harness
	Name    string
	Stage   Stage
	// Call is nil at the stage [Other]. Result is set at the stage [After].
	Call   *call.Call
	Result call.Result

	// CanRewrite says that the answer can change the call's arguments.
	CanRewrite bool
	// HasID says that the call's id is the harness's own, and not its [Event.Fingerprint].
	HasID bool
	// Gate names a later event that the same call will raise, and IsGate says that this is one.
	Gate   string
	IsGate bool
	// GatePrompts says that the harness can prompt at that event. A rewrite may skip the
	// harness's own prompt, so the gate must then ask in its place.
	GatePrompts bool
	// Parent is the id of a shell call that this call is a part of.
	Parent string
	// Rehearsal says that the harness will run nothing, whatever the answer.
	Rehearsal bool
	// Servers holds every configured entry that could be serving this MCP call. It is empty if
	// the server could be one that no settings file lists.
	Servers []Server

	// launch is the command that started the server, where the payload says. It is empty, and
	// not nil, if the payload says that the server is remote.
	launch Command
	// excerpt says that the payload gives only some of the call's arguments.
	excerpt bool
	payload rawjson.Value
	options Options
	dialect *dialect
	dirs    Dirs
}

// Options are what a hook's command line says about its input.
type Options struct {
	// Harness is the name that the hook was installed under. The payload's own dialect wins.
	Harness string
	// Event is the event's name, for a payload that does not carry it.
	Event string
	// Title, if set, returns what a configured server calls itself, or "" if that is not known.
	Title func(server string) string
}

// A dialect is one way of writing payloads and answers.
type dialect struct {
	// read fills in the event's stage, call and result.
	read func(e *Event, payload rawjson.Value) error
	// before and after give the answers to those stages. Nil is no opinion.
	before func(Reply) any
	after  func(e *Event, content rawjson.Value, withheld string) any
	// neutral is the output that gives no opinion.
	neutral string
	// warns says that the harness shows an answer's systemMessage to the person.
	warns bool
}

// Parse reads a hook's input. For an MCP call it consults the harness's settings, since most
// payloads do not spell out the server's name.
func Parse(input []byte, o Options) (*Event, error) {
	if o.Harness != "" {
		if _, err := Named(o.Harness); err != nil {
			return nil, err
		}
	}
	payload, err := rawjson.Parse(bytes.TrimPrefix(input, []byte("\ufeff")))
	if err != nil {
		return nil, err
	}
	if payload.Kind() != rawjson.Object {
		return nil, errors.New("a hook's input must be a JSON object")
	}
	e := &Event{Name: cmp.Or(firstText(payload, "hook_event_name", "hookEventName"), o.Event), payload: payload, options: o}
	e.Harness, e.dialect = sender(payload, e.Name)
	e.dirs = Here(payload.Get("cwd").Text())
	if err := e.dialect.read(e, payload); err != nil {
		return nil, err
	}
	if e.Stage == Other && (e.Name == "" && !first(payload, "sessionId", "timestamp").Exists() || payload.Get("tool_input").Exists()) {
		return nil, fmt.Errorf("the input is no hook event that toolgate knows (hook_event_name is %q)", e.Name)
	}
	if e.HasID = e.Call != nil && e.Call.ID != ""; e.Call != nil && !e.HasID {
		e.Call.ID = e.Fingerprint()
	}
	return e, nil
}

// With returns the event that the call would have raised with other arguments.
func (e *Event) With(arguments rawjson.Value) (*Event, error) {
	return Parse(e.payload.Apply(nil, rawjson.Replace(inputOf(e.payload), arguments.Raw())), e.options)
}

// Shows reports whether the payload would hold this argument if the call had it.
func (e *Event) Shows(argument string) bool {
	return !e.excerpt || e.Call.Arguments.Get(argument).Exists()
}

func inputOf(payload rawjson.Value) rawjson.Value {
	return first(payload, "tool_input", "toolArgs", "toolInput", "arguments")
}

// sender tells the harnesses apart by their payloads, since some run the hooks of others.
func sender(payload rawjson.Value, event string) (*Harness, *dialect) {
	has := func(name string) bool { return payload.Get(name).Exists() }
	switch {
	case has("cursor_version") || has("conversation_id"):
		return &cursor, &cursorDialect
	case has("toolName") || has("sessionId") && !has("tool_name"):
		return &copilot, &copilotDialect
	case event == "BeforeTool" || event == "AfterTool":
		return &gemini, &geminiDialect
	case has("turn_id"):
		return &codex, &codexDialect
	case !has("timestamp"):
		return &claudeCode, &claudeDialect
	case isVSCode(payload):
		return &copilot, &vsCodeDialect
	}
	return &copilot, &copilotDialect
}

// stageOf reads the event names that most harnesses share.
func stageOf(event string) Stage {
	switch strings.ToLower(event) {
	case "pretooluse", "beforetool":
		return Before
	case "permissionrequest", "permissiondenied", "premcptoolcall":
		return Aside
	case "posttooluse", "posttoolusefailure", "aftertool":
		return After
	}
	return Other
}

// begin starts the call of a payload in the common layout.
func (e *Event) begin(payload rawjson.Value) error {
	c := &call.Call{Tool: firstText(payload, "tool_name", "toolName"), ID: payload.Get("tool_use_id").Text()}
	if c.Tool == "" {
		return fmt.Errorf("the %s event names no tool", e.Name)
	}
	return e.beginWith(c, payload, inputOf(payload))
}

func (e *Event) beginWith(c *call.Call, payload, input rawjson.Value) (err error) {
	c.Harness, c.Cwd = e.Harness.Name, payload.Get("cwd").Text()
	c.Session = firstText(payload, "conversation_id", "session_id", "sessionId")
	e.Call, e.CanRewrite = c, true
	text := strings.TrimSpace(input.Text())
	switch kind := input.Kind(); {
	case kind == rawjson.Object:
		c.Arguments = input
	case kind == rawjson.Absent || kind == rawjson.Null || kind == rawjson.String && text == "":
		c.Arguments = rawjson.MustParse("{}")
	case strings.HasPrefix(text, "{"):
		if c.Arguments, err = rawjson.Parse([]byte(text)); err != nil {
			return fmt.Errorf("the arguments of %s: %w", c.Tool, err)
		}
	case kind == rawjson.String: // free text, such as a patch
		c.Arguments, e.CanRewrite = rawjson.MustParse(`{"input":`+input.String()+`}`), false
	default:
		return fmt.Errorf("the arguments of %s are not a JSON object", c.Tool)
	}
	return nil
}

// placeIn sets the call's workspace from the folder that the harness was started in.
func (e *Event) placeIn(root string) {
	e.dirs.Project, e.Call.Workspace = root, cmp.Or(paths.Workspace(root), root)
}

// end sets the result of a call that has ended.
func (e *Event) end(content rawjson.Value, failed bool) {
	e.Result = call.Result{Status: call.Succeeded, Content: content}
	if failed || content.Get("isError").IsTrue() {
		e.Result.Status = call.Failed
	}
}

// Fingerprint is the same for each event that one call raises, in any dialect of its harness.
// It stands in for the call's id where the harness gives none.
func (e *Event) Fingerprint() string {
	c := e.Call
	what := fmt.Appendf(nil, "%s %q ", c.Kind, c.Session)
	switch {
	case c.Command != "":
		what = append(what, c.Command...)
	case len(c.Actions) > 0 && c.Actions[0].Capability == call.FilesystemRead:
		for _, a := range c.Actions {
			what = fmt.Appendf(what, "%q", a.Resource)
		}
	case c.Kind == call.MCP:
		what = c.Arguments.AppendCanonical(append(what, c.Tool...))
	default:
		what = c.Arguments.AppendCanonical(what)
	}
	sum := sha256.Sum256(what)
	return hex.EncodeToString(sum[:16])
}

// Dirs returns the folders that the sender reads its settings from.
func (e *Event) Dirs() Dirs { return e.dirs }

// HookFiles returns the files of its own that the sender takes hooks from.
func (e *Event) HookFiles() []string {
	files := []string{e.Harness.Hooks.UserFile(e.dirs)}
	if e.dialect == &vsCodeDialect {
		return files
	}
	return append(files, e.Harness.Hooks.ManagedFile(e.dirs))
}

func first(object rawjson.Value, names ...string) rawjson.Value {
	if i := slices.IndexFunc(names, func(name string) bool { return object.Get(name).Exists() }); i >= 0 {
		return object.Get(names[i])
	}
	return rawjson.Value{}
}

func firstText(object rawjson.Value, names ...string) string { return first(object, names...).Text() }

// unwrapped returns the JSON that a string holds, or else the value itself.
func unwrapped(v rawjson.Value) rawjson.Value {
	if inner, err := rawjson.Parse([]byte(v.Text())); err == nil && inner.Kind() >= rawjson.Array {
		return inner
	}
	return v
}
