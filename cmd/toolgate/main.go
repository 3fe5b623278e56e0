// Command toolgate decides an AI agent's tool calls before they run, and keeps proof.
package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/version"
)

// An exitStatus ends a command that has already said what happened.
type exitStatus int

const (
	exitFailed     exitStatus = 1 // blocked, or failed its check
	exitBadInput   exitStatus = 2
	exitNeedsHuman exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// failed marks an error as a refusal or a failed check. Any other error is bad input or usage.
func failed(err error) error { return failure{err} }

type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// commands holds each top-level command's constructor. A hook is a new process for every tool
// call, so only the command that is named gets built.
var commands = map[string]func(*app) *cobra.Command{}

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	root := newRoot(args)
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if wrong := cmd.ValidateArgs(cmd.Flags().Args()); wrong != nil && wrong.Error() == err.Error() {
		err = fmt.Errorf("%w\nUsage: %s", err, cmd.UseLine())
	}
	notify(err.Error())
	if _, ok := errors.AsType[failure](err); ok {
		return int(exitFailed)
	}
	return int(exitBadInput)
}

func newRoot(args []string) *cobra.Command {
	a := &app{}
	root := &cobra.Command{
		Use:           "toolgate",
		Short:         "Decide an AI agent's tool calls before they run, and keep proof",
		Example:       "  toolgate demo\n  toolgate init\n  toolgate check -c 'git push --force'",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	a.addFlags(root)
	names := slices.Sorted(maps.Keys(commands))
	if len(args) > 0 && commands[args[0]] != nil {
		names = args[:1]
	}
	for _, name := range names {
		root.AddCommand(commands[name](a))
	}
	if len(names) > 1 {
		addCompletion(root)
	}
	return root
}

// group makes a command that only holds others, and refuses a word that is none of them.
func group(name, short, example string, members ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Example: example, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(members...)
	return cmd
}
