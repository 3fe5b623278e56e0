package api

import (
	_ "embed"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/internal/signin"
	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/rawjson"
)

//go:embed openapi.yaml
var description []byte

// A Route is one operation of the API.
type Route struct {
	// Pattern is a method and a path, as for [http.ServeMux].
	Pattern string
	// Needs is the role that a request must hold. Empty means none.
	Needs   signin.Role
	Handler http.Handler
}

// Routes returns every operation. The caller checks the roles, and puts the identity on the request.
func Routes(s *Service) []Route {
	return []Route{
		{"GET /v1/openapi.json", "", operation(func(*http.Request) (any, error) { return textfile.ParseYAML(description) })},
		{"GET /v1/me", signin.Viewer, operation(func(r *http.Request) (any, error) { return signin.From(r), nil })},

		{"GET /v1/decisions", signin.Viewer, operation(s.listDecisions)},
		{"POST /v1/decisions", signin.Agent, operation(s.decide)},
		{"GET /v1/decisions/{id}", signin.Viewer, operation(s.story)},
		{"GET /v1/stats", signin.Viewer, operation(s.stats)},
		{"POST /v1/check", signin.Viewer, operation(s.check)},

		{"GET /v1/approvals", signin.Viewer, operation(s.listApprovals)},
		{"GET /v1/approvals/{id}", signin.Viewer, operation(s.showApproval)},
		{"POST /v1/approvals/{id}/approve", signin.Approver, s.answer(true)},
		{"POST /v1/approvals/{id}/deny", signin.Approver, s.answer(false)},
		{"POST /v1/approvals/{id}/revoke", signin.Approver, operation(s.revoke)},
		{"POST /v1/approvals/signed", signin.Approver, operation(s.takeSigned)},

		{"GET /v1/tools", signin.Viewer, operation(s.listTools)},
		{"POST /v1/tools/accept", signin.Admin, operation(s.accept)},

		{"GET /v1/ledger", signin.Viewer, operation(s.streams)},
		{"GET /v1/ledger/entries", signin.Viewer, operation(s.listEntries)},
		{"GET /v1/ledger/checkpoint", signin.Viewer, operation(func(r *http.Request) (any, error) { return s.Ledger.Checkpoint(r.Context()) })},
		{"GET /v1/ledger/export", signin.Viewer, http.HandlerFunc(s.export)},
		{"POST /v1/ledger/verify", signin.Viewer, operation(func(r *http.Request) (any, error) { return s.Verify(r.Context()) })},
	}
}

// An operation answers with a value, as JSON.
type operation func(*http.Request) (any, error)

func (o operation) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer, err := o(r)
	if err != nil {
		Fail(w, err)
		return
	}
	reply(w, http.StatusOK, answer)
}

// Fail answers with an error, as JSON.
func Fail(w http.ResponseWriter, err error) {
	status := StatusOf(err)
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="toolgate"`)
	}
	reply(w, status, struct {
		Error string `json:"error"`
	}{err.Error()})
}

func reply(w http.ResponseWriter, status int, answer any) {
	body, err := json.Marshal(answer, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	setType(w, "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // a client that has gone needs no answer
}

func setType(w http.ResponseWriter, mediaType string) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
}

// readBody reads a JSON body. An empty one is an empty object.
func readBody(r *http.Request, limit int64) (rawjson.Value, error) {
	data, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, limit))
	if err != nil {
		return rawjson.Value{}, refusedWith(http.StatusBadRequest, err)
	}
	if len(data) == 0 {
		data = []byte("{}")
	}
	body, err := rawjson.Parse(data)
	if err != nil {
		return body, refuse(http.StatusBadRequest, "the body is not JSON: %s", err)
	}
	return body, nil
}

func decodeBody(r *http.Request, into any) error {
	body, err := readBody(r, MaxBody)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body.Raw(), into, json.RejectUnknownMembers(true)); err != nil {
		where := ""
		if semantic, ok := err.(*json.SemanticError); ok { //nolint:errorlint // it is returned as it is
			where = " at " + string(rawjson.AppendQuote(nil, semantic.JSONPointer))
		}
		return refuse(http.StatusBadRequest, "the body has an unknown member or a wrong type%s; see /v1/openapi.json", where)
	}
	return nil
}
