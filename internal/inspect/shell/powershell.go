package shell

import (
	"strings"

	"github.com/toolgate/toolgate/call"
)

// A psReader follows PowerShell as it reads it. It knows the language's common forms: pipelines,
// quotes, variables, brackets, blocks and method calls. Every block is taken to run.
type psReader struct {
	*analysis
	text   string
	at     int
	broken bool
}

func (a *analysis) powerShell(stdin value) value {
	// PowerShell takes typographic quotes and dashes for plain ones.
	plain := strings.Map(func(r rune) rune {
		switch r {
		case '‘', '’':
			return '\''
		case '“', '”':
			return '"'
		case '–', '—', '―':
			return '-'
		case '\u00a0':
			return ' '
		}
		return r
	}, a.source.text)
	r := &psReader{analysis: a, text: plain}
	out := r.statements(0, stdin)
	if r.broken {
		a.unreadable(r.text)
	}
	return out
}

func (r *psReader) peek() byte {
	if r.at < len(r.text) {
		return r.text[r.at]
	}
	return 0
}

func (r *psReader) skip(prefix string) bool {
	ok := strings.HasPrefix(r.text[r.at:], prefix)
	if ok {
		r.at += len(prefix)
	}
	return ok
}

// until returns the text up to an end mark, and moves past the mark.
func (r *psReader) until(end string) string {
	text, _, found := strings.Cut(r.text[r.at:], end)
	r.at = min(r.at+len(text)+len(end), len(r.text))
	r.broken = r.broken || !found
	return text
}

func (r *psReader) skipSpace() {
	for {
		switch {
		case r.skip(" "), r.skip("\t"), r.skip("`\n"), r.skip("`\r\n"):
		case r.skip("<#"):
			r.until("#>")
		case r.peek() == '#':
			for r.at < len(r.text) && r.peek() != '\n' && r.peek() != '\r' {
				r.at++
			}
		default:
			return
		}
	}
}

// statements reads up to a closing bracket, or to the end if closer is 0.
func (r *psReader) statements(closer byte, stdin value) value {
	return r.nested(func() (out value) {
		for r.step() {
			out = r.then(out, r.pipeline(stdin))
			if r.at >= len(r.text) {
				r.broken = r.broken || closer != 0
				break
			}
			ch := r.peek()
			if r.at++; ch == closer && closer != 0 {
				break
			}
			r.broken = r.broken || ch == ')' || ch == '}'
		}
		return out
	})
}

func (r *psReader) pipeline(stdin value) value {
	out := r.element(stdin)
	for !strings.HasPrefix(r.text[r.at:], "||") && r.skip("|") && r.step() {
		for r.skipSpace(); r.skip("\n") || r.skip("\r"); {
			r.skipSpace()
		}
		r.set("_", out.with(strings.TrimSpace(out.text)))
		out = r.element(out)
	}
	if strings.HasPrefix(r.text[r.at:], "||") || strings.HasPrefix(r.text[r.at:], "&&") {
		r.at++
	}
	return out
}

// element reads one command, assignment or expression.
func (r *psReader) element(stdin value) value {
	r.skipSpace()
	start := r.at
	if name, ok := r.assignedName(); ok {
		v := r.nested(func() value { return r.pipeline(value{}) })
		r.noteOverride(name, excerpt(r.text[start:r.at]))
		r.set(name, v.with(strings.TrimRight(v.text, "\n")))
		return value{}
	}
	called := !strings.HasPrefix(r.text[r.at:], "&&") && r.skip("&") || r.skip(". ")
	r.skipSpace()
	isCommand := called && r.peek() != '{' || strings.IndexByte(`$"'([@{-!0123456789`, r.peek()) < 0
	words, sinks := r.words()
	c := &command{analysis: r.analysis, from: excerpt(r.text[start:r.at])}
	var out value
	switch {
	case len(words) == 0:
	case among(strings.ToLower(words[0].text), "if while") && len(words) > 1:
		out = r.join(words[2:], "") // a condition is not printed
	case !isCommand || isKeyword(words[0].text) && stdin.text == "":
		for _, w := range words {
			if w.text != "+" {
				out = r.concat(out, w)
			}
		}
	default:
		out = r.run(words, c.from, stdin)
	}
	for _, to := range sinks {
		if to.stdout {
			c.store(to.target, out, to.append)
			out = value{}
		} else {
			c.store(to.target, unknownValue(), to.append)
		}
	}
	return out
}

func isKeyword(word string) bool {
	return among(strings.ToLower(word), "if elseif else foreach for while do try catch finally switch function param return throw")
}

// assignedName reads "$name =", or the "$name in" of a loop.
func (r *psReader) assignedName() (string, bool) {
	start := r.at
	if r.skip("$") {
		name := r.variableName()
		if r.skipSpace(); r.skip("=") || r.skip("+=") || r.skip("in ") {
			return name, true
		}
	}
	r.at = start
	return "", false
}

// variableName reads a name, which is the same in any case and with or without env: before it.
func (r *psReader) variableName() string {
	start := r.at
	name := ""
	if r.skip("{") {
		name = r.until("}")
	} else {
		for isNameByte(r.peek()) && r.peek() != '$' && r.peek() < 0x80 || r.peek() == ':' && among(strings.ToLower(r.text[start:r.at]), "env script global") {
			r.at++
		}
		name = r.text[start:r.at]
	}
	return strings.ToUpper(name[strings.IndexByte(name, ':')+1:])
}

func (r *psReader) words() (words []value, sinks []sink) {
	for r.skipSpace(); r.at < len(r.text) && strings.IndexByte(";\n\r|&)}", r.peek()) < 0 && r.step(); r.skipSpace() {
		switch rest := r.text[r.at:]; {
		case r.skip(","), r.skip("2>&1"), r.skip("*>&1"):
		case rest[0] == '>' || len(rest) > 1 && rest[1] == '>' && strings.IndexByte("123456*", rest[0]) >= 0:
			to := sink{stdout: strings.IndexByte(">1*", rest[0]) >= 0}
			r.until(">")
			to.append = r.skip(">")
			r.skipSpace()
			to.target = r.psWord()
			sinks = append(sinks, to)
		default:
			words = append(words, r.psWord())
		}
	}
	return words, sinks
}

func (r *psReader) psWord() (v value) {
	for start := r.at; r.at < len(r.text) && strings.IndexByte(" \t;\n\r|&)},", r.peek()) < 0 && !r.exhausted(); {
		var part value
		switch first := r.at == start; {
		case !first && strings.IndexByte("({", r.peek()) >= 0 && r.text[r.at-1] != '+':
			return v // if(...){...}, or iex(...)
		case r.skip("@'"):
			part = r.written(r.until("\n'@"))
		case r.skip(`@"`):
			part = r.interpolated("\n\"@")
		case r.skip("'"):
			part = r.members(r.singleQuoted())
		case r.skip(`"`):
			part = r.members(r.interpolated(`"`))
		case r.skip("@{"):
			part = r.table()
		case r.skip("{"):
			part = r.statements('}', value{})
		case r.skip("("), r.skip("$("), r.skip("@("):
			part = r.members(r.bracket())
		case r.skip("$"):
			part = r.members(r.psVariable())
		case first && r.skip("["):
			part = r.members(literal("[" + strings.ToLower(r.until("]")) + "]"))
		case r.skip("`"):
			part = r.escaped(false)
		case !first && r.peek() == '+' && strings.IndexByte(`'")`, r.text[r.at-1]) >= 0:
			r.at++
		default:
			part = r.plain(" \t;\n\r|&(){},'\"$`")
		}
		if v.text == "[bool]" {
			part = part.consumed()
		}
		v = r.concat(v, part)
	}
	return v
}

// plain reads one character, and those after it up to a special one.
func (r *psReader) plain(special string) value {
	start := r.at
	for r.at++; r.at < len(r.text) && strings.IndexByte(special, r.peek()) < 0; {
		r.at++
	}
	return r.written(r.text[start:r.at])
}

func (r *psReader) bracket() value {
	out := r.statements(')', value{})
	return out.with(strings.TrimRight(out.text, "\n"))
}

func (r *psReader) psVariable() value {
	switch name := r.variableName(); name {
	case "":
		return literal("$")
	case "NULL":
		return value{}
	case "TRUE", "FALSE":
		return literal(strings.ToLower(name))
	case "PSSCRIPTROOT":
		return r.here().directory()
	default:
		return r.variable(name)
	}
}

func (r *psReader) singleQuoted() value {
	start := r.at
	for r.until("'"); r.skip("'"); {
		r.until("'")
	}
	return r.written(strings.ReplaceAll(strings.TrimSuffix(r.text[start:r.at], "'"), "''", "'"))
}

func (r *psReader) escaped(inString bool) value {
	if r.at >= len(r.text) {
		return value{}
	}
	if r.at++; inString && r.text[r.at-1] == 'n' {
		return literal("\n")
	}
	return literal(r.text[r.at-1 : r.at])
}

func (r *psReader) interpolated(end string) (v value) {
	for r.at < len(r.text) && !r.exhausted() {
		switch {
		case end == `"` && r.skip(`""`):
			v = r.concat(v, literal(`"`))
		case r.skip(end):
			return v
		case r.skip("`"):
			v = r.concat(v, r.escaped(true))
		case r.skip("$("):
			v = r.concat(v, r.bracket())
		case r.skip("$"):
			v = r.concat(v, r.psVariable())
		default:
			v = r.concat(v, r.plain("`$"+end[:1]))
		}
	}
	r.broken = true
	return v
}

// table reads a hash table, of which only the data matters.
func (r *psReader) table() value {
	return r.nested(func() (v value) {
		for r.at < len(r.text) && !r.skip("}") && r.step() {
			words, _ := r.words()
			v = r.concat(v, r.join(words, "").with(""))
			if r.peek() != '}' {
				r.at = min(r.at+1, len(r.text))
			}
		}
		return v.scrambled()
	})
}

// members reads the properties and method calls that follow a value.
func (r *psReader) members(v value) value {
	for r.step() {
		start := r.at
		if !r.skip(".") && !r.skip("::") || r.peek() == '{' {
			r.at = start
			break
		}
		name := strings.ToLower(r.variableName())
		if !r.skip("(") {
			if among(name, "length count") {
				v = literal(anyNumber)
			} else if !among(name, "fullname path content value source") && !strings.HasPrefix(v.text, "[") {
				r.at = start
				break
			}
			continue
		}
		var args []value
		r.nested(func() value {
			args, _ = r.words()
			return value{}
		})
		r.broken = !r.skip(")") || r.broken
		c := &command{analysis: r.analysis, name: name, args: args, from: excerpt(r.text)}
		v = c.method(v)
	}
	return v
}

// method follows a call of a .NET method.
func (c *command) method(receiver value) value {
	if len(c.args) == 0 {
		if c.name == "delete" {
			c.delete(receiver, false)
		}
		return receiver
	}
	first, last := c.args[0], c.args[len(c.args)-1]
	switch c.name {
	case "downloadstring", "downloaddata", "openread":
		return c.contact(first, value{})
	case "downloadfile":
		c.store(last, c.contact(first, value{}), false)
	case "uploadfile":
		return c.contact(first, c.read(last))
	case "uploadstring", "uploaddata":
		return c.contact(first, last)
	case "readalltext", "readallbytes", "readalllines":
		return c.read(first)
	case "writealltext", "writeallbytes", "writealllines", "appendalltext":
		c.store(first, last, c.name == "appendalltext")
	case "delete":
		c.delete(first, len(c.args) > 1)
	case "frombase64string":
		return decode(first, "base64")
	case "getstring":
		return first.with(strings.ReplaceAll(first.text, "\x00", ""))
	case "getenvironmentvariable":
		return c.variable(strings.ToUpper(first.text))
	case "setenvironmentvariable":
		c.noteOverride(strings.ToUpper(first.text), c.from)
	case "getfolderpath":
		return c.variable(strings.ToUpper(first.text))
	case "create", "invokescript":
		if receiver.text == "[scriptblock]" || c.name == "invokescript" {
			c.self = c.add(call.Action{Capability: call.ProcessExecute, Resource: "scriptblock"})
			return c.runScript(first, call.PowerShell, value{}).with("scriptblock")
		}
	}
	return c.concat(receiver, c.join(c.args, "")).scrambled()
}
