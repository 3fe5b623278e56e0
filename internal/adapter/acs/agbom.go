package acs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/rawjson"
)

// The inventories of a session are a log, so that two servers cannot lose each other's change.
const inventorySpace = "acs-agbom"

// inventories returns a session's latest AgBOM, which may be absent, and how many it has had.
func inventories(ctx context.Context, journal store.Journal, session string) (rawjson.Value, uint64, error) {
	versions, err := journal.ReadLog(ctx, inventorySpace, session, 1)
	if len(versions) == 0 {
		return rawjson.Value{}, 0, err
	}
	document, err := rawjson.Parse(versions[len(versions)-1])
	return document, uint64(len(versions)), err
}

func readInventory(ctx context.Context, journal store.Journal, session string) (rawjson.Value, error) {
	document, _, err := inventories(ctx, journal, session)
	return document, err
}

// ReadAgBOM returns a session's AgBOM as it stands, with secrets masked.
func ReadAgBOM(ctx context.Context, journal store.Journal, session string) (rawjson.Value, error) {
	document, err := readInventory(ctx, journal, session)
	if err == nil && !document.Exists() {
		err = fmt.Errorf("there is no AgBOM for the ACS session %s", cut(session))
	}
	return document, err
}

// CheckAgBOM returns an error unless a document is an AgBOM.
func CheckAgBOM(document rawjson.Value) error {
	if f := requests().document(document); f != nil {
		return errors.New("this is not an AgBOM: " + f.in(document))
	}
	return nil
}

func (s *step) takeInventory(ctx context.Context) (acs.Decision, error) {
	d := s.reviewNotice(ctx)
	if d.Disposition != acs.Allow && s.method == acs.AgBOMSnapshot {
		return s.opensSession(ctx, d)
	}
	for d.Disposition == acs.Allow {
		current, count, err := inventories(ctx, s.pipeline.Store, s.sessionID)
		if err != nil {
			return d, err
		}
		next, err := s.nextInventory(current)
		if err != nil {
			return d, err
		} else if s.checkInventory(next); len(s.objections) > 0 {
			return s.objected(), nil
		}
		kept, err := s.forKeeping(next)
		if err == nil {
			err = s.pipeline.Store.AppendLog(ctx, inventorySpace, s.sessionID, count+1, kept, time.Now().Add(sessionLife))
		}
		if !errors.Is(err, store.ErrConflict) {
			return d, err
		}
	}
	return d, nil
}

func (s *step) nextInventory(current rawjson.Value) (rawjson.Value, error) {
	diff := s.payload.Get("diff")
	switch {
	case s.method == acs.AgBOMSnapshot:
		return s.payload.Get("agbom"), nil
	case !diff.Exists():
		return s.payload.Get("full_snapshot"), nil
	case !current.Exists():
		s.object("agbom_invalid", "A diff needs an agbom/snapshot before it.")
		return current, nil
	}
	components, byID := current.Get("components"), map[string]rawjson.Value{}
	for component := range components.Elements() {
		byID[component.Get("id").Text()] = component
	}
	find := func(change rawjson.Value) rawjson.Value {
		found := byID[change.Get("id").Text()]
		if !found.Exists() && len(s.objections) == 0 {
			s.object("agbom_invalid", "The diff names %s, which is not in the AgBOM.", cut(change.Get("id").Text()))
		}
		return found
	}
	edits := []rawjson.Edit{rawjson.Remove(current.Get("agbom_hash"))}
	for change := range diff.Get("changed").Elements() {
		edits = append(edits, rawjson.Replace(find(change), change.Get("after").Raw()))
	}
	for removed := range diff.Get("removed").Elements() {
		edits = append(edits, rawjson.Remove(find(removed)))
	}
	for added := range diff.Get("added").Elements() {
		edits = append(edits, rawjson.Append(components, added.Raw()))
	}
	if len(s.objections) > 0 {
		return rawjson.Value{}, nil
	}
	return current.Edited(edits...)
}

func (s *step) checkInventory(document rawjson.Value) {
	if stated := document.Get("agbom_hash"); stated.Exists() {
		if hash, _ := acs.Hash(document, stated); !stated.Is(hash) {
			s.object("agbom_hash_mismatch", "The agbom_hash is not that of the document.")
		}
	}
	labelled, seen := slices.Contains(s.terms.Hello.Profiles, "acs-provenance"), map[string]bool{}
	for component := range document.Get("components").Elements() {
		id := component.Get("id").Text()
		if seen[id] {
			s.object("agbom_invalid", "Two components have the id %s.", cut(id))
			return
		} else if seen[id] = true; labelled && !component.Get("registration_provenance").Exists() {
			s.object("agbom_invalid", "Under acs-provenance the component %s needs its registration_provenance.", cut(id))
			return
		}
	}
}

// forKeeping masks a document's secrets, and gives it the hash of what is left.
func (s *step) forKeeping(document rawjson.Value) ([]byte, error) {
	masked, err := document.Edited(s.pipeline.Masker.JSON(document)...)
	if err != nil {
		return nil, err
	}
	hash, err := acs.Hash(masked, masked.Get("agbom_hash"))
	return masked.Apply(nil, rawjson.Set(masked, "agbom_hash", rawjson.AppendQuote(nil, hash))), err
}
