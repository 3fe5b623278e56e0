package ainir

import (
	"encoding/xml"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/report"
	"github.com/toolgate/toolgate/rawjson"
)

// packFile is the name of a profile's conformance pack, which lies beside it.
const packFile = "cases.yaml"

type pack struct {
	ID     string `json:"pack_id"`
	SHA256 string `json:"pack_sha256"`
	Cases  []struct {
		ID       string            `json:"case_id"`
		Category string            `json:"category"`
		Expected Status            `json:"expected_status"`
		Checks   []string          `json:"required_failed_checks"`
		Actions  []string          `json:"required_host_actions"`
		Scenario string            `json:"scenario"`
		Fixtures map[string]string `json:"fixtures"`
	} `json:"cases"`
}

const fixtureNames = "descriptor call transport host_input"

// A Conformance is the report on a pack of cases.
type Conformance struct {
	Kind          string       `json:"kind"`
	Version       string       `json:"version"`
	ProfileID     string       `json:"profile_id"`
	ProfileSHA256 string       `json:"profile_sha256"`
	PackID        string       `json:"pack_id"`
	PackSHA256    string       `json:"pack_sha256"`
	Status        Status       `json:"overall_status"`
	Count         int          `json:"case_count"`
	Passed        int          `json:"passed"`
	Failed        int          `json:"failed"`
	Results       []CaseResult `json:"results"`
	Executed      bool         `json:"execution_performed"`
	Override      bool         `json:"trust_gate_override_allowed"`
	Ready         bool         `json:"production_runtime_ready"`
	SHA256        string       `json:"report_sha256,omitempty"`
	OutputDir     string       `json:"output_dir,omitempty"`
}

// A CaseResult says whether one case got the answer that it expects.
type CaseResult struct {
	ID               string   `json:"case_id"`
	Category         string   `json:"category"`
	Scenario         string   `json:"scenario"`
	Expected         Status   `json:"expected_status"`
	Actual           Status   `json:"actual_status"`
	Passed           bool     `json:"passed"`
	FailedChecks     []string `json:"failed_checks"`
	HostActions      []string `json:"required_host_actions"`
	AssessmentID     optional `json:"assessment_id"`
	AssessmentSHA256 optional `json:"assessment_sha256"`
	Notes            string   `json:"notes"`
}

// conform runs a pack of cases. Without a file, it is the one beside the profile.
func (p *Profile) conform(file string) (*Conformance, error) {
	var scenarios File
	if p.builtIn {
		var err error
		if scenarios, err = p.folder.read("scenarios.yaml"); err != nil {
			return nil, err
		}
	}
	k, err := p.readPack(file, scenarios)
	if err != nil {
		return nil, err
	}
	c := &Conformance{
		Kind: "AiNIRMCPToolCallConformanceReport", Version: "ainir.mcp-tool-call-conformance-report.v1",
		ProfileID: p.ID, ProfileSHA256: p.SHA256, PackID: k.ID, PackSHA256: k.SHA256, Count: len(k.Cases),
	}
	for _, test := range k.Cases {
		r := CaseResult{ID: test.ID, Category: test.Category, Scenario: "fixture", Expected: test.Expected}
		if test.Scenario == "" {
			r.compare(p.assessFixtures(test.Fixtures), test.Checks, test.Actions)
		} else {
			r.Scenario = test.Scenario
			r.compare(p.assessScenario(scenarios, test.Scenario), test.Checks, test.Actions)
		}
		if r.Passed {
			c.Passed++
		}
		c.Results = append(c.Results, r)
	}
	c.Failed = c.Count - c.Passed
	c.Status = statusOf(c.Failed == 0)
	c.SHA256 = hash(encode(c))
	return c, nil
}

func (p *Profile) assessFixtures(fixtures map[string]string) *Result {
	return p.assessFiles(p.folder.read, fixtures["descriptor"], fixtures["call"], fixtures["transport"], fixtures["host_input"])
}

func (p *Profile) assessScenario(scenarios File, name string) *Result {
	inputs, err := p.scenario(scenarios, name)
	read := func(member string) (File, error) { return File{member, inputs.Get(member)}, err }
	return p.assessFiles(read, "descriptor", "call", "transport", "host")
}

func (r *CaseResult) compare(got *Result, checks, actions []string) {
	a := got.Assessment
	r.Actual = a.Status
	for _, check := range a.Checks.Failed() {
		r.FailedChecks = append(r.FailedChecks, check.Code)
	}
	slices.Sort(r.FailedChecks)
	if got.Envelope == nil {
		r.Passed, r.Notes = r.Expected == Invalid, got.Fault.Error()
		return
	}
	r.HostActions, r.AssessmentID, r.AssessmentSHA256 = a.HostActions, optional(a.ID), optional(a.SHA256)
	var notes []string
	if r.Actual != r.Expected {
		notes = append(notes, fmt.Sprintf("the call is %s, and the case expects %s", r.Actual, r.Expected))
	}
	if missing := slices.DeleteFunc(checks, among(r.FailedChecks)); len(missing) > 0 {
		notes = append(notes, "these checks did not fail: "+strings.Join(missing, ", "))
	}
	if missing := slices.DeleteFunc(actions, among(r.HostActions)); len(missing) > 0 {
		notes = append(notes, "these host actions were not required: "+strings.Join(missing, ", "))
	}
	r.Passed, r.Notes = len(notes) == 0, strings.Join(notes, "; ")
}

func (p *Profile) readPack(name string, scenarios File) (*pack, error) {
	read := readFile
	if name == "" {
		read, name = p.folder.read, packFile
	}
	f, err := read(name)
	if err != nil {
		return nil, err
	}
	var c Checks
	profileID := f.Get("profile_id")
	c.onlyFields("pack", f.Value, "kind version pack_id profile_id production_runtime_ready pack_sha256 cases")
	c.oneOf("pack.kind", f.Get("kind"), "AiNIRMCPToolCallConformancePack")
	c.oneOf("pack.version", f.Get("version"), "ainir.mcp-tool-call-conformance-pack.v1")
	c.add("pack.pack_id", f.Get("pack_id").Text() != "", "a name", f.Get("pack_id"))
	c.add("pack.profile_id", profileID.Is(p.ID) || p.builtIn && isBuiltIn(profileID.Text()), p.ID, profileID)
	c.equal("pack.production_runtime_ready", false, f.Get("production_runtime_ready"))
	c.equal("pack.pack_sha256", hashWithout(f.Value, "pack_sha256"), f.Get("pack_sha256"))
	c.list("pack.cases", f.Get("cases"))
	seen := map[string]bool{}
	for i, test := range slices.Collect(f.Get("cases").Elements()) {
		at, id := fmt.Sprintf("pack.cases[%d]", i), test.Get("case_id").Text()
		c.add(at+".case_id", id != "" && !seen[id], "a distinct name", test.Get("case_id"))
		seen[id] = true
		p.checkCase(&c, at, test, scenarios)
	}
	if err := c.fault(f.Name); err != nil {
		return nil, err
	}
	k := new(pack)
	if err := f.Decode(k); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	return k, nil
}

func (p *Profile) checkCase(c *Checks, at string, test rawjson.Value, scenarios File) {
	c.onlyFields(at, test, "case_id category expected_status required_failed_checks required_host_actions notes fixtures scenario")
	c.oneOf(at+".category", test.Get("category"), "positive", "negative", "mutation", "review")
	c.oneOf(at+".expected_status", test.Get("expected_status"), string(Passed), string(Refused), string(Invalid), string(ReviewRequired))
	for _, field := range []string{"required_failed_checks", "required_host_actions"} {
		list := test.Get(field)
		_, distinct := distinctTokens(list)
		c.add(at+"."+field, absentOr(list, rawjson.Array) && (distinct || list.Len() == 0), "a list of distinct names", list)
	}
	fixtures := test.Get("fixtures")
	if scenario := test.Get("scenario"); scenario.Exists() {
		known := scenarios.Get(scenario.Text()).Exists()
		c.add(at+".scenario", known && !fixtures.Exists(), "a scenario of the built-in profile, and no fixtures", scenario)
		return
	}
	c.onlyFields(at+".fixtures", fixtures, fixtureNames)
	for field := range strings.FieldsSeq(fixtureNames) {
		name := fixtures.Get(field).Text()
		_, err := p.folder.text(name)
		inside := err == nil && !slices.Contains(strings.Split(filepath.ToSlash(name), "/"), "..")
		c.add(at+".fixtures."+field, inside, "a file inside the profile's folder", fixtures.Get(field))
	}
}

// junit returns the report for a CI system.
func (c *Conformance) junit() ([]byte, error) {
	type failure struct {
		Message string `xml:"message,attr"`
		Detail  string `xml:",chardata"`
	}
	type testcase struct {
		Class   string   `xml:"classname,attr"`
		Name    string   `xml:"name,attr"`
		Failure *failure `xml:"failure"`
	}
	suite := struct {
		XMLName  xml.Name   `xml:"testsuite"`
		Name     string     `xml:"name,attr"`
		Tests    int        `xml:"tests,attr"`
		Failures int        `xml:"failures,attr"`
		Cases    []testcase `xml:"testcase"`
	}{Name: c.PackID, Tests: c.Count, Failures: c.Failed}
	for _, r := range c.Results {
		test := testcase{Class: r.Category, Name: report.Mask(r.ID)}
		if !r.Passed {
			test.Failure = &failure{report.Mask(r.Notes), "failed checks: " + strings.Join(r.FailedChecks, ", ")}
		}
		suite.Cases = append(suite.Cases, test)
	}
	text, err := xml.MarshalIndent(suite, "", "  ")
	return []byte(xml.Header + string(text) + "\n"), err
}
