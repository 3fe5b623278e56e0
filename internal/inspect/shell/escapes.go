package shell

import (
	"slices"
	"strings"
)

// shellEscapes follows the shell commands among the orders that an editor, a debugger or the
// like is given on its command line.
func (c *command) shellEscapes(orders []value) (out value) {
	for _, order := range orders {
		for _, line := range order.split("\n") {
			text := strings.TrimLeft(line.text, "+: \t")
			word, rest, _ := strings.Cut(text, " ")
			switch before, escaped, found := strings.Cut(text, "!"); {
			case among(word, "shell spawn exec system terminal"):
			case found && (strings.Trim(before, "%.,$0123456789") == "" || among(before, "silent") || strings.HasSuffix(before, " ") && among(word, "silent r read w write")):
				rest = escaped
			default:
				continue
			}
			if parses(rest) {
				out = c.then(out, c.runShell(line.with(rest), nil, value{}))
			}
		}
	}
	return out
}

func (c *command) editor() value {
	o := parseOptions(c.args, "-c -u -S --cmd")
	orders := append(o.values("-c --cmd"), c.stdin)
	for _, operand := range o.operands {
		if strings.HasPrefix(operand.text, "+") {
			orders = append(orders, operand)
		} else {
			c.write(operand)
		}
	}
	return c.shellEscapes(orders)
}

func (c *command) debugger() value {
	const flags = "-ex -iex -o -c --eval-command --one-line"
	return c.concat(c.shellEscapes(slices.Concat(parseOptions(c.args, flags).values(flags), []value{c.stdin})), unknownValue())
}

// sedEffects follows the commands of a sed script that run a program, or read or write a file.
func (c *command) sedEffects(script value) (out value) {
	for rest := script.text; rest != "" && c.step(); {
		if rest = strings.TrimLeft(rest, "0123456789$,~+!{}; \t\n"); rest == "" {
			break
		}
		letter := rest[0]
		switch rest = rest[1:]; letter {
		case '/':
			rest = pastDelimiter(rest, '/')
		case 's', 'y':
			if rest != "" { // of the flags that follow, w reads as the command does
				rest = strings.TrimLeft(pastDelimiter(pastDelimiter(rest[1:], rest[0]), rest[0]), "gpiImMe0123456789")
			}
		case 'a', 'i', 'c', '#':
			rest = pastDelimiter(rest, '\n')
		case ':', 'b', 't', 'T':
			rest = rest[strings.IndexAny(rest+";", ";\n"):]
		case 'e', 'r', 'R', 'w', 'W':
			var operand string
			operand, rest, _ = strings.Cut(rest, "\n")
			switch argument := script.with(strings.TrimSpace(operand)); {
			case letter == 'w' || letter == 'W':
				c.store(argument, unknownValue(), false)
			case letter != 'e':
				out = c.then(out, c.read(argument))
			case parses(operand):
				out = c.then(out, c.runShell(argument, nil, value{}))
			}
		default:
			if !strings.ContainsRune("dDgGhHlnNpPqQxzI=", rune(letter)) {
				return out // sed would refuse the script
			}
		}
	}
	return out
}

// pastDelimiter returns what follows the first delimiter that no backslash escapes.
func pastDelimiter(text string, delimiter byte) string {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case delimiter:
			return text[i+1:]
		case '\\':
			i++
		}
	}
	return ""
}
