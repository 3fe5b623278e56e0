// Package agbom renders an agent's bill of materials, as the Agent Control Standard defines it,
// in CycloneDX 1.6.
package agbom

import (
	"cmp"
	"encoding/hex"
	"slices"

	"github.com/toolgate/toolgate/rawjson"
)

// A BOM is a CycloneDX document. The types are written out because a CycloneDX library would add
// its start-up time to every hook.
type BOM struct {
	Format   string `json:"bomFormat"`
	Spec     string `json:"specVersion"`
	Version  int    `json:"version"`
	Metadata struct {
		Timestamp  string     `json:"timestamp,omitempty"`
		Component  component  `json:"component"`
		Properties []property `json:"properties,omitzero"`
	} `json:"metadata"`
	Components   []component   `json:"components,omitzero"`
	Services     []service     `json:"services,omitzero"`
	Dependencies []dependency  `json:"dependencies,omitzero"`
	Compositions []composition `json:"compositions,omitzero"`
}

type named struct {
	Ref         string     `json:"bom-ref,omitempty"`
	Name        string     `json:"name"`
	Version     string     `json:"version,omitempty"`
	Description string     `json:"description,omitempty"`
	Properties  []property `json:"properties"`
}

type component struct {
	Type string `json:"type"`
	named
	Publisher string `json:"publisher,omitempty"`
	Hashes    []hash `json:"hashes,omitzero"`
}

type service struct {
	named
	Provider struct {
		Name string `json:"name"`
	} `json:"provider,omitzero"`
	Endpoints []string `json:"endpoints,omitzero"`
}

type property struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type hash struct {
	Algorithm string `json:"alg"`
	Content   string `json:"content"`
}

type dependency struct {
	Ref       string   `json:"ref"`
	DependsOn []string `json:"dependsOn"`
}

type composition struct {
	Ref          string   `json:"bom-ref,omitempty"`
	Aggregate    string   `json:"aggregate"`
	Assemblies   []string `json:"assemblies,omitzero"`
	Dependencies []string `json:"dependencies,omitzero"`
}

// CycloneDX renders a document that has passed the standard's checks.
func CycloneDX(document rawjson.Value) *BOM {
	bom := &BOM{Format: "CycloneDX", Spec: "1.6", Version: 1}
	agent := document.Get("agent")
	id := agent.Get("agent_id").Text()
	bom.Metadata.Timestamp = document.Get("generated_at").Text()
	bom.Metadata.Component = component{Type: "application", Publisher: agent.Get("vendor").Text(), named: named{
		Name: cmp.Or(agent.Get("name").Text(), id), Version: agent.Get("version").Text(), Description: agent.Get("description").Text(),
		Properties: []property{{"acs:agent_id", id}},
	}}
	if sum := document.Get("agbom_hash").Text(); sum != "" {
		bom.Metadata.Properties = []property{{"acs:agbom_hash", sum}}
	}
	referable := map[string]bool{}
	for item := range document.Get("components").Elements() {
		referable[item.Get("id").Text()] = !item.Get("type").Is("agent_capability")
	}
	for item := range document.Get("components").Elements() {
		bom.add(item, referable)
	}
	return bom
}

func (bom *BOM) add(item rawjson.Value, referable map[string]bool) {
	id, kind := item.Get("id").Text(), item.Get("type").Text()
	fields := item.Get(kind + "_fields")
	made := compositionOf(fields, referable)
	identity := named{id, cmp.Or(item.Get("name").Text(), id), item.Get("version").Text(), fields.Get("description").Text(), properties(item, fields)}
	piece := component{Type: "application", named: identity, Publisher: item.Get("provider").Text()}
	switch kind {
	case "agent_capability":
		made.Ref = id
		bom.Compositions = append(bom.Compositions, made)
		return
	case "mcp_server", "a2a_peer", "knowledge_source":
		s := service{named: identity}
		if s.Provider.Name = piece.Publisher; item.Get("endpoint").Exists() {
			s.Endpoints = []string{item.Get("endpoint").Text()}
		}
		bom.Services, piece.Type = append(bom.Services, s), ""
	case "model":
		piece.Type = "machine-learning-model"
	case "memory_store":
		piece.Type = "data"
	case "skill":
		piece.Hashes, made.Dependencies = hashes(fields.Get("definition", "digest")), []string{id}
		bom.Compositions = append(bom.Compositions, made)
	}
	if piece.Type != "" {
		bom.Components = append(bom.Components, piece)
	}
	if len(made.Assemblies) > 0 {
		bom.Dependencies = append(bom.Dependencies, dependency{id, made.Assemblies})
	}
}

// compositionOf leaves out a part that the document lacks, since a reference may not dangle.
func compositionOf(fields rawjson.Value, referable map[string]bool) composition {
	c := composition{Aggregate: "complete"}
	for _, list := range []string{"tools", "mcp_servers", "a2a_peers", "models", "composed_skills"} {
		for id := range fields.Get(list).Elements() {
			if referable[id.Text()] {
				c.Assemblies = append(c.Assemblies, id.Text())
			} else {
				c.Aggregate = "incomplete"
			}
		}
	}
	slices.Sort(c.Assemblies)
	c.Assemblies = slices.Compact(c.Assemblies)
	return c
}

// hashes returns nothing for a digest that is not in hex, which CycloneDX cannot hold.
func hashes(digest rawjson.Value) []hash {
	algorithm, size := "SHA-256", 32
	if digest.Get("algorithm").Is("sha-512") {
		algorithm, size = "SHA-512", 64
	}
	if sum, err := hex.DecodeString(digest.Get("value").Text()); err == nil && len(sum) == size {
		return []hash{{algorithm, hex.EncodeToString(sum)}}
	}
	return nil
}

// properties keep whatever CycloneDX has no member for.
func properties(item, fields rawjson.Value) []property {
	all := []property{{"acs:type", item.Get("type").Text()}}
	add := func(name string, value rawjson.Value) {
		if value.Exists() {
			all = append(all, property{"acs:" + name, cmp.Or(value.Text(), string(value.AppendCanonical(nil)))})
		}
	}
	add("endpoint", item.Get("endpoint"))
	add("provenance:origin", item.Get("registration_provenance", "origin"))
	add("provenance:source_id", item.Get("registration_provenance", "source_id"))
	for name, value := range fields.Members() {
		add(name.Text(), value)
	}
	return all
}
