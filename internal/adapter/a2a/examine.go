package a2a

import (
	"context"
	"errors"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/rawjson"
)

// A Draft is a message in a file: a request that sends it, that request's params, or the message alone.
type Draft struct {
	// Params are as a request has them, and Message is the document's own value.
	Params, Message rawjson.Value
	// Flaw says why the proxy would not read it.
	Flaw string

	request *request
}

// ReadDraft returns an error for a document that sends no message.
func ReadDraft(document rawjson.Value) (*Draft, error) {
	q := &request{op: opSend, body: document, params: document}
	d := &Draft{request: q, Message: document.Get("message")}
	var flaw error
	if document.Get("jsonrpc").Exists() {
		if s := spellingOf(document.Get("method").Text()); s == nil || !s.op.sends() {
			return nil, errors.New("method must be SendMessage, or another that sends a message")
		}
		flaw = q.readRPC()
		q.params, d.Message = document.Get("params"), document.Get("params", "message")
	} else if !d.Message.Exists() {
		q.params, flaw = rawjson.Parse([]byte(`{"message":` + document.String() + "}"))
		d.Message = document
	}
	if partsOf(d.Message).Kind() != rawjson.Array {
		return nil, errors.New("the message's parts must be a list")
	}
	if flaw == nil {
		flaw = q.checkParams()
	}
	if d.Params = q.params; flaw != nil {
		d.Flaw = strings.TrimPrefix(flaw.Error(), faultPrefix)
	}
	return d, nil
}

// Call returns the call that the proxy would make of a flawless draft for the agent of that name and
// source, but for the card's pin. It reports whether the proxy has passed this very message on
// already, and spends nothing.
func (d *Draft) Call(ctx context.Context, p *pipeline.Pipeline, scene call.Scene, name, source string) (_ *call.Call, repeat bool, err error) {
	k := newChecker(p, name, source, Terms{})
	if address, err := parseAddress(source); err == nil {
		k.host = address.Hostname()
	}
	h, err := k.describe(d.request, scene)
	if err != nil {
		return nil, false, err
	}
	repeat, err = k.lookUp(ctx, d.request, h)
	return &h.call, repeat, err
}
