package schema

import (
	"bytes"
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/toolgate/toolgate/rawjson"
)

// An assertion is a keyword about a single value, which the library judges.
type assertion struct {
	keyword string
	operand rawjson.Value
	// limit is the operand of a keyword that counts.
	limit    int
	resolved *jsonschema.Resolved
}

func (n *node) addAssertion(keyword string, operand rawjson.Value) (why string) {
	var schema jsonschema.Schema
	switch keyword {
	case "enum":
		var ok bool
		if schema.Enum, ok = decode(operand).([]any); !ok {
			return "it is not a list"
		}
	case "const":
		schema.Const = new(decode(operand))
	case "pattern":
		schema.Pattern = goPattern(operand.Text())
	default:
		if json.Unmarshal([]byte(`{"`+keyword+`":`+operand.String()+`}`), &schema) != nil {
			return "its value is of the wrong type, or out of range"
		}
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return badPattern
	}
	limit, _ := strconv.ParseFloat(operand.String(), 64)
	n.assertions = append(n.assertions, assertion{keyword, operand, int(limit), resolved})
	return ""
}

var unicodeEscape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\\u([0-9a-fA-F]{4})|\\u\{([0-9a-fA-F]+)\}|\\.`)
})

// goPattern rewrites JavaScript's \u escapes, which Go spells differently.
func goPattern(pattern string) string {
	if !strings.Contains(pattern, `\u`) {
		return pattern
	}
	return unicodeEscape().ReplaceAllStringFunc(pattern, func(escape string) string {
		if len(escape) <= len(`\u`) || escape[1] != 'u' {
			return escape
		}
		return `\x{` + strings.Trim(escape[2:], "{}") + "}"
	})
}

func (a *assertion) holds(v rawjson.Value) bool {
	return a.plainlyHolds(v) || a.resolved.Validate(decode(v)) == nil
}

// plainlyHolds spares the library, and a copy of the value, in the usual cases.
func (a *assertion) plainlyHolds(v rawjson.Value) bool {
	const longestEscape = len(`\ud83d\ude00`)
	kind, size := v.Kind(), len(v.Raw())-len(`""`)
	switch a.keyword {
	case "enum":
		for choice := range a.operand.Elements() {
			if bytes.Equal(choice.Raw(), v.Raw()) {
				return true
			}
		}
		return false
	case "const":
		return bytes.Equal(a.operand.Raw(), v.Raw())
	case "pattern":
		return kind != rawjson.String
	case "minLength":
		return kind != rawjson.String || (size+longestEscape-1)/longestEscape >= a.limit
	case "maxLength":
		return kind != rawjson.String || size <= a.limit
	case "minItems":
		return kind != rawjson.Array || v.Len() >= a.limit
	case "maxItems":
		return kind != rawjson.Array || v.Len() <= a.limit
	case "uniqueItems":
		return kind != rawjson.Array
	}
	return kind != rawjson.Object
}

// decode builds the Go value that the library works on.
func decode(v rawjson.Value) any {
	switch v.Kind() {
	case rawjson.String:
		return v.Text()
	case rawjson.Bool:
		return v.IsTrue()
	case rawjson.Number:
		return decodeNumber(v)
	case rawjson.Array:
		list := []any{}
		for element := range v.Elements() {
			list = append(list, decode(element))
		}
		return list
	case rawjson.Object:
		object := map[string]any{}
		for name, value := range v.Members() {
			object[name.Text()] = decode(value)
		}
		return object
	}
	return nil
}

// decodeNumber gives equal numbers one exact spelling. The library only compares them, and
// would take a json.Number for the string with the same digits. No JSON string has the 0xFF.
func decodeNumber(v rawjson.Value) string {
	if exact := rational(v); exact != nil {
		return "\xff" + exact.RatString()
	}
	return "\xff" + v.String()
}

// A bound is a keyword about a number. It is compared exactly, as the decimal that was written.
type bound struct {
	keyword string
	operand rawjson.Value
	exact   *big.Rat
}

func (n *node) addBound(keyword string, operand, schema rawjson.Value) (why string) {
	switch { // draft 4 makes a bound exclusive with a flag beside it
	case operand.Kind() == rawjson.Bool && strings.HasPrefix(keyword, "exclusive"):
		return ""
	case keyword == "minimum" && schema.Get("exclusiveMinimum").IsTrue():
		keyword = "exclusiveMinimum"
	case keyword == "maximum" && schema.Get("exclusiveMaximum").IsTrue():
		keyword = "exclusiveMaximum"
	}
	exact := rational(operand)
	if exact == nil || keyword == "multipleOf" && exact.Sign() <= 0 {
		return "it is not a usable number"
	}
	n.bounds = append(n.bounds, bound{keyword, operand, exact})
	return ""
}

// maxDigits bounds a number's digits and exponent, beyond which arithmetic on it gets slow.
const maxDigits = 1000

func rational(v rawjson.Value) *big.Rat {
	if v.Kind() != rawjson.Number || len(v.Raw()) > maxDigits {
		return nil
	}
	text := v.String()
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		if exponent, err := strconv.Atoi(text[e+1:]); err != nil || exponent > maxDigits || exponent < -maxDigits {
			return nil
		}
	}
	exact, _ := new(big.Rat).SetString(text)
	return exact
}

func (b *bound) holds(v rawjson.Value) bool {
	if b.keyword == "multipleOf" {
		exact := rational(v)
		return exact != nil && exact.Quo(exact, b.exact).IsInt()
	}
	var order int
	if n, ok := v.Int(); ok && b.exact.IsInt() {
		order = big.NewInt(n).Cmp(b.exact.Num())
	} else if exact := rational(v); exact != nil {
		order = exact.Cmp(b.exact)
	} else {
		return false
	}
	switch b.keyword {
	case "minimum":
		return order >= 0
	case "maximum":
		return order <= 0
	case "exclusiveMinimum":
		return order > 0
	}
	return order < 0
}

func (n *node) allowsType(v rawjson.Value) bool {
	name := typeName(v)
	if n.types == nil || slices.Contains(n.types, name) {
		return true
	}
	if name != "number" || !slices.Contains(n.types, "integer") {
		return false
	}
	if !bytes.ContainsAny(v.Raw(), ".eE") {
		return true
	}
	exact := rational(v)
	return exact != nil && exact.IsInt()
}

func typeName(v rawjson.Value) string {
	return [...]string{
		rawjson.Null: "null", rawjson.Bool: "boolean", rawjson.Number: "number",
		rawjson.String: "string", rawjson.Array: "array", rawjson.Object: "object",
	}[v.Kind()]
}
