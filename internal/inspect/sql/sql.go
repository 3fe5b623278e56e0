// Package sql reports what SQL statements read, change and erase.
//
// The server's dialect is not known, and dialects disagree about where a string or a comment
// ends. Text that they could read differently is read in each way, and every effect is reported.
package sql

import (
	"slices"
	"strings"

	"github.com/DataDog/go-sqllexer"

	"github.com/toolgate/toolgate/call"
)

const (
	maxText    = 1 << 20 // bytes; longer text is [call.Unreadable]
	maxNesting = 8       // statements inside the strings and bodies of other statements
	maxActions = 256     // past it, only the first wipe is still added
	maxFrom    = 200     // bytes of a statement that an action quotes
)

// Analyse returns the actions of one or more statements: a read, write or delete of each
// statement's object. Those that erase a table, a column or a whole database, or that change
// every row, carry [call.Wipes]. Text that is not SQL has no actions.
func Analyse(statement string) []call.Action {
	r := reader{dialect: sqllexer.DBMSPostgres}
	r.read(statement, 0)
	if strings.ContainsAny(statement, "\\#`") || strings.Contains(statement, "/*") || strings.Contains(statement, "--") {
		r.dialect = sqllexer.DBMSMySQL
		r.read(statement, 0)
	}
	if strings.ContainsAny(statement, "[$\\") {
		r.dialect = sqllexer.DBMSSQLServer
		r.read(statement, 0)
	}
	return r.actions
}

type reader struct {
	dialect sqllexer.DBMSType
	actions []call.Action
	wiped   bool
}

// A token is a word, a name, a literal or a sign.
type token struct {
	text    string
	literal bool // a string or a number
	depth   int  // open parentheses around it
}

func (t token) is(keywords ...string) bool {
	return !t.literal && slices.ContainsFunc(keywords, func(k string) bool { return strings.EqualFold(k, t.text) })
}

// read splits text into statements and reports each.
func (r *reader) read(text string, nesting int) {
	if nesting > maxNesting || len(text) > maxText {
		r.add(call.ResourceWrite, "", text, call.Unreadable)
		return
	}
	// The lexer takes a NUL for the end of the text.
	text = strings.ReplaceAll(text, "\x00", " ")
	if r.dialect == sqllexer.DBMSMySQL {
		text = exposeMySQL(text)
	}
	lexer := sqllexer.New(text, sqllexer.WithDBMS(r.dialect))
	var tokens []token
	start, end, depth := 0, 0, 0
	for {
		t := lexer.Scan()
		end = min(end+len(t.Value), len(text))
		if t.Type == sqllexer.EOF || t.Value == "" || t.Value == ";" {
			r.statement(tokens, text[start:end], nesting)
			if t.Value != ";" {
				return
			}
			tokens, start, depth = tokens[:0], end, 0
			continue
		}
		switch t.Type {
		case sqllexer.SPACE, sqllexer.COMMENT, sqllexer.MULTILINE_COMMENT:
		case sqllexer.STRING, sqllexer.INCOMPLETE_STRING, sqllexer.NUMBER,
			sqllexer.DOLLAR_QUOTED_STRING, sqllexer.DOLLAR_QUOTED_FUNCTION:
			tokens = append(tokens, token{t.Value, true, depth})
		default:
			if t.Value == ")" {
				depth--
			}
			tokens = appendWord(tokens, t, depth)
			if t.Value == "(" {
				depth++
			}
		}
	}
}

// appendWord parts a keyword from what the lexer glues to it, as in DROP/**/TABLE or TABLE"users".
func appendWord(tokens []token, t *sqllexer.Token, depth int) []token {
	text := t.Value
	if i := strings.IndexAny(text, "\"/"); i > 0 && t.Type == sqllexer.IDENT && text[i-1] != '.' {
		tokens = append(tokens, token{text: text[:i], depth: depth})
		text = text[i:]
	}
	return append(tokens, token{text: text, depth: depth})
}

// exposeMySQL uncovers what MySQL runs and the lexer skips: the body of a /*! comment, and
// what follows two dashes without a space.
func exposeMySQL(text string) string {
	parts := strings.Split(strings.ReplaceAll(text, "/*M!", "/*!"), "/*!")
	for i := 1; i < len(parts); i++ {
		parts[i] = strings.Replace(strings.TrimLeft(parts[i], "0123456789"), "*/", " ", 1)
	}
	parts = strings.Split(strings.Join(parts, " "), "--")
	for i := 1; i < len(parts); i++ {
		if rest := parts[i]; rest != "" && (rest[0] == '(' || '0' <= rest[0] && rest[0] <= '9') {
			parts[i] = "- -" + rest
		} else {
			parts[i] = "--" + rest
		}
	}
	return strings.Join(parts, "")
}

func (r *reader) add(capability call.Capability, object, from string, traits ...call.Trait) {
	wipes := slices.Contains(traits, call.Wipes)
	if len(r.actions) >= maxActions && (!wipes || r.wiped) {
		return
	}
	r.wiped = r.wiped || wipes
	known := slices.ContainsFunc(r.actions, func(a call.Action) bool {
		return a.Capability == capability && a.Resource == object && slices.Equal(a.Traits, traits)
	})
	if known {
		return
	}
	from = strings.Trim(from, "; \t\r\n")
	if len(from) > maxFrom {
		// Cutting at a space leaves no half of a secret that masking would not recognise.
		from = from[:max(strings.LastIndexAny(from[:maxFrom], " \t\n"), 0)] + " …"
	}
	r.actions = append(r.actions, call.Action{Capability: capability, Resource: object, Traits: traits, From: from})
}
