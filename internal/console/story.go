package console

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/toolgate/toolgate/internal/approval"
	"github.com/toolgate/toolgate/internal/ledger"
)

type storyView struct {
	*ledger.Entry

	// Steps are all the entries that belong with it, and Outcomes its own.
	Steps, Outcomes []*ledger.Entry
	Pending         bool
	Activity        query
	Stamp           []argument
}

func (c *console) story(_ http.ResponseWriter, r *http.Request) (*page, error) {
	id := r.PathValue("id")
	story, err := c.service.Ledger.Story(r.Context(), id)
	if err != nil {
		return nil, err
	}
	view := storyView{Entry: subjectOf(story, id), Activity: query{path: "/"}}
	for _, e := range story {
		if e.Type != "proposal" { // the decision that holds the call says the same
			view.Steps = append(view.Steps, e)
		}
		if e.Outcome != nil {
			view.Steps = append(view.Steps, e.Outcome)
		}
	}
	if view.Type != ledger.TypeDecision {
		return &page{template: "event", Title: cmp.Or(view.Summary, view.Type), Section: "ledger", View: view}, nil
	}
	if last := view.Outcome; last != nil {
		view.Outcomes = append(slices.Clone(view.Earlier), last)
		view.Stamp = slices.Concat(membersOf(last.Stamp.Get("_toulmin")), membersOf(last.Stamp.Get("_tags")))
	}
	if view.Ticket != nil {
		item, err := c.service.Approvals.Get(r.Context(), view.Ticket.ID)
		view.Pending = err == nil && item.State == approval.Pending // the queue forgets, and the ledger does not
	}
	return &page{template: "story", Title: toolOf(view.Entry), Section: "activity", View: view}, nil
}

// subjectOf returns the entry that was asked for. For a held call's id, that is its last decision.
func subjectOf(story []*ledger.Entry, id string) *ledger.Entry {
	subject := story[0]
	for _, e := range story {
		if e.ID == id || e.Outcome != nil && e.Outcome.ID == id {
			return e
		} else if e.Type == ledger.TypeDecision {
			subject = e
		}
	}
	return subject
}
