// Package policy reads rules and applies them.
//
// A [Source] watches the organisation's, the user's and a project's policy files and hands out
// a [Set]: the layers in force for one workspace. [Set.Evaluate] is a pure function of its
// [Input]; it reads no file and no clock.
package policy

import (
	"regexp"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// Stage is what is being judged.
type Stage uint8

// The stages, which a rule names with `on`.
const (
	OnCall Stage = iota
	OnResult
	OnDescriptor
)

// DefaultRule is the id of a ruling that comes from a layer's `default`.
const DefaultRule = "default"

// Input is everything that rules can see.
type Input struct {
	Stage Stage
	// Call is never nil. For a descriptor it holds the scene, the server and the tool's name.
	Call    *call.Call
	Actions []call.Action
	// Findings are those of the thing judged: the arguments, the result or the descriptor.
	Findings []call.Finding
	// Overrides are the rewrites already applied to the call's arguments.
	Overrides map[string]call.Override
	Session   SessionFacts
	Result    *ResultFacts
	// Paused puts the user's and the project's layer in observe mode.
	Paused bool
}

// SessionFacts are what toolgate remembers of a session.
type SessionFacts struct {
	// Injected reports whether a recent result carried injected instructions. It is called only
	// if a condition asks, and nil means no.
	Injected func() bool
}

// ResultFacts describe a result.
type ResultFacts struct {
	Content   rawjson.Value
	Status    call.Status
	Qualifier string
	Tags      map[string]string
}

// Outcome is what the layers say together.
type Outcome struct {
	// Verdict is enforced. Observed is a stricter one that observe mode held back, or empty.
	Verdict, Observed call.Verdict
	// Rulings has the enforced ones first, and among those the strictest.
	Rulings     []call.Ruling
	Overrides   map[string]call.Override
	Redactions  []Redaction
	MaskSecrets bool
	// Delegations are the questions left for the model layer. There are none after a denial.
	Delegations []Delegation
	Budget      call.Budget
}

// A Redaction replaces each match of a pattern, in a result's strings, with literal text.
type Redaction struct {
	Pattern *regexp.Regexp
	With    string
}

// A Delegation is one rule's question for the model that its own layer names.
type Delegation struct {
	Rule, Question string
	MaySet         []string
	Authority      call.Authority
	Model          *Model
	// Approvers are the second people who must sign if the model answers ask.
	Approvers []string
}

// A Model is an OpenAI-compatible endpoint.
type Model struct {
	URL, Name string
	// KeyEnv names the environment variable that holds the API key.
	KeyEnv  string
	Timeout time.Duration
}

// An Approver is a second person who can sign a held call.
type Approver struct {
	Name string
	// Key is an SSH public key. It is empty for someone who only signs in to a server.
	Key string
	// Callers are the callers whose calls this person never checks.
	Callers []string
	// Authority is the layer that names this person.
	Authority call.Authority
}

// A TrustedKey verifies signatures on descriptors, cards and lock files.
type TrustedKey struct {
	Name string
	// Key is a public key as text. If it is empty, File is the path of a file that holds one.
	Key, File string
}
