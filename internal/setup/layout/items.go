package layout

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const blank = " \t\r\n"

// Append adds a value at the end of a JSON object, under a name, or of a list, under none.
// The value is laid out like its neighbours.
func (d *Document) Append(container []string, name, json string) {
	n := d.at(container)
	if n == nil {
		return
	}
	if name != "" {
		name = Quote(name) + ": "
	}
	if len(n.children) > 0 {
		last := n.children[len(n.children)-1]
		d.insertAfter(last, name+d.format(json, d.gapBefore(last)))
		return
	}
	inside := d.text[n.start+1 : n.end-1]
	closing := d.Newline() + d.indentAt(n.start)
	gap := closing + d.indentStep()
	at := n.start + 1 + len(strings.TrimRight(inside, blank))
	switch {
	case strings.Contains(inside, "\n"):
		closing = ""
	case at > n.start+1: // only a comment, all on one line
		gap, closing = " ", ""
	}
	d.splice(at, at, gap+name+d.format(json, gap)+closing)
}

// Set lays out JSON in a value's place.
func (d *Document) Set(path []string, json string) {
	if n := d.at(path); n != nil {
		d.splice(n.start, n.end, d.format(json, d.gapBefore(n)))
	}
}

// AddAfter adds a member behind one of its siblings.
func (d *Document) AddAfter(sibling []string, name, literal string) {
	switch n := d.at(sibling); {
	case n == nil:
	case d.isTOML():
		d.insertAfter(n, d.text[n.item:n.nameStart]+name+" = "+literal)
	default:
		d.insertAfter(n, Quote(name)+": "+literal)
	}
}

// insertAfter leaves a comment at the end of the line with the item that it is about.
func (d *Document) insertAfter(n *node, item string) {
	end, comma := d.trivia(n.end, " \t")
	if _, later := d.trivia(n.end, blank); comma < 0 && later >= 0 {
		end, comma = d.trivia(later, " \t")
	}
	gap := d.gapBefore(n)
	if gap == " " && d.endsInComment(n.end, end) {
		gap = d.Newline() + d.indentAt(n.item)
	}
	switch {
	case n.ownLine:
		d.splice(end, end, d.Newline()+d.indentAt(n.item)+item)
	case comma >= 0:
		d.splice(end, end, gap+item+",")
	default:
		d.splice(n.end, end, ","+d.text[n.end:end]+gap+item)
	}
}

// Remove takes out a member or an element, with one comma and the space before it.
func (d *Document) Remove(path []string) {
	n := d.at(path)
	if n == nil {
		return
	}
	before, after := strings.TrimRight(d.text[:n.item], blank), d.text[n.end:]
	commented := !n.ownLine && d.endsInComment(n.previous, len(before))
	if _, comma := d.trivia(n.end, blank); comma >= 0 {
		after = d.text[n.end:comma] + d.text[comma+1:]
	} else if _, comma := d.trivia(n.previous, blank); comma >= 0 {
		before = before[:comma] + before[comma+1:]
	}
	rest, _, _ := strings.Cut(after, "\n")
	if commented && strings.Trim(rest, blank) != "" {
		before += d.gapBefore(n) // or the comment would swallow the rest of the line
	}
	d.SetText(before + after)
}

// trivia passes over space, comments and one comma. It returns where the last of them that is
// not space ends, and where the comma is, or -1.
func (d *Document) trivia(from int, space string) (end, comma int) {
	end, comma = from, -1
	for {
		rest := strings.TrimLeft(d.text[end:], space)
		at := len(d.text) - len(rest)
		switch {
		case strings.HasPrefix(rest, ",") && comma < 0:
			end, comma = at+1, at
		case strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "#"):
			line, _, _ := strings.Cut(rest, "\n")
			end = at + len(strings.TrimRight(line, blank))
		case strings.HasPrefix(rest, "/*"):
			end = at + len("/**/") + strings.Index(rest[2:], "*/")
		default:
			return end, comma
		}
	}
}

// endsInComment reports whether what lies between two items ends in a comment that runs to the end of its line.
func (d *Document) endsInComment(from, to int) bool {
	for rest := d.text[from:to]; ; {
		var closed bool
		switch rest = strings.TrimLeft(rest, blank+","); {
		case rest == "":
			return false
		case strings.HasPrefix(rest, "/*"):
			_, rest, _ = strings.Cut(rest[2:], "*/")
		default:
			if _, rest, closed = strings.Cut(rest, "\n"); !closed {
				return true
			}
		}
	}
}

func (d *Document) indentAt(offset int) string {
	line := d.text[strings.LastIndexByte(d.text[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// gapBefore returns a line break and an indent for an item that starts its line, or else a space.
func (d *Document) gapBefore(n *node) string {
	indent := d.indentAt(n.item)
	if strings.HasSuffix(d.text[:n.item], "\n"+indent) {
		return d.Newline() + indent
	}
	return " "
}

func (d *Document) indentStep() string {
	if len(d.root.children) == 0 {
		return "  "
	}
	return cmp.Or(d.indentAt(d.root.children[0].item), "  ")
}

// format lays out JSON that follows the gap: on several lines if that is a line break.
func (d *Document) format(json, gap string) string {
	value := jsontext.Value(json)
	if gap == " " {
		_ = value.Format(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) // bad JSON fails the edit itself
		return string(value)
	}
	_ = value.Indent(jsontext.WithIndent(d.indentStep()))
	return strings.ReplaceAll(string(value), "\n", gap)
}
