package call

import "github.com/toolgate/toolgate/rawjson"

// Status is how a call ended.
type Status string

// The ways that a call can end.
const (
	Succeeded Status = "ok"
	Failed    Status = "error"
	Cancelled Status = "cancelled"
	TimedOut  Status = "timeout"
	// Lost is the status of a call whose peer went away, and of one with no recorded outcome.
	Lost Status = "unknown"
)

// A Result is content on its way back to the model.
type Result struct {
	Status Status
	// Content is the result as received. It is absent if the call ended without one.
	Content rawjson.Value
	// Claim is a stamp that the server itself attached. It is kept, marked as the server's word.
	Claim rawjson.Value
	// Partial marks a piece of a longer answer, such as a streamed event. It is judged like any
	// result, and recorded only if something is found in it.
	Partial bool
}

// A Review is the answer to a [Result]. On [Ask] or [Deny] the content must be withheld.
type Review struct {
	Judgement

	// Edits mask parts of [Result.Content]. They can be applied to any value that encloses it.
	Edits []rawjson.Edit `json:"-"`
	// Stamp is the provenance stamp, as JSON, to be placed under [StampKey].
	Stamp []byte `json:"-"`
}

// StampKey is the metadata key of a result's provenance stamp.
const StampKey = "dev.toolgate/provenance"
