package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
)

// A command is one run of a program.
type command struct {
	*analysis
	name  string // in lower case, without folder and extension
	args  []value
	stdin value
	from  string
	self  int // the index of its own execution among the actions
}

// A handler reports what a program does, and returns its output.
type handler func(*command) value

// run follows a program with its arguments.
func (a *analysis) run(words []value, quoted string, stdin value) value {
	if len(words) == 0 || !a.step() {
		return value{}
	}
	c := &command{analysis: a, name: programName(words[0].text), args: words[1:], stdin: stdin, from: quoted}
	args := make([]string, len(c.args))
	for i, arg := range c.args {
		args[i] = display(arg.text)
		a.bytes += len(arg.text) + 16
	}
	c.name = display(c.name)
	c.self = c.add(call.Action{Capability: call.ProcessExecute, Resource: c.name, Args: args})

	if name := lastName(words[0].text); strings.Contains(name, unknown) || len(name) > 1 && strings.ContainsAny(name, "*?[") && name != "[[" && !c.isOwnProgram(words[0].text) {
		if !c.runsDownload(words[0]) {
			c.flag(call.Unresolved)
		}
		return unknownValue()
	}
	if strings.HasPrefix(words[0].text, "https://") || strings.HasPrefix(words[0].text, "http://") { // as uv run is given
		c.runsDownload(c.contact(words[0], value{}))
		return unknownValue()
	}
	if content, ok := c.writtenProgram(words[0]); ok {
		return c.runFile(words[0], content)
	}
	handle := windowsProgram(c.name, a.dialect)
	if handle == nil {
		handle = handlerOf(c.name)
	}
	if handle == nil {
		handle = (*command).other
	}
	out := handle(c)
	if out.text == unknown {
		out.text = cmp.Or(c.printedPath(), unknown)
	}
	out.setup = out.setup || out.text == unknown && c.printsSetup()
	return out
}

// isOwnProgram reports whether a glob can only match a program in a folder of the project.
func (c *command) isOwnProgram(glob string) bool {
	if strings.Count(strings.TrimPrefix(glob, "./"), "/") == 0 || c.here().rootless(glob) {
		return false
	}
	program := c.here().resolve(call.FilesystemRead, glob, false)
	return !program.Has(call.OutsideWorkspace) && !program.Has(call.Scratch)
}

// exec follows a command that this one starts.
func (c *command) exec(words []value) value {
	return c.nested(func() value { return c.run(words, c.from, c.stdin) })
}

func programName(word string) string {
	name := strings.ToLower(lastName(strings.TrimPrefix(word, "="))) // Zsh reads =rm as the path of rm
	if i := strings.LastIndexByte(name, '.'); i > 0 && among(name[i:], ".exe .cmd .bat .com") {
		return name[:i]
	}
	return name
}

// add records an action of the command and returns its index.
func (c *command) add(action call.Action) int {
	action.Program, action.From = c.name, c.from
	c.actions = append(c.actions, action)
	return len(c.actions) - 1
}

// flag adds a trait to the command's own execution.
func (c *command) flag(trait call.Trait) { c.mark(c.self, trait) }

// affects records an action on something that is not a file.
func (c *command) affects(capability call.Capability, resource string, traits ...call.Trait) {
	c.add(call.Action{Capability: capability, Resource: display(resource), Traits: traits})
}

// mentions reports whether one of the arguments is in the list.
func (c *command) mentions(list string) bool {
	return slices.ContainsFunc(c.args, func(arg value) bool { return among(arg.text, list) })
}

// options are a command's arguments, sorted into flags and operands.
type options struct {
	flags    []flag
	operands []value
	// dashes is the number of operands before "--", or -1.
	dashes int
}

type flag struct {
	name  string
	value value
}

// parseOptions reads arguments in the GNU way. Valued lists the flags that take a value.
func parseOptions(args []value, valued string) options { return readOptions(args, valued, false) }

// leadingOptions is [parseOptions] for a program whose flags end at its first operand.
func leadingOptions(args []value, valued string) options { return readOptions(args, valued, true) }

func readOptions(args []value, valued string, leading bool) options {
	o := options{dashes: -1}
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case arg.text == "--":
			o.dashes = len(o.operands)
			o.operands = append(o.operands, args[i+1:]...)
			return o
		case len(arg.text) >= 2 && arg.text[0] == '-':
			if o.addFlags(arg, valued) && i+1 < len(args) {
				i++
				o.flags[len(o.flags)-1].value = args[i]
			}
		case leading:
			o.operands = args[i:]
			return o
		case o.operands == nil:
			o.operands = args[i : i+1 : i+1]
		default:
			o.operands = append(o.operands, arg)
		}
	}
	return o
}

// addFlags adds the flags of one argument, and reports whether the next one is a value.
func (o *options) addFlags(arg value, valued string) bool {
	name, text, joined := strings.Cut(arg.text, "=")
	if arg.text[1] == '-' || len(name) > 2 && among(name, valued) {
		o.flags = append(o.flags, flag{name, arg.with(text)})
		return !joined && among(name, valued)
	}
	const mostLetters = 64
	for i := 1; i < min(len(arg.text), mostLetters); i++ {
		letter := arg.text[:2]
		if i > 1 {
			letter = "-" + arg.text[i:i+1]
		}
		if among(letter, valued) {
			o.flags = append(o.flags, flag{letter, arg.with(arg.text[i+1:])})
			return i+1 == len(arg.text)
		}
		o.flags = append(o.flags, flag{name: letter})
	}
	return false
}

func (o options) has(names string) bool {
	return slices.ContainsFunc(o.flags, func(f flag) bool { return among(f.name, names) })
}

// hasLong reports whether a long flag is given, in full or shortened as GNU programs and git allow.
func (o options) hasLong(name string) bool {
	return slices.ContainsFunc(o.flags, func(f flag) bool { return len(f.name) > 2 && shortens(f.name, name) })
}

func shortens(short, full string) bool { return strings.HasPrefix(full, short) }

func (o options) values(names string) (values []value) {
	for _, f := range o.flags {
		if among(f.name, names) {
			values = append(values, f.value)
		}
	}
	return values
}

// value returns the last value of a flag.
func (o options) value(names string) (v value, ok bool) {
	for _, f := range o.flags {
		if among(f.name, names) {
			v, ok = f.value, true
		}
	}
	return v, ok
}

// operand returns the text of an operand, or "".
func (o options) operand(i int) string {
	if i < len(o.operands) {
		return o.operands[i].text
	}
	return ""
}

// after returns the values after the first n.
func after(values []value, n int) []value { return values[min(n, len(values)):] }
