package approval

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/store"
)

// The ways in which an answer arrives.
const (
	ViaClient    = "client"
	ViaTerminal  = "terminal"
	ViaConsole   = "console" // opened with the one-time link, by whoever started the server
	ViaSignIn    = "sign-in" // by a person whom the identity provider vouches for
	ViaSignature = "signature"
	ViaGrant     = "grant"
	ViaStanding  = "standing"
)

// An Answer is a person's yes or no. It is final.
type Answer struct {
	Approved bool      `json:"approved"`
	By       string    `json:"by"`
	Via      string    `json:"via"`
	Reason   string    `json:"reason,omitempty"`
	At       time.Time `json:"at"`
	// Expires is when the answer lapses unused. Zero means after [ValidFor].
	Expires time.Time `json:"expires"`
	Signed  *Signed   `json:"signed,omitempty"`
}

// Answer records a person's answer to a pending request, under the policy that is in force for it.
func (d *Desk) Answer(ctx context.Context, item *Item, answer *Answer, set *policy.Set) error {
	answer.At = time.Now().UTC()
	if answer.Expires.IsZero() {
		answer.Expires = answer.At.Add(ValidFor)
	}
	switch {
	case item.State != Pending:
		return notPending(item)
	case !answer.Expires.After(answer.At):
		return fmt.Errorf("the answer expired at %s; it must be given again", answer.Expires.Local().Format(time.DateTime))
	case answer.Expires.Sub(answer.At) > longestValid:
		return errors.New("an answer can be valid for 24 hours at most")
	}
	if answer.Approved || answer.Signed != nil { // anyone who can reach the queue may say no
		if err := d.authorised(&item.Request, &item.Request, answer, set); err != nil {
			return err
		}
	}
	verb := Denied
	if answer.Approved {
		verb = Approved
	}
	if err := d.record(ctx, "approval", &item.Request, answer.By, fmt.Sprintf("%s by %s (%s)", verb, answer.By, answer.Via), answer); err != nil {
		return err
	}
	if err := d.answers.Create(ctx, item.ID, answer, keepUntil(&item.Request)); errors.Is(err, store.ErrExists) {
		late := fmt.Errorf("request %s was answered by someone else first", item.ID)
		return errors.Join(late, d.record(ctx, "revocation", &item.Request, answer.By, "answer not counted: another came first", nil))
	} else if err != nil {
		return err
	}
	if err := d.waiting.Delete(ctx, item.ID); err != nil || !answer.Approved {
		return err
	}
	if item.heldAfterInjection() {
		if err := d.sessions.Clear(ctx, &item.Scene); err != nil {
			return err
		}
	}
	return d.links.Put(ctx, d.lastApprovedKey(&item.Request), &item.ID, answer.Expires)
}

func notPending(item *Item) error {
	switch item.State {
	case Expired:
		return fmt.Errorf("request %s has expired; the agent must make the call again", item.ID)
	case Withdrawn:
		return fmt.Errorf("request %s was withdrawn: the client cancelled the call", item.ID)
	}
	return fmt.Errorf("request %s is no longer pending: it is %s", item.ID, item.State)
}

// Withdraw ends a request whose call the client has cancelled.
func (d *Desk) Withdraw(ctx context.Context, item *Item) error {
	if err := d.end(ctx, &item.Request, Withdrawn); errors.Is(err, store.ErrExists) {
		return nil
	} else if err != nil {
		return err
	}
	return d.record(ctx, "revocation", &item.Request, item.Caller, "withdrawn: the client cancelled the call", nil)
}

// Revoke takes back a grant, a standing approval, or a request and its unused answer.
func (d *Desk) Revoke(ctx context.Context, item *Item, by string) error {
	var err error
	switch item.State {
	case Granted:
		err = d.dropGrant(ctx, item.Grant)
	case InForce:
		err = d.dropStanding(ctx, item.Standing)
	case Pending, Approved, Denied:
		if err = d.end(ctx, &item.Request, Revoked); errors.Is(err, store.ErrExists) {
			err = fmt.Errorf("%s was used just before it could be revoked", item.ID)
		}
	default:
		err = fmt.Errorf("there is nothing to revoke: %s is %s", item.ID, item.State)
	}
	if err != nil {
		return err
	}
	return d.record(ctx, "revocation", &item.Request, by, "revoked by "+by, nil)
}
