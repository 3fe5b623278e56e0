package shell

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"github.com/toolgate/toolgate/call"
)

// A binding gives a variable its value. Later bindings hide earlier ones.
type binding struct {
	name string
	// values are the elements of an array, or else all the values that the variable may have.
	values []value
	array  bool
}

func (a *analysis) lookUp(name string) *binding { return a.lookUpBefore(len(a.bindings), name) }

func (a *analysis) lookUpBefore(end int, name string) *binding {
	a.bytes += end / 4
	for i := end - 1; i >= 0; i-- {
		if a.bindings[i].name == name {
			return &a.bindings[i]
		}
	}
	return nil
}

func (a *analysis) bind(b binding) {
	if a.step() {
		a.bindings = append(a.bindings, b)
	}
}

// set gives a variable a value, or one more possible value if the statement is being followed again.
func (a *analysis) set(name string, v value) {
	values := []value{v}
	if b := a.lookUp(name); b != nil && a.choice > 0 {
		values = union(b.values, values)
	}
	a.bind(binding{name: name, values: values})
}

// keepEarlierValues says that the assignments since mark may not have happened.
func (a *analysis) keepEarlierValues(mark int) {
	for i := mark; i < len(a.bindings) && !a.exhausted(); i++ {
		b := &a.bindings[i]
		if earlier := a.lookUpBefore(i, b.name); earlier != nil && b.name != "" && !b.array {
			b.values = union(b.values, earlier.values)
		}
	}
}

func union(values, more []value) []value {
	const most = 16
	for _, v := range more {
		if slices.ContainsFunc(values, func(w value) bool { return w.text == v.text && slices.Equal(w.origins, v.origins) }) {
			continue
		}
		if len(values) >= most {
			return append(slices.Clip(values[:most]), unknownValue())
		}
		values = append(slices.Clip(values), v)
	}
	return values
}

func (a *analysis) assign(node *syntax.Assign, quoted string) {
	if node.Name == nil {
		return
	}
	name := node.Name.Value
	a.noteOverride(name, quoted)
	if node.Array == nil && node.Index == nil {
		v := a.word(node.Value)
		if node.Append {
			v = a.concat(a.variable(name), v)
		}
		a.set(name, v)
		a.noteCommandVariable(name, v)
		return
	}
	var elements []value
	if b := a.lookUp(name); b != nil && (node.Append || node.Index != nil) {
		elements = slices.Clone(b.values)
	}
	if node.Array == nil {
		a.substitutionsIn(node.Index)
		elements = append(elements, a.word(node.Value))
	} else {
		for _, element := range node.Array.Elems {
			if element.Value != nil {
				elements = append(elements, a.fields([]*syntax.Word{element.Value})...)
			}
		}
	}
	a.bytes += 64 * len(elements)
	a.bind(binding{name: name, values: elements, array: true})
}

// assignText follows NAME=value given as an argument, and reports whether it was one.
func (c *command) assignText(v value) bool {
	name, text, ok := strings.Cut(v.text, "=")
	if ok = ok && syntax.ValidName(name); ok {
		c.noteOverride(name, c.from)
		c.set(name, v.with(text))
		c.noteCommandVariable(name, v.with(text))
	}
	return ok
}

// declare follows export, local, declare and their like.
func (a *analysis) declare(node *syntax.DeclClause, quoted string) value {
	c := &command{analysis: a, name: node.Variant.Value, from: quoted}
	assigned := false
	for _, arg := range node.Args {
		switch {
		case !arg.Naked:
			a.assign(arg, quoted)
			assigned = true
		case arg.Name != nil:
			c.args = append(c.args, literal(arg.Name.Value))
		default:
			before := len(c.args)
			c.args = append(c.args, a.fields([]*syntax.Word{arg.Value})...)
			assigned = assigned || len(c.args) == before
		}
	}
	if assigned && len(c.args) == 0 {
		return value{}
	}
	if assigned {
		c.args = append(c.args, literal("_"))
	}
	return c.export()
}

func (a *analysis) positional() []value {
	if len(a.arguments) == 0 {
		return []value{unknownValue()}
	}
	return a.arguments[1:]
}

// elements returns the values of "$@" or "${name[@]}".
func (a *analysis) elements(part syntax.WordPart) ([]value, bool) {
	p, ok := part.(*syntax.ParamExp)
	if !ok || p.Param == nil || p.Length || p.Excl || p.Exp != nil || p.Repl != nil || p.Slice != nil {
		return nil, false
	}
	if p.Param.Value == "@" {
		return a.positional(), true
	}
	if index, ok := p.Index.(*syntax.Word); ok && index.Lit() == "@" {
		if b := a.lookUp(p.Param.Value); b != nil {
			return b.values, true
		}
	}
	return nil, false
}

// variable returns a variable's value in the current round.
func (a *analysis) variable(name string) value {
	if b := a.lookUp(name); b != nil {
		if len(b.values) == 0 {
			return value{}
		}
		if b.array {
			return b.values[0]
		}
		a.choices = max(a.choices, len(b.values))
		return b.values[a.choice%len(b.values)]
	}
	if name == "@" || name == "*" {
		return a.join(a.positional(), " ")
	}
	if name != "" && '0' <= name[0] && name[0] <= '9' && a.arguments != nil {
		if n, err := strconv.Atoi(name); err == nil && n < len(a.arguments) {
			return a.arguments[n]
		}
		return value{}
	}
	return a.inherited(name)
}

// inherited returns a variable that the command did not set.
func (a *analysis) inherited(name string) value {
	switch name {
	case "PWD", "CD":
		return a.here().directory()
	case "OLDPWD":
		if a.previous != nil {
			return a.previous.directory()
		}
	case "HOME", "USERPROFILE", "HOMEPATH", "APPDATA", "LOCALAPPDATA", "SYSTEMROOT", "WINDIR", "SYSTEMDRIVE", "PROGRAMDATA", "PROGRAMFILES",
		"PROFILE", "TMPDIR", "TEMP", "TMP", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME":
		return literal(a.place.resolver.Abs("$" + name))
	case "TOOLGATE_HOME", "TOOLGATE_POLICY":
		return literal(unknown + "/" + guardedName)
	case "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CURSOR_PROJECT_DIR", "GITHUB_WORKSPACE":
		return a.workspace()
	case "RUNNER_TEMP":
		return literal("/tmp/runner")
	case "USER", "LOGNAME", "USERNAME":
		if home := a.place.resolver.Home(); home != "" {
			return literal(lastName(home))
		}
	case "IFS":
		return literal(" \t\n")
	case "HOMEDRIVE":
		return value{}
	case "$", "!", "?", "#", "RANDOM", "UID", "PPID", "BASHPID", "SECONDS", "EPOCHSECONDS", "LINENO":
		return literal(anyNumber)
	case "BASH_SOURCE":
		return a.variable("0")
	case "COMSPEC":
		return literal("cmd")
	case "SHELL", "BASH":
		return literal("/bin/bash")
	case "EDITOR", "VISUAL", "PAGER", "BROWSER", "CC", "CXX", "MAKE", "GO", "PYTHON", "PIP", "NODE", "NPM", "CARGO", "JAVA", "GIT", "DOCKER":
		return literal(unknown + "/" + strings.ToLower(name))
	}
	if program, kind, _ := strings.Cut(name, "_"); among(kind, "BIN EXE EXECUTABLE BINARY") {
		return literal(unknown + "/" + strings.ToLower(program))
	}
	if namesSecret(name) {
		return a.credential("$"+name, excerpt(a.source.text))
	}
	return unknownValue()
}

func (a *analysis) workspace() value {
	if root := a.place.resolver.Workspace(); root != "" {
		return literal(root)
	}
	return unknownValue()
}

// parameter expands $name and ${name...}.
func (a *analysis) parameter(p *syntax.ParamExp) value {
	if p.Param == nil || p.Flags != nil || len(p.Modifiers) > 0 {
		if p.NestedParam != nil {
			return a.part(p.NestedParam, true).scrambled()
		}
		return unknownValue()
	}
	v := a.indexed(p)
	switch {
	case p.Length:
		return literal(anyNumber)
	case p.Excl && v.known():
		return a.variable(v.text)
	case p.Excl:
		return unknownValue()
	case p.Slice != nil:
		return a.slice(v, p.Slice)
	case p.Repl != nil:
		return a.replace(v, p.Repl)
	case p.Exp != nil:
		return a.operate(p.Param.Value, v, p.Exp)
	}
	return v
}

func (a *analysis) indexed(p *syntax.ParamExp) value {
	if p.Index == nil {
		return a.variable(p.Param.Value)
	}
	a.substitutionsIn(p.Index)
	b := a.lookUp(p.Param.Value)
	if b == nil || len(b.values) == 0 {
		return a.variable(p.Param.Value)
	}
	if index, ok := p.Index.(*syntax.Word); ok && among(index.Lit(), "@ *") {
		return a.join(b.values, " ")
	}
	if n, ok := number(p.Index); ok && n >= 0 && n < len(b.values) {
		return b.values[n]
	}
	a.choices = max(a.choices, len(b.values))
	return b.values[a.choice%len(b.values)]
}

func number(expression syntax.ArithmExpr) (int, bool) {
	w, ok := expression.(*syntax.Word)
	if !ok {
		return 0, false
	}
	n, err := strconv.Atoi(w.Lit())
	return n, err == nil
}

func (a *analysis) slice(v value, s *syntax.Slice) value {
	for _, bound := range [...]syntax.ArithmExpr{s.Offset, s.Length} {
		if bound != nil {
			a.substitutionsIn(bound)
		}
	}
	offset, hasOffset := number(s.Offset)
	length, hasLength := number(s.Length)
	switch {
	case v.known() && hasOffset && offset >= 0 && length >= 0 && (hasLength || s.Length == nil):
		text := v.text[min(offset, len(v.text)):]
		if hasLength {
			text = text[:min(length, len(text))]
		}
		return v.with(text)
	case hasLength && offset == 0 && 0 <= length && length <= harmlessPrefix:
		return v.consumed()
	}
	return v.scrambled()
}

func (a *analysis) replace(v value, r *syntax.Replace) value {
	glob, with := a.word(r.Orig), a.word(r.With)
	if !v.known() || !glob.known() || glob.text == "" || strings.ContainsAny(glob.text, "*?[#%") {
		return a.concat(v, with).scrambled()
	}
	if r.All {
		return a.replaceAll(v, glob.text, with)
	}
	return a.concat(v, with).with(strings.Replace(v.text, glob.text, with.text, 1))
}

func (a *analysis) replaceAll(v value, old string, with value) value {
	count := strings.Count(v.text, old)
	if count == 0 {
		return v
	}
	if a.bytes += len(v.text) + count*len(with.text); a.exhausted() {
		return unknownValue()
	}
	return a.concat(v, with.with("")).with(strings.ReplaceAll(v.text, old, with.text))
}

func (a *analysis) operate(name string, v value, e *syntax.Expansion) value {
	operand := a.word(e.Word)
	switch e.Op {
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		return operand
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if v.text == "" || v.text == unknown && a.lookUp(name) == nil {
			// The default is what the author expects, and what a fresh shell gives.
			v = a.concat(operand, v.with(""))
			if e.Op == syntax.AssignUnset || e.Op == syntax.AssignUnsetOrNull {
				a.set(name, v)
			}
		}
		return v
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return v
	case syntax.UpperAll:
		return v.with(strings.ToUpper(v.text))
	case syntax.LowerAll, syntax.LowerFirst:
		return v.with(strings.ToLower(v.text))
	case syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		return a.trim(v, operand, e.Op)
	}
	return v.scrambled()
}

func (a *analysis) trim(v, glob value, op syntax.ParExpOperator) value {
	const longest = 512
	if !v.known() || !glob.known() || len(v.text)+len(glob.text) > longest {
		return v.scrambled()
	}
	a.bytes += len(v.text) * longest
	expression, err := pattern.Regexp(glob.text, pattern.EntireString)
	if err != nil {
		return v.scrambled()
	}
	matcher, err := regexp.Compile(expression)
	if err != nil {
		return v.scrambled()
	}
	for n := range len(v.text) + 1 {
		if op == syntax.RemLargePrefix || op == syntax.RemSmallSuffix {
			n = len(v.text) - n
		}
		removed, kept := v.text[:n], v.text[n:]
		if op == syntax.RemSmallSuffix || op == syntax.RemLargeSuffix {
			removed, kept = kept, removed
		}
		if matcher.MatchString(removed) {
			if kept == "*" || strings.HasSuffix(kept, "/*") { // one file of a glob, without its extension
				kept = strings.TrimSuffix(kept, "*") + some
			}
			return v.with(kept)
		}
	}
	return v
}

// noteCommandVariable follows the value of a variable that other programs run as a command.
func (a *analysis) noteCommandVariable(name string, v value) {
	const names = "PAGER EDITOR VISUAL PROMPT_COMMAND GIT_PAGER GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_SSH_COMMAND GIT_EXTERNAL_DIFF"
	if among(name, names) && strings.Contains(v.text, " ") && !strings.HasPrefix(v.text, unknown) {
		a.subshell(func() value { return a.script(v, call.POSIX, value{}) })
	}
}

// noteOverride reports the setting of a variable that points toolgate at other state or another policy.
func (a *analysis) noteOverride(name, quoted string) {
	if strings.HasPrefix(name, "TOOLGATE_") {
		a.actions = append(a.actions, call.Action{Capability: call.ProcessExecute, Resource: name, Traits: []call.Trait{call.GuardState}, From: quoted})
	}
}
