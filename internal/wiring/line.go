// Package wiring knows the command lines that put toolgate into an agent's settings: how they
// are written, whether a line that is found there really starts this guard, and which edits
// would take one away.
package wiring

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/internal/home"
)

// A Guard is one way of starting toolgate: the program, and the values of --home, --policy and
// --store. An empty value is left to the environment.
type Guard struct {
	Program, Home, Policy, Store string
	// These are the flags for a remote Guardian.
	Guardian, ACSKey   string
	RefuseModelWritten bool
}

// Resolved fills in what the environment supplies.
func (g Guard) Resolved() Guard {
	if g.Program == "" {
		g.Program, _ = os.Executable() // if unknown, no line is taken for this guard's
	}
	if g.Home == "" {
		g.Home, _ = home.Dir() // opening the store reports the error
	}
	g.Policy, g.Store = cmp.Or(g.Policy, os.Getenv("TOOLGATE_POLICY")), cmp.Or(g.Store, os.Getenv("TOOLGATE_STORE"))
	g.Guardian = cmp.Or(g.Guardian, os.Getenv("TOOLGATE_GUARDIAN"))
	return g
}

// Command returns the line that runs a toolgate command with the guard's settings.
func (g Guard) Command(words ...string) harness.Command {
	command := append(harness.Command{g.Program}, words...)
	for _, flag := range [][]string{{"--home", g.Home}, {"--policy", g.Policy}, {"--store", g.Store}, {"--guardian", g.Guardian}, {"--acs-key", g.ACSKey}} {
		if flag[1] != "" {
			command = append(command, flag...)
		}
	}
	if g.RefuseModelWritten {
		command = append(command, "--refuse-model-written")
	}
	return command
}

// Hook returns the line for one of a harness's events.
func (g Guard) Hook(h *harness.Harness, event string, managed bool) harness.Command {
	command := g.Command("hook", h.Name)
	if h.Hooks.NamesEvent {
		command = append(command, "--event", event)
	}
	if managed {
		command = append(command, "--managed")
	}
	return command
}

// A Line is a `toolgate hook` or `toolgate run` command found in an agent's settings.
type Line struct {
	Guard

	// Words are those before any "--" that are not flags: the command's name and its operands.
	Words []string
	// Harness, URL and Headers are flags of `run`, and Server the command after its "--".
	Harness string
	URL     string
	Headers []string
	Server  harness.Command
}

// ParseLine reads a command that looks like toolgate's, with this verb. Looks are enough to
// update or remove a line. To rely on one, see [Guard.Is].
func ParseLine(command harness.Command, verb string) (l Line, ok bool) {
	if len(command) < 2 || !slices.Contains(command, verb) {
		return Line{}, false
	}
	l.Program = command[0]
	if !namedToolgate(l.Program) && !isThisProgram(l.Program) {
		return Line{}, false
	}
	flags := pflag.NewFlagSet(verb, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	for flag, value := range map[string]*string{"home": &l.Home, "policy": &l.Policy, "store": &l.Store, "harness": &l.Harness, "name": new(""), "url": &l.URL} {
		flags.StringVar(value, flag, "", "")
	}
	flags.StringVar(&l.Guardian, "guardian", "", "")
	flags.StringVar(&l.ACSKey, "acs-key", "", "")
	flags.BoolVar(&l.RefuseModelWritten, "refuse-model-written", false, "")
	flags.StringArrayVar(&l.Headers, "header", nil, "")
	if flags.Parse(command[1:]) != nil {
		return Line{}, false
	}
	if l.Words = flags.Args(); flags.ArgsLenAtDash() >= 0 {
		l.Words, l.Server = l.Words[:flags.ArgsLenAtDash()], l.Words[flags.ArgsLenAtDash():]
	}
	return l, len(l.Words) > 0 && l.Words[0] == verb
}

func namedToolgate(program string) bool {
	name := strings.ToLower(program[strings.LastIndexAny(program, `/\`)+1:])
	return strings.TrimSuffix(name, ".exe") == "toolgate"
}

func isThisProgram(program string) bool { return sameProgram(program, Guard{}.Resolved().Program) }

// sameProgram never follows a relative path, whose meaning depends on the agent's folder.
func sameProgram(written, own string) bool {
	path, err := exec.LookPath(written)
	return err == nil && filepath.IsAbs(path) && SameFile(path, own)
}

// SameFile reports whether two paths lead to one file.
func SameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// Is reports whether the line starts this very program, with the same state and policy,
// and with its Guardian if it has one.
func (g Guard) Is(l Line) bool {
	own, other := g.Resolved(), l.Resolved()
	samePath := func(a, b string) bool { return a == b || filepath.IsAbs(b) && SameFile(a, b) }
	return sameProgram(other.Program, own.Program) && (own.Guardian == "" || own.Guardian == other.Guardian) &&
		samePath(own.Home, other.Home) && samePath(own.Policy, other.Policy) && own.Store == other.Store
}

// Proxies reports whether the entry starts its server behind this guard.
func (g Guard) Proxies(s harness.Server) bool {
	line, ok := ParseLine(s.Command(), "run")
	if address, _ := s.URL(); !ok || address != "" || len(line.Words) > 1 || s.File.Shared && s.Value.Get("envFile").Exists() {
		return false
	}
	for name, value := range s.Value.Get("env").Members() {
		switch strings.ToUpper(name.Text()) {
		case "TOOLGATE_HOME":
			line.Home = cmp.Or(line.Home, value.Text(), ".")
		case "TOOLGATE_POLICY":
			line.Policy = cmp.Or(line.Policy, value.Text(), ".")
		case "TOOLGATE_STORE":
			line.Store = cmp.Or(line.Store, value.Text(), ".")
		case "TOOLGATE_GUARDIAN":
			line.Guardian = cmp.Or(line.Guardian, value.Text(), ".")
		case "HOME", "USERPROFILE": // these also move the ~ of every rule
			return false
		case "XDG_STATE_HOME", "LOCALAPPDATA", "PATH":
			if line.Home == "" || !filepath.IsAbs(line.Program) {
				return false
			}
		}
	}
	return g.Is(line)
}

// ProxiesCall reports whether an MCP call is sure to pass through this guard's proxy: every entry
// that could be serving it is wrapped, and whatever the payload says of the server agrees.
func (g Guard) ProxiesCall(e *harness.Event) bool {
	return len(e.Servers) > 0 && !slices.ContainsFunc(e.Servers, func(s harness.Server) bool {
		return !g.Proxies(s) || !e.AgreesWith(s)
	})
}
