package shell

import (
	"slices"
	"strings"
)

// cmd follows the current source as Windows' cmd.exe would.
func (a *analysis) cmd(stdin value) (out value) {
	text := a.source.text
	piped := stdin
	for text != "" && a.step() {
		end := cmdEnd(text)
		result := a.cmdCommand(text[:end], piped)
		rest := text[end:]
		if strings.HasPrefix(rest, "|") && !strings.HasPrefix(rest, "||") {
			piped = result
		} else {
			out, piped = a.then(out, result), stdin
		}
		text = strings.TrimLeft(rest, "&|\r\n")
	}
	return out
}

// cmdEnd returns where the first command of the text ends.
func cmdEnd(text string) int {
	inQuotes := false
	for i := 0; i < len(text); i++ {
		switch ch := text[i]; {
		case ch == '\n':
			return i
		case ch == '"':
			inQuotes = !inQuotes
		case inQuotes:
		case ch == '^':
			i++
		case ch == '|', ch == '&' && (i == 0 || text[i-1] != '>'):
			return i
		}
	}
	return len(text)
}

func (a *analysis) cmdCommand(text string, stdin value) value {
	c := &command{analysis: a, from: excerpt(strings.TrimSpace(text)), stdin: stdin}
	var words, targets []value
	all := a.cmdWords(a.cmdVariables(strings.TrimLeft(text, "@( \t")))
	for i := 0; i < len(all); i++ {
		switch {
		case all[i].text == ">" && i+1 < len(all):
			if i++; !strings.HasPrefix(all[i].text, "&") {
				targets = append(targets, all[i])
			}
		case all[i].text == "<" && i+1 < len(all):
			i++
			c.stdin = c.read(all[i])
		default:
			words = append(words, all[i])
		}
	}
	out := a.run(a.cmdBody(words), c.from, c.stdin)
	for _, target := range targets {
		c.store(target, out, strings.Contains(text, ">>"))
	}
	if len(targets) > 0 && !strings.Contains(text, "2>") {
		return value{}
	}
	return out
}

// cmdBody returns the command that if, for or call runs.
func (a *analysis) cmdBody(words []value) []value {
	for len(words) > 0 && a.step() {
		switch strings.ToLower(words[0].text) {
		case "rem", "::":
			return nil
		case "call", "else":
			words = words[1:]
		case "if":
			for words = words[1:]; len(words) > 0 && among(strings.ToLower(words[0].text), "not /i exist defined errorlevel"); {
				words = words[1:]
			}
			if words = after(words, 1); len(words) > 1 && among(strings.ToLower(words[0].text), "== equ neq lss gtr leq geq") {
				words = words[2:]
			}
		case "for":
			words = a.cmdLoop(words)
		default:
			return words
		}
	}
	return nil
}

// cmdLoop returns the body of "for %x in (items) do body", with the first item filled in.
func (a *analysis) cmdLoop(words []value) []value {
	in := slices.IndexFunc(words, func(w value) bool { return strings.EqualFold(w.text, "in") })
	do := slices.IndexFunc(words, func(w value) bool { return strings.EqualFold(w.text, "do") })
	if in < 1 || do < in+2 || words[in-1].text == "" {
		return nil
	}
	body := slices.Clone(words[do+1:])
	for i := range body {
		body[i] = a.replaceAll(body[i], words[in-1].text, words[in+1])
	}
	return body
}

// cmdVariables fills in %NAME%.
func (a *analysis) cmdVariables(text string) (v value) {
	for !a.exhausted() {
		before, rest, opened := strings.Cut(text, "%")
		name, tail, closed := strings.Cut(rest, "%")
		switch {
		case !opened || !closed:
			return a.concat(v, a.written(text))
		case name == "" || strings.ContainsAny(name, " \""):
			v, text = a.concat(v, a.written(before+"%")), rest
		default:
			v, text = a.concat(a.concat(v, a.written(before)), a.variable(strings.ToUpper(name))), tail
		}
	}
	return v
}

func (a *analysis) cmdWords(line value) (words []value) {
	var word []byte
	inQuotes := false
	flush := func() {
		if text := string(word); strings.Contains(text, unknown) {
			words = append(words, line.with(text))
		} else if text != "" {
			words = append(words, literal(text))
		}
		word = word[:0]
	}
	for i := 0; i < len(line.text); i++ {
		switch ch := line.text[i]; {
		case ch == '"':
			inQuotes = !inQuotes
		case inQuotes:
			word = append(word, ch)
		case ch == '^' && i+1 < len(line.text):
			i++
			word = append(word, line.text[i])
		case ch == '>' || ch == '<':
			if among(string(word), "1 2") {
				word = word[:0]
			}
			if flush(); i == 0 || line.text[i-1] != ch {
				words = append(words, literal(string(ch)))
			}
		case strings.IndexByte(" \t\r(),;", ch) >= 0:
			flush()
		case ch == '/' && among(strings.ToLower(string(word)), "rd rmdir del erase cmd"): // rd/s/q
			flush()
			word = append(word, ch)
		default:
			word = append(word, ch)
		}
	}
	flush()
	return words
}
