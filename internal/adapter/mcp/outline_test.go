package mcp

import (
	"testing"

	"github.com/toolgate/toolgate/rawjson"
)

func FuzzTheOutlineFindsTheIDOfAnyMessage(f *testing.F) {
	f.Add(`{"result":{"id":1,"text":"\\\"},\"id\":2"} , "id" : "a,\"b"}`, 9)
	f.Add(`[{"id":1},{"id":2}]`, 0)
	f.Add(`}{"id":-1.5e3,"method":[`, 3)
	f.Fuzz(func(t *testing.T, text string, cut int) {
		o := &outline{}
		cut = min(max(cut, 0), len(text))
		_, _ = o.Write([]byte(text[:cut]))
		_, _ = o.Write([]byte(text[cut:]))
		found := o.id()
		m, refused := parseMessage([]byte(text))
		if refused != nil || len(text) > longestToken {
			return
		}
		for name, id := range m.root.Members() {
			if name.String() == `"id"` && (id.Kind() == rawjson.String || id.Kind() == rawjson.Number) && found.String() != id.String() {
				t.Errorf("found %s, want %s", found, id)
			}
		}
	})
}
