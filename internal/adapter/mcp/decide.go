package mcp

import (
	"context"
	"net/http"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// judge decides a tool call, a resource read or a prompt, and forwards or answers it.
func (s *session) judge(ctx context.Context, r *request) {
	turn := s.takePlace()
	defer turn.leave(ctx)
	if f := s.describe(r); f != nil {
		s.refuse(r, f.answer(r.id))
		return
	}
	if r.method == methodCallTool && !s.bindTool(ctx, r) {
		return
	}
	edits, earlier := s.resume(ctx, r)
	d := s.proxy.Gate.Decide(ctx, r.call)
	if d.Verdict == call.Ask && earlier != nil && covers(earlier, d) {
		if d.Ticket != nil {
			s.settle(ctx, d.Ticket.ID, call.Withdrawn)
		}
		d = earlier
	}
	if d.Verdict == call.Ask && d.Ticket != nil {
		turn.leave(ctx)
		if d = s.hold(ctx, r, d, edits); d == nil {
			return
		}
	}
	if !d.Verdict.Runs() {
		s.refuse(r, r.refusal(&d.Judgement, d.Ticket))
		return
	}
	if r.decision, r.approved = d, earlier; d.Approval != nil {
		r.approved = d
	}
	if len(d.Overrides) > 0 {
		edits = append(edits, r.rewrite(d.Arguments))
	}
	turn.await(ctx)
	s.forward(ctx, r, edits...)
}

// describe puts the request in the gate's terms.
func (s *session) describe(r *request) *fault {
	c := &call.Call{
		Scene: s.currentScene(), Kind: call.MCP, Server: s.proxy.Name, Source: s.proxy.source,
		Tool: r.params.Get("name").Text(), Arguments: r.params.Get("arguments"),
	}
	needs := "a name"
	switch r.method {
	case methodGetPrompt:
		c.Operation = r.method
	case methodReadResource:
		uri := r.params.Get("uri")
		if c.Tool, needs = "", "a uri"; uri.Text() != "" {
			c.Tool, c.Operation = r.method, r.method
			c.Arguments, _ = rawjson.Parse(object("uri", uri.Raw())) // shorter than the message it came from
		}
	}
	if kind := c.Arguments.Kind(); kind == rawjson.Absent || kind == rawjson.Null {
		c.Arguments = rawjson.MustParse("{}")
	}
	if c.Tool == "" || c.Arguments.Kind() != rawjson.Object {
		return &fault{code: codeBadParams, status: r.badRequest(), text: r.method + " needs " + needs + ", and any arguments must be an object"}
	}
	for _, response := range r.params.Get("inputResponses").Members() {
		if roots := rootsIn(response); len(roots) > 0 {
			c.SetRoots(roots)
			s.noteRoots(response)
		}
	}
	r.call = c
	return nil
}

// badRequest is the HTTP status for wrong parameters, which only the modern era sets.
func (r *request) badRequest() int {
	if r.modern {
		return http.StatusBadRequest
	}
	return 0
}

// bindTool ties a call to the descriptor that the server offers now. If that cannot be done, it
// records a denial, answers the call and reports false.
func (s *session) bindTool(ctx context.Context, r *request) bool {
	tools, failure := s.toolsFor(ctx, r)
	if failure != nil {
		r.object("tools-unlisted", "The server's tools could not be listed, so this one cannot be checked against its pin.", "")
		s.proxy.Gate.Decide(ctx, r.call)
		// The server's own error says best what is wrong: a bad version, an expired session.
		m := &message{root: failure.value, failure: failure.value.Get("error")}
		answer := s.screen(ctx, r, m)
		answer.edits, answer.status = append(answer.edits, rawjson.Replace(failure.value.Get("id"), r.id.Raw())), failure.status
		s.refuse(r, answer)
		return false
	}
	if r.tool = tools.byName[r.call.Tool]; r.tool == nil {
		return true
	}
	r.call.Pin = r.tool.pin
	if f := checkMirroredArguments(r); f != nil {
		s.refuse(r, f.answer(r.id))
		return false
	}
	return true
}

// object adds a failed check of the proxy's own to the call, which denies it.
func (r *request) object(check, reason, advice string) {
	r.call.Objections = append(r.call.Objections, objection(check, reason, advice))
}

func objection(check, reason, advice string) call.Ruling {
	return call.Ruling{Rule: "integrity." + check, Verdict: call.Deny, Authority: call.Integrity, Reason: reason, Advice: advice}
}

// rewrite puts the decided arguments in the request.
func (r *request) rewrite(arguments rawjson.Value) rawjson.Edit {
	if r.method == methodReadResource {
		return rawjson.Set(r.params, "uri", arguments.Get("uri").Raw())
	}
	return rawjson.Set(r.params, "arguments", arguments.Raw())
}

// details tell a program why something was stopped.
type details struct {
	Decision call.Verdict `json:"decision"`
	Rules    []string     `json:"rules"`
	Entry    string       `json:"entry,omitempty"`
	Ticket   *call.Ticket `json:"ticket,omitzero"`
}

type ownMeta struct {
	Decision *details `json:"dev.toolgate/decision,omitzero"`
	// Info says who wrote a result of the modern era.
	Info rawjson.Value `json:"io.modelcontextprotocol/serverInfo,omitzero"`
}

func metaOf(j *call.Judgement, ticket *call.Ticket) ownMeta {
	return ownMeta{Decision: &details{j.Verdict, j.Rules, j.Entry, ticket}}
}

func (r *request) refusal(j *call.Judgement, ticket *call.Ticket) outgoing {
	return outgoing{value: r.stopped(codeRefused, j.Message(), metaOf(j, ticket)).root}
}

// stopped answers a tool call with a result that the model reads, and anything else with an error.
func (r *request) stopped(code int, text string, meta ownMeta) *message {
	if r.method != methodCallTool && r.method != methodTaskResult || r.params.Get("task").Exists() {
		return compose(envelope{ID: r.id, Error: &errorBody{code, text, meta}})
	}
	return compose(envelope{ID: r.id, Result: toolError(text, meta, r.modern)})
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type errorResult struct {
	Content    []textBlock `json:"content"`
	IsError    bool        `json:"isError"`
	ResultType string      `json:"resultType,omitempty"`
	Meta       ownMeta     `json:"_meta,omitzero"`
}

func toolError(text string, meta ownMeta, modern bool) errorResult {
	result := errorResult{Content: []textBlock{{"text", text}}, IsError: true, Meta: meta}
	if modern {
		result.ResultType, result.Meta.Info = "complete", ownInfo()
	}
	return result
}
