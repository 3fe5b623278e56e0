package trace

import (
	"slices"
	"strings"
	"sync"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/rawjson"
)

// A mapping is how one method is traced.
type mapping struct {
	span            string
	class, activity int
	// sources lists attributes as NAME=POINTER, less the name's "acs.". A pointer that starts with
	// # counts an array, and one with * gives a member of each element.
	sources string
}

const (
	moduleActivity    = 1005
	processActivity   = 1007
	detectionFinding  = 2004
	authentication    = 3002
	inventory         = 5001
	lifecycle         = 6002
	datastoreActivity = 6005
	other             = 99
)

var mappings = sync.OnceValue(func() map[string]mapping {
	const subagent, turn = "subagent.session_id=/subagent_session_id ", "turn.id=/turn_id "
	const tool, skill = "operation=/operation tool.provider=/tool/provider tool.version=/tool/version ", "skill.id=/skill_id "
	return map[string]mapping{
		acs.SessionStart:           {"acs.session", authentication, 1, "user.id=/user_identity/user_id policy_mode=/policy_mode"},
		acs.SessionEnd:             {"acs.session.end", authentication, 2, "session.reason=/reason"},
		acs.AgentTrigger:           {"acs.agent.trigger", lifecycle, other, "trigger.type=/trigger_type"},
		acs.UserMessage:            {"acs.message.user", lifecycle, other, "content.types=/content*type"},
		acs.AgentResponse:          {"acs.message.agent", lifecycle, other, "content.types=/content*type"},
		acs.TurnStart:              {"acs.turn", lifecycle, other, turn + "turn.triggered_by=/triggered_by turn.parent_id=/parent_turn_id"},
		acs.TurnEnd:                {"acs.turn.end", lifecycle, other, turn + "turn.outcome=/outcome turn.step_count=/step_count"},
		acs.ToolCallRequest:        {"gen_ai.tool.call", processActivity, other, tool + "capability=/capability"},
		acs.ToolCallResult:         {"gen_ai.tool.result", processActivity, other, tool + "exit_status=/exit_status request_id_ref=/request_id_ref duration_ms=/duration_ms"},
		acs.KnowledgeRetrieval:     {"acs.knowledge.retrieval", datastoreActivity, other, "results.count=#/results source.type=/source/type"},
		acs.MemoryStore:            {"acs.memory.store", datastoreActivity, other, "memory_store.name=/memory_store/name operation=/operation"},
		acs.MemoryContextRetrieval: {"acs.memory.retrieval", datastoreActivity, other, "results.count=#/results memory_store.name=/memory_store/name"},
		acs.PreCompact: {"acs.compact", datastoreActivity, other,
			"compact.entry_count=#/entries_to_compact compact.triggered_by=/triggered_by compact.estimated_input_tokens=/estimated_input_tokens"},
		acs.PostCompact: {"acs.compact.complete", datastoreActivity, other, "compact.entry_count=#/entries_compacted compact.lineage_depth_after=/lineage_depth_after"},
		acs.SubagentStart: {"acs.subagent", authentication, 1,
			subagent + "subagent.parent_session_id=/parent_session_id subagent.intent_derivation=/intent_derivation"},
		acs.SubagentStop: {"acs.subagent.end", authentication, 2, subagent + "subagent.outcome=/outcome subagent.final_chain_hash=/final_chain_hash"},
		acs.SkillRegister: {"acs.skill.register", inventory, 2,
			skill + "skill.digest.algorithm=/definition/digest/algorithm skill.digest.value=/definition/digest/value skill.declared_capabilities=/declared_capabilities"},
		acs.SkillLoad: {"acs.skill.load", moduleActivity, 1,
			skill + "skill.digest.algorithm=/digest/algorithm skill.digest.value=/digest/value skill.load_trigger=/load_trigger " +
				"skill.load_path=/load_path*skill_id skill.digest_verified=/digest_verified skill.registration_ref=/registration_ref"},
		acs.SkillUnload:   {"acs.skill.unload", moduleActivity, 2, skill + "skill.reason=/reason skill.replaced_by=/replaced_by"},
		acs.AgBOMSnapshot: {"acs.agbom", inventory, 2, "agbom.component_count=#/agbom/components"},
		acs.AgBOMChanged:  {"acs.agbom", inventory, 2, "agbom.change_reason=/reason"},
	}
})

// describe takes a step's attributes from its payload. The standard names no span for wrapped
// MCP, so a wrapped tool call is traced as a direct one.
func (e *event) describe(payload rawjson.Value) {
	if inner, _ := acs.UnwrapMCP(e.method); inner != "" {
		e.step.text("mcp.method.name", inner)
		if inner == "tools/call" && payload.Get("method").Exists() {
			e.method = acs.ToolCallRequest
			e.step.json("gen_ai.tool.name", payload.Get("params", "name"))
		}
		return
	}
	switch e.method {
	case acs.ToolCallRequest, acs.ToolCallResult:
		e.step.json("gen_ai.tool.name", payload.Get("tool", "name"))
	case acs.AgBOMSnapshot, acs.AgBOMChanged:
		e.step.text("acs.agbom.format", "canonical")
	}
	for source := range strings.FieldsSeq(e.mapping().sources) {
		name, pointer, _ := strings.Cut(source, "=")
		if array, ok := strings.CutPrefix(pointer, "#"); ok {
			e.step.count("acs."+name, payload.At(array).Len())
		} else if array, member, ok := strings.Cut(pointer, "*"); ok {
			e.step.list("acs."+name, column(slices.Collect(payload.At(array).Elements()), member))
		} else {
			e.step.json("acs."+name, payload.At(pointer))
		}
	}
	provenances := acs.Provenances(e.method, payload)
	e.step.list("acs.provenance.origin", column(provenances, "origin"))
	if sources := column(provenances, "source_id"); strings.Join(sources, "") != "" {
		e.step.list("acs.provenance.source_id", sources)
	}
}

func (e *event) mapping() mapping {
	if m, ok := mappings()[e.method]; ok {
		return m
	}
	return mapping{span: "acs.mcp", class: lifecycle, activity: other}
}
