// Package demo narrates a run of the real proxy and commands against an example server,
// in a temporary folder. Each step checks that what it tells is what happened.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/rawjson"
)

const policy = `version: 1
rules:
  - id: short-lists
    match: {tool: list_files}
    when: has(args.limit) && args.limit > 2
    decision: modify
    set: {limit: 2}
  - id: deletes-need-a-human
    match: {capability: filesystem.delete}
    decision: ask
    reason: A person decides what is deleted.
`

// A show stops at its first error: every later step then does nothing.
type show struct {
	ctx        context.Context
	out        io.Writer
	self, home string
	agent      *agent
	step       int
	err        error
}

// Run performs the demo, with the toolgate binary at self.
func Run(ctx context.Context, self string, out io.Writer) error {
	temp, err := os.MkdirTemp("", "toolgate-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	s := &show{ctx: ctx, out: out, self: self}
	if s.home, err = filepath.EvalSymlinks(temp); err != nil {
		return err
	}
	for name, text := range map[string]string{
		"project/notes.txt": "Ship on Friday.", "project/plan.txt": "Test first.", "project/todo.txt": "Write the manual.",
		".ssh/id_rsa": "a stand-in for a private key", "state/policy.yaml": policy,
	} {
		path := filepath.Join(s.home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return err
		}
	}
	s.perform()
	return s.err
}

func (s *show) perform() {
	fmt.Fprintln(s.out, "An agent talks to a file server through `toolgate run`, in a temporary home folder.")
	s.connect()
	defer s.disconnect()

	s.title("Ordinary work passes, and its result says where it came from")
	stamp := s.call("read_file", `{"path":"notes.txt"}`, true).Get("_meta", call.StampKey)
	s.say("stamp", "from %s; qualifier %s; ledger entry %s",
		stamp.Get("_tags", "attribution").Text(), stamp.Get("_toulmin", "qualifier").Text(), stamp.Get("entry").Text())

	s.title("A credential read is denied, and never reaches the server")
	s.call("read_file", `{"path":"~/.ssh/id_rsa"}`, false)

	s.title("A rule rewrites an argument, and the new value names its author")
	overrides := s.call("list_files", `{"limit":500}`, true).Get("_meta", call.StampKey, "overrides")
	s.expect(overrides.Get("limit").Exists(), "the limit was not rewritten")
	s.say("stamp", "overrides %s", overrides)

	s.title("A delete waits for a person, runs once approved, and can be undone")
	s.call("delete_file", `{"path":"plan.txt"}`, false)
	queue, _ := rawjson.Parse([]byte(s.run("approvals", "list", "--json"))) // without an id, approving fails
	s.person("approvals", "approve", queue.Index(0).Get("id").Text())
	s.person("undo", s.call("delete_file", `{"path":"plan.txt"}`, true).Get("_meta", call.StampKey, "entry").Text())

	s.title("The server changes a tool's description, and that tool alone is stopped")
	s.disconnect()
	s.connect("--updated")
	s.call("list_files", `{}`, false)
	s.person("tools", "diff")
	s.call("read_file", `{"path":"plan.txt"}`, true)

	s.title("All of it is in the ledger, which verifies")
	s.disconnect()
	s.person("ledger", "verify")
	if s.err == nil {
		fmt.Fprintln(s.out, "\nNext: `toolgate init` guards the coding agents on this machine.")
	}
}

func (s *show) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, s.self, args...)
	cmd.Dir = filepath.Join(s.home, "project")
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "TOOLGATE_") })
	cmd.Env = append(cmd.Env, "HOME="+s.home, "USERPROFILE="+s.home, "TOOLGATE_HOME="+filepath.Join(s.home, "state"))
	return cmd
}

func (s *show) connect(serverFlags ...string) {
	if s.err == nil {
		s.agent, s.err = startAgent(s.command(append([]string{"run", "--name", "example", "--", s.self, "demo", "server"}, serverFlags...)...))
	}
}

func (s *show) disconnect() {
	if s.agent != nil {
		s.err, s.agent = errors.Join(s.err, s.agent.stop()), nil
	}
}

func (s *show) title(text string) {
	if s.step++; s.err == nil {
		fmt.Fprintf(s.out, "\n%s\n", terminal.Bold.On(fmt.Sprintf("%d. %s", s.step, text)))
	}
}

func (s *show) say(who, format string, args ...any) {
	text := strings.ReplaceAll(fmt.Sprintf(format, args...), s.home, "~")
	for line := range strings.Lines(terminal.Text(strings.TrimSpace(text))) {
		if s.err == nil {
			fmt.Fprintf(s.out, "   %s %s\n", terminal.Dim.On(fmt.Sprintf("%-8s", who)), strings.TrimSuffix(line, "\n"))
		}
		who = ""
	}
}

func (s *show) expect(happened bool, otherwise string) {
	if s.err == nil && !happened {
		s.err = errors.New("the demo did not go as it should: " + otherwise)
	}
}

// call makes a call as the agent, and shows the answer.
func (s *show) call(tool, arguments string, runs bool) (result rawjson.Value) {
	if s.err != nil {
		return result
	}
	s.say("agent", "%s %s", tool, arguments)
	result, s.err = s.agent.request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
	who, ran := "server", !result.Get("isError").IsTrue()
	if !ran {
		who = "toolgate"
	}
	s.say(who, "%s", result.Get("content").Index(0).Get("text").Text())
	s.expect(ran == runs, fmt.Sprintf("%s ran: %t", tool, ran))
	return result
}

// person runs a command as the user, and shows it.
func (s *show) person(args ...string) {
	s.say("you", "$ toolgate %s", strings.Join(args, " "))
	s.say("", "%s", s.run(args...))
}

func (s *show) run(args ...string) string {
	if s.err != nil {
		return ""
	}
	out, err := s.command(args...).CombinedOutput()
	if err != nil {
		s.err = fmt.Errorf("toolgate %s: %w: %s", strings.Join(args, " "), err, out)
	}
	return string(out)
}
