package ledger

import (
	"errors"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/store/index"
)

// A Filter selects entries. Each field that is set must match exactly.
type Filter struct {
	// Type is an entry's type. Empty means all but outcomes, which come with their decisions.
	Type                                              string
	Ref                                               string
	Tool, Server, Session, Caller, Harness, Workspace string
	Decision                                          call.Verdict
	// Rule had a say on the call or its result, enforced or observed.
	Rule   string
	Status call.Status
	// Attribution, Qualifier and Uncertainty are those of the result's stamp.
	Attribution, Qualifier, Uncertainty string
	// Since is included and Until is not.
	Since, Until time.Time

	// After is the id of the previous page's last entry.
	After string
	// Limit is the most entries to return. Zero means all.
	Limit int
}

// ParseTime reads a moment as people give one: an age such as 90d or 15m, a local date with or
// without a time of day, or RFC 3339.
func ParseTime(text string, now time.Time) (time.Time, error) {
	if days, inDays := strings.CutSuffix(text, "d"); inDays {
		if n, err := strconv.ParseUint(days, 10, 16); err == nil {
			return now.Add(-time.Duration(n) * 24 * time.Hour), nil
		}
	} else if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	} else if text == "now" {
		return now, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errors.New("give an age such as 15m or 90d, a date such as 2026-03-01, or a time such as 2026-03-01T09:30:00Z")
}

// A condition is a term that an entry, or else its outcome, must have.
type condition struct {
	term      index.Term
	onOutcome bool
	// strays holds the links of the stray outcomes that have the term, once it has been needed.
	strays map[uint64]bool
}

// conditions leaves out the type, since counts do without it.
func (f *Filter) conditions() (conditions []*condition) {
	add := func(onOutcome bool, pairs ...string) {
		for pair := range slices.Chunk(pairs, 2) {
			if pair[1] != "" {
				conditions = append(conditions, &condition{term: index.NewTerm(pair[0], shortName(pair[1])), onOutcome: onOutcome})
			}
		}
	}
	add(false, "ref", f.Ref, "session", f.Session, "tool", f.Tool, "server", f.Server, "decision", string(f.Decision),
		"caller", f.Caller, "harness", f.Harness, "workspace", f.Workspace)
	add(true, fieldRule, f.Rule, fieldStatus, string(f.Status),
		"attribution", f.Attribution, "qualifier", f.Qualifier, "uncertainty", f.Uncertainty)
	return conditions
}

func (f *Filter) typeCondition() *condition {
	if f.Type == "" {
		return &condition{term: index.NewTerm(fieldIs, isListed)}
	}
	return &condition{term: index.NewTerm("type", f.Type)}
}

// confirms settles what the index cannot: whether an outcome came later, or has been erased.
func (f *Filter) confirms(e *Entry) bool {
	onStamp := f.Attribution != "" || f.Qualifier != "" || f.Uncertainty != ""
	return (f.Status == "" || e.Status == f.Status) && (!onStamp || e.Outcome != nil && !e.Outcome.Erased)
}

// A period is a half-open range of microseconds.
type period struct{ since, until int64 }

func (f *Filter) period() period {
	p := period{math.MinInt64, math.MaxInt64}
	if !f.Since.IsZero() {
		p.since = f.Since.UnixMicro()
	}
	if !f.Until.IsZero() {
		p.until = f.Until.UnixMicro()
	}
	return p
}

func (p period) touches(b *index.Block) bool { return b.MaxTime >= p.since && b.MinTime < p.until }

// bounds returns the block's rows that lie in the period and have not been pruned.
func (v *view) bounds(b *index.Block, p period) (low, high int) {
	low = max(b.RowAt(p.since), int(v.bases[b.Stream])+1-int(b.First))
	return low, max(low, b.RowAt(p.until))
}

func between(rows []index.Row, low, high int) []index.Row {
	at := func(row int) int { return sort.Search(len(rows), func(i int) bool { return int(rows[i]) >= row }) }
	return rows[at(low):at(high)]
}

// matching returns the rows that meet all of at least one condition.
func (v *view) matching(b *index.Block, conditions []*condition) []index.Row {
	rows := v.meeting(b, conditions[0])
	for _, c := range conditions[1:] {
		if len(rows) > 0 {
			rows = intersect(rows, v.meeting(b, c))
		}
	}
	return rows
}

func (v *view) meeting(b *index.Block, c *condition) []index.Row {
	rows := b.Rows(c.term)
	if !c.onOutcome || b.Count(index.NewTerm(fieldIs, isOpen)) == 0 || len(v.strays(c)) == 0 {
		return rows
	}
	open, first := b.Rows(index.NewTerm(fieldIs, isOpen)), idLink(b.Stream, b.First)
	rows = slices.Clone(rows)
	for i, link := range b.Links(open) {
		if c.strays[link] || c.strays[(first+uint64(open[i]))|linkedByHash] {
			rows = append(rows, open[i])
		}
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

func (v *view) strays(c *condition) map[uint64]bool {
	if c.strays == nil {
		c.strays = map[uint64]bool{}
		for _, b := range v.blocks {
			for _, link := range b.Links(b.Rows(strayTerm(c.term))) {
				c.strays[link] = true
			}
		}
	}
	return c.strays
}

func intersect(a, b []index.Row) (both []index.Row) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			both, a, b = append(both, a[0]), a[1:], b[1:]
		}
	}
	return both
}
