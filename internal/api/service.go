// Package api is what people and their scripts can do on a server. A [Service] does it, for the
// console too, and [Routes] offers it as JSON under /v1.
package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"golang.org/x/sync/singleflight"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/approval"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/signin"
	"github.com/toolgate/toolgate/internal/store"
)

// MaxBody bounds a request from a person or a script, other than a call to decide.
const MaxBody = 1 << 20

// A Service acts on a pipeline in the name of people whose role has been checked.
type Service struct {
	*pipeline.Pipeline

	// Scene is where the server stands: in its own folder, or remote from every client.
	Scene call.Scene

	verifications singleflight.Group
}

func refuse(status int, format string, args ...any) error {
	return &signin.Refusal{Status: status, Reason: fmt.Sprintf(format, args...)}
}

// StatusOf returns the HTTP status for an error.
func StatusOf(err error) int {
	if refusal, ok := errors.AsType[*signin.Refusal](err); ok {
		return refusal.Status
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return http.StatusRequestEntityTooLarge
	}
	switch {
	case errors.Is(err, ledger.ErrNotFound), errors.Is(err, approval.ErrUnknown):
		return http.StatusNotFound
	case errors.Is(err, store.ErrUnreachable):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

// refusedWith gives a status to an error that says no, unless a failure is behind it.
func refusedWith(status int, err error) error {
	if err == nil || StatusOf(err) != http.StatusInternalServerError {
		return err
	}
	return refuse(status, "%s", err)
}

// Via returns how a person's answers are recorded. Only the identity provider's word makes
// a second person: a link or a token could be the maker's own.
func Via(who *signin.Identity) string {
	switch who.Method {
	case signin.ByOIDC:
		return approval.ViaSignIn
	case signin.ByLink:
		return approval.ViaConsole
	}
	return string(who.Method)
}

// Answer approves or denies a held call, and returns what stands in the queue afterwards.
func (s *Service) Answer(ctx context.Context, who *signin.Identity, id string, approved bool, reason string) (*approval.Item, error) {
	const longestReason = 2000
	if len(reason) > longestReason {
		return nil, refuse(http.StatusBadRequest, "a reason can have %d bytes at most", longestReason)
	}
	item, err := s.Approvals.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	refusal := s.Pipeline.Answer(ctx, item, &approval.Answer{Approved: approved, By: who.Name, Via: Via(who), Reason: reason})
	if item, err = s.Approvals.Get(ctx, id); err != nil {
		return nil, err
	}
	if item.State != approval.Pending {
		return item, refusedWith(http.StatusConflict, refusal)
	}
	return item, refusedWith(http.StatusForbidden, refusal)
}

// Revoke takes back an unused answer, a grant or a standing approval.
func (s *Service) Revoke(ctx context.Context, who *signin.Identity, id string) (*approval.Item, error) {
	item, err := s.Approvals.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	err = s.Approvals.Revoke(ctx, item, who.Name)
	item.State = approval.Revoked
	return item, refusedWith(http.StatusConflict, err)
}

// Tools lists every item that a server has offered.
func (s *Service) Tools(ctx context.Context) ([]*pipeline.Tool, error) {
	return s.Pipeline.Tools(ctx, new(s.Scene))
}

// Tool finds one item. The key's source and kind may be left out where that leaves no doubt.
func (s *Service) Tool(ctx context.Context, key catalog.Key) (*pipeline.Tool, error) {
	tools, err := s.Tools(ctx)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(tools, func(t *pipeline.Tool) bool { return t.Key == key }); i >= 0 {
		return tools[i], nil
	}
	tools = slices.DeleteFunc(tools, func(t *pipeline.Tool) bool {
		return t.Server != key.Server || t.Name != key.Name || key.Source != "" && t.Source != key.Source || key.Kind != "" && t.Kind != key.Kind
	})
	switch len(tools) {
	case 0:
		return nil, refuse(http.StatusNotFound, "no server has offered %q", key.FullName())
	case 1:
		return tools[0], nil
	}
	return nil, refuse(http.StatusBadRequest, "several items are called %q: give the source and the kind", key.FullName())
}

// Accept pins an item's offered text, if that is still the one that the person has read.
func (s *Service) Accept(ctx context.Context, who *signin.Identity, key catalog.Key, pin string) (*pipeline.Tool, error) {
	tool, err := s.Tool(ctx, key)
	if err != nil {
		return nil, err
	}
	if tool.Offered != nil && tool.Offered.Pin != pin {
		return nil, refuse(http.StatusConflict, "%s is not offered with that pin: it has changed again, so read it once more", tool.FullName())
	}
	if err := s.Pipeline.Accept(ctx, tool, who.Name); err != nil {
		return nil, refusedWith(http.StatusConflict, err)
	}
	return s.Tool(ctx, tool.Key)
}

// Verify checks the whole ledger. People who ask at the same time share one run.
func (s *Service) Verify(ctx context.Context) (*ledger.Report, error) {
	report, err, _ := s.verifications.Do("", func() (any, error) {
		return s.Ledger.Verify(context.WithoutCancel(ctx), ledger.VerifyOptions{Check: approval.CheckEntry})
	})
	if err != nil {
		return nil, err
	}
	return report.(*ledger.Report), nil
}
