package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/snapshot"
)

const noSnapshot = "none: "

// requireRollback holds a call whose contract promises a rollback that cannot be had.
func (t *trial) requireRollback(ctx context.Context) {
	if contract := t.standing.contract; contract == nil || !contract.Rollback || t.dry || t.verdict() == call.Deny {
		return
	}
	if whole := t.takeSnapshot(ctx, true); !whole {
		why, none := strings.CutPrefix(t.decision.Snapshot, noSnapshot)
		if !none {
			why = "some of its targets are ignored by git, hold credentials or cannot be named"
		}
		t.decision.Rulings = append(t.decision.Rulings,
			integrity("review.rollback", call.Ask, "The review requires a rollback, and this call cannot be undone: "+why+".", ""))
	}
}

// prepareToRun saves the files that the call will change, and notes where it is sending.
func (t *trial) prepareToRun(ctx context.Context) error {
	c, d := t.sent, &t.decision
	if t.dry || !t.mayRun() {
		d.Snapshot = ""
		return nil
	}
	if d.Snapshot == "" {
		t.takeSnapshot(ctx, false)
	}
	if snapshot.IsDigest(d.Snapshot) && c.ID != "" {
		if err := t.Snapshots.Expect(callKey(c), d.Snapshot); err != nil {
			t.notify("an undo of this call will need --force: " + err.Error())
		}
	}
	if t.verdict() == call.Ask && d.Approval == nil { // the harness's prompt may yet say no
		return t.sessions.Prompted(ctx, c, t.input.Actions, t.warning)
	}
	return t.sessions.Remember(ctx, c, t.input.Actions, d.Approval != nil)
}

func callKey(c *call.Call) string { return c.Session + "\x00" + c.ID }

// takeSnapshot reports whether all that the call changes has been saved.
func (t *trial) takeSnapshot(ctx context.Context, required bool) (whole bool) {
	targets := snapshot.TargetsOf(t.input.Actions)
	var err error
	switch {
	case len(targets.Paths) == 0 && !required:
		return false
	case len(targets.Paths) == 0:
		err = errors.New("it names no file that can be saved")
	case t.sent.Remote:
		err = errors.New("its files are on another machine")
	default:
		call.Yield(ctx)
		t.decision.Snapshot, whole, err = t.Snapshots.Take(targets, t.sent.Workspace, required)
	}
	if err != nil {
		t.decision.Snapshot = noSnapshot + err.Error()
	}
	return whole && err == nil
}

// finishSnapshot notes how the call left its files. Without that an undo only needs --force,
// so a failure here is no reason to withhold the result.
func (p *Pipeline) finishSnapshot(ctx context.Context, c *call.Call, d *call.Decision) {
	var digest string
	if d != nil {
		digest = d.Snapshot
	} else if c.ID != "" {
		digest = p.Snapshots.Expected(callKey(c))
	}
	if snapshot.IsDigest(digest) {
		call.Yield(ctx)
		_ = p.Snapshots.Finish(digest, c.Workspace)
	}
}

// PlanUndo works out what undoing a ledger entry would change. An undo is itself such an entry.
func (p *Pipeline) PlanUndo(entry *ledger.Entry) (*snapshot.Undo, error) {
	digest := entry.Snapshot
	if entry.Type == "undo" {
		digest = entry.Detail.Get("snapshot").Text()
	}
	if why, none := strings.CutPrefix(digest, noSnapshot); none {
		return nil, fmt.Errorf("%s cannot be undone: %s", entry.ID, why)
	} else if digest == "" {
		return nil, fmt.Errorf("%s cannot be undone: it did not run, or changed no file that toolgate could name", entry.ID)
	}
	plan, err := p.Snapshots.Plan(digest, entry.Workspace)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be undone: %w", entry.ID, err)
	}
	return plan, nil
}

// Undo saves what the plan replaces, records that, and carries it out. It returns the new entry's id.
func (p *Pipeline) Undo(ctx context.Context, entry *ledger.Entry, plan *snapshot.Undo, by string) (string, error) {
	digest, err := plan.SaveReplaced()
	if err != nil {
		return "", fmt.Errorf("nothing was changed, because what the undo would replace cannot be saved first: %w", err)
	}
	id, err := p.Ledger.Event(ctx, ledger.Event{
		Type: "undo", Scene: call.Scene{Caller: by, Workspace: entry.Workspace}, Server: entry.Server, Tool: entry.Tool, Ref: entry.ID,
		Summary: fmt.Sprintf("undone by %s: %d restored, %d removed", by, len(plan.Restore), len(plan.Remove)),
		Detail: struct {
			Snapshot string `json:"snapshot"`
			*snapshot.Undo
		}{digest, plan},
	})
	if err != nil {
		return "", err
	}
	return id, errors.Join(plan.Apply(), p.Snapshots.Finish(digest, entry.Workspace))
}
