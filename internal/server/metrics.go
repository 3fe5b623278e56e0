package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/approval"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/signin"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/version"
)

// The text format is written here because Prometheus's client does milliseconds of work when a
// process starts, which every hook would pay.

type counter int

const (
	decisions counter = iota
	rulings
	observations
	results
	holds
	refusals
	deliveries
)

// No label takes a value that a caller chooses, so the number of series is bounded.
var counters = [...]struct{ name, help, first, second string }{
	decisions:    {"toolgate_decisions_total", "Calls decided.", "decision", "tool_kind"},
	rulings:      {"toolgate_rulings_total", "Calls and results on which a rule was enforced.", "rule", "decision"},
	observations: {"toolgate_observed_rulings_total", "Calls and results on which a rule was only observed.", "rule", "decision"},
	results:      {"toolgate_results_total", "Results reviewed.", "status", "decision"},
	holds:        {"toolgate_approvals_requested_total", "Calls that joined the approval queue.", "", ""},
	refusals:     {"toolgate_requests_refused_total", "Requests by agents and scripts that were not let in.", "status", ""},
	deliveries:   {"toolgate_webhook_deliveries_total", "Announcements of held calls.", "result", ""},
}

type series struct {
	counter       counter
	first, second string
}

type tally struct {
	mu     sync.Mutex
	counts map[series]uint64
}

func (t *tally) add(c counter, first, second string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[series{c, first, second}]++
}

func (t *tally) addRulings(j *call.Judgement) {
	for _, r := range call.DistinctRulings(j.Rulings) {
		if r.Observed {
			t.add(observations, r.Rule, string(r.Verdict))
		} else {
			t.add(rulings, r.Rule, string(r.Verdict))
		}
	}
}

func (s *Server) mountMonitoring() error {
	t := &s.metrics
	t.counts = map[series]uint64{{counter: holds}: 0}
	for _, verdict := range call.Verdicts { // so that a rate sees the first of each
		for _, kind := range call.Kinds {
			t.counts[series{decisions, string(verdict), string(kind)}] = 0
		}
	}
	s.pipeline.Watch(pipeline.Watcher{
		Decided: func(_ *call.Call, d *call.Decision) {
			t.add(decisions, string(d.Verdict), string(d.Kind))
			t.addRulings(&d.Judgement)
		},
		Reviewed: func(_ *call.Call, _ *call.Decision, status call.Status, r *call.Review) {
			t.add(results, string(status), string(r.Verdict))
			t.addRulings(&r.Judgement)
		},
		Held: func(*approval.Request) { t.add(holds, "", "") },
	})
	var handler http.Handler = http.HandlerFunc(s.serveMetrics)
	if s.exposed {
		handler = s.require(signin.Viewer, handler)
	}
	s.handleOpen("GET /metrics", handler)
	s.handleOpen("GET /healthz", http.HandlerFunc(s.serveHealth))
	return nil
}

const probePatience = 2 * time.Second

func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), probePatience)
	defer cancel()
	if _, err := s.pipeline.Store.Get(ctx, "health", "probe"); !errors.Is(err, store.ErrNotFound) {
		http.Error(w, "the store cannot be reached", http.StatusServiceUnavailable)
	} else if _, err := s.pipeline.Policy.For(""); err != nil {
		http.Error(w, "no valid policy is in force", http.StatusServiceUnavailable)
	} else {
		fmt.Fprintln(w, "ok")
	}
}

func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), probePatience)
	defer cancel()
	waiting, err := s.pipeline.Approvals.Waiting(ctx)
	s.metrics.mu.Lock()
	counts := maps.Clone(s.metrics.counts)
	s.metrics.mu.Unlock()

	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	family := func(name, kind, help string, samples ...string) {
		fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
		for _, sample := range slices.Sorted(slices.Values(samples)) {
			fmt.Fprintf(w, "%s%s\n", name, sample)
		}
	}
	for c, about := range counters {
		var samples []string
		for key, n := range counts {
			if key.counter == counter(c) {
				samples = append(samples, sample(n, about.first, key.first, about.second, key.second))
			}
		}
		family(about.name, "counter", about.help, samples...)
	}
	up := 0
	if err == nil {
		up = 1
		family("toolgate_approvals_pending", "gauge", "Calls that wait for an answer, on all servers of the store.", sample(waiting))
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	family("toolgate_store_up", "gauge", "Whether the store answers.", sample(up))
	family("toolgate_build_info", "gauge", "The version, as a label.", sample(1, "version", version.String()))
	family("go_goroutines", "gauge", "Goroutines that exist.", sample(runtime.NumGoroutine()))
	family("go_memstats_sys_bytes", "gauge", "Bytes obtained from the system.", sample(memory.Sys))
}

// sample spells a value with its labels, which are given as names and values in turn.
func sample[N int | uint64](n N, labels ...string) string {
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		if pair[0] != "" {
			pairs = append(pairs, pair[0]+`="`+strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(pair[1])+`"`)
		}
	}
	if len(pairs) == 0 {
		return fmt.Sprintf(" %d", n)
	}
	return fmt.Sprintf("{%s} %d", strings.Join(pairs, ","), n)
}
