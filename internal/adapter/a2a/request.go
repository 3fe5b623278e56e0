package a2a

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/rawjson"
)

// An operation goes by its name in A2A 1.0, whatever the dialect.
type operation string

const (
	opSend         operation = "SendMessage"
	opStream       operation = "SendStreamingMessage"
	opGet          operation = "GetTask"
	opList         operation = "ListTasks"
	opCancel       operation = "CancelTask"
	opSubscribe    operation = "SubscribeToTask"
	opCreatePush   operation = "CreateTaskPushNotificationConfig"
	opGetPush      operation = "GetTaskPushNotificationConfig"
	opListPush     operation = "ListTaskPushNotificationConfigs"
	opDeletePush   operation = "DeleteTaskPushNotificationConfig"
	opExtendedCard operation = "GetExtendedAgentCard"
)

func (o operation) sends() bool       { return o == opSend || o == opStream }
func (o operation) streams() bool     { return o == opStream || o == opSubscribe }
func (o operation) isAboutPush() bool { return strings.Contains(string(o), "Push") }

// A spelling is an operation's name in 0.3, and a REST route with * for each id.
type spelling struct {
	op                  operation
	legacy, verb, route string
}

var spellings = [...]spelling{
	{opSend, "message/send", "POST", "message:send"},
	{opStream, "message/stream", "POST", "message:stream"},
	{opCancel, "tasks/cancel", "POST", "tasks/*:cancel"},
	{opSubscribe, "tasks/resubscribe", "POST", "tasks/*:subscribe"},
	{opSubscribe, "tasks/resubscribe", "GET", "tasks/*:subscribe"},
	{opGet, "tasks/get", "GET", "tasks/*"},
	{opList, "tasks/list", "GET", "tasks"},
	{opCreatePush, "tasks/pushNotificationConfig/set", "POST", "tasks/*/pushNotificationConfigs"},
	{opListPush, "tasks/pushNotificationConfig/list", "GET", "tasks/*/pushNotificationConfigs"},
	{opGetPush, "tasks/pushNotificationConfig/get", "GET", "tasks/*/pushNotificationConfigs/*"},
	{opDeletePush, "tasks/pushNotificationConfig/delete", "DELETE", "tasks/*/pushNotificationConfigs/*"},
	{opExtendedCard, "agent/getAuthenticatedExtendedCard", "GET", "extendedAgentCard"},
	{opExtendedCard, "agent/getAuthenticatedExtendedCard", "GET", "card"},
}

// spellingOf returns the operation of a JSON-RPC method in either version, or nil.
func spellingOf(method string) *spelling {
	for i := range spellings {
		if s := &spellings[i]; string(s.op) == method || s.legacy == method {
			return s
		}
	}
	return nil
}

const versionHeader = "A2a-Version"

// A request is one call to the agent, in any dialect.
type request struct {
	op           operation
	rest, legacy bool
	// body is the whole document, id its JSON-RPC id, and params what the operation is given.
	body, id, params rawjson.Value
	tenant           string
	// verb, path and query say where a REST request goes, and ids are those in its path.
	verb, path string
	query      url.Values
	ids        []string
	// version is the one that the caller stated, if any.
	version string
	// address is where the caller reached the guard, and so the target that a signed handoff must name.
	address string
}

// readRequest returns as much of the request as it has read, even with an error.
func readRequest(r *http.Request, path string) (*request, error) {
	q := &request{rest: path != "", verb: r.Method, version: r.Header.Get(versionHeader)}
	if r.URL.RawQuery != "" {
		q.query = r.URL.Query()
		q.version = cmp.Or(q.version, q.query.Get("A2A-Version"))
	}
	if q.rest && !q.findRoute(path) || !q.rest && r.Method != http.MethodPost {
		q.rest = true
		return q, faultNoMethod.because("A2A has no operation at this address, and toolgate passes on only what it can inspect")
	}
	data, err := readAll(r.Body, r.ContentLength)
	if err == nil && (!q.rest || q.op.sends() || len(bytes.TrimSpace(data)) > 0) {
		q.body, err = rawjson.Parse(data)
	}
	if errors.Is(err, rawjson.ErrTooLarge) {
		return q, faultTooLarge.because("%v", err)
	} else if err != nil {
		return q, faultParse.because("the request cannot be read: %v", err)
	}
	if q.rest {
		err = q.readREST()
	} else {
		err = q.readRPC()
	}
	if err != nil {
		return q, err
	}
	return q, cmp.Or(q.checkVersion(), q.checkParams())
}

func readAll(r io.Reader, length int64) ([]byte, error) {
	if length > rawjson.MaxSize {
		return nil, rawjson.ErrTooLarge
	}
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(length, 0), 1<<20)+bytes.MinRead))
	_, err := buffer.ReadFrom(io.LimitReader(r, rawjson.MaxSize+1)) // Parse refuses the one byte too many
	return buffer.Bytes(), err
}

func (q *request) readRPC() error {
	if q.body.Kind() != rawjson.Object {
		return faultRequest.because("a request is one JSON object; A2A has no batches")
	}
	if id := q.body.Get("id"); id.Kind() == rawjson.String || id.Kind() == rawjson.Number {
		q.id = id
	}
	if err := checkSpelling(q.body, "jsonrpc", "id", "method", "params"); err != nil {
		return err
	}
	if !q.id.Exists() || !q.body.Get("jsonrpc").Is("2.0") {
		return faultRequest.because(`a request needs "jsonrpc":"2.0" and an id`)
	}
	for name := range q.body.Members() {
		if !name.Is("jsonrpc") && !name.Is("id") && !name.Is("method") && !name.Is("params") {
			return faultRequest.because("JSON-RPC has no member %.80q", name.Text())
		}
	}
	method := q.body.Get("method").Text()
	s := spellingOf(method)
	if s == nil {
		return faultNoMethod.because("A2A has no method %.80q, and toolgate passes on only what it can inspect", method)
	}
	q.op, q.legacy, q.params = s.op, s.legacy == method, q.body.Get("params")
	q.tenant = q.params.Get("tenant").Text()
	return nil
}

// findRoute reads a path of the form [TENANT/][v1/]ROUTE.
func (q *request) findRoute(path string) bool {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		// An agent's router must not be able to read other segments, or another verb, in an id.
		plain, err := url.PathUnescape(segment)
		if segments[i] = plain; err != nil || strings.Trim(plain, ".") == "" || strings.ContainsAny(plain, `/\;?#%`) {
			return false
		}
	}
	for _, tenants := range []int{0, 1} {
		route := segments[tenants:]
		if q.legacy = len(route) > 1 && route[0] == "v1"; q.legacy {
			route = route[1:]
		}
		for _, s := range spellings {
			if ids, fits := matchRoute(s.route, route); fits && s.verb == q.verb {
				q.op, q.path, q.ids, q.tenant = s.op, path, ids, strings.Join(segments[:tenants], "")
				return true
			}
		}
	}
	return false
}

func matchRoute(pattern string, segments []string) (ids []string, fits bool) {
	for part := range strings.SplitSeq(pattern, "/") {
		if len(segments) == 0 {
			return nil, false
		}
		if suffix, isID := strings.CutPrefix(part, "*"); isID {
			id, found := strings.CutSuffix(segments[0], suffix)
			if !found || id == "" {
				return nil, false
			}
			ids = append(ids, id)
		} else if part != segments[0] {
			return nil, false
		}
		segments = segments[1:]
	}
	return ids, len(segments) == 0
}

// queryNames are the parameters that A2A defines. No other is passed on.
var queryNames = [...]string{"historyLength", "contextId", "status", "pageSize", "pageToken", "statusTimestampAfter", "lastUpdatedAfter", "includeArtifacts"}

// readREST gives a REST request the params that it would have in JSON-RPC, so that one rule fits both.
func (q *request) readREST() (err error) {
	q.params = q.body
	given := q.query
	if q.query = nil; q.op.sends() {
		return nil
	}
	if q.params = cmp.Or(q.body, emptyObject()); q.params.Kind() != rawjson.Object {
		return faultParams.because("the body must be a JSON object")
	}
	var edits []rawjson.Edit
	q.query = url.Values{}
	for name, values := range given {
		at := slices.IndexFunc(queryNames[:], func(known string) bool { return sameName([]byte(name), known) })
		if at < 0 {
			continue
		} else if len(values) > 1 || q.query.Has(queryNames[at]) {
			return faultParams.because("the query gives %s twice", queryNames[at])
		}
		q.query[queryNames[at]] = values
		edits = append(edits, rawjson.Set(q.params, queryNames[at], queryValue(queryNames[at], values[0])))
	}
	names := []string{"id"}
	if q.op.isAboutPush() {
		names = []string{"taskId", "id"}
	}
	for i, id := range q.ids {
		if stated := q.params.Get(names[i]); stated.Exists() && !stated.Is("") && !stated.Is(id) {
			return faultParams.because("the body and the path differ in %s", names[i])
		}
		edits = append(edits, rawjson.Set(q.params, names[i], quote(id)))
	}
	q.params, err = q.params.Edited(edits...)
	return err
}

func queryValue(name, text string) []byte {
	if n, err := strconv.Atoi(text); err == nil && (name == "historyLength" || name == "pageSize") {
		return strconv.AppendInt(nil, int64(n), 10)
	} else if yes, err := strconv.ParseBool(text); err == nil && name == "includeArtifacts" {
		return strconv.AppendBool(nil, yes)
	}
	return quote(text)
}

func (q *request) checkVersion() error {
	switch major, _, _ := strings.Cut(q.version, "."); {
	case q.version == "" || major == "0" && q.legacy || major == "1" && !q.legacy:
		return nil
	case major == "0" || major == "1":
		return faultVersion.because("the request states A2A %.20s, and is written in the other version", q.version)
	}
	return faultVersion.because("toolgate speaks A2A 0.3 and 1.0, and not %.20q", q.version)
}

// ownRequest returns a request that the guard makes by itself, in the dialect of like. The task may be empty.
func ownRequest(like *request, op operation, task string) *request {
	q := &request{op: op, rest: like.rest, legacy: like.legacy, tenant: like.tenant, version: like.version, address: like.address, verb: http.MethodGet}
	s := spellingOf(string(op))
	q.params = encode(struct {
		ID     string `json:"id,omitempty"`
		Tenant string `json:"tenant,omitempty"`
	}{task, q.tenant})
	method, route := string(op), strings.Replace(s.route, "*", url.PathEscape(task), 1)
	if q.legacy {
		method, route = s.legacy, "v1/"+strings.Replace(route, "extendedAgentCard", "card", 1)
	}
	if q.rest {
		q.path = strings.TrimPrefix(url.PathEscape(q.tenant)+"/"+route, "/")
		return q
	}
	q.verb, q.body = http.MethodPost, rawjson.MustParse(`{"jsonrpc":"2.0","id":"toolgate","method":"`+method+`","params":`+q.params.String()+`}`)
	q.id, q.params = q.body.Get("id"), q.body.Get("params")
	return q
}

func quote[T string | []byte](text T) []byte { return rawjson.AppendQuote(nil, text) }

func emptyObject() rawjson.Value { return rawjson.MustParse("{}") }

// encode is for the package's own types, which always have a JSON form.
func encode(v any) rawjson.Value {
	value, err := rawjson.From(v)
	if err != nil {
		panic(err)
	}
	return value
}
