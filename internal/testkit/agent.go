package testkit

import (
	"bytes"
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/rawjson"
)

// An Agent stands in for a coding agent. It sends that agent's payloads to the hooks, and holds
// their answers to its contract. Like a real one, it lets the call run if a hook seems to have failed.
type Agent struct {
	*Machine

	Name string
	// Installed runs the lines that `toolgate init` wrote, in place of a plain `toolgate hook`.
	Installed bool
	// Cwd is the project, unless it is set.
	Cwd string
}

// AgentNames are the agents that an [Agent] can be: the five harnesses, and Copilot in VS Code.
var AgentNames = []string{"claude-code", "codex", "gemini-cli", "cursor", "copilot", "vscode"}

// Agent makes one of the [AgentNames].
func (m *Machine) Agent(name string) *Agent { return &Agent{Machine: m, Name: name} }

// A ToolUse is a call in an agent's own terms. Server is set for an MCP call.
type ToolUse struct{ Server, Tool, Input string }

// A Fate is what an agent did with a call, or with its result.
type Fate struct {
	// Verdict is "run", "ask" or "deny". Prompts counts the hooks that asked.
	Verdict string
	Prompts int
	Reason  string
	// Replaced holds the new arguments, or the new result.
	Replaced string
	// Granted says that a hook allowed the call outright, skipping the agent's own prompt.
	Granted bool
	Stderr  string
	// Warning is what the agent showed to the person.
	Warning string
}

func (a *Agent) pick(byAgent ...string) string { return byAgent[slices.Index(AgentNames, a.Name)] }

// Shell returns the agent's call for a command line.
func (a *Agent) Shell(command string) ToolUse {
	return ToolUse{Tool: a.pick("Bash", "Bash", "run_shell_command", "Shell", "bash", "run_in_terminal"), Input: `{"command":` + Quote(command) + `}`}
}

// ReadFile returns the agent's call to read a file.
func (a *Agent) ReadFile(path string) ToolUse {
	return ToolUse{
		Tool:  a.pick("Read", "view_image", "read_file", "Read", "view", "read_file"),
		Input: fmt.Sprintf(`{%q:%s}`, a.pick("file_path", "path", "file_path", "file_path", "path", "filePath"), Quote(path)),
	}
}

// WriteFile returns the agent's call to write a file.
func (a *Agent) WriteFile(path, content string) ToolUse {
	if a.Name == "codex" {
		patch := "*** Begin Patch\n*** Add File: " + path + "\n+" + strings.ReplaceAll(content, "\n", "\n+") + "\n*** End Patch\n"
		return ToolUse{Tool: "apply_patch", Input: `{"command":` + Quote(patch) + `}`}
	}
	return ToolUse{
		Tool: a.pick("Write", "", "write_file", "Write", "create", "create_file"),
		Input: fmt.Sprintf(`{%q:%s,%q:%s}`, a.pick("file_path", "", "file_path", "file_path", "path", "filePath"), Quote(path),
			a.pick("content", "", "content", "content", "file_text", "content"), Quote(content)),
	}
}

// Payload returns the main event before a call, or after it if there is a result.
func (a *Agent) Payload(use ToolUse, result string) harness.Payload {
	event := a.pick("PreToolUse", "PreToolUse", "BeforeTool", "preToolUse", "preToolUse", "PreToolUse")
	name, extra := use.Tool, ""
	if use.Server != "" {
		name = fmt.Sprintf(a.pick("mcp__%s__%s", "mcp__%s__%s", "mcp_%s_%s", "MCP:%[2]s", "%s-%s", "mcp_%s_%s"), use.Server, use.Tool)
		if a.Name == "codex" {
			name = strings.ReplaceAll(name, "-", "_")
		}
	}
	if result != "" {
		event = a.pick("PostToolUse", "PostToolUse", "AfterTool", "postToolUse", "postToolUse", "PostToolUse")
		claude, cursor := `{"stdout":%s,"stderr":"","interrupted":false,"isImage":false}`, `{"stdout":%s}`
		if use.Server != "" {
			claude, cursor = `[{"type":"text","text":%s}]`, `{"content":[{"type":"text","text":%s}]}`
		}
		extra = fmt.Sprintf(a.pick(`,"tool_response":`+claude, `,"tool_response":%s`, `,"tool_response":{"llmContent":%s}`, `%s`,
			`,"toolResult":{"resultType":"success","textResultForLlm":%s}`, `,"tool_response":%s`), Quote(result))
		if a.Name == "cursor" {
			extra = `,"tool_output":` + Quote(fmt.Sprintf(cursor, extra))
		}
	}
	if a.Name == "copilot" {
		return harness.Payload{Event: event, JSON: fmt.Sprintf(`{"sessionId":"s","timestamp":1,"cwd":%s,"toolName":%q,"toolArgs":%s%s}`, a.cwd(), name, use.Input, extra)}
	}
	return a.envelope(event, fmt.Sprintf(`"tool_name":%q,"tool_input":%s%s`, name, use.Input, extra))
}

func (a *Agent) cwd() string { return Quote(cmp.Or(a.Cwd, a.Project)) }

func (a *Agent) envelope(event, members string) harness.Payload {
	const id, stamp = `"tool_use_id":"call_1",`, `"timestamp":"2027-01-01T00:00:00Z",`
	marks := a.pick(id, id+`"turn_id":"t",`, stamp, `"cursor_version":"3","conversation_id":"s","workspace_roots":[`+a.cwd()+`],`, "", stamp+`"tool_use_id":"c__vscode-1",`)
	return harness.Payload{Event: event, JSON: fmt.Sprintf(`{%s"session_id":"s","cwd":%s,"hook_event_name":%q,%s}`, marks, a.cwd(), event, members)}
}

// gate returns the second event that Cursor raises for a call, if any.
func (a *Agent) gate(use ToolUse) []harness.Payload {
	switch {
	case a.Name != "cursor":
	case use.Server != "":
		return []harness.Payload{a.envelope("beforeMCPExecution", fmt.Sprintf(`"mcp_server_name":%q,"tool_name":%q,"tool_input":%s`, use.Server, use.Tool, Quote(use.Input)))}
	case use.Tool == "Shell":
		return []harness.Payload{a.envelope("beforeShellExecution", `"command":`+rawjson.MustParse(use.Input).Get("command").String())}
	case use.Tool == "Read":
		return []harness.Payload{a.envelope("beforeReadFile", `"content":"","file_path":`+rawjson.MustParse(use.Input).Get("file_path").String())}
	}
	return nil
}

// Try puts a call to the hooks. Nothing is ever run.
func (a *Agent) Try(use ToolUse) Fate {
	a.T.Helper()
	fate := Fate{Verdict: "run"}
	a.raise(a.Payload(use, ""), &fate)
	use.Input = cmp.Or(fate.Replaced, use.Input)
	for _, payload := range a.gate(use) {
		if fate.Verdict != "deny" {
			a.raise(payload, &fate)
		}
	}
	return fate
}

// Finish puts a call's result to the hooks.
func (a *Agent) Finish(use ToolUse, result string) Fate {
	a.T.Helper()
	return a.Raise(a.Payload(use, result))
}

// Raise puts one event to the hooks.
func (a *Agent) Raise(payload harness.Payload) Fate {
	a.T.Helper()
	fate := Fate{Verdict: "run"}
	a.raise(payload, &fate)
	return fate
}

func (a *Agent) raise(payload harness.Payload, fate *Fate) {
	a.T.Helper()
	for _, cmd := range a.hooks(payload.Event) {
		var stdout, stderr bytes.Buffer
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(payload.JSON), &stdout, &stderr
		_ = cmd.Run()
		fate.Stderr += stderr.String()
		switch status := cmd.ProcessState.ExitCode(); {
		case status == 2 && stderr.Len() > 0 && stdout.Len() == 0:
			fate.Verdict, fate.Reason = "deny", stderr.String()
		case status != 0:
			a.T.Errorf("%s: the hook failed with status %d: %s", a.Name, status, &stderr)
		case stdout.Len() == 0 && a.Name == "cursor":
			a.T.Errorf("cursor: no output blocks the call")
		case stdout.Len() > 0:
			a.heed(payload.Event, stdout.Bytes(), fate)
		}
	}
}

// hooks returns what the agent starts for an event. Some agents also run Claude Code's hooks.
func (a *Agent) hooks(event string) (commands []*exec.Cmd) {
	if !a.Installed {
		return []*exec.Cmd{a.Command("hook", strings.Replace(a.Name, "vscode", "copilot", 1))}
	}
	const claude, copilot = ".claude/settings.json", ".copilot/hooks/toolgate.json "
	for file := range strings.FieldsSeq(a.pick(claude, ".codex/hooks.json", ".gemini/settings.json", ".cursor/hooks.json "+claude, copilot+claude, copilot+claude)) {
		settings, err := harness.ReadSettings(filepath.Join(a.Home, file))
		if err != nil {
			a.T.Fatal(err)
		}
		for _, entry := range harness.HookEntries(settings) {
			if strings.EqualFold(entry.Event, event) {
				cmd := exec.CommandContext(a.T.Context(), "/bin/sh", "-c", entry.Script())
				cmd.Dir, cmd.Env = a.Home, []string{"HOME=" + a.Home, raceOptions}
				commands = append(commands, cmd)
			}
		}
	}
	return commands
}

// contract gives the JSON Pointers of an answer's verdict, reason and replacement, then of any other member.
func (a *Agent) contract(event string) []string {
	const h = "/hookSpecificOutput/"
	specific := h + "permissionDecision " + h + "permissionDecisionReason " + h + "updatedInput " + h + "hookEventName"
	if strings.HasPrefix(strings.ToLower(event), "post") || event == "AfterTool" {
		return strings.Fields(a.pick("/- /- "+h+"updatedToolOutput "+h+"hookEventName", "/decision /- /reason", "/decision /- /reason",
			"/- /additional_context /updated_mcp_tool_output", "/- /- /modifiedResult", "/decision /reason /-"))
	}
	cursor := "/permission /agent_message /- /user_message"
	if event == "preToolUse" {
		cursor = strings.Replace(cursor, "/-", "/updated_input", 1)
	}
	return strings.Fields(a.pick(specific, specific, "/decision /reason "+h+"tool_input "+h+"hookEventName", cursor,
		"/permissionDecision /permissionDecisionReason /modifiedArgs", specific))
}

func (a *Agent) heed(event string, output []byte, fate *Fate) {
	a.T.Helper()
	answer, err := rawjson.Parse(output)
	contract := a.contract(event)
	if a.Name != "cursor" && a.Name != "copilot" {
		contract = append(contract, "/systemMessage")
		fate.Warning += answer.Get("systemMessage").Text()
	}
	if err != nil || !onlyHas(answer, "", contract) {
		a.T.Errorf("%s does not understand this answer to %s: %s", a.Name, event, output)
		return
	}
	verdict, replaced := answer.At(contract[0]).Text(), answer.At(contract[2])
	fate.Reason += answer.At(contract[1]).Text()
	fate.Replaced = cmp.Or(replaced.Text(), replaced.String(), fate.Replaced)
	canAsk := a.Name != "codex" && a.Name != "gemini-cli" && (a.Name != "cursor" || strings.HasSuffix(event, "Execution"))
	needsAllow := a.Name == "codex" && event == "PreToolUse" || a.Name == "cursor" && event == "preToolUse"
	switch {
	case verdict == "deny" || verdict == "block":
		fate.Verdict = "deny"
	case verdict == "ask" && canAsk:
		if fate.Prompts++; fate.Verdict == "run" {
			fate.Verdict = "ask"
		}
	case verdict == "ask", needsAllow && replaced.Exists() != (verdict == "allow"):
		a.T.Errorf("%s cannot honour this answer to %s: %s", a.Name, event, output)
	case verdict == "allow" && !needsAllow:
		fate.Granted = true
	}
}

func onlyHas(v rawjson.Value, pointer string, allowed []string) bool {
	for name, value := range v.Members() {
		at := pointer + "/" + name.Text()
		if !slices.Contains(allowed, at) && (name.Text() != "hookSpecificOutput" || !onlyHas(value, at, allowed)) {
			return false
		}
	}
	return v.Kind() == rawjson.Object
}

// InstallAgents gives the machine the five harnesses' folders, and runs `toolgate init`.
func (m *Machine) InstallAgents() {
	m.T.Helper()
	for _, folder := range []string{".claude", ".codex", ".gemini", ".cursor", ".copilot"} {
		m.Write(folder+"/history", "")
	}
	m.Must("init", "--yes")
}
