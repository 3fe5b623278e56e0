package mcp

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/rawjson"
)

// HTTP headers of the protocol. In the modern era, all but the first two mirror the body.
const (
	headerSession     = "Mcp-Session-Id"
	headerLastEvent   = "Last-Event-Id"
	headerVersion     = "Mcp-Protocol-Version"
	headerMethod      = "Mcp-Method"
	headerName        = "Mcp-Name"
	headerParamPrefix = "Mcp-Param-"
)

// A mirror is an argument that the tool's schema also wants in a header.
type mirror struct {
	header string
	path   []string
}

func mirrorsOf(schema rawjson.Value, path []string) (mirrors []mirror) {
	for name, property := range schema.Get("properties").Members() {
		suffix := property.Get("x-mcp-header").Text()
		if suffix == "" && !property.Get("properties").Exists() {
			continue
		}
		here := append(slices.Clip(path), name.Text())
		if isToken(suffix) {
			mirrors = append(mirrors, mirror{http.CanonicalHeaderKey(headerParamPrefix + suffix), here})
		}
		mirrors = append(mirrors, mirrorsOf(property, here)...)
	}
	return mirrors
}

// isToken reports whether text can be a header's name.
func isToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}

// mirroredName returns the member of a request that Mcp-Name repeats.
func mirroredName(method string, params rawjson.Value) rawjson.Value {
	switch method {
	case methodCallTool, methodGetPrompt:
		return params.Get("name")
	case methodReadResource:
		return params.Get("uri")
	case methodGetTask, methodUpdateTask, methodCancelTask:
		return params.Get("taskId")
	}
	return rawjson.Value{}
}

// checkMirrored refuses a request whose headers tell another story than its body, which is all
// that gets judged.
func checkMirrored(m *message, header http.Header) *fault {
	version := m.params.Get("_meta", metaVersion)
	required := version.Exists() || header.Get(headerVersion) >= firstModern
	if version.Exists() {
		if f := checkHeader(header, headerVersion, version, true); f != nil {
			return f
		}
	}
	if f := checkHeader(header, headerMethod, m.root.Get("method"), required); f != nil {
		return f
	}
	if name := mirroredName(m.method, m.params); name.Exists() {
		return checkHeader(header, headerName, name, required)
	}
	return nil
}

func checkMirroredArguments(r *request) *fault {
	header := r.header()
	if header == nil {
		return nil
	}
	for _, m := range r.tool.mirrors {
		if f := checkHeader(header, m.header, r.call.Arguments.Get(m.path...), r.modern); f != nil {
			return f
		}
	}
	return nil
}

func checkHeader(header http.Header, name string, value rawjson.Value, required bool) *fault {
	sent := header[name]
	want, wanted := headerText(value)
	if len(sent) == 0 && (!required || !wanted) {
		return nil
	}
	if len(sent) == 1 && wanted {
		got, ok := decodeHeader(sent[0])
		if value.Kind() == rawjson.Number {
			got = decimal(got)
		}
		if ok && got == want {
			return nil
		}
	}
	return &fault{code: codeHeaderMismatch, status: http.StatusBadRequest, text: "the " + name + " header is missing or does not match the body"}
}

// headerText returns a value as a header spells it, before any wrapping.
func headerText(value rawjson.Value) (text string, ok bool) {
	switch value.Kind() {
	case rawjson.String:
		return value.Text(), true
	case rawjson.Number:
		return decimal(value.String()), true
	case rawjson.Bool:
		return value.String(), true
	}
	return "", false
}

// decimal spells a number in one way, so that 42, 42.0 and 4.2e1 compare equal.
func decimal(number string) string {
	if n, err := strconv.ParseInt(number, 10, 64); err == nil {
		return strconv.FormatInt(n, 10)
	}
	if n, err := strconv.ParseFloat(number, 64); err == nil {
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return number
}

const wrapOpen, wrapClose = "=?base64?", "?="

func unwrap(text string) (inner string, wrapped bool) {
	inner, opens := strings.CutPrefix(text, wrapOpen)
	inner, closes := strings.CutSuffix(inner, wrapClose)
	return inner, opens && closes
}

func decodeHeader(text string) (string, bool) {
	inner, wrapped := unwrap(text)
	if !wrapped {
		return text, true
	}
	decoded, err := base64.StdEncoding.DecodeString(inner)
	return string(decoded), err == nil
}

func setHeader(header http.Header, name string, value rawjson.Value) {
	text, ok := headerText(value)
	if !ok {
		delete(header, name)
		return
	}
	_, looksWrapped := unwrap(text)
	if looksWrapped || text != strings.TrimSpace(text) || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		text = wrapOpen + base64.StdEncoding.EncodeToString([]byte(text)) + wrapClose
	}
	header[name] = []string{text}
}

// setMirrored writes the headers of a request as it will run, so that an argument which was
// rewritten or removed does not live on in one.
func setMirrored(header http.Header, r *request) {
	params, arguments := r.params, r.params.Get("arguments")
	if r.decision != nil && len(r.decision.Overrides) > 0 {
		if arguments = r.decision.Arguments; r.method == methodReadResource {
			params = arguments
		}
	}
	set := func(name string, value rawjson.Value) {
		if r.modern || header[name] != nil {
			setHeader(header, name, value)
		}
	}
	if version := r.params.Get("_meta", metaVersion); version.Exists() {
		set(headerVersion, version)
	}
	set(headerMethod, r.root.Get("method"))
	if name := mirroredName(r.method, params); name.Exists() {
		set(headerName, name)
	}
	if r.tool != nil {
		for _, m := range r.tool.mirrors {
			set(m.header, arguments.Get(m.path...))
		}
	}
}
