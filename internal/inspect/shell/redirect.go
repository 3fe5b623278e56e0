package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A sink is a file that a statement's output is redirected to.
type sink struct {
	target         value
	stdout, append bool
	// reader is the command behind >(...).
	reader *syntax.ProcSubst
}

// redirected follows a statement with its redirections.
func (a *analysis) redirected(s *syntax.Stmt, stdin value) value {
	if len(s.Redirs) == 0 {
		return a.compound(s, stdin)
	}
	c := &command{analysis: a, from: a.quote(s), stdin: stdin}
	first := len(a.actions)
	var sinks []sink
	for _, r := range s.Redirs {
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			c.stdin = a.hereDocument(r)
		case syntax.WordHdoc:
			c.stdin = a.concat(a.word(r.Word), literal("\n"))
		case syntax.RdrIn, syntax.RdrInOut:
			c.stdin = c.read(a.word(r.Word))
			if r.Op == syntax.RdrInOut {
				sinks = append(sinks, sink{target: a.word(r.Word), append: true, stdout: r.N != nil && r.N.Value == "1"})
			}
		case syntax.DplIn:
			a.word(r.Word)
		default:
			sinks = append(sinks, a.sinkOf(r))
		}
	}
	out := a.compound(s, c.stdin)
	if len(a.actions) > first {
		c.name = a.actions[len(a.actions)-1].Program
	}
	printed := out
	for _, to := range sinks {
		content := unknownValue()
		if to.stdout {
			content, printed = out, value{}
		}
		if to.stdout && !to.append && (s.Cmd == nil || c.name == ":") && out.text == "" {
			c.delete(to.target, false) // emptying a file is all that the statement does
		}
		if to.reader != nil {
			a.show(a.subshell(func() value { return a.statements(to.reader.Stmts, content) }))
		} else {
			c.store(to.target, content, to.append)
		}
	}
	a.noteRelayedShell(first)
	return printed
}

func (a *analysis) sinkOf(r *syntax.Redirect) sink {
	to := sink{stdout: r.N == nil || r.N.Value == "1", append: strings.Contains(r.Op.String(), ">>")}
	if reader, ok := r.Word.Parts[0].(*syntax.ProcSubst); ok && reader.Op == syntax.CmdOut {
		to.reader = reader
		return to
	}
	to.target = a.word(r.Word)
	if r.Op == syntax.DplOut && strings.Trim(to.target.text, "0123456789-") == "" {
		to.target = literal("/dev/stderr")
	}
	return to
}

func (a *analysis) hereDocument(r *syntax.Redirect) (body value) {
	if r.Hdoc == nil {
		return body
	}
	delimiter := r.Word.Lit()
	verbatim := delimiter == "" || strings.Contains(delimiter, `\`)
	parts := make([]value, len(r.Hdoc.Parts))
	for i, part := range r.Hdoc.Parts {
		text, ok := part.(*syntax.Lit)
		switch {
		case !ok:
			parts[i] = a.part(part, true)
		case verbatim:
			parts[i] = a.written(text.Value)
		default:
			parts[i] = a.written(unescape(text.Value, "$`\\"))
		}
	}
	body = a.join(parts, "")
	if r.Op == syntax.DashHdoc {
		var trimmed strings.Builder
		for line := range strings.Lines(body.text) {
			trimmed.WriteString(strings.TrimLeft(line, "\t"))
		}
		body.text = trimmed.String()
	}
	return body
}
