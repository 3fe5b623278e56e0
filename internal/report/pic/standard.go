package pic

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/adapter/a2a"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/lock"
	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/rawjson"
)

// A ListReport is the answer for a list of tools.
type ListReport struct {
	SchemaVersion string              `json:"schema_version"`
	Accepted      bool                `json:"accepted"`
	Executed      bool                `json:"executed"`
	Reports       []*DescriptorReport `json:"reports"`
}

// Outcome implements [Report].
func (l *ListReport) Outcome() Outcome {
	if l.Accepted {
		return Accepted
	}
	return Blocked
}

// Descriptor judges one descriptor, or each one in the result of tools/list.
func (c *Checker) Descriptor(ctx context.Context, f File) (Report, error) {
	reports, err := c.descriptors(ctx, f)
	if err != nil {
		return nil, err
	}
	if !toolList(f.Value).Exists() {
		return reports[0], nil
	}
	accepted := !slices.ContainsFunc(reports, func(r *DescriptorReport) bool { return !r.Accepted })
	return &ListReport{SchemaVersion: "pic.mcp_tool_list_report.v1", Accepted: accepted, Reports: reports}, nil
}

// toolList returns the tools of a tools/list result, bare or in its response. It is absent for a descriptor.
func toolList(document rawjson.Value) rawjson.Value {
	if isStandardTool(document) || hasAny(document, declaredFields) {
		return rawjson.Value{}
	}
	return cmp.Or(document.Get("tools"), document.Get("result", "tools"))
}

// descriptorsIn returns a file's descriptors, and whether they are all standard.
func descriptorsIn(f File) (tools []rawjson.Value, standard bool, err error) {
	list := toolList(f.Value)
	if !list.Exists() {
		return []rawjson.Value{f.Value}, isStandardTool(f.Value), nil
	} else if list.Kind() != rawjson.Array {
		return nil, false, fmt.Errorf("%s: tools must be a list", f.Name)
	}
	tools = slices.Collect(list.Elements())
	standard = !hasAny(list.Index(0), declaredFields)
	for i, tool := range tools {
		if tool.Kind() != rawjson.Object || standard && !isStandardTool(tool) {
			return nil, false, fmt.Errorf("%s: tools[%d] must be an MCP tool, with a name and an inputSchema", f.Name, i)
		}
	}
	return tools, standard, nil
}

func (c *Checker) descriptors(ctx context.Context, f File) (reports []*DescriptorReport, err error) {
	tools, standard, err := descriptorsIn(f)
	if err != nil {
		return nil, err
	}
	if standard {
		return c.admitTools(ctx, f, tools)
	}
	for _, tool := range tools {
		r := c.declaredDescriptor(tool)
		if slices.ContainsFunc(reports, func(other *DescriptorReport) bool { return other.CanonicalName == r.CanonicalName }) {
			r.block(collision, "/tool_name", "an earlier tool in the list has this name")
		}
		if err := c.lookUp(ctx, r); err != nil {
			return nil, err
		}
		r.Accepted = r.Outcome() == Accepted
		reports = append(reports, r)
	}
	return reports, nil
}

// lookUp holds a descriptor in PIC's form against what toolgate has on record for its server.
func (c *Checker) lookUp(ctx context.Context, r *DescriptorReport) error {
	if r.CanonicalName == "" {
		return nil
	}
	key := catalog.Key{Server: r.Server, Source: declaredSource, Kind: call.Tool, Name: r.Tool}
	if why := c.lookAlike(key); why != "" {
		r.block(collision, "/tool_name", "%s", why)
	}
	changed, err := c.checkPin(ctx, &r.Summary, key, r.descriptor, rugPull)
	r.Changed = r.Changed || changed
	return err
}

// admit puts standard items through the pipeline, as the listing of the server that they belong to.
func (c *Checker) admit(ctx context.Context, server string, items []call.Item) (*call.Listing, []call.Admission) {
	listing := &call.Listing{Scene: c.scene, Items: items}
	listing.Server, listing.Source = c.owner(cmp.Or(c.Server, server), items)
	if len(items) == 1 && items[0].Kind == call.Tool { // a longer list is the server's whole offer
		if why := c.lookAlike(keyOf(listing, &items[0])); why != "" {
			items[0].Objections = []call.Ruling{{Rule: catalog.LookAlikeRule, Verdict: call.Deny, Authority: call.Integrity, Reason: why}}
		}
	}
	admissions := c.pipeline.Admit(ctx, listing)
	for i := range admissions {
		if admissions[i].State == call.Pinned && !c.Record && !slices.Contains(c.pinned, keyOf(listing, &items[i])) {
			admissions[i].State = "new" // clean, and not on record
		}
	}
	return listing, admissions
}

func keyOf(listing *call.Listing, item *call.Item) catalog.Key {
	return catalog.Key{Server: listing.Server, Source: listing.Source, Kind: item.Kind, Name: item.Name}
}

// known lists the text that is on record for each item: the reviewed ones, then the recalled pins.
func (c *Checker) known() (versions []*catalog.Version) {
	if c.review != nil && c.review.File != nil {
		for _, server := range c.review.Servers {
			for _, contract := range server.Tools {
				key := catalog.Key{Server: server.Name, Source: server.Source, Kind: contract.ItemKind(), Name: contract.Name}
				versions = append(versions, &catalog.Version{Key: key, Pin: contract.Pin, Content: contract.Descriptor})
			}
		}
	}
	return append(versions, c.pins...)
}

// unnamed stands for a server that neither the input nor the record names.
const unnamed = "unnamed"

// owner finds the server that offers the items, since a standard descriptor does not say: of
// those on record, the one that has most of them, preferably unchanged.
func (c *Checker) owner(named string, items []call.Item) (server, source string) {
	pins := map[string]string{}
	for _, item := range items {
		pins[string(item.Kind)+item.Name] = catalog.Digest(item.Content)
	}
	server, source = cmp.Or(named, unnamed), c.Source
	best, scores := 0, map[[2]string]int{}
	if named == "" {
		best = len(items) / 2
	}
	eligible := func(k catalog.Key) bool {
		return k.Source != declaredSource && (named == "" || k.Server == named) && (c.Source == "" || k.Source == c.Source)
	}
	if at := slices.IndexFunc(c.pinned, eligible); at >= 0 && named != "" { // it may have none of the items yet
		source = c.pinned[at].Source
	}
	for _, v := range c.known() {
		if !eligible(v.Key) {
			continue
		}
		id := [2]string{v.Server, v.Source}
		switch pin, listed := pins[string(v.Kind)+v.Name]; {
		case pin == v.Pin:
			scores[id] += 2
		case listed || named != "" && scores[id] == 0:
			scores[id]++
		}
		if scores[id] > best {
			best, server, source = scores[id], v.Server, v.Source
		}
	}
	return server, source
}

func (c *Checker) admitTools(ctx context.Context, f File, tools []rawjson.Value) (reports []*DescriptorReport, err error) {
	items, names := make([]call.Item, len(tools)), make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Get("name").Text()
		items[i] = call.Item{Kind: call.Tool, Name: names[i], Content: tool}
	}
	if err := c.recall(ctx, call.Tool, names...); err != nil {
		return nil, err
	}
	listing, admissions := c.admit(ctx, f.Get("server").Text(), items)
	review := c.review.Server(listing.Server, listing.Source)
	for i, a := range admissions {
		r := c.newDescriptorReport(tools[i], listing.Server, items[i].Name)
		r.source, r.Pin, r.State, r.Capabilities = listing.Source, a.Pin, a.State, a.Capabilities
		r.Version, r.Trust, r.Egress = text(f.Value, "version"), "unreviewed", "none"
		if slices.Contains(a.Capabilities, call.NetworkEgress) {
			r.Egress = "unrestricted"
		}
		r.showReview(review)
		r.Class, r.Signature = classOf(r.Capabilities), signature.VerifyDescriptor(tools[i], c.keys)
		r.Changed = c.explainAdmission(&r.Summary, keyOf(listing, &items[i]), tools[i], &a)
		r.Accepted = r.Outcome() == Accepted
		reports = append(reports, r)
	}
	return reports, nil
}

// showReview puts the reviewer's word in place of what was inferred.
func (r *DescriptorReport) showReview(server *lock.Server) {
	contract := server.Contract(call.Tool, r.Tool)
	if server != nil {
		r.Trust = server.Trust
	}
	if contract == nil {
		return
	}
	r.Contract, r.Version, r.Scopes, r.Capabilities, r.Egress = contract, contract.Version, contract.AuthScope, contract.Capabilities, "none"
	if slices.Contains(contract.Egress, "*") {
		r.Egress = "unrestricted"
	} else if len(contract.Egress) > 0 {
		r.Egress = "allowlist"
	}
}

const destructive = "destructive"

func classOf(capabilities []call.Capability) string {
	switch {
	case slices.Contains(capabilities, call.FilesystemDelete) || slices.Contains(capabilities, call.ResourceDelete):
		return destructive
	case slices.ContainsFunc(capabilities, call.Capability.ChangesState):
		return "write"
	}
	return "read_only"
}

// explainAdmission turns the pipeline's answer into findings, and reports whether the item has changed.
func (c *Checker) explainAdmission(s *Summary, key catalog.Key, content rawjson.Value, a *call.Admission) (changed bool) {
	thing, changedCode := "descriptor", rugPull
	if key.Kind == call.Card {
		thing, changedCode = "agent_card", cardChanged
	}
	known := c.known()
	at := slices.IndexFunc(known, func(v *catalog.Version) bool { return v.Key == key })
	if changed = at >= 0 && known[at].Pin != a.Pin; changed {
		s.block(changedCode, firstDifference(known[at].Content, content),
			"it is not what is on record as %s (see `toolgate tools diff`); if it is another server's, name that with --server", key.FullName())
	}
	for _, ruling := range a.Rulings {
		r := explain(&ruling, thing+"_denied_by_policy", a.Findings)
		switch ruling.Rule {
		case "integrity.changed-descriptor":
			if r.Kind = changedCode; changed {
				continue
			}
		case catalog.LookAlikeRule, "integrity.duplicate-name":
			r.Kind, r.Pointer = collision, "/name"
			r.cite(a.Findings, call.Collision)
		case signature.Rule:
			r.Kind = thing + "_signature_invalid"
		case "review.signature-required":
			r.Kind = thing + "_signature_required"
		case "review.required":
			r.Kind = thing + "_review_required"
			if !content.Get("_meta", signature.MetaKey).Exists() && !content.Get("signatures").Exists() && !c.review.Server(key.Server, key.Source).IsSigned() {
				s.block(thing+"_signature_required", "", "a trusted key must sign it, or toolgate.lock")
			}
		case "review.blocked-server", "review.unauthenticated-server":
			r.Kind = "server_trust_not_accepted"
		}
		s.add(r)
	}
	return changed
}

// explain turns a ruling into a finding, with PIC's code where it has one.
func explain(ruling *call.Ruling, otherwise string, findings []call.Finding) Residual {
	r := Residual{Kind: otherwise, Rule: ruling.Rule, Blocking: !ruling.Observed, Detail: strings.TrimSpace(ruling.Reason + " " + ruling.Advice)}
	if a := ruling.Action; a != nil && a.Resource != "" {
		r.Detail += fmt.Sprintf(" [%s %s]", a.Capability, a.Resource)
	}
	switch ruling.Rule {
	case "builtin.poisoned-descriptor":
		r.Kind = injectionRisk
		r.cite(findings, call.Injection, call.HiddenText)
	case "builtin.invalid-arguments":
		r.Kind = schemaBroken
		r.cite(findings, call.BadSchema)
	case "builtin.secret-sent":
		r.Kind = "secret_in_arguments"
		r.cite(findings, call.Secret)
	case a2a.RuleReplay:
		r.Kind = nonceReused
	case a2a.RuleReusedID:
		r.Kind = keyConflict
	case a2a.RuleScope:
		r.Kind = scopeExceeded
	}
	return r
}

func (r *Residual) cite(findings []call.Finding, kinds ...call.FindingKind) {
	if i := slices.IndexFunc(findings, func(f call.Finding) bool { return slices.Contains(kinds, f.Kind) }); i >= 0 {
		r.Pointer = cmp.Or(findings[i].Pointer, r.Pointer)
		r.Detail += " (" + cmp.Or(findings[i].Detail, findings[i].Name) + ")"
	}
}

// decide puts a call through the pipeline. Its arguments lie at the pointer in the request.
func (c *Checker) decide(ctx context.Context, s *Summary, made *call.Call, pointer string) *call.Decision {
	made.Scene = c.scene
	d := c.pipeline.Decide(ctx, made)
	for _, ruling := range d.Rulings {
		if ruling.Verdict.Runs() || ruling.Verdict == call.Ask && d.Verdict != call.Ask {
			continue
		}
		r := explain(&ruling, "call_denied_by_policy", d.Findings)
		if a := ruling.Action; r.Pointer == "" && a != nil && a.From != "" {
			r.Pointer = made.Arguments.PointerTo(cmp.Or(made.Arguments.Get(a.From), made.Arguments.At(a.From), made.Arguments))
		}
		r.Pointer = pointer + r.Pointer
		if ruling.Verdict == call.Ask {
			r.Kind = approvalRequired
			if !c.Record {
				r.Detail += " Run again with --record to put it in the approval queue."
			}
		}
		s.add(r)
	}
	return d
}
