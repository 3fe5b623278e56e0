package mcp_test

import (
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/adapter/mcp"
)

func TestIdentityHasNoVersionAndNoCredential(t *testing.T) {
	const files = "server-filesystem npm:@modelcontextprotocol/server-filesystem"
	for line, want := range map[string]string{
		"npx -y @modelcontextprotocol/server-filesystem@2026.8.31 /work":                      files,
		"cmd /c npx.cmd --registry https://r.example @modelcontextprotocol/server-filesystem": files,
		"node /a/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js .":        files,
		"env TOKEN=abc pnpm dlx @playwright/mcp@latest":                                       "playwright npm:@playwright/mcp",
		"uvx --python 3.12 mcp-server-git==1.2 --repository .":                                "mcp-server-git pypi:mcp-server-git",
		"uvx --from git+https://me:pw@git.example/a/notes.git@v2 notes":                       "notes https://git.example/a/notes.git",
		"uv --directory /srv/weather run server.py":                                           "weather file:/srv/weather/server.py",
		"uv run --directory=/srv/weather /srv/other/main.py":                                  "other file:/srv/other/main.py",
		"python3.12 -m mcp_server_time":                                                       "mcp_server_time python:mcp_server_time",
		"docker run -i --rm -e TOKEN -v a:b --env=A=b reg.example:5000/a/github:1.2":          "github docker:reg.example:5000/a/github",
		"go run example.com/notes/cmd/notes@v1.2.3":                                           "notes go:example.com/notes/cmd/notes",
		"node /opt/notes/1.2.3/dist/index.js":                                                 "notes file:/opt/notes/dist/index.js",
		"/opt/bin/postgres-mcp postgres://me:pw@db/app":                                       "postgres-mcp file:/opt/bin/postgres-mcp",
		"notes-mcp --stdio": "notes-mcp command:notes-mcp",
		"npx mcp-remote https://me:pw@MCP.example/sse/?key=abc": "mcp.example https://mcp.example/sse",
	} {
		if name, source := mcp.Identify(strings.Fields(line), ""); name+" "+source != want {
			t.Errorf("%s: got %s %s, want %s", line, name, source, want)
		}
	}
	for script, want := range map[string]string{
		"TOKEN=abc npx -y notes@1":             "npm:notes",
		"cd /srv && exec npx -y notes@1":       "npm:notes",
		". ~/.profile; uvx notes 2>>notes.log": "pypi:notes",
	} {
		if _, source := mcp.Identify([]string{"bash", "-lc", script}, ""); source != want {
			t.Errorf("%s: got %s, want %s", script, source, want)
		}
	}
	_, first := mcp.Identify(nil, "https://mcp.example/s/Ab3dEf6hIj9kLm2nOp5qRs/mcp")
	_, second := mcp.Identify(nil, "https://mcp.example/s/Zy3xWv6uTs9rQp2oNm5lKj/mcp")
	if strings.Contains(first, "Ab3d") || first == second {
		t.Errorf("keys in the path gave %s and %s", first, second)
	}
}
