package a2a

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/keys"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/rawjson"
)

// The integrity checks on a handoff.
const (
	RuleSignature   = "integrity.handoff-signature"
	RuleScope       = "integrity.handoff-scope"
	RuleReplay      = "integrity.replay"
	RuleReusedID    = "integrity.reused-message-id"
	RuleForeignTask = "integrity.foreign-task"
)

// How long the guard remembers a message's id and a task's owner, and how long an answer or a nonce.
const (
	claimsLast  = 30 * 24 * time.Hour
	answersLast = 24 * time.Hour
)

func objection(rule, reason, advice string) call.Ruling {
	return call.Ruling{Rule: rule, Verdict: call.Deny, Authority: call.Integrity, Reason: reason, Advice: advice}
}

// A checker turns requests to one agent into calls, and holds them against what it remembers.
type checker struct {
	Terms

	pipeline           *pipeline.Pipeline
	name, source, host string
	// live says that every task of the agent's callers has passed through, so an unknown one is nobody's.
	live            bool
	claims, answers *store.Register
	// salt keeps the digest of a short message from giving it away.
	salt string
}

func newChecker(p *pipeline.Pipeline, name, source string, terms Terms) *checker {
	return &checker{
		Terms: terms, pipeline: p, name: name, source: source, salt: string(keys.Derive(p.Secret, "a2a")),
		claims: store.NewRegister(p.Store, "a2a-claims", name, claimsLast), answers: store.NewRegister(p.Store, "a2a-answers", name, answersLast),
	}
}

func (k *checker) keys(scene *call.Scene) ([]signature.Key, error) {
	set, err := k.pipeline.PolicyFor(scene)
	if err != nil {
		return nil, err
	}
	return k.pipeline.Keys(set)
}

// A handoff is a request as it is judged.
type handoff struct {
	call    call.Call
	warrant warrant
	// params are the request's, with the warrant in place of any voucher.
	params rawjson.Value
	// owner stands for the caller. Of a message, key stands for its id and digest for its content.
	owner, key, digest store.Tag
}

// describe builds the call. It looks nothing up.
func (k *checker) describe(q *request, scene call.Scene) (*handoff, error) {
	if _, err := k.pipeline.PolicyFor(&scene); err != nil {
		return nil, err
	}
	h := &handoff{params: q.params, owner: store.TagOf(scene.Caller)}
	c := &h.call
	*c = call.Call{Scene: scene, Kind: call.A2A, Server: k.name, Source: k.source, Tool: string(q.op), Operation: string(q.op)}
	main := call.Action{Capability: call.ResourceRead, Resource: k.name, Host: k.host, Traits: []call.Trait{call.CarriesData}}
	var err error
	switch q.op {
	case opSend, opStream:
		if h.warrant, c.Objections, err = k.readWarrant(q, &scene); err != nil {
			return nil, err
		}
		if h.params, err = withWarrant(q.params, &h.warrant); err != nil {
			return nil, err
		}
		main.Capability, c.Tool, c.Incidental = call.AgentDelegate, string(opSend), []string{"message/messageId"}
		h.key = store.TagOf("message", scene.Caller, h.warrant.caller, q.tenant, q.message().Get("messageId").Text())
		sum := sha256.Sum256(h.params.AppendCanonical(make([]byte, 0, len(h.params.Raw()))))
		h.digest = store.TagOf(k.salt, string(sum[:]))
	case opCancel, opCreatePush, opDeletePush:
		main.Capability = call.ResourceWrite
	}
	c.Actions = []call.Action{main}
	c.Handoff = &call.Handoff{Bytes: len(q.params.Raw()), Scope: h.warrant.scope, Hops: h.warrant.hops, Extensions: texts(q.message().Get("extensions"))}
	if q.op.sends() {
		describeParts(c, q)
	}
	edits := k.describeWebhooks(c, &request{op: q.op, params: h.params})
	c.Arguments, err = h.params.Edited(append(edits, joinSplit(partsOf(h.params.Get("message")))...)...)
	return h, err
}

func addOnce(list []string, text string) []string {
	if slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}

func describeParts(c *call.Call, q *request) {
	for v := range partsOf(q.message()).Elements() {
		p := readPart(v)
		partType, mediaType := p.kind()
		c.Handoff.PartTypes, c.Handoff.MediaTypes = addOnce(c.Handoff.PartTypes, partType), addOnce(c.Handoff.MediaTypes, mediaType)
		if partType == "url" || partType == "raw" {
			c.Handoff.PartTypes = addOnce(c.Handoff.PartTypes, "file")
		}
		if partType != "url" {
			continue
		}
		if action, leads := addressAction(p.url.Text(), q.params.PointerTo(p.url)); leads {
			c.Actions = append(c.Actions, action)
		}
	}
}

// describeWebhooks adds an action for each webhook. It returns the edits that keep a webhook's own
// credentials, which are meant for the agent, out of the ledger. A key to some other service stays, to be found.
func (k *checker) describeWebhooks(c *call.Call, q *request) (edits []rawjson.Edit) {
	isForeign := func(m secrets.Match) bool { return m.Kind != secrets.JWT && m.Kind != secrets.Authorization }
	for _, holder := range q.pushHolders() {
		if address := holder.Get("url"); address.Text() != "" {
			c.Actions = append(c.Actions, call.Action{
				Capability: call.NetworkEgress, Resource: address.Text(), From: q.params.PointerTo(address), Traits: []call.Trait{call.Webhook},
			})
		}
		for _, secret := range []rawjson.Value{holder.Get("token"), field(holder.Get("authentication"), "credentials")} {
			if text := secret.Text(); text != "" && !slices.ContainsFunc(secrets.Find([]byte(text)), isForeign) {
				tag := store.TagOf(k.salt, text)
				edits = append(edits, rawjson.Replace(secret, quote(fmt.Sprintf("<hidden %x>", tag[:6]))))
			}
		}
	}
	return edits
}

func taskKey(q *request, id string) store.Tag { return store.TagOf("task", q.tenant, id) }
func contextKey(id string) store.Tag          { return store.TagOf("context", id) }
func nonceKey(nonce string) store.Tag         { return store.TagOf("nonce", nonce) }

var nobody store.Tag

// lookUp adds the objections that come from the past. It reports whether this very message has been sent on before.
func (k *checker) lookUp(ctx context.Context, q *request, h *handoff) (repeat bool, err error) {
	object := func(r call.Ruling) { h.call.Objections = append(h.call.Objections, r) }
	if q.op.sends() {
		switch earlier, err := k.claims.Get(ctx, h.key); {
		case err != nil:
			return false, err
		case earlier == h.digest && len(h.call.Objections) == 0:
			return true, nil
		case earlier != nobody && earlier != h.digest:
			object(reusedID())
		}
	}
	if w := &h.warrant; w.caller != "" || w.nonce != "" || !w.expires.IsZero() {
		spentOn, err := k.answers.Get(ctx, nonceKey(w.nonce))
		if left := time.Until(w.expires); err != nil {
			return false, err
		} else if left <= 0 || left > maxVoucherLife || w.nonce == "" {
			object(objection(RuleReplay, "A signed handoff needs a nonce and an expiry within the next hour, and this one's has passed or is missing.", ""))
		} else if spentOn != nobody && spentOn != h.key {
			object(replayed())
		}
	}
	for _, id := range q.tasks() {
		owner, err := k.claims.Get(ctx, taskKey(q, id))
		if err != nil {
			return false, err
		} else if owner != h.owner && (owner != nobody || k.live) {
			object(foreign("task"))
			return false, nil
		}
	}
	if id := q.context(); id != "" { // a caller may name a new context of its own
		owner, err := k.claims.Get(ctx, contextKey(id))
		if owner != h.owner && owner != nobody {
			object(foreign("context"))
		}
		return false, err
	}
	return false, nil
}

func reusedID() call.Ruling {
	return objection(RuleReusedID, "This messageId was used for a message with other content.", "Give each new message a new messageId.")
}

func replayed() call.Ruling {
	return objection(RuleReplay, "This signed handoff has been used before.", "")
}

// foreign reads the same for what is another caller's as for what does not exist.
func foreign(what string) call.Ruling {
	return objection(RuleForeignTask, "The "+what+" was not found among this caller's.", "")
}

// spend takes the nonce, the context and the id of a message that is about to go on. Only one of
// several racing requests gets them: the others are a repeat, or have an objection added.
func (k *checker) spend(ctx context.Context, q *request, h *handoff) (won bool, err error) {
	if nonce := h.warrant.nonce; nonce != "" {
		if spentOn, err := k.answers.Claim(ctx, nonceKey(nonce), h.key); err != nil || spentOn != nobody && spentOn != h.key {
			return false, err
		}
	}
	if id := q.context(); id != "" {
		if owner, err := k.claims.Claim(ctx, contextKey(id), h.owner); err != nil || owner != nobody && owner != h.owner {
			return false, err
		}
	}
	earlier, err := k.claims.Claim(ctx, h.key, h.digest)
	return err == nil && earlier == nobody, err
}
