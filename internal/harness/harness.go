// Package harness holds all that toolgate knows about each coding agent and MCP client: how its
// hook payloads read, what its tools do, which answers it honours and where it keeps its settings.
// Each has one file of tables, and the rest of the package interprets them.
package harness

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/toolgate/toolgate/internal/home"
)

// A Harness is a coding agent, or an MCP client that has no hooks.
type Harness struct {
	// Name is the value of `harness` in a policy, and Title what people call it.
	Name, Title string
	// Program is its command, and Folder holds its user's settings. Either shows it to be installed.
	Program string
	Folder  func(Dirs) string
	// Hooks is nil for a client without hooks of its own.
	Hooks *Hooks
	// HookedBy names the harness whose hook files this client reads in place of its own.
	HookedBy string
	// ServerFiles lists where its MCP servers are configured.
	ServerFiles func(Dirs) []ServerFile
}

// All returns every harness, those with hooks first.
func All() []*Harness {
	return []*Harness{&claudeCode, &codex, &gemini, &cursor, &copilot, &vsCode, &claudeDesktop, &windsurf}
}

// Named returns the harness with hooks that has this name.
func Named(name string) (*Harness, error) {
	var names []string
	for _, h := range All() {
		if h.Hooks == nil {
			continue
		}
		if h.Name == name {
			return h, nil
		}
		names = append(names, h.Name)
	}
	return nil, fmt.Errorf("there is no harness %q: choose from %s", name, strings.Join(names, ", "))
}

// Hooks describes a harness's hook settings.
type Hooks struct {
	// UserFile is where toolgate's hooks go, and ManagedFile where an administrator's do.
	UserFile, ManagedFile func(Dirs) string
	// Enabler names a section of the managed file, and the setting in it that keeps hooks on
	// whatever a user's own settings say.
	Enabler []string
	// Events are the ones that toolgate registers for, the main one before a tool first.
	Events []string
	// Flat says that an event lists its entries directly, in a file marked "version": 1.
	// Otherwise it lists groups, each with its own "hooks".
	Flat bool
	// Strict says that the harness skips a file that holds a comment or a trailing comma, and
	// RefusesBOM that it skips one with a byte-order mark.
	Strict, RefusesBOM bool
	// Entry returns the members of one hook entry.
	Entry func(command Command, goos string) []Member
	// NamesEvent says that the payload lacks the event's name, so the command line must carry it.
	NamesEvent bool
	// Switches are the settings that turn hooks off, and SwitchFiles where they can stand.
	Switches    []Switch
	SwitchFiles func(Dirs) []string
	// Trust is the step that the person must take before the harness runs a new hook, if any.
	Trust *Trust
	// Distrusts, if set, reports whether the harness runs no hook in the project's folder.
	Distrusts func(Dirs) bool
	// Probe returns the payloads that the harness sends, by event, before it runs a shell command.
	Probe func(command, cwd string) []Payload
}

// TimeoutSeconds is how long every harness is told to wait for a hook.
const TimeoutSeconds = 30

// A Member is one setting of a hook entry: a string, a number, a boolean or a list of strings.
type Member struct {
	Name  string
	Value any
}

// A Payload is a hook's input for one event.
type Payload struct{ Event, JSON string }

// A Switch is a setting that turns hooks off.
type Switch struct {
	Pointer string
	// Off is the JSON value that does so. Empty means a list that mentions toolgate.
	Off string
}

// Trust describes a harness that skips a hook until the person has accepted it.
type Trust struct {
	Step string
	// Given reports whether the person has accepted this entry of the user's hook file.
	Given func(d Dirs, entry HookEntry) bool
}

// Dirs are the folders that settings are looked for in.
type Dirs struct {
	// OS is a value of GOOS.
	OS string
	// Home is the person's, and Project the folder that the agent works in, if that is known.
	Home, Project string
	Getenv        func(string) string
}

// Here returns the folders of this machine and user.
func Here(project string) Dirs {
	return Dirs{OS: runtime.GOOS, Home: home.UserDir(), Project: project, Getenv: os.Getenv}
}

// inHome returns a folder in the home folder, unless the variable moves it.
func (d Dirs) inHome(variable, name string) string {
	return cmp.Or(d.Getenv(variable), filepath.Join(d.Home, name))
}

// appData returns a desktop application's settings folder.
func (d Dirs) appData(name string) string {
	return filepath.Join(d.byOS(
		d.inHome("XDG_CONFIG_HOME", ".config"),
		filepath.Join(d.Home, "Library", "Application Support"),
		d.inHome("APPDATA", filepath.Join("AppData", "Roaming")),
	), name)
}

func (d Dirs) byOS(linux, mac, windows string) string {
	switch d.OS {
	case "darwin":
		return mac
	case "windows":
		return windows
	}
	return linux
}

// inProject returns where a project's file can be: in the working folder, and in each folder
// above it up to the top of its repository. The home folder is nobody's project.
func (d Dirs) inProject(name string) (paths []string) {
	for dir := d.Project; filepath.IsAbs(dir) && dir != d.Home && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		paths = append(paths, filepath.Join(dir, name))
		if exists(filepath.Join(dir, ".git")) {
			return paths
		}
	}
	return paths[:min(len(paths), 1)]
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
