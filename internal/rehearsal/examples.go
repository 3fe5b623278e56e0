package rehearsal

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/lock"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/textfile"
)

// A TestResult is how one example went.
type TestResult struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	// Failure says how the decision differs from the expected one.
	Failure string `json:"failure,omitempty"`
}

// Test runs a file of examples against the policy that it names, or else against fallback, if that
// is not empty. The state folder is a new one, so that no pause, grant or last good policy counts.
func Test(ctx context.Context, file, fallback string) ([]TestResult, error) {
	content, err := textfile.Read(file)
	if err != nil {
		return nil, err
	}
	examples, err := policy.ParseExamples(file, content)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	under := examples.Policy
	if under == "" {
		under = fallback
	} else if !filepath.IsAbs(under) {
		under = filepath.Join(dir, under)
	}
	state, err := os.MkdirTemp("", "toolgate-test-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(state)
	var problem string
	p, err := pipeline.Open(pipeline.Options{Home: state, Policy: under, Dry: true, Notify: func(message string) { problem = message }})
	if err != nil {
		return nil, err
	}
	defer p.Close()
	// A lock file that only a person has accepted does not count in a new state folder, which is no fault of the policy.
	p.Locks = lock.NewSource(p.Locks.Named(), p.Home, p.Store, p.Ledger, func(string) {})
	var results []TestResult
	for _, example := range examples.Tests {
		c, err := ReadCall(example.Call, dir)
		if err != nil {
			return nil, policy.Problems{{File: file, Line: example.Line, Message: err.Error()}}
		}
		failure := run(ctx, p, c, &example)
		if problem != "" {
			return nil, fmt.Errorf("the examples cannot be run: %s", problem)
		}
		results = append(results, TestResult{file, example.Line, p.Masker.Text(example.Name), failure == "", p.Masker.Text(failure)})
	}
	return results, nil
}

func run(ctx context.Context, gate call.Gate, c *call.Call, example *policy.Example) string {
	d := gate.Decide(ctx, c)
	if !example.Result.Exists() {
		return example.Mismatch(&d.Judgement, d.Overrides)
	}
	review := gate.Review(ctx, c, d, call.Result{Status: call.Succeeded, Content: example.Result})
	return example.Mismatch(&review.Judgement, d.Overrides)
}
