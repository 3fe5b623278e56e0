package acs

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/rawjson"
)

// An approvedSkill outlives the session that registered it.
type approvedSkill struct {
	Digest       string   `json:"digest"`
	Capabilities []string `json:"capabilities"`
	Composed     []string `json:"composed"`
}

func (s *step) skills() store.Table[approvedSkill] {
	return store.Table[approvedSkill]{Records: s.pipeline.Store, Space: "acs-skill"}
}

func (s *step) skillKey(id string) string { return s.client.Caller + "\x00" + s.agentID + "\x00" + id }

func digestText(digest rawjson.Value) string {
	return digest.Get("algorithm").Text() + ":" + digest.Get("value").Text()
}

// registerSkill pins a skill as a tool is pinned: a changed one waits for `toolgate tools accept`.
func (s *step) registerSkill(ctx context.Context) (acs.Decision, error) {
	id := s.payload.Get("skill_id").Text()
	skill := &approvedSkill{
		Digest: digestText(s.payload.Get("definition", "digest")), Capabilities: texts(s.payload.Get("declared_capabilities")),
		Composed: texts(s.payload.Get("composition", "composed_skills")),
	}
	if err := s.checkDeclared(ctx, skill); err != nil {
		return acs.Decision{}, err
	}
	content, err := s.payload.Edited(rawjson.Remove(s.payload.Get("registration_provenance"))) // it differs in every session
	if err != nil {
		return acs.Decision{}, err
	}
	d := s.admit(ctx, &call.Listing{
		Scene: s.scene, Server: "skills", Source: s.pinSource(),
		Items: []call.Item{{Kind: call.Skill, Name: id, Content: content, Objections: s.objections}},
	})
	if d.Disposition == acs.Allow {
		return d, s.skills().Put(ctx, s.skillKey(id), skill, time.Time{})
	}
	approved, err := s.skills().Get(ctx, s.skillKey(id))
	if approved != nil && approved.Digest == skill.Digest { // a denied skill never loads
		err = errors.Join(err, s.skills().Delete(ctx, s.skillKey(id)))
	}
	return d, err
}

// checkDeclared compares a skill's capabilities with those of its tools in the session's AgBOM.
func (s *step) checkDeclared(ctx context.Context, skill *approvedSkill) error {
	tools := texts(s.payload.Get("composition", "tools"))
	if len(tools) == 0 {
		return nil
	}
	document, err := readInventory(ctx, s.pipeline.Store, s.sessionID)
	for component := range document.Get("components").Elements() {
		capability := component.Get("tool_fields", "capability")
		if capability.Exists() && slices.ContainsFunc(tools, component.Get("id").Is) && !slices.ContainsFunc(skill.Capabilities, capability.Is) {
			s.object("skill_capability_undeclared", "The skill uses a tool that can %s, and does not declare it.", cut(capability.Text()))
		}
	}
	return err
}

func (s *step) loadSkill(ctx context.Context) (acs.Decision, error) {
	id := s.payload.Get("skill_id").Text()
	skill, err := s.skills().Get(ctx, s.skillKey(id))
	switch {
	case err != nil:
		return acs.Decision{}, err
	case skill == nil || skill.Digest != digestText(s.payload.Get("digest")):
		s.object("skill_unverifiable", "No skill with this id and digest has been registered and approved.")
	case slices.ContainsFunc(texts(s.payload.Get("declared_capabilities")), func(c string) bool { return !slices.Contains(skill.Capabilities, c) }):
		s.object("skill_capability_undeclared", "The skill now claims more than it registered.")
	}
	var chain []string
	for link := range s.payload.Get("load_path").Elements() {
		chain = append(chain, link.Get("skill_id").Text())
	}
	if chain[len(chain)-1] != id {
		chain = append(chain, id)
	}
	for i := 1; i < len(chain) && len(s.objections) == 0; i++ {
		loader, err := s.skills().Get(ctx, s.skillKey(chain[i-1]))
		if err != nil {
			return acs.Decision{}, err
		} else if loader == nil || !slices.Contains(loader.Composed, chain[i]) {
			s.object("skill_composition_undeclared", "The load path %s leaves what its skills declared.", cut(strings.Join(chain[:i+1], " > ")))
		}
	}
	if len(s.objections) > 0 {
		return s.objected(), nil
	}
	return s.reviewNotice(ctx), nil
}
