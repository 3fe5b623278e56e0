package mcp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// record notes the outcome of a call that ended without an answer.
func (s *session) record(ctx context.Context, r *request, status call.Status) {
	if r.decision != nil {
		s.proxy.Gate.Review(ctx, r.call, r.decision, call.Result{Status: status})
	}
}

// outOfTime ends a call whose time budget has run out.
func (s *session) outOfTime(r *request) {
	s.busy.Add(1)
	defer s.busy.Add(-1)
	ctx, text := context.Background(), overTime(r.decision.Budget)
	s.abandon(ctx, r, &outbound{message: cancellation(r.sentID(), text)}, func(bool) {
		s.conclude(ctx, r, r.stopped(codeBudget, text, ownMeta{}), arrival{outcome: call.TimedOut})
	})
}

func overTime(budget call.Budget) string {
	return fmt.Sprintf("toolgate stopped waiting: the call used up its time budget of %s. It may have run.", budget.Time())
}

func overSize(budget call.Budget, content rawjson.Value) string {
	if size := int64(len(content.Raw())); budget.Bytes > 0 && size > budget.Bytes {
		return fmt.Sprintf("toolgate withheld the result: the call ran, but its %d bytes are over its budget of %d. Ask for less.", size, budget.Bytes)
	}
	return ""
}

// reviewCall judges the answer to a decided call, records its outcome and stamps it.
func (s *session) reviewCall(ctx context.Context, r *request, m *message, result call.Result) outgoing {
	if text := overSize(r.decision.Budget, m.content()); text != "" && result.Status == "" {
		m = r.stopped(codeBudget, text, ownMeta{})
	}
	if id := taskCreatedBy(m.result); id != "" && !result.Partial {
		s.keepTask(ctx, id, r)
		result.Partial = true
	}
	edits, review := s.review(ctx, r.call, r.decision, m.content(), m.failure.Exists(), result)
	if !review.Verdict.Runs() {
		return r.withholding(review)
	}
	if r.method == methodReadResource {
		edits = append(edits, s.limitCaching(m.result, len(review.Edits) > 0)...)
	}
	if m.result.Get("resultType").Is("input_required") {
		edits = append(edits, s.wrapState(r, m.result)...)
	}
	return outgoing{value: m.root, edits: edits}
}

// review puts a result or an error before the gate, and returns the edits that mask and stamp it.
func (s *session) review(ctx context.Context, c *call.Call, d *call.Decision, content rawjson.Value, isError bool, result call.Result) ([]rawjson.Edit, *call.Review) {
	holder := "_meta"
	if isError {
		holder = "data"
	}
	if result.Status == "" {
		if result.Status = call.Succeeded; isError || content.Get("isError").IsTrue() {
			result.Status = call.Failed
		}
	}
	result.Content, result.Claim = content, content.Get(holder, call.StampKey)
	review := s.proxy.Gate.Review(ctx, c, d, result)
	edits := keepHandles(review.Edits, content)
	edits = dropOwnKeys(edits, content.Get(holder), len(review.Stamp) > 0)
	for block := range content.Get("content").Elements() {
		edits = dropOwnKeys(edits, block.Get("_meta"), false)
	}
	return addStamp(edits, content, holder, review.Stamp), review
}

// keepHandles drops masks on the opaque values that a client must send back. They often look like
// secrets, and the model does not see them.
func keepHandles(edits []rawjson.Edit, content rawjson.Value) []rawjson.Edit {
	if len(edits) == 0 {
		return nil
	}
	handles := []rawjson.Value{content.Get("task", "taskId"), content.Get("_meta", "progressToken")}
	for _, name := range [...]string{"requestState", "nextCursor", "taskId", "progressToken", "elicitationId"} {
		handles = append(handles, content.Get(name))
	}
	if content.Get("mode").Is("url") && !content.Get("content").Exists() { // a page for the person to open
		handles = append(handles, content.Get("url"))
	}
	return slices.DeleteFunc(slices.Clone(edits), func(e rawjson.Edit) bool { return slices.Contains(handles, e.Target) })
}

// dropOwnKeys removes what a server wrote under toolgate's prefix, so that it cannot pass for
// toolgate's word. A stamp that is about to be replaced keeps its place.
func dropOwnKeys(edits []rawjson.Edit, meta rawjson.Value, replacesStamp bool) []rawjson.Edit {
	for name, value := range meta.Members() {
		if strings.HasPrefix(strings.ToLower(name.Text()), ownPrefix) && (!replacesStamp || !name.Is(call.StampKey)) {
			edits = append(edits, rawjson.Remove(value))
		}
	}
	return edits
}

// addStamp puts the stamp in the content's holder. Error data that is no object stays as it is.
func addStamp(edits []rawjson.Edit, content rawjson.Value, holder string, stamp []byte) []rawjson.Edit {
	if len(stamp) == 0 || content.Kind() != rawjson.Object {
		return edits
	}
	switch meta := content.Get(holder); {
	case meta.Kind() == rawjson.Object:
		return append(edits, rawjson.Set(meta, call.StampKey, stamp))
	case meta.Kind() <= rawjson.Null || holder == "_meta":
		return append(edits, rawjson.Set(content, holder, object(call.StampKey, stamp)))
	}
	return edits
}

// withholding answers a request whose result may not be shown.
func (r *request) withholding(review *call.Review) outgoing {
	m := r.stopped(codeRefused, review.Message(), metaOf(&review.Judgement, nil))
	holder := "_meta"
	if m.failure.Exists() {
		holder = "data"
	}
	return outgoing{value: m.root, edits: addStamp(nil, m.content(), holder, review.Stamp)}
}

// screen judges an answer that belongs to no decided call, such as a list of prompts or an error.
func (s *session) screen(ctx context.Context, r *request, m *message) outgoing {
	edits, withheld := s.screenContent(ctx, r.method, m.content())
	if withheld != nil {
		return r.withholding(withheld)
	}
	return outgoing{value: m.root, edits: edits}
}

// screenContent returns the edits that mask the content, or else the review that withholds it.
func (s *session) screenContent(ctx context.Context, method string, content rawjson.Value) (edits []rawjson.Edit, withheld *call.Review) {
	if len(content.Raw()) <= len("{}") {
		return nil, nil
	}
	review := s.proxy.Gate.Review(ctx, s.operation(method), nil, call.Result{Status: call.Succeeded, Content: content, Partial: true})
	if !review.Verdict.Runs() {
		return nil, review
	}
	edits = dropOwnKeys(keepHandles(review.Edits, content), content.Get("_meta"), false)
	return dropOwnKeys(edits, content.Get("data"), false), nil
}

// operation describes an exchange that needed no decision.
func (s *session) operation(method string) *call.Call {
	return &call.Call{
		Scene: s.currentScene(), Kind: call.MCP, Server: s.proxy.Name, Source: s.proxy.source,
		Tool: method, Operation: method, Actions: []call.Action{},
	}
}
