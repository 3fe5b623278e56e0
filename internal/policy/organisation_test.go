package policy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/sshkey"
	"github.com/toolgate/toolgate/internal/testkit"
)

func (s *site) administrator() *sshkey.Signer {
	file, _ := testkit.SSHKey(s.TB)
	signer, err := sshkey.Open(file, nil)
	if err != nil {
		s.Fatal(err)
	}
	return signer
}

func (s *site) signed(text string, serial int64, signer *sshkey.Signer) string {
	signed, err := policy.Sign("floor.yaml", []byte(text), serial, signer)
	if err != nil {
		s.Fatal(err)
	}
	return string(signed)
}

func (s *site) deliver(text string) { s.write(s.SystemDir, policy.OrganisationFile, text) }

func TestTheOrganisationsPolicyThroughItsLife(t *testing.T) {
	s := newSite(t)
	admin, running := s.administrator(), s.open()
	first, second := s.signed(stop("first"), 1, admin), s.signed(stop("second"), 2, admin)
	s.deliver(first)
	s.expect(running, "allow")
	testkit.Contains(t, policy.Inspect(s.SourceOptions, "")[0].Problem, "not in force", policy.OrganisationKeys)

	s.write(s.SystemDir, policy.OrganisationKeys, "# the platform team\n"+admin.Public()+"\n")
	s.expect(running, "deny first")
	s.deliver("\xef\xbb\xbf" + strings.ReplaceAll(second, "\n", "\r\n"))
	s.expect(running, "deny second")

	for refused, why := range map[string]string{
		first: "older version",
		strings.Replace(second, "deny", "ask", 1):    "bad signature",
		strings.Replace(first, ": 1\n", ": 3\n", 1):  "bad signature",
		second + "mode: observe\n":                   "bad signature",
		"version: 1\n":                               "not signed",
		s.signed("version: 1", 9, s.administrator()): "does not list",
	} {
		s.deliver(refused)
		s.expect(running, "deny second")
		testkit.Contains(t, s.notices[len(s.notices)-1], why, "last good organisation policy")
		testkit.Contains(t, policy.Inspect(s.SourceOptions, "")[0].Problem, why)
	}

	os.Remove(filepath.Join(s.SystemDir, policy.OrganisationFile))
	s.expect(running, "organisation.yaml is missing")
	s.deliver(s.signed(strings.Replace(second, "second", "third", 1), 3, admin))
	s.expect(running, "deny third")
	s.write(s.SystemDir, policy.OrganisationKeys, s.administrator().Public())
	s.expect(running, "does not list")
}

func TestTheKeyFileSetsAFloorOnTheSerialAndMustBeProtected(t *testing.T) {
	s := newSite(t)
	admin, running := s.administrator(), s.open()
	s.deliver(s.signed(stop("floor"), 5, admin))
	for keys, want := range map[string]string{
		admin.Public() + "\nminimum-serial 5": "deny floor",
		admin.Public() + "\nminimum-serial 6": "older version",
		"nonsense":                            "organisation.pub:1",
		"":                                    "holds no key",
	} {
		s.write(s.SystemDir, policy.OrganisationKeys, keys)
		s.expect(running, want)
	}
	s.write(s.SystemDir, policy.OrganisationKeys, admin.Public())
	if err := os.Chmod(filepath.Join(s.SystemDir, policy.OrganisationKeys), 0o666); err != nil {
		t.Fatal(err)
	}
	s.expect(running, "nobody else may write")
}

func TestAnEditedCopyInTheStateFolderDoesNotCount(t *testing.T) {
	s := newSite(t)
	admin := s.administrator()
	s.write(s.SystemDir, policy.OrganisationKeys, admin.Public())
	s.deliver(s.signed(stop("floor"), 1, admin))
	s.verdict(s.open())
	kept, _ := filepath.Glob(filepath.Join(s.Home, "policies", "organisation-*"))
	if len(kept) != 1 {
		t.Fatalf("got %v", kept)
	}
	s.write(filepath.Dir(kept[0]), filepath.Base(kept[0]), s.signed("version: 1", 9, s.administrator()))
	s.expect(s.open(), "deny floor")
}

func BenchmarkOrganisation(b *testing.B) {
	s := newSite(b)
	admin := s.administrator()
	s.write(s.SystemDir, policy.OrganisationKeys, admin.Public())
	s.deliver(s.signed("builtin: true\n"+manyRules(20), 1, admin))
	for b.Loop() {
		if _, err := s.open().For(s.project); err != nil {
			b.Fatal(err)
		}
	}
}

func TestTheUserCannotMoveTheOrganisationsHomeFolder(t *testing.T) {
	floor := layerOf(t, call.Organisation, "default: deny\nrules: [{id: own-files, match: {path: '~/**'}, decision: allow}]")
	set, err := policy.NewSet("/srv", floor)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, set, query(`{}`, read("/srv/data")), "deny default")
}
