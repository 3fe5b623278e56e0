package policy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/sshkey"
)

// The files in the system-wide folder: the signed policy, and the keys that may sign it.
const (
	OrganisationFile = "organisation.yaml"
	OrganisationKeys = "organisation.pub"
)

const (
	signatureNamespace = "toolgate-policy"
	serialLine         = "# toolgate-serial: "
	signatureStart     = "# -----BEGIN SSH SIGNATURE-----\n"
	signatureEnd       = "# -----END SSH SIGNATURE-----"
)

// linkedSystemDir lets a packager, or a test, move the system-wide folder with the linker's -X.
// Nothing that a user can set at run time does.
var linkedSystemDir string

// SystemDir returns the system-wide folder that holds the organisation's policy.
func SystemDir() string {
	if linkedSystemDir != "" {
		return linkedSystemDir
	}
	return platformSystemDir()
}

// Sign checks a policy and returns it with a serial number and a signature, as comments at its end.
func Sign(path string, content []byte, serial int64, signer *sshkey.Signer) ([]byte, error) {
	text := portable(content)
	if end := bytes.LastIndex(text, []byte("\n"+serialLine)); end >= 0 {
		for line := range bytes.Lines(text[end+1:]) {
			if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' {
				return nil, fmt.Errorf("%s has policy below its signature; move those lines above %q", path, strings.TrimSpace(serialLine))
			}
		}
		text = text[:end+1]
	}
	if _, err := Parse(call.Organisation, path, text); err != nil {
		return nil, err
	}
	signed := fmt.Appendf(bytes.TrimSuffix(text, []byte("\n")), "\n%s%d\n", serialLine, serial)
	signature, err := signer.Sign(signatureNamespace, signed)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(signature) {
		signed = append(signed, "# "+line...)
	}
	return signed, nil
}

// portable undoes what git and Windows editors do to a file on its way.
func portable(content []byte) []byte {
	return bytes.ReplaceAll(decode(content), []byte("\r\n"), []byte("\n"))
}

// signers is what the administrator's key file says.
type signers struct {
	fingerprints  []string
	minimumSerial int64
}

func readSigners(path string, content []byte) (s signers, err error) {
	for number, line := range strings.Split(string(portable(content)), "\n") {
		line = strings.TrimSpace(line)
		if serial, ok := strings.CutPrefix(line, "minimum-serial "); ok {
			s.minimumSerial, err = strconv.ParseInt(strings.TrimSpace(serial), 10, 64)
		} else if line != "" && line[0] != '#' {
			var fingerprint string
			fingerprint, err = sshkey.Fingerprint(line)
			s.fingerprints = append(s.fingerprints, fingerprint)
		}
		if err != nil {
			return s, Problems{{path, number + 1, `this is neither an SSH public key nor "minimum-serial NUMBER"`}}
		}
	}
	if len(s.fingerprints) == 0 {
		return s, fmt.Errorf("%s holds no key", path)
	}
	return s, nil
}

// open returns the layer of a file that one of the signers signed.
func (s signers) open(path string, content []byte) (*Layer, error) {
	text := portable(content)
	start := bytes.LastIndex(text, []byte(signatureStart))
	numbered := bytes.LastIndex(text[:max(start, 0)], []byte("\n"+serialLine))
	if numbered < 0 {
		return nil, fmt.Errorf("%s is not signed; make it with `toolgate policy sign`", path)
	}
	signed, block := text[:start], strings.TrimSpace(string(text[start:]))
	fingerprint, err := sshkey.Verify(signatureNamespace, signed, strings.ReplaceAll(block, "# ", "")+"\n")
	if err != nil || !strings.HasSuffix(block, signatureEnd) {
		return nil, fmt.Errorf("%s has a bad signature: it was changed after it was signed", path)
	}
	if !slices.Contains(s.fingerprints, fingerprint) {
		return nil, fmt.Errorf("%s is signed by the key %s, which %s does not list", path, fingerprint, OrganisationKeys)
	}
	serial, err := strconv.ParseInt(string(bytes.TrimSpace(signed[numbered+1+len(serialLine):])), 10, 64)
	if err != nil {
		return nil, fmt.Errorf("%s has no valid serial number", path)
	}
	if serial < s.minimumSerial {
		return nil, olderVersion(path, serial, s.minimumSerial)
	}
	layer, err := (&checker{authority: call.Organisation, skipConditions: true}).parse(path, signed)
	if err != nil {
		return nil, err
	}
	layer.Serial = serial
	return layer, nil
}

func olderVersion(path string, serial, known int64) error {
	return fmt.Errorf("%s is an older version: its serial is %d, and %d has been issued", path, serial, known)
}

// organisation is the signed layer. The user can write in the state folder, so nothing from
// there counts unless its signature verifies.
type organisation struct {
	watchedFile

	keys    watchedFile
	signers signers
}

// organisationLayer returns nil, and no error, on a machine that has no key file.
func (s *Source) organisationLayer() (*Layer, error) {
	o := &s.organisation
	if o.path == "" {
		dir := cmp.Or(s.options.SystemDir, SystemDir())
		o.authority, o.path, o.keys.path = call.Organisation, filepath.Join(dir, OrganisationFile), filepath.Join(dir, OrganisationKeys)
	}
	if err := o.refreshKeys(); errors.Is(err, fs.ErrNotExist) {
		o.layer, o.problem = nil, nil
		return nil, nil
	} else if err != nil {
		o.layer, o.digest, o.settled, o.problem = nil, "", false, err
	} else {
		s.refreshOrganisation()
	}
	if o.layer == nil {
		return nil, fmt.Errorf("this machine requires an organisation policy, and none is in force: %s. An administrator can repair this", o.problem.Error())
	}
	return o.layer, nil
}

func (o *organisation) refreshKeys() error {
	content, err := o.keys.changed()
	if err != nil {
		return err
	}
	if content != nil {
		o.signers, o.keys.problem = readSigners(o.keys.path, content)
		o.layer, o.digest, o.settled = nil, "", false // a key may have been withdrawn
	}
	dir := filepath.Dir(o.keys.path)
	for _, path := range []string{o.keys.path, dir} {
		if !administratorsOnly(path, dir != platformSystemDir()) {
			return fmt.Errorf("%s must belong to an administrator, and nobody else may write to it", path)
		}
	}
	return o.keys.problem
}

func (s *Source) refreshOrganisation() {
	o := &s.organisation
	content, err := o.changed()
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s is missing", o.path)
	}
	if err != nil {
		o.layer, o.problem = nil, err
	}
	if content == nil {
		return
	}
	kept := s.keptPath(call.Organisation, o.path)
	if good, err := os.ReadFile(kept + ".yaml"); err == nil && !bytes.Equal(good, content) {
		if layer, err := o.signers.open(o.path, good); err == nil && (o.layer == nil || layer.Serial > o.layer.Serial) {
			o.layer = layer
		}
	}
	layer, err := o.signers.open(o.path, content)
	if err == nil && o.layer != nil && layer.Serial < o.layer.Serial {
		err = olderVersion(o.path, layer.Serial, o.layer.Serial)
	}
	if o.problem = err; err == nil {
		o.layer = layer
		s.keepText(layer, kept, content)
	} else if o.layer != nil {
		s.notify("%v\nThe last good organisation policy stays in force.", err)
	}
}

// status also tells of a policy that is ignored for want of a key file.
func (o *organisation) status() LayerStatus {
	status := o.watchedFile.status()
	if _, err := os.Stat(o.path); err == nil && o.layer == nil && o.problem == nil {
		status.Problem = fmt.Sprintf("%s is not in force, since there is no %s to verify it with", o.path, o.keys.path)
	}
	return status
}
