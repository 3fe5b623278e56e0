package main

import (
	"fmt"
	"slices"
	"strings"
)

// A row is one comparison of toolgate with a baseline.
type row struct {
	name, unit string
	target     target
	// prepare returns the baseline, then toolgate, then any peers. What it starts through the
	// bench is stopped when the row is done.
	prepare func(*bench) []side
}

// A side is one thing that is timed. Each call of measure gives one figure in the row's unit.
type side struct {
	name    string
	measure func() float64
}

// A target bounds toolgate's figure, as a multiple of the baseline's.
type target struct {
	ratio   float64
	isFloor bool
}

func atMost(ratio float64) target  { return target{ratio, false} }
func atLeast(ratio float64) target { return target{ratio, true} }

func (t target) metBy(ratio float64) bool {
	return t.isFloor && ratio >= t.ratio || !t.isFloor && ratio <= t.ratio
}

func (t target) String() string {
	if t.isFloor {
		return fmt.Sprintf("at least %g x", t.ratio)
	}
	return fmt.Sprintf("at most %g x", t.ratio)
}

// A rowError ends a row, and the others go on. It travels as a panic, so that a row can be
// written as a plain list of steps.
type rowError struct{ error }

// check ends the row if err is not nil.
func check(err error) {
	if err != nil {
		panic(rowError{err})
	}
}

// must is [check] for a call that also returns a value.
func must[T any](value T, err error) T {
	check(err)
	return value
}

type figure struct {
	Name   string  `json:"name"`
	Median float64 `json:"median"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
}

type result struct {
	Row     string   `json:"row"`
	Unit    string   `json:"unit"`
	Figures []figure `json:"figures"`
	Ratio   float64  `json:"ratio"`
	Target  string   `json:"target"`
	Met     bool     `json:"met"`
	Error   string   `json:"error,omitempty"`
}

// time measures the sides in turns, so that a busy spell of the machine falls on all of them.
func (b *bench) time(r row, repeats int) (out result) {
	out = result{Row: r.name, Unit: r.unit, Target: r.target.String()}
	b.row = r.name
	defer b.cleanUp()
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case rowError:
			out.Error = cause.Error()
		default:
			panic(cause)
		}
	}()
	sides := r.prepare(b)
	samples := make([][]float64, len(sides))
	for range repeats {
		for i, s := range sides {
			check(b.ctx.Err())
			samples[i] = append(samples[i], s.measure())
		}
	}
	for i, s := range sides {
		out.Figures = append(out.Figures, figure{s.name, median(samples[i]), slices.Min(samples[i]), slices.Max(samples[i])})
	}
	out.Ratio = out.Figures[1].Median / out.Figures[0].Median
	out.Met = r.target.metBy(out.Ratio)
	return out
}

func median(samples []float64) float64 {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

func (r result) String() string {
	if r.Error != "" {
		return fmt.Sprintf("%-36s FAILED: %s", r.Row, r.Error)
	}
	verdict := "MISSED"
	if r.Met {
		verdict = "met"
	}
	var figures []string
	for _, f := range r.Figures {
		figures = append(figures, fmt.Sprintf("%s %s (%s to %s)", f.Name, rounded(f.Median), rounded(f.Low), rounded(f.High)))
	}
	return fmt.Sprintf("%-36s %6.2f x  %-15s %-6s  %s: %s", r.Row, r.Ratio, r.Target, verdict, r.Unit, strings.Join(figures, ", "))
}

func rounded(x float64) string {
	if x >= 100 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}
