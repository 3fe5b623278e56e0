package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/store"
)

// A roster names the items of one server that were pinned together. It is never rewritten, so
// that processes which pin at the same time lose none of each other's names.
type roster struct {
	Server string                     `json:"server"`
	Source string                     `json:"source,omitempty"`
	Names  map[call.ItemKind][]string `json:"names"`
}

func (c *Catalog) enrol(ctx context.Context, versions []*Version) error {
	r, id := &roster{Server: versions[0].Server, Source: versions[0].Source, Names: map[call.ItemKind][]string{}}, sha256.New()
	for _, v := range versions {
		r.Names[v.Kind] = append(r.Names[v.Kind], v.Name)
		fmt.Fprintf(id, "%q", v.id())
	}
	if err := c.rosters.Create(ctx, fmt.Sprintf("%x", id.Sum(nil)), r, time.Time{}); !errors.Is(err, store.ErrExists) {
		return err
	}
	return nil
}

// Keys returns what is pinned, in order, without reading any pin.
func (c *Catalog) Keys(ctx context.Context) (keys []Key, err error) {
	rosters, err := c.rosters.List(ctx)
	for _, r := range rosters {
		for kind, names := range r.Names {
			for _, name := range names {
				keys = append(keys, Key{Server: r.Server, Source: r.Source, Kind: kind, Name: name})
			}
		}
	}
	slices.SortFunc(keys, Key.compare)
	return slices.Compact(keys), err
}

func (k Key) compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Server, other.Server), cmp.Compare(k.Source, other.Source), cmp.Compare(k.Name, other.Name), cmp.Compare(k.Kind, other.Kind))
}
