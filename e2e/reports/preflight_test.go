package reports_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

// A desk is a machine whose project holds a copy of the examples.
type desk struct{ *testkit.Machine }

func newDesk(t *testing.T) desk {
	t.Parallel()
	m := testkit.NewMachine(t)
	if err := os.CopyFS(filepath.Join(m.Project, "examples"), os.DirFS(filepath.Join(testkit.Root(), "examples"))); err != nil {
		t.Fatal(err)
	}
	return desk{m}
}

// run runs a command line, and fails the test unless it ends with the status.
func (d desk) run(status int, line string) testkit.Output {
	d.T.Helper()
	out := d.Run("", strings.Fields(line)...)
	if out.Status != status {
		d.T.Fatalf("toolgate %s: exit status %d, want %d\n%s%s", line, out.Status, status, out.Stdout, out.Stderr)
	}
	return out
}

func (d desk) json(status int, line string) rawjson.Value {
	d.T.Helper()
	out := d.run(status, line)
	v, err := rawjson.Parse([]byte(out.Stdout))
	if err != nil {
		d.T.Fatalf("toolgate %s: %v\n%s", line, err, out.Stdout)
	}
	return v
}

func (d desk) put(name, content string) { d.Write(filepath.Join("project", name), content) }

// read returns "" for a file that is not there.
func (d desk) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(d.Project, name))
	return string(data)
}

func (d desk) edit(name, old, replacement string) {
	d.T.Helper()
	testkit.Contains(d.T, d.read(name), old)
	d.put(name, strings.Replace(d.read(name), old, replacement, 1))
}

func (d desk) pendingID() string {
	return d.json(0, "approvals list --json").At("/0/id").Text()
}

const example = "examples/preflight/"

func assess(tool, call, host string) string {
	return "mcp assess " + example + "descriptors/" + tool + ".json " + example + "calls/" + call + ".json " +
		example + "transport.json " + example + "hosts/" + host + ".json --profile " + example + "profile.yaml"
}

// A command in a page's sh block ends with "# exit N" unless it exits with 0.
func TestTheCommandsInTheDocsRun(t *testing.T) {
	for _, page := range []string{"preflight.md", "reports.md"} {
		t.Run(page, func(t *testing.T) {
			d := newDesk(t)
			text, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", page))
			if err != nil {
				t.Fatal(err)
			}
			ran := 0
			for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
				for line := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", "")) {
					line, comment, _ := strings.Cut(strings.TrimSpace(line), "# exit ")
					if dir, ok := strings.CutPrefix(line, "cd "); ok {
						d.Project = filepath.Join(d.Project, dir)
						continue
					}
					status, _ := strconv.Atoi(comment)
					d.run(status, strings.TrimPrefix(line, "toolgate "))
					ran++
				}
			}
			if ran < 4 {
				t.Errorf("only %d commands ran", ran)
			}
		})
	}
}

func TestTheBuiltInPackIsMet(t *testing.T) {
	d := newDesk(t)
	r := d.json(0, "mcp conformance --out-dir out --json")
	if r.Get("failed").String() != "0" || r.Get("results").Len() < 26 {
		t.Errorf("the report is %s", r)
	}
	testkit.Contains(t, d.read("out/mcp_tool_call_conformance_report.junit.xml"), `failures="0"`, `<testcase classname="review"`)
}

func TestAStarterProfileCanBeEditedAndRehashed(t *testing.T) {
	d := newDesk(t)
	const conform = "mcp conformance --profile review/profile.yaml --out-dir out"
	d.run(0, "mcp init review --profile-id acme.docs.v1 --tool-name 2026")
	testkit.Contains(t, d.run(0, conform).Stdout, "cases: 4 passed=4 failed=0")
	testkit.Contains(t, d.run(2, "mcp init review --profile-id acme.docs.v1 --tool-name x").Stderr, "not empty")

	d.edit("review/descriptors/2026.json", "text file", "page")
	d.edit("review/profile.yaml", "mutating: false", "mutating: no # checked by Ana")
	testkit.Contains(t, d.run(2, conform).Stderr, "review/profile.yaml", "profile.tools[0].descriptor_sha256_binding", "toolgate mcp rehash")
	if left := d.read("out/mcp_tool_call_conformance_report.json") + d.read("out/mcp_tool_call_conformance_report.junit.xml"); left != "" {
		t.Errorf("an old report is left: %s", left)
	}
	d.edit("review/cases.yaml", "expected_status: passed", "expected_status: refused")
	d.run(0, "mcp rehash review/profile.yaml")
	testkit.Contains(t, d.read("review/profile.yaml"), "mutating: no # checked by Ana")
	testkit.Contains(t, d.run(0, "mcp rehash review/profile.yaml").Stdout, "up to date")
	testkit.Contains(t, d.run(1, conform).Stdout, "failed=1", "read_passes: the call is passed")
	testkit.Contains(t, d.read("out/mcp_tool_call_conformance_report.junit.xml"), "<failure")
}

func TestAProfileCannotReachOutsideItsFolder(t *testing.T) {
	d := newDesk(t)
	page := filepath.Join(d.Project, example, "descriptors/read_page.json")
	outside := d.Write("outside.json", d.read(example+"descriptors/read_page.json"))
	if err := os.Remove(page); err != nil || os.Symlink(outside, page) != nil {
		t.Fatal("cannot make the link", err)
	}
	testkit.Contains(t, d.run(2, "mcp profile "+example+"profile.yaml").Stderr, "profile.tools[0].descriptor_load")
}

func TestBadInputNamesTheFieldAndLeavesNoPassedReport(t *testing.T) {
	d := newDesk(t)
	command := assess("read_page", "read", "read") + " --json --out-dir out"
	for _, test := range []struct{ file, old, replacement, want string }{
		{"hosts/read.json", `"actor_id"`, `"actor"`, `actor_id is missing`},
		{"hosts/read.json", `09:00:00Z`, `09:00:00`, "evaluation_time"},
		{"hosts/read.json", `"authenticated": true`, `"authenticated": "true"`, "authenticated must be true or false"},
		{"calls/read.json", `"id": 1`, `"id": 1, "id": 2`, "duplicate"},
		{"calls/read.json", `"id": 1`, `"id": 1e999`, "/id"},
		{"transport.json", `2025-11-25`, `2025`, "protocol_version"},
		{"profile.yaml", `risk_class: read_only`, `risk_class: [read_only]`, "profile.tools[0].risk_class"},
	} {
		d.run(0, command)
		d.edit(example+test.file, test.old, test.replacement)
		out := d.run(2, command)
		testkit.Contains(t, out.Stderr, test.file, test.want)
		for _, text := range []string{out.Stdout, d.read("out/mcp_tool_call_assessment.json")} {
			testkit.Contains(t, text, `"overall_status": "invalid"`)
		}
		d.edit(example+test.file, test.replacement, test.old)
	}
	const host = "out/mcp_host_context.json"
	d.put(host, d.read(example+"hosts/read.json"))
	testkit.Contains(t, d.run(2, strings.Replace(command, example+"hosts/read.json", host, 1)).Stderr, "is an input")
	testkit.Contains(t, d.read(host), "consent_decision")

	normalize := "mcp normalize " + example + "descriptors/read_page.json " + example + "calls/read.json "
	d.run(1, normalize+example+"transport.json --out envelope.json")
	d.run(2, normalize+"absent.json --out envelope.json")
	if d.read("envelope.json") != "" {
		t.Error("an old envelope is left")
	}
}

func TestNoSecretReachesAnOutput(t *testing.T) {
	d := newDesk(t)
	secret := "ghp_" + strings.Repeat("Zq8x", 4) + "1b7Kd93mVt20LpXw5RcA"
	d.edit(example+"calls/write.json", `"path": "docs/leave.md"`, `"path": "docs/`+secret+`", "`+secret+`": {"password": "open-sesame"}`)
	d.edit(example+"hosts/write.json", `"maria"`, `"`+secret+`"`)
	command := assess("save_page", "write", "write") + " --out-dir out"
	outputs := []string{d.run(1, command).Stdout, d.run(1, command+" --json").Stdout}
	for _, file := range []string{"mcp_tool_call_envelope.json", "mcp_host_context.json", "mcp_tool_call_assessment.json"} {
		testkit.Contains(t, d.read("out/"+file), "sha256:")
		outputs = append(outputs, d.read("out/"+file))
	}
	if all := strings.Join(outputs, "\n"); strings.Contains(all, secret) || strings.Contains(all, "open-sesame") {
		t.Errorf("a secret is in\n%s", all)
	}
}

func TestFilesAsEditorsSaveThemGiveTheSameAssessment(t *testing.T) {
	d := newDesk(t)
	command := assess("save_page", "write", "write") + " --json"
	want := d.run(0, command).Stdout
	for _, file := range []string{"profile.yaml", "cases.yaml", "descriptors/save_page.json", "calls/write.json", "transport.json", "hosts/write.json"} {
		d.put(example+file, "\ufeff"+strings.ReplaceAll(d.read(example+file), "\n", "\r\n"))
	}
	if got := d.run(0, command).Stdout; got != want {
		t.Errorf("got\n%s", got)
	}
	testkit.Contains(t, d.run(0, "mcp rehash "+example+"profile.yaml").Stdout, "up to date")
	d.run(0, "mcp conformance --out-dir out --profile "+example+"profile.yaml")
}

func TestAnApprovalSettlesAReviewOnce(t *testing.T) {
	d := newDesk(t)
	command := assess("delete_page", "delete", "delete")
	d.run(3, command)
	if _, err := os.Stat(d.State); err == nil {
		t.Error("a run without --record made the state folder")
	}
	d.run(3, command+" --record")
	d.run(0, "approvals approve --yes "+d.pendingID())

	d.edit(example+"calls/delete.json", "old.md", "new.md")
	d.run(3, command)
	d.edit(example+"calls/delete.json", "new.md", "old.md")
	d.run(0, command)
	testkit.Contains(t, d.run(0, command+" --record --json").Stdout, `"host.review.approval"`, `"host_handoff_allowed": true`)

	d.run(3, command+" --record")
	d.run(0, "approvals deny "+d.pendingID())
	d.run(1, command)
}
