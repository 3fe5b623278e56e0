package a2a

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/sse"
	"github.com/toolgate/toolgate/rawjson"
)

// An exchange is one request on its way to the agent and back.
type exchange struct {
	*Proxy

	client  *http.Request
	scene   call.Scene
	request *request
	reply   reply

	handoff  *handoff
	decision *call.Decision
	// admitDuplicates lets the duplicates of this message go on, once it has its first answer.
	admitDuplicates func()
	// asSendResult says that a task is fetched to answer a repeated message.
	asSendResult bool
	// outcome is recorded at the end, unless a result has recorded it.
	outcome  call.Status
	received int64
	// task and context are the last that the agent named, and tails the ends of its streamed texts.
	task, context string
	tails         map[string]*tail
	// holdsBack says that the last streamed text ends in what may be the start of a secret.
	holdsBack bool
}

// patience is how long the answer to a message is still awaited for a caller that has left, and may retry.
const patience = 10 * time.Minute

// The store and the ledger are written whether or not the caller is still there.
func background() context.Context { return context.Background() }

func (x *exchange) run() (err error) {
	q := x.request
	if x.handoff, err = x.checker.describe(q, x.scene); err != nil {
		return err
	}
	x.describeHeaders()
	if x.admitDuplicates = func() {}; q.op.sends() {
		if err := x.waitForTurn(); err != nil {
			return err
		}
		defer x.admitDuplicates()
	}
	own, waited := slices.Clip(x.handoff.call.Objections), x.Wait == 0
	for {
		x.handoff.call.Objections = own
		if repeat, err := x.checker.lookUp(background(), q, x.handoff); err != nil {
			return err
		} else if repeat {
			return x.repeat()
		}
		s, to, err := x.decide()
		switch d := x.decision; {
		case err != nil:
			return err
		case d.Ticket != nil && !waited && x.await(d.Ticket):
			waited = true
		case !d.Verdict.Runs():
			return refusal(&d.Judgement, d.Ticket)
		default:
			if won, err := x.forward(s, to); won || err != nil {
				return err
			}
		}
	}
}

func (x *exchange) describeHeaders() {
	listed := &x.handoff.call.Handoff.Extensions
	for _, line := range slices.Concat(x.client.Header["A2a-Extensions"], x.client.Header["X-A2a-Extensions"]) {
		for uri := range strings.SplitSeq(line, ",") {
			*listed = addOnce(*listed, strings.TrimSpace(uri))
		}
	}
}

func (x *exchange) decide() (*standing, *route, error) {
	s, err := x.standing(&x.scene, false)
	if err != nil {
		return nil, nil, err
	}
	to, err := routeFor(s.routes, x.request)
	if err != nil {
		return nil, nil, err
	}
	x.handoff.call.Pin = x.pinFor(s)
	x.decision = x.Pipeline.Decide(background(), &x.handoff.call)
	return s, to, nil
}

func (x *exchange) await(ticket *call.Ticket) bool {
	waiting, stop := context.WithTimeout(x.client.Context(), x.Wait)
	defer stop()
	return x.Pipeline.Await(waiting, ticket.ID)
}

// forward reports false if a request on another server has taken what this message needs.
func (x *exchange) forward(s *standing, to *route) (won bool, err error) {
	q := x.request
	x.outcome = call.Cancelled
	defer func() {
		if x.outcome != "" {
			x.Pipeline.Review(background(), &x.handoff.call, x.decision, call.Result{Status: x.outcome})
		}
	}()
	body, err := x.outgoing(to)
	if err != nil {
		return false, err
	}
	if q.op.sends() {
		if won, err := x.checker.spend(background(), q, x.handoff); !won {
			return false, err
		}
	}
	ctx, cancel := context.WithCancel(x.life)
	defer cancel()
	if limit := x.decision.Budget.Time(); limit > 0 {
		defer time.AfterFunc(limit, cancel).Stop()
	}
	abandon := cancel
	if q.op.sends() {
		abandon = func() { time.AfterFunc(patience, cancel) }
	}
	defer context.AfterFunc(x.client.Context(), abandon)()
	start := time.Now()
	x.outcome = call.Lost
	response, err := x.upstream.send(ctx, q, to, x.headers(s), body)
	if err == nil {
		defer response.Body.Close()
		err = x.relay(response, cancel)
	}
	if _, worded := errors.AsType[*fault](err); err == nil || worded {
		return true, err
	}
	return true, x.lost(err, time.Since(start))
}

// lost words a connection that failed.
func (x *exchange) lost(err error, after time.Duration) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if failed, ok := errors.AsType[*net.OpError](err); untrusted || ok && failed.Op == "dial" {
		x.outcome = call.Failed
		return cmp.Or(x.release(), error(faultUnreachable.because("the agent %s could not be reached, and nothing was sent: %s", x.upstream.Name, whyUnreachable(err))))
	}
	if limit := x.decision.Budget.Time(); limit > 0 && after >= limit {
		x.outcome = call.TimedOut
		return faultUnknown.because("the agent took longer than its budget of %s, and the outcome is unknown", limit)
	} else if x.client.Context().Err() != nil && (!x.request.op.sends() || x.task != "") {
		x.outcome = call.Cancelled
	}
	return faultUnknown.because("the agent's answer broke off, and the outcome is unknown: %s", whyUnreachable(err))
}

// outgoing returns the body for the agent: the caller's own bytes, but for overrides and the voucher.
func (x *exchange) outgoing(to *route) (body []byte, err error) {
	q, params := x.request, x.handoff.params
	inBody := !q.rest || q.op.sends()
	if len(x.decision.Overrides) > 0 {
		if !inBody {
			params = q.body
		}
		if params, err = x.override(params); err != nil {
			return nil, err
		}
	} else if !inBody {
		return q.body.Raw(), nil
	}
	if x.Signer != nil && q.op.sends() {
		if params, err = x.sign(params, to.written); err != nil {
			return nil, err
		}
	}
	switch {
	case q.rest:
		return params.Raw(), nil
	case params == q.params:
		return q.body.Raw(), nil
	}
	return q.body.Apply(nil, rawjson.Set(q.body, "params", params.Raw())), nil
}

// override sets arguments in the params, or in the query of a request that has no body.
func (x *exchange) override(params rawjson.Value) (rawjson.Value, error) {
	q, overrides := x.request, x.decision.Overrides
	if q.rest && q.verb != http.MethodPost {
		for name, o := range overrides {
			q.query.Set(name, cmp.Or(o.Value.Text(), o.Value.String()))
		}
		return params, nil
	}
	if params.Kind() != rawjson.Object {
		params = emptyObject()
	}
	var edits []rawjson.Edit
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		edits = append(edits, rawjson.Set(params, name, overrides[name].Value.Raw()))
	}
	return params.Edited(edits...)
}

// headers returns what passes from the caller to the agent. Cookies and the guard's own credentials do not.
func (x *exchange) headers(s *standing) http.Header {
	header := make(http.Header, 8)
	for name, values := range x.client.Header {
		switch name {
		case "Accept", "Accept-Language", "User-Agent", "A2a-Extensions", "X-A2a-Extensions", "Traceparent", "Tracestate", "Baggage":
		case "Content-Type":
			if values[0] != "application/a2a+json" { // any other is sent as plain JSON in UTF-8, which is how it was read
				continue
			}
		default:
			if !slices.Contains(s.keyHeaders, name) && (name != "Authorization" || x.Authenticates) {
				continue
			}
		}
		header[name] = values
	}
	if x.asSendResult {
		delete(header, "Accept")
	}
	return header
}

func (x *exchange) relay(response *http.Response, hangUp context.CancelFunc) error {
	for _, name := range []string{"A2a-Extensions", "X-A2a-Extensions", versionHeader, "Www-Authenticate", "Retry-After"} {
		if values := response.Header[name]; values != nil {
			x.reply.w.Header()[name] = values
		}
	}
	mediaType := response.Header.Get("Content-Type")
	if strings.HasPrefix(mediaType, "application/a2a+json") {
		x.reply.mediaType = "application/a2a+json"
	}
	if strings.HasPrefix(mediaType, sse.MediaType) && response.StatusCode == http.StatusOK && x.request.op.streams() {
		return x.relayStream(response.Body, hangUp)
	}
	data, err := readAll(response.Body, response.ContentLength)
	if err != nil {
		return err
	}
	a, err := x.judge(data, response.StatusCode, false)
	if err == nil {
		x.reply.send(a)
	}
	return err
}
