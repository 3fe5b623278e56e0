package setup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/internal/wiring"
	"github.com/toolgate/toolgate/rawjson"
)

// A Report is the outcome of a health check.
type Report struct {
	OK      bool                 `json:"ok"`
	Checks  []Check              `json:"checks"`
	Layers  []policy.LayerStatus `json:"policy"`
	Servers []ServerState        `json:"servers"`
}

// A Check is one finding.
type Check struct {
	Subject string `json:"subject"`
	State   Health `json:"state"`
	Detail  string `json:"detail"`
}

// Health is the outcome of a [Check]. Only a failure fails the report.
type Health string

// The outcomes.
const (
	Healthy Health = "ok"
	Warning Health = "warning"
	Failed  Health = "failed"
)

// A ServerState says how one configured MCP server is guarded: "proxied", "hook only" or "unguarded".
type ServerState struct {
	Agent string `json:"agent"`
	Name  string `json:"name"`
	State string `json:"state"`
	Path  string `json:"path"`
}

func (r *Report) add(subject string, state Health, format string, args ...any) {
	if check := (Check{subject, state, fmt.Sprintf(format, args...)}); !slices.Contains(r.Checks, check) {
		r.Checks = append(r.Checks, check)
	}
	r.OK = r.OK && state != Failed
}

// Doctor checks the store, the policy, and each agent's hooks and servers. With repair, a
// damaged store is first set aside.
func (m Machine) Doctor(ctx context.Context, repair bool) *Report {
	sources := policy.SourceOptions{Home: m.Guard.Home, UserFile: m.Guard.Policy, UserHome: m.Home}
	r := &Report{OK: true, Layers: policy.Inspect(sources, m.Project)}
	m.checkStore(ctx, r, repair)
	for _, layer := range r.Layers {
		checkLayer(r, layer)
	}
	agents, hooked := m.installed()
	if len(agents) == 0 {
		r.add("agents", Warning, "none was found")
	}
	working := map[string]bool{}
	for _, h := range hooked {
		state, detail := m.checkHooks(ctx, h)
		r.add(h.Title, state, "%s", detail)
		working[h.Name] = state != Failed
	}
	for _, h := range agents {
		m.checkServers(r, h, working[cmp.Or(h.HookedBy, h.Name)])
	}
	return r
}

func checkLayer(r *Report, layer policy.LayerStatus) {
	subject := string(layer.Authority) + " policy"
	switch {
	case layer.Problem != "" && layer.Digest != "":
		r.add(subject, Failed, "%s\nThe last good version stays in force.", layer.Problem)
	case layer.Problem != "":
		r.add(subject, Failed, "%s", layer.Problem)
	case layer.Observe:
		r.add(subject, Warning, "%s only observes, and stops nothing", layer.Path)
	case !exists(layer.Path):
		r.add(subject, Healthy, "the built-in rules; add your own in %s", layer.Path)
	default:
		r.add(subject, Healthy, "%s: %s", layer.Path, layer.Summary())
	}
}

// checkHooks looks at the administrator's hooks, if there are any, and at the user's.
func (m Machine) checkHooks(ctx context.Context, h *harness.Harness) (Health, string) {
	state, detail := Failed, "has no toolgate hook: run `toolgate init`"
	managed := false
	for i, path := range []string{h.Hooks.ManagedFile(m.Dirs), h.Hooks.UserFile(m.Dirs)} {
		settings, err := harness.ReadSettings(path)
		if err != nil {
			return Failed, fmt.Sprintf("%s: %v", path, err)
		}
		entries := wiring.OwnHooks(settings)
		if len(entries) == 0 {
			continue
		}
		if managed = managed || i == 0; !managed {
			stored, _ := os.ReadFile(path) // it has just been read
			if err := m.whySkipped(h, path, stored); err != nil {
				return Failed, err.Error()
			}
			if m.untrusted(h, settings) {
				return Failed, "the hooks are not trusted yet: " + h.Hooks.Trust.Step
			}
		}
		if state, detail = m.tryHooks(ctx, h, entries); state != Healthy {
			return state, path + ": " + detail
		}
	}
	if state == Healthy && h.Hooks.Distrusts != nil && h.Hooks.Distrusts(m.Dirs) {
		return Warning, "it runs no hook in " + m.Project + ", because you told it not to trust that folder; elsewhere " + detail
	}
	return state, detail
}

// whySkipped finds what would make the harness skip the user's hook file, given its bytes.
func (m Machine) whySkipped(h *harness.Harness, path string, stored []byte) error {
	text, _ := io.ReadAll(textfile.NewReader(bytes.NewReader(stored))) // it has been parsed already
	switch {
	case h.Hooks.RefusesBOM && !bytes.Equal(text, stored):
		return fmt.Errorf("%s skips %s, because it starts with a byte-order mark: save it as plain UTF-8", h.Title, path)
	case h.Hooks.Strict && !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)):
		return fmt.Errorf("%s skips %s, because it is not strict JSON: remove its comments and trailing commas", h.Title, path)
	}
	if h.Hooks.SwitchFiles != nil {
		for _, file := range h.Hooks.SwitchFiles(m.Dirs) {
			other, _ := harness.ReadSettings(file) // a broken file switches nothing
			if pointer := h.Hooks.TurnedOff(other); pointer != "" {
				return fmt.Errorf("hooks are turned off by %s in %s", pointer[1:], file)
			}
		}
	}
	return nil
}

func (m Machine) untrusted(h *harness.Harness, settings rawjson.Value) bool {
	return h.Hooks.Trust != nil && slices.ContainsFunc(wiring.OwnHooks(settings), func(entry harness.HookEntry) bool {
		return !h.Hooks.Trust.Given(m.Dirs, entry)
	})
}

// These are only ever shown to a hook. The dangerous one is denied outright, so it opens no request.
const harmless, dangerous = "echo toolgate doctor", "dd if=/dev/zero of=/dev/sda"

func (m Machine) tryHooks(ctx context.Context, h *harness.Harness, entries []harness.HookEntry) (Health, string) {
	byEvent := map[string]harness.HookEntry{}
	for _, event := range h.Hooks.Events {
		i := slices.IndexFunc(entries, func(e harness.HookEntry) bool { return e.Event == event && e.Matcher == "" })
		if i < 0 {
			return Failed, fmt.Sprintf("no toolgate hook sees every %s event: run `toolgate init`", event)
		}
		if _, err := exec.LookPath(entries[i].Command()[0]); err != nil {
			return Failed, fmt.Sprintf("the hook cannot start (%v): run `toolgate init`", errors.Unwrap(err))
		}
		byEvent[event] = entries[i]
	}
	for _, command := range []string{dangerous, harmless} {
		for _, payload := range h.Hooks.Probe(command, cmp.Or(m.Project, m.Home)) {
			switch answer, err := m.runHook(ctx, byEvent[payload.Event], payload.JSON); {
			case err != nil:
				return Failed, err.Error()
			case command == dangerous && !harness.Stops(answer):
				return Failed, fmt.Sprintf("the hook lets `%s` through; is toolgate paused, observing, or without its built-in rules?", command)
			case command == harmless && harness.Stops(answer):
				return Warning, fmt.Sprintf("the hook works, and stops even `%s`: %s", command, bytes.TrimSpace(answer))
			}
		}
	}
	return Healthy, "the hook passes a harmless call and stops a dangerous one"
}

// runHook starts an entry as its harness would, with little of the environment.
func (m Machine) runHook(ctx context.Context, entry harness.HookEntry, payload string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, harness.TimeoutSeconds*time.Second)
	defer cancel()
	argv := harness.Command{"/bin/sh", "-c", entry.Script()}
	if entry.Value.Get("args").Exists() {
		argv = entry.Command()
	} else if m.OS == "windows" {
		argv = harness.Command{"powershell", "-NoProfile", "-Command", entry.Script()}
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(payload), &stderr
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "TOOLGATE_") })
	answer, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("the hook failed (%w): %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return answer, nil
}

func (m Machine) checkServers(r *Report, h *harness.Harness, hooked bool) {
	for _, file := range h.ServerFiles(m.Dirs) {
		settings, err := harness.ReadSettings(file.Path)
		if err != nil {
			r.add(h.Title, Failed, "%s: %v", file.Path, err)
		}
		for _, s := range file.Servers(settings) {
			state := "unguarded"
			if hooked {
				state = "hook only"
			}
			if line, wrapped := wiring.ParseLine(s.Command(), "run"); wrapped {
				if _, err := exec.LookPath(line.Program); err != nil {
					r.add(h.Title, Failed, "the server %s cannot start (%v): run `toolgate init`", s.Name, errors.Unwrap(err))
				} else if !file.Shared || m.Guard.Proxies(s) {
					state = "proxied"
				}
			}
			r.Servers = append(r.Servers, ServerState{h.Title, s.Name, state, file.Path})
		}
	}
}
