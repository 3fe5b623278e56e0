package shell

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/toolgate/toolgate/call"
)

func builtinProgram(name string) handler {
	switch name {
	case "cd", "pushd", "chdir":
		return (*command).cd
	case "popd":
		return func(c *command) value { return c.moveTo(c.previousPlace()) }
	case "pwd":
		return func(c *command) value { return c.here().directory() }
	case "echo", "print":
		return (*command).echo
	case "printf":
		return (*command).printf
	case "yes":
		return func(*command) value { return literal("y\n") }
	case "read", "mapfile", "readarray":
		return (*command).readLine
	case "set":
		return (*command).setArguments
	case "shift":
		return (*command).shift
	case "unset":
		return (*command).unset
	case "export", "declare", "typeset", "local", "readonly":
		return (*command).export
	case "alias":
		return (*command).alias
	case "true", "false", ":", "test", "[", "sleep", "wait", "exit", "return", "break", "continue", "shopt", "umask", "ulimit":
		return (*command).silent
	case "date", "seq", "uuidgen", "nproc", "id", "hostname", "uname", "expr":
		return func(*command) value { return literal(anyNumber + "\n") }
	case "pgrep", "pidof":
		return (*command).processIDs
	case "whoami", "logname":
		return func(c *command) value { return c.inherited("USER") }
	case "mktemp":
		return (*command).mktemp
	case "which", "type", "whereis":
		return (*command).which
	case "dirname", "basename", "realpath", "readlink", "cygpath", "wslpath":
		return (*command).pathPart
	}
	return nil
}

func (c *command) cd() value {
	operands := leadingOptions(c.args, "").operands
	switch {
	case len(operands) == 0:
		return c.moveTo(c.here().in(c.variable("HOME").text))
	case operands[0].text == "-":
		return c.moveTo(c.previousPlace())
	}
	dir, here := c.slashed(operands[0].text), c.here()
	if c.unmoved == nil && !c.stopsOnError && c.dialect != call.PowerShell && c.dialect != call.Cmd && c.mayBeMissing(dir) {
		c.unmoved = &here
	} else if isAbsolute(dir) && !c.mayBeMissing(dir) {
		c.unmoved = nil
	}
	return c.moveTo(here.in(dir))
}

// mayBeMissing reports whether a folder is not on disk, and no earlier command has made or tested it.
func (c *command) mayBeMissing(dir string) bool {
	const recent = 64
	name := lastName(dir)
	if name == "" || among(name, ". .. ~ tmp") || c.here().exists(dir) {
		return false
	}
	return !slices.ContainsFunc(c.actions[max(c.self-recent, 0):c.self], func(earlier call.Action) bool {
		return earlier.Program == "mktemp" || earlier.Program != "rm" && slices.ContainsFunc(earlier.Args, func(arg string) bool { return strings.Contains(arg, name) })
	})
}

func (c *command) previousPlace() place {
	if c.previous == nil {
		return c.place.in(unknown)
	}
	return *c.previous
}

func (c *command) moveTo(to place) value {
	if c.choice > 0 {
		c.otherPlace = &to
		return value{}
	}
	left := c.place
	c.place, c.previous = to, &left
	return value{}
}

func (c *command) echo() value {
	args := c.args
	for len(args) > 0 && among(args[0].text, "-n -e -E -ne -en -r") {
		args = args[1:]
	}
	out := c.join(args, " ")
	// sh and Zsh decode escapes without being asked.
	if strings.Contains(out.text, `\`) && (len(args) < len(c.args) || containsAny(out.text, `\n \x \0`)) {
		out.text = backslashes(out.text)
	}
	if len(args) < len(c.args) && strings.Contains(c.args[0].text, "n") {
		return out
	}
	return out.with(out.text + "\n")
}

func (c *command) printf() value {
	o := leadingOptions(c.args, "-v")
	if len(o.operands) == 0 {
		return value{}
	}
	out, format := c.join(o.operands, ""), strings.ReplaceAll(o.operands[0].text, "%q", "%s")
	var printed strings.Builder
	for rest := texts(o.operands)[1:]; ; {
		text, used, err := expand.Format(&expand.Config{}, format, rest)
		if c.bytes += len(text) + len(format); err != nil || c.exhausted() {
			return out.scrambled()
		}
		printed.WriteString(text)
		if rest = rest[used:]; used == 0 || len(rest) == 0 {
			break
		}
	}
	out.text = printed.String()
	if name, ok := o.value("-v"); ok {
		c.set(name.text, out)
		return value{}
	}
	return out
}

// readLine gives variables the lines of the input, as values that they may have.
func (c *command) readLine() value {
	valued := "-p -d -n -N -t -u -i"
	if c.name != "read" {
		valued = "-d -n -O -s -u"
	}
	names := parseOptions(c.args, valued).operands
	if len(names) == 0 {
		names = []value{literal("REPLY")}
	}
	lines := c.stdin.split("\n\x00")
	if len(lines) == 0 || len(names) > 1 {
		lines = []value{c.stdin.scrambled()}
	}
	for _, name := range names {
		c.bind(binding{name: name.text, values: union(nil, lines), array: c.name != "read"})
	}
	return value{}
}

func (c *command) setArguments() value {
	if len(c.args) == 0 {
		return c.environment()
	}
	o := leadingOptions(c.args, "-o")
	c.stopsOnError = c.stopsOnError || o.has("-e") || c.mentions("errexit")
	if (o.dashes >= 0 || len(o.operands) > 0) && !strings.HasPrefix(o.operand(0), "+") {
		c.arguments = append([]value{c.variable("0")}, o.operands...)
	}
	return value{}
}

func (c *command) shift() value {
	if len(c.args) > 0 && c.args[0].text != "1" {
		c.arguments = nil
	} else if len(c.arguments) > 1 {
		c.arguments = slices.Concat(c.arguments[:1], c.arguments[2:])
	}
	return value{}
}

func (c *command) unset() value {
	for _, name := range parseOptions(c.args, "").operands {
		c.noteOverride(name.text, c.from)
		c.set(name.text, value{})
	}
	return value{}
}

// export sets variables, or prints them.
func (c *command) export() (out value) {
	o := parseOptions(c.args, "")
	if len(o.operands) == 0 && !o.has("-f -F") && c.name != "local" {
		return c.environment()
	}
	for _, operand := range o.operands {
		if !c.assignText(operand) && o.has("-p") && syntax.ValidName(operand.text) {
			out = c.concat(out, c.variable(operand.text))
		}
	}
	return out
}

func (c *command) alias() value {
	for _, arg := range c.args {
		if name, text, ok := strings.Cut(arg.text, "="); ok {
			c.setAlias(name, text)
		}
	}
	return value{}
}

func (a *analysis) setAlias(name, text string) {
	if a.aliases == nil {
		a.aliases = map[string]string{}
	}
	a.aliases[name] = text
}

func (c *command) mktemp() value {
	o := parseOptions(c.args, "-p")
	name := "/tmp/tmp"
	if dir, ok := o.value("-p --tmpdir"); ok && dir.text != "" {
		name = dir.text + "/tmp"
	} else if len(o.operands) > 0 && !o.has("-t --tmpdir") {
		name = o.operand(0)
	}
	return literal(name + "." + strconv.Itoa(c.self) + "\n")
}

func (c *command) which() value {
	if len(c.args) == 0 {
		return unknownValue()
	}
	return literal(unknown + "/" + c.args[len(c.args)-1].text + "\n")
}

func (c *command) pathPart() value {
	operands := parseOptions(c.args, "-s --relative-to").operands
	if len(operands) == 0 {
		return unknownValue()
	}
	name := operands[0]
	switch {
	case c.name == "basename" && (!name.known() || strings.Contains(lastName(name.text), "*")):
		return name.with(some)
	case c.name == "basename":
		return name.with(lastName(name.text))
	case strings.HasSuffix(name.text, unknown) || c.here().rootless(name.text):
		return name.scrambled()
	case c.name == "dirname" && strings.HasPrefix(name.text, "~"):
		return name.with(path.Dir(c.here().resolver.Abs(name.text)))
	case c.name == "dirname":
		return name.with(path.Dir(strings.TrimSuffix(name.text, "/")))
	}
	return name.with(c.here().resolver.Abs(name.text))
}

// environment returns all the variables, as env prints them.
func (c *command) environment() value {
	return from(c.add(call.Action{Capability: call.ResourceRead, Resource: "environment", Traits: []call.Trait{call.Environment}}))
}
