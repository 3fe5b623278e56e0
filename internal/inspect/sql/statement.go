package sql

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
)

// maxClause bounds how far a verb looks for its object and its condition, which keeps the work linear.
const maxClause = 4096

// statement reports the effects of one statement. Verbs are looked for all along it, since they
// also occur in common table expressions, in blocks, and in batches that have no semicolons.
func (r *reader) statement(tokens []token, text string, nesting int) {
	if len(tokens) == 0 {
		return
	}
	first := tokens[0]
	analysed := slices.ContainsFunc(tokens[:min(len(tokens), 8)], func(t token) bool { return t.is("analyze", "analyse") })
	switch {
	case first.is("explain") && !analysed, first.is("show", "describe", "desc", "pragma"):
		r.add(call.ResourceRead, "", text)
		return
	case first.is("grant", "revoke"), first.is("create", "alter") && at(tokens, 1).is("user", "role", "login"):
		r.add(call.AccountModify, "", text)
		return
	}
	changes := false
	for i, t := range tokens {
		before := at(tokens, i-1)
		switch {
		case t.literal:
			if runsText(tokens, i) {
				r.read(unquote(t.text), nesting+1)
			}
		case before.is("on", "for", "of", "or", "after", "before", "key", "do", "as", ",", ".") && !t.is("drop"):
			// ON DELETE CASCADE, FOR UPDATE, BEFORE TRUNCATE, DO UPDATE and the like name an event.
		default:
			changes = r.verb(tokens[i:min(i+maxClause, len(tokens))], before, text) || changes
		}
	}
	if !changes && first.is("select", "with", "values", "table", "explain", "(") {
		from := slices.IndexFunc(tokens, func(t token) bool { return t.is("from") })
		object := ""
		if from >= 0 {
			object = name(tokens[from+1:])
		}
		r.add(call.ResourceRead, object, text)
	} else if !changes && first.is("create", "alter", "call", "exec", "execute", "do", "copy", "load", "rename", "vacuum", "reindex", "refresh", "comment") {
		r.add(call.ResourceWrite, name(tokens[1:]), text)
	}
}

// verb reports the change that starts at tokens[0], if one does.
func (r *reader) verb(tokens []token, before token, text string) bool {
	verb, next, rest := tokens[0], at(tokens, 1), tokens[1:]
	switch {
	case verb.is("drop"):
		return r.drop(rest, before, text)
	case verb.is("truncate") && next.text != "" && !next.is("(", ",", "from", "="):
		r.add(call.ResourceDelete, name(rest), text, call.Wipes)
	case verb.is("delete") && next.text != "" && !next.is("(", ",", "=") && !before.is("then", "select") || verb.is("delete") && next.is("from"):
		r.add(call.ResourceDelete, name(rest), text, reach(tokens))
	case verb.is("update") && !next.is("set") && slices.ContainsFunc(rest[:min(len(rest), 64)], func(t token) bool { return t.is("set") }):
		r.add(call.ResourceWrite, name(rest), text, reach(tokens))
	case verb.is("insert") && next.is("overwrite"), verb.is("create") && next.is("or") && at(tokens, 3).is("table", "database", "schema"):
		r.add(call.ResourceWrite, name(rest), text, call.Wipes)
	case verb.is("insert", "merge", "upsert", "replace") && next.is("into", "or", "ignore"):
		r.add(call.ResourceWrite, name(rest), text)
	default:
		return false
	}
	return true
}

func (r *reader) drop(rest []token, before token, text string) bool {
	kind := at(rest, 0)
	switch {
	case kind.is("user", "role", "login"):
		r.add(call.AccountModify, name(rest[1:]), text)
	case kind.is("index", "view", "materialized", "trigger", "function", "procedure", "constraint", "default", "not", "policy",
		"temporary", "temp", "type", "sequence", "extension", "rule", "primary", "foreign", "key", "check", "identity", "expression", "event"):
		// These hold no data of their own.
		r.add(call.ResourceWrite, name(rest[1:]), text)
	case kind.text == "" || kind.is(",", ")", "from", "=", "(", "as") || before.is("select", "on", "commit"):
		return false
	default:
		r.add(call.ResourceDelete, name(rest), text, call.Wipes)
	}
	return true
}

// runsText reports whether the literal at i is itself run: the body of DO, or the text of EXECUTE or PREPARE.
func runsText(tokens []token, i int) bool {
	for at(tokens, i-1).is("(", "n", "format") {
		i--
	}
	before := at(tokens, i-1)
	return before.is("do", "exec", "execute", "immediate", "sp_executesql", "plpgsql") ||
		before.is("from") && tokens[0].is("prepare")
}

// reach says whether anything narrows the rows of a DELETE or an UPDATE.
func reach(tokens []token) call.Trait {
	depth := tokens[0].depth
	for i, t := range tokens[1:] {
		switch {
		case t.depth > depth:
		case t.depth < depth, t.is("select", "delete", "insert", "update", "go"):
			return call.Wipes
		case t.is("limit", "top", "join"):
			return call.SomeRows
		case t.is("where"):
			if alwaysTrue(tokens[i+2:], depth) {
				return call.Wipes
			}
			return call.SomeRows
		}
	}
	if len(tokens) == maxClause {
		return call.SomeRows
	}
	return call.Wipes
}

// alwaysTrue reports whether a condition has an alternative that depends on no row, as 1=1 or id=id.
func alwaysTrue(condition []token, depth int) bool {
	var term []token
	for _, t := range condition {
		if t.depth < depth || t.depth == depth && t.is("returning", "order") {
			break
		}
		switch {
		case t.depth == depth && t.is("or"):
			if holds(term) {
				return true
			}
			term = term[:0]
		case !t.is("(", ")"):
			term = append(term, t)
		}
	}
	return holds(term)
}

func holds(term []token) bool {
	switch len(term) {
	case 1:
		return term[0].is("true") || term[0].literal && term[0].text != "0"
	case 2:
		return term[0].is("not") && term[1].is("false")
	case 3:
		same := strings.EqualFold(term[0].text, term[2].text)
		if term[1].is("=", ">=", "<=", "like") {
			return same || term[2].text == "'%'"
		}
		return !same && term[0].literal && term[2].literal
	}
	return false
}

// name returns the first token that names an object.
func name(tokens []token) string {
	for _, t := range tokens[:min(len(tokens), 8)] {
		if !t.is("from", "into", "table", "database", "schema", "keyspace", "column", "index", "view", "unique", "if", "not",
			"exists", "only", "or", "replace", "ignore", "overwrite", "*") {
			if t.literal || t.is("(") {
				return ""
			}
			return strings.Map(func(r rune) rune {
				if strings.ContainsRune("\"`[]", r) {
					return -1
				}
				return r
			}, t.text)
		}
	}
	return ""
}

func at(tokens []token, i int) token {
	if i < 0 || i >= len(tokens) {
		return token{}
	}
	return tokens[i]
}

// unquote returns the text of a 'string' or a $tag$string$tag$.
func unquote(literal string) string {
	if rest, ok := strings.CutPrefix(literal, "$"); ok {
		tag, body, _ := strings.Cut(rest, "$")
		return strings.TrimSuffix(body, "$"+tag+"$")
	}
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(literal, "'"), "'"), "''", "'")
}
