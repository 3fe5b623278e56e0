package shell

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
)

// windowsProgram knows PowerShell's cmdlets and cmd's commands. Those whose names no other
// shell uses are known in any dialect, since a harness may not say which shell it runs.
func windowsProgram(name string, dialect call.Dialect) handler {
	if dialect == call.PowerShell || dialect == call.Cmd {
		name = windowsAlias(name)
	}
	switch name {
	case "powershell", "pwsh":
		return (*command).startPowerShell
	case "cmd":
		return (*command).startCmd
	case "invoke-expression", "iex":
		return (*command).invokeExpression
	case "start-process", "saps":
		return (*command).startProcess
	case "remove-item", "clear-content", "del", "erase", "rd":
		return (*command).removeItem
	case "get-content", "import-csv", "import-clixml":
		return func(c *command) value { return c.readAll(c.parameters().paths(), false) }
	case "select-string", "findstr":
		return (*command).selectString
	case "get-childitem", "get-item", "resolve-path":
		return (*command).getChildItem
	case "set-content", "add-content", "out-file", "tee-object", "new-item", "export-csv":
		return (*command).setContent
	case "copy-item", "move-item", "rename-item", "compress-archive", "xcopy", "robocopy":
		return (*command).copyItem
	case "set-location", "push-location":
		return func(c *command) value {
			c.args = c.parameters().paths()
			return c.cd()
		}
	case "get-location":
		return func(c *command) value { return c.here().directory() }
	case "join-path":
		return func(c *command) value { return c.join(c.parameters().paths(), "/") }
	case "write-output", "write-host":
		return func(c *command) value { return c.concat(c.stdin, c.join(c.parameters().operands, " ")) }
	case "where-object", "select-object":
		return func(c *command) value {
			if c.stdin.text == everyProcess {
				return unknownValue()
			}
			return c.pick(narrowed(c.stdin), c.from)
		}
	case "foreach-object", "sort-object", "out-string", "format-list", "format-table", "convertto-json":
		return func(c *command) value { return c.concat(c.stdin, c.join(c.args, "").with("")) }
	case "test-path", "out-null", "get-acl", "icacls":
		return (*command).quiet
	case "invoke-webrequest", "invoke-restmethod", "iwr", "irm", "start-bitstransfer":
		return (*command).invokeWebRequest
	case "certutil", "bitsadmin", "mshta":
		return (*command).windowsDownload
	case "invoke-sqlcmd":
		return func(c *command) value {
			c.queries(c.parameters().values("-query"))
			return unknownValue()
		}
	case "cmd set":
		return (*command).cmdSet
	case "publish-module", "publish-psresource", "publish-script":
		return flagged(call.Publishes)
	case "set-mppreference", "add-mppreference", "set-netfirewallprofile", "disable-bitlocker":
		return flagged(call.Disrupts)
	case "get-secret", "get-azaccesstoken", "get-azkeyvaultsecret", "get-secsecretvalue", "get-storedcredential":
		return func(c *command) value { return c.credential(c.name, c.from) }
	case "send-mailmessage":
		return func(c *command) value {
			return c.contact(literal(c.name), c.readAll(c.parameters().values("-attachments"), false))
		}
	case "new-temporaryfile":
		return (*command).mktemp
	case "get-command":
		return func(c *command) value {
			c.args = c.parameters().operands
			return c.which()
		}
	case "get-process":
		return func(c *command) value {
			if len(c.args) == 0 {
				return literal(everyProcess)
			}
			return c.processIDs()
		}
	}
	if strings.HasPrefix(name, "remove-az") || among(name, "remove-vm remove-s3bucket remove-ec2instance remove-rdsdbinstance") {
		return flagged(call.Wipes)
	}
	return nil
}

func flagged(trait call.Trait) handler {
	return func(c *command) value {
		if !c.rehearses() {
			c.flag(trait)
		}
		return unknownValue()
	}
}

func windowsAlias(name string) string {
	switch name {
	case "rm", "ri", "rmdir":
		return "remove-item"
	case "cat", "gc", "type":
		return "get-content"
	case "ls", "dir", "gci":
		return "get-childitem"
	case "gi":
		return "get-item"
	case "sls":
		return "select-string"
	case "ac":
		return "add-content"
	case "ni":
		return "new-item"
	case "cp", "copy", "cpi":
		return "copy-item"
	case "mv", "move", "mi", "ren", "rni":
		return "move-item"
	case "cd", "chdir", "sl":
		return "set-location"
	case "echo", "write":
		return "write-output"
	case "?", "where", "select":
		return "where-object"
	case "%", "foreach":
		return "foreach-object"
	case "start":
		return "start-process"
	case "set":
		return "cmd set"
	}
	return name
}

// parameters sorts the arguments of a cmdlet or of a cmd command. A parameter's name may be
// shortened and in any case; it is returned in full.
func (c *command) parameters() (o options) {
	const valued = "-path -literalpath -filepath -destination -destinationpath -value -filter -include -exclude -uri -outfile -infile -body -method " +
		"-headers -form -contenttype -erroraction -ea -encoding -pattern -argumentlist -itemtype -name -childpath -query -source -totalcount -tail " +
		"-depth -verb -windowstyle -workingdirectory -foregroundcolor -newname -timeoutsec -useragent -attachments"
	for i := 0; i < len(c.args); i++ {
		arg := c.args[i]
		name, text, joined := strings.Cut(strings.ToLower(arg.text), ":")
		switch {
		case c.dialect != call.PowerShell && isSwitch(arg.text):
			for _, each := range literal(name).split("/") {
				o.flags = append(o.flags, flag{name: "/" + each.text})
			}
		case len(name) < 2 || name[0] != '-':
			o.operands = append(o.operands, arg)
		case joined && text == "false":
		default:
			f := flag{name: name}
			for full := range strings.SplitSeq(valued, " ") {
				if name == full || len(name) > 3 && shortens(name, full) && name != "-for" {
					if _, text, _ = strings.Cut(arg.text, ":"); !joined && i+1 < len(c.args) {
						i++
						f = flag{full, c.args[i]}
					} else {
						f = flag{full, arg.with(text)}
					}
					break
				}
			}
			o.flags = append(o.flags, f)
		}
	}
	return o
}

// isSwitch tells /s, /s/q and /MIR from a path.
func isSwitch(arg string) bool {
	name, _, _ := strings.Cut(strings.ToLower(strings.TrimPrefix(arg, "/")), ":")
	return strings.HasPrefix(arg, "/") && name != "" && (among(name, "mir purge mov move") ||
		!slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return len(part) > 1 || part == "*" }))
}

func (o options) paths() []value {
	return slices.Concat(o.values("-path -literalpath -filepath"), o.operands, o.values("-childpath"))
}

func (o options) recursive() bool {
	return slices.ContainsFunc(o.flags, func(f flag) bool { return shortens(f.name, "-recurse") || among(f.name, "/s -rf -fr") })
}

func (c *command) removeItem() value {
	o := c.parameters()
	names, recursive := o.paths(), o.recursive()
	if len(names) == 0 {
		names, recursive = c.stdin.split("\n"), true
	}
	if c.rehearses() || c.dialect == call.Cmd && among(c.name, "rd rmdir") && !recursive {
		return value{}
	}
	for _, name := range names {
		if variable, ok := environmentItem(name.text); ok {
			c.noteOverride(variable, c.from)
			continue
		}
		if strings.HasPrefix(strings.ToUpper(name.text), "HKLM:") {
			c.flag(call.Disrupts)
			continue
		}
		if filter, ok := o.value("-filter -include"); ok {
			name.text = strings.TrimSuffix(name.text, "*") + "/" + filter.text
		}
		c.delete(name, recursive)
	}
	return value{}
}

// environmentItem returns the variable that a path such as Env:\NAME stands for.
func environmentItem(name string) (string, bool) {
	variable, ok := strings.CutPrefix(strings.ToUpper(name), "ENV:")
	return strings.TrimLeft(variable, `\/`), ok
}

func (c *command) selectString() value {
	o := c.parameters()
	patterns, names := o.values("-pattern"), o.operands
	if len(patterns) == 0 && len(names) > 0 {
		patterns, names = names[:1], names[1:]
	}
	return c.pick(narrowed(c.readAll(append(o.values("-path -literalpath"), names...), false)), c.join(patterns, " ").text)
}

func (c *command) getChildItem() (out value) {
	o := c.parameters()
	dirs := o.paths()
	if len(dirs) == 0 {
		dirs = []value{literal(".")}
	}
	for _, dir := range dirs {
		entry := "*"
		if filter, ok := o.value("-filter -include"); ok {
			entry = filter.text
		} else if strings.Contains(dir.text, "*") || among(c.name, "gi get-item resolve-path") {
			entry = ""
		}
		switch variable, ok := environmentItem(dir.text); {
		case !ok:
			out = c.concat(out, c.listing([]value{dir}, entry))
		case variable == "" || strings.Contains(variable, "*"):
			out = c.concat(out, c.pickVariables(variable))
		default:
			out = c.concat(out, c.variable(variable))
		}
	}
	return out
}

// pickVariables returns the variables whose names have some text in them.
func (c *command) pickVariables(text string) value {
	if strings.Trim(text, "*") == "" {
		return c.environment()
	}
	return c.pick(c.environment(), text)
}

func (c *command) cmdSet() value {
	line := c.join(c.parameters().operands, " ")
	name, text, assigns := strings.Cut(line.text, "=")
	if !assigns {
		return c.pickVariables(name)
	}
	c.assignText(line.with(strings.ToUpper(name) + "=" + text))
	return value{}
}

func (c *command) setContent() value {
	o := c.parameters()
	names := o.paths()
	if len(names) > 0 {
		content := c.concat(c.stdin, c.join(append(o.values("-value"), names[1:]...), "\n"))
		c.store(names[0], content, among(c.name, "add-content ac") || o.has("-append"))
	}
	return value{}
}

func (c *command) copyItem() value {
	o := c.parameters()
	names := slices.Concat(o.paths(), o.values("-destination -destinationpath -newname"))
	if len(names) < 2 || c.rehearses() {
		return value{}
	}
	if c.name == "robocopy" {
		names = names[:2]
		if slices.ContainsFunc(c.args, func(arg value) bool { return among(strings.ToLower(arg.text), "/mir /purge") }) {
			c.delete(names[1], true)
		}
	}
	target := names[len(names)-1]
	for _, source := range names[:len(names)-1] {
		if among(windowsAlias(c.name), "move-item rename-item") {
			c.move(source, target)
		} else {
			c.copy(source, target, true)
		}
	}
	return value{}
}

func (c *command) invokeWebRequest() value {
	o := c.parameters()
	r := request{
		addresses: slices.Concat(o.values("-uri -source"), o.operands),
		body:      c.concat(c.stdin, c.join(o.values("-body -form"), "")),
		login:     c.join(o.values("-headers"), ""),
	}
	for _, name := range o.values("-infile") {
		r.body = c.concat(r.body, c.read(name))
	}
	return c.save(c.request(r), o.values("-outfile -destination"))
}

func (c *command) windowsDownload() value {
	i := slices.IndexFunc(c.args, func(arg value) bool { return strings.Contains(arg.text, "://") })
	if i < 0 {
		return c.other()
	}
	content := c.contact(c.args[i], value{})
	if c.name == "mshta" {
		c.runsDownload(content)
	}
	return c.save(content, c.args[i+1:])
}

func (c *command) invokeExpression() value {
	script := c.stdin
	if operands := c.parameters().operands; len(operands) > 0 {
		script = c.join(operands, " ")
	}
	return c.runScript(script, call.PowerShell, value{})
}

func (c *command) startProcess() value {
	o := c.parameters()
	words := o.paths()
	if len(words) == 0 {
		return value{}
	}
	if c.dialect == call.Cmd {
		return c.exec(c.args[max(slices.IndexFunc(c.args, func(arg value) bool { return arg.text == words[0].text }), 0):])
	}
	if content, ok := c.recall(words[0]); ok {
		c.runsDownload(content.content)
	}
	arguments := c.join(slices.Concat(o.values("-argumentlist"), words[1:]), " ")
	return c.exec(slices.Concat(words[:1], c.cmdWords(arguments)))
}

func (c *command) startPowerShell() value {
	script := c.stdin
	for i := 0; i < len(c.args); i++ {
		name, rest := strings.ToLower(strings.TrimLeft(c.args[i].text, "-/")), c.args[i+1:]
		switch isFlag := len(name) < len(c.args[i].text) && name != "" && !strings.ContainsAny(name, "/."); {
		case c.args[i].text == "-":
			continue
		case !isFlag && strings.HasSuffix(name, ".ps1"):
			script = c.read(c.args[i])
		case !isFlag:
			script = c.join(c.args[i:], " ")
		case len(rest) == 0 || rest[0].text == "-":
			continue
		case shortens(name, "command"):
			script = c.join(rest, " ")
		case shortens(name, "encodedcommand") || name == "ec":
			script = decode(rest[0], "base64")
			script.text = strings.ReplaceAll(script.text, "\x00", "") // UTF-16, of which commands use only ASCII
		case shortens(name, "file"):
			script = c.read(rest[0])
		case among(name, "ep ex exec executionpolicy w win windowstyle wd workingdirectory version inputformat outputformat"):
			i++
			continue
		default:
			continue
		}
		break
	}
	return c.subshell(func() value { return c.runScript(script, call.PowerShell, value{}) })
}

func (c *command) startCmd() value {
	script := c.stdin
	if words := c.argsAfter("/c /C /k /K /r /R //c //C //k"); len(words) == 1 {
		script = words[0]
	} else if len(words) > 1 {
		words = slices.Clone(words)
		for i, w := range words {
			if strings.Contains(w.text, " ") {
				words[i].text = `"` + w.text + `"`
			} else if strings.HasPrefix(w.text, "//") { // as Git Bash needs switches written
				words[i].text = w.text[1:]
			}
		}
		script = c.join(words, " ")
	}
	return c.subshell(func() value { return c.runScript(script, call.Cmd, value{}) })
}
