package shell

import (
	"errors"
	"runtime"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/toolgate/toolgate/call"
)

var bashParsers = sync.Pool{New: func() any { return syntax.NewParser() }}

// shallowReader feeds the parser, and stops it when it has recursed too far: the parser has no
// limit of its own, and an overflowed stack cannot be recovered from.
type shallowReader struct{ strings.Reader }

func (r *shallowReader) Read(p []byte) (int, error) {
	const maxFrames = 4000
	var frame [1]uintptr
	if r.Len() > 0 && int64(r.Len()) < r.Size() && runtime.Callers(maxFrames, frame[:]) > 0 {
		return 0, errors.New("nested too deeply")
	}
	return r.Reader.Read(p)
}

// parse returns the statements of a script, or those before its first error.
func parse(parser *syntax.Parser, text string) (statements []*syntax.Stmt, ok bool) {
	reader := &shallowReader{}
	reader.Reset(text)
	tree, err := parser.Parse(reader, "")
	if tree != nil {
		statements = tree.Stmts
	}
	return statements, err == nil
}

// posix follows the current source as Bash, or as Zsh, which is the shell of agents on macOS.
func (a *analysis) posix(stdin value) value {
	text := a.source.text
	parser := bashParsers.Get().(*syntax.Parser)
	statements, ok := parse(parser, text)
	bashParsers.Put(parser)
	if !ok {
		if inZsh, ok := parse(syntax.NewParser(syntax.Variant(syntax.LangZsh)), text); ok {
			statements = inZsh
		} else {
			a.unreadable(text)
		}
	}
	return a.statements(statements, stdin)
}

func (a *analysis) statements(list []*syntax.Stmt, stdin value) (out value) {
	for _, s := range list {
		out = a.then(out, a.statement(s, stdin))
	}
	return out
}

// statement follows a statement once for each value that its variables may have.
func (a *analysis) statement(s *syntax.Stmt, stdin value) (out value) {
	if s == nil {
		return out
	}
	outerChoice, outerChoices := a.choice, a.choices
	for a.choice, a.choices = 0, 1; a.choice < a.choices && a.step(); a.choice++ {
		if s.Background {
			out = a.then(out, a.subshell(func() value { return a.redirected(s, stdin) }))
		} else {
			out = a.then(out, a.redirected(s, stdin))
		}
	}
	a.choice, a.choices = outerChoice, outerChoices
	return out
}

// quote returns the source of a statement, without any here-document.
func (a *analysis) quote(s *syntax.Stmt) string {
	var end uint
	if s.Cmd != nil {
		end = s.Cmd.End().Offset()
	}
	if n := len(s.Redirs); n > 0 && s.Redirs[n-1].Word != nil {
		end = max(end, s.Redirs[n-1].Word.End().Offset())
	}
	end = min(end, uint(len(a.source.text)))
	return excerpt(a.source.text[min(s.Pos().Offset(), end):end])
}

func (a *analysis) compound(s *syntax.Stmt, stdin value) value {
	switch node := s.Cmd.(type) {
	case nil:
		return stdin // as in $(<file)
	case *syntax.CallExpr:
		return a.simple(node, a.quote(s), stdin)
	case *syntax.BinaryCmd:
		return a.binary(node, stdin)
	case *syntax.Block:
		return a.statements(node.Stmts, stdin)
	case *syntax.Subshell:
		return a.subshell(func() value { return a.statements(node.Stmts, stdin) })
	case *syntax.IfClause:
		var out value
		for ; node != nil; node = node.Else {
			unmoved := a.unmoved
			out = a.then(out, a.statements(node.Cond, stdin))
			a.unmoved = unmoved
			out = a.then(out, a.branchOf(node.Then, stdin))
		}
		return out
	case *syntax.WhileClause:
		return a.then(a.statements(node.Cond, stdin), a.branchOf(node.Do, stdin))
	case *syntax.ForClause:
		return a.loop(node, stdin)
	case *syntax.CaseClause:
		a.word(node.Word)
		var out value
		for _, item := range node.Items {
			a.fields(item.Patterns)
			out = a.then(out, a.branchOf(item.Stmts, stdin))
		}
		return out
	case *syntax.FuncDecl:
		return a.define(node, stdin)
	case *syntax.DeclClause:
		return a.declare(node, a.quote(s))
	case *syntax.TimeClause:
		return a.statement(node.Stmt, stdin)
	case *syntax.CoprocClause:
		return a.statement(node.Stmt, stdin)
	default:
		a.substitutionsIn(node)
		return value{}
	}
}

func (a *analysis) binary(node *syntax.BinaryCmd, stdin value) value {
	if node.Op == syntax.Pipe || node.Op == syntax.PipeAll {
		first := len(a.actions)
		piped := a.subshell(func() value { return a.statement(node.X, stdin) })
		out := a.subshell(func() value { return a.statement(node.Y, piped) })
		a.noteRelayedShell(first)
		return out
	}
	before := a.unmoved
	out := a.statement(node.X, stdin)
	failed := a.unmoved
	a.unmoved = before // what follows && or || knows whether a cd worked
	if node.Op == syntax.OrStmt {
		return a.then(out, a.branchOf([]*syntax.Stmt{node.Y}, stdin))
	}
	mark := len(a.bindings)
	out = a.then(out, a.statement(node.Y, stdin))
	a.keepEarlierValues(mark)
	if failed != before {
		a.unmoved = failed
	}
	return out
}

// branchOf follows statements that may or may not run.
func (a *analysis) branchOf(list []*syntax.Stmt, stdin value) value {
	mark, before, stashed := len(a.bindings), a.place, a.stashed
	out := a.statements(list, stdin)
	a.keepEarlierValues(mark)
	if a.stashed != stashed {
		a.stashed = ""
	}
	if a.place != before {
		other := before
		a.otherPlace = &other
	}
	return out
}

func (a *analysis) loop(node *syntax.ForClause, stdin value) (out value) {
	each, ok := node.Loop.(*syntax.WordIter)
	if !ok {
		a.substitutionsIn(node.Loop)
		if start, ok := node.Loop.(*syntax.CStyleLoop).Init.(*syntax.BinaryArithm); ok {
			if counter, ok := start.X.(*syntax.Word); ok {
				a.set(counter.Lit(), literal(anyNumber))
			}
		}
		return a.branchOf(node.Do, stdin)
	}
	items := a.fields(each.Items)
	if !each.InPos.IsValid() {
		items = a.positional()
	}
	if len(items) == 0 {
		items = []value{literal(some)}
	}
	for _, item := range items {
		a.bind(binding{name: each.Name.Value, values: []value{item}})
		out = a.then(out, a.statements(node.Do, stdin))
	}
	return out
}

func (a *analysis) define(node *syntax.FuncDecl, stdin value) value {
	names := node.Names
	if node.Name != nil {
		names = append(names, node.Name)
	}
	if len(names) == 0 { // Zsh runs a function without a name at once
		return a.statement(node.Body, stdin)
	}
	if a.functions == nil {
		a.functions = map[string]*function{}
	}
	for _, name := range names {
		a.functions[name.Value] = &function{body: node.Body, source: a.source}
	}
	return value{}
}

// simple follows one command with its assignments.
func (a *analysis) simple(node *syntax.CallExpr, quoted string, stdin value) value {
	a.piped = stdin
	words := a.fields(node.Args)
	mark := len(a.bindings)
	for _, assignment := range node.Assigns {
		a.assign(assignment, quoted)
	}
	if len(words) == 0 {
		return value{}
	}
	assigned := len(a.bindings)
	out := a.invoke(words, quoted, stdin)
	for i := mark; i < assigned; i++ {
		a.bindings[i].name = "" // they held for that command alone
	}
	return out
}

// invoke runs an alias, a function or a program.
func (a *analysis) invoke(words []value, quoted string, stdin value) value {
	name := words[0].text
	var out value
	if text, ok := a.aliases[name]; ok {
		delete(a.aliases, name)
		out = a.script(a.concat(literal(text+" "), a.quoteAll(words[1:])), call.POSIX, stdin)
		a.aliases[name] = text
	}
	f := a.functions[name]
	if f == nil {
		return a.then(out, a.run(words, quoted, stdin))
	}
	if f.running {
		if forks(f.body) {
			a.actions = append(a.actions, call.Action{Capability: call.ProcessExecute, Resource: name, Traits: []call.Trait{call.Disrupts}, From: excerpt(f.source.text)})
		}
		return a.run(words, quoted, stdin)
	}
	arguments, source := a.arguments, a.source
	a.arguments, a.source, f.running = words, f.source, true
	out = a.then(out, a.nested(func() value { return a.statement(f.body, stdin) }))
	a.arguments, a.source, f.running = arguments, source, false
	// The definition may have been in a branch or a subshell, and then the program itself runs.
	if handlerOf(name) != nil {
		out = a.then(out, a.run(words, quoted, stdin))
	}
	return out
}

// forks reports whether a function that calls itself also starts something in the background.
func forks(body *syntax.Stmt) bool {
	for node := range syntax.Preorder(body) {
		if s, ok := node.(*syntax.Stmt); ok && s.Background {
			return true
		}
	}
	return false
}

// quoteAll returns a command line that has exactly these words.
func (a *analysis) quoteAll(words []value) value {
	quoted := make([]value, len(words))
	for i, w := range words {
		quoted[i] = w.with("'" + strings.ReplaceAll(w.text, "'", `'\''`) + "'")
	}
	return a.join(quoted, " ")
}

// substitutionsIn follows the commands inside a test or a sum.
func (a *analysis) substitutionsIn(node syntax.Node) {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			a.part(n.(syntax.WordPart), true)
			return false
		}
		return a.step()
	})
}

func parses(text string) bool {
	_, ok := parse(syntax.NewParser(), text)
	return ok
}
