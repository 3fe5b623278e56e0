package mcp

import (
	"context"
	"errors"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// Survey connects to the server as a client of its own, and returns its instructions and all its
// tools, with the version that it claims. It judges and pins nothing, and needs no gate.
func (p *Proxy) Survey(ctx context.Context) (offered *call.Listing, serverVersion string, err error) {
	s := p.newSession(survey, p.scene, &toolset{})
	if err := p.connect(s); err != nil {
		return nil, "", err
	}
	stopping := unreachable("interrupted")
	defer s.close(stopping, exitGrace)
	defer context.AfterFunc(ctx, func() { s.end(stopping) })()

	greeting, meta, err := s.greet(ctx)
	if err != nil {
		return nil, "", err
	}
	descriptors, _, failure := s.fetchPages(ctx, nil, meta.Version.Exists(), meta)
	if failure != nil {
		return nil, "", errorIn(failure.value)
	}
	items := append(toolItems(descriptors), instructionItems(greeting)...)
	return &call.Listing{Scene: p.scene, Server: p.Name, Source: p.source, Items: items}, serverInfo(greeting).Get("version").Text(), nil
}

// greet opens the conversation in whichever era the server speaks.
func (s *session) greet(ctx context.Context) (greeting rawjson.Value, meta listMeta, err error) {
	none, info := rawjson.MustParse("{}"), ownInfo()
	legacy := s.ask(ctx, nil, false, methodInitialize, struct {
		Version      string        `json:"protocolVersion"`
		Capabilities rawjson.Value `json:"capabilities"`
		Info         rawjson.Value `json:"clientInfo"`
	}{lastLegacy, none, info})
	if greeting = legacy.value.Get("result"); greeting.Kind() == rawjson.Object {
		s.mu.Lock()
		s.version = greeting.Get("protocolVersion").Text()
		s.mu.Unlock()
		s.link.send(ctx, &outbound{message: compose(envelope{Method: noteInitialized})})
		return greeting, meta, nil
	}
	if code, _ := legacy.value.Get("error", "code").Int(); code != codeSignIn {
		meta = listMeta{rawjson.MustParse(`"` + firstModern + `"`), none, info}
		if greeting = s.ask(ctx, nil, true, methodDiscover, listParams{Meta: meta}).value.Get("result"); greeting.Kind() == rawjson.Object {
			return greeting, meta, nil
		}
	}
	return greeting, meta, errorIn(legacy.value)
}

func errorIn(response rawjson.Value) error {
	return errors.New("the server's tools could not be listed: " + strings.TrimPrefix(response.Get("error", "message").Text(), "toolgate: "))
}

// answerInSurvey does the least that a client must do for a server's request.
func (s *session) answerInSurvey(m *message) {
	if !m.isRequest() {
		return
	}
	answer := (&fault{code: codeNoMethod, text: "this client only lists tools"}).response(m.id)
	if m.method == "ping" {
		answer = compose(envelope{ID: m.id, Result: rawjson.MustParse("{}")})
	}
	go s.link.send(context.Background(), &outbound{message: answer})
}
