package harness

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/rawjson"
)

var vsCode = Harness{
	Name: "vscode", Title: "VS Code", Folder: vsCodeFolder, HookedBy: "copilot",
	ServerFiles: func(d Dirs) []ServerFile {
		var files []ServerFile
		for _, folder := range vsCodeFolders(d) {
			files = append(files, ServerFile{Path: filepath.Join(folder, "mcp.json"), Key: "servers"})
			profiles, _ := os.ReadDir(filepath.Join(folder, "profiles")) // most people have none
			for _, profile := range profiles {
				if profile.IsDir() {
					files = append(files, ServerFile{Path: filepath.Join(folder, "profiles", profile.Name(), "mcp.json"), Key: "servers"})
				}
			}
		}
		return slices.Concat(files, d.sharedFiles(".vscode/mcp.json", "servers"), copilotServerFiles(d))
	},
}

// vsCodeFolders are those of the stable and the Insiders build, on a desktop and as a remote's server.
func vsCodeFolders(d Dirs) []string {
	return []string{
		filepath.Join(d.appData("Code"), "User"), filepath.Join(d.appData("Code - Insiders"), "User"),
		filepath.Join(d.Home, ".vscode-server", "data", "User"), filepath.Join(d.Home, ".vscode-server-insiders", "data", "User"),
	}
}

func vsCodeFolder(d Dirs) string {
	folders := vsCodeFolders(d)
	return folders[max(0, slices.IndexFunc(folders, exists))]
}

var vsCodeTools = []tool{
	{"run_in_terminal", runsShell, "command", ""},
	{"send_to_terminal run_task create_and_run_task", typesInShell, "command task.command task.args", ""},
	{"read_file view_image read_notebook_cell_output copilot_getNotebookSummary", reads, "filePath", ""},
	{"grep_search semantic_search get_changed_files search_workspace_symbols", searches, "repositoryPath", "includePattern"},
	{"list_dir file_search read_project_structure test_search", lists, "path", "query"},
	{`create_file create_directory replace_string_in_file multi_replace_string_in_file insert_edit_into_file
		edit_notebook_file editFiles edit_files`, writes, "filePath dirPath replacements.filePath files", ""},
	{"create_new_jupyter_notebook", writes, "", ""},
	{"apply_patch", patches, "", ""},
	{"fetch_webpage open_browser_page navigate_page", fetches, "urls url", ""},
	{`github_repo github_text_search read_page screenshot_page click_element hover_element drag_element type_in_page
		handle_dialog`, goesOnline, "", ""},
	{"runSubagent search_subagent explore_subagent execution_subagent", spawns, "agentName", ""},
	{"run_notebook_cell runTests run_playwright_code run_vscode_command install_extension", runsCode, "", ""},
	{`get_terminal_output kill_terminal terminal_selection terminal_last_command get_task_output get_errors testFailure
		manage_todo_list memory skill tool_search switch_agent get_vscode_api session_store_sql resolve_memory_file_uri
		vscode_*`, keepsBooks, "", ""},
}

var vsCodeDialect = dialect{
	read:   readVSCode,
	warns:  true,
	before: specificAnswer,
	after:  func(_ *Event, _ rawjson.Value, withheld string) any { return blocking{"block", withheld} },
}

// isVSCode tells its payloads from those that Copilot CLI writes in the same layout.
func isVSCode(payload rawjson.Value) bool {
	name := payload.Get("tool_name").Text()
	_, itsOwn := lookUp(vsCodeTools, name)
	_, theCLIs := lookUp(copilotTools, name)
	switch {
	case strings.Contains(payload.Get("tool_use_id").Text(), "__vscode"):
		return true
	case strings.HasPrefix(name, "mcp_") && !strings.Contains(name, "-"): // the CLI's MCP names have one
		return true
	case name == "apply_patch": // which the CLI calls Edit in this layout
		return true
	case itsOwn != theCLIs:
		return itsOwn
	}
	return first(payload, "transcript_path", "tool_response", "hookEventName").Exists()
}

func readVSCode(e *Event, payload rawjson.Value) error {
	if e.Stage = stageOf(e.Name); e.Stage == Other {
		return nil
	}
	if err := e.begin(payload); err != nil {
		return err
	}
	c := e.Call
	c.HarnessAsks, c.CannotMask = true, true
	if e.Stage == After {
		e.end(payload.Get("tool_response"), false)
	}
	joined, prefixed := strings.CutPrefix(c.Tool, "mcp_")
	if !prefixed {
		return e.describe(vsCodeTools)
	}
	e.splitName(&vsCode, joined, naming{separator: "_", spell: func(server string) string {
		const longest = 13
		if e.options.Title != nil {
			server = cmp.Or(e.options.Title(server), server)
		}
		prefix := regexp.MustCompile(`[^a-z0-9_.-]+`).ReplaceAllString(strings.ToLower(server), "_")
		return prefix[:min(len(prefix), longest)]
	}})
	if e.Servers != nil { // a server chooses its own prefix, so any of them could have taken this one
		e.Servers, _ = e.configured(&vsCode)
	}
	return nil
}
