package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/adapter/hook"
	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/rehearsal"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/rawjson"
)

func init() { commands["check"] = newCheckCommand }

type checker struct {
	*pipeline.Pipeline

	json         bool
	harness, cwd string
	notes        hook.Notes
	// status is the exit status so far.
	status exitStatus
}

// A checked is the answer to one line.
type checked struct {
	text    []byte
	verdict call.Verdict
	problem string
}

func newCheckCommand(a *app) *cobra.Command {
	var c checker
	var command, dialect string
	cmd := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Decide calls and explain why, running and recording nothing",
		Long: "Decide calls and explain why, running and recording nothing.\n\n" +
			"FILE, or standard input, holds one call a line as JSON. The exit status is 2 if a line\n" +
			"cannot be read, else 1 if a call is denied, else 3 if one needs a human.",
		Example: `  toolgate check -c 'git push --force'
  echo '{"tool_kind":"mcp","server":"fs","tool":"read_file","arguments":{"path":"~/.ssh/id_rsa"}}' | toolgate check
  toolgate check --json --harness claude-code events.jsonl`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			given := cmd.Flags().Changed("command")
			if given && len(args) > 0 {
				return errors.New("give either a file or -c, and put quotes around the command")
			}
			if c.harness != "" {
				if _, err := harness.Named(c.harness); err != nil {
					return err
				}
			}
			a.strict = true
			if c.Pipeline, err = a.openDry(); err != nil {
				return err
			}
			defer c.Close()
			c.notes = hook.NotesOf(a.invocation())
			c.cwd, _ = os.Getwd() // without one, relative paths are unresolved
			if c.json = a.json; given {
				err = c.checkCommand(cmd.Context(), command, dialect)
			} else {
				err = c.checkFile(cmd.Context(), args)
			}
			if err == nil && c.status != 0 {
				return c.status
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&command, "command", "c", "", "check this shell `command`")
	cmd.Flags().StringVar(&dialect, "dialect", "", "the `language` of -c: posix (default), powershell or cmd")
	cmd.Flags().StringVar(&c.harness, "harness", "", "read the hook payloads of the harness with this `name`")
	return cmd
}

func (c *checker) checkCommand(ctx context.Context, command, dialect string) error {
	line := fmt.Appendf(nil, `{"tool_kind":"shell","tool":"Bash","dialect":%s,"harness":%s,"arguments":{"command":%s}}`,
		rawjson.AppendQuote(nil, dialect), rawjson.AppendQuote(nil, c.harness), rawjson.AppendQuote(nil, command))
	c.harness = ""
	sent, err := c.read(line)
	if err != nil {
		return err
	}
	return c.print(c.decide(ctx, sent))
}

func (c *checker) checkFile(ctx context.Context, args []string) (err error) {
	input := os.Stdin
	if len(args) > 0 && args[0] != "-" {
		if input, err = os.Open(args[0]); err != nil {
			return err
		}
		defer input.Close()
	} else if len(args) == 0 && term.IsTerminal(int(input.Fd())) {
		return errors.New("nothing to check: name a file, pipe calls in, or use -c 'COMMAND'")
	}
	debug.SetGCPercent(400) // little stays live, so by default the collector would run all the time
	m, done := newMeter(), uint64(0)
	m.on = m.on && !term.IsTerminal(int(os.Stdout.Fd())) // there the answers show the progress
	defer m.clear()
	for answers := range rehearsal.EachLine(textfile.NewReader(input), func(line rehearsal.Line) checked { return c.checkLine(ctx, line) }) {
		if slices.ContainsFunc(answers, func(answer checked) bool { return answer.problem != "" }) {
			m.clear()
		}
		if err := c.print(answers...); err != nil {
			return err
		}
		done += uint64(len(answers))
		m.show("checking", done, 0)
	}
	return nil
}

func (c *checker) print(answers ...checked) error {
	var out []byte
	for _, answer := range answers {
		out = append(out, answer.text...)
		switch {
		case answer.problem != "":
			notify(answer.problem)
			c.status = exitBadInput
		case answer.verdict == call.Deny && c.status != exitBadInput:
			c.status = exitFailed
		case answer.verdict == call.Ask && c.status == 0:
			c.status = exitNeedsHuman
		}
	}
	_, err := os.Stdout.Write(out)
	return err
}

func (c *checker) checkLine(ctx context.Context, line rehearsal.Line) checked {
	var sent *call.Call
	if line.Err == nil {
		sent, line.Err = c.read(line.Data)
	}
	switch {
	case line.Err != nil:
		return c.refuse(fmt.Errorf("line %d: %w", line.Number, line.Err))
	case sent != nil:
		return c.decide(ctx, sent)
	case c.json:
		return checked{text: []byte(`{"decision":"allow","rules":[],"actions":[]}` + "\n")}
	}
	return checked{text: []byte("allow  an event that is not about a tool\n")}
}

// read returns no call for a hook's event that is not about a tool.
func (c *checker) read(data []byte) (*call.Call, error) {
	if c.harness != "" {
		event, err := hook.Parse(data, harness.Options{Harness: c.harness}, c.notes)
		if err != nil {
			return nil, err
		}
		return event.Call, nil
	}
	described, err := rawjson.Parse(data)
	if err != nil {
		return nil, err
	}
	return rehearsal.ReadCall(described, c.cwd)
}

// refuse gives a bad line a denial, so that a script that reads only the decision is still safe.
func (c *checker) refuse(err error) checked {
	answer := checked{problem: c.Masker.Text(err.Error())}
	if c.json {
		answer.text = fmt.Appendf(nil, `{"decision":"deny","error":%s,"reason":%[1]s,"rules":[],"actions":[]}`+"\n", rawjson.AppendQuote(nil, answer.problem))
	}
	return answer
}

func (c *checker) decide(ctx context.Context, sent *call.Call) checked {
	d := c.Decide(ctx, sent)
	if !c.json {
		return checked{text: c.explain(sent, d), verdict: d.Verdict}
	}
	text, err := json.Marshal(d, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return c.refuse(err)
	}
	return checked{text: append(text, '\n'), verdict: d.Verdict}
}

func verdictStyle(v call.Verdict) terminal.Style {
	switch v {
	case call.Deny:
		return terminal.Red
	case call.Allow:
		return terminal.Green
	}
	return terminal.Yellow
}

func (c *checker) explain(sent *call.Call, d *call.Decision) (out []byte) {
	safe := func(text string) string { return terminal.Line(terminal.Cut(c.Masker.Text(text), 600)) }
	row := func(label, format string, args ...any) {
		out = fmt.Appendf(out, "  %s %s\n", terminal.Dim.On(fmt.Sprintf("%-8s", label)), safe(fmt.Sprintf(format, args...)))
	}
	title := call.FullName(sent.Server, strings.TrimSpace(sent.Tool+" "+sent.Operation))
	if command := sent.Arguments.Get("command").Text(); d.Kind == call.Shell {
		title = cmp.Or(sent.Command, command)
	}
	out = fmt.Appendf(out, "%s  %s: %s\n", verdictStyle(d.Verdict).On(string(d.Verdict)), d.Kind, safe(title))
	for _, action := range d.Actions {
		if len(action.Traits) > 0 {
			row("action", "%s %s  %v", action.Capability, action.Resource, action.Traits)
		} else {
			row("action", "%s %s", action.Capability, action.Resource)
		}
	}
	for _, f := range d.Findings {
		row("finding", "%s:%s at %s %s", f.Kind, f.Name, cmp.Or(f.Pointer, "/"), f.Detail)
	}
	for _, r := range d.Rulings {
		from := string(r.Authority) + " policy"
		if r.Authority == call.Integrity {
			from = "integrity check"
		} else if r.Observed {
			from += ", observed only"
		}
		row("rule", "%s: %s (%s)", r.Rule, r.Verdict, from)
		for _, text := range []string{r.Reason, r.Advice} {
			if text != "" {
				row("", "%s", text)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.Overrides)) {
		row("set", "%s = %s (%s)", name, d.Overrides[name].Value, d.Overrides[name].Layer)
	}
	if d.Model != nil {
		row("model", "%s, confidence %.2f", d.Model.Model, d.Model.Confidence)
	}
	if d.Budget.Milliseconds > 0 {
		row("budget", "%s", d.Budget.Time())
	}
	if d.Budget.Bytes > 0 {
		row("budget", "%d bytes", d.Budget.Bytes)
	}
	return out
}
