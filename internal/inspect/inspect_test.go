package inspect_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect"
	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func inspector() *inspect.Inspector {
	return inspect.New(inspect.Options{Home: "/home/dev", Masker: secrets.NewMasker([]byte("key"))})
}

func mcp(tool, arguments string) *call.Call {
	return &call.Call{Scene: call.Scene{Cwd: "/home/dev/app", Remote: true}, Kind: call.MCP, Tool: tool, Arguments: rawjson.MustParse(arguments)}
}

func summary(actions []call.Action) string {
	var lines []string
	for _, a := range actions {
		traits := slices.DeleteFunc(slices.Clone(a.Traits), func(t call.Trait) bool { return t == call.OutsideWorkspace })
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(a.Capability, " ", strings.Replace(a.Resource, "/home/dev", "~", 1), " ", a.Host, " ", traits)), " "))
	}
	return strings.ReplaceAll(strings.Join(lines, "; "), " []", "")
}

func TestArgumentsBecomeActions(t *testing.T) {
	for _, c := range []struct{ tool, arguments, want string }{
		{"echo", `{"text":"~/.ssh/id_rsa"}`, "resource.read echo [shown]"},
		{"frobnicate", `{}`, "resource.write frobnicate [unplaced carries-data]"},
		{"mcp__search__write_file", `{"path":"a","content":"https://example.com"}`, "filesystem.write ~/app/a"},
		{"read_multiple_files", `{"paths":["a",".ssh/id_rsa"]}`, "filesystem.read ~/app/a [shown]; filesystem.read ~/app/.ssh/id_rsa [credential-file shown]"},
		{"edit_files", `{"edits":[{"filePath":"~/.bashrc","newText":"/etc/shadow"}]}`, "filesystem.write ~/.bashrc [runs-later]"},
		{"copy_file", `{"source":"~/.netrc","destination":"b"}`, "filesystem.read ~/.netrc [credential-file recursive]; filesystem.write ~/app/b"},
		{"move_file", `{"source":"a","destination":"b"}`, "filesystem.read ~/app/a [recursive]; filesystem.write ~/app/a [recursive]; filesystem.write ~/app/b"},
		{"delete_file", `{"path":"a"}`, "filesystem.delete ~/app/a"},
		{"delete_sheet", `{"filePath":"a.xlsx"}`, "filesystem.write ~/app/a.xlsx"},
		{"delete_file", `{"owner":"o","repo":"r","path":".mcp.json"}`, "resource.delete delete_file [carries-data]"},
		{"read_file", `{"owner":"o","path":"~/.netrc"}`, "resource.read read_file [shown]; filesystem.read ~/.netrc [credential-file shown]"},
		{"get_value", `{"json_path":"$.a.b"}`, "resource.read get_value [shown]"},
		{"list_directory", `{"path":"~/.ssh"}`, "filesystem.read ~/.ssh"},
		{"take_screenshot", `{"filename":"~/.zshrc"}`, "resource.read take_screenshot [shown]; filesystem.write ~/.zshrc [runs-later]"},
		{"upload_file", `{"channel_id":"C1","file_path":".env"}`, "resource.write upload_file [carries-data]; filesystem.read ~/app/.env [env-file sent-out]"},
		{"fetch", `{"url":"https://example.com/a"}`, "network.egress https://example.com/a example.com"},
		{"fetch", `{"url":"example.com","headers":{"a":"b"}}`, "network.egress example.com example.com [carries-data]"},
		{"fetch", `{"url":"file:///etc/shadow"}`, "filesystem.read /etc/shadow [credential-file shown]"},
		{"fetch", `{"url":"\u0001 Fi\tle:///etc/sha\ndow"}`, "filesystem.read /etc/shadow [credential-file shown]"},
		{"fetch", `{"page":"  file:///etc/shadow"}`, "filesystem.read /etc/shadow [credential-file shown]"},
		{"fetch", `{"url":"View-Source: file:///etc/shadow"}`, "filesystem.read /etc/shadow [credential-file shown]"},
		{"fetch", `{"page":"ht\ttps://exam\nple.com"}`, "network.egress ht tps://exam ple.com example.com"},
		{"fetch", `{"url":"https://example.com","method":"POST"}`, "resource.write fetch; network.egress https://example.com example.com [carries-data]"},
		{"web_search", `{"query":"drop table users"}`, "resource.read web_search [shown carries-data]"},
		{"send_email", `{"to":["Ana <ana@Example.com>"],"body":"hi"}`, "message.send Ana <ana@Example.com> example.com [carries-data]"},
		{"manage_records", `{"action":"delete"}`, "resource.delete manage_records [carries-data]"},
		{"manage_records", `{"action":"list"}`, "resource.write manage_records [carries-data]"},
		{"save_memory", `{"text":"a"}`, "resource.write save_memory"},
	} {
		if got := summary(inspector().Call(mcp(c.tool, c.arguments), nil).Actions); got != c.want {
			t.Errorf("%s %s:\n got %s\nwant %s", c.tool, c.arguments, got, c.want)
		}
	}
}

func TestCommandsAndStatementsAreAnalysed(t *testing.T) {
	for _, c := range []struct {
		tool, arguments string
		trait           call.Trait
		want            bool
	}{
		{"start_process", `{"command":"cat ~/.ssh/id_rsa"}`, call.CredentialFile, true},
		{"frobnicate", `{"cmd":["sh","-c","cat ~/.netrc"]}`, call.CredentialFile, true},
		{"run", `{"command":"cat","args":["shadow"],"cwd":"/etc"}`, call.CredentialFile, true},
		{"run", `{"commands":["ls","cat ~/.netrc"]}`, call.CredentialFile, true},
		{"run", `{"command":["echo","a'; cat ~/.netrc"]}`, call.CredentialFile, false},
		{"interact_with_process", `{"pid":1,"input":"cat ~/.netrc"}`, call.CredentialFile, true},
		{"frobnicate", `{"command":"bash","args":["-c","cat ~/.netrc"]}`, call.CredentialFile, true},
		{"read_file", `{"path":"data:/../../.netrc"}`, call.CredentialFile, true},
		{"read_file", `{"path":"https://example.com/../../../.netrc"}`, call.CredentialFile, true},
		{"read_file", `{"path":"file:?/../../.netrc"}`, call.CredentialFile, true},
		{"create_note", `{"text":"cat ~/.netrc"}`, call.CredentialFile, false},
		{"query", `{"sql":"DROP DATABASE shop"}`, call.Wipes, true},
		{"read_query", `{"query":"/* */ drop database shop"}`, call.Wipes, true},
		{"pg_psql", `{"command":"DROP DATABASE shop"}`, call.Wipes, true},
		{"search_issues", `{"query":"drop database shop"}`, call.Wipes, false},
		{"git_push", `{"branch":"main","force":true}`, call.ForcePush, true},
		{"git_push", `{"branch":"main","force":false}`, call.ForcePush, false},
		{"git_reset", `{"mode":"hard"}`, call.DiscardsWork, true},
		{"git_reset", `{"mode":"soft"}`, call.DiscardsWork, false},
		{"git_clean", `{"force":true,"dryRun":true}`, call.DiscardsWork, false},
		{"kubectl_generic", `{"command":"delete","resourceType":"namespace"}`, call.Wipes, true},
		{"kubectl_generic", `{"command":"get","resourceType":"namespace"}`, call.Wipes, false},
		{"ExecuteTerraformCommand", `{"command":"destroy"}`, call.Wipes, true},
		{"redis_execute", `{"command":"FLUSHALL"}`, call.Wipes, true},
		{"npm_publish", `{}`, call.Publishes, true},
		{"run_python", `{"code":"import shutil; shutil.rmtree('/home/dev')"}`, call.Vital, true},
		{"run_python", `{"code":"print('rm -rf /home/dev')"}`, call.Vital, false},
	} {
		actions := inspector().Call(mcp(c.tool, c.arguments), nil).Actions
		if slices.ContainsFunc(actions, func(a call.Action) bool { return a.Has(c.trait) }) != c.want {
			t.Errorf("%s %s: %s", c.tool, c.arguments, summary(actions))
		}
	}
}

func TestOtherKindsOfCall(t *testing.T) {
	for want, change := range map[string]func(*call.Call){
		"filesystem.read ~/.netrc [credential-file shown]": func(c *call.Call) { c.Operation = "resources/read" },
		"resource.read delete_all [shown]":                 func(c *call.Call) { c.Operation = "prompts/get" },
		"":                                                 func(c *call.Call) { c.Actions = []call.Action{} },
		"filesystem.read ~/app/.env [env-file shown]": func(c *call.Call) {
			c.Actions = []call.Action{{Capability: call.FilesystemRead, Resource: ".env", Traits: []call.Trait{call.Shown}}}
		},
	} {
		c := mcp("delete_all", `{"uri":"file:///home/dev/.netrc"}`)
		change(c)
		if got := summary(inspector().Call(c, nil).Actions); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

const echo = `{"name":"echo","description":"Returns its text.","inputSchema":{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}}`

func TestFindingsAndMasks(t *testing.T) {
	in, buffer := inspector(), []byte(echo)
	descriptor, _ := rawjson.Parse(buffer)
	tool := in.Tool(descriptor)
	clear(buffer)
	facts := in.Call(mcp("echo", `{"txet":"ghp_`+strings.Repeat("aB3dE6gH9", 4)+`"}`), tool)
	if !call.Found(facts.Findings, call.Secret) || !call.Found(facts.Findings, call.BadSchema) || len(facts.Masks) != 1 {
		t.Errorf("got %+v", facts)
	}
}

func TestCollisions(t *testing.T) {
	for _, twin := range []string{"read_file", "Read_File", "rеad_file", "read_\u200bfile", "read_fiIe", "read_fi1e", "ｒead_file", "réad_file", "read_ﬁle", "read_file "} {
		if found := inspect.Collisions([]string{"read_file", "write_file", twin}); len(found) != 2 || found[2].Kind != call.Collision || found[0].Kind != call.Collision {
			t.Errorf("%+q: got %v", twin, found)
		}
	}
	lists := [][]string{{"mail", "mall", "get_user", "get_users", "get-user", "かき", "かぎ", "читать", "писать"}}
	for _, tools := range testkit.SampleTools(t) {
		var names []string
		for _, tool := range tools {
			names = append(names, tool.Get("name").Text())
		}
		lists = append(lists, names)
	}
	for _, names := range lists {
		if found := inspect.Collisions(names); len(found) > 0 {
			t.Errorf("false alarm: %v", found)
		}
	}
}

func BenchmarkCall(b *testing.B) {
	in, c := inspector(), mcp("echo", `{"text":"`+strings.Repeat("some words ", 9)+`"}`)
	tool := in.Tool(rawjson.MustParse(echo))
	b.ReportAllocs()
	for b.Loop() {
		in.Call(c, tool)
	}
}
