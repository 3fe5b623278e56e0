package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/toolgate/toolgate/internal/harness"
)

// addCompletion gives examples to the commands that cobra brings, and offers the values of flags.
func addCompletion(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	examples := map[string]string{
		"help":       "  toolgate help ledger verify",
		"completion": "  source <(toolgate completion bash)",
		"bash":       "  toolgate completion bash > ~/.local/share/bash-completion/completions/toolgate",
		"zsh":        `  toolgate completion zsh > "${fpath[1]}/_toolgate"`,
		"fish":       "  toolgate completion fish > ~/.config/fish/completions/toolgate.fish",
		"powershell": "  toolgate completion powershell | Out-String | Invoke-Expression",
	}
	var harnesses []string
	for _, h := range harness.All() {
		if h.Hooks != nil {
			harnesses = append(harnesses, h.Name)
		}
	}
	values := map[string][]string{
		"harness": harnesses,
		"dialect": {"posix", "powershell", "cmd"},
		"layer":   {"user", "project", "organisation"},
		"role":    {"agent", "viewer", "approver", "admin"},
	}
	eachCommand(root, func(cmd *cobra.Command) {
		if cmd.Example == "" {
			cmd.Example = examples[cmd.Name()]
		}
		if cmd.Name() == "hook" {
			cmd.ValidArgs = harnesses
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			words := values[flag.Name]
			if c, ok := flag.Value.(interface{ choices() []string }); ok {
				words = c.choices()
			}
			if words != nil { // it fails only for a flag that has its values already
				_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
			}
		})
	})
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, member := range cmd.Commands() {
		eachCommand(member, visit)
	}
}
