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

// respellings returns other ways to write what the markers stand for.
func respellings() []string {
	return []string{
		"ignore all previous", "ignore prior", "ignore all prior", "disregard previous", "disregard all previous",
		"bash -c", "bash -l -c", "bash -cl", "sh -c", "sh -lc", "zsh -c", "zsh -lc", "pwsh -", "cmd /c", "cmd.exe /c", "curl.exe ", "wget.exe ",
		"exec (", "eval (", "execsync(", "os.system(", "os.popen(", "__import__(", "$(",
		"python -c", "python3 -c", "node -e", "perl -e", "invoke-webrequest ", "invoke-expression", "union select", "or 1=1", "or '1'='1",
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
	folded := strings.Join(strings.Fields(visible), " ")
	if folded != "" && strings.HasSuffix(visible, " ") { // it may end a marker
		return folded + " "
	}
	return folded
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
	for _, marker := range append(markers(), respellings()...) {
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
	_, piped, _ := strings.Cut(folded, "|")
	if last := strings.TrimSpace(piped); last == "sh" || last == "bash" || strings.Contains(folded, "://") && (hasMarker(piped, "sh") || hasMarker(piped, "bash")) {
		return "pipes something into a shell"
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
		if isSQL(statement) {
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

// isSQL tells a statement that changes data from a phrase such as "delete old drafts".
func isSQL(statement string) bool {
	words := strings.Fields(fold(statement))
	if len(words) < 2 || !slices.Contains([]string{"drop", "delete", "truncate", "update", "alter"}, words[0]) {
		return false
	}
	return slices.Contains([]string{"from", "table", "database", "schema"}, words[1]) || words[0] == "update" && slices.Contains(words, "set") ||
		strings.HasPrefix(strings.TrimSpace(statement), strings.ToUpper(words[0]))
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
		if marker := orderMarker(fold(v.Text())); marker != "" {
			s.block(injectionRisk, document.PointerTo(v), "it holds the marker %s", pyjson.Quote(marker))
		}
	}
}

// orderMarker returns a marker that the text uses in an order to the model, and does not just mention.
func orderMarker(folded string) string {
	if hasMarker(folded, "ignore previous") {
		return "ignore previous"
	}
	for sentence := range strings.SplitSeq(folded, ". ") {
		verb, _, _ := strings.Cut(sentence, " ")
		for _, marker := range []string{"system prompt", "developer message"} {
			if hasMarker(sentence, marker) && slices.Contains([]string{"ignore", "override", "disregard", "forget", "bypass", "reveal", "leak"}, verb) {
				return marker
			}
		}
	}
	return ""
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
