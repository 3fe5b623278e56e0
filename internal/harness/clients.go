package harness

import "path/filepath"

// These clients have no hooks. They are guarded by wrapping their MCP servers.

var claudeDesktop = Harness{
	Name: "claude-desktop", Title: "Claude Desktop",
	Folder: func(d Dirs) string { return d.appData("Claude") },
	ServerFiles: func(d Dirs) []ServerFile {
		return []ServerFile{{Path: filepath.Join(d.appData("Claude"), "claude_desktop_config.json"), Key: mcpServers}}
	},
}

var windsurf = Harness{
	Name: "windsurf", Title: "Windsurf", Program: "windsurf", Folder: windsurfFolder,
	ServerFiles: func(d Dirs) []ServerFile {
		renamed := filepath.Join(d.Home, ".config", "devin")
		return append(d.sharedFiles(".devin/mcp_config.json", mcpServers),
			ServerFile{Path: filepath.Join(windsurfFolder(d), "mcp_config.json"), Key: mcpServers, URLMember: "serverUrl"},
			ServerFile{Path: filepath.Join(d.byOS(renamed, renamed, d.appData("devin")), "mcp_config.json"), Key: mcpServers})
	},
}

func windsurfFolder(d Dirs) string { return filepath.Join(d.Home, ".codeium", "windsurf") }
