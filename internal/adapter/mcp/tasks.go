package mcp

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// A task is a decided call whose real result comes later, by another method.
type task struct {
	owner    string
	call     *call.Call
	decision *call.Decision
	started  time.Time
	// recorded is set by the first outcome. The result can be fetched again, and is judged again.
	recorded atomic.Bool
}

// A taskKey is a task's id within its session. Without sessions, ids are the server's own.
type taskKey struct {
	session *session
	id      string
}

const mostTasks = 1 << 12

func (s *session) taskKey(id string) taskKey {
	if s.kind == private {
		return taskKey{s, id}
	}
	return taskKey{id: id}
}

func taskCreatedBy(result rawjson.Value) string {
	if result.Get("resultType").Is("task") {
		return result.Get("taskId").Text()
	}
	if result.Get("content").Len() > 0 {
		return ""
	}
	return result.Get("task", "taskId").Text()
}

func (s *session) keepTask(ctx context.Context, id string, r *request) {
	p, t := s.proxy, &task{owner: s.currentScene().Caller, call: r.call, decision: r.decision, started: time.Now()}
	p.mu.Lock()
	forgotten := p.tasks.put(s.taskKey(id), t, mostTasks)
	p.mu.Unlock()
	p.endTask(ctx, forgotten, call.Lost)
}

func (s *session) findTask(id rawjson.Value) *task {
	s.proxy.mu.Lock()
	defer s.proxy.mu.Unlock()
	t, _ := s.proxy.tasks.get(s.taskKey(id.Text()))
	return t
}

// namesAnothersTask keeps one caller away from another's task, whose result a subscription brings too.
func (s *session) namesAnothersTask(r *request) bool {
	isAnothers := func(id rawjson.Value) bool {
		t := s.findTask(id)
		return t != nil && t.owner != s.currentScene().Caller
	}
	if r.method == methodListen {
		return slices.ContainsFunc(slices.Collect(r.params.Get("notifications", "taskIds").Elements()), isAnothers)
	}
	return strings.HasPrefix(r.method, "tasks/") && isAnothers(r.params.Get("taskId"))
}

// endTask records the outcome of a task that ended without a result.
func (p *Proxy) endTask(ctx context.Context, t *task, status call.Status) {
	if t != nil && !t.recorded.Swap(true) {
		p.Gate.Review(ctx, t.call, t.decision, call.Result{Status: status})
	}
}

// loseTasks records the tasks whose results were never fetched.
func (p *Proxy) loseTasks() {
	p.mu.Lock()
	tasks := p.tasks.drain()
	p.mu.Unlock()
	for _, t := range tasks {
		p.endTask(context.Background(), t, call.Lost)
	}
}

// reviewTaskAnswer judges the answer to tasks/result, tasks/get or tasks/cancel.
func (s *session) reviewTaskAnswer(ctx context.Context, r *request, m *message) outgoing {
	if r.method == methodTaskResult {
		edits, substitute := s.reviewTaskResult(ctx, s.findTask(r.params.Get("taskId")), m.content(), m.failure.Exists(), false)
		if substitute != nil {
			return outgoing{value: compose(envelope{ID: r.id, Result: substitute}).root}
		}
		return outgoing{value: m.root, edits: edits}
	}
	if m.failure.Exists() {
		return s.screen(ctx, r, m)
	}
	if r.method == methodCancelTask {
		s.proxy.endTask(ctx, s.findTask(r.params.Get("taskId")), call.Cancelled)
	}
	edits, withheld := s.reviewStateOf(ctx, s.findTask(r.params.Get("taskId")), m.result, r.modern)
	if withheld != nil {
		return r.withholding(withheld)
	}
	return outgoing{value: m.root, edits: edits}
}

// reviewTaskState judges a notification of a task's state.
func (s *session) reviewTaskState(ctx context.Context, state rawjson.Value, modern bool) ([]rawjson.Edit, *call.Review) {
	return s.reviewStateOf(ctx, s.findTask(state.Get("taskId")), state, modern)
}

// reviewStateOf judges a task's state, which in the modern era holds its result or its error.
func (s *session) reviewStateOf(ctx context.Context, t *task, state rawjson.Value, modern bool) ([]rawjson.Edit, *call.Review) {
	if state.Get("status").Is("cancelled") {
		s.proxy.endTask(ctx, t, call.Cancelled)
	}
	var own []rawjson.Edit
	for _, name := range [...]string{"result", "error"} {
		content := state.Get(name)
		if content.Kind() <= rawjson.Null {
			continue
		}
		edits, substitute := s.reviewTaskResult(ctx, t, content, name == "error", modern)
		if own = append(own, edits...); substitute != nil {
			var replacement any = substitute
			if name == "error" {
				replacement = errorBody{codeRefused, substitute.Content[0].Text, substitute.Meta}
			}
			value, _ := rawjson.From(replacement) // a short text and some names
			own = append(own, rawjson.Replace(content, value.Raw()))
		}
	}
	// The rest is judged apart, so that an exception for the tool holds for its result.
	rest, _ := state.Edited(rawjson.Remove(state.Get("result")), rawjson.Remove(state.Get("error")))
	edits, withheld := s.screenContent(ctx, methodGetTask, rest)
	for name, value := range rest.Members() {
		if masked := value.Apply(nil, edits...); !bytes.Equal(masked, value.Raw()) {
			own = append(own, rawjson.Replace(state.Get(name.Text()), masked))
		}
	}
	return own, withheld
}

// reviewTaskResult judges a task's real result as the result of the call that made the task.
// It returns the edits to make, or else what to show in the result's place.
func (s *session) reviewTaskResult(ctx context.Context, t *task, content rawjson.Value, isError, modern bool) ([]rawjson.Edit, *errorResult) {
	c, result := s.operation(methodTaskResult), call.Result{Partial: true}
	var d *call.Decision
	if t != nil {
		c, d = t.call, t.decision
		text, status := overSize(d.Budget, content), call.Failed
		if limit := d.Budget.Time(); limit > 0 && time.Since(t.started) > limit {
			text, status = overTime(d.Budget), call.TimedOut
		}
		if text != "" {
			s.proxy.endTask(ctx, t, status)
			return nil, new(toolError(text, ownMeta{}, modern))
		}
		result.Partial = t.recorded.Swap(true)
	}
	edits, review := s.review(ctx, c, d, content, isError, result)
	if !review.Verdict.Runs() {
		return nil, new(toolError(review.Message(), metaOf(&review.Judgement, nil), modern))
	}
	return edits, nil
}
