package harness

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/rawjson"
)

var vsCode = Harness{
	Name: "vscode", Title: "VS Code", Folder: vsCodeFolder, HookedBy: "copilot",
	ServerFiles: func(d Dirs) []ServerFile {
		return slices.Concat([]ServerFile{{Path: filepath.Join(vsCodeFolder(d), "mcp.json"), Key: "servers"}},
			d.sharedFiles(".vscode/mcp.json", "servers"), copilotServerFiles(d))
	},
}

func vsCodeFolder(d Dirs) string { return filepath.Join(d.appData("Code"), "User") }

var vsCodeTools = []tool{
	{"run_in_terminal", runsShell, "command", ""},
	{"send_to_terminal run_task create_and_run_task", typesInShell, "command task.command task.args", ""},
	{"read_file view_image read_notebook_cell_output copilot_getNotebookSummary", reads, "filePath", ""},
	{"grep_search semantic_search get_changed_files search_workspace_symbols", searches, "repositoryPath", "includePattern"},
	{"list_dir file_search read_project_structure test_search", lists, "path", "query"},
	{`create_file create_directory replace_string_in_file multi_replace_string_in_file insert_edit_into_file
		edit_notebook_file editFiles`, writes, "filePath dirPath replacements.filePath files", ""},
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
	case strings.Contains(payload.Get("tool_use_id").Text(), "__vscode") || strings.HasPrefix(name, "mcp_"):
		return true
	case name == "apply_patch": // which the CLI calls Edit in this layout
		return true
	case itsOwn != theCLIs:
		return itsOwn
	}
	return payload.Get("transcript_path").Exists() || payload.Get("tool_response").Exists()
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
		prefix := spelledWith(".-", strings.ToLower(server))
		return prefix[:min(len(prefix), longest)]
	}})
	if e.Servers != nil { // a server chooses its own prefix, so any of them could have taken this one
		e.Servers, _ = e.configured(&vsCode)
	}
	return nil
}
