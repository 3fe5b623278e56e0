package approval

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/sshkey"
)

const namespace = "toolgate-approval"

// A Statement is what a checker signs: an answer to one request, or a standing approval.
type Statement struct {
	Request  string    `json:"request,omitempty"`
	Hash     string    `json:"request_sha256,omitempty"`
	Approved bool      `json:"approved"`
	Reason   string    `json:"reason,omitempty"`
	Expires  time.Time `json:"expires"`
	Standing *Standing `json:"standing,omitempty"`
}

// Signed is a statement with its signature. It travels as a small file.
type Signed struct {
	// Statement is JSON kept as text, so that no editor or store respells what was signed.
	Statement string `json:"statement"`
	Signature string `json:"signature"`
	// Key is the signer's fingerprint. With it the ledger verifies after the key is retired.
	Key string `json:"key"`
}

// Sign answers a request. It needs no store, so the checker can be on another machine.
func Sign(key *sshkey.Signer, r *Request, approved bool, reason string, validFor time.Duration) (*Signed, error) {
	hash, err := r.Hash()
	if err != nil {
		return nil, err
	}
	return sign(key, &Statement{Request: r.ID, Hash: hash, Approved: approved, Reason: reason, Expires: time.Now().UTC().Add(validFor)})
}

func sign(key *sshkey.Signer, statement *Statement) (*Signed, error) {
	text, err := json.Marshal(statement)
	if err != nil {
		return nil, err
	}
	signature, err := key.Sign(namespace, text)
	if err != nil {
		return nil, err
	}
	fingerprint, err := sshkey.Fingerprint(key.Public())
	return &Signed{Statement: string(text), Signature: signature, Key: fingerprint}, err
}

// Open verifies the signature and returns the statement. It does not say whether the key is an approver's.
func (s *Signed) Open() (*Statement, error) {
	fingerprint, err := sshkey.Verify(namespace, []byte(s.Statement), s.Signature)
	if err != nil {
		return nil, err
	}
	if fingerprint != s.Key {
		return nil, fmt.Errorf("the signature was made by the key %s, not by %s", fingerprint, s.Key)
	}
	var statement Statement
	return &statement, json.Unmarshal([]byte(s.Statement), &statement, json.RejectUnknownMembers(true))
}

// Answer returns the answer that the statement gives. [Desk.Answer] finds out whose it is.
func (s *Statement) Answer(signed *Signed) *Answer {
	return &Answer{Approved: s.Approved, Via: ViaSignature, Reason: s.Reason, Expires: s.Expires, Signed: signed}
}

// authorised checks an answer to the request that was shown against what holds the call now,
// and names a signer in answer.By.
func (d *Desk) authorised(shown, now *Request, answer *Answer, set *policy.Set) (err error) {
	switch {
	case answer.Signed != nil:
		if err := signedFor(shown, answer); err != nil {
			return err
		}
		answer.By, err = signer(answer.Signed, now, set)
		return err
	case !now.SecondPerson:
		return nil
	case answer.Via == ViaSignIn && d.TrustSignIn:
		return mayCheck(answer.By, now, set.Approvers(), func(a policy.Approver) bool { return a.Name == answer.By })
	}
	return errors.New("this call needs a second person: a checker must sign it with `toolgate approvals approve ID --key FILE`")
}

func signedFor(r *Request, answer *Answer) error {
	statement, err := answer.Signed.Open()
	if err != nil {
		return err
	}
	hash, err := r.Hash()
	if err != nil {
		return err
	}
	if statement.Hash != hash || statement.Approved != answer.Approved || !statement.Expires.Equal(answer.Expires) {
		return errors.New("the signature is for another call: the request was changed on its way to the checker")
	}
	return nil
}

// signer returns the approver whose key made a signature, if they may check this request.
func signer(signed *Signed, r *Request, set *policy.Set) (string, error) {
	holdsKey := func(a policy.Approver) bool {
		fingerprint, err := sshkey.Fingerprint(a.Key)
		return err == nil && fingerprint == signed.Key
	}
	approvers := set.Approvers()
	i := slices.IndexFunc(approvers, holdsKey)
	if i < 0 {
		return "", fmt.Errorf("the key %s belongs to no approver in the policy", signed.Key)
	}
	return approvers[i].Name, mayCheck(approvers[i].Name, r, approvers, holdsKey)
}

// mayCheck refuses the maker, and anyone whom a rule that holds the call does not accept.
// A person can stand in the policy several times: is picks out all their entries.
func mayCheck(name string, r *Request, approvers []policy.Approver, is func(policy.Approver) bool) error {
	entries := slices.DeleteFunc(slices.Clone(approvers), func(a policy.Approver) bool { return !is(a) })
	isMaker := func(caller string) bool { return strings.EqualFold(caller, r.Caller) }
	madeIt := func(a policy.Approver) bool { return isMaker(a.Name) || slices.ContainsFunc(a.Callers, isMaker) }
	if isMaker(name) || slices.ContainsFunc(entries, madeIt) {
		return fmt.Errorf("%s is the maker of this call (as %s), and cannot be its checker", name, r.Caller)
	}
	for _, ruling := range r.Rulings {
		accepted := func(a policy.Approver) bool {
			// A user's own approver cannot stand in for the organisation's, even under the same name.
			return (ruling.Authority != call.Organisation || a.Authority == call.Organisation) &&
				(len(ruling.Approvers) == 0 || slices.Contains(ruling.Approvers, a.Name))
		}
		anySignedIn := len(entries) == 0 && len(ruling.Approvers) == 0
		if ruling.NeedsSecondPerson() && !anySignedIn && !slices.ContainsFunc(entries, accepted) {
			return fmt.Errorf("rule %s must be approved by %s, not by %s", ruling.Rule,
				cmp.Or(strings.Join(ruling.Approvers, " or "), "one of the organisation's approvers"), name)
		}
	}
	return nil
}

// CheckEntry verifies the signature in a ledger entry, if it is an approval that has one.
func CheckEntry(entry *ledger.Entry) error {
	var answer Answer
	if entry.Type != "approval" || !entry.Detail.Exists() { // a redacted entry has no detail
		return nil
	}
	if err := entry.Detail.Decode(&answer); err != nil {
		return err
	}
	if answer.Signed == nil {
		return nil
	}
	statement, err := answer.Signed.Open()
	if err != nil {
		return err
	}
	about := statement.Request == entry.Ref
	if statement.Standing != nil {
		about = strings.HasPrefix(entry.Ref, statement.Standing.ID)
	}
	if !about || statement.Approved != answer.Approved {
		return errors.New("the signature is for another approval")
	}
	return nil
}
