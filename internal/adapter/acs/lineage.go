package acs

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// A label is one provenance id, with the Guardian's own judgement of it.
type label struct {
	ID     string `json:"id"`
	Origin string `json:"origin"`
	// Declared is a digest of what was said about the id, so that saying something else shows.
	Declared string `json:"declared"`
	Trusted  bool   `json:"trusted,omitzero"`
	Depth    int    `json:"depth,omitzero"`
}

// A lineage holds a session's labels, and which steps carried them.
type lineage struct {
	labels map[string]label
	byStep map[string][]string
}

func (l *lineage) add(step string, labels []label) {
	if len(labels) > 0 && l.labels == nil {
		l.labels, l.byStep = map[string]label{}, map[string][]string{}
	}
	for _, label := range labels {
		l.labels[label.ID], l.byStep[step] = label, append(l.byStep[step], label.ID)
	}
}

// A judging works out the labels of one step, which may cite each other in any order.
type judging struct {
	known    map[string]label
	declared map[string]rawjson.Value
	// reused holds the ids that the step declares in two ways.
	reused map[string]bool
	judged map[string]label
}

const maxLineageDepth = 1000

// judge gives a value the lowest trust in its lineage. An unknown parent, a cycle, a reused id and
// a model's value with no stated inputs are all untrusted.
func (j *judging) judge(id string, nesting int) label {
	if l, ok := j.judged[id]; ok {
		return l
	}
	p, ok := j.declared[id]
	if !ok || nesting > maxLineageDepth {
		return j.known[id]
	}
	j.judged[id] = label{} // what a cycle finds
	l, parents := label{ID: id, Origin: p.Get("origin").Text(), Declared: digestOfLabel(p)}, texts(p.Get("derived_from"))
	l.Trusted = l.Origin == "user_input" || l.Origin == "system" || l.Origin == "agent_generated" && len(parents) > 0
	for _, parent := range parents {
		from := j.judge(parent, nesting+1)
		l.Trusted, l.Depth = l.Trusted && from.Trusted, max(l.Depth, from.Depth+1)
	}
	if before, seen := j.known[id]; j.reused[id] || seen && (before.Declared != l.Declared || !before.Trusted) {
		l.Trusted = false
	}
	j.judged[id] = l
	return l
}

func digestOfLabel(p rawjson.Value) string {
	parents := slices.Sorted(slices.Values(texts(p.Get("derived_from"))))
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q%q%q", p.Get("origin").Text(), p.Get("source_id").Text(), parents)))
}

func (s *step) traceLineage(session *lineage) {
	provenances := acs.Provenances(s.method, s.payload)
	if len(provenances) == 0 {
		return
	}
	j := judging{session.labels, map[string]rawjson.Value{}, map[string]bool{}, map[string]label{}}
	var ids []string
	for _, p := range provenances {
		id := p.Get("provenance_id").Text()
		if first, ok := j.declared[id]; !ok {
			j.declared[id], ids = p, append(ids, id)
		} else if digestOfLabel(first) != digestOfLabel(p) {
			j.reused[id] = true
		}
	}
	for _, id := range ids {
		l := j.judge(id, 0)
		if s.record.Labels = append(s.record.Labels, l); !l.Trusted {
			s.untrusted = append(s.untrusted, id)
		}
	}
}

// origins returns the provenance of a tool call's arguments, as rules see it.
func (s *step) origins() map[string]call.Origin {
	if len(s.record.Labels) == 0 {
		return nil
	}
	trusted := map[string]bool{}
	for _, l := range s.record.Labels {
		trusted[l.ID] = l.Trusted
	}
	origins := map[string]call.Origin{}
	for name, argument := range s.payload.Get("arguments").Members() {
		if p := argument.Get("provenance"); p.Exists() {
			origins[name.Text()] = originOf(p, trusted[p.Get("provenance_id").Text()])
		}
	}
	return origins
}

func originOf(p rawjson.Value, trusted bool) call.Origin {
	return call.Origin{
		ID: p.Get("provenance_id").Text(), Origin: p.Get("origin").Text(), Source: p.Get("source_id").Text(),
		DerivedFrom: texts(p.Get("derived_from")), Trusted: trusted,
	}
}

// checkCompaction holds a summary to all that it replaces. The hook cannot be denied, so one with
// a wrong lineage is flagged and loses its trust.
func (s *step) checkCompaction(session *state) {
	provenance := s.payload.Get("summary", "provenance")
	cited, wanted := texts(provenance.Get("derived_from")), []string(nil)
	for _, step := range texts(s.payload.Get("entries_compacted")) {
		wanted = append(wanted, session.lineage.byStep[step]...)
	}
	if !provenance.Get("origin").Is("agent_generated") || !sameSet(cited, wanted) {
		s.record.Labels[0].Trusted = false
		s.note("lineage_mismatch", "The summary must be agent_generated, and derived from all that the compacted steps carried. It is now untrusted.")
	} else if !s.payload.Get("pre_compact_chain_hash").Is(session.head) && !s.payload.Get("pre_compact_chain_hash").Is(session.previous) {
		s.note("lineage_mismatch", "The pre_compact_chain_hash is not the chain's head from before the compaction.")
	}
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Compact(slices.Sorted(slices.Values(a))), slices.Compact(slices.Sorted(slices.Values(b))))
}

// A Summary is the standard's account of all the provenance in a session.
type Summary struct {
	Origins  []string          `json:"origins_seen"`
	Count    int               `json:"entry_count"`
	ByOrigin map[string]int    `json:"entry_count_by_origin"`
	Earliest map[string]string `json:"earliest_step_id_by_origin"`
	Depth    int               `json:"max_lineage_depth"`
}

func (s *Summary) add(step string, labels []label) {
	if s.ByOrigin == nil {
		s.ByOrigin, s.Earliest = map[string]int{}, map[string]string{}
	}
	for _, l := range labels {
		if s.ByOrigin[l.Origin]++; s.ByOrigin[l.Origin] == 1 {
			s.Origins, s.Earliest[l.Origin] = append(s.Origins, l.Origin), step
		}
		s.Count, s.Depth = s.Count+1, max(s.Depth, l.Depth)
	}
}
