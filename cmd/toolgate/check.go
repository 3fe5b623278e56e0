package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/toolgate/toolgate/call"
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
	out          *bufio.Writer
	strictest    call.Verdict
	badInput     bool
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
			if c.Pipeline, err = a.openDry(); err != nil {
				return err
			}
			defer c.Close()
			c.cwd, _ = os.Getwd() // without one, relative paths are unresolved
			c.json, c.out = a.json, bufio.NewWriterSize(os.Stdout, 64<<10)
			if given {
				err = c.checkCommand(cmd.Context(), command, dialect)
			} else {
				err = c.checkFile(cmd.Context(), args)
			}
			if err := errors.Join(err, c.out.Flush()); err != nil {
				return err
			}
			return c.status()
		},
	}
	cmd.Flags().StringVarP(&command, "command", "c", "", "check this shell `command`")
	cmd.Flags().StringVar(&dialect, "dialect", "", "the `language` of -c: posix (default), powershell or cmd")
	cmd.Flags().StringVar(&c.harness, "harness", "", "read the hook payloads of the harness with this `name`")
	return cmd
}

func (c *checker) status() error {
	switch {
	case c.badInput:
		return exitBadInput
	case c.strictest == call.Deny:
		return exitFailed
	case c.strictest == call.Ask:
		return exitNeedsHuman
	}
	return nil
}

func (c *checker) checkCommand(ctx context.Context, command, dialect string) error {
	line := fmt.Appendf(nil, `{"tool_kind":"shell","tool":"Bash","dialect":%s,"harness":%s,"arguments":{"command":%s}}`,
		rawjson.AppendQuote(nil, dialect), rawjson.AppendQuote(nil, c.harness), rawjson.AppendQuote(nil, command))
	c.harness = ""
	sent, err := c.read(line)
	if err != nil {
		return err
	}
	return c.decide(ctx, sent)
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
	flush := func() { _ = c.out.Flush() } // the writer keeps its error for the last flush
	for line := range rehearsal.Lines(textfile.NewReader(input), flush) {
		var sent *call.Call
		if line.Err == nil {
			sent, line.Err = c.read(line.Data)
		}
		if line.Err != nil {
			err = c.refuse(line)
		} else {
			err = c.decide(ctx, sent)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// read returns no call for a hook's event that is not about a tool.
func (c *checker) read(data []byte) (*call.Call, error) {
	if c.harness != "" {
		event, err := harness.Parse(data, harness.Options{Harness: c.harness})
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
func (c *checker) refuse(line rehearsal.Line) error {
	c.badInput = true
	message := fmt.Sprintf("line %d: %s", line.Number, c.Masker.Text(line.Err.Error()))
	if err := c.out.Flush(); err != nil {
		return err
	}
	notify(message)
	if !c.json {
		return nil
	}
	quoted := rawjson.AppendQuote(nil, message)
	_, err := fmt.Fprintf(c.out, `{"decision":"deny","error":%s,"reason":%[1]s,"rules":[],"actions":[]}`+"\n", quoted)
	return err
}

func (c *checker) decide(ctx context.Context, sent *call.Call) error {
	if sent == nil {
		text := "allow  an event that is not about a tool\n"
		if c.json {
			text = `{"decision":"allow","rules":[],"actions":[]}` + "\n"
		}
		_, err := c.out.WriteString(text)
		return err
	}
	d := c.Decide(ctx, sent)
	c.strictest = call.Stricter(c.strictest, d.Verdict)
	if !c.json {
		c.explain(sent, d)
		return nil
	}
	if err := json.MarshalWrite(c.out, d, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	return c.out.WriteByte('\n')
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

func (c *checker) explain(sent *call.Call, d *call.Decision) {
	safe := func(text string) string { return terminal.Line(terminal.Cut(c.Masker.Text(text), 300)) }
	row := func(label, format string, args ...any) {
		fmt.Fprintf(c.out, "  %s %s\n", terminal.Dim.On(fmt.Sprintf("%-8s", label)), safe(fmt.Sprintf(format, args...)))
	}
	title := call.FullName(sent.Server, sent.Tool+sent.Operation)
	if command := sent.Arguments.Get("command").Text(); d.Kind == call.Shell {
		title = cmp.Or(sent.Command, command)
	}
	fmt.Fprintf(c.out, "%s  %s: %s\n", verdictStyle(d.Verdict).On(string(d.Verdict)), d.Kind, safe(title))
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
}
