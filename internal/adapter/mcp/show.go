package mcp

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/toolgate/toolgate/rawjson"
)

// showTools answers the client's own tools/list with what the model may see of that page.
func (s *session) showTools(ctx context.Context, r *request, m *message) outgoing {
	page := slices.Collect(m.result.Get("tools").Clone().Elements())
	l, failure := s.listingWith(ctx, r, m.result, page)
	if failure != nil {
		text := failure.value.Get("error", "message").Text()
		return s.screen(ctx, r, unreachable("the whole list of tools could not be read: %s", text).response(r.id))
	}
	out, i := outgoing{value: m.root, edits: dropOwnKeys(nil, m.result.Get("_meta"), false)}, 0
	for descriptor := range m.result.Get("tools").Elements() {
		switch t := l.holding(page[i]); {
		case !t.show.Exists():
			out.edits = append(out.edits, rawjson.Remove(descriptor))
		case t.isAltered():
			out.edits = append(out.edits, rawjson.Replace(descriptor, t.show.Raw()))
		}
		i++
	}
	if tools := m.result.Get("tools"); tools.Exists() && tools.Kind() != rawjson.Array {
		out.edits = append(out.edits, rawjson.Replace(tools, []byte("[]")))
	}
	out.edits = append(out.edits, s.limitCaching(m.result, slices.ContainsFunc(l.tools, (*tool).isAltered))...)
	return out
}

// holding returns the tool with exactly this descriptor, or nil.
func (l *listing) holding(descriptor rawjson.Value) *tool {
	same := func(t *tool) bool { return t != nil && bytes.Equal(t.descriptor.Raw(), descriptor.Raw()) }
	if t := l.byName[descriptor.Get("name").Text()]; same(t) {
		return t
	}
	if i := slices.IndexFunc(l.tools, same); i >= 0 {
		return l.tools[i]
	}
	return nil
}

// isPaged reports whether an answer to tools/list is only a part of the list.
func isPaged(r *request, result rawjson.Value) bool {
	return r.params.Get("cursor").Kind() > rawjson.Null || result.Get("nextCursor").Kind() > rawjson.Null
}

// listingWith returns a whole listing that holds every descriptor of the client's page.
func (s *session) listingWith(ctx context.Context, r *request, result rawjson.Value, page []rawjson.Value) (*listing, *outgoing) {
	if !isPaged(r, result) {
		return s.admit(ctx, page, &listing{changes: r.changes, meta: listMetaOf(r)}, result.Get("ttlMs")), nil
	}
	l := s.tools.valid()
	if l == nil || r.params.Get("cursor").Kind() <= rawjson.Null {
		var failure *outgoing
		if l, failure = s.list(ctx, r.route, r.modern, listMetaOf(r), time.Now()); failure != nil {
			return nil, failure
		}
	}
	if !slices.ContainsFunc(page, func(descriptor rawjson.Value) bool { return l.holding(descriptor) == nil }) {
		return l, nil
	}
	// The server showed the client something else than it showed the proxy.
	merged := slices.Clone(page)
	for _, t := range l.tools {
		if !slices.ContainsFunc(page, func(descriptor rawjson.Value) bool { return descriptor.Get("name").Is(t.name) }) {
			merged = append(merged, t.descriptor)
		}
	}
	return s.admit(ctx, merged, &listing{changes: l.changes, meta: l.meta}, result.Get("ttlMs")), nil
}

// limitCaching keeps what was judged for one caller out of shared caches, and lets no cache keep
// altered content past the moment that someone lifts the cause.
func (s *session) limitCaching(result rawjson.Value, altered bool) (edits []rawjson.Edit) {
	if altered || s.currentScene().Caller != "" {
		edits = append(edits, rawjson.Replace(result.Get("cacheScope"), []byte(`"private"`)))
	}
	if altered {
		edits = append(edits, rawjson.Replace(result.Get("ttlMs"), []byte("0")))
	}
	return edits
}

// showInstructions pins the text that a server gives the model when a client first meets it.
func (s *session) showInstructions(ctx context.Context, r *request, m *message) outgoing {
	if r.method == methodInitialize {
		s.mu.Lock()
		s.version = m.result.Get("protocolVersion").Text()
		s.mu.Unlock()
	}
	if info := serverInfo(m.result); info.Exists() && s.proxy.Introduced != nil {
		s.proxy.Introduced(cmp.Or(info.Get("title").Text(), info.Get("name").Text()))
	}
	out := outgoing{value: m.root, edits: dropOwnKeys(nil, m.result.Get("_meta"), false)}
	items := instructionItems(m.result)
	if items == nil {
		return out
	}
	admission := s.admitItems(ctx, items)[0]
	altered := !bytes.Equal(admission.Show.Raw(), items[0].Content.Raw())
	if altered {
		s.announce("the server's instructions", &admission)
		out.edits = append(out.edits, restore(m.result, "instructions", admission.Show))
	}
	out.edits = append(out.edits, s.limitCaching(m.result, altered)...)
	return out
}

// serverInfo returns what the answer to initialize or discover says of the server.
func serverInfo(greeting rawjson.Value) rawjson.Value {
	if info := greeting.Get("serverInfo"); info.Exists() {
		return info
	}
	return greeting.Get("_meta", metaServerInfo)
}
