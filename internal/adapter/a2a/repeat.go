package a2a

import (
	"bytes"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolgate/toolgate/rawjson"
)

// maxKept bounds one kept answer. Of a larger one, only its task is remembered.
const maxKept = 128 << 10

// A keptAnswer is what a repeat of a message gets: the answer as it was given, or else its task.
// It is stored as a line, and the answer follows it.
type keptAnswer struct {
	Status int    `json:"status,omitzero"`
	Failed bool   `json:"failed,omitzero"`
	Task   string `json:"task,omitempty"`
	// Bare says that it is written for the JSON-RPC of 0.3, and REST that an error is written for REST.
	Bare bool `json:"bare,omitzero"`
	REST bool `json:"rest,omitzero"`
}

// waitForTurn lets one request at a time go on with a message. Across servers, the claim in the store decides.
func (x *exchange) waitForTurn() error {
	key, mine := x.handoff.key, make(chan struct{})
	for {
		x.mu.Lock()
		other := x.inFlight[key]
		if other == nil {
			x.inFlight[key] = mine
		}
		x.mu.Unlock()
		if other == nil {
			break
		}
		select {
		case <-other:
		case <-x.client.Context().Done():
			return x.client.Context().Err()
		}
	}
	x.admitDuplicates = sync.OnceFunc(func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		delete(x.inFlight, key)
		close(mine)
	})
	return nil
}

// keep stores the first answer to a message. If that fails, a repeat is told that the outcome is unknown.
func (x *exchange) keep(a answer, holdsSecret bool) {
	q := x.request
	kept := keptAnswer{Task: x.task, Bare: q.legacy && !q.rest, REST: q.rest}
	if kept.Status, kept.Failed = a.status, a.failed; len(a.json) > maxKept {
		a.json = nil
	} else if holdsSecret { // the policy may have let it pass
		given, _ := rawjson.Parse(a.json) // the guard wrote it
		a.json = given.Apply(nil, x.Pipeline.Masker.JSON(given)...)
	}
	line, _ := json.Marshal(kept) // without it, a repeat finds no answer
	_ = x.checker.answers.Put(background(), x.handoff.key, x.handoff.digest, slices.Concat(line, []byte("\n"), a.json))
	x.admitDuplicates()
}

// release frees the id of a message that the agent certainly did not take.
func (x *exchange) release() error {
	if !x.request.op.sends() {
		return nil
	}
	return x.checker.claims.Put(background(), x.handoff.key, nobody, nil)
}

// awaitKept gives another server a moment to finish. Nothing tells one that works from one that has died.
func (x *exchange) awaitKept() ([]byte, error) {
	const longest = time.Second
	for pause := time.Millisecond; ; pause *= 2 {
		body, err := x.checker.answers.Body(background(), x.handoff.key)
		if body != nil || err != nil || pause > longest {
			return body, err
		}
		time.Sleep(pause)
	}
}

// repeat answers a message that has been passed on before.
func (x *exchange) repeat() error {
	x.admitDuplicates()
	body, err := x.awaitKept()
	if err != nil {
		return err
	}
	var kept keptAnswer
	line, given, _ := bytes.Cut(body, []byte("\n"))
	if json.Unmarshal(line, &kept) != nil {
		return faultUnknown.because("this message has been passed on to the agent, and its outcome is unknown: " +
			"it is still at work on another server, or its answer was lost or has expired. It will not be sent again; a new messageId makes a new request")
	}
	q := x.request
	x.reply.w.Header().Set("Idempotent-Replayed", "true")
	switch {
	case len(given) > 0 && kept.Bare == (q.legacy && !q.rest) && (!kept.Failed || kept.REST == q.rest):
		x.reply.send(answer{max(kept.Status, http.StatusOK), kept.Failed, given})
		return nil
	case kept.Task != "":
		x.request, x.asSendResult = ownRequest(q, opGet, kept.Task), true
		defer func() { x.request = q }()
		return x.run()
	}
	return faultUnknown.because("this message has been passed on to the agent, and its answer could not be kept. It will not be sent again")
}
