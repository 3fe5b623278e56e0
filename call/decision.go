package call

import (
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/rawjson"
)

// Verdict is what happens to a call.
type Verdict string

// The verdicts, from the mildest to the strictest.
const (
	Allow  Verdict = "allow"
	Modify Verdict = "modify"
	Ask    Verdict = "ask"
	Deny   Verdict = "deny"
)

// Verdicts lists every verdict, the mildest first.
var Verdicts = []Verdict{Allow, Modify, Ask, Deny}

// Runs reports whether the call goes on.
func (v Verdict) Runs() bool { return v == Allow || v == Modify }

// Stricter returns the stricter of two verdicts.
func Stricter(a, b Verdict) Verdict {
	if slices.Index(Verdicts, b) > slices.Index(Verdicts, a) {
		return b
	}
	return a
}

// Layer is who wrote a verdict or a value. toolgate's code sets it, never a model.
type Layer string

// The layers.
const (
	Deterministic Layer = "deterministic"
	Agent         Layer = "agent"     // a model
	Composite     Layer = "composite" // a model's edit of a value that a rule set
)

// An Override is an argument's new value and its author.
type Override struct {
	Value rawjson.Value `json:"value"`
	Layer Layer         `json:"layer"`
}

// Authority is where a ruling comes from.
type Authority string

// The authorities. Integrity checks are not rules: nothing lifts them.
const (
	Organisation Authority = "organisation"
	User         Authority = "user"
	Project      Authority = "project"
	Integrity    Authority = "integrity"
)

// A Ruling is one rule's, or one integrity check's, say on a call.
type Ruling struct {
	Rule      string    `json:"rule"`
	Verdict   Verdict   `json:"decision"`
	Authority Authority `json:"policy"`
	Reason    string    `json:"reason,omitempty"`
	// Advice is the way forward: a safer way to do the work.
	Advice string `json:"advice,omitempty"`
	// Action is the action that matched, if the rule is about one.
	Action *Action `json:"action,omitempty"`
	// Approvers names the second people, one of whom must sign an ask.
	Approvers []string `json:"approvers,omitempty"`
	// Observed says that the ruling was recorded and not enforced.
	Observed bool `json:"observed,omitzero"`
}

// The ids of two rulings that adapters and approvers treat specially.
const (
	// ProductionRule is the production profile asking for a second person.
	ProductionRule = "profile.production"
	// FaultRule is the denial of a call that could not be judged or recorded.
	FaultRule = "integrity.fault"
)

// NeedsSecondPerson reports whether the person who runs the agent cannot answer this ask.
func (r *Ruling) NeedsSecondPerson() bool { return len(r.Approvers) > 0 || r.Rule == ProductionRule }

// DistinctRulings returns the first ruling of each rule. A rule rules once for each action.
func DistinctRulings(rulings []Ruling) []Ruling {
	var distinct []Ruling
	for _, r := range rulings {
		if !slices.ContainsFunc(distinct, func(seen Ruling) bool { return seen.Rule == r.Rule }) {
			distinct = append(distinct, r)
		}
	}
	return distinct
}

// RuleIDs returns the id of each rule among the rulings, once.
func RuleIDs(rulings []Ruling) []string {
	ids := []string{}
	for _, r := range DistinctRulings(rulings) {
		ids = append(ids, r.Rule)
	}
	return ids
}

// A Judgement is a verdict with its grounds.
type Judgement struct {
	Verdict Verdict `json:"decision"`
	Reason  string  `json:"reason,omitempty"`
	Advice  string  `json:"advice,omitempty"`
	// Rules holds the ids of the enforced rulings, the strictest first.
	Rules   []string `json:"rules"`
	Rulings []Ruling `json:"rulings,omitempty"`
	// Observed is the stricter verdict that observe mode or a pause held back.
	Observed Verdict   `json:"observed,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	// Policy is the digest of the policy that judged.
	Policy string `json:"policy,omitempty"`
	// Entry is the ledger's id for this judgement.
	Entry string `json:"entry,omitempty"`
}

// Message is what the agent is told when something is stopped: the rule, the reason and a way
// forward. It holds no secret, and nothing that lets the agent approve its own call.
func (j *Judgement) Message() string {
	head := "toolgate policy refused this"
	if j.Verdict == Ask {
		head = "toolgate is holding this for a human; it has not run"
	}
	if len(j.Rules) > 0 {
		head += " (rule " + strings.Join(j.Rules, ", ") + ")"
	}
	return strings.TrimSpace(head + ". " + j.Reason + "\n" + j.Advice)
}

// A Decision is the answer to a [Call].
type Decision struct {
	Judgement

	Kind    Kind     `json:"tool_kind"`
	Actions []Action `json:"actions"`
	// Overrides are the rewritten arguments. Edits survive an ask.
	Overrides map[string]Override `json:"overrides,omitempty"`
	// Arguments are the call's arguments as they will run, with the overrides applied.
	Arguments rawjson.Value `json:"-"`
	Budget    Budget        `json:"budget,omitzero"`
	// Ticket is the stored request behind an ask.
	Ticket *Ticket `json:"ticket,omitempty"`
	// Approval is what let a held call through.
	Approval *Approval    `json:"approval,omitempty"`
	Model    *ModelAnswer `json:"model,omitempty"`
	// Snapshot is the digest of the files saved before the call, or "none: " and the reason.
	Snapshot string `json:"snapshot,omitempty"`
}

// A Budget bounds one call. Zero means no bound but the stated size limit.
type Budget struct {
	Milliseconds int64 `json:"ms,omitzero"`
	Bytes        int64 `json:"bytes,omitzero"`
}

// Time returns the time budget.
func (b Budget) Time() time.Duration { return time.Duration(b.Milliseconds) * time.Millisecond }

// Within returns the stricter of each bound of two budgets.
func (b Budget) Within(other Budget) Budget {
	return Budget{Milliseconds: tighter(b.Milliseconds, other.Milliseconds), Bytes: tighter(b.Bytes, other.Bytes)}
}

func tighter(a, b int64) int64 {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

// A Ticket is a held call's place in the approval queue.
type Ticket struct {
	ID      string    `json:"id"`
	Expires time.Time `json:"expires"`
	// SecondPerson says that only a checker's signature counts, and no prompt inside the client.
	SecondPerson bool `json:"second_person,omitzero"`
	// Prompt is the text for the approver: the call as it will run, what it means, why it is held.
	Prompt string `json:"-"`
}

// An Approval records who let a call through.
type Approval struct {
	ID string `json:"id"`
	By string `json:"by"`
	// Via is how they answered: "client", "terminal", "console", "signature", "grant" or "standing".
	Via string `json:"via"`
}

// A ModelAnswer records the model layer's part in a decision.
type ModelAnswer struct {
	Model      string  `json:"model_id"`
	Reasoning  string  `json:"reasoning,omitempty"`
	Confidence float64 `json:"confidence"`
}
