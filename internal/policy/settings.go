package policy

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/rawjson"
)

// settings are all of a policy file but its rules.
type settings struct {
	production, observe, builtin, requireProvenance bool

	fallback   call.Verdict
	approvers  []Approver
	keys       []TrustedKey
	model      *Model
	retention  time.Duration
	stamps     []stampValues
	exceptions []exception
}

type exception struct {
	rule  string
	match matches
}

// stampValues are the operator's own words for the stamps of some tools.
type stampValues struct {
	server, tool string
	values       map[string]string
}

const defaultModelTimeout = 10 * time.Second

var (
	fileKeys = []string{
		"rules", "version", "profile", "default", "builtin", "mode", "approvers", "keys", "model",
		"ledger", "require_provenance", "stamps", "except",
	}
	profileNames  = []string{"development", "production", "adversarial"}
	fallbacks     = []call.Verdict{call.Allow, call.Ask, call.Deny}
	approverKeys  = []string{"name", "key", "callers"}
	trustedKeys   = []string{"name", "key", "file"}
	modelKeys     = []string{"url", "name", "key_env", "timeout"}
	ledgerKeys    = []string{"keep"}
	exceptionKeys = []string{"rule", "match", "reason"}
	stampKeys     = []string{
		"server", "tool", "claim", "grounds", "warrant", "qualifier", "rebuttal",
		"scope", "signal_type", "attribution", "uncertainty",
	}
)

func (r *reader) settings(v rawjson.Value, authority call.Authority) (s settings) {
	if !r.object(v, "a policy", fileKeys) {
		return s
	}
	if version := v.Get("version"); version.Exists() && r.text(version, "version") != "1" {
		r.fail(version, "this toolgate reads version 1 of the policy language, not %s", version)
	}
	profile := choose(r, v.Get("profile"), "profile", profileNames)
	s.production = profile != "" && profile != "development"
	s.observe = choose(r, v.Get("mode"), "mode", modeNames) == "observe"
	s.fallback = cmp.Or(choose(r, v.Get("default"), "default", fallbacks), call.Allow)
	s.builtin = r.flag(v.Get("builtin"), "builtin", authority == call.User) && authority != call.Project
	s.requireProvenance = r.flag(v.Get("require_provenance"), "require_provenance", false)
	if ledger := v.Get("ledger"); ledger.Exists() && r.object(ledger, "ledger", ledgerKeys) {
		s.retention = r.duration(ledger.Get("keep"), "keep")
	}
	if model := v.Get("model"); model.Exists() && r.object(model, "model", modelKeys) {
		s.model = r.model(model)
	}
	for _, entry := range r.entries(v, "approvers", approverKeys, "name") {
		s.approvers = append(s.approvers, Approver{
			Name: r.text(entry.Get("name"), "name"), Key: r.text(entry.Get("key"), "key"),
			Callers: r.texts(entry.Get("callers"), "callers"), Authority: authority,
		})
	}
	for _, entry := range r.entries(v, "keys", trustedKeys, "name") {
		s.keys = append(s.keys, r.trustedKey(entry))
	}
	for _, entry := range r.entries(v, "stamps", stampKeys) {
		s.stamps = append(s.stamps, r.stampValues(entry))
	}
	for _, entry := range r.entries(v, "except", exceptionKeys, "rule") {
		e := exception{r.text(entry.Get("rule"), "rule"), r.matches(entry.Get("match"), "match")}
		if e.match == nil {
			e.match = matches{nil}
		}
		s.exceptions = append(s.exceptions, e)
	}
	return s
}

// entries returns the mappings in a list, each with known keys and the needed ones.
func (r *reader) entries(file rawjson.Value, name string, keys []string, needed ...string) []rawjson.Value {
	return slices.DeleteFunc(r.list(file.Get(name), name), func(entry rawjson.Value) bool {
		what := "an entry of " + name
		if !r.object(entry, what, keys) {
			return true
		}
		r.need(entry, what, needed...)
		return false
	})
}

func (r *reader) model(v rawjson.Value) *Model {
	r.need(v, "model", "url", "name")
	m := &Model{
		URL: r.text(v.Get("url"), "url"), Name: r.text(v.Get("name"), "name"), KeyEnv: r.text(v.Get("key_env"), "key_env"),
		Timeout: cmp.Or(r.duration(v.Get("timeout"), "timeout"), defaultModelTimeout),
	}
	switch address, err := url.Parse(m.URL); {
	case m.URL == "":
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		r.fail(v.Get("url"), "url must be an address such as http://127.0.0.1:11434/v1")
	case address.User != nil:
		r.fail(v.Get("url"), "url must not hold a password; name an environment variable with key_env")
	}
	return m
}

func (r *reader) trustedKey(v rawjson.Value) TrustedKey {
	k := TrustedKey{Name: r.text(v.Get("name"), "name"), File: r.text(v.Get("file"), "file")}
	if inline := v.Get("key"); inline.Kind() == rawjson.Object {
		k.Key = inline.String()
	} else {
		k.Key = r.text(inline, "key")
	}
	if (k.Key == "") == (k.File == "") {
		r.fail(v, `an entry of keys needs either "key" or "file"`)
	}
	return k
}

func (r *reader) stampValues(v rawjson.Value) stampValues {
	s := stampValues{server: "*", tool: "*", values: map[string]string{}}
	for name, value := range v.Members() {
		switch {
		case name.Is("server"):
			s.server = r.pattern(keyServer, value)
		case name.Is("tool"):
			s.tool = r.pattern(keyTool, value)
		default:
			s.values[name.Text()] = r.text(value, name.Text())
		}
	}
	return s
}

func (s *settings) approverNames() (names []string) {
	for _, approver := range s.approvers {
		names = append(names, approver.Name)
	}
	return names
}
