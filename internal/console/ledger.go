package console

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/toolgate/toolgate/internal/api"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/store"
)

type ledgerView struct {
	Query query
	api.Page

	Types       []choice
	Total       uint64
	StreamCount int
	Longest     []store.Stream
	// KeptDays is the retention, and 0 without one.
	KeptDays int
	Report   *ledger.Report
}

const mostStreams, mostEvents = 8, 20

func (c *console) ledger(_ http.ResponseWriter, r *http.Request) (*page, error) {
	streams, err := c.service.Ledger.Streams(r.Context())
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(streams, func(a, b store.Stream) int { return cmp.Compare(b.Head.Seq, a.Head.Seq) })
	view := ledgerView{
		Query: query{"/ledger", r.URL.Query()},
		Total: api.CountEntries(streams), StreamCount: len(streams), Longest: streams[:min(len(streams), mostStreams)],
	}
	if set, err := c.service.Policy.For(""); err == nil {
		view.KeptDays = int((set.Retention() + day - time.Nanosecond) / day)
	}
	filter := ledger.Filter{Type: cmp.Or(view.Query.Get("type"), "policy"), After: view.Query.Get("after"), Limit: mostEvents}
	for _, t := range [][2]string{
		{"policy", "Policy"}, {"pin", "Pins"}, {"approval", "Approvals"}, {"sign-in", "Sign-ins"}, {"acs", "ACS steps"}, {"exception", "Exceptions"},
		{"grant", "Grants"}, {"pause", "Pauses"}, {"undo", "Undos"}, {ledger.TypePrune, "Prunes"}, {ledger.TypeRedact, "Redactions"},
	} {
		view.Types = append(view.Types, choice{t[0], t[1], t[0] == filter.Type})
	}
	if view.Page, err = c.service.Page(r.Context(), filter); err != nil {
		return nil, err
	}
	if r.Method == http.MethodPost {
		if view.Report, err = c.service.Verify(r.Context()); err != nil {
			return nil, err
		}
	}
	return &page{template: "ledger", Title: "Ledger", Section: "ledger", View: view}, nil
}
