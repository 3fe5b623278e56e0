// Package shell reports what a command line would do, without running it.
//
// The command is parsed and then followed as a shell would follow it, with values that may be
// partly unknown. Each value remembers the actions that it came from, so that a file which
// reaches curl is known to be sent out, and a download which reaches sh is known to be run.
// What each program does with its arguments is in the file of its family; programs.go is the index.
package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/paths"
)

// Past any of these limits a command is reported as [call.Unreadable].
const (
	maxCommand = 1 << 20  // bytes of one script
	maxText    = 64 << 20 // bytes that expansion and parsing handle in all
	maxSteps   = 20_000   // commands, assignments and paths
	maxNesting = 48       // scripts, functions and wrappers inside each other
)

// Analyse returns the actions of a command line that starts in the resolver's folder. A command
// that does not parse or is past a limit has an action with the trait [call.Unreadable].
func Analyse(command string, dialect call.Dialect, r *paths.Resolver) []call.Action {
	a := &analysis{scope: scope{place: place{resolver: r}}, actions: make([]call.Action, 0, 4)}
	a.show(a.script(literal(command), dialect, value{}))
	if a.exhausted() {
		a.unreadable(command)
	}
	// Handing a secret to the program that needs it is what the secret is for.
	return slices.DeleteFunc(a.actions, func(action call.Action) bool {
		return action.Capability == call.CredentialsAccess && len(action.Traits) == 0
	})
}

// An analysis is the state of the imagined shell, and the actions found so far.
type analysis struct {
	scope
	actions  []call.Action
	bindings []binding
	// functions and aliases outlive a subshell here, which can only find more. Git's aliases
	// and remotes are among the aliases, under names that start with "git ".
	functions map[string]*function
	aliases   map[string]string
	// files holds what the command has written, by absolute path.
	files map[string]file
	links []mount
	// moved holds what came from outside the project, and where it was put.
	moved []mount
	// archive is the last one unpacked, and archiveFolder where its files went.
	archive       value
	archiveFolder string
	// branch is the git branch that the command has switched to, and stashed the folder in
	// which it has put the uncommitted work aside.
	branch, stashed string
	// destroyPlan is the file in which Terraform has saved a plan to destroy.
	destroyPlan string
	// interactive and connection count the actions up to the last shell that reads its input,
	// and up to the last raw network connection.
	interactive, connection int

	// A command is followed once for each value that its variables may have: choice is the
	// current round, and choices the number of rounds found to be needed.
	choice, choices int

	steps, bytes, nesting int
}

// A scope is what a subshell gets a copy of.
type scope struct {
	place place
	// otherPlace is where the shell is if a conditional cd was not taken.
	otherPlace *place
	// unmoved is where the shell still is if a cd failed and nothing checked that.
	unmoved *place
	// stopsOnError says that set -e is in force.
	stopsOnError bool
	previous     *place
	arguments    []value // $0, $1 and so on; nil if unknown
	source       value   // the script being followed
	piped        value   // the input of the command whose words are being expanded
	dialect      call.Dialect
}

type function struct {
	body    *syntax.Stmt
	source  value
	running bool
}

func (a *analysis) exhausted() bool {
	return a.steps > maxSteps || a.bytes > maxText
}

// step counts one piece of work and reports whether it is within the limits.
func (a *analysis) step() bool {
	a.steps++
	return !a.exhausted()
}

// nested runs f one level deeper.
func (a *analysis) nested(f func() value) value {
	if a.nesting >= maxNesting {
		a.steps = maxSteps
	}
	if !a.step() {
		return value{}
	}
	a.nesting++
	out := f()
	a.nesting--
	return out
}

// subshell runs f and then forgets its variables and its folder.
func (a *analysis) subshell(f func() value) value {
	saved, mark := a.scope, len(a.bindings)
	out := f()
	a.scope, a.bindings = saved, a.bindings[:mark]
	return out
}

// script follows a script in the current shell and returns its output.
func (a *analysis) script(text value, dialect call.Dialect, stdin value) value {
	a.bytes += len(text.text)
	if len(text.text) > maxCommand {
		a.unreadable(text.text)
		return value{}
	}
	outerSource, outerDialect := a.source, a.dialect
	a.source, a.dialect = text, dialect
	out := a.nested(func() value {
		switch dialect {
		case call.PowerShell:
			return a.powerShell(stdin)
		case call.Cmd:
			return a.cmd(stdin)
		}
		return a.posix(stdin)
	})
	a.source, a.dialect = outerSource, outerDialect
	return out
}

func (a *analysis) unreadable(text string) {
	a.actions = append(a.actions, call.Action{Capability: call.ProcessExecute, Traits: []call.Trait{call.Unreadable}, From: excerpt(text)})
}

// mark adds a trait to the action at index i.
func (a *analysis) mark(i int, trait call.Trait) {
	if action := &a.actions[i]; !action.Has(trait) {
		action.Traits = append(slices.Clip(action.Traits), trait)
	}
}

// show notes that a value is printed for the model.
func (a *analysis) show(v value) {
	for _, o := range v.origins {
		if !o.consumed && a.actions[o.action].Capability != call.NetworkEgress {
			a.mark(o.action, call.Shown)
		}
	}
}

// excerpt returns the start of a command for a message. It cuts at white space, so as to leave
// no half of a secret that masking would not recognise.
func excerpt(text string) string {
	const longest = 240
	if len(text) > longest {
		text = text[:max(strings.LastIndexAny(text[:longest], " \t\n"), 0)] + " " + some
	}
	return display(strings.TrimRight(text, "; \t\r\n"))
}
