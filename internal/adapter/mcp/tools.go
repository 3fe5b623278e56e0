package mcp

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// A server may change its tools in silence, and a client may call from its cache, so the proxy
// lists again before a call once its own listing is this old.
const (
	longestTrust  = 30 * time.Second
	shortestTrust = time.Second
	mostPages     = 1000
	mostListBytes = rawjson.MaxSize
)

// A toolset is what the server offers one caller.
type toolset struct {
	current atomic.Pointer[listing]
	// changes counts the server's notices. A listing begun before the last of them is void.
	changes atomic.Int64
	// listing is held while the server is asked, so that many calls share one answer.
	listing sync.Mutex
}

// A listing is the whole list of tools, as admitted. It does not change.
type listing struct {
	tools          []*tool
	byName         map[string]*tool
	changes        int64
	taken, expires time.Time
	// meta is what a modern request for the list has to carry.
	meta listMeta
}

type tool struct {
	name, pin        string
	descriptor, show rawjson.Value
	mirrors          []mirror
}

func (t *tool) isAltered() bool { return !bytes.Equal(t.show.Raw(), t.descriptor.Raw()) }

type listParams struct {
	Cursor rawjson.Value `json:"cursor,omitzero"`
	Meta   listMeta      `json:"_meta,omitzero"`
}

type listMeta struct {
	Version      rawjson.Value `json:"io.modelcontextprotocol/protocolVersion,omitzero"`
	Capabilities rawjson.Value `json:"io.modelcontextprotocol/clientCapabilities,omitzero"`
	ClientInfo   rawjson.Value `json:"io.modelcontextprotocol/clientInfo,omitzero"`
}

func listMetaOf(r *request) listMeta {
	meta := r.params.Get("_meta")
	return listMeta{meta.Get(metaVersion).Clone(), meta.Get(metaCapabilities).Clone(), meta.Get(metaClientInfo).Clone()}
}

// valid returns the listing, unless the server has announced a change since.
func (t *toolset) valid() *listing {
	if l := t.current.Load(); l != nil && l.changes == t.changes.Load() {
		return l
	}
	return nil
}

// toolsFor returns a listing fit to judge the call by, or the error with which listing failed.
func (s *session) toolsFor(ctx context.Context, r *request) (*listing, *outgoing) {
	now, known := time.Now(), s.tools.valid()
	if known != nil && now.Before(known.expires) && known.byName[r.call.Tool] != nil {
		return known, nil
	}
	l, failure := s.list(ctx, r.route, r.modern, listMetaOf(r), now)
	if failure != nil && known != nil && known == s.tools.valid() && known.byName[r.call.Tool] != nil {
		return known, nil // merely old: a busy server must not cost the call
	}
	return l, failure
}

// list asks the server for every page, unless someone else has done so since the given time.
func (s *session) list(ctx context.Context, on route, modern bool, meta listMeta, since time.Time) (*listing, *outgoing) {
	call.Yield(ctx)
	s.tools.listing.Lock()
	defer s.tools.listing.Unlock()
	if l := s.tools.valid(); l != nil && l.taken.After(since) {
		return l, nil
	}
	changes := s.tools.changes.Load()
	descriptors, ttl, failure := s.fetchPages(ctx, on, modern, meta)
	if failure != nil {
		return nil, failure
	}
	return s.admit(ctx, descriptors, &listing{changes: changes, meta: meta}, ttl), nil
}

// fetchPages walks the list. A server that does not know the method has no tools.
func (s *session) fetchPages(ctx context.Context, on route, modern bool, meta listMeta) (descriptors []rawjson.Value, ttl rawjson.Value, failure *outgoing) {
	params := listParams{Meta: meta}
	for pages, size := 0, 0; pages < mostPages && size < mostListBytes; pages++ {
		answer := s.ask(ctx, on, modern, methodListTools, params)
		result, refusal := answer.value.Get("result"), answer.value.Get("error")
		code, _ := refusal.Get("code").Int()
		if params.Cursor.Is("") && (code == codeBadParams || startsOver(result, descriptors)) {
			return descriptors, ttl, nil // an empty cursor is a cursor, but some servers mean none by it
		}
		if refusal.Kind() > rawjson.Null && (code != codeNoMethod || pages > 0) {
			return nil, ttl, &answer
		}
		descriptors, size = slices.AppendSeq(descriptors, result.Get("tools").Elements()), size+len(result.Raw())
		if params.Cursor, ttl = result.Get("nextCursor"), result.Get("ttlMs"); params.Cursor.Kind() <= rawjson.Null {
			return descriptors, ttl, nil
		}
	}
	return nil, ttl, new(unreachable("the server's list of tools is over the limit of %d pages or 64 MiB", mostPages).answer(rawjson.Value{}))
}

// startsOver reports whether a page is the list's first again.
func startsOver(page rawjson.Value, listed []rawjson.Value) bool {
	for descriptor := range page.Get("tools").Elements() {
		return slices.ContainsFunc(listed, func(seen rawjson.Value) bool { return bytes.Equal(seen.Raw(), descriptor.Raw()) })
	}
	return page.Exists() && len(listed) == 0 && page.Get("nextCursor").Is("")
}

func toolItems(descriptors []rawjson.Value) []call.Item {
	items := make([]call.Item, len(descriptors))
	for i, descriptor := range descriptors {
		items[i] = call.Item{Kind: call.Tool, Name: descriptor.Get("name").Text(), Content: descriptor}
		if f := caseTwin(descriptor, "name", "description", "inputSchema", "annotations"); f != nil {
			items[i].Objections = []call.Ruling{objection("ambiguous-descriptor", "In this tool's descriptor, "+f.text+".", "")}
		}
	}
	return items
}

// instructionItems returns the instructions in the answer to initialize or discover, if it has any.
func instructionItems(result rawjson.Value) []call.Item {
	if text := result.Get("instructions"); text.Kind() > rawjson.Null && !text.Is("") {
		return []call.Item{{Kind: call.Instructions, Name: "instructions", Content: text}}
	}
	return nil
}

// admit puts a whole list before the gate, and makes it the current one. It keeps the descriptors.
func (s *session) admit(ctx context.Context, descriptors []rawjson.Value, l *listing, ttl rawjson.Value) *listing {
	items := toolItems(descriptors)
	l.byName = make(map[string]*tool, len(items))
	previous := s.tools.current.Load()
	for i, admission := range s.admitItems(ctx, items) {
		t := &tool{name: items[i].Name, pin: admission.Pin, descriptor: descriptors[i], show: admission.Show}
		t.mirrors = mirrorsOf(t.descriptor.Get("inputSchema"), nil)
		if t.isAltered() && (previous == nil || previous.byName[t.name] == nil || previous.byName[t.name].pin != t.pin) {
			s.announce("the tool "+t.name, &admission)
		}
		l.tools, l.byName[t.name] = append(l.tools, t), t
	}
	trust := longestTrust
	if ms, ok := ttl.Int(); ok && ms < trust.Milliseconds() {
		trust = max(time.Duration(max(ms, 0))*time.Millisecond, shortestTrust)
	}
	l.taken = time.Now()
	l.expires = l.taken.Add(trust)
	s.tools.current.Store(l)
	return l
}

func (s *session) admitItems(ctx context.Context, items []call.Item) []call.Admission {
	return s.proxy.Gate.Admit(ctx, &call.Listing{Scene: s.currentScene(), Server: s.proxy.Name, Source: s.proxy.source, Items: items})
}

// announce tells the operator what the model is not being shown.
func (s *session) announce(what string, admission *call.Admission) {
	if !admission.Show.Exists() {
		s.proxy.notice("withholding %s. %s %s", what, admission.Reason, admission.Advice)
	} else if admission.State == call.Changed {
		s.proxy.notice("%s changed, and the model sees the pinned text until you accept it: see `toolgate tools diff`", what)
	}
}

// toolsChanged voids the listing, and takes a new one so that the change is on record at once.
func (s *session) toolsChanged() {
	old := s.tools.valid()
	s.tools.changes.Add(1)
	// A server that announces a change whenever it is listed must not keep the proxy listing.
	if old == nil || s.kind == transient || time.Since(old.taken) < shortestTrust {
		return
	}
	s.busy.Add(1)
	go func() {
		defer s.busy.Add(-1)
		s.list(context.Background(), nil, old.meta.Version.Exists(), old.meta, time.Now())
	}()
}
