package harness

import (
	"slices"
	"strings"
)

// A Command is a program and its arguments.
type Command []string

// POSIX spells the command for sh, and for Git Bash on Windows.
func (c Command) POSIX() string {
	return c.quoted("/._-:=+,@", func(word string) string { return strings.ReplaceAll(word, "'", `'\''`) })
}

// PowerShell spells the command so that its exit status is the script's own. Left alone,
// PowerShell turns the 2 that blocks a call into a 1 that lets it run.
func (c Command) PowerShell() string {
	doubled := strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’") // it takes curly quotes for straight ones
	return "& " + c.quoted(`/\._-:`, doubled.Replace) + passStatus
}

const passStatus = "; exit $LASTEXITCODE"

// native spells the command for the shell that most harnesses use on a system.
func (c Command) native(goos string) string {
	if goos == "windows" {
		return c.PowerShell()
	}
	return c.POSIX()
}

func (c Command) quoted(plain string, escape func(string) string) string {
	special := func(r rune) bool {
		return (r|0x20 < 'a' || r|0x20 > 'z') && (r < '0' || r > '9') && !strings.ContainsRune(plain, r)
	}
	words := slices.Clone(c)
	for i, word := range words {
		if word == "" || strings.ContainsFunc(word, special) {
			words[i] = "'" + escape(word) + "'"
		}
	}
	return strings.Join(words, " ")
}

// SplitCommand undoes [Command.POSIX] and [Command.PowerShell], and reads double quotes too.
// It expands nothing, and an operator stays a word or part of one.
func SplitCommand(line string) (c Command) {
	line, powerShell := strings.CutPrefix(strings.TrimSuffix(line, passStatus), "& ")
	var word strings.Builder
	var quote, previous rune
	var started, escaped bool
	for _, r := range line + " " {
		switch {
		case escaped:
			escaped = false
			word.WriteRune(r)
		case quote != 0 && r == quote:
			quote = 0
		case quote != 0:
			if !powerShell || r != previous || (r != '‘' && r != '’') {
				word.WriteRune(r)
			} else {
				r = 0
			}
		case r == '\'' || r == '"':
			if powerShell && previous == r {
				word.WriteRune(r)
			}
			quote, started = r, true
		case r == '\\' && !powerShell:
			escaped, started = true, true
		case r == ' ' || r == '\t':
			if started {
				c = append(c, word.String())
			}
			word.Reset()
			started = false
		default:
			word.WriteRune(r)
			started = true
		}
		previous = r
	}
	return c
}
