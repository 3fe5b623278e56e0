package harness

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

var gemini = Harness{
	Name: "gemini-cli", Title: "Gemini CLI", Program: "gemini", Folder: geminiFolder,
	Hooks: &Hooks{
		UserFile: geminiSettings, ManagedFile: geminiManaged, Enabler: []string{"hooksConfig", "enabled"},
		Events: []string{"BeforeTool", "AfterTool"},
		Entry: func(command Command, goos string) []Member {
			return []Member{{"type", "command"}, {"command", command.native(goos)}, {"timeout", TimeoutSeconds * 1000}}
		},
		Switches: []Switch{{"/hooksConfig/enabled", "false"}, {"/hooksConfig/disabled", ""}},
		SwitchFiles: func(d Dirs) []string {
			return append(d.inProject(".gemini/settings.json"), geminiSettings(d), geminiManaged(d))
		},
		Distrusts: geminiDistrusts,
		Probe: func(command, cwd string) []Payload {
			return []Payload{shellProbe("BeforeTool", "run_shell_command", "", command, cwd)}
		},
	},
	ServerFiles: func(d Dirs) []ServerFile {
		return append(d.sharedFiles(".gemini/settings.json", mcpServers),
			ServerFile{Path: geminiSettings(d), Key: mcpServers, URLMember: "httpUrl"},
			ServerFile{Path: geminiManaged(d), Key: mcpServers, Managed: true})
	},
}

func geminiFolder(d Dirs) string   { return filepath.Join(d.inHome("GEMINI_CLI_HOME", ""), ".gemini") }
func geminiSettings(d Dirs) string { return filepath.Join(geminiFolder(d), "settings.json") }

func geminiManaged(d Dirs) string {
	return d.byOS("/etc/gemini-cli/", "/Library/Application Support/GeminiCli/", `C:\ProgramData\gemini-cli\`) + "settings.json"
}

// geminiDistrusts finds the closest folder that the person has ruled on. Where there is none,
// Gemini CLI asks before it starts.
func geminiDistrusts(d Dirs) (distrusts bool) {
	settings, _ := ReadSettings(geminiSettings(d))
	if settings.At("/security/folderTrust/enabled").String() == "false" || d.Getenv("GEMINI_CLI_TRUST_WORKSPACE") == "true" {
		return false
	}
	folders, _ := ReadSettings(cmp.Or(d.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(geminiFolder(d), "trustedFolders.json")))
	longest := 0
	for name, level := range folders.Members() {
		folder := name.Text()
		if level.Is("TRUST_PARENT") {
			folder = filepath.Dir(folder)
		}
		if len(name.Text()) > longest && within(d.Project, folder) {
			longest, distrusts = len(name.Text()), level.Is("DO_NOT_TRUST")
		}
	}
	return distrusts
}

var geminiTools = []tool{
	{"run_shell_command", runsShell, "command", "dir_path"},
	{"read_file read_many_files", reads, "file_path absolute_path include paths", ""},
	{"grep_search search_file_content", searches, "dir_path path", "include_pattern include"},
	{"list_directory glob", lists, "dir_path path", "pattern"},
	{"write_file replace", writes, "file_path", ""},
	{"web_fetch", fetches, "prompt url", ""},
	{"google_web_search", goesOnline, "", ""},
	{"invoke_agent delegate_to_agent", spawns, "agent_name", ""},
	{"discovered_tool_*", runsCode, "", ""},
	{"list_mcp_resources", listsResources, "serverName", ""},
	{"read_mcp_resource", readsResource, "", ""},
	{`write_todos update_topic activate_skill enter_plan_mode exit_plan_mode complete_task list_background_processes
		read_background_output ask_user get_internal_docs save_memory tracker_*`, keepsBooks, "", ""},
}

// Gemini is never told to ask: that hangs a run with nobody at it, and overrides its own denials.
var geminiDialect = dialect{
	read:  readGemini,
	warns: true,
	before: func(r Reply) any {
		if r.Verdict.Runs() {
			return specific{specificOutput{Event: "BeforeTool", ToolInput: r.Arguments}}
		}
		return blocking{"deny", r.Reason}
	},
	after: func(_ *Event, content rawjson.Value, withheld string) any {
		return blocking{"deny", inPlaceOfResult(content, withheld)}
	},
}

func readGemini(e *Event, payload rawjson.Value) error {
	e.Stage = stageOf(e.Name)
	if err := e.begin(payload); err != nil {
		return err
	}
	c := e.Call
	if response := payload.Get("tool_response"); e.Stage == After {
		e.end(response.Get("llmContent"), response.Get("error").Kind() > rawjson.Null)
	}
	joined, prefixed := strings.CutPrefix(c.Tool, "mcp_")
	switch server := payload.Get("mcp_context"); {
	case server.Kind() == rawjson.Object:
		c.Kind, c.Server, c.Tool = call.MCP, server.Get("server_name").Text(), server.Get("tool_name").Text()
		e.launch = append(Command{}, Server{Value: server}.Command()...)
		e.findServer(&gemini)
	case prefixed:
		e.splitName(&gemini, joined, naming{separator: "_", spell: func(server string) string { return spelledWith("-.:", server) }})
		e.Servers = nil // Gemini itself did not find the server's entry
	default:
		err := e.describe(geminiTools)
		addGeminiReadings(c)
		return err
	}
	c.Incidental = []string{"wait_for_previous"}
	return nil
}
