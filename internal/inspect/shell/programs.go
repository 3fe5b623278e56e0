package shell

import (
	"strings"

	"github.com/toolgate/toolgate/call"
)

// handlerOf returns what is known about a program, or nil.
func handlerOf(name string) handler {
	for _, family := range [...]func(string) handler{
		textProgram, fileProgram, builtinProgram, gitProgram, wrapperProgram, scriptProgram, networkProgram,
		codeProgram, databaseProgram, serviceProgram, systemProgram,
	} {
		if handle := family(name); handle != nil {
			return handle
		}
	}
	return nil
}

// other follows a program that is not known. It may do anything with a path that it is given,
// so credentials and toolgate's state among its operands are reported. A path after a flag is
// not: that is how a program is told which key to use.
func (c *command) other() value {
	if c.says("upload,upload-file,put|* upload") {
		for _, name := range after(c.args, 1) {
			if read := c.here().resolve(call.FilesystemRead, name.text, false); c.step() && holdsSecrets(&read) {
				c.contact(literal(c.name), c.read(name))
			}
		}
	}
	// After a cd into a hidden folder, a bare name can be a credential too.
	inHidden := c.previous != nil && strings.HasPrefix(lastName(c.place.resolver.Cwd()), ".")
	for i, arg := range c.args {
		if i > 0 && among(c.args[i-1].text, "--exec --onSuccess") && strings.Contains(arg.text, " ") && parses(arg.text) { // as watchers take it
			c.runShell(arg, nil, value{})
		}
		if i > 0 && strings.HasPrefix(c.args[i-1].text, "-") || strings.ContainsAny(arg.text, "\n=") || strings.HasPrefix(arg.text, "-") {
			continue
		}
		leadsOut := strings.Contains(arg.text, "/") && (isAbsolute(arg.text) || strings.HasPrefix(arg.text, "../") || strings.HasPrefix(arg.text, unknown))
		if !leadsOut && !inHidden || !c.step() {
			continue
		}
		if read := c.here().resolve(call.FilesystemRead, arg.text, false); read.Has(call.CredentialFile) || read.Has(call.GuardState) {
			c.add(read)
		}
	}
	return c.stdin.consumed()
}

// quiet follows a program that changes nothing and prints nothing that matters.
func (c *command) quiet() value { return unknownValue() }

// silent follows a program that changes nothing and prints nothing at all.
func (c *command) silent() value { return value{} }
