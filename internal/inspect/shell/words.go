package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// anyNumber stands for a count, a date or a process id, none of which can make a path lead elsewhere.
const anyNumber = "1000"

// fields expands words into a command's arguments. Globs are left for the path resolver.
func (a *analysis) fields(words []*syntax.Word) []value {
	fields := make([]value, 0, len(words))
	for _, w := range words {
		if !hasBraces(w) {
			fields = a.appendFields(fields, w)
			continue
		}
		braced := *w
		syntax.SplitBraces(&braced)
		shortenSequences(&braced)
		for each, err := range expand.BracesSeq(&expand.Config{}, &braced) {
			if err != nil {
				a.steps = maxSteps
			}
			if !a.step() {
				break
			}
			fields = a.appendFields(fields, each)
		}
	}
	return fields
}

func hasBraces(w *syntax.Word) bool {
	return slices.ContainsFunc(w.Parts, func(part syntax.WordPart) bool {
		text, ok := part.(*syntax.Lit)
		return ok && strings.Contains(text.Value, "{")
	})
}

// shortenSequences makes {1..5000} stand for its two ends.
func shortenSequences(w *syntax.Word) {
	for _, part := range w.Parts {
		if braces, ok := part.(*syntax.BraceExp); ok && braces.Sequence {
			if _, err := strconv.Atoi(braces.Elems[0].Lit()); err == nil {
				braces.Sequence, braces.Elems = false, braces.Elems[:2]
			}
		}
	}
}

// A fieldList collects the fields of one word.
type fieldList struct {
	*analysis
	fields []value
	open   bool // the last field can still grow
}

func (l *fieldList) add(v value) {
	if l.open {
		last := &l.fields[len(l.fields)-1]
		*last = l.concat(*last, v)
	} else {
		l.fields, l.open = append(l.fields, v), true
	}
}

// addApart adds values of which each but the first starts a field.
func (l *fieldList) addApart(values []value) {
	l.bytes += 64 * len(values)
	for i, v := range values {
		l.open = l.open && i == 0
		l.add(v)
	}
}

func (l *fieldList) addSplit(v value) {
	if v.text == "" {
		return
	}
	separators := " \t\n"
	if b := l.lookUp("IFS"); b != nil && len(b.values) > 0 {
		separators = b.values[0].text
	}
	l.bytes += len(v.text)
	l.open = l.open && !strings.ContainsAny(v.text[:1], separators)
	l.addApart(v.split(separators))
	l.open = l.open && !strings.ContainsAny(v.text[len(v.text)-1:], separators)
}

func (l *fieldList) addQuoted(quoted *syntax.DblQuoted) {
	if len(quoted.Parts) == 0 {
		l.add(value{})
	}
	for _, part := range quoted.Parts {
		if elements, ok := l.elements(part); ok {
			l.addApart(elements)
		} else {
			l.add(l.part(part, true))
		}
	}
}

func (a *analysis) appendFields(fields []value, w *syntax.Word) []value {
	l := fieldList{analysis: a, fields: fields}
	for i, part := range w.Parts {
		if a.exhausted() {
			break
		}
		switch part := part.(type) {
		case *syntax.Lit:
			if part.Value != "" {
				l.add(a.unquoted(part.Value, i == 0))
			}
		case *syntax.DblQuoted:
			l.addQuoted(part)
		case *syntax.ParamExp, *syntax.CmdSubst:
			l.addSplit(a.part(part, false))
		default:
			l.add(a.part(part, false))
		}
	}
	return l.fields
}

// word expands a word that is not split, such as the value of an assignment.
func (a *analysis) word(w *syntax.Word) (v value) {
	if w == nil {
		return v
	}
	for i, part := range w.Parts {
		if text, ok := part.(*syntax.Lit); ok {
			v = a.concat(v, a.unquoted(text.Value, i == 0))
		} else {
			v = a.concat(v, a.part(part, false))
		}
	}
	return v
}

// unquoted returns the value of bare text. A tilde is left for the path resolver, unless the
// command has given HOME a value of its own.
func (a *analysis) unquoted(text string, first bool) value {
	if first && (text == "~" || strings.HasPrefix(text, "~/")) && a.lookUp("HOME") != nil {
		return a.concat(a.variable("HOME"), literal(unescape(text[1:], "")))
	}
	if len(text) > 2 && text[1] == ':' && text[2] == '\\' { // a Windows path, meant for a Windows program
		return a.written(text)
	}
	return a.written(unescape(text, ""))
}

// written returns text of the current script. What is unknown in it was put there by the outer
// shell, and carries the script's data.
func (a *analysis) written(text string) value {
	if len(a.source.origins) > 0 && strings.Contains(text, unknown) {
		return a.source.with(text)
	}
	return literal(text)
}

func (a *analysis) part(part syntax.WordPart, quoted bool) value {
	switch part := part.(type) {
	case *syntax.Lit:
		if quoted {
			return a.written(unescape(part.Value, "$`\"\\"))
		}
		return a.written(unescape(part.Value, ""))
	case *syntax.SglQuoted:
		if part.Dollar {
			text, _, _ := strings.Cut(backslashes(part.Value), "\x00")
			return a.written(text)
		}
		return a.written(part.Value)
	case *syntax.DblQuoted:
		var v value
		for _, inner := range part.Parts {
			v = a.concat(v, a.part(inner, true))
		}
		return v
	case *syntax.ParamExp:
		return a.parameter(part)
	case *syntax.CmdSubst:
		out := a.subshell(func() value { return a.statements(part.Stmts, value{}) })
		return out.with(strings.TrimRight(out.text, "\n"))
	case *syntax.ProcSubst:
		out := a.subshell(func() value { return a.statements(part.Stmts, a.substitutionInput(part)) })
		name := "/dev/fd/" + strconv.Itoa(100+a.steps)
		a.remember(name, file{content: out})
		return literal(name)
	case *syntax.ArithmExp:
		if part.X != nil {
			a.substitutionsIn(part.X)
		}
		return literal(anyNumber)
	case *syntax.ExtGlob:
		if part.Op == syntax.GlobExcept {
			return literal("*")
		}
		return literal("{" + strings.ReplaceAll(part.Pattern.Value, "|", ",") + "}")
	}
	return unknownValue()
}

// substitutionInput is what the command of a process substitution reads.
func (a *analysis) substitutionInput(part *syntax.ProcSubst) value {
	if part.Op == syntax.CmdOut {
		return a.concat(unknownValue(), a.piped)
	}
	return value{}
}

// unescape removes the backslash before the given characters, or before any if none are given.
func unescape(text, special string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			if text[i+1] == '\n' {
				i++
				continue
			}
			if special == "" || strings.IndexByte(special, text[i+1]) >= 0 {
				i++
			}
		}
		plain = append(plain, text[i])
	}
	return string(plain)
}

// backslashes decodes escapes such as \n and \x72.
func backslashes(text string) string {
	decoded, _, err := expand.Format(&expand.Config{}, text, nil)
	if err != nil {
		return unknown
	}
	return decoded
}
