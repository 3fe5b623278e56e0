package policy

import (
	"maps"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
)

// A Set is the layers in force for one workspace. It never changes, and is safe for concurrent use.
type Set struct {
	// layers has the organisation's first, then the user's, then the project's.
	layers  []*Layer
	builtin *Layer
	digest  string
	// The organisation does not take $HOME's word, since the user sets it.
	homes, organisationHomes homeFolders
}

func newSet(builtin *Layer, homes homeFolders, layers ...*Layer) *Set {
	s := &Set{builtin: builtin, homes: homes}
	digests := []byte(builtin.Digest)
	for _, layer := range layers {
		if layer != nil {
			s.layers = append(s.layers, layer)
			digests = append(digests, " "+string(layer.Authority)+"="+layer.Digest...)
		}
	}
	if s.layers[0].Authority == call.Organisation {
		s.organisationHomes.claimed = homes.certain
		if account, err := user.Current(); err == nil {
			s.organisationHomes.certain = spellings(account.HomeDir)
		}
	}
	s.digest = digestOf(digests)
	return s
}

// Digest identifies the text of every layer and of the built-in rules.
func (s *Set) Digest() string { return s.digest }

// Production reports whether any layer enforces the production profile.
func (s *Set) Production() bool { return s.ProductionBy() != "" }

// ProductionBy returns the highest layer that enforces the production profile, if any does.
func (s *Set) ProductionBy() call.Authority {
	for _, layer := range s.layers {
		if layer.production && !layer.observe {
			return layer.Authority
		}
	}
	return ""
}

// RequireProvenance reports whether any layer refuses ACS clients that do not send provenance.
func (s *Set) RequireProvenance() bool {
	return slices.ContainsFunc(s.layers, func(l *Layer) bool { return l.requireProvenance && !l.observe })
}

// Approvers lists the second people of every layer. A name in a ruling means that layer's person.
func (s *Set) Approvers() (all []Approver) {
	for _, layer := range s.layers {
		all = append(all, layer.approvers...)
	}
	return all
}

// Keys lists the keys that are trusted to sign descriptors, cards and lock files, with absolute
// paths. Where the organisation requires signatures, only its own keys count.
func (s *Set) Keys() (all []TrustedKey) {
	for _, layer := range s.layers {
		for _, k := range layer.keys {
			if rest, ok := strings.CutPrefix(k.File, "~/"); ok && layer.Authority == call.User {
				k.File = filepath.Join(s.homes.certain[0], rest)
			} else if k.File != "" && !filepath.IsAbs(k.File) {
				k.File = filepath.Join(filepath.Dir(layer.Path), k.File)
			}
			all = append(all, k)
		}
		if s.ProductionBy() == call.Organisation {
			break
		}
	}
	return all
}

// Retention is how long the ledger keeps entries, or zero for ever. The organisation's word wins.
func (s *Set) Retention() time.Duration {
	for _, layer := range s.layers {
		if layer.retention > 0 {
			return layer.retention
		}
	}
	return 0
}

// StampValues returns the operator's values for a tool's stamp, by their names in `_toulmin` and
// `_tags`. A later entry wins over an earlier one. Where the organisation has a layer, only its
// values count, since its rules can match on them.
func (s *Set) StampValues(server, tool string) (values map[string]string) {
	for _, entry := range s.layers[0].stamps {
		if fitsName(entry.server, dashed(server)) && fitsName(entry.tool, dashed(tool)) {
			if values == nil {
				values = map[string]string{}
			}
			maps.Copy(values, entry.values)
		}
	}
	return values
}
