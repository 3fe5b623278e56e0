package harness

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

var copilot = Harness{
	Name: "copilot", Title: "Copilot", Program: "copilot", Folder: copilotFolder,
	Hooks: &Hooks{
		UserFile: func(d Dirs) string { return filepath.Join(copilotFolder(d), "hooks", "toolgate.json") },
		ManagedFile: func(d Dirs) string {
			const unix = "/etc/github-copilot/policy.d/"
			return d.byOS(unix, unix, `C:\ProgramData\GitHub\Copilot\policy.d\`) + "toolgate.json"
		},
		Events: []string{"preToolUse", "postToolUse", "postToolUseFailure"},
		Flat:   true, Strict: true, NamesEvent: true,
		Entry: func(command Command, goos string) []Member {
			return []Member{{"type", "command"}, {"command", command.native(goos)}, {"timeoutSec", TimeoutSeconds}}
		},
		Switches: []Switch{{"/disableAllHooks", "true"}},
		SwitchFiles: func(d Dirs) []string {
			return slices.Concat([]string{filepath.Join(copilotFolder(d), "settings.json"), filepath.Join(copilotFolder(d), "hooks", "toolgate.json")},
				d.inProject(".github/copilot/settings.json"), d.inProject(".github/copilot/settings.local.json"))
		},
		Probe: func(command, cwd string) []Payload {
			return []Payload{{"preToolUse", fmt.Sprintf(
				`{"sessionId":"toolgate-doctor","timestamp":0,"cwd":%s,"toolName":"bash","toolArgs":{"command":%s}}`, quote(cwd), quote(command))}}
		},
	},
	ServerFiles: func(d Dirs) []ServerFile {
		return append(copilotServerFiles(d), d.sharedFiles(".github/mcp.json", mcpServers)...)
	},
}

func copilotFolder(d Dirs) string { return d.inHome("COPILOT_HOME", ".copilot") }

// copilotServerFiles are the files that VS Code reads too.
func copilotServerFiles(d Dirs) []ServerFile {
	return append(d.sharedFiles(".mcp.json", mcpServers), ServerFile{Path: filepath.Join(copilotFolder(d), "mcp-config.json"), Key: mcpServers})
}

// The capitalised names are those that the CLI gives to a hook in Claude Code's layout.
var copilotTools = []tool{
	{"bash", runsBash, "command", ""},
	{"powershell", runsPowerShell, "command", ""},
	{"Bash", runsShell, "command", ""},
	{"write_bash write_powershell", typesInShell, "input", ""},
	{"view show_file Read", reads, "path file_path", ""},
	{"grep rg Grep", searches, "path paths", "glob"},
	{"glob Glob", lists, "path paths", "pattern"},
	{"create edit str_replace_editor Write Edit", writes, "path file_path", ""},
	{"apply_patch", patches, "", ""},
	{"web_fetch WebFetch", fetches, "url", ""},
	{"web_search WebSearch", goesOnline, "", ""},
	{"task Agent Task", spawns, "agent_type", ""},
	{`read_bash stop_bash list_bash read_powershell stop_powershell list_powershell read_agent list_agents write_agent
		ask_user AskUserQuestion update_todo TodoWrite report_intent skill sql store_memory task_complete exit_plan_mode
		fetch_copilot_cli_documentation`, keepsBooks, "", ""},
}

type copilotAnswer struct {
	Decision string         `json:"permissionDecision,omitempty"`
	Reason   string         `json:"permissionDecisionReason,omitempty"`
	Args     rawjson.Value  `json:"modifiedArgs,omitzero"`
	Result   *copilotResult `json:"modifiedResult,omitempty"`
}

type copilotResult struct {
	Type string `json:"resultType"`
	Text string `json:"textResultForLlm"`
}

var copilotDialect = dialect{
	read:   readCopilot,
	before: func(r Reply) any { return copilotAnswer{Decision: r.decision(), Reason: r.Reason, Args: r.Arguments} },
	after: func(e *Event, content rawjson.Value, withheld string) any {
		if e.Call.CannotMask {
			return nil
		}
		return copilotAnswer{Result: &copilotResult{"success", withheld + content.Text()}}
	},
}

func readCopilot(e *Event, payload rawjson.Value) error {
	result, failure := first(payload, "toolResult", "tool_result"), payload.Get("error")
	if payload.Get("toolName").Exists() { // the payload is surer than a command line that a person copied
		switch {
		case result.Exists():
			e.Name = "postToolUse"
		case failure.Exists():
			e.Name = "postToolUseFailure"
		case payload.Get("serverName").Exists():
			e.Name = "preMcpToolCall"
		case stageOf(e.Name) != Aside:
			e.Name = "preToolUse"
		}
	}
	if e.Stage = stageOf(e.Name); e.Stage == Other {
		return nil
	}
	if err := e.begin(payload); err != nil {
		return err
	}
	c := e.Call
	c.HarnessAsks = true
	if e.Stage == After {
		e.end(first(result, "textResultForLlm", "text_result_for_llm"), firstText(result, "resultType", "result_type") != "success")
		if c.CannotMask = !result.Exists(); c.CannotMask {
			e.end(failure, true)
		}
	}
	if c.Server = payload.Get("serverName").Text(); c.Server != "" {
		c.Kind = call.MCP
		return nil
	}
	if strings.Contains(c.Tool, "-") { // no tool of its own has a hyphen
		e.splitName(&copilot, c.Tool, naming{separator: "-", spell: claudeSpelling, builtIn: "github-mcp-server"})
		return nil
	}
	return e.describe(copilotTools)
}
