package ainir

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/toolgate/toolgate/internal/report"
)

// The files that a run writes.
const (
	envelopeFile    = "mcp_tool_call_envelope.json"
	contextFile     = "mcp_host_context.json"
	assessmentFile  = "mcp_tool_call_assessment.json"
	conformanceFile = "mcp_tool_call_conformance_report.json"
	junitFile       = "mcp_tool_call_conformance_report.junit.xml"
)

// NormalizeFiles makes the envelope of three files, under the profile that source names.
func NormalizeFiles(source, descriptor, call, transport string) (*Envelope, error) {
	p, err := Load(source)
	if err != nil {
		return nil, err
	}
	request, err := readRequest(readFile, descriptor, call, transport)
	if err != nil {
		return nil, err
	}
	return p.Normalize(request)
}

// AssessFiles judges four files, under the profile that source names.
func AssessFiles(source, descriptor, call, transport, host string) *Result {
	p, err := Load(source)
	if err != nil {
		return Unusable(err)
	}
	return p.assessFiles(readFile, descriptor, call, transport, host)
}

// ClearResult removes what an earlier [Result.Save] left in a folder.
func ClearResult(dir string, inputs []string) error {
	return report.ClearFolder(dir, []string{assessmentFile, contextFile, envelopeFile}, inputs...)
}

// Save writes the result to a folder, if one is named. The assessment comes last, so that it
// never stands without its evidence.
func (r *Result) Save(dir string) error {
	if dir == "" {
		return nil
	}
	if r.Envelope != nil {
		if err := report.WriteJSON(filepath.Join(dir, envelopeFile), r.Envelope); err != nil {
			return err
		}
		if err := report.WriteJSON(filepath.Join(dir, contextFile), r.Context); err != nil {
			return err
		}
	}
	return report.WriteJSON(filepath.Join(dir, assessmentFile), r.Assessment)
}

// Explain lists why a call is refused, one cause a line. For a tool that the profile does not
// know, that is the only cause: the other checks have nothing to compare with.
func (r *Result) Explain() string {
	if r.Assessment.Status != Refused {
		return ""
	}
	var lines []string
	for _, check := range r.Assessment.Checks.Failed() {
		switch check.Code {
		case "profile.tool_known":
			return "  profile.tool_known: the profile has no tool named " + r.Envelope.Tool
		case "resources.normalized":
			for _, finding := range r.Envelope.Findings {
				lines = append(lines, "  "+check.Code+": "+finding.String())
			}
		default:
			lines = append(lines, "  "+check.String())
		}
	}
	return strings.Join(lines, "\n")
}

// RunPack runs a pack of cases under the profile that source names, and writes the JSON and the
// JUnit report to a folder. If it cannot, it leaves no earlier report there.
func RunPack(source, cases, dir string) (*Conformance, error) {
	if err := report.ClearFolder(dir, []string{conformanceFile, junitFile}, source, cases); err != nil {
		return nil, err
	}
	p, err := Load(source)
	if err != nil {
		return nil, err
	}
	c, err := p.conform(cases)
	if err != nil {
		return nil, err
	}
	if c.OutputDir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	junit, err := c.junit()
	if err != nil {
		return nil, err
	}
	return c, errors.Join(report.WriteJSON(filepath.Join(dir, conformanceFile), c), report.Write(filepath.Join(dir, junitFile), junit))
}
