package pipeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/terminal"
)

func integrity(rule string, verdict call.Verdict, reason, advice string) call.Ruling {
	return call.Ruling{Rule: rule, Verdict: verdict, Authority: call.Integrity, Reason: reason, Advice: advice}
}

// fault is the ruling for whatever kept the pipeline from finishing.
func fault(err error) call.Ruling {
	return integrity(call.FaultRule, call.Deny, "toolgate could not do its work, and nothing runs unjudged or unrecorded: "+err.Error()+".",
		"The user can look into it with `toolgate doctor`.")
}

func enforced(rulings []call.Ruling) []call.Ruling {
	var kept []call.Ruling
	for _, r := range rulings {
		if !r.Observed {
			kept = append(kept, r)
		}
	}
	return kept
}

// verdictOf returns the strictest enforced verdict.
func verdictOf(rulings []call.Ruling) call.Verdict {
	verdict := call.Allow
	for i := range rulings {
		if !rulings[i].Observed {
			verdict = call.Stricter(verdict, rulings[i].Verdict)
		}
	}
	return verdict
}

// only returns the enforced rulings with one verdict.
func only(rulings []call.Ruling, verdict call.Verdict) []call.Ruling {
	return slices.DeleteFunc(enforced(rulings), func(r call.Ruling) bool { return r.Verdict != verdict })
}

// conclude derives a judgement's verdict, rules, reason and advice from its rulings.
func (p *Pipeline) conclude(j *call.Judgement) {
	j.Verdict, j.Rules, j.Reason, j.Advice, j.Observed = call.Allow, []string{}, "", "", ""
	if len(j.Rulings) == 0 {
		return
	}
	slices.SortStableFunc(j.Rulings, func(a, b call.Ruling) int {
		return cmp.Compare(slices.Index(call.Verdicts, b.Verdict), slices.Index(call.Verdicts, a.Verdict))
	})
	j.Verdict, j.Rules = verdictOf(j.Rulings), call.RuleIDs(enforced(j.Rulings))
	if strictest := j.Rulings[0].Verdict; strictest != j.Verdict {
		j.Observed = strictest
	}
	var reasons, advice []string
	for i := range j.Rulings {
		j.Rulings[i].Reason = p.Masker.Text(j.Rulings[i].Reason)
	}
	for _, r := range call.DistinctRulings(only(j.Rulings, j.Verdict)) {
		reasons = append(reasons, cmp.Or(r.Reason, "Rule "+r.Rule+" applies.")+p.subject(r.Action))
		if r.Advice != "" && !slices.Contains(advice, r.Advice) {
			advice = append(advice, r.Advice)
		}
	}
	if !j.Verdict.Runs() {
		reasons = append(reasons, evidence(j.Findings)...)
	}
	j.Reason, j.Advice = strings.Join(reasons, " "), strings.Join(advice, " ")
}

// subject names what a rule matched: the command or argument, and what it resolved to.
func (p *Pipeline) subject(a *call.Action) string {
	if a == nil || a.From == "" && a.Resource == "" {
		return ""
	}
	quote := func(text string) string { return terminal.Line(terminal.Cut(p.Masker.Text(text), 200)) }
	what := strings.TrimSpace(string(a.Capability) + " " + quote(a.Resource))
	if a.From == "" {
		return " [" + what + "]"
	}
	return " [" + what + ", from `" + quote(a.From) + "`]"
}

// evidence names the values behind the first few findings.
func evidence(findings []call.Finding) (sentences []string) {
	for _, f := range findings {
		if f.Kind == call.Note || len(sentences) == 3 {
			continue
		}
		where := strings.TrimSpace(string(f.Kind) + " " + f.Name)
		if f.Pointer != "" {
			where += " at " + terminal.Cut(f.Pointer, 120)
		}
		sentences = append(sentences, terminal.Line("("+strings.TrimSuffix(where+": "+f.Detail, ": ")+")"))
	}
	return sentences
}
