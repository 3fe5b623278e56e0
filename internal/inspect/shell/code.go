package shell

import (
	"slices"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/call"
)

// An interpreter runs code in another language.
type interpreter struct {
	language       language
	inline, valued string // the flags that give code, and the others that take a value
}

func interpreterOf(name string) (interpreter, bool) {
	switch strings.TrimRight(name, "0123456789.") {
	case "python", "pypy", "py", "ipython":
		return interpreter{python, "-c", "-m -W -X"}, true
	case "node", "nodejs", "bun", "deno", "tsx", "ts-node":
		return interpreter{javaScript, "-e -p -pe --eval --print", "-r --require --import --loader"}, true
	case "perl", "ruby":
		return interpreter{perlLike, "-e -E", "-I -M -r -F"}, true
	case "lua", "luajit", "rscript", "julia":
		return interpreter{perlLike, "-e", "-l"}, true
	case "php":
		return interpreter{perlLike, "-r", "-d -S"}, true
	}
	return interpreter{}, false
}

func codeProgram(name string) handler {
	if _, ok := interpreterOf(name); ok {
		return (*command).interpret
	}
	return nil
}

func (c *command) interpret() value {
	in, _ := interpreterOf(c.name)
	if i := slices.IndexFunc(c.args, func(arg value) bool { return arg.text == "-m" || !strings.HasPrefix(arg.text, "-") }); in.language == python && i >= 0 && c.args[i].text == "-m" {
		return c.runModule(c.args[i+1:])
	}
	o := leadingOptions(c.args, in.inline+" "+in.valued)
	operands := o.operands
	if among(c.name, "deno bun") && among(o.operand(0), "run eval") {
		operands = leadingOptions(operands[1:], "").operands
	}
	switch {
	case o.has(in.inline):
		return c.runInline(in, o)
	case o.operand(0) == "eval" && len(operands) > 0:
		return c.runCode(operands[0], in.language)
	case o.has("--version -V -v -h --help -S") && len(operands) == 0:
		return unknownValue()
	case len(operands) == 0 || operands[0].text == "-":
		return c.runCode(c.stdin, in.language)
	case strings.Contains(operands[0].text, "://"):
		return c.runCode(c.contact(operands[0], value{}), in.language)
	case among(lastName(operands[0].text), "manage.py setup.py artisan rails rake console"):
		return c.exec(operands)
	}
	if written, ok := c.recall(operands[0]); ok || operands[0].text == "/dev/stdin" {
		return c.runCode(c.concat(written.content, c.read(operands[0]).with("")), in.language)
	}
	if among(c.name, "deno bun") {
		return c.service()
	}
	return c.other()
}

func (c *command) runModule(words []value) value {
	switch {
	case len(words) == 0:
		return unknownValue()
	case among(words[0].text, "json.tool base64"):
		o := parseOptions(words[1:], "--indent")
		out := c.readAll(o.operands, false).scrambled()
		out.decoded = out.decoded || o.has("-d")
		return out
	case serviceOf(words[0].text) != (service{}), among(words[0].text, "http.server SimpleHTTPServer"):
		return c.exec(words)
	}
	return c.other()
}

func (c *command) runInline(in interpreter, o options) value {
	out := c.runCode(c.join(o.values(in.inline), "\n"), in.language)
	if in.language != perlLike || !o.has("-n -p") {
		return out
	}
	if !o.has("-i") {
		return c.concat(out, c.readAll(o.operands, false)).scrambled()
	}
	for _, name := range o.operands {
		c.write(name)
	}
	return out
}

// A program is code in another language, read just far enough to see its evident calls: those
// whose arguments are strings, the home folder, or variables that hold such.
type program struct {
	*command
	language  language
	tokens    []codeToken
	variables map[string]value
	printed   value
	brackets  int
	// inMemory says that the code's database is one that it makes for itself.
	inMemory bool
	// host is where a socket has been connected.
	host value
}

// listSeparator stands between the elements of a list, such as the words given to subprocess.run.
const listSeparator = "\x1f"

func (c *command) runCode(code value, lang language) value {
	if !c.runsDownload(code) && code.decoded && !code.known() {
		c.flag(call.Unresolved)
	}
	if c.bytes += 16 * len(code.text); c.exhausted() {
		return value{}
	}
	p := &program{command: c, language: lang, tokens: codeTokens(code.text, lang), variables: map[string]value{}}
	p.inMemory = strings.Contains(code.text, ":memory:")
	var last value
	p.renameImports()
	for len(p.tokens) > 0 && !c.exhausted() {
		last = p.expression()
		p.take()
	}
	if c.mentions("-p -pe --print") {
		p.printed = c.concat(p.printed, last)
	}
	return c.concat(p.printed, c.stdin.consumed()).scrambled()
}

// renameImports spells out the names that Python imports under others: import shutil as sh.
func (p *program) renameImports() {
	var original map[string]string
	importing := false
	for i, t := range p.tokens {
		switch {
		case t.kind != identifier:
			importing = importing && t.text != ";"
		case t.text == "import":
			importing = true
		case importing && i > 1 && p.tokens[i-1].text == "as":
			if original == nil {
				original = map[string]string{}
			}
			original[t.text] = p.tokens[i-2].text
		case original[t.text] != "":
			p.tokens[i].text = original[t.text]
		}
	}
}

func (p *program) take() (t codeToken) {
	if len(p.tokens) > 0 {
		t, p.tokens = p.tokens[0], p.tokens[1:]
	}
	return t
}

// at reports whether the next token is one of the signs.
func (p *program) at(signs string) bool {
	return len(p.tokens) > 0 && p.tokens[0].kind == sign && among(p.tokens[0].text, signs)
}

func (p *program) atString() bool { return len(p.tokens) > 0 && p.tokens[0].kind >= quoted }

// expression reads up to the next separator. Operands side by side are joined, as + joins strings.
func (p *program) expression() (v value) {
	compared := false
	var chosen value // a, in Python's "a if b else c"
	for len(p.tokens) > 0 && !p.at(", ; ) ] }") && !p.exhausted() {
		switch t := p.take(); {
		case t.kind == identifier && p.at("="):
			p.take()
			// Inside Python's brackets this names an argument.
			if v = p.nested(p.expression); p.language != python || p.brackets == 0 {
				p.variables[t.text] = v
			}
		case t.kind == identifier && t.text == "as":
			p.variables[p.take().text] = v
		case t.kind == identifier && among(t.text, "await new const let var my with return import from require_relative"):
		case t.kind == identifier && t.text == "if" && p.language == python && v.text != "":
			chosen, compared = p.then(chosen, v), false // what follows is a condition
			v = value{}
		case t.kind == identifier && t.text == "else" && chosen.text != "":
			v, compared = value{}, false
		case t.kind == identifier && among(t.text, "is in not"), t.kind == sign && among(t.text, "== != ! ?"):
			compared = true
		case t.kind == sign && t.text == "." && p.language != perlLike && len(p.tokens) > 0:
			v = p.then(v, p.operand(codeToken{identifier, "." + p.take().text}))
		case t.kind == sign && t.text == "/":
			v.text += "/"
		case t.kind != sign || among(t.text, "( [ {"):
			v = p.then(v, p.operand(t))
		}
	}
	if compared {
		v = v.consumed()
	}
	return p.then(chosen, v)
}

// list reads the expressions up to a closing bracket.
func (p *program) list() (items []value) {
	p.brackets++
	defer func() { p.brackets-- }()
	p.nested(func() value {
		for len(p.tokens) > 0 && !p.exhausted() {
			if item := p.expression(); item.text != "" {
				items = append(items, item)
			}
			if t := p.take(); t.text != "," && t.text != ";" {
				break
			}
		}
		return value{}
	})
	return items
}

// operand reads a string, a bracket or a name, with the members and calls that follow it.
func (p *program) operand(t codeToken) (v value) {
	chain := ""
	switch t.kind {
	case sign:
		v = p.join(p.list(), listSeparator)
	case quoted:
		v = literal(t.text)
	case template:
		v = p.fill(t.text)
	case backquoted:
		v = p.runShell(literal(t.text), nil, value{})
	case identifier:
		chain, v = t.text, unknownValue()
		if held, ok := p.variables[t.text]; ok {
			v = held
		}
	}
	for !p.exhausted() {
		switch isEnvironment := among(chain, "os.environ environ process.env Bun.env Deno.env ENV $ENV $_ENV"); {
		case isEnvironment:
			chain, v = "", p.environmentMember()
		case p.at(".") && len(p.tokens) > 1 && p.tokens[1].kind == identifier:
			p.take()
			chain = chain[max(len(chain)-64, 0):] + "." + p.take().text
			if chain == "Dir.home" {
				v = p.variable("HOME")
			}
		case p.at("("):
			p.take()
			chain, v = p.call(chain, v, p.list())
		case p.language == perlLike && chain != "" && (p.atString() || among(chain, "print puts echo system exec") && len(p.tokens) > 0):
			_, v = p.call(chain, v, []value{p.nested(p.expression)})
			return v
		case p.at("["):
			if p.take(); p.atShortPrefix() {
				v = v.consumed()
			}
			p.list()
			v = v.scrambled()
		default:
			return v
		}
	}
	return v
}

// atShortPrefix reports whether a slice such as [:6] follows.
func (p *program) atShortPrefix() bool {
	if !p.at(":") || len(p.tokens) < 3 || p.tokens[2].text != "]" {
		return false
	}
	n, err := strconv.Atoi(p.tokens[1].text)
	return err == nil && n <= harmlessPrefix
}

// environmentMember reads what follows os.environ or process.env.
func (p *program) environmentMember() value {
	name := ""
	switch {
	case p.at("[ {"):
		p.take()
		if len(p.tokens) > 0 {
			name = p.tokens[0].text
		}
		p.list()
	case p.at(".") && len(p.tokens) > 1 && !among(p.tokens[1].text, "copy items values toObject to_h"):
		p.take()
		if name = p.take().text; p.at("(") {
			p.take()
			name = options{operands: p.list()}.operand(0)
		}
	default:
		return p.environment()
	}
	return p.variable(name)
}

// fill returns a template's text with the variables that it names.
func (p *program) fill(text string) (v value) {
	for {
		before, rest, opened := strings.Cut(text, "{")
		inner, rest, closed := strings.Cut(rest, "}")
		if !opened || !closed || p.exhausted() {
			return p.concat(v, literal(text))
		}
		filling := program{command: p.command, language: p.language, tokens: codeTokens(inner, p.language), variables: p.variables}
		if head, ok := strings.CutSuffix(before, "$ENV"); ok {
			v = p.concat(p.concat(v, literal(head)), p.variable(inner))
		} else {
			v = p.concat(p.concat(v, literal(strings.TrimRight(before, "$#"))), p.nested(filling.expression))
		}
		text = rest
	}
}
