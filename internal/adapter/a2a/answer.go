package a2a

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// unwrap returns the result or the error in an answer, or in one event.
func (q *request) unwrap(data []byte) (content rawjson.Value, failed bool, err error) {
	root, err := rawjson.Parse(data)
	switch failure := root.Get("error"); {
	case err != nil:
		return content, false, err
	case q.rest:
		return root, isSet(failure) || root.Get("code").Kind() == rawjson.Number, nil
	case isSet(failure):
		return failure, true, nil
	case !root.Get("jsonrpc").Exists():
		return content, false, errors.New("it is not JSON-RPC")
	}
	return cmp.Or(root.Get("result"), rawjson.MustParse("null")), false, nil
}

// judge turns what the agent said into what the caller gets. An event is partial.
func (x *exchange) judge(data []byte, status int, partial bool) (a answer, err error) {
	first := x.received == 0
	x.received += int64(len(data))
	content, failed, unreadable := x.request.unwrap(data)
	a.status, a.failed = status, failed || status/100 != 2
	code, _ := content.Get("code").Int()
	turnedAway := status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusTooManyRequests ||
		failed && (code == int64(faultSignIn.code) || code == int64(faultRefused.code))
	var holdsSecret bool
	switch limit := x.decision.Budget.Bytes; {
	case limit > 0 && x.received > limit:
		x.outcome, err = call.Failed, faultRefused.because("the answer is withheld, since it is over its budget of %d bytes", limit)
	case !a.failed && x.request.op == opDeletePush && len(bytes.TrimSpace(data)) == 0:
		x.outcome = call.Succeeded
	case unreadable != nil || status/100 == 3:
		x.outcome, err = call.Failed, badAnswer(status, unreadable)
	default:
		a.json, holdsSecret, err = x.review(content, a.failed, partial)
	}
	if !first || !x.request.op.sends() {
		return a, err
	}
	kept := a
	if f, worded := errors.AsType[*fault](err); worded {
		kept = answer{http.StatusOK, true, f.json(x.request)}
		if x.request.rest {
			kept.status = f.status
		}
	} else if partial && x.task != "" {
		kept = answer{} // a repeat gets the task as it then stands
	}
	if turnedAway { // a retry, with credentials or an approval, must get through
		return a, cmp.Or(x.release(), err)
	}
	x.keep(kept, holdsSecret)
	return a, err
}

func badAnswer(status int, unreadable error) *fault {
	kind := faultAnswer
	switch status {
	case http.StatusUnauthorized:
		kind = faultSignIn
	case http.StatusForbidden:
		kind = faultRefused
	case http.StatusOK:
		return kind.because("the agent's answer cannot be read: %v", unreadable)
	}
	if status >= http.StatusBadRequest {
		kind.status = status
	}
	return kind.because("the agent answered with HTTP %d", status)
}

// review judges a result or an error, and stamps it.
func (x *exchange) review(content rawjson.Value, failed, partial bool) (json []byte, holdsSecret bool, err error) {
	result := call.Result{Status: call.Succeeded, Partial: partial}
	if failed {
		result.Status = call.Failed
	} else if x.outcome = call.Failed; x.request.op == opExtendedCard {
		content, err = x.showExtended(content)
	} else {
		content, err = x.keepToOwn(content)
	}
	if err != nil {
		return nil, false, err
	}
	subjects := x.subjectsOf(content, failed)
	edits, stamp, err := x.mendSeams(subjects, partial)
	if err != nil {
		return nil, false, err
	} else if len(edits) > 0 {
		if content, err = content.Edited(edits...); err != nil {
			return nil, false, err
		}
		subjects = x.subjectsOf(content, failed)
	}
	if result.Content = content; len(subjects) == 1 {
		result.Claim = subjects[0].Get("metadata", call.StampKey)
	}
	r := x.Pipeline.Review(background(), &x.handoff.call, x.withAddresses(subjects), result)
	if x.outcome = result.Status; !partial {
		x.outcome = ""
	}
	if !r.Verdict.Runs() {
		return nil, false, refusal(&r.Judgement, nil)
	}
	if edits = r.Edits; stamp == nil {
		stamp = r.Stamp
	}
	for _, subject := range subjects {
		edits = append(append(edits, removeTwins(subject, "metadata")...), setMetadata(subject, call.StampKey, stamp))
		for _, holder := range holdersOf(subject)[1:] { // only the guard stamps
			if forged := holder.Get("metadata", call.StampKey); forged.Exists() {
				edits = append(edits, rawjson.Remove(forged))
			}
		}
	}
	json = make([]byte, 0, len(content.Raw())+len(stamp)+64)
	if q := x.request; x.asSendResult && !failed && (q.rest || !q.legacy) {
		json = append(content.Apply(append(json, `{"task":`...), edits...), '}')
	} else {
		json = content.Apply(json, edits...)
	}
	return json, call.Found(r.Findings, call.Secret), nil
}

// subjectsOf returns the tasks, messages and events of a result.
func (x *exchange) subjectsOf(content rawjson.Value, failed bool) (subjects []rawjson.Value) {
	switch op := x.request.op; {
	case failed || op.isAboutPush() || op == opExtendedCard:
		return nil
	case op == opList:
		subjects = slices.Collect(cmp.Or(content.Get("tasks"), content).Elements())
	default:
		var scratch []byte
		for name, member := range content.Members() {
			text := name.TextBytes(&scratch)
			if slices.ContainsFunc(wrappers[:], func(wrapper string) bool { return sameName(text, wrapper) }) {
				subjects = append(subjects, member)
			}
		}
		if subjects == nil {
			subjects = []rawjson.Value{content}
		}
	}
	return slices.DeleteFunc(subjects, func(v rawjson.Value) bool { return v.Kind() != rawjson.Object })
}

// wrappers are the members in which Protobuf's JSON holds a result.
var wrappers = [...]string{"task", "message", "msg", "statusUpdate", "artifactUpdate"}

// holdersOf returns a subject, and then each message and artifact in it.
func holdersOf(subject rawjson.Value) []rawjson.Value {
	return slices.Concat([]rawjson.Value{subject}, messagesOf(subject), artifactsOf(subject))
}

func messagesOf(subject rawjson.Value) []rawjson.Value {
	messages := slices.Collect(subject.Get("history").Elements())
	if status := subject.Get("status"); status.Exists() {
		if message := cmp.Or(field(status, "message"), status.Get("update")); message.Exists() {
			return append(messages, message)
		}
	}
	return messages
}

func artifactsOf(subject rawjson.Value) []rawjson.Value {
	if artifact := field(subject, "artifact"); artifact.Exists() {
		return []rawjson.Value{artifact}
	}
	return slices.Collect(field(subject, "artifacts").Elements())
}

func taskOf(subject rawjson.Value) string {
	return cmp.Or(field(subject, "taskId").Text(), subject.Get("id").Text())
}

// keepToOwn notes whose the tasks and contexts of a result are, and lets no other caller's through.
func (x *exchange) keepToOwn(content rawjson.Value) (rawjson.Value, error) {
	q, claims, me := x.request, x.checker.claims, x.handoff.owner
	if q.op == opList {
		return x.ownTasks(content)
	}
	for _, subject := range x.subjectsOf(content, false) {
		if id := taskOf(subject); id != "" && id != x.task {
			if owner, err := claims.Claim(background(), taskKey(q, id), me); err != nil {
				return content, faultUnknown.because("the task's owner could not be recorded: %v", err)
			} else if owner != nobody && owner != me {
				return content, faultNoTask.because("the answer is withheld, since it is about another caller's task")
			}
			x.task = id
		}
		if id := field(subject, "contextId").Text(); id != "" && id != x.context {
			if _, err := claims.Claim(background(), contextKey(id), me); err != nil {
				return content, faultUnknown.because("the context's owner could not be recorded: %v", err)
			}
			x.context = id
		}
	}
	return content, nil
}

// ownTasks takes other callers' tasks out of a list, and out of its count.
func (x *exchange) ownTasks(list rawjson.Value) (rawjson.Value, error) {
	var edits []rawjson.Edit
	tasks := x.subjectsOf(list, false)
	for _, task := range tasks {
		if owner, err := x.checker.claims.Get(background(), taskKey(x.request, task.Get("id").Text())); err != nil {
			return list, faultInternal.because("the tasks' owners could not be read: %v", err)
		} else if owner != x.handoff.owner {
			edits = append(edits, rawjson.Remove(task))
		}
	}
	if total := field(list, "totalSize"); total.Exists() && len(edits) > 0 {
		edits = append(edits, rawjson.Replace(total, strconv.AppendInt(nil, int64(len(tasks)-len(edits)), 10)))
	}
	return list.Edited(edits...)
}

// withAddresses returns the decision with an action for each file address in a result, for the rules on results.
func (x *exchange) withAddresses(subjects []rawjson.Value) *call.Decision {
	var actions []call.Action
	for _, subject := range subjects {
		for _, holder := range holdersOf(subject) {
			for v := range partsOf(holder).Elements() {
				if address := readPart(v).url; address.Exists() {
					if action, leads := addressAction(address.Text(), ""); leads {
						action.Traits = []call.Trait{call.Offered}
						actions = append(actions, action)
					}
				}
			}
		}
	}
	if actions == nil {
		return x.decision
	}
	d := *x.decision
	d.Actions = slices.Concat(d.Actions, x.Pipeline.Inspector.Call(&call.Call{Scene: x.handoff.call.Scene, Actions: actions}, nil).Actions)
	return &d
}
