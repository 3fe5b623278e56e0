package harness

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// Cursor raises these after preToolUse. Only the first two can prompt, or name an MCP call's server.
const (
	shellGate = "beforeShellExecution"
	mcpGate   = "beforeMCPExecution"
	readGate  = "beforeReadFile"
)

var cursor = Harness{
	Name: "cursor", Title: "Cursor", Program: "cursor-agent", Folder: cursorFolder,
	Hooks: &Hooks{
		UserFile: func(d Dirs) string { return filepath.Join(cursorFolder(d), "hooks.json") },
		ManagedFile: func(d Dirs) string {
			return d.byOS("/etc/cursor/", "/Library/Application Support/Cursor/", `C:\ProgramData\Cursor\`) + "hooks.json"
		},
		Events: []string{"preToolUse", shellGate, mcpGate, readGate, "postToolUse", "postToolUseFailure"},
		Flat:   true,
		Entry: func(command Command, goos string) []Member {
			return []Member{{"command", command.native(goos)}, {"timeout", TimeoutSeconds}, {"failClosed", true}}
		},
		Probe: func(command, cwd string) []Payload {
			const mark = `"cursor_version":"0",`
			return []Payload{shellProbe("preToolUse", "Shell", mark, command, cwd), {shellGate, fmt.Sprintf(
				`{%s"hook_event_name":%q,"session_id":"toolgate-doctor","cwd":%s,"command":%s}`, mark, shellGate, quote(cwd), quote(command))}}
		},
	},
	ServerFiles: func(d Dirs) []ServerFile {
		return append(d.sharedFiles(".cursor/mcp.json", mcpServers), ServerFile{Path: filepath.Join(cursorFolder(d), "mcp.json"), Key: mcpServers})
	},
}

func cursorFolder(d Dirs) string { return filepath.Join(d.Home, ".cursor") }

var cursorTools = []tool{
	{"Shell", runsShell, "command", "working_directory cwd"},
	{"WriteShellStdin", typesInShell, "chars input text data stdin command", ""},
	{"Read", reads, "file_path path", ""},
	{"Grep SemanticSearch", searches, "file_path path target_directories", "glob"},
	{"List LS Glob ReadLints", lists, "file_path path paths target_directory", "glob_pattern"},
	{"Write Edit MultiEdit StrReplace EditNotebook", writes, "file_path path target_notebook", ""},
	{"ApplyPatch", patches, "", ""},
	{"Delete", deletes, "file_path path", ""},
	{"WebFetch Fetch", fetches, "url", ""},
	{"WebSearch", goesOnline, "", ""},
	{"Task", spawns, "subagent_type", ""},
	{"ComputerUse", runsCode, "", ""},
	{"ListMcpResources", listsResources, "server", ""},
	{"FetchMcpResource", readsResource, "server", "downloadPath"},
	{"RecordScreen TodoWrite AskQuestion CreatePlan SwitchMode", keepsBooks, "", ""},
}

// A cursorEvent is an event about one kind of tool, whose arguments stand at the top of the payload.
type cursorEvent struct {
	names      string
	stage      Stage
	tool, args string
}

var cursorEvents = []cursorEvent{
	{shellGate, Before, "Shell", "command"},
	{readGate + " beforeTabFileRead", Before, "Read", "file_path"},
	{"subagentStart", Before, "Task", "subagent_type task"},
	{"afterShellExecution", After, "Shell", "command"},
	{"afterFileEdit afterTabFileEdit", After, "Write", "file_path edits"},
}

type cursorAnswer struct {
	Permission    string        `json:"permission,omitempty"`
	UserMessage   string        `json:"user_message,omitempty"`
	AgentMessage  string        `json:"agent_message,omitempty"`
	UpdatedInput  rawjson.Value `json:"updated_input,omitzero"`
	UpdatedOutput rawjson.Value `json:"updated_mcp_tool_output,omitzero"`
	Context       string        `json:"additional_context,omitempty"`
}

var cursorDialect = dialect{
	read:    readCursor,
	neutral: "{}\n", // with failClosed, no output blocks
	before: func(r Reply) any {
		return cursorAnswer{Permission: cmp.Or(r.decision(), "allow"), UserMessage: r.Reason, AgentMessage: r.Reason, UpdatedInput: r.Arguments}
	},
	after: func(e *Event, content rawjson.Value, withheld string) any {
		switch {
		case e.Name != "postToolUse":
			return nil
		case e.Call.CannotMask:
			return cursorAnswer{Context: withheld}
		case withheld != "":
			content = rawjson.MustParse(`{"content":` + textBlocks(withheld) + `,"isError":true}`)
		case content.Kind() == rawjson.String:
			content = rawjson.MustParse(`{"content":` + textBlocks(content.Text()) + `}`)
		}
		return cursorAnswer{UpdatedOutput: content}
	},
}

func readCursor(e *Event, payload rawjson.Value) error {
	if err := e.beginCursor(payload); err != nil || e.Stage == Other {
		return err
	}
	c := e.Call
	c.ID = "" // the gates have none, so a result is joined to its call by fingerprint
	e.placeInRoots(texts(payload.Get("workspace_roots")))
	name, prefixed := strings.CutPrefix(c.Tool, "MCP:")
	switch {
	case strings.HasSuffix(e.Name, "MCPExecution"):
		c.Kind, c.Server = call.MCP, payload.Get("mcp_server_name").Text()
		if payload.Get("url").Text() != "" {
			e.launch = Command{}
		} else if line := payload.Get("command").Text(); line != "" {
			e.launch = Command{line}
		}
		e.findServer(&cursor)
	case prefixed:
		c.Kind, c.Tool = call.MCP, name
	default:
		if err := e.describe(cursorTools); err != nil {
			return err
		}
	}
	generic := e.Name == "preToolUse"
	switch {
	case generic && prefixed:
		e.Gate, e.GatePrompts = mcpGate, true
	case generic && c.Tool == "Shell":
		e.Gate, e.GatePrompts = shellGate, true
	case generic && c.Tool == "Read":
		e.Gate = readGate
	case e.Stage == After:
		e.end(unwrapped(first(payload, "tool_output", "error_message", "result_json", "output")), e.Name == "postToolUseFailure")
	}
	c.HarnessAsks = e.Name == shellGate || e.Name == mcpGate
	e.IsGate = c.HarnessAsks || e.Name == readGate
	// A rewrite counts only beside "allow". That is safe where a gate can ask, and for a read,
	// which Cursor does not ask about.
	onlyReads := c.Kind == call.File && !call.ChangesState(c.Actions)
	e.CanRewrite = e.CanRewrite && generic && (e.GatePrompts || onlyReads)
	c.CannotMask = !prefixed && e.Name != mcpGate || e.Name == "postToolUseFailure"
	return nil
}

func (e *Event) beginCursor(payload rawjson.Value) error {
	for _, event := range cursorEvents {
		if !slices.Contains(strings.Fields(event.names), e.Name) {
			continue
		}
		arguments := rawjson.MustParse("{}")
		var edits []rawjson.Edit
		for name := range strings.FieldsSeq(event.args) {
			if value := payload.Get(name); value.Exists() {
				edits = append(edits, rawjson.Set(arguments, name, value.Raw()))
			}
		}
		arguments, err := arguments.Edited(edits...)
		if err != nil {
			return err
		}
		e.Stage, e.excerpt = event.stage, true
		return e.beginWith(&call.Call{Tool: event.tool}, payload, arguments)
	}
	switch e.Stage = stageOf(e.Name); {
	case e.Name == mcpGate:
		e.Stage = Before
	case e.Name == "afterMCPExecution":
		e.Stage = After
	case e.Stage == Other:
		return nil
	}
	return e.begin(payload)
}

// AtGate returns the least that the gate may learn of a shell call: its command, and no folder.
func (e *Event) AtGate() call.Call {
	c := *e.Call
	c.Cwd, c.Arguments = c.Workspace, rawjson.MustParse(`{"command":`+quote(c.Command)+`}`)
	return c
}

// placeInRoots picks the workspace: the root that holds the working folder or the file, or the first.
func (e *Event) placeInRoots(roots []string) {
	c := e.Call
	c.Cwd = fromURIPath(c.Cwd)
	for i, root := range roots {
		if root = fromURIPath(root); i == 0 || within(cmp.Or(c.Arguments.Get("file_path").Text(), c.Cwd), root) {
			c.Workspace, e.dirs.Project = root, root
		}
	}
	c.Cwd = cmp.Or(c.Cwd, c.Workspace)
}

// fromURIPath turns /C:/work into C:/work.
func fromURIPath(name string) string {
	if rest := strings.TrimPrefix(name, "/"); hasDrive(rest) {
		return rest
	}
	return name
}
