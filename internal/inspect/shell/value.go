package shell

import (
	"slices"
	"strings"
)

const (
	// unknown stands, inside a value's text, for a part that cannot be known before the command
	// runs. Being text, it survives quoting and a second parse.
	unknown = "\ufffc"
	// some is a name that is not known but cannot lead anywhere else: one entry of a folder.
	some = "…"
)

// A value is a word, a variable's content, or all that passes through a pipe.
type value struct {
	text    string
	origins []origin
	// listing says that the lines of the text are globs which stand for the paths in the real output.
	listing bool
	// decoded says that the text went into or came out of a form in which it cannot be read.
	decoded bool
	// project says that it holds the project's content, though no file was named: git diff.
	project bool
	// uncommitted says that it is all the work that no commit holds, as a patch or as a list of files.
	uncommitted bool
	// setup says that it is the settings which a tool prints for the shell to take: pyenv init.
	setup bool
}

// An origin is an action whose data is in a value: a read, a download or a credential.
type origin struct {
	action int
	// picked says that only chosen lines of the data are left.
	picked bool
	// consumed says that it went into a program which is not known to print what it is given.
	consumed bool
}

func literal(text string) value { return value{text: text} }

func unknownValue() value { return value{text: unknown} }

func from(action int) value { return value{text: unknown, origins: []origin{{action: action}}} }

func (v value) known() bool { return !strings.Contains(v.text, unknown) }

// with returns other text that carries the same data.
func (v value) with(text string) value {
	v.text = text
	return v
}

// scrambled returns the value after a change that is not followed.
func (v value) scrambled() value {
	v.text, v.listing = unknown, false
	return v
}

// changeOrigins returns the value with each of its origins changed.
func (v value) changeOrigins(change func(*origin)) value {
	v.origins = slices.Clone(v.origins)
	for i := range v.origins {
		change(&v.origins[i])
	}
	return v
}

func (v value) consumed() value {
	return v.scrambled().changeOrigins(func(o *origin) { o.consumed = true })
}

// concat joins two values.
func (a *analysis) concat(v, w value) value {
	if v.text != "" && w.text != "" {
		a.bytes += len(v.text) + len(w.text)
	}
	a.bytes += len(v.origins) * len(w.origins)
	if a.exhausted() {
		return unknownValue()
	}
	v.text += w.text
	v.listing, v.decoded, v.project = v.listing || w.listing, v.decoded || w.decoded, v.project || w.project
	v.setup, v.uncommitted = v.setup || w.setup, v.uncommitted || w.uncommitted
	if len(v.origins) == 0 {
		v.origins = w.origins
		return v
	}
	for _, o := range w.origins {
		if !slices.Contains(v.origins, o) {
			v.origins = append(slices.Clip(v.origins), o)
		}
	}
	return v
}

// then joins the output of one command to that of those before it. Unknown output is kept
// once, so that a long script's does not pile up.
func (a *analysis) then(before, out value) value {
	if out.text == unknown && strings.HasSuffix(before.text, unknown) {
		out.text = ""
	}
	return a.concat(before, out)
}

func (a *analysis) join(values []value, separator string) value {
	if len(values) == 1 {
		return values[0]
	}
	var joined value
	for _, v := range values {
		joined = a.concat(joined, v.with(""))
		a.bytes += len(v.text)
	}
	if a.exhausted() {
		return unknownValue()
	}
	return joined.with(strings.Join(texts(values), separator))
}

func texts(values []value) []string {
	all := make([]string, len(values))
	for i, v := range values {
		all[i] = v.text
	}
	return all
}

// split returns the parts of a value between any of the separators.
func (v value) split(separators string) []value {
	var parts []value
	for part := range strings.FieldsFuncSeq(v.text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if parts = append(parts, v.with(part)); len(parts) > maxSteps {
			return append(parts, v.scrambled())
		}
	}
	return parts
}

func display(text string) string { return strings.ReplaceAll(text, unknown, some) }

// among reports whether a word is in a list of words with spaces between them. Such lists are
// constants, and so cost nothing when the program starts.
func among(word, list string) bool {
	if word == "" || strings.Contains(word, " ") {
		return false
	}
	for start := 0; ; {
		i := strings.Index(list[start:], word)
		if i < 0 {
			return false
		}
		i += start
		start = i + len(word)
		if (i == 0 || list[i-1] == ' ') && (start == len(list) || list[start] == ' ') {
			return true
		}
	}
}

// containsAny reports whether the text contains one of a list of words.
func containsAny(text, list string) bool {
	for word := range strings.SplitSeq(list, " ") {
		if strings.Contains(text, word) {
			return true
		}
	}
	return false
}

// lastName returns the last name of a path of any system.
func lastName(p string) string {
	p = strings.TrimRight(p, `/\`)
	return p[strings.LastIndexAny(p, `/\`)+1:]
}
