package a2a

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/rawjson"
)

// sameName reports whether some parser takes name for known: Go's ignores case, and Protobuf's reads snake_case.
func sameName(name []byte, known string) bool {
	if bytes.IndexByte(name, '_') >= 0 {
		name = bytes.ReplaceAll(name, []byte("_"), nil)
	}
	return len(name) >= len(known) && bytes.EqualFold(name, []byte(known))
}

// twins returns the members that are another spelling of a known one.
func twins(object rawjson.Value, known ...string) (names []rawjson.Value) {
	var scratch []byte
	for name := range object.Members() {
		text := name.TextBytes(&scratch)
		if !slices.Contains(known, string(text)) && slices.ContainsFunc(known, func(k string) bool { return sameName(text, k) }) {
			names = append(names, name)
		}
	}
	return names
}

// checkSpelling refuses what the agent might read and the guard would not.
func checkSpelling(object rawjson.Value, known ...string) error {
	if kind := object.Kind(); kind != rawjson.Object && isSet(object) {
		return faultParams.because("%.40s stands where an object belongs", object.String())
	}
	if names := twins(object, known...); names != nil {
		return faultParams.because("the member %.80q could be read in two ways: spell it in camelCase, as A2A does", names[0].Text())
	}
	return nil
}

// checkTexts refuses an id or an address of another type, which some parsers would turn into text.
func checkTexts(object rawjson.Value, names ...string) error {
	for _, name := range names {
		if v := object.Get(name); isSet(v) && v.Kind() != rawjson.String {
			return faultParams.because("%s must be a string", name)
		}
	}
	return nil
}

func isSet(v rawjson.Value) bool { return v.Exists() && v.Kind() != rawjson.Null }

// field returns a member of an answer, in any spelling that a client might read.
func field(object rawjson.Value, known string) rawjson.Value {
	if v := object.Get(known); v.Exists() {
		return v
	}
	var scratch []byte
	for name, v := range object.Members() {
		if sameName(name.TextBytes(&scratch), known) {
			return v
		}
	}
	return rawjson.Value{}
}

func (q *request) message() rawjson.Value { return q.params.Get("message") }

func (q *request) checkParams() error {
	err := cmp.Or(
		checkSpelling(q.params, "message", "configuration", "metadata", "tenant", "id", "taskId", "contextId", "name", "parent", "historyLength", "pageSize"),
		checkTexts(q.params, "tenant", "id", "taskId", "contextId", "name", "parent"))
	if tenant := q.params.Get("tenant").Text(); err == nil && q.tenant != "" && tenant != "" && tenant != q.tenant {
		return faultParams.because("the body and the path name different tenants")
	} else if q.tenant == "" {
		q.tenant = tenant
	}
	for _, holder := range q.pushHolders() {
		err = cmp.Or(err, checkTexts(holder, "url", "taskId", "name"), checkSpelling(holder,
			"url", "token", "authentication", "taskId", "name", "config", "pushNotification", "pushNotificationConfig", "taskPushNotificationConfig"))
	}
	switch {
	case err != nil:
		return err
	case q.op.sends():
		return q.checkMessage()
	case q.op != opList && q.op != opExtendedCard && len(q.tasks()) == 0:
		return faultParams.because("%s needs the id of a task", q.op)
	}
	return nil
}

const maxParts = 10_000

func (q *request) checkMessage() error {
	m := q.message()
	err := cmp.Or(
		checkSpelling(m, "messageId", "role", "parts", "content", "contextId", "taskId", "referenceTaskIds", "extensions", "metadata"),
		checkSpelling(m.Get("metadata")), checkTexts(m, "messageId", "contextId", "taskId"))
	references := m.Get("referenceTaskIds")
	switch {
	case err != nil:
		return err
	case !isSet(m) || field(q.params, "request").Exists():
		return faultParams.because(`the message belongs in the member "message", and nowhere else`)
	case m.Get("messageId").Text() == "":
		return faultParams.because("a message needs a messageId")
	case m.Get("parts").Exists() == m.Get("content").Exists() || partsOf(m).Kind() != rawjson.Array:
		return faultParams.because("a message needs one list of parts")
	case partsOf(m).Len() > maxParts:
		return faultTooLarge.because("the message is over the limit of %d parts", maxParts)
	case isSet(references) && references.Kind() != rawjson.Array || len(texts(references)) != references.Len():
		return faultParams.because("referenceTaskIds must be a list of strings")
	}
	for p := range partsOf(m).Elements() {
		if err := checkPart(p); err != nil {
			return err
		}
	}
	return nil
}

func texts(list rawjson.Value) (all []string) {
	for v := range list.Elements() {
		if v.Kind() == rawjson.String {
			all = append(all, v.Text())
		}
	}
	return all
}

// pushHolders returns the objects in which some dialect puts a webhook, or the next such object.
func (q *request) pushHolders() []rawjson.Value {
	root := q.params
	if q.op.sends() {
		root = root.Get("configuration")
	} else if q.op != opCreatePush {
		return nil
	}
	if !isSet(root) {
		return nil
	}
	holders := []rawjson.Value{root}
	for i := 0; i < len(holders); i++ {
		for _, name := range []string{"config", "pushNotification", "pushNotificationConfig", "taskPushNotificationConfig"} {
			if inner := holders[i].Get(name); isSet(inner) {
				holders = append(holders, inner)
			}
		}
	}
	return holders
}

// tasks returns every task that the request names, in whichever member an agent may look.
func (q *request) tasks() (ids []string) {
	add := func(id string) {
		if id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for _, holder := range append(q.pushHolders(), q.params) {
		add(holder.Get("taskId").Text())
		for _, name := range []string{"name", "parent"} {
			if rest, isPath := strings.CutPrefix(holder.Get(name).Text(), "tasks/"); isPath {
				id, _, _ := strings.Cut(rest, "/")
				add(id)
			}
		}
	}
	// Beside a webhook, id is the webhook's own, except in the JSON-RPC of 0.3.
	if !q.op.sends() && (!q.op.isAboutPush() || q.legacy && !q.rest && q.op != opCreatePush) {
		add(q.params.Get("id").Text())
	}
	add(q.message().Get("taskId").Text())
	for reference := range q.message().Get("referenceTaskIds").Elements() {
		if id := reference.Text(); id != "" {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (q *request) context() string {
	if q.op.sends() {
		return q.message().Get("contextId").Text()
	}
	return q.params.Get("contextId").Text()
}
