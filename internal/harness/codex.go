package harness

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

var codex = Harness{
	Name: "codex", Title: "Codex", Program: "codex", Folder: codexFolder,
	Hooks: &Hooks{
		UserFile: codexHooks, ManagedFile: codexRequirements, Enabler: []string{"features", "hooks"},
		Events: []string{"PreToolUse", "PostToolUse"},
		Strict: true, RefusesBOM: true,
		Entry: func(command Command, goos string) []Member {
			return []Member{{"type", "command"}, {"command", command.native(goos)}, {"timeout", TimeoutSeconds}, {"onFailure", "block"}}
		},
		Switches: []Switch{{"/features/hooks", "false"}, {"/features/codex_hooks", "false"}, {"/allow_managed_hooks_only", "true"}},
		SwitchFiles: func(d Dirs) []string {
			return append(d.inProject(".codex/config.toml"), codexConfig(d), codexRequirements(d))
		},
		Trust: &Trust{Step: "start Codex, type /hooks and trust toolgate's hooks; until then Codex skips them without a word", Given: codexTrusts},
		Probe: func(command, cwd string) []Payload {
			return []Payload{shellProbe("PreToolUse", "Bash", `"turn_id":"1",`, command, cwd)}
		},
	},
	ServerFiles: func(d Dirs) []ServerFile {
		return append(d.sharedFiles(".codex/config.toml", "mcp_servers"), ServerFile{Path: codexConfig(d), Key: "mcp_servers"})
	},
}

func codexFolder(d Dirs) string { return d.inHome("CODEX_HOME", ".codex") }
func codexHooks(d Dirs) string  { return filepath.Join(codexFolder(d), "hooks.json") }
func codexConfig(d Dirs) string { return filepath.Join(codexFolder(d), "config.toml") }

func codexRequirements(d Dirs) string {
	return d.byOS("/etc/codex/", "/etc/codex/", `C:\ProgramData\OpenAI\Codex\`) + "requirements.toml"
}

// codexTrusts compares the entry with the hash that Codex keeps of what the person accepted.
func codexTrusts(d Dirs, entry HookEntry) bool {
	event := strings.ToLower(strings.Replace(entry.Event, "ToolUse", "_tool_use", 1))
	hook := entry.Value.Apply(nil, rawjson.Set(entry.Value, "async", []byte("false")))
	identity := rawjson.MustParse(fmt.Sprintf(`{"event_name":%s,"hooks":[%s]}`, quote(event), hook))
	config, _ := ReadSettings(codexConfig(d)) // an unreadable file trusts nothing
	resolved, _ := filepath.EvalSymlinks(codexFolder(d))
	for _, file := range []string{codexHooks(d), filepath.Join(resolved, "hooks.json")} {
		state := config.Get("hooks", "state", fmt.Sprintf("%s:%s:%d:%d", file, event, entry.Group, entry.Index))
		if state.Get("trusted_hash").Is(fmt.Sprintf("sha256:%x", sha256.Sum256(identity.AppendCanonical(nil)))) {
			return state.Get("enabled").String() != "false"
		}
	}
	return false
}

// A namespace and a tool's name are glued together.
var codexTools = []tool{
	{"Bash", runsShell, "command", "workdir"},
	{"apply_patch", patches, "", ""},
	{"view_image", reads, "path", ""},
	{"webrun web_search image_genimagegen", goesOnline, "open.ref_id find.ref_id screenshot.ref_id", ""},
	{"spawn_agent collaborationspawn_agent multi_agent_v1spawn_agent", spawns, "agent_type task_name", ""},
	{"list_mcp_resources list_mcp_resource_templates", listsResources, "server", ""},
	{"read_mcp_resource", readsResource, "server", ""},
	{`collaboration* multi_agent_v1* wait_agent list_agents send_message followup_task interrupt_agent close_agent
		send_input resume_agent list_agent_models clocksleep clockcurr_time create_goal get_goal update_goal update_plan
		request_user_input request_permissions send_message_to_user_async send_user_message_async get_context_remaining
		new_context wait_for_environment tool_search list_available_plugins_to_install request_plugin_install
		skillslist skillsread memorieslist memoriesread memoriessearch memoriesadd_ad_hoc_note`, keepsBooks, "", ""},
}

var codexDialect = dialect{
	read:  readCodex,
	warns: true,
	before: func(r Reply) any {
		answer := specificOutput{Event: "PreToolUse", Decision: "deny", Reason: r.Reason}
		if r.Verdict.Runs() { // the only form of a rewrite; Codex's own approval still follows
			answer = specificOutput{Event: "PreToolUse", Decision: "allow", UpdatedInput: r.Arguments}
		}
		return specific{answer}
	},
	after: func(_ *Event, content rawjson.Value, withheld string) any {
		return blocking{"block", inPlaceOfResult(content, withheld)}
	},
}

func readCodex(e *Event, payload rawjson.Value) error {
	if e.Stage = stageOf(e.Name); e.Stage == Other {
		return nil
	}
	if err := e.begin(payload); err != nil {
		return err
	}
	c := e.Call
	c.Remote = payload.Get("tool_target_is_remote").IsTrue()
	e.Parent, e.Rehearsal = payload.Get("parent_tool_use_id").Text(), payload.Get("review_only").IsTrue()
	if root := payload.Get("workspace_cwd").Text(); root != "" && root != c.Cwd {
		e.placeIn(root)
	}
	if e.Stage == After {
		e.end(payload.Get("tool_response"), false)
	}
	joined, prefixed := strings.CutPrefix(c.Tool, "mcp__")
	if !prefixed {
		return e.describe(codexTools)
	}
	e.splitName(&codex, joined, naming{separator: "__", spell: func(server string) string { return spelledWith("", server) }})
	if app, hosted := strings.CutPrefix(joined, "codex_apps__"); hosted && e.Servers == nil {
		c.Kind = call.Connector
		for _, separator := range []string{"__", "_"} {
			if server, name, ok := strings.Cut(app, separator); ok {
				c.Server, c.Tool = server, name
				break
			}
		}
	}
	return nil
}
