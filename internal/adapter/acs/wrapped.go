package acs

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// checkWrapped holds a payload to being an MCP message of the method that wraps it.
func checkWrapped(method string, message rawjson.Value) *flaw {
	id, inner, params := message.Get("id"), message.Get("method"), message.Get("params")
	hasID, answers := id.Kind() == rawjson.String || id.Kind() == rawjson.Number, 0
	for _, name := range [...]string{"method", "result", "error"} {
		if message.Get(name).Exists() {
			answers++
		}
	}
	switch arguments := params.Get("arguments").Kind(); {
	case !message.Get("jsonrpc").Is("2.0") || answers != 1:
		return &flaw{message, "be one JSON-RPC 2.0 request, notification or reply"}
	case inner.Exists() && !inner.Is(method):
		return &flaw{inner, "be the method that wraps it"}
	case !hasID && (id.Exists() || !inner.Exists() || !strings.HasPrefix(method, "notifications/")):
		return &flaw{message, "have a string or a number as its id"}
	case caseTwin(message, "id", "method", "params", "result", "error") || caseTwin(params, "name", "arguments", "uri"):
		return &flaw{message, "not spell a member of the protocol in another case"}
	case inner.Exists() && method == "tools/call" && (params.Get("name").Kind() != rawjson.String || arguments > rawjson.Null && arguments != rawjson.Object):
		return &flaw{message, "name a tool, with its arguments in an object"}
	}
	return nil
}

func caseTwin(object rawjson.Value, names ...string) bool {
	for member := range object.Members() {
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, member.Text()) && !member.Is(name) }) {
			return true
		}
	}
	return false
}

// wrappedKey pairs a reply with its request. A server numbers its own requests apart from the client's.
func wrappedKey(method string, id rawjson.Value) string {
	side := "client "
	if slices.Contains([]string{"sampling/createMessage", "elicitation/create", "roots/list"}, method) {
		side = "server "
	} else if method == "ping" { // either side sends it
		side = "ping "
	}
	canonical, _ := acs.Canonical(id.Raw()) // the signature's check has done the same
	return side + string(canonical)
}

func (s *step) planWrapped(session *state, method string) {
	id, params := s.payload.Get("id"), s.payload.Get("params")
	if !id.Exists() {
		return
	}
	key := wrappedKey(method, id)
	at := slices.IndexFunc(session.open, func(open *openCall) bool { return open.Key == key })
	if !s.payload.Get("method").Exists() {
		if at < 0 || session.open[at].Method != method {
			s.object("mcp_reply_unmatched", "This reply answers no open request.")
		} else {
			s.pair(session.open[at])
		}
		return
	}
	open := &openCall{Key: key}
	if method == "tools/call" || method == "prompts/get" || method == "resources/read" {
		s.call = s.newCall(call.MCP, params.Get("name").Text())
		s.call.Operation, s.call.Arguments, s.call.CannotMask = method, params.Get("arguments"), s.cannotModify()
		switch method {
		case "tools/call":
			s.call.Operation = ""
			s.checkIntent(s.call)
		case "resources/read":
			s.call.Tool, s.call.Arguments = method, params
		}
		open = s.opening(key, s.call)
	}
	if open.Method = method; at >= 0 {
		s.object("mcp_id_pending", "Another request with this id still awaits its reply.")
	} else {
		s.record.Opens = open
	}
}

func (s *step) judgeWrapped(ctx context.Context, method string) (acs.Decision, error) {
	reply, status := s.part("/result"), call.Succeeded
	if s.payload.Get("error").Exists() || s.payload.Get("result", "isError").IsTrue() {
		reply, status = append(reply, s.part("/error")...), call.Failed
	}
	switch {
	case s.call != nil && reply == nil:
		d := s.decide(ctx, s.call)
		if d.Disposition == acs.Modify && method == "resources/read" {
			s.replace(&d, "modify_unsupported", "A wrapped resources/read has no arguments to override.")
		}
		return d, nil
	case s.call != nil:
		return s.reviewResult(ctx, status, reply)
	case len(s.objections) > 0:
		return s.objected(), nil
	}
	s.audited = true
	if method == "tools/list" && status == call.Succeeded && reply != nil {
		return s.admitTools(ctx, reply[0].value.Get("tools")), nil
	}
	return s.reviewContent(ctx, append(reply, s.part("/params")...))
}

// admitTools pins a listing. A wrapped message does not say which server it is from, so a server
// is known by the names of its tools. An edit cannot take a tool out, so one bad tool stops the list.
func (s *step) admitTools(ctx context.Context, tools rawjson.Value) acs.Decision {
	listing := &call.Listing{Scene: s.scene}
	var names []string
	for tool := range tools.Elements() {
		names = append(names, tool.Get("name").Text())
		listing.Items = append(listing.Items, call.Item{Kind: call.Tool, Name: tool.Get("name").Text(), Content: tool})
	}
	slices.Sort(names)
	listing.Server, listing.Source = fmt.Sprintf("mcp-%.4x", sha256.Sum256(fmt.Appendf(nil, "%q", names))), s.pinSource()
	return s.admit(ctx, listing)
}

// pinSource keeps one client's pins from another's.
func (s *step) pinSource() string { return "acs:" + s.client.Caller + "/" + cut(s.agentID) }

func (s *step) admit(ctx context.Context, listing *call.Listing) acs.Decision {
	for i, admission := range s.pipeline.Admit(ctx, listing) {
		if !admission.Verdict.Runs() {
			d := acs.Explain(&admission.Judgement, nil)
			d.Disposition, d.Reasoning = acs.Deny, s.mask(cut(listing.Items[i].Name))+": "+d.Reasoning
			return d
		}
	}
	return acs.Decision{Disposition: acs.Allow}
}
