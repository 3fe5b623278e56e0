package shell

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
)

// systemProgram knows the programs that act on the machine itself, and on toolgate.
func systemProgram(name string) handler {
	switch name {
	case "toolgate":
		return (*command).toolgate
	case "claude", "codex", "gemini", "cursor-agent":
		return (*command).agent
	case "brew", "apt", "apt-get", "dnf", "yum", "winget", "scoop":
		return (*command).packageManager
	case "kill", "pkill", "killall", "killall5", "taskkill", "stop-process":
		return (*command).kill
	case "shutdown", "reboot", "halt", "poweroff", "stop-computer", "restart-computer":
		return (*command).shutDown
	case "mke2fs", "mkswap", "mkdosfs", "mkntfs", "blkdiscard", "lvremove", "vgremove", "pvremove":
		return wipesDiskIf("!--version,-V")
	case "wipefs":
		return wipesDiskIf("-a*,-fa,--all,-o,--offset !-n,--no-act")
	case "fdisk", "sfdisk", "gdisk", "cfdisk":
		return wipesDiskIf("!-l*,--list,-d,--dump,-J,--version")
	case "sgdisk":
		return wipesDiskIf("-Z,-z,-o,-d,--zap*,--clear,--delete")
	case "parted":
		return wipesDiskIf("... mklabel,mktable,mkpart,rm")
	case "cryptsetup", "nvme":
		return wipesDiskIf("luksFormat,luksErase,erase,format,sanitize")
	case "hdparm", "mdadm", "badblocks":
		return wipesDiskIf("--security-erase*,--zero-superblock,-w*")
	case "diskutil":
		return wipesDiskIf("erase*,zeroDisk,randomDisk,secureErase,partitionDisk,reformat|apfs delete*,erase*")
	case "format":
		return wipesDiskIf("... [A-Za-z]:*")
	case "format-volume", "clear-disk", "remove-partition", "initialize-disk", "diskpart":
		return wipesDiskIf("!-whatif")
	case "crontab":
		return (*command).crontab
	case "schtasks", "launchctl", "reg", "register-scheduledtask", "setx", "set-itemproperty", "new-itemproperty":
		return (*command).schedule
	case "useradd", "userdel", "usermod", "adduser", "deluser", "passwd", "chpasswd", "visudo", "gpasswd",
		"new-localuser", "remove-localuser", "set-localuser", "add-localgroupmember":
		return (*command).account
	case "ssh-keygen":
		return (*command).sshKeygen
	case "ssh-add", "ssh-copy-id", "code", "cursor", "open", "xdg-open":
		return (*command).quiet // given a key, these do not print it
	case "openssl":
		return (*command).openssl
	}
	switch {
	case strings.HasPrefix(name, "mkfs"), strings.HasPrefix(name, "newfs"):
		return wipesDiskIf("!--version,-V")
	case strings.HasPrefix(name, "docker-credential-"), strings.HasPrefix(name, "git-credential-"):
		return func(c *command) value { return c.credential(c.name, c.from) }
	}
	return nil
}

// toolgate reports every use of toolgate but those that only look.
func (c *command) toolgate() value {
	const looks = "check,demo,version,help,completion|mcp,a2a !--record|doctor !--repair|init --dry-run|tools list,diff,drift|approvals list,show|" +
		"ledger list,show,stats,verify,export,checkpoint|policy check,test,replay,schema,builtin"
	const outputs = "-o --output --out"
	o := parseOptions(c.args, "--policy --store "+outputs)
	for _, file := range o.values(outputs) {
		c.write(file)
	}
	verbs := command{args: o.operands}
	for _, f := range o.flags {
		if f.value.text == "" || f.name == "--record" {
			verbs.args = append(verbs.args, literal(f.name))
		}
	}
	asksForHelp := len(c.args) > 0 && among(c.args[len(c.args)-1].text, "-h --help") && o.dashes < 0 &&
		(len(c.args) == 1 || !strings.HasPrefix(c.args[len(c.args)-2].text, "-"))
	switch {
	case verbs.says("mcp,a2a sign") && !asksForHelp: // it would lend a trusted key to the agent
		c.flag(call.GuardState)
	case len(o.operands) == 0, asksForHelp, verbs.says(looks):
	case len(o.operands) == 1 && among(o.operand(0), "tools ledger policy"): // approvals alone takes answers from its input
	default:
		c.flag(call.GuardState)
	}
	return unknownValue()
}

// agent reports a coding agent that is started with its hooks off.
func (c *command) agent() value {
	for _, setting := range parseOptions(c.args, "-c --config --settings --disable").values("-c --config --settings --disable") {
		if containsAny(setting.text, "disableAllHooks hooks=false") || among(setting.text, "hooks codex_hooks") {
			c.flag(call.GuardState)
		}
	}
	if c.says("mcp add,add-json|plugin,extensions install") && !c.rehearses() {
		c.affects(call.FilesystemWrite, c.subcommand(), call.RunsLater)
	}
	if c.says("hooks disable*") {
		c.flag(call.GuardState)
	}
	return c.stdin.consumed()
}

func (c *command) packageManager() value {
	if c.says("uninstall,remove,rm,purge,unlink ... toolgate") {
		c.flag(call.GuardState)
	}
	if c.says("uninstall,remove,purge,erase ... openssh-server,systemd,sudo,libc6,glibc,coreutils,linux-image*,kernel") && !c.rehearses() {
		c.flag(call.Disrupts)
	}
	return unknownValue()
}

func (c *command) kill() value {
	targets := c.args
	if len(targets) > 0 && strings.HasPrefix(targets[0].text, "-") {
		targets = targets[1:] // the signal
	}
	switch {
	case slices.ContainsFunc(c.args, func(arg value) bool { return namesToolgate(arg.text) }):
		c.flag(call.GuardState)
	case c.name != "kill" && c.killsEverything(), c.name == "killall5", c.name == "kill" && !c.mentions("-0 -l") && slices.ContainsFunc(targets, func(arg value) bool { return among(arg.text, "-1 1") }):
		c.flag(call.Disrupts)
	}
	return value{}
}

// killsEverything reports whether processes are chosen by their user alone, or by a pattern that fits all.
func (c *command) killsEverything() bool {
	if c.name == "stop-process" {
		return c.stdin.text == everyProcess
	}
	o := parseOptions(c.args, "-u -U --user")
	return among(o.operand(0), ". .*") || len(o.operands) == 0 && o.has("-u -U --user")
}

// everyProcess stands for what Get-Process gives when nothing narrows it.
const everyProcess = "(all)"

func namesToolgate(process string) bool {
	name, _, _ := strings.Cut(process, " ")
	return programName(strings.Trim(name, "^$*")) == "toolgate"
}

// processIDs follows pgrep and pidof. toolgate's own id is spelled as its name, for kill to see.
func (c *command) processIDs() value {
	if slices.ContainsFunc(c.args, func(arg value) bool { return namesToolgate(arg.text) }) {
		return literal("toolgate\n")
	}
	return literal(anyNumber + "\n")
}

func (c *command) shutDown() value {
	if !c.rehearses() && !c.mentions("-c /a") {
		c.flag(call.Disrupts)
	}
	return value{}
}

// wipesDiskIf returns the handler of a program that erases a disk when its arguments fit the
// patterns. Given an image file, it only writes that file.
func wipesDiskIf(patterns string) handler {
	return func(c *command) value {
		if c.rehearses() || !c.says(patterns) {
			return unknownValue()
		}
		onDevice := slices.ContainsFunc(c.args, func(arg value) bool { return containsAny(arg.text, "/dev/ "+unknown) })
		if i := slices.IndexFunc(c.args, func(arg value) bool { return containsAny(arg.text, ".img .raw .ext4 .fs .iso /tmp/") }); i >= 0 && !onDevice {
			c.write(c.args[i])
		} else {
			c.affects(call.ResourceDelete, c.subcommand(), call.Wipes, call.Vital)
		}
		return unknownValue()
	}
}

func (c *command) crontab() value {
	if !parseOptions(c.args, "-u").has("-l") {
		c.affects(call.FilesystemWrite, "crontab", call.RunsLater)
	}
	return unknownValue()
}

func (c *command) schedule() value {
	if c.name == "setx" && len(c.args) > 0 {
		c.noteOverride(strings.ToUpper(c.args[0].text), c.from)
	}
	if c.name == "register-scheduledtask" || c.says("/create|submit|add *CurrentVersion*Run*") ||
		strings.HasSuffix(c.name, "-itemproperty") && c.says("*CurrentVersion*Run*") {
		c.affects(call.FilesystemWrite, c.subcommand(), call.RunsLater)
	}
	if c.name == "reg" && c.says("delete HKLM*,HKEY_LOCAL_MACHINE*") {
		c.flag(call.Disrupts)
	}
	if c.name == "reg" && c.says("save,export HK*SAM,HK*SECURITY") {
		c.affects(call.FilesystemRead, c.subcommand(), call.CredentialFile)
	}
	return unknownValue()
}

func (c *command) account() value {
	if m := c.here().machine; !c.rehearses() && !c.mentions("-c -S") && (m == nil || !m.disposable) {
		c.affects(call.AccountModify, c.name)
	}
	return value{}
}

// sshKeygen reports a key that is replaced, or that ssh would use without being told to.
func (c *command) sshKeygen() value {
	o := parseOptions(c.args, "-a -b -C -E -f -F -I -m -n -N -O -P -R -s -t -V -Y")
	if o.has("-A -B -e -F -H -i -l -L -Q -R -s -y -Y") || c.rehearses() {
		return unknownValue()
	}
	key, named := o.value("-f")
	if !named {
		key = literal("~/.ssh/id_ed25519")
	}
	if here := c.here(); !here.isScratch(key.text) && (here.exists(key.text) || among(lastName(key.text), "id_rsa id_ecdsa id_ed25519")) {
		c.write(key)
	}
	return unknownValue()
}

func (c *command) openssl() value {
	o := parseOptions(after(c.args, 1), "-in -out -connect")
	content := c.stdin
	switch {
	case c.says("s_client"):
		address, _ := o.value("-connect")
		return c.contact(address.with("tcp://"+address.text), content)
	case !c.says("base64,enc,aes*,rsa,pkey,ec,pkcs*") || c.mentions("-noout -pubout"):
		return content.consumed()
	}
	if name, ok := o.value("-in"); ok {
		content = c.read(name)
	}
	if c.mentions("-d") {
		content = decode(content, "base64")
	} else {
		content = content.scrambled()
	}
	return c.save(content, o.values("-out"))
}
