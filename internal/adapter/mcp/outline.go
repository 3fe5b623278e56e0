package mcp

import (
	"bytes"

	"github.com/toolgate/toolgate/rawjson"
)

// An outline is what can be learnt of a message that was refused: enough to answer whoever waits
// for it. It reads any text, in pieces and in constant memory, since the id of an oversized
// message may be its last member. Nothing that it finds is ever relayed.
type outline struct {
	ids []rawjson.Value
	// hasMethod and isRPC say that those members were seen at the top of a message.
	hasMethod, isRPC, isBatch bool

	depth             int
	inString, escaped bool
	name, token       []byte
}

const (
	longestToken = 1 << 10
	mostIDs      = 1 << 10
)

func outlineOf(data []byte) *outline {
	o := &outline{}
	_, _ = o.Write(data)
	return o
}

// id returns the id of a single message, if it has one.
func (o *outline) id() rawjson.Value {
	if o.endMember(); o.isBatch || len(o.ids) == 0 {
		return rawjson.Value{}
	}
	return o.ids[0]
}

// all returns every id that was found.
func (o *outline) all() []rawjson.Value {
	o.endMember()
	return o.ids
}

func (o *outline) Write(data []byte) (int, error) {
	for _, c := range data {
		switch {
		case o.inString:
			o.inString, o.escaped = o.escaped || c != '"', !o.escaped && c == '\\'
			o.keep(c)
		case c == '{' || c == '[':
			o.isBatch = o.isBatch || o.depth == 0 && c == '['
			o.depth++
		case c == '}' || c == ']':
			o.endMember()
			o.depth--
		case c == ',':
			o.endMember()
		case c == ':' && o.atTop():
			o.name, o.token = append(o.name[:0], bytes.ToLower(o.token)...), o.token[:0]
			o.hasMethod = o.hasMethod || string(o.name) == `"method"`
			o.isRPC = o.isRPC || string(o.name) == `"jsonrpc"` || string(o.name) == `"result"`
		case c > ' ':
			o.inString = c == '"'
			o.keep(c)
		}
	}
	return len(data), nil
}

func (o *outline) atTop() bool { return o.depth == 1 && !o.isBatch || o.depth == 2 && o.isBatch }

func (o *outline) keep(c byte) {
	if len(o.token) < longestToken && o.atTop() {
		o.token = append(o.token, c)
	}
}

func (o *outline) endMember() {
	if !o.atTop() {
		return
	}
	if string(o.name) == `"id"` && len(o.ids) < mostIDs {
		if id, _ := rawjson.Parse(bytes.Clone(o.token)); id.Kind() == rawjson.String || id.Kind() == rawjson.Number {
			o.ids = append(o.ids, id)
		}
	}
	o.name, o.token = o.name[:0], o.token[:0]
}
