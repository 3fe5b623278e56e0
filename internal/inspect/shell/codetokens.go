package shell

import "strings"

// A language is the family of an interpreter's syntax.
type language uint8

const (
	python language = iota
	javaScript
	perlLike // Perl, Ruby and PHP, in which backquotes run a command
)

type tokenKind uint8

const (
	sign tokenKind = iota
	identifier
	quoted
	template // a string with values filled in
	backquoted
)

type codeToken struct {
	kind tokenKind
	text string
}

// codeTokens splits code into names, strings and signs, so that what is only quoted is not
// taken for a call. A line's end is the sign ";".
func codeTokens(code string, lang language) (tokens []codeToken) {
	for i := 0; i < len(code); {
		rest, n := code[i:], 1
		switch ch := code[i]; {
		case ch == ' ' || ch == '\t' || ch == '\r':
		case ch == '\\':
			n = 2
		case ch == '#' && lang != javaScript, lang == javaScript && strings.HasPrefix(rest, "//"):
			line, _, _ := strings.Cut(rest, "\n")
			n = len(line)
		case ch == '"' || ch == '\'' || ch == '`':
			var t codeToken
			t, n = stringToken(rest, lang)
			if last := len(tokens) - 1; lang == python && i > 0 && isNameByte(code[i-1]) && last >= 0 && len(tokens[last].text) <= 2 && tokens[last].text != "in" {
				if strings.Contains(tokens[last].text, "f") {
					t.kind = template
				}
				tokens = tokens[:last] // a prefix, as in f"..."
			}
			tokens = append(tokens, t)
		case isNameByte(ch):
			for n < len(rest) && isNameByte(rest[n]) {
				n++
			}
			tokens = append(tokens, codeToken{identifier, rest[:n]})
		case ch == '\n':
			tokens = append(tokens, codeToken{sign, ";"})
		case strings.HasPrefix(rest, "::") || strings.HasPrefix(rest, "->"):
			tokens, n = append(tokens, codeToken{sign, "."}), 2
		default:
			if len(rest) > 1 && (strings.IndexByte("=!<>", ch) >= 0 && rest[1] == '=' || rest[:2] == "=>") {
				n = 2
			}
			tokens = append(tokens, codeToken{sign, rest[:n]})
		}
		i += n
	}
	return tokens
}

func isNameByte(ch byte) bool {
	return ch == '_' || ch == '$' || ch >= 0x80 || '0' <= ch && ch <= '9' || 'a' <= ch|0x20 && ch|0x20 <= 'z'
}

// stringToken reads the string at the start of the code, and returns its length.
func stringToken(code string, lang language) (codeToken, int) {
	quote, t := code[:1], codeToken{kind: quoted}
	switch {
	case lang == python && strings.HasPrefix(code, quote+quote+quote):
		quote = code[:3]
	case quote == "`" && lang == perlLike:
		t.kind = backquoted
	case quote == "`", quote == `"` && lang == perlLike:
		t.kind = template
	}
	end := len(quote)
	// A quote that its line does not close is no string, but part of a regular expression or the like.
	for end < len(code) && !strings.HasPrefix(code[end:], quote) && (code[end] != '\n' || len(quote) == 3 || quote == "`") {
		if code[end] == '\\' {
			end++
		}
		end++
	}
	end = min(end, len(code))
	t.text = code[len(quote):end]
	if strings.Contains(t.text, `\`) && !strings.Contains(t.text, `:\`) {
		t.text = backslashes(t.text)
	}
	return t, end + len(quote)
}
