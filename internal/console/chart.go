package console

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/ledger"
)

// A chart is stacked bars, in a box of 10 units a bar by 100.
type chart struct {
	Width, Peak int
	Step        string
	Bars        []bar
	// Ticks are evenly spread times, and TickStyle is how to write them.
	Ticks     []time.Time
	TickStyle string
}

type bar struct {
	X           int
	Link, Title string
	Segments    []segment
}

type segment struct {
	Verdict   call.Verdict
	Y, Height string
}

const mostBars, ticks, barWidth, day = 60, 4, 10, 24 * time.Hour

// stepFor returns the shortest round step that does not make too many bars.
func stepFor(span time.Duration) (step time.Duration, name string) {
	steps := []time.Duration{time.Second, 10 * time.Second, time.Minute, 5 * time.Minute, 30 * time.Minute, 3 * time.Hour, 12 * time.Hour, day, 7 * day}
	names := []string{"second", "10 seconds", "minute", "5 minutes", "half hour", "3 hours", "12 hours", "day", "week"}
	if i := slices.IndexFunc(steps, func(step time.Duration) bool { return span/step <= mostBars }); i >= 0 {
		return steps[i], names[i]
	}
	days := span/day/mostBars + 1
	return days * day, fmt.Sprintf("%d days", days)
}

func drawChart(ctx context.Context, book *ledger.Ledger, f ledger.Filter, q query) (c chart, err error) {
	if earliest := f.Until.AddDate(-100, 0, 0); f.Since.Before(earliest) { // a Duration holds little more
		f.Since = earliest
	}
	var step time.Duration
	step, c.Step = stepFor(f.Until.Sub(f.Since))
	// Whole steps between the ticks make them round times. A step that begins before the period
	// is counted whole, or left out.
	f.Since = f.Since.Truncate(step)
	bars := (f.Until.Sub(f.Since) + step - 1) / step
	if bars > ticks && bars%ticks == 1 { // that one bar would leave a gap at the present
		f.Since, bars = f.Since.Add(step), bars-1
	}
	tick := (bars + ticks - 1) / ticks * step
	buckets, err := book.Series(ctx, f, step)
	if err != nil {
		return c, err
	}
	for _, bucket := range buckets {
		c.Peak = max(c.Peak, bucket.Total())
	}
	for i, bucket := range buckets {
		if bucket.Total() > 0 {
			b := stack(bucket.Counts, c.Peak)
			b.X, b.Link = i*barWidth, q.With("since", bucket.Start.UTC().Format(time.RFC3339), "until", bucket.Start.Add(step).UTC().Format(time.RFC3339))
			c.Bars = append(c.Bars, b)
		}
	}
	c.Width, c.TickStyle = int(ticks*tick/step)*barWidth, "minute"
	for i := range time.Duration(ticks) {
		c.Ticks = append(c.Ticks, f.Since.Add(i*tick))
	}
	if tick >= day {
		c.TickStyle = "day"
	}
	return c, nil
}

// stack puts the strictest verdict at the bottom, and keeps one denial visible among a million calls.
func stack(counts ledger.Counts, peak int) (b bar) {
	const thinnest = 2.0
	top, parts := 100.0, []string{}
	for i, n := range slices.Backward(byVerdict(counts)) {
		if n > 0 {
			height := max(thinnest, (100-3*thinnest)*float64(n)/float64(peak))
			top -= height
			b.Segments = append(b.Segments, segment{call.Verdicts[i], fmt.Sprintf("%.1f", top), fmt.Sprintf("%.1f", height)})
			parts = append(parts, number(n)+" "+strings.ToLower(verdictWord(call.Verdicts[i])))
		}
	}
	b.Title = strings.Join(parts, ", ")
	return b
}
