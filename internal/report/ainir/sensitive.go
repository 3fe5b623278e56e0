package ainir

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/report/pyjson"
	"github.com/toolgate/toolgate/rawjson"
)

// A profile forbids credentials in arguments by their shape alone, placeholders included. Package
// secrets finds the real ones; the shapes that the format adds to those are here.

// sensitiveValues returns the values at or below v that are, or are named as, a credential.
func sensitiveValues(v rawjson.Value) (found []rawjson.Value) {
	if v.Kind() == rawjson.String && holdsCredential(v.Text()) {
		return []rawjson.Value{v}
	}
	for name, member := range v.Members() {
		if namesCredential(name.Text()) {
			found = append(found, member)
		}
	}
	for inner := range pyjson.Children(v) {
		found = append(found, sensitiveValues(inner)...)
	}
	return found
}

func namesCredential(key string) bool {
	words := "_" + strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToLower(strings.TrimSuffix(key, "\n"))) + "_"
	for word := range strings.FieldsSeq(`password passwd secret authorization credential credentials bearer
		api_key access_token refresh_token private_key auth_token api_token session_token client_secret
		secret_key secret_access_key id_token bearer_token passphrase`) {
		joined := strings.ReplaceAll(word, "_", "")
		camelCase := strings.HasSuffix(words, joined+"_") && key != strings.ToLower(key) && key != strings.ToUpper(key)
		if camelCase || strings.Contains(words, "_"+word+"_") || strings.Contains(words, "_"+joined+"_") {
			return true
		}
	}
	return words == "_token_"
}

const (
	edge  = `(?:^|[^\pL\pN_])`
	end   = `(?:$|[^\pL\pN_])`
	space = `[\s\v\x1c-\x1f\x85\pZ]`
)

// A shape's expression is compiled only for text that holds one of its clues.
type shape struct {
	clues      string
	expression func() *regexp.Regexp
}

func newShape(clues, expression string) shape {
	return shape{clues, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })}
}

var shapes = sync.OnceValue(func() []shape {
	return []shape{
		newShape("-----begin", `(?i)-----BEGIN (?:[A-Z0-9]+ )*PRIVATE KEY(?: BLOCK)?-----`),
		newShape("bearer", `(?i)`+edge+`Bearer`+space+`+[\w.~+/=-]{16}`),
		newShape("basic", `(?i)Authorization["']?\s*[:=]\s*["']?Basic\s+[a-z0-9+/]{8}`),
		newShape("basic", edge+`Basic\s+(?:[A-Za-z0-9+/]{6,}=|[A-Za-z0-9+/]{20})`),
		newShape("token credential", `(?i)["'](?:token|credentials?)["']\s*:\s*(?P<value>["'][^\s"']{8,})`),
		newShape("sk- sk_ ghp gho ghu ghs ghr github_pat glpat", edge+`(?:sk|gh[pousr]|github_pat|glpat)[-_][\w-]{19,}\w`+end),
		newShape("xox", edge+`xox[abprs]-[\w-]{10}`),
		newShape("akia", edge+`AKIA[A-Z0-9]{16}`+end),
		newShape("eyj", edge+`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{7,}\w`+end),
		newShape("://", `://[^\s/:@]*:(?P<value>[^\s/@]+)@`),
		newShape("passw secret key token", `(?i)(?:password|passwd|secret|(?:api|secret|access|private)[_-]?key|(?:access|refresh|auth)[_-]?token)["']?`+
			space+`*[:=]`+space+`*(?P<value>[^\s\v\pZ]{8,})`),
	}
})

func holdsCredential(text string) bool {
	folded := strings.ToLower(text)
	for _, s := range shapes() {
		if !slices.ContainsFunc(strings.Fields(s.clues), func(clue string) bool { return strings.Contains(folded, clue) }) {
			continue
		}
		for _, match := range s.expression().FindAllStringSubmatch(text, -1) {
			if len(match) == 1 || !reference().MatchString(match[1]) {
				return true
			}
		}
	}
	return len(secrets.Find([]byte(text))) > 0
}

// reference matches what stands where a credential would, and is none: a look-up, a call, a
// variable, a template, or a word that describes the field.
var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[A-Za-z_][\w.:]*[(\[](?:["'\w]*[)\],]|["']|$)` +
		`|(?:process\.env|import\.meta\.env|os|env|self|this|config|settings|secrets|args|request|req|var)(?:\.[A-Za-z_]\w*)+[,;)]*$` +
		`|["']?(?:\$\{|\$\(|\{\{|\$[A-Z_][A-Z0-9_]*["',;]*$|<[\w-]+>)` +
		`|["']?(?i:required|optional|undefined|disabled|redacted)["',;.}]*$` +
		`|\{|(?:""|''|null|None)[,;}])`)
})
