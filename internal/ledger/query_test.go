package ledger_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/ledger"
)

// A modelCall is what the test remembers of a call, to answer queries the slow way.
type modelCall struct {
	id, tool, rule, qualifier string
	at                        time.Time
	verdict                   call.Verdict
	status                    call.Status
	call                      *call.Call
}

func (m *modelCall) matches(f ledger.Filter) bool {
	is := func(want, got string) bool { return want == "" || want == got }
	return is(f.Tool, m.tool) && is(f.Rule, m.rule) && is(f.Qualifier, m.qualifier) && is(f.Session, m.call.Session) &&
		is(string(f.Decision), string(m.verdict)) && is(string(f.Status), string(m.status)) &&
		!m.at.Before(f.Since) && (f.Until.IsZero() || m.at.Before(f.Until))
}

type model struct {
	*rig
	random         *rand.Rand
	writers        []*ledger.Ledger
	calls, running []*modelCall
}

func oneOf[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func (m *model) decide() {
	c := &modelCall{tool: oneOf(m.random, "read", "read", "write"), rule: oneOf(m.random, "", "a", "b c"), verdict: oneOf(m.random, call.Allow, call.Allow, call.Deny)}
	c.call = &call.Call{Tool: c.tool, ID: fmt.Sprint(len(m.calls)), Scene: call.Scene{Session: fmt.Sprint("s", len(m.calls)/40)}}
	d := &call.Decision{Judgement: call.Judgement{Verdict: c.verdict}}
	if c.rule != "" {
		d.Rules = []string{c.rule}
	}
	c.id, c.status = must(oneOf(m.random, m.writers...).Decision(m.Context(), c.call, d, nil, false)), ledger.NotRun
	if c.at, m.calls = m.now, append(m.calls, c); c.verdict.Runs() {
		c.status, m.running = call.Lost, append(m.running, c)
	}
}

// finish records an outcome from any process, by the decision's id or else as a hook would.
func (m *model) finish() {
	i := m.random.IntN(len(m.running))
	c, l := m.running[i], oneOf(m.random, m.writers...)
	m.running = slices.Delete(m.running, i, i+1)
	c.status, c.qualifier = oneOf(m.random, call.Succeeded, call.Failed), oneOf(m.random, "high", "high", "low")
	review := &call.Review{Judgement: allowed().Judgement, Stamp: []byte(`{"_toulmin":{"qualifier":"` + c.qualifier + `"}}`)}
	m.ok(l.Outcome(m.Context(), c.call, oneOf(m.random, c.id, ""), c.status, []byte("{}"), review))
	must(l.Streams(m.Context())) // has the outcome written
}

func (m *model) compare() {
	r, someTime := m.random, oneOf(m.random, m.calls...).at
	f := ledger.Filter{
		Tool: oneOf(r, "", "", "write"), Rule: oneOf(r, "", "", "b c"), Qualifier: oneOf(r, "", "", "low", "high"), Session: oneOf(r, "", "", "", "s1"),
		Decision: oneOf(r, "", "", call.Allow, call.Deny), Since: oneOf(r, time.Time{}, someTime), Until: oneOf(r, time.Time{}, someTime.Add(3*time.Minute)),
	}
	stats := must(m.Stats(m.Context(), f))
	m.equal(stats.Decisions.Total(), len(m.expect(f)))
	f.Status = oneOf(r, "", "", call.Lost, call.Failed, ledger.NotRun)
	want := m.expect(f)

	var got []string
	for e, err := range m.All(m.Context(), f) {
		m.ok(err)
		got = append(got, e.ID+" "+string(e.Status))
	}
	m.equal(got, want)
	for got, f.Limit = nil, 40; ; {
		page := must(m.List(m.Context(), f))
		for _, e := range page {
			got, f.After = append(got, e.ID+" "+string(e.Status)), e.ID
		}
		if len(page) < f.Limit {
			break
		}
	}
	slices.Reverse(got)
	m.equal(got, want)
}

func (m *model) expect(f ledger.Filter) (want []string) {
	for _, c := range m.calls {
		if c.matches(f) {
			want = append(want, c.id+" "+string(c.status))
		}
	}
	return want
}

func TestQueriesAgreeWithAModel(t *testing.T) {
	onEveryStore(t, func(r *rig) {
		m := &model{rig: r, random: rand.New(rand.NewPCG(1, 2)), writers: []*ledger.Ledger{r.Ledger, r.Ledger, r.open()}}
		for round := range 12 {
			for range 120 {
				if len(m.running) > 0 && m.random.IntN(3) == 0 {
					m.finish()
				} else {
					m.decide()
				}
			}
			if blocks := must(filepath.Glob(filepath.Join(r.where.Home, "index/*/*"))); round%4 == 3 {
				r.ok(os.Truncate(oneOf(m.random, blocks...), 1500))
			}
			for range 8 {
				m.compare()
			}
		}
		total := 0
		for _, bucket := range must(r.Series(r.Context(), ledger.Filter{Tool: "write", Since: m.calls[0].at, Until: r.now.Add(time.Second)}, time.Minute)) {
			r.equal(bucket.Total(), len(m.expect(ledger.Filter{Tool: "write", Since: bucket.Start, Until: bucket.Start.Add(time.Minute)})))
			total += bucket.Total()
		}
		r.equal(total, len(m.expect(ledger.Filter{Tool: "write"})))
		r.verifies()
	})
}

func TestClockThatGoesBack(t *testing.T) {
	r := newRig(t, "")
	later := r.fill(70)
	r.now = r.now.Add(-time.Hour)
	earlier := r.fill(70)
	var got []string
	for e := range r.All(t.Context(), ledger.Filter{}) {
		got = append(got, e.ID)
	}
	r.equal(got, append(earlier, later...))
	r.verifies()
}

func TestStoryAndStats(t *testing.T) {
	r, c, ctx := newRig(t, ""), &call.Call{Tool: "pay"}, t.Context()
	held := &call.Decision{Judgement: call.Judgement{Verdict: call.Ask, Rules: []string{"money"}}, Ticket: &call.Ticket{ID: "t1"}}
	must(r.Decision(ctx, c, held, nil, false))
	must(r.Event(ctx, ledger.Event{Type: ledger.TypeApproval, Ref: "t1"}))
	run := allowed()
	run.Approval, run.Observed, run.Rulings = &call.Approval{ID: "t1"}, call.Deny, []call.Ruling{{Rule: "trial", Verdict: call.Deny, Observed: true}}
	id := must(r.Decision(ctx, c, run, nil, true))
	r.ok(r.Outcome(ctx, c, id, call.Lost, nil, &call.Review{Judgement: call.Judgement{Verdict: call.Modify, Rules: []string{"mask"}}}))
	r.ok(r.Outcome(ctx, c, id, call.Succeeded, nil, nil))
	must(r.Event(ctx, ledger.Event{Type: "undo", Ref: id}))
	r.fill(1)

	var told []any
	for _, e := range must(r.Story(ctx, id)) {
		told = append(told, e.Type, e.Status, len(e.Earlier))
	}
	r.equal(told, "[decision not-run 0 approval  0 decision ok 1 undo  0]")
	r.equal(len(must(r.Story(ctx, "t1"))), 3)
	r.equal(must(r.List(ctx, ledger.Filter{Rule: "mask"}))[0].ID, id)
	stats := must(r.Stats(ctx, ledger.Filter{}))
	r.equal([]any{stats.Decisions, stats.Observed, *stats.Rules[0], *stats.Rules[1], *stats.Rules[2]},
		"[{2 0 1 0} {0 0 0 1} {mask {0 1 0 0} {0 0 0 0}} {money {0 0 1 0} {0 0 0 0}} {trial {0 0 0 0} {0 0 0 1}}]")
}
