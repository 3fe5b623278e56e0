package console

import (
	"net/http"
	"strings"

	"github.com/toolgate/toolgate/internal/api"
	"github.com/toolgate/toolgate/internal/approval"
	"github.com/toolgate/toolgate/internal/signin"
)

// A card is a held call, with what the reader can do about it.
type card struct {
	*approval.Item

	CanAnswer bool
	// Obstacle says why they cannot approve it. They may still deny it.
	Obstacle string
}

func cardOf(item *approval.Item, who *signin.Identity) card {
	c := card{Item: item, CanAnswer: who.Role.Includes(signin.Approver)}
	switch {
	case !c.CanAnswer:
		c.Obstacle = "Answering needs the approver role."
	case !item.SecondPerson:
	case api.Via(who) != approval.ViaSignIn:
		c.Obstacle = "This sign-in does not count as a second person. A checker signs it with: toolgate approvals approve " + item.ID + " --key FILE"
	case strings.EqualFold(who.Name, item.Caller):
		c.Obstacle = "This is your own call, so someone else must approve it."
	}
	return c
}

type approvalsView struct {
	Pending, Lasting, Past []card
	// Further counts the pending calls that are not shown.
	Further int
	// Answered is the request that the reader has just dealt with.
	Answered *approval.Item
}

const mostRequests = 30

func (c *console) approvals(_ http.ResponseWriter, r *http.Request) (*page, error) {
	items, further, err := c.service.Approvals.Overview(r.Context(), mostRequests)
	if err != nil {
		return nil, err
	}
	view := approvalsView{Further: further}
	if id := r.Form.Get("answered"); id != "" {
		view.Answered, _ = c.service.Approvals.Get(r.Context(), id) // a bookmarked address outlasts the request
	}
	for _, item := range items {
		switch shown := cardOf(item, signin.From(r)); item.State {
		case approval.Pending:
			view.Pending = append(view.Pending, shown)
		case approval.Granted, approval.InForce:
			view.Lasting = append(view.Lasting, shown)
		default:
			view.Past = append(view.Past, shown)
		}
	}
	return &page{template: "approvals", Title: "Approvals", Section: "approvals", View: view}, nil
}

// approval is where a webhook's link leads, perhaps long after the call was answered.
func (c *console) approval(w http.ResponseWriter, r *http.Request) (*page, error) {
	item, err := c.service.Approvals.Get(r.Context(), r.PathValue("id"))
	if err != nil && api.StatusOf(err) != http.StatusNotFound {
		return nil, err
	}
	if err != nil || item.State != approval.Pending {
		return c.story(w, r)
	}
	return &page{template: "approval", Title: "Approve " + item.Name(), Section: "approvals", View: cardOf(item, signin.From(r))}, nil
}

func (c *console) answer(approved bool) handler {
	return func(w http.ResponseWriter, r *http.Request) (*page, error) {
		reason := strings.Join(strings.Fields(r.PostForm.Get("reason")), " ")
		item, err := c.service.Answer(r.Context(), signin.From(r), r.PathValue("id"), approved, reason)
		if err != nil {
			return nil, err
		}
		return seeOther(w, r, "/approvals?answered="+item.ID)
	}
}

func (c *console) revoke(w http.ResponseWriter, r *http.Request) (*page, error) {
	if _, err := c.service.Revoke(r.Context(), signin.From(r), r.PathValue("id")); err != nil {
		return nil, err
	}
	return seeOther(w, r, "/approvals")
}
