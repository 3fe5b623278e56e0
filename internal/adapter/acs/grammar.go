package acs

import (
	"maps"
	"sync"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/rawjson"
)

// A grammar holds the shapes of requests. Tests hold it to the standard's JSON Schemas.
type grammar struct {
	envelope, document shape
	// payloads are by method. In labelled, every value must carry its provenance.
	payloads, labelled map[string]shape
}

// words are the shapes that many others are made of.
type words struct {
	text, texts, count, id, hash, uri, instant, version, method, anyObject shape
	origin, provenance, intent, digest, user, scope, sourceType, mode      shape
}

var requests = sync.OnceValue(func() *grammar {
	w := newWords()
	document, component := w.agbom()
	return &grammar{w.envelope(), document, w.payloads(document, component), w.labelled()}
})

func newWords() *words {
	w := &words{
		text: ofKind("a string", rawjson.String), count: wholeFrom(0), anyObject: object(nil),
		id: textThat("be a UUID", isUUID), hash: textThat("be 64 lower-case hex digits", isHash), uri: textThat("be a URI", isURI),
		instant: textThat("be an RFC 3339 time", isTime), version: textThat("be a version such as 0.1.0", isVersion),
		method:     textThat("start with one of the standard's prefixes, such as steps/", isMethod),
		origin:     oneOf("user_input", "system", "tool_output", "retrieved", "agent_generated", "a2a_inbound", "external"),
		scope:      oneOf("session", "user", "tenant", "global"),
		sourceType: oneOf("vector_db", "search_index", "knowledge_base", "web_search", "other"),
		mode:       oneOf("strict", "moderate", "permissive"),
	}
	w.texts = list(w.text)
	w.provenance = object(members{
		"provenance_id": w.text, "origin": w.origin, "derived_from": w.texts,
		"source_id": textThat("be a string that is not empty", func(text []byte) bool { return len(text) > 0 }),
	}, "provenance_id", "origin")
	w.intent = all(
		object(members{"raw": w.text, "parsed": list(object(w.named("tool", "operation", "resource"))), "parser_provenance": w.provenance, "scope_mode": w.mode}),
		such("have parser_provenance beside parsed", func(v rawjson.Value) bool {
			return !v.Get("parsed").Exists() || v.Get("parser_provenance").Exists()
		}))
	w.digest = object(members{"algorithm": oneOf("sha-256", "sha-512"), "value": w.text}, "algorithm", "value")
	w.user = object(w.named("user_id", "authentication_method").and(members{"roles": w.texts}))
	return w
}

// named returns members that are strings.
func (w *words) named(names ...string) members { return each(w.text, names...) }

func each(s shape, names ...string) members {
	m := members{}
	for _, name := range names {
		m[name] = s
	}
	return m
}

func (m members) and(more members) members {
	maps.Copy(m, more)
	return m
}

func (w *words) envelope() shape {
	metadata := object(w.named("agent_id", "agent_name", "turn_id", "parent_turn_id", "platform", "platform_version").and(members{
		"session_id": w.id, "session_state": object(w.named("chain_hash")), "user_context": w.user,
		"environment": oneOf("development", "staging", "production"),
	}), "agent_id", "session_id")
	params := object(members{
		"acs_version": w.version, "request_id": w.id, "timestamp": w.instant, "nonce": characters(16, 64), "tenant_id": w.text,
		"metadata": metadata, "payload": w.anyObject,
	}, "acs_version", "request_id", "timestamp", "metadata", "payload")
	return all(table(oneOf("jsonrpc", "id", "method", "params"), anything), object(members{"method": w.method, "params": params}, "params"))
}

func (w *words) hello() shape {
	return object(members{
		"acs_versions_supported": some(w.version), "methods_implemented": list(w.method),
		"transports_supported": some(oneOf("http", "https", "stdio")), "max_payload_size_bytes": wholeFrom(1),
		"provenance_producer": oneOf("deterministic", "none"),
		"wrapped_protocols":   list(object(members{"protocol": oneOf("MCP", "A2A"), "version": w.text}, "protocol", "version")),
		"profiles_supported":  list(oneOf("acs-core", "acs-trace", "acs-inspect", "acs-inspect-dynamic", "acs-provenance", "acs-crypto", "acs-audit")),
	}, "acs_versions_supported", "methods_implemented", "transports_supported", "provenance_producer")
}

// carried is a value with its provenance.
func (w *words) carried(more members, required ...string) shape {
	return object(members{"provenance": w.provenance}.and(more), required...)
}

func (w *words) payloads(document, component shape) map[string]shape {
	tool := object(w.named("name", "version", "provider"), "name")
	message := members{"content": some(w.carried(members{"type": oneOf("text", "image", "audio", "file")}, "type", "value"))}
	memory := object(members{"name": w.text, "scope": w.scope})
	summary := w.carried(w.named("value"), "value", "provenance")
	shapes := map[string]shape{
		acs.Hello: w.hello(),
		acs.Ping:  object(members{"echo": characters(0, 256)}),
		acs.AgentTrigger: object(members{
			"trigger_type": oneOf("user_message", "scheduled", "external_event", "a2a_inbound", "system"), "trigger_source": w.anyObject, "intent": w.intent,
		}, "trigger_type"),
		acs.UserMessage:   object(message, "content"),
		acs.AgentResponse: object(w.named("reasoning").and(message), "content"),
		acs.KnowledgeRetrieval: object(members{
			"query": w.carried(w.named("value"), "value"), "source": object(w.named("name", "version").and(members{"type": w.sourceType})),
			"results": list(w.carried(members{"source_id": w.text, "score": ofKind("a number", rawjson.Number)}, "value")),
		}, "query", "results"),
		acs.MemoryContextRetrieval: object(members{
			"query": w.carried(w.named("value")), "memory_store": memory,
			"results": list(w.carried(members{"memory_id": w.text, "stored_at": w.instant}, "value")),
		}, "results"),
		acs.MemoryStore: object(members{
			"memory_id": w.text, "memory_store": memory, "operation": oneOf("create", "update", "delete"),
			"content": w.carried(nil, "value"), "metadata": w.anyObject,
		}, "content"),
		acs.ToolCallRequest: object(w.named("operation", "capability", "raw_command").and(members{
			"tool": tool, "arguments": table(anything, w.carried(nil, "value")), "intent": object(w.named("description", "goal")),
		}), "tool", "arguments"),
		acs.ToolCallResult: object(members{
			"tool": tool, "operation": w.text, "request_id_ref": w.id, "exit_status": oneOf("success", "failure", "timeout", "blocked"),
			"outputs": list(w.carried(nil, "value")), "duration_ms": w.count,
		}, "tool", "exit_status", "outputs"),
		acs.PreCompact: object(members{
			"entries_to_compact": some(w.text), "triggered_by": oneOf("size_threshold", "manual", "agent_initiated", "framework_initiated"),
			"estimated_input_tokens": w.count, "target_summary_tokens": w.count,
			"pre_compact_provenance_summary": object(members{
				"origins_seen": all(list(w.origin), such("not repeat itself", distinct)), "entry_count": w.count, "max_lineage_depth": w.count,
				"entry_count_by_origin": table(anything, w.count), "earliest_step_id_by_origin": table(anything, w.text),
			}),
		}, "entries_to_compact", "triggered_by"),
		acs.PostCompact: object(members{
			"summary": summary, "entries_compacted": some(w.text), "pre_compact_chain_hash": w.hash, "post_compact_chain_hash": w.hash,
			"lineage_depth_after": w.count,
		}, "summary", "entries_compacted", "pre_compact_chain_hash", "post_compact_chain_hash"),
		acs.AgBOMSnapshot: object(members{"agbom": document, "trigger": oneOf("session_start", "renegotiation", "policy_request")}, "agbom"),
		acs.AgBOMChanged:  w.agbomChange(document, component),
	}
	return members(shapes).and(w.lifecycle(summary)).and(w.skills())
}

func distinct(v rawjson.Value) bool {
	seen := map[string]bool{}
	for element := range v.Elements() {
		seen[element.Text()] = true
	}
	return len(seen) == v.Len()
}

func (w *words) lifecycle(summary shape) members {
	failure := oneOf(acs.Timeout, acs.Unreachable, acs.MalformedResponse, acs.GuardianError, acs.ClientError, acs.SignatureInvalid, acs.HandshakeFailure, "other")
	return members{
		acs.SessionStart: object(members{"user_identity": w.user, "policy_mode": w.mode, "intent": w.intent, "platform_context": w.anyObject}),
		acs.SessionEnd: object(members{
			"reason": oneOf("completed", "cancelled", "error", "timeout", "abandoned"), "final_chain_hash": w.text,
			"summary": object(members{"outcome": w.text, "step_count": w.count, "errors": w.texts, "decision_failures": table(failure, w.count)}),
		}, "reason"),
		acs.TurnStart: object(w.named("turn_id", "parent_turn_id").and(members{
			"triggered_by":    oneOf("user_message", "auto_continuation", "agent_loop", "subagent_return", "scheduled", "external_event"),
			"expected_inputs": w.texts,
		}), "turn_id", "triggered_by"),
		acs.TurnEnd: object(members{
			"turn_id": w.text, "outcome": oneOf("completed", "deferred", "error", "interrupted", "denied_at_start"),
			"step_count": w.count, "tool_call_count": w.count, "summary": summary,
		}, "turn_id", "outcome"),
		acs.SubagentStart: object(members{
			"subagent_session_id": w.id, "parent_session_id": w.id, "parent_step_id": w.text, "subagent_intent": w.intent,
			"intent_derivation":   oneOf("inherit_full", "inherit_subset", "derived_from_parent", "fresh"),
			"subagent_descriptor": object(w.named("agent_id", "agent_name", "model_id")),
		}, "subagent_session_id", "parent_session_id", "parent_step_id", "intent_derivation"),
		acs.SubagentStop: object(members{
			"subagent_session_id": w.id, "outcome": oneOf("completed", "failed", "cancelled", "timeout", "denied_at_spawn"),
			"final_chain_hash": w.hash, "summary": w.carried(nil, "value", "provenance"), "subagent_step_count": w.count,
		}, "subagent_session_id", "outcome"),
	}
}

func (w *words) composition() members {
	return each(w.texts, "tools", "mcp_servers", "a2a_peers", "models", "composed_skills")
}

func (w *words) skills() members {
	return members{
		acs.SkillRegister: object(members{
			"skill_id": w.text, "skill": object(w.named("name", "version", "provider")), "declared_capabilities": w.texts,
			"definition":  object(members{"ref": w.uri, "digest": w.digest, "body": w.text}, "digest"),
			"composition": object(w.composition()), "registration_provenance": w.provenance,
		}, "skill_id", "definition", "declared_capabilities"),
		acs.SkillLoad: object(w.named("skill_id", "registration_ref", "parent_step_id").and(members{
			"digest": w.digest, "load_trigger": oneOf("user", "agent_decision", "skill_composition", "system"),
			"load_path": some(object(w.named("skill_id", "step_id"), "skill_id")), "digest_verified": ofKind("true or false", rawjson.Bool),
			"declared_capabilities": w.texts,
		}), "skill_id", "load_trigger", "load_path", "digest"),
		acs.SkillUnload: object(w.named("skill_id", "replaced_by").and(members{
			"reason": oneOf("session_end", "explicit_unload", "replaced", "error"),
		}), "skill_id", "reason"),
	}
}

func (w *words) agbom() (document, component shape) {
	needs := map[string][]string{
		"model": {"name", "version", "provider", "endpoint"}, "mcp_server": {"name", "version", "endpoint"}, "a2a_peer": {"endpoint"},
		"tool": {"name", "version", "provider"}, "knowledge_source": {"name"}, "memory_store": {"name"}, "agent_capability": {"name"}, "skill": {"name"},
	}
	component = all(object(w.named("id", "name", "version", "provider").and(members{
		"type":     oneOf("model", "mcp_server", "a2a_peer", "tool", "knowledge_source", "memory_store", "agent_capability", "skill"),
		"endpoint": w.uri, "registration_provenance": w.provenance,
		"model_fields":            object(members{"context_window": w.count, "args": w.anyObject}, "context_window"),
		"mcp_server_fields":       object(members{"tools": w.texts}, "tools"),
		"a2a_peer_fields":         object(members{"protocol_version": w.text, "agent_card_ref": w.uri}, "protocol_version"),
		"tool_fields":             object(w.named("capability"), "capability"),
		"knowledge_source_fields": object(members{"source_type": w.sourceType, "schema_ref": w.uri}, "source_type"),
		"memory_store_fields":     object(members{"scope": w.scope, "store_type": w.text, "path": w.uri, "window_size": w.count}, "scope", "store_type"),
		"agent_capability_fields": object(w.named("description").and(each(w.texts, "tools", "mcp_servers", "a2a_peers")), "description"),
		"skill_fields": object(w.composition().and(members{
			"description": w.text, "declared_capabilities": w.texts, "definition": object(members{"ref": w.uri, "digest": w.digest}, "ref", "digest"),
		}), "description", "definition"),
	}), "id", "type"), func(v rawjson.Value) *flaw {
		kind := v.Get("type").Text()
		return lacks(v, append([]string{kind + "_fields"}, needs[kind]...)...)
	})
	return object(members{
		"agbom_version": w.version, "agent": object(w.named("agent_id", "name", "version", "vendor", "description"), "agent_id"),
		"components": list(component), "generated_at": w.instant, "agbom_hash": w.hash,
	}, "agbom_version", "agent", "components"), component
}

func (w *words) agbomChange(document, component shape) shape {
	diff := all(object(members{
		"added": list(component), "removed": list(object(w.named("id", "type"), "id", "type")),
		"changed": list(object(w.named("id", "type").and(each(component, "before", "after")), "id", "type", "before", "after")),
	}), such("have added, removed or changed", func(v rawjson.Value) bool {
		return v.Get("added").Exists() || v.Get("removed").Exists() || v.Get("changed").Exists()
	}))
	return all(object(members{
		"diff": diff, "full_snapshot": document, "trigger_step_id": w.text,
		"reason": oneOf("component_added", "component_removed", "component_upgraded", "configuration_changed", "discovery", "user_action", "policy_action"),
	}), such("have either diff or full_snapshot", func(v rawjson.Value) bool { return v.Get("diff").Exists() != v.Get("full_snapshot").Exists() }))
}

func (w *words) labelled() map[string]shape {
	label := object(nil, "value", "provenance")
	content, results := object(members{"content": list(label)}), members{"results": list(label)}
	return map[string]shape{
		acs.UserMessage: content, acs.AgentResponse: content, acs.MemoryContextRetrieval: object(results),
		acs.KnowledgeRetrieval: object(members{"query": label}.and(results)),
		acs.MemoryStore:        object(members{"content": label}),
		acs.ToolCallRequest:    object(members{"arguments": table(anything, label)}),
		acs.ToolCallResult:     object(members{"outputs": list(label)}),
	}
}

// checkPayload returns what is wrong with the payload of a method that the standard defines.
func checkPayload(method string, payload rawjson.Value, labelled bool) *flaw {
	if inner, _ := acs.UnwrapMCP(method); inner != "" {
		return checkWrapped(inner, payload)
	}
	if f := requests().payloads[method](payload); f != nil || !labelled {
		return f
	} else if strict := requests().labelled[method]; strict != nil {
		return strict(payload)
	}
	return nil
}

func defined(method string) bool {
	inner, _ := acs.UnwrapMCP(method)
	return inner != "" || requests().payloads[method] != nil
}
