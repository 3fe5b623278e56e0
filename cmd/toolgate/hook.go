package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/adapter/hook"
	"github.com/toolgate/toolgate/internal/wiring"
)

func init() { commands["hook"] = newHookCommand }

func newHookCommand(a *app) *cobra.Command {
	var gate gateFlags
	gate.Brief = true
	options := hook.Options{Open: func(dry bool) (*hook.Backend, error) { return a.openForHook(&gate, dry) }}
	options.Notice = a.notice.Load
	cmd := &cobra.Command{
		Use:   "hook [HARNESS]",
		Short: "Answer one hook event of a coding agent, read from standard input",
		Long: "Answer one hook event of a coding agent, read from standard input.\n\n" +
			"HARNESS is claude-code, codex, gemini-cli, cursor or copilot. The answer is always in the dialect\n" +
			"of the payload. A fault exits with 2, which every harness takes for a denial.",
		Example: `  echo '{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"git reset --hard"}}' | toolgate hook`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Guard = a.invocation()
			if options.Guard.Guardian = gate.URL; len(args) > 0 {
				options.Harness = args[0]
			}
			answer, err := hook.Answer(cmd.Context(), os.Stdin, options)
			if len(answer) > 0 {
				_, err = os.Stdout.Write(answer)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&options.Event, "event", "", "the event's `name`, for a payload that does not carry it")
	cmd.Flags().BoolVar(&options.Managed, "managed", false, "this is the administrator's hook, which judges in place of the user's")
	gate.add(cmd)
	return cmd
}

func (a *app) invocation() wiring.Guard {
	return wiring.Guard{Home: a.home, Policy: a.policy, Store: a.store}
}

func (a *app) openForHook(f *gateFlags, dry bool) (*hook.Backend, error) {
	if dry {
		p, err := a.openDry()
		if err != nil {
			return nil, err
		}
		return &hook.Backend{Gate: p, Records: p.Store, Close: p.Close}, nil
	}
	gate, err := a.gate(f)
	if err != nil {
		return nil, err
	}
	return &hook.Backend{Gate: gate, Records: gate.records, Close: gate.Close}, nil
}
