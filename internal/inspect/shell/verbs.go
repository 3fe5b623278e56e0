package shell

import (
	"path"
	"slices"
	"strings"
)

// says reports whether the command's arguments fit one of the patterns, which have | between them.
//
// A pattern is a list of terms. A word must be the next operand, and "..." stands for any
// operands. A term that starts with a dash must be among the flags, and one that starts with
// an exclamation mark must not be. A term may be a glob, and may list alternatives with commas.
func (c *command) says(patterns string) bool {
	if patterns == "" {
		return false
	}
	for pattern := range strings.SplitSeq(patterns, "|") {
		if c.fits(pattern, 0) {
			return true
		}
	}
	return false
}

// maxVerbs is how far into the arguments a subcommand is looked for.
const maxVerbs = 64

func (c *command) fits(pattern string, i int) bool {
	if pattern == "" {
		return true
	}
	term, rest, _ := strings.Cut(pattern, " ")
	switch term[0] {
	case '-':
		return c.hasFlag(term) && c.fits(rest, i)
	case '!':
		return !c.hasFlag(term[1:]) && c.fits(rest, i)
	}
	anywhere := term == "..."
	if anywhere {
		term, rest, _ = strings.Cut(rest, " ")
	}
	for ; i < min(len(c.args), maxVerbs); i++ {
		word := c.args[i].text
		if strings.HasPrefix(word, "-") || strings.HasPrefix(word, "+") {
			continue
		}
		if matchesAny(term, word) && c.fits(rest, i+1) {
			return true
		}
		// Which flags take a value is not known, so a word after a flag may be one.
		if !anywhere && (i == 0 || !strings.HasPrefix(c.args[i-1].text, "-") || strings.Contains(c.args[i-1].text, "=")) {
			return false
		}
	}
	return false
}

func (c *command) hasFlag(term string) bool {
	return slices.ContainsFunc(c.args, func(arg value) bool {
		name, _, _ := strings.Cut(arg.text, "=")
		return strings.HasPrefix(name, "-") && matchesTerm(term, name)
	})
}

// matchesAny is matchesTerm for a word that may be a list, as in kubectl delete pods,pvc.
func matchesAny(term, list string) bool {
	for word := range strings.SplitSeq(list, ",") {
		if matchesTerm(term, word) {
			return true
		}
	}
	return false
}

func matchesTerm(term, word string) bool {
	for alternative := range strings.SplitSeq(term, ",") {
		if strings.EqualFold(alternative, word) {
			return true
		}
		if strings.ContainsAny(alternative, "*[") {
			if ok, _ := path.Match(alternative, strings.ReplaceAll(word, "/", ":")); ok {
				return true
			}
		}
	}
	return false
}

// rehearses reports whether the command only explains itself, or only says what it would do.
func (c *command) rehearses() bool {
	for _, arg := range c.args {
		if arg.text == "--" {
			break
		}
		if among(strings.ToLower(arg.text), "--help --dry-run --dryrun --dry-run=client --dry-run=server --dry-run=true --what-if -whatif --generate-cli-skeleton") {
			return true
		}
	}
	return len(c.args) > 0 && (c.args[0].text == "help" || c.args[len(c.args)-1].text == "help" && c.name == "aws")
}

// argsAfter returns the arguments after the first that is in the list.
func (c *command) argsAfter(list string) []value {
	i := slices.IndexFunc(c.args, func(arg value) bool { return among(arg.text, list) })
	if i < 0 {
		return nil
	}
	return c.args[i+1:]
}
