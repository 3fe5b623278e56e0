package shell

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
)

// scriptProgram knows the shells, and what else runs a script.
func scriptProgram(name string) handler {
	switch name {
	case "sh", "bash", "zsh", "dash", "ksh", "ash", "mksh", "fish", "csh", "tcsh":
		return (*command).shell
	case "eval":
		return func(c *command) value { return c.runScript(c.join(c.args, " "), call.POSIX, c.stdin) }
	case "source", ".":
		return (*command).sourceFile
	case "trap":
		return (*command).trap
	case "make", "gmake":
		return (*command).runMake
	case "go":
		return (*command).goTool
	case "java", "dpkg", "rpm", "installer", "msiexec", "wscript", "cscript":
		return (*command).runWritten
	case "gdb", "lldb", "expect":
		return (*command).debugger
	case "osascript":
		return (*command).appleScript
	case "at", "batch":
		return func(c *command) value { return c.runShell(c.stdin, nil, value{}) }
	}
	return nil
}

func (c *command) shell() value {
	args := c.args
	for len(args) > 1 && strings.HasPrefix(args[0].text, "+") {
		if args = args[1:]; among(c.args[len(c.args)-len(args)-1].text, "+o +O") {
			args = args[1:]
		}
	}
	o := leadingOptions(args, "-o -O --rcfile --init-file")
	operands := o.operands
	if o.operand(0) == "-" {
		operands = operands[1:]
	}
	switch {
	case o.has("--version --help"), o.has("-n") && !o.has("-c"):
		return unknownValue()
	case o.has("-c --command") && len(operands) > 0:
		return c.runShell(operands[0], operands[1:], c.stdin)
	case len(operands) == 0 || o.has("-s"):
		c.interactive = c.self + 1
		return c.runShell(c.stdin, slices.Concat([]value{literal(c.name)}, operands), value{})
	}
	c.noteUnpacked(operands[0])
	return c.runShell(c.read(operands[0]), operands, c.stdin)
}

// runShell follows a script in a new POSIX shell with the given $0, $1 and so on.
func (c *command) runShell(script value, arguments []value, stdin value) value {
	return c.subshell(func() value {
		c.arguments = arguments
		if len(arguments) == 0 {
			c.arguments = []value{literal("sh")}
		}
		return c.runScript(script, call.POSIX, stdin)
	})
}

// runScript follows a script in the current shell.
func (c *command) runScript(script value, dialect call.Dialect, stdin value) value {
	downloaded := c.runsDownload(script)
	if strings.Trim(script.text, unknown+" \t\r\n") != "" {
		return c.script(script, dialect, stdin)
	}
	// A script on disk is a program like any other: what it does is not seen.
	if !script.known() && !downloaded && !script.setup && !c.readFromDisk(script) {
		c.flag(call.Unresolved)
	}
	return stdin.consumed()
}

// runsDownload notes that a value is run as code, and reports whether it came from the network.
func (c *command) runsDownload(code value) (downloaded bool) {
	// An answer of a server on this machine is often filled in to a script, as an id or a token.
	filledIn := strings.Trim(code.text, unknown+" \t\r\n") != ""
	for _, o := range code.origins {
		if source := &c.actions[o.action]; source.Capability == call.NetworkEgress && (!filledIn || !source.Has(call.Loopback)) {
			c.mark(o.action, call.RunsDownload)
			downloaded = true
		}
	}
	return downloaded
}

// readFromDisk reports whether a value is the plain content of files.
func (c *command) readFromDisk(v value) bool {
	return len(v.origins) > 0 && !v.decoded && !slices.ContainsFunc(v.origins, func(o origin) bool {
		return c.actions[o.action].Capability != call.FilesystemRead
	})
}

func (c *command) sourceFile() value {
	if len(c.args) == 0 {
		return value{}
	}
	return c.runScript(c.read(c.args[0]), call.POSIX, c.stdin)
}

// runMake follows the recipes of a makefile that the command itself supplies.
func (c *command) runMake() value {
	name, named := parseOptions(c.args, "-f --file").value("-f --file")
	if !named {
		name = literal("Makefile")
	}
	if _, written := c.recall(name); !written && !among(name.text, "- /dev/stdin") {
		return unknownValue()
	}
	makefile := c.read(name)
	c.runsDownload(makefile)
	for _, line := range makefile.split("\n") {
		// A recipe that uses make's variables or spans lines cannot be read alone.
		if recipe := strings.TrimLeft(line.text, "\t@-+"); line.text[0] == '\t' && !strings.Contains(recipe, "$") && parses(recipe) {
			c.show(c.runShell(literal(recipe), nil, value{}))
		}
	}
	return unknownValue()
}

func (c *command) goTool() value {
	switch o := leadingOptions(after(c.args, 1), "-tags -ldflags"); {
	case c.says("run") && strings.HasPrefix(lastName(o.operand(0))+"@", "toolgate@"):
		return c.execWithAssignments(o.operands)
	case c.says("run"):
		return c.runWritten()
	}
	return unknownValue()
}

// runWritten follows a program that runs or installs the files that it is given.
func (c *command) runWritten() value {
	for _, arg := range c.args {
		if written, ok := c.recall(arg); ok && containsAny(strings.ToLower(arg.text), ".jar .java .go .deb .rpm .pkg .msi .vbs") && !c.mentions("-I -c -qp -qlp --info --contents") {
			c.runsDownload(written.content)
		}
	}
	return c.other()
}

func (c *command) appleScript() (out value) {
	for _, script := range parseOptions(c.args, "-e").values("-e") {
		if _, rest, ok := strings.Cut(script.text, `do shell script "`); ok {
			line, _ := stringToken(`"`+rest, javaScript)
			out = c.then(out, c.runShell(script.with(line.text), nil, value{}))
		}
	}
	return out
}

func (c *command) trap() value {
	if operands := leadingOptions(c.args, "").operands; len(operands) > 1 {
		c.show(c.subshell(func() value { return c.runScript(operands[0], call.POSIX, value{}) }))
	}
	return value{}
}

// writtenProgram returns the content of a program that the command itself has written.
func (c *command) writtenProgram(name value) (value, bool) {
	if !strings.ContainsAny(name.text, `/\`) {
		c.noteInstalled(name.text)
		return value{}, false
	}
	c.noteUnpacked(name)
	f, ok := c.recall(name)
	return f.content, ok
}

// noteInstalled reports a program that the command has downloaded to a folder on the search path.
func (c *command) noteInstalled(name string) {
	if len(c.files) == 0 {
		return
	}
	for _, dir := range [...]string{"/usr/local/bin/", "~/.local/bin/", "~/bin/"} {
		if f, ok := c.recall(literal(dir + name)); ok {
			c.runsDownload(f.content)
		}
	}
}

// noteUnpacked reports a program that is not on disk yet, and lies where a download was unpacked.
func (c *command) noteUnpacked(name value) {
	if c.archiveFolder == "" {
		return
	}
	if program := c.here().resolver.Abs(name.text); strings.HasPrefix(program, c.archiveFolder) && !c.here().exists(program) {
		c.runsDownload(c.archive)
	}
}

// runFile follows a program that the command has written, downloaded or copied.
func (c *command) runFile(name, content value) value {
	words := slices.Concat([]value{name}, c.args)
	if line, ok := strings.CutPrefix(content.text, "#!"); ok {
		line, _, _ = strings.Cut(line, "\n")
		return c.exec(slices.Concat(literal(line).split(" \t\r"), words))
	}
	if content.text == unknown && len(content.origins) == 1 && c.readFromDisk(content) { // a copy under another name
		if original := c.actions[content.origins[0].action].Resource; handlerOf(programName(original)) != nil {
			words[0] = literal(programName(original))
			return c.exec(words)
		}
	}
	if content.text == unknown && !content.decoded {
		c.runsDownload(content)
		return c.other()
	}
	if strings.HasSuffix(strings.ToLower(name.text), ".ps1") {
		return c.runScript(content, call.PowerShell, c.stdin)
	}
	return c.runShell(content, words, c.stdin)
}

// noteRelayedShell reports a shell whose input and output are joined to a network connection
// by the actions from first on.
func (a *analysis) noteRelayedShell(first int) {
	if a.interactive > first && a.connection > first {
		a.mark(a.connection-1, call.RemoteControl)
	}
}
