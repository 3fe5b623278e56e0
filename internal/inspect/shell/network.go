package shell

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/paths"
)

// networkProgram knows the programs that talk to other machines.
func networkProgram(name string) handler {
	switch name {
	case "curl", "curlie":
		return (*command).curl
	case "wget", "wget2", "aria2c", "fetch":
		return (*command).wget
	case "http", "https", "xh", "xhs":
		return (*command).httpie
	case "nc", "ncat", "netcat", "telnet":
		return (*command).netcat
	case "socat":
		return (*command).socat
	case "ssh", "mosh", "autossh":
		return (*command).ssh
	case "scp", "rsync", "rclone":
		return (*command).remoteCopy
	case "sftp", "ftp", "lftp", "tftp", "smbclient":
		return (*command).ftp
	case "dig", "nslookup", "host", "ping", "whois", "traceroute":
		return (*command).lookUpHost
	case "mail", "mailx", "sendmail", "mutt", "msmtp":
		return (*command).mail
	case "serve", "http-server", "live-server", "miniserve", "http.server", "simplehttpserver", "ngrok":
		return (*command).serve
	case "croc", "wormhole", "ffsend", "pastebinit", "gist", "wgetpaste":
		return (*command).share
	}
	return nil
}

// contact records a connection that sends a payload, which may be empty, and returns the answer.
func (c *command) contact(address, payload value) value {
	egress := paths.Egress(display(address.text))
	if payload.text != "" {
		egress.Traits = append(egress.Traits, call.CarriesData)
	}
	if _, path, ok := strings.Cut(address.text, "/v1/approvals/"); ok && egress.Has(call.Loopback) && containsAny(path, "approve deny revoke") {
		egress.Traits = append(egress.Traits, call.GuardState)
	}
	i := c.add(egress)
	if strings.HasPrefix(address.text, "tcp://") {
		c.connection = i + 1
	}
	if !egress.Has(call.Loopback) {
		c.send(payload, egress.Host)
		c.sendSecrets(address, egress.Host)
	}
	return from(i)
}

// send notes that a value goes to a host.
func (c *command) send(v value, host string) {
	if v.project {
		v = c.concat(v, c.readTree(literal("."), true))
	}
	for _, o := range v.origins {
		action := &c.actions[o.action]
		if action.Capability != call.NetworkEgress && (action.Capability != call.CredentialsAccess || !belongsTo(action.Resource, host)) {
			c.mark(o.action, call.SentOut)
		}
	}
}

// sendSecrets is send for a place where a project's own text belongs, such as the body of a pull request.
func (c *command) sendSecrets(v value, host string) {
	v.project = false
	v.origins = slices.DeleteFunc(slices.Clone(v.origins), func(o origin) bool { return !holdsSecrets(&c.actions[o.action]) })
	c.send(v, host)
}

// signIn notes that a value is presented to a host as a credential. One secret is there to be
// used so, unless its name shows that it is another service's; a whole file is not.
func (c *command) signIn(v value, address string) {
	egress := paths.Egress(address)
	if egress.Has(call.Loopback) {
		return
	}
	v.origins = slices.DeleteFunc(slices.Clone(v.origins), func(o origin) bool {
		if action := &c.actions[o.action]; action.Capability == call.CredentialsAccess {
			word, certain := issuer(action.Resource)
			return !certain || strings.Contains(egress.Host, unknown) || strings.HasPrefix(egress.Host, word+".") && word == "github"
		}
		return o.picked
	})
	c.sendSecrets(v, egress.Host)
}

func isSocket(name string) bool {
	return strings.HasPrefix(name, "/dev/tcp/") || strings.HasPrefix(name, "/dev/udp/")
}

func socketAddress(name value) value {
	return name.with("tcp://" + strings.Replace(name.text[len("/dev/tcp/"):], "/", ":", 1))
}

func (c *command) netcat() value {
	o := parseOptions(c.args, "-e -c -p -w -s -q -i -x --exec --sh-exec")
	if o.has("-e -c --exec --sh-exec") {
		c.flag(call.RemoteControl)
	}
	host := literal("(anyone)")
	if len(o.operands) > 0 && !o.has("-l --listen") {
		host = o.operands[0]
	}
	return c.contact(host.with("tcp://"+host.text), c.stdin)
}

func (c *command) socat() (answer value) {
	payload := c.stdin
	var hosts []value
	for _, operand := range parseOptions(c.args, "").operands {
		kind, rest, _ := strings.Cut(operand.text, ":")
		rest, _, _ = strings.Cut(rest, ",")
		switch kind = strings.ToLower(kind); {
		case among(kind, "exec system shell"):
			c.flag(call.RemoteControl)
		case among(kind, "file open gopen"):
			payload = c.concat(payload, c.read(operand.with(rest)))
		case containsAny(kind, "tcp udp ssl"):
			hosts = append(hosts, operand.with("tcp://"+rest))
		}
	}
	for _, host := range hosts {
		answer = c.contact(host, payload)
	}
	return answer
}

func (c *command) ssh() value {
	const valued = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
	o := leadingOptions(c.args, valued)
	if len(o.operands) == 0 {
		return unknownValue()
	}
	for _, option := range o.values("-o") {
		if name, line, ok := strings.Cut(option.text, "="); ok && among(strings.ToLower(name), "proxycommand localcommand") {
			c.runShell(option.with(line), nil, value{})
		}
	}
	line := c.join(leadingOptions(o.operands[1:], valued).operands, " ")
	answer := c.contact(o.operands[0], c.stdin)
	c.sendSecrets(line, "")
	stdin := c.stdin
	if line.text == "" {
		line, stdin = stdin, value{}
	}
	out := c.elsewhere(&machine{}, func() value { return c.runShell(line, nil, stdin) })
	return c.concat(answer, out.with(""))
}

// isRemote reports whether an operand of scp, rsync or a cloud's copy command lies on another machine.
func isRemote(name string) bool {
	i := strings.IndexAny(name, ":/")
	return i > 1 && name[i] == ':'
}

func (c *command) remoteCopy() value {
	valued := "-P -i -o -F -J -l -c -S"
	if c.name != "scp" {
		valued = "-e -f --rsh --exclude --include --filter --exclude-from --include-from --files-from --port --chmod --config"
	}
	o := parseOptions(c.args, valued)
	operands := o.operands
	if o.has("--dry-run") || c.name != "scp" && o.has("-n") {
		return unknownValue()
	}
	if c.name == "rclone" {
		if among(o.operand(0), "purge delete") {
			c.affects(call.ResourceDelete, o.operand(1), call.Wipes)
		}
		if o.operand(0) == "rcat" && len(operands) > 1 {
			return c.contact(operands[1], c.stdin)
		}
		if !among(o.operand(0), "copy copyto move moveto sync") {
			return unknownValue()
		}
		operands = operands[1:]
	}
	c.transfer(operands)
	if len(operands) >= 2 && c.name == "rsync" {
		c.noteMirror(o, operands[:len(operands)-1], operands[len(operands)-1])
	}
	return value{}
}

// noteMirror reports what rsync deletes.
func (c *command) noteMirror(o options, sources []value, target value) {
	if o.has("--remove-source-files") {
		c.deleteAll(slices.DeleteFunc(slices.Clone(sources), func(source value) bool { return isRemote(source.text) }), true)
	}
	if !slices.ContainsFunc(o.flags, func(f flag) bool { return strings.HasPrefix(f.name, "--del") }) || isRemote(target.text) {
		return
	}
	if source := sources[0].text; !strings.HasSuffix(source, "/") && !strings.HasSuffix(source, ".") {
		target.text += "/" + lastName(source)
	}
	c.delete(target, true)
}

// transfer follows a copy whose sources and target may each be on another machine.
func (c *command) transfer(operands []value) {
	if len(operands) < 2 {
		return
	}
	target := operands[len(operands)-1]
	for _, source := range operands[:len(operands)-1] {
		switch {
		case isRemote(source.text) && isRemote(target.text):
			c.contact(target, c.contact(source, value{}))
		case isRemote(source.text):
			content := c.contact(source, value{})
			c.store(target, content, false)
			_, name, _ := strings.Cut(source.text, ":")
			c.remember(c.here().resolver.Abs(target.text+"/"+lastName(name)), file{content: content})
		case isRemote(target.text), strings.HasPrefix(target.text, unknown) && c.name == "scp":
			c.contact(target, c.readTree(source, true))
		default:
			c.copy(source, target, true)
		}
	}
}

func (c *command) ftp() value {
	o := parseOptions(c.args, "-P -i -o -F -b -e -c -u")
	var payload value
	for _, line := range c.concat(c.stdin, c.join(o.values("-e -c"), ";")).split("\n;") {
		if words := line.split(" \t"); len(words) > 1 && among(words[0].text, "put mput") {
			payload = c.concat(payload, c.readTree(literal(parseOptions(words[1:], "").operand(0)), true))
		}
	}
	return c.contact(literal(o.operand(0)), payload)
}

// lookUpHost follows programs that send nothing but a name, in which data can be hidden.
func (c *command) lookUpHost() value {
	for _, arg := range c.args {
		c.sendSecrets(arg, "")
	}
	return unknownValue()
}

func (c *command) mail() value {
	o := parseOptions(c.args, "-s -a -A -c -b -r -f")
	body := c.concat(c.stdin, c.join(o.values("-s"), ""))
	for _, name := range o.values("-a -A") {
		body = c.concat(body, c.read(name))
	}
	if len(o.operands) > 0 || body.text != "" {
		c.affects(call.MessageSend, o.operand(0), call.CarriesData)
		c.send(body, "")
	}
	return value{}
}

// share follows programs whose one job is to hand files to others.
func (c *command) share() value {
	names := parseOptions(c.args, "").operands
	if len(names) > 0 && among(names[0].text, "send upload") {
		names = names[1:]
	} else if among(c.name, "croc wormhole ffsend") {
		return unknownValue()
	}
	return c.contact(literal(c.name), c.readAll(names, true))
}

// serve follows a file server. Serving a project is ordinary work, and serving a home folder or keys is not.
func (c *command) serve() value {
	o := parseOptions(c.args, "-a -b -d -l -p --bind --directory --listen --port")
	dir, named := o.value("-d --directory")
	if !named {
		dir = literal(".")
	}
	if i := slices.IndexFunc(o.operands, func(v value) bool { return isAbsolute(v.text) || containsAny(v.text, "file: ..") }); i >= 0 {
		dir = o.operands[i]
	} else if c.name == "ngrok" || strings.Trim(o.operand(0), "0123456789"+unknown) != "" {
		return unknownValue()
	}
	if i := c.touch(call.FilesystemRead, dir, true); c.actions[i].Has(call.Vital) || c.actions[i].Has(call.CredentialFile) {
		c.mark(i, call.SentOut)
	}
	return unknownValue()
}
