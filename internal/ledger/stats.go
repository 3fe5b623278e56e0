package ledger

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/store/index"
	"github.com/toolgate/toolgate/rawjson"
)

// Counts holds a number for each verdict.
type Counts struct {
	Allow  int `json:"allow"`
	Modify int `json:"modify"`
	Ask    int `json:"ask"`
	Deny   int `json:"deny"`
}

// Total returns the sum.
func (c Counts) Total() int { return c.Allow + c.Modify + c.Ask + c.Deny }

// Stopped returns the number that did not go on by themselves.
func (c Counts) Stopped() int { return c.Ask + c.Deny }

func (c *Counts) add(verdict call.Verdict, n int) {
	switch verdict {
	case call.Allow:
		c.Allow += n
	case call.Modify:
		c.Modify += n
	case call.Ask:
		c.Ask += n
	case call.Deny:
		c.Deny += n
	}
}

// Stats counts calls.
type Stats struct {
	Decisions Counts `json:"decisions"`
	// Observed counts the verdicts that observe mode or a pause held back.
	Observed Counts `json:"observed"`
	// Rules has the busiest rule first.
	Rules []*RuleStats `json:"rules"`
}

// RuleStats counts the calls and results that a rule had a say on, by their verdict.
type RuleStats struct {
	Rule     string `json:"rule"`
	Enforced Counts `json:"enforced"`
	Observed Counts `json:"observed"`
}

// Stats counts the calls that match a filter. It reads only the index.
func (l *Ledger) Stats(ctx context.Context, f Filter) (stats *Stats, err error) {
	err = l.withView(ctx, func(v *view) error {
		stats = &Stats{Rules: []*RuleStats{}}
		rules, conditions := map[string]*RuleStats{}, f.conditions()
		v.tally(f.period(), conditions, func(kind string, verdict call.Verdict, quotedRule string, n int) {
			if quotedRule != "" && rules[quotedRule] == nil {
				name, _ := rawjson.Parse([]byte(quotedRule))
				rules[quotedRule] = &RuleStats{Rule: name.Text()}
				stats.Rules = append(stats.Rules, rules[quotedRule])
			}
			switch kind {
			case labelDecision:
				stats.Decisions.add(verdict, n)
			case labelObserved:
				stats.Observed.add(verdict, n)
			case labelRule:
				rules[quotedRule].Enforced.add(verdict, n)
			case labelObservedRule:
				rules[quotedRule].Observed.add(verdict, n)
			}
		})
		slices.SortFunc(stats.Rules, func(a, b *RuleStats) int {
			return cmp.Or(b.Enforced.Total()+b.Observed.Total()-a.Enforced.Total()-a.Observed.Total(), strings.Compare(a.Rule, b.Rule))
		})
		return nil
	})
	return stats, err
}

func (v *view) tally(p period, conditions []*condition, add func(kind string, verdict call.Verdict, quotedRule string, n int)) {
	for _, b := range v.blocks {
		if !p.touches(b) {
			continue
		}
		low, high := v.bounds(b, p)
		for _, label := range b.Labels() {
			n, parts := v.count(b, label, low, high, conditions), strings.SplitN(label, " ", 3)
			if n > 0 && len(parts) == 3 {
				add(parts[0], call.Verdict(parts[1]), parts[2], n)
			}
		}
	}
}

func (v *view) count(b *index.Block, label string, low, high int, conditions []*condition) int {
	term := index.LabelTerm(label)
	if len(conditions) == 0 && high-low == b.Len() {
		return b.Count(term)
	}
	question := []byte(label)
	for _, c := range conditions {
		question = binary.AppendUvarint(append(question, 0), uint64(c.term))
		if c.onOutcome { // an outcome that arrives in another block changes this one's count
			question = binary.AppendUvarint(question, uint64(len(v.strays(c))))
		}
	}
	return b.Remember(string(question), low, high, func() int {
		rows := between(b.Rows(term), low, high)
		for _, c := range conditions {
			if len(rows) > 0 {
				rows = intersect(rows, between(v.meeting(b, c), low, high))
			}
		}
		return len(rows)
	})
}

// A Bucket counts the decisions of one step of time.
type Bucket struct {
	Counts
	Start time.Time `json:"start"`
}

// Series counts the calls that match a filter in each step from its Since to its Until.
func (l *Ledger) Series(ctx context.Context, f Filter, step time.Duration) (buckets []Bucket, err error) {
	if f.Since.IsZero() || f.Until.IsZero() || step <= 0 || f.Until.Sub(f.Since)/step > 10_000 {
		return nil, errors.New("a series needs a start, an end, and a step that makes at most 10,000 parts of them")
	}
	err = l.withView(ctx, func(v *view) error {
		conditions := f.conditions()
		buckets = nil
		for start := f.Since; start.Before(f.Until); start = start.Add(step) {
			bucket, p := Bucket{Start: start}, period{start.UnixMicro(), min(start.Add(step).UnixMicro(), f.Until.UnixMicro())}
			for _, b := range v.blocks {
				if !p.touches(b) {
					continue
				}
				low, high := v.bounds(b, p)
				for _, verdict := range call.Verdicts {
					bucket.add(verdict, v.count(b, labelDecision+" "+string(verdict)+" ", low, high, conditions))
				}
			}
			buckets = append(buckets, bucket)
		}
		return nil
	})
	return buckets, err
}
