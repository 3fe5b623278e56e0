package shell

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
)

// A wrapper is a program that runs the command in its arguments.
type wrapper struct {
	valued string // the flags that take a value
	skip   int    // the operands before the command
	chdir  string // the flags that name a folder to run in
	script string // the flags whose value is a script to run instead
	// joins says that the command is joined and given to a shell.
	joins bool
}

func wrapperOf(name string) (wrapper, bool) {
	switch name {
	case "nohup", "builtin", "setsid", "unbuffer", "chronic", "busybox", "toybox", "noglob", "nocorrect", "fakeroot", "torsocks",
		"proxychains", "proxychains4", "winpty", "catchsegv", "valgrind", "shx", "cross-env", "corepack", "gsudo", "coproc", "microk8s", "k3s":
		return wrapper{}, true
	case "sudo", "doas", "pkexec", "run0":
		return wrapper{valued: "-u -g -h -p -C -D -R -T -U --user --group --chdir --prompt", chdir: "-D --chdir"}, true
	case "su", "runuser", "sg":
		return wrapper{valued: "-c -s -u -g --command --shell", script: "-c --command"}, true
	case "timeout", "gtimeout":
		return wrapper{valued: "-s -k --signal --kill-after", skip: 1}, true
	case "exec":
		return wrapper{valued: "-a"}, true
	case "nice", "ionice", "stdbuf", "time", "gtime", "caffeinate", "xvfb-run", "arch":
		return wrapper{valued: "-n -c -o -e -f -t -w --adjustment --output --format"}, true
	case "strace", "ltrace", "dtruss", "nsenter", "unshare", "systemd-run", "firejail", "setpriv":
		return wrapper{valued: "-e -o -p -s -t -E --target --unit"}, true
	case "taskset", "chrt", "chroot", "gosu", "su-exec", "faketime":
		return wrapper{skip: 1}, true
	case "flock", "script":
		return wrapper{valued: "-c -w -E --command --timeout", skip: 1, script: "-c --command"}, true
	case "watch", "cross-env-shell":
		return wrapper{valued: "-n --interval", joins: true}, true
	case "entr", "watchexec":
		return wrapper{valued: "-e -w -i -f --exts --watch --ignore", joins: true}, true
	case "sshpass":
		return wrapper{valued: "-p -f -d -P"}, true
	case "screen":
		return wrapper{valued: "-S -c -t"}, true
	case "wsl":
		return wrapper{valued: "-d -u --distribution --user --cd", chdir: "--cd"}, true
	case "npx", "bunx", "pnpx", "uvx":
		return wrapper{valued: "-p -c --package --call --from --with --python", script: "-c --call"}, true
	case "dotenv", "env-cmd":
		return wrapper{valued: "-e -f -v -c"}, true
	case "nix-shell":
		return wrapper{valued: "--run --command", script: "--run --command", skip: maxSteps}, true
	}
	return wrapper{}, false
}

func wrapperProgram(name string) handler {
	switch name {
	case "env":
		return (*command).env
	case "printenv":
		return (*command).printenv
	case "command":
		return (*command).command
	case "xargs":
		return (*command).xargs
	case "parallel":
		return (*command).parallel
	case "rtk":
		return (*command).rtk
	case "tmux":
		return (*command).tmux
	case "concurrently", "hyperfine":
		return (*command).runEachOperand
	}
	if _, ok := wrapperOf(name); ok {
		return func(c *command) value {
			w, _ := wrapperOf(c.name)
			return c.wrap(w, c.args)
		}
	}
	return nil
}

func (c *command) wrap(w wrapper, args []value) value {
	o := leadingOptions(args, w.valued)
	if w.script != "" {
		flags := o
		if w.skip > 0 || among(c.name, "su sg") {
			flags = parseOptions(args, w.valued)
		}
		if script, ok := flags.value(w.script); ok {
			return c.runShell(script, nil, c.stdin)
		}
	}
	if c.name == "wsl" && o.has("--unregister") {
		c.flag(call.Wipes)
	}
	words := after(o.operands, w.skip)
	if len(words) > 0 && words[0].text == "--" {
		words = words[1:]
	}
	switch {
	case c.name == "su" || len(words) == 0 && o.has("-s -i") && c.name == "sudo":
		return c.runShell(c.stdin, nil, value{})
	case w.joins:
		return c.runShell(c.join(words, " "), nil, c.stdin)
	}
	if among(c.name, "builtin time noglob nocorrect") { // these stay in the shell
		return c.execWithAssignments(words)
	}
	return c.execIn(o, w.chdir, words)
}

// execIn runs a command as another process, in the folder that a flag may name.
func (c *command) execIn(o options, chdir string, words []value) value {
	dir, moved := o.value(chdir)
	if !moved {
		dir = literal(".")
	}
	return c.inside(dir, func() value { return c.execWithAssignments(words) })
}

// execWithAssignments runs NAME=value... command. A package's version, as in rimraf@5, is dropped.
func (c *command) execWithAssignments(words []value) value {
	for len(words) > 0 && c.assignText(words[0]) {
		words = words[1:]
	}
	if len(words) > 0 {
		if i := strings.LastIndexByte(words[0].text, '@'); i > 0 && !strings.Contains(words[0].text[i:], "/") {
			words = slices.Concat([]value{words[0].with(words[0].text[:i])}, words[1:])
		}
	}
	return c.exec(words)
}

func (c *command) env() value {
	o := leadingOptions(c.args, "-u -C -S -P --unset --chdir --split-string")
	for _, name := range o.values("-u --unset") {
		c.noteOverride(name.text, c.from)
	}
	words := o.operands
	if o.operand(0) == "-" {
		words = words[1:]
	}
	if line, ok := o.value("-S --split-string"); ok {
		return c.runShell(c.concat(line.with(line.text+" "), c.quoteAll(words)), nil, c.stdin)
	}
	// Unknown words before the command are taken for assignments, as in env $(cat .env) make.
	for len(words) > 1 && words[0].text == unknown && c.readFromDisk(words[0]) {
		words = words[1:]
	}
	if !slices.ContainsFunc(words, func(w value) bool { return !strings.Contains(w.text, "=") }) {
		return c.environment()
	}
	return c.execIn(o, "-C --chdir", words)
}

func (c *command) printenv() (out value) {
	names := parseOptions(c.args, "").operands
	if len(names) == 0 {
		return c.environment()
	}
	for _, name := range names {
		out = c.concat(out, c.variable(name.text))
	}
	return out
}

func (c *command) command() value {
	o := leadingOptions(c.args, "")
	if o.has("-v -V") {
		return c.which()
	}
	return c.exec(o.operands)
}

// rtk shortens the output of the command that it is given.
func (c *command) rtk() value {
	o := leadingOptions(c.args, "")
	switch words := o.operands; {
	case among(o.operand(0), "test err proxy summary lint run"):
		return c.exec(words[1:])
	case o.operand(0) == "read":
		return c.readAll(parseOptions(words[1:], "-l --level").operands, false)
	default:
		return c.exec(words)
	}
}

func (c *command) tmux() value {
	o := parseOptions(c.args, "-s -t -n -c -L -S -x -y -e -F")
	words := after(o.operands, 1)
	switch o.operand(0) {
	case "send", "send-keys":
		if i := slices.IndexFunc(words, func(w value) bool { return among(w.text, "Enter C-m") }); i > 0 {
			// The keys may be meant for any program, so only what reads as a command counts.
			if line := c.join(words[:i], " "); parses(line.text) {
				c.runShell(line, nil, value{})
			}
		}
	case "new", "new-session", "new-window", "neww", "split-window", "splitw", "run", "run-shell":
		c.runShell(c.join(words, " "), nil, value{})
	}
	return unknownValue()
}

func (c *command) runEachOperand() (out value) {
	for _, line := range parseOptions(c.args, "-n -c -w -r --names --warmup --runs").operands {
		out = c.then(out, c.runShell(line, nil, value{}))
	}
	return out
}
