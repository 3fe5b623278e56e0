package trace

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/internal/version"
)

// An ocsfEvent is an event of OCSF 1.9.0, with the members that the standard's mapping names.
type ocsfEvent struct {
	Time         int64        `json:"time"`
	Class        int          `json:"class_uid"`
	ClassName    string       `json:"class_name"`
	Category     int          `json:"category_uid"`
	Activity     int          `json:"activity_id"`
	ActivityName string       `json:"activity_name,omitempty"`
	Type         int          `json:"type_uid"`
	Severity     int          `json:"severity_id"`
	Message      string       `json:"message,omitempty"`
	Metadata     ocsfMetadata `json:"metadata"`
	evidence
	Enrichments []enrichment `json:"enrichments,omitzero"`

	ActionID       int             `json:"action_id,omitzero"`
	Action         string          `json:"action,omitempty"`
	DispositionID  int             `json:"disposition_id,omitzero"`
	Disposition    string          `json:"disposition,omitempty"`
	IsAlert        *bool           `json:"is_alert,omitzero"`
	Finding        finding         `json:"finding_info,omitzero"`
	Evidences      []evidence      `json:"evidences,omitzero"`
	Authorizations []authorization `json:"authorizations,omitzero"`

	Unmapped struct {
		ACS map[string]any `json:"acs"`
	} `json:"unmapped"`
}

type ocsfMetadata struct {
	Version     string   `json:"version"`
	Correlation string   `json:"correlation_uid"`
	Profiles    []string `json:"profiles,omitzero"`
	Product     struct {
		Name    string `json:"name"`
		Vendor  string `json:"vendor_name"`
		Version string `json:"version"`
	} `json:"product"`
}

type identified struct {
	UID     string `json:"uid,omitempty"`
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
}

type evidence struct {
	Agent identified `json:"ai_agent"`
	Actor struct {
		Session identified `json:"session"`
		User    identified `json:"user,omitzero"`
	} `json:"actor"`
	API struct {
		Operation string `json:"operation"`
	} `json:"api"`
}

type enrichment struct {
	Name  string   `json:"name"`
	Value string   `json:"value"`
	Data  []string `json:"data"`
}

type finding struct {
	UID   string `json:"uid"`
	Title string `json:"title"`
}

type authorization struct {
	Decision string     `json:"decision"`
	Policy   identified `json:"policy"`
}

// encodeOCSF writes two lines for each event: the step, and its decision.
func encodeOCSF(events []*event) (lines []byte) {
	for _, e := range events {
		for _, o := range [...]*ocsfEvent{e.stepEvent(), e.decisionEvent()} {
			o.ClassName, o.Category, o.Type = className(o.Class), o.Class/1000, o.Class*100+o.Activity
			if o.Activity == other {
				o.ActivityName = e.method
			}
			line, _ := json.Marshal(o, json.Deterministic(true)) // fails only on broken Unicode, which masking repairs
			lines = append(append(lines, line...), '\n')
		}
	}
	return lines
}

func className(class int) string {
	return map[int]string{
		moduleActivity: "Module Activity", processActivity: "Process Activity", detectionFinding: "Detection Finding", authentication: "Authentication",
		inventory: "Device Inventory Info", lifecycle: "Application Lifecycle", datastoreActivity: "Datastore Activity",
	}[class]
}

func (e *event) ocsfBase(details attributes) *ocsfEvent {
	o := &ocsfEvent{Time: e.ended.UnixMilli(), Severity: 1}
	o.Metadata.Version, o.Metadata.Correlation = "1.9.0", e.session+":"+e.requestID
	o.Metadata.Product.Name, o.Metadata.Product.Vendor, o.Metadata.Product.Version = "toolgate", "toolgate", version.String()
	o.Agent.UID, o.Actor.Session.UID, o.Actor.User.Name = e.agent, e.session, valueOf[string](e.step, "toolgate.caller")
	o.API.Operation = cmp.Or(valueOf[string](e.step, "gen_ai.tool.name"), e.method)
	o.Unmapped.ACS = map[string]any{"session_id": e.session, "request_id": e.requestID, "method": e.method}
	for _, a := range details {
		o.Unmapped.ACS[strings.ReplaceAll(strings.TrimPrefix(a.name, "acs."), ".", "_")] = a.value
	}
	for _, name := range [...]string{"origin", "source_id"} {
		if values := valueOf[[]string](e.step, "acs.provenance."+name); values != nil {
			o.Enrichments = append(o.Enrichments, enrichment{"acs_provenance_" + name, strings.Join(values, ","), values})
		}
	}
	return o
}

func (e *event) stepEvent() *ocsfEvent {
	o := e.ocsfBase(e.step)
	o.Class, o.Activity = e.mapping().class, e.mapping().activity
	return o
}

func (e *event) decisionEvent() *ocsfEvent {
	o := e.ocsfBase(append(e.verdict[:len(e.verdict):len(e.verdict)], e.failure...))
	o.Class, o.Activity, o.Message = detectionFinding, 1, valueOf[string](e.verdict, "acs.reasoning")
	word := string(e.disposition)
	o.Severity, o.ActionID, o.Action, o.DispositionID, o.Disposition = 3, other, word, other, word
	switch e.disposition {
	case acs.Allow:
		o.Class, o.Activity = lifecycle, other
		o.Severity, o.ActionID, o.Action, o.DispositionID, o.Disposition = 1, 1, "Allowed", 1, "Allowed"
	case acs.Deny:
		o.Severity, o.ActionID, o.Action, o.DispositionID, o.Disposition = 4, 2, "Denied", 2, "Blocked"
	case acs.Modify:
		o.Severity, o.ActionID, o.Action = 2, 4, "Modified"
	}
	if o.Class == detectionFinding {
		o.Finding, o.Evidences = finding{o.Metadata.Correlation, word + ": " + o.API.Operation}, []evidence{o.evidence}
	}
	o.IsAlert, o.Metadata.Profiles = new(o.Severity >= 3), []string{"security_control"}
	var references []acs.PolicyReference
	ids, versions := valueOf[[]string](e.verdict, "acs.policy.ids"), valueOf[[]string](e.verdict, "acs.policy.versions")
	for i, rule := range valueOf[[]string](e.verdict, "acs.policy.rule_ids") {
		references = append(references, acs.PolicyReference{PolicyID: ids[i], PolicyVersion: versions[i], RuleID: rule})
		o.Authorizations = append(o.Authorizations, authorization{word, identified{UID: ids[i], Version: versions[i]}})
	}
	details, metadata := o.Unmapped.ACS, map[string]any{}
	for _, name := range [...]string{"evaluator", "evaluator_version", "model_id", "confidence"} {
		if value, ok := details[name]; ok {
			metadata[name] = value
		}
		delete(details, name)
	}
	for _, name := range [...]string{"policy_ids", "policy_versions", "policy_rule_ids"} {
		delete(details, name)
	}
	if details["metadata"] = metadata; references != nil {
		details["policy_references"] = references
	}
	return o
}
