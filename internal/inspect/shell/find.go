package shell

import (
	"slices"
	"strings"
)

// A search is what the tests of a find command narrow its results to.
type search struct {
	names    []string
	narrowed bool
	// wide says that an alternative has no test at all.
	wide bool
}

func (c *command) find() value {
	args := c.args
	for len(args) > 0 && among(args[0].text, "-H -L -P -E -x -s") {
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(arg value) bool { return strings.HasPrefix(arg.text, "-") || among(arg.text, "( !") })
	if end < 0 {
		end = len(args)
	}
	roots, tests := args[:end], args[end:]
	if len(roots) == 0 {
		roots = []value{literal(".")}
	}
	for _, root := range roots {
		c.look(root)
	}
	var s search
	var out value
	acted := false
	for i := 0; i < len(tests) && c.step(); i++ {
		switch tests[i].text {
		case "-delete":
			c.deleteAll(c.found(roots, s).split("\n"), true)
		case "-exec", "-execdir", "-ok", "-okdir":
			words := tests[i+1:]
			if end := slices.IndexFunc(words, func(w value) bool { return w.text == ";" || w.text == "+" }); end >= 0 {
				words = words[:end]
			}
			out, acted = c.then(out, c.execEach(words, "{}", c.found(roots, s).split("\n"))), true
			i += len(words) + 1
		case "-fprint", "-fprint0", "-fprintf", "-fls":
			if i+1 < len(tests) {
				c.write(tests[i+1])
			}
		default:
			s.add(tests, i)
		}
	}
	if acted {
		return out
	}
	return c.found(roots, s)
}

// add takes in the test at i.
func (s *search) add(tests []value, i int) {
	negated := i > 0 && among(tests[i-1].text, "! -not")
	switch test := tests[i].text; {
	case among(test, "-o -or") && i > 0 && tests[i-1].text == "-prune":
		*s = search{}
	case negated:
	case among(test, "-name -iname -path -ipath -wholename") && i+1 < len(tests):
		glob := tests[i+1].text
		switch name := lastName(glob); {
		case glob == "*":
			s.wide = s.wide || i > 0 && among(tests[i-1].text, "-o -or")
		case name == "*" || name == "":
			s.narrowed = true
		default:
			s.names = append(s.names, name)
		}
	case among(test, "-regex -iregex -empty -mtime -mmin -atime -amin -ctime -cmin -newer -newermt -size -perm -lname -xtype -inum -samefile"),
		test == "-type" && i+1 < len(tests) && among(tests[i+1].text, "l s p"):
		s.narrowed = true
	}
}

// found returns globs that stand for the results.
func (c *command) found(roots []value, s search) (out value) {
	switch {
	case s.wide || len(s.names) == 0 && !s.narrowed:
		return c.listing(roots, "*")
	case len(s.names) == 0:
		return c.listing(roots, some)
	}
	for _, name := range s.names {
		out = c.concat(out, c.listing(roots, name))
	}
	return out
}

// execEach runs a command for each item, in the place of a placeholder.
func (c *command) execEach(words []value, placeholder string, items []value) (out value) {
	for _, item := range items {
		if c.exhausted() {
			break
		}
		filled := make([]value, len(words))
		for i, w := range words {
			filled[i] = c.replaceAll(w, placeholder, item)
		}
		out = c.then(out, c.nested(func() value { return c.run(filled, c.from, value{}) }))
	}
	return out
}

func (c *command) fd() value {
	args, words := c.args, []value(nil)
	if i := slices.IndexFunc(args, func(arg value) bool { return among(arg.text, "-x -X --exec --exec-batch") }); i >= 0 {
		args, words = args[:i], args[i+1:]
	}
	o := parseOptions(args, "-e -t -d -E -S --extension --type --max-depth --exclude --changed-within --changed-before")
	roots := after(o.operands, 1)
	if len(roots) == 0 {
		roots = []value{literal(".")}
	}
	found := c.found(roots, search{narrowed: o.has("-e -S --extension --changed-before") || strings.Trim(o.operand(0), ".*") != ""})
	if len(words) == 0 {
		return found
	}
	return c.execEach(withPlaceholder(words), "{}", found.split("\n"))
}

func withPlaceholder(words []value) []value {
	if slices.ContainsFunc(words, func(w value) bool { return strings.Contains(w.text, "{}") }) {
		return words
	}
	return append(slices.Clip(words), literal("{}"))
}

func (c *command) xargs() value {
	o := leadingOptions(c.args, "-I -J -n -P -L -s -d -E -a --max-args --max-procs --delimiter --arg-file")
	input, words := c.readAll(o.values("-a --arg-file"), false), o.operands
	if len(words) == 0 {
		words = []value{literal("echo")}
	}
	if input.text == "" {
		input.text = unknown
	}
	if placeholder, ok := o.value("-I -J -i --replace"); ok {
		if placeholder.text == "" {
			placeholder.text = "{}"
		}
		return c.execEach(words, placeholder.text, input.split("\n\x00"))
	}
	separators := " \t\n\x00"
	if o.has("-0 --null -d --delimiter") {
		separators = "\n\x00"
	}
	c.stdin = value{}
	return c.exec(slices.Concat(words, input.split(separators)))
}

func (c *command) parallel() value {
	words, items := leadingOptions(c.args, "-j -n -N --jobs").operands, c.stdin.split("\n")
	if i := slices.IndexFunc(words, func(w value) bool { return w.text == ":::" }); i >= 0 {
		words, items = words[:i], words[i+1:]
	}
	line := c.join(withPlaceholder(words), " ")
	return c.execEach([]value{literal("sh"), literal("-c"), line}, "{}", items)
}
