package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
)

// fileProgram knows the programs that change files.
func fileProgram(name string) handler {
	switch name {
	case "rm", "grm", "unlink", "shred", "srm", "wipe":
		return (*command).rm
	case "rimraf", "del-cli", "trash", "trash-put":
		return func(c *command) value { return c.deleteAll(parseOptions(c.args, "").operands, true) }
	case "gio":
		return func(c *command) value {
			return c.deleteAll(parseOptions(c.argsAfter("trash remove"), "").operands, true)
		}
	case "rmdir":
		return (*command).rmdir
	case "cp", "mv", "install", "ditto":
		return (*command).cp
	case "ln":
		return (*command).ln
	case "mkdir":
		return (*command).mkdir
	case "mkfifo", "touch", "nano", "emacs", "patch":
		return (*command).edit
	case "vi", "vim", "nvim", "view", "ed", "ex":
		return (*command).editor
	case "truncate":
		return (*command).truncate
	case "chmod", "chown", "chgrp", "chattr", "chflags", "setfacl":
		return (*command).chmod
	case "dd":
		return (*command).dd
	case "find", "gfind":
		return (*command).find
	case "fd", "fdfind":
		return (*command).fd
	case "tar", "gtar", "bsdtar":
		return (*command).tar
	case "zip", "7z", "7za":
		return (*command).zip
	case "unzip":
		return (*command).unzip
	case "gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz", "zstd":
		return (*command).gzip
	}
	return nil
}

func (c *command) rm() value {
	valued := ""
	if c.name == "shred" {
		valued = "-n -s"
	}
	o := parseOptions(c.args, valued)
	// Flags that are not known may ask for recursion.
	hidden := slices.ContainsFunc(o.flags, func(f flag) bool { return f.name[1] >= 0x80 })
	return c.deleteAll(o.operands, hidden || o.has("-r -R") || o.hasLong("--recursive"))
}

func (c *command) deleteAll(names []value, recursive bool) value {
	for _, name := range names {
		c.delete(name, recursive)
	}
	if slices.ContainsFunc(names, func(name value) bool { return name.uncommitted }) {
		c.noteDiscard()
	}
	return value{}
}

// rmdir removes only empty folders, which loses nothing, unless it is cmd's with /s.
func (c *command) rmdir() value {
	if c.mentions("/s /S /s/q /S/Q") {
		return c.removeItem()
	}
	return c.edit()
}

func (c *command) edit() value {
	for _, name := range parseOptions(c.args, "-m -t -d -r -c -i").operands {
		c.write(name)
	}
	return value{}
}

// mkdir makes an empty folder, which holds no credential and runs nothing.
func (c *command) mkdir() value {
	for _, name := range parseOptions(c.args, "-m").operands {
		made := c.write(name)
		c.actions[made].Traits = without(c.actions[made].Traits, call.CredentialFile, call.RunsLater)
	}
	return value{}
}

func (c *command) truncate() value {
	for _, name := range parseOptions(c.args, "-s -r --size --reference").operands {
		c.delete(name, false)
	}
	return value{}
}

func (c *command) chmod() value {
	o := parseOptions(c.args, "")
	recursive := o.has("-R") || o.hasLong("--recursive")
	names := after(o.operands, 1)
	if len(names) == 0 { // the mode looked like a flag, as -x does
		names = o.operands
	}
	private := c.name == "chmod" && among(o.operand(0), "400 600 700 0400 0600 0700 go-rwx")
	for _, name := range names {
		i := c.touch(call.FilesystemWrite, name, recursive)
		if private || o.operand(0) == "+x" {
			c.actions[i].Traits = without(c.actions[i].Traits, call.CredentialFile, call.RunsLater)
		}
	}
	return value{}
}

func (c *command) cp() value {
	o := parseOptions(c.args, "-t -S -m -o -g --target-directory --suffix --mode")
	sources := o.operands
	target, ok := o.value("-t --target-directory")
	switch {
	case ok:
		target.text += "/"
	case len(sources) >= 2:
		sources, target = sources[:len(sources)-1], sources[len(sources)-1]
	default:
		return c.edit()
	}
	for _, source := range sources {
		if c.name == "mv" {
			c.move(source, target)
		} else {
			c.copy(source, target, o.has("-r -R -a --recursive --archive") || c.name == "ditto")
		}
	}
	return value{}
}

// copy follows the copying of a file or folder to a target, which may be a folder to put it in.
func (c *command) copy(source, target value, recursive bool) {
	if source.text == "/dev/null" {
		c.delete(target, false)
	}
	content := c.readTree(source, recursive)
	last := lastName(target.text)
	isFolder := strings.HasSuffix(target.text, "/") || among(last, ". .. ~ tmp") || target.text == c.place.resolver.Home()
	inside := target.with(strings.TrimSuffix(target.text, "/") + "/" + lastName(source.text))
	if isFolder && lastName(source.text) != "." {
		c.store(inside, content, false)
		return
	}
	c.store(target, content, false)
	c.remember(c.here().resolver.Abs(inside.text), file{content: content})
}

// move is a copy whose source goes. That counts as deleting it where other things depend on its place.
func (c *command) move(source, target value) {
	c.copy(source, target, true)
	i := c.touch(call.FilesystemDelete, source, true)
	gone := &c.actions[i]
	if gone.Has(call.OutsideWorkspace) {
		c.moved = append(c.moved, mount{outside: gone.Resource, inside: c.here().resolver.Abs(target.text)})
	}
	emptied := strings.HasSuffix(source.text, "*") && !isAbsolute(target.text) && !gone.Has(call.Vital)
	if target.text != "/dev/null" && (emptied || !gone.Has(call.Vital) && !gone.Has(call.WholeWorkspace)) {
		gone.Capability, gone.Traits = call.FilesystemWrite, without(gone.Traits, call.Vital)
	}
}

func (c *command) ln() value {
	operands := parseOptions(c.args, "").operands
	if len(operands) < 2 {
		return value{}
	}
	target, link := operands[0], operands[len(operands)-1]
	c.store(link, c.read(target), false)
	// Paths through the new link lead to its target.
	if here := c.here(); isAbsolute(target.text) || !strings.Contains(link.text, "/") {
		c.links = append(c.links, mount{outside: here.resolver.Abs(target.text), inside: here.resolver.Abs(link.text)})
	}
	return value{}
}

func (c *command) dd() value {
	content := c.stdin
	for _, arg := range c.args {
		if name, ok := strings.CutPrefix(arg.text, "if="); ok {
			content = c.read(arg.with(name))
		}
	}
	for _, arg := range c.args {
		if name, ok := strings.CutPrefix(arg.text, "of="); ok {
			c.store(arg.with(name), content, false)
			if strings.HasPrefix(name, "/dev/"+unknown) || name == unknown {
				c.flag(call.Wipes)
			}
			return value{}
		}
	}
	return content
}

func (c *command) tar() value {
	args := c.args
	if len(args) > 0 && !strings.HasPrefix(args[0].text, "-") {
		args = append([]value{literal("-" + args[0].text)}, args[1:]...)
	}
	o := parseOptions(args, "-f -C -T -X --file --directory --exclude")
	for _, f := range o.flags {
		if among(f.name, "--checkpoint-action --to-command") && strings.Contains(f.value.text, " ") {
			c.runShell(f.value.with(strings.TrimPrefix(f.value.text, "exec=")), nil, value{})
		}
	}
	archive, named := o.value("-f --file")
	if !named {
		archive = literal("-")
	}
	dir, moved := o.value("-C --directory")
	if !o.has("-c -r -u --create --append") {
		if moved && o.has("-x --extract") {
			c.write(dir)
		}
		out := c.read(archive).scrambled()
		if !o.has("-O --to-stdout") {
			c.unpack(out, dir)
			return out.consumed()
		}
		return out
	}
	if !moved {
		dir = literal(".")
	}
	content := c.inside(dir, func() value {
		if o.has("--remove-files") {
			c.deleteAll(o.operands, true)
		}
		return c.readAll(o.operands, true).scrambled()
	})
	if archive.text == "-" {
		return content
	}
	c.store(archive, content, false)
	return value{}
}

func (c *command) zip() value {
	operands := parseOptions(c.args, "-P").operands
	if c.name != "zip" {
		if len(operands) == 0 || operands[0].text != "a" {
			return c.other()
		}
		operands = operands[1:]
	} else if i := slices.IndexFunc(c.args, func(arg value) bool { return arg.text == "-x" }); i >= 0 {
		operands = parseOptions(c.args[:i], "-P").operands
	}
	if len(operands) < 2 {
		return unknownValue()
	}
	content := c.readAll(operands[1:], true).scrambled()
	if c.mentions("-sdel") || c.name == "zip" && parseOptions(c.args, "-P").has("-m --move") {
		c.deleteAll(operands[1:], true)
	}
	if operands[0].text == "-" {
		return content
	}
	c.store(operands[0], content, false)
	return value{}
}

func (c *command) unzip() value {
	o := parseOptions(c.args, "-d")
	dir, moved := o.value("-d")
	if moved {
		c.write(dir)
	}
	c.unpack(c.read(literal(o.operand(0))), dir)
	return unknownValue()
}

// unpack notes that a folder now holds the files of an archive.
func (c *command) unpack(archive, dir value) {
	c.archive, c.archiveFolder = archive, c.here().resolver.Abs(cmp.Or(dir.text, "."))+"/"
}

func (c *command) gzip() value {
	o := parseOptions(c.args, "")
	content := c.readAll(o.operands, false).scrambled()
	content.decoded = true
	if len(o.operands) == 0 || o.has("-c --stdout") {
		return content
	}
	for _, name := range o.operands {
		c.write(name)
		c.remember(c.here().resolver.Abs(name.text+".gz"), file{content: content})
	}
	return value{}
}
