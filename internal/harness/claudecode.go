package harness

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

var claudeCode = Harness{
	Name: "claude-code", Title: "Claude Code", Program: "claude", Folder: claudeFolder,
	Hooks: &Hooks{
		UserFile:    claudeSettings,
		ManagedFile: func(d Dirs) string { return claudeManaged(d, "managed-settings.json") },
		Events:      []string{"PreToolUse", "PostToolUse", "PostToolUseFailure"},
		Strict:      true,
		Entry: func(command Command, goos string) []Member {
			// The harnesses that also read this file know no "args", so it is kept for Windows,
			// where no one spelling suits both Git Bash and PowerShell.
			run := []Member{{"command", command.POSIX()}}
			if goos == "windows" {
				run = []Member{{"command", command[0]}, {"args", []string(command[1:])}}
			}
			return slices.Concat([]Member{{"type", "command"}}, run, []Member{{"timeout", TimeoutSeconds}, {"onFailure", "block"}})
		},
		Switches: []Switch{{"/disableAllHooks", "true"}, {"/allowManagedHooksOnly", "true"}},
		SwitchFiles: func(d Dirs) []string {
			return slices.Concat([]string{claudeSettings(d), claudeManaged(d, "managed-settings.json")},
				d.inProject(".claude/settings.json"), d.inProject(".claude/settings.local.json"))
		},
		Probe: func(command, cwd string) []Payload {
			return []Payload{shellProbe("PreToolUse", "Bash", "", command, cwd)}
		},
	},
	ServerFiles: func(d Dirs) []ServerFile {
		return append(d.sharedFiles(".mcp.json", mcpServers),
			ServerFile{Path: filepath.Join(d.inHome("CLAUDE_CONFIG_DIR", ""), ".claude.json"), Key: mcpServers, PerProject: true},
			ServerFile{Path: claudeManaged(d, "managed-mcp.json"), Key: mcpServers, Managed: true})
	},
}

func claudeFolder(d Dirs) string   { return d.inHome("CLAUDE_CONFIG_DIR", ".claude") }
func claudeSettings(d Dirs) string { return filepath.Join(claudeFolder(d), "settings.json") }

func claudeManaged(d Dirs, name string) string {
	return d.byOS("/etc/claude-code/", "/Library/Application Support/ClaudeCode/", `C:\Program Files\ClaudeCode\`) + name
}

// shellProbe is a payload in the common layout, with the members that mark its sender.
func shellProbe(event, tool, marks, command, cwd string) Payload {
	return Payload{event, fmt.Sprintf(`{%s"hook_event_name":%q,"session_id":"toolgate-doctor","cwd":%s,"tool_name":%q,"tool_input":{"command":%s}}`,
		marks, event, quote(cwd), tool, quote(command))}
}

var claudeTools = []tool{
	{"Bash Monitor", runsBash, "command", ""},
	{"PowerShell", runsPowerShell, "command", ""},
	{"Read NotebookRead LSP", reads, "file_path notebook_path filePath", ""},
	{"Grep", searches, "path", "glob"},
	{"Glob LS", lists, "path", "pattern"},
	{"Write Edit MultiEdit NotebookEdit", writes, "file_path notebook_path", ""},
	{"WebFetch", fetches, "url", ""},
	{"WebSearch", goesOnline, "", ""},
	{"Artifact RemoteTrigger PushNotification Projects SendUserFile ShareOnboardingGuide", uploads, "file_path local_path files", ""},
	{"Agent Task Workflow", spawns, "subagent_type name", ""},
	{"REPL", runsCode, "", ""},
	{"EnterWorktree ExitWorktree", movesWorktree, "path", ""},
	{"ListMcpResourcesTool", listsResources, "server", ""},
	{"ReadMcpResourceTool", readsResource, "server", ""},
	{`AskUserQuestion EnterPlanMode ExitPlanMode TodoWrite TaskCreate TaskGet TaskUpdate TaskList TaskOutput TaskStop
		CronCreate CronDelete CronList ScheduleWakeup Skill ToolSearch SendMessage ListAgents ReportFindings
		WaitForMcpServers SubagentHandback BashOutput KillShell KillBash SlashCommand StructuredOutput
		TeamCreate TeamDelete`, keepsBooks, "", ""},
}

var claudeDialect = dialect{read: readClaude, before: specificAnswer, after: claudeResult, warns: true}

func readClaude(e *Event, payload rawjson.Value) error {
	if e.Stage = stageOf(e.Name); e.Stage == Other {
		return nil
	}
	if err := e.begin(payload); err != nil {
		return err
	}
	c := e.Call
	if root := e.dirs.Getenv("CLAUDE_PROJECT_DIR"); root != "" { // cwd follows the agent's own cd
		e.placeIn(root)
	}
	c.HarnessAsks, c.CannotMaskFailure = !payload.Get("permission_mode").Is("dontAsk"), e.Stage == Before
	e.CanRewrite = e.CanRewrite && c.Tool != "Agent" && c.Tool != "Task" // a rewrite of it is ignored
	if e.Stage == After {
		c.CannotMask = e.Name == "PostToolUseFailure"
		e.end(first(payload, "tool_response", "error"), c.CannotMask)
		if payload.Get("is_interrupt").IsTrue() {
			e.Result.Status = call.Cancelled
		}
	}
	joined, prefixed := strings.CutPrefix(c.Tool, "mcp__")
	switch server := payload.Get("mcp_server"); {
	case server.Kind() == rawjson.Object:
		e.readClaudeServer(joined, server)
	case prefixed:
		e.splitName(&claudeCode, joined, naming{separator: "__", spell: claudeSpelling})
		if strings.HasPrefix(joined, "claude_ai_") && e.Servers == nil {
			c.Kind = call.Connector
		}
	case c.Tool == "Monitor" && !c.Arguments.Get("command").Exists():
		return e.describe([]tool{{"Monitor", fetches, "ws.url", ""}})
	default:
		return e.describe(claudeTools)
	}
	return nil
}

func claudeSpelling(server string) string { return spelledWith("-", server) }

func (e *Event) readClaudeServer(joined string, server rawjson.Value) {
	c := e.Call
	c.Kind, c.Server, c.Tool = call.MCP, server.Get("name").Text(), joined
	if name, ok := strings.CutPrefix(joined, claudeSpelling(c.Server)+"__"); ok {
		c.Tool = name
	} else if _, name, ok := strings.Cut(joined, "__"); ok {
		c.Tool = name
	}
	switch source := server.Get("source").Text(); source {
	case "claudeai":
		c.Kind = call.Connector
	case "user", "local", "project", "managed", "enterprise":
		e.findServer(&claudeCode)
		e.Servers = slices.DeleteFunc(e.Servers, func(s Server) bool {
			return s.File.Shared != (source == "project") || s.File.Managed != (source == "managed" || source == "enterprise")
		})
	}
}

// claudeResult keeps the shape of the tool's own response, since any other is ignored.
func claudeResult(e *Event, content rawjson.Value, withheld string) any {
	original := e.Result.Content
	switch {
	case e.Call.CannotMask || !original.Exists():
		return specific{specificOutput{Event: e.Name, Context: withheld}}
	case withheld == "":
	case original.Kind() == rawjson.Array && e.Call.Server != "":
		content = rawjson.MustParse(textBlocks(withheld))
	default:
		content = blanked(original, withheld)
	}
	return specific{specificOutput{Event: e.Name, UpdatedOutput: content}}
}

// blanked empties a response's strings, but for those that tell its shape, and puts the message
// in the place of the longest.
func blanked(response rawjson.Value, message string) rawjson.Value {
	var edits []rawjson.Edit
	var longest rawjson.Value
	var visit func(v rawjson.Value)
	visit = func(v rawjson.Value) {
		for element := range v.Elements() {
			visit(element)
		}
		for name, value := range v.Members() {
			if !name.Is("type") && !name.Is("mode") && !name.Is("filePath") {
				visit(value)
			}
		}
		if v.Kind() == rawjson.String {
			if edits = append(edits, rawjson.Replace(v, []byte(`""`))); len(v.Raw()) > len(longest.Raw()) {
				longest = v
			}
		}
	}
	visit(response)
	return rawjson.MustParse(string(response.Apply(nil, append(edits, rawjson.Replace(longest, []byte(quote(message))))...)))
}
