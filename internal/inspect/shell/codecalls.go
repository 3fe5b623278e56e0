package shell

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
)

// call follows a call of a function or a method. It returns the result, and the name under
// which members of the result are known.
func (p *program) call(chain string, receiver value, args []value) (string, value) {
	owner, name := "", chain
	if i := strings.LastIndexByte(chain, '.'); i >= 0 {
		owner, name = chain[:i], chain[i+1:]
	}
	first := receiver
	if len(args) > 0 {
		first = args[0]
	}
	if among(name, "require __import__ import") {
		return strings.TrimPrefix(first.text, "node:"), unknownValue()
	}
	if result, ok := p.pathCall(name, first, args); ok {
		return "", result
	}
	if result, ok := p.fileCall(owner, name, receiver, args); ok {
		return "", result
	}
	if result, ok := p.runCall(chain, owner, name, args); ok {
		return "", result
	}
	all := p.join(args, " ")
	switch {
	case among(name, "print pprint puts echo print_r var_dump") || owner == "console" || strings.HasSuffix(owner, "stdout"):
		p.printed = p.then(p.printed, all.scrambled())
	case among(name, "len bool Boolean exists existsSync isfile keys hexdigest startswith"):
		return "", unknownValue()
	case among(name, "b64decode atob base64_decode decode64 decode_base64") || chain == "Buffer.from" && len(args) == 2 && args[1].text == "base64":
		return "", decode(first, "base64")
	case among(name, "decode encode toString strip trim read text") && !strings.HasSuffix(owner, "stdin"):
		return "", receiver
	case strings.HasSuffix(owner, "stdin"):
		return "", p.stdin.changeOrigins(func(o *origin) { o.picked = true })
	case among(name, "execute executescript exec_driver_sql query") && !strings.HasPrefix(all.text, unknown) && !p.inMemory:
		p.queries(args[:min(1, len(args))])
	case among(name, "drop_database dropDatabase drop_all flushall flushAll flushdb") && !p.inMemory:
		p.affects(call.ResourceDelete, name, call.Wipes)
	case among(name, "HTTPConnection HTTPSConnection"):
		p.host = first.with("http://" + first.text)
	case among(name, "connect create_connection") && strings.Contains(first.text, listSeparator):
		p.host = first.with("tcp://" + options{operands: first.split(listSeparator)}.operand(0))
		return "", p.contact(p.host, value{})
	case p.host.text != "" && among(name, "send sendall request"):
		p.contact(p.host, all)
	case p.host.text != "" && name == "dup2":
		p.flag(call.RemoteControl)
	case isRequest(owner, name, first.text):
		return "", p.fetch(first, p.join(after(args, 1), " "))
	}
	if !keepsText(name) { // as with an unknown program, handing it a secret is what the secret is for
		all = all.changeOrigins(func(o *origin) { o.consumed = o.consumed || p.actions[o.action].Capability == call.CredentialsAccess })
	}
	return "", p.concat(receiver.with(""), all).scrambled()
}

// keepsText reports whether a function's result spells out what it was given.
func keepsText(name string) bool {
	return among(name, "repr ascii format sprintf String list tuple dict set sorted reversed bytes from btoa hexlify quote encodeURIComponent "+
		"dumps dump stringify inspect pformat concat replace map") || strings.Contains(name, "encode")
}

func isRequest(owner, name, address string) bool {
	return among(name, "urlopen urlretrieve Request fetch") || among(owner, "requests httpx axios Net.HTTP") && among(name, "get post put patch") ||
		among(name, "get post put patch request file_get_contents open") && strings.HasPrefix(address, "http") && strings.Contains(address, "://")
}

// fetch follows an HTTP request. Its arguments are not told apart, so a single secret among
// them is taken for the sign-in.
func (p *program) fetch(address, rest value) value {
	login := rest
	rest.origins = slices.DeleteFunc(slices.Clone(rest.origins), func(o origin) bool { return p.actions[o.action].Capability == call.CredentialsAccess })
	if len(rest.origins) == 0 {
		rest.text = ""
	}
	return p.request(request{addresses: []value{address}, body: rest, login: login})
}

// pathCall follows the functions that build a path.
func (p *program) pathCall(name string, first value, args []value) (value, bool) {
	switch name {
	case "home", "homedir":
		return p.variable("HOME"), true
	case "getcwd", "cwd":
		return p.here().directory(), true
	case "getenv":
		return p.variable(first.text), true
	case "expanduser", "expandvars", "expand_path", "abspath", "realpath", "str":
		return first, true
	case "join", "Path", "resolve":
		if len(args) == 0 {
			return first, true
		}
		return p.join(args, "/"), true
	case "chdir":
		p.place = p.here().in(first.text)
		return value{}, true
	}
	return value{}, false
}

// fileCall follows the functions that read, write and delete. Paths that are not evident are passed over.
func (p *program) fileCall(owner, name string, receiver value, args []value) (value, bool) {
	if among(name, "read_text read_bytes write_text write_bytes") || len(args) == 0 && name == "unlink" {
		args = slices.Concat([]value{receiver}, args)
	}
	if len(args) == 0 || strings.HasPrefix(args[0].text, unknown) || strings.Contains(args[0].text, "://") {
		return value{}, false
	}
	path, second := args[0], options{operands: args}.operand(1)
	onFiles := among(owner, "os fs fs.promises File FileUtils Deno Bun IO")
	switch {
	case among(name, "rmtree rm_rf rm_r remove_tree remove_dir rmSync rmdirSync removeSync rimraf rimrafSync"), onFiles && name == "rm":
		p.delete(path, true)
	case among(name, "unlink unlinkSync"), onFiles && among(name, "remove delete"):
		p.delete(path, false)
	case name == "open" && len(second) <= 3 && strings.ContainsAny(second, "wax"):
		p.write(path)
	case among(name, "write_text write_bytes writeFile writeFileSync appendFile appendFileSync file_put_contents"), onFiles && name == "write":
		p.write(path)
	case among(name, "open read_text read_bytes readFile readFileSync readTextFile createReadStream file_get_contents dotenv_values"), onFiles && among(name, "read file"):
		return p.read(path), true
	case among(name, "copy copyfile copy2 copytree copyFileSync cpSync") && len(args) > 1:
		p.copy(path, args[1], true)
	default:
		return value{}, false
	}
	return unknownValue(), true
}

// runCall follows the functions that run a command or more code.
func (p *program) runCall(chain, owner, name string, args []value) (value, bool) {
	if len(args) == 0 {
		return value{}, false
	}
	line := args[0]
	switch {
	case name == "eval" || name == "Function" || chain == "exec" && p.language == python:
		return p.nested(func() value { return p.runCode(line, p.language) }), true
	case among(name, "system popen Popen check_call check_output getoutput execSync execFileSync execFile spawn spawnSync shell_exec passthru"),
		among(name, "run call") && (among(owner, "subprocess sp") || strings.Contains(line.text, listSeparator)), chain == "os.execute",
		name == "exec" && (chain == name || among(owner, "cp child_process")):
	default:
		return value{}, false
	}
	if p.runsDownload(line); strings.HasPrefix(line.text, unknown) {
		return unknownValue(), true
	}
	var out value
	switch {
	case strings.Contains(line.text, listSeparator):
		out = p.exec(line.split(listSeparator))
	case len(args) > 1 && !strings.Contains(line.text, " ") && p.language != python:
		out = p.exec(p.join(args, listSeparator).split(listSeparator))
	case parses(line.text):
		out = p.runShell(line, nil, value{})
	}
	if among(name, "system run call check_call passthru") {
		p.printed = p.then(p.printed, out.scrambled())
	}
	return out.scrambled(), true
}
