package console

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/api"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/signin"
)

type activityView struct {
	Query query
	api.Page

	// Live says that the page ends at the present.
	Live   bool
	Ranges []choice
	Tiles  []tile
	Chart  chart
	Stats  *ledger.Stats
	// Fields are the filters that have a box, and Others those that only a link sets.
	Fields, Others []string
	// Unused says that no call has ever been recorded.
	Unused bool
}

type choice struct {
	Value, Label string
	Chosen       bool
}

type tile struct {
	Verdict call.Verdict
	Count   int
	Chosen  bool
}

const usualRange, mostRules = "24h", 6

func (c *console) activity(_ http.ResponseWriter, r *http.Request) (*page, error) {
	ctx, book := r.Context(), c.service.Ledger
	view := activityView{Query: query{"/", r.URL.Query()}, Fields: []string{"server", "tool", "caller", "rule"}}
	asked := maps.Clone(view.Query.values)
	asked.Set("since", cmp.Or(asked.Get("since"), usualRange))
	filter, err := api.ReadFilter(asked)
	if err != nil {
		return nil, err
	}
	filter.Type, view.Live = ledger.TypeDecision, filter.Until.IsZero() && filter.After == ""
	counted := filter
	if counted.Until = cmp.Or(filter.Until, time.Now()); !counted.Until.After(counted.Since) {
		return nil, &signin.Refusal{Status: http.StatusBadRequest, Reason: "the period ends before it begins"}
	}
	if view.Page, err = c.service.Page(ctx, filter); err != nil {
		return nil, err
	}
	if view.Chart, err = drawChart(ctx, book, counted, view.Query); err != nil {
		return nil, err
	}
	counted.Decision = "" // the tiles choose it, so each shows its own count
	if view.Stats, err = book.Stats(ctx, counted); err != nil {
		return nil, err
	}
	if len(view.Entries) == 0 {
		first, err := book.List(ctx, ledger.Filter{Type: ledger.TypeDecision, Limit: 1})
		view.Unused = err == nil && len(first) == 0
	}
	view.addControls(asked.Get("since"), filter.Decision)
	return &page{template: "activity", Title: "Activity", Section: "activity", View: view}, nil
}

func (v *activityView) addControls(since string, decision call.Verdict) {
	for _, r := range [][2]string{{"1h", "Hour"}, {"24h", "Day"}, {"7d", "Week"}, {"30d", "Month"}} {
		v.Ranges = append(v.Ranges, choice{r[0], r[1], r[0] == since})
	}
	for i, n := range byVerdict(v.Stats.Decisions) {
		v.Tiles = append(v.Tiles, tile{call.Verdicts[i], n, call.Verdicts[i] == decision})
	}
	v.Stats.Rules = v.Stats.Rules[:min(len(v.Stats.Rules), mostRules)]
	isPreset := slices.ContainsFunc(v.Ranges, func(c choice) bool { return c.Chosen })
	for _, name := range slices.Sorted(maps.Keys(v.Query.values)) {
		if v.Query.Get(name) != "" && name != "after" && !slices.Contains(v.Fields, name) && (name != "since" || !isPreset) {
			v.Others = append(v.Others, name)
		}
	}
}

// byVerdict returns counts in the order of [call.Verdicts].
func byVerdict(c ledger.Counts) []int { return []int{c.Allow, c.Modify, c.Ask, c.Deny} }
