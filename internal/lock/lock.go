// Package lock reads, writes and applies toolgate.lock: what a team has reviewed each tool to mean.
package lock

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-json-experiment/json"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/suggest"
	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/provenance"
	"github.com/toolgate/toolgate/rawjson"
)

// Name is the file's name, in the root of a workspace or in the state folder.
const Name = "toolgate.lock"

// A File is a review of some servers.
type File struct {
	Version int       `json:"version"`
	Servers []*Server `json:"servers"`
	// Signature is a JWS of the rest of the file.
	Signature string `json:"signature,omitempty"`
}

// A Server is an MCP server or an A2A agent.
type Server struct {
	Name   string `json:"name"`
	Source string `json:"source,omitempty"`
	// Trust is "trusted", "untrusted" (every call asks) or "blocked".
	Trust string      `json:"trust"`
	Tools []*Contract `json:"tools"`

	// Signed says that a trusted key has signed the file that it is from.
	Signed bool `json:"-"`
}

// A Contract is what a call to one tool may do.
type Contract struct {
	Name string `json:"name"`
	// Kind is empty for a tool.
	Kind         call.ItemKind     `json:"kind,omitempty"`
	Version      string            `json:"version,omitempty"`
	Pin          string            `json:"pin"`
	Capabilities []call.Capability `json:"capabilities"`
	// Resources says, by JSON Pointer, which arguments name paths or URLs, and what is done to them.
	Resources map[string][]call.Capability `json:"resources,omitempty"`
	// Scopes are the paths that it may touch, relative to the file. Egress are the hosts that it may name.
	Scopes []string `json:"scopes"`
	Egress []string `json:"egress"`
	// AuthScope lists groups, all of which the caller must be in.
	AuthScope []string `json:"auth_scope"`
	// Redaction is "secrets" to mask them whatever the policy says, or "policy".
	Redaction string `json:"redaction"`
	Bucket    string `json:"bucket"`
	Budget    Budget `json:"budget"`
	// Rollback holds a call whose files cannot be saved first.
	Rollback bool `json:"rollback_required,omitzero"`
	// MaxDecision is the most that a call can get: allow, ask or deny.
	MaxDecision call.Verdict  `json:"max_decision"`
	Descriptor  rawjson.Value `json:"descriptor"`

	dir string
}

// A Budget bounds one call. Zero means no bound but the stated size limit.
type Budget struct {
	Time          string `json:"time,omitempty"`
	ResultBytes   int64  `json:"result_bytes,omitzero"`
	ArgumentBytes int64  `json:"argument_bytes,omitzero"`
}

// The words that a file may use.
const (
	Trusted   = "trusted"
	Untrusted = "untrusted"
	Blocked   = "blocked"

	MaskSecrets  = "secrets"
	MaskByPolicy = "policy"

	RealDispatch = "real_dispatch"
	ReadOnly     = "read_only"
	NativeOnly   = "native_only"
)

// Read reads and checks a file. It also returns the document, which is what is signed or accepted.
func Read(path string) (*File, rawjson.Value, error) {
	document, err := textfile.ReadDocument(path)
	if err != nil {
		return nil, document, err
	}
	file, err := Parse(path, document)
	return file, document, err
}

// Parse checks a document that was read from path.
func Parse(path string, document rawjson.Value) (*File, error) {
	var f File
	if err := json.Unmarshal(document.Raw(), &f, json.RejectUnknownMembers(true)); err != nil {
		if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
			err = fmt.Errorf("%s: %w", wrong.JSONPointer, cmp.Or(wrong.Err, errors.New("the value is of the wrong type")))
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if f.Version != 1 {
		return nil, fmt.Errorf("%s: version must be 1", path)
	}
	for _, server := range f.Servers {
		if err := server.check(filepath.Dir(path)); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return &f, nil
}

func (s *Server) check(dir string) error {
	if s == nil || s.Name == "" || slices.Contains(s.Tools, nil) {
		return errors.New("each server and each tool needs a name")
	}
	if err := oneOf("trust", s.Trust, Trusted, Untrusted, Blocked); err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	for _, c := range s.Tools {
		c.dir = dir
		if err := c.check(); err != nil {
			return fmt.Errorf("%s: %w", call.FullName(s.Name, c.Name), err)
		}
	}
	return nil
}

func (c *Contract) check() error {
	errs := []error{
		oneOf("redaction", c.Redaction, MaskSecrets, MaskByPolicy),
		oneOf("bucket", c.Bucket, RealDispatch, ReadOnly, NativeOnly),
		oneOf("max_decision", c.MaxDecision, call.Allow, call.Ask, call.Deny),
	}
	for _, capability := range c.Capabilities {
		errs = append(errs, oneOf("capabilities", capability, call.Capabilities...))
		if capability.ChangesState() && c.Bucket != RealDispatch {
			errs = append(errs, fmt.Errorf("bucket: a tool that can %s belongs in %s", capability, RealDispatch))
		}
	}
	for pointer, capabilities := range c.Resources {
		if pointer == "" || pointer[0] != '/' {
			errs = append(errs, fmt.Errorf("resources: %q is not a JSON Pointer, such as /path", pointer))
		}
		for _, capability := range capabilities {
			errs = append(errs, oneOf("resources", capability, call.Capabilities...))
		}
	}
	for _, pattern := range slices.Concat(c.Scopes, c.Egress) {
		if !doublestar.ValidatePattern(pattern) {
			errs = append(errs, fmt.Errorf("%q is not a valid pattern", pattern))
		}
	}
	if lasts, err := time.ParseDuration(cmp.Or(c.Budget.Time, "0")); err != nil || lasts < 0 || c.Budget.ResultBytes < 0 || c.Budget.ArgumentBytes < 0 {
		errs = append(errs, errors.New("budget: time is a duration such as 30s, and sizes are numbers of bytes"))
	}
	if c.Pin != catalog.Digest(c.Descriptor) {
		errs = append(errs, errors.New("pin: it is not the digest of the descriptor beside it; run `toolgate tools review` again"))
	}
	return cmp.Or(errs...)
}

func oneOf[S ~string](field string, value S, choices ...S) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("%s: %q is unknown; %s", field, value, suggest.Hint(string(value), choices))
}

// Server finds a server. Where either side does not know the source, the name decides.
func (f *File) Server(name, source string) *Server {
	if f == nil {
		return nil
	}
	for _, s := range f.Servers {
		if s.Name == name && (s.Source == source || s.Source == "" || source == "") {
			return s
		}
	}
	return nil
}

// Contract finds an item's contract, whatever text it was reviewed with.
func (s *Server) Contract(kind call.ItemKind, name string) *Contract {
	if s == nil {
		return nil
	}
	for _, c := range s.Tools {
		if c.Name == name && c.ItemKind() == kind {
			return c
		}
	}
	return nil
}

// IsSigned reports whether the server is reviewed, in a file that a trusted key has signed.
func (s *Server) IsSigned() bool { return s != nil && s.Signed }

// ItemKind returns what the contract is for.
func (c *Contract) ItemKind() call.ItemKind { return cmp.Or(c.Kind, call.Tool) }

// Classification returns the server's tools in their drift buckets.
func (s *Server) Classification() (classes provenance.Classification) {
	buckets := map[string]*[]string{RealDispatch: &classes.RealDispatch, ReadOnly: &classes.ReadOnly, NativeOnly: &classes.NativeOnly}
	for _, c := range s.Tools {
		if c.ItemKind() == call.Tool {
			*buckets[c.Bucket] = append(*buckets[c.Bucket], c.Name)
		}
	}
	return classes
}
