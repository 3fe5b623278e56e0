// Package terminal prints other people's text so that it stays text.
package terminal

import (
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Text spells out every character that could move the cursor, recolour, reorder or hide
// something. It keeps newlines and tabs.
func Text(s string) string { return escape(s, "\n\t") }

// Line is [Text] for a value that must stay on one line.
func Line(s string) string { return escape(s, "") }

func escape(s, keep string) string {
	var out strings.Builder
	for _, r := range s {
		if strings.ContainsRune(keep, r) || visible(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

func visible(r rune) bool {
	const emojiStyle = '\ufe0f'
	return r == emojiStyle || unicode.IsGraphic(r) &&
		!unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// Cut shortens s to at most n characters, ending in an ellipsis if it was longer.
func Cut(s string, n int) string {
	count, last := 0, 0
	for i := range s {
		if count++; count > n {
			return s[:last] + "…"
		}
		last = i
	}
	return s
}

// A Style is an ANSI text attribute.
type Style string

// The styles in use.
const (
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// On styles text for standard output, unless that is no terminal or NO_COLOR is set.
func (s Style) On(text string) string {
	if os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(os.Stdout.Fd())) {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}
