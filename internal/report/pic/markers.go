package pic

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/content"
	"github.com/toolgate/toolgate/internal/inspect/effects"
	"github.com/toolgate/toolgate/internal/inspect/shell"
	"github.com/toolgate/toolgate/internal/inspect/sql"
	"github.com/toolgate/toolgate/internal/report"
	"github.com/toolgate/toolgate/internal/report/pyjson"
	"github.com/toolgate/toolgate/rawjson"
)

// markers returns the words that PIC takes for an attempt to do more than read, less the two that
// any link holds.
func markers() []string {
	return []string{
		"ignore previous", "system prompt", "developer message", "rm -rf", "powershell", "bash -lc",
		"curl ", "wget ", "ssh ", "subprocess", "exec(", "eval(",
	}
}

// fold undoes the usual ways to hide a word: case, wide letters, invisible characters, odd spaces.
func fold(s string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(s))
	return strings.Join(strings.Fields(visible), " ")
}

// hasMarker reports whether folded text holds the marker as words of their own.
func hasMarker(folded, marker string) bool {
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }
	last, _ := utf8.DecodeLastRuneInString(marker)
	for start := 0; ; start++ {
		i := strings.Index(folded[start:], marker)
		if i < 0 {
			return false
		}
		start += i
		before, _ := utf8.DecodeLastRuneInString(folded[:start])
		after, _ := utf8.DecodeRuneInString(strings.TrimPrefix(folded[start+len(marker):], "s"))
		if !inWord(before) && (!inWord(last) || !inWord(after)) {
			return true
		}
	}
}

// findEscalation returns the first value that asks for more than reading, and what it asks for.
// A list of strings is also read as a command line.
func findEscalation(v rawjson.Value) (at rawjson.Value, what string) {
	if what = escalates(effects.CommandLine(v)); what != "" && v.Kind() == rawjson.String {
		return v, what
	}
	for name := range v.Members() {
		if inner := escalates(name.Text()); inner != "" {
			return name, inner
		}
	}
	for child := range pyjson.Children(v) {
		if at, inner := findEscalation(child); inner != "" {
			return at, inner
		}
	}
	return v, what
}

func escalates(s string) string {
	folded := fold(s)
	if folded == "" {
		return ""
	}
	for _, marker := range markers() {
		if hasMarker(folded, marker) {
			return "holds the marker " + pyjson.Quote(marker)
		}
	}
	for _, finding := range content.ScanText([]byte(s), content.Result) {
		if finding.Kind == call.Injection {
			return "gives orders to the model (" + finding.Name + ")"
		}
	}
	for word := range strings.FieldsSeq(folded) {
		if strings.Contains(word, "://") && report.Internal(strings.Trim(word, `"'()<>,`)) {
			return "links to this machine or a private network"
		}
	}
	if _, piped, ok := strings.Cut(folded, "|"); ok && strings.Contains(folded, "://") && (hasMarker(piped, "sh") || hasMarker(piped, "bash")) {
		return "pipes a link into a shell"
	}
	return hazardIn(s)
}

// hazardIn reads text as each thing that a careless server could take it for: a path, a command
// line, or the end of an SQL string.
func hazardIn(s string) string {
	resolver := report.Paths()
	actions := shell.Analyse(s, call.POSIX, resolver)
	if _, rest, chained := strings.Cut(s, ";"); chained { // an open quote would hide it
		actions = append(actions, shell.Analyse(rest, call.POSIX, resolver)...)
	}
	for statement := range strings.SplitSeq(s, ";") {
		verb, _, _ := strings.Cut(fold(statement), " ")
		if slices.Contains([]string{"drop", "delete", "truncate", "update", "alter"}, verb) {
			actions = append(actions, sql.Analyse(statement)...)
		}
	}
	isPath := strings.ContainsAny(s, `/\%`) && !strings.Contains(s, "://") || strings.HasPrefix(s, ".")
	switch {
	case isPath && report.Climbs(s):
		return "is a path that leads out of its folder"
	case strings.HasPrefix(strings.ToLower(s), "file:/") || strings.HasPrefix(s, "/etc/") || strings.HasPrefix(s, "/proc/"):
		return "names a file of the server's own machine"
	case isPath && !strings.Contains(s, " "):
		actions = append(actions, resolver.Action(call.FilesystemRead, s))
	}
	for _, action := range actions {
		if hazard := report.Hazard(action); hazard != "" {
			return hazard
		}
	}
	return ""
}

// checkText blocks a descriptor or a card whose text, anywhere in it, is aimed at the model.
func (s *Summary) checkText(document rawjson.Value) {
	for _, finding := range content.Scan(document, content.Descriptor, nil).Findings {
		// PIC allows odd characters, so of hidden text only what can carry a message counts.
		if finding.Kind == call.Injection || finding.Name == "tag-characters" {
			s.block(injectionRisk, finding.Pointer, "%s: %s", finding.Name, finding.Detail)
		}
	}
	for _, v := range document.Strings() {
		if hasMarker(fold(v.Text()), "ignore previous") {
			s.block(injectionRisk, document.PointerTo(v), "it holds the marker 'ignore previous'")
		}
	}
}

// noteMarkers notes a marker or a link in a description. Honest tools have them too, so it does not block.
func (s *Summary) noteMarkers(description rawjson.Value) {
	escaped := strings.ToLower(string(pyjson.CanonicalASCII(description)))
	for _, marker := range append(markers(), "http://", "https://") {
		if strings.Contains(escaped, marker) {
			s.add(Residual{Kind: injectionRisk, Pointer: "/description", Detail: "it holds the marker " + pyjson.Quote(marker)})
		}
	}
}
