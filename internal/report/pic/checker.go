package pic

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/inspect"
	"github.com/toolgate/toolgate/internal/lock"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/report/pyjson"
	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/internal/suggest"
	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/rawjson"
)

// A Profile says how strict a report is.
type Profile string

// The profiles. The last two are the same.
const (
	Development Profile = "development"
	Production  Profile = "production"
	Adversarial Profile = "adversarial"
)

// ParseProfile refuses a name that it does not know, so that a typing error cannot relax a check.
func ParseProfile(name string) (Profile, error) {
	known, profile := []Profile{Development, Production, Adversarial}, Profile(strings.ToLower(name))
	if name == "" {
		return Development, nil
	} else if !slices.Contains(known, profile) {
		return "", fmt.Errorf("there is no profile %q: %s", name, suggest.Hint(string(profile), known))
	}
	return profile, nil
}

func (p Profile) strict() bool { return p != Development }

// A File is one input, with the name that errors give it.
type File struct {
	Name string
	rawjson.Value
}

// ReadFile reads one JSON object, or YAML if the file's name says so.
func ReadFile(name string) (File, error) {
	text, err := textfile.Read(name)
	if err != nil {
		return File{}, err
	}
	v, err := pyjson.ParseObject(name, text, rawjson.Parse)
	return File{name, v}, err
}

// Options say how a [Checker] judges.
type Options struct {
	Profile Profile
	// Record pins what is new, and spends approvals and nonces. Without it no state changes.
	Record bool
	// Server and Source say whose pins and review apply. Empty means whichever knows the input.
	Server, Source string
}

// A Checker makes reports against toolgate's own policy and state.
type Checker struct {
	Options
	pipeline *pipeline.Pipeline
	scene    call.Scene
	keys     []signature.Key
	review   *lock.Review
	// pinned names all that is pinned, and pins holds what has been read of it.
	pinned []catalog.Key
	pins   []*catalog.Version
}

// Open opens a pipeline that judges under the profile, or under the policy's if that is stricter.
func Open(ctx context.Context, state pipeline.Options, options Options) (*Checker, error) {
	state.Offline, state.Dry, state.Production = true, !options.Record, options.Profile.strict()
	p, err := pipeline.Open(state)
	if err != nil {
		return nil, err
	}
	c := &Checker{Options: options, pipeline: p}
	if err := c.load(ctx); err != nil {
		_ = p.Close() // the first error is the one that explains
		return nil, err
	}
	return c, nil
}

func (c *Checker) load(ctx context.Context) (err error) {
	if c.scene.Cwd, err = os.Getwd(); err != nil {
		return err
	}
	set, err := c.pipeline.PolicyFor(&c.scene)
	if err != nil {
		return err
	}
	if set.Production() && !c.Profile.strict() {
		c.Profile = Production
	}
	if c.keys, err = c.pipeline.Keys(set); err != nil {
		return err
	}
	if c.review, err = c.pipeline.ReviewFor(ctx, &c.scene, set); err != nil {
		return err
	}
	c.pinned, err = c.pipeline.Catalog.Keys(ctx)
	return err
}

// recall reads the pins that any server has under these names.
func (c *Checker) recall(ctx context.Context, kind call.ItemKind, names ...string) error {
	c.pins = nil
	for _, key := range c.pinned {
		if key.Kind != kind || !slices.Contains(names, key.Name) {
			continue
		}
		pin, err := c.pipeline.Catalog.Pinned(ctx, key)
		if err != nil {
			return err
		} else if pin != nil {
			c.pins = append(c.pins, pin)
		}
	}
	return nil
}

// Close syncs what was recorded.
func (c *Checker) Close() error { return c.pipeline.Close() }

// declaredSource keeps the pins of files in PIC's form apart from those of a live server.
const declaredSource = "report"

// checkPin compares a descriptor or a card in PIC's form with the one on record, and reports
// whether it has changed. If asked to record, it pins a clean one that is new.
func (c *Checker) checkPin(ctx context.Context, s *Summary, key catalog.Key, content rawjson.Value, code string) (bool, error) {
	pins := c.pipeline.Catalog
	offered := &catalog.Version{Key: key, Pin: catalog.Digest(content), Content: content, Seen: time.Now().UTC()}
	pinned, err := pins.Pinned(ctx, key)
	if err == nil && pinned == nil && c.Record && len(s.Blockers) == 0 {
		if pinned, err = pins.PinFirst(ctx, offered); pinned == offered {
			err = pins.Record(ctx, c.scene, "pinned by a report", offered)
		}
	}
	if err != nil || pinned == nil || pinned.Pin == offered.Pin {
		return false, err
	}
	clean := len(s.Blockers) == 0
	s.block(code, firstDifference(pinned.Content, content), "it is not what was pinned on %s; after a run with --record, `toolgate tools accept %s` takes the change",
		pinned.Seen.Format(time.DateOnly), key.FullName())
	if c.Record && clean {
		err = pins.Report(ctx, c.scene, &catalog.Offer{Version: *offered, State: call.Changed})
	}
	return true, err
}

// firstDifference points at the first value that is not the same in both.
func firstDifference(old, offered rawjson.Value) string {
	if old.Kind() != rawjson.Object || offered.Kind() != rawjson.Object {
		return ""
	}
	for _, side := range []rawjson.Value{offered, old} {
		for name, member := range side.Members() {
			if a, b := old.Get(name.Text()), offered.Get(name.Text()); !slices.Equal(a.AppendCanonical(nil), b.AppendCanonical(nil)) {
				return side.PointerTo(member) + firstDifference(a, b)
			}
		}
	}
	return ""
}

// lookAlike returns why a tool could pass for another that is pinned for its server, or "".
func (c *Checker) lookAlike(key catalog.Key) string {
	names := []string{key.Name}
	for _, e := range c.pinned {
		if e.Server == key.Server && e.Source == key.Source && e.Kind == call.Tool {
			if e.Name == key.Name {
				return ""
			}
			names = append(names, e.Name)
		}
	}
	return inspect.Collisions(names)[0].Detail
}
