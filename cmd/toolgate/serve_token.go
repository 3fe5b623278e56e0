package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/signin"
	"github.com/toolgate/toolgate/rawjson"
)

type madeToken struct {
	Token string `json:"token"`
	// Entry goes under `tokens` in the configuration file.
	Entry struct {
		Name    string      `json:"name"`
		Role    signin.Role `json:"role"`
		Groups  []string    `json:"groups,omitempty"`
		SHA256  string      `json:"sha256"`
		Expires time.Time   `json:"expires,omitzero"`
	} `json:"entry"`
}

func newTokenCommand(a *app) *cobra.Command {
	var made madeToken
	entry := &made.Entry
	cmd := &cobra.Command{
		Use: "token NAME", Short: "Make a bearer token, and its entry for the configuration file", Args: cobra.ExactArgs(1),
		Example: "  toolgate serve token ci-agent --group ci\n  toolgate serve token prometheus --role viewer --expires 2160h",
	}
	cmd.Flags().StringVar((*string)(&entry.Role), "role", string(signin.Agent), "agent, viewer, approver or admin")
	cmd.Flags().StringArrayVar(&entry.Groups, "group", nil, "a `group` that rules can match; may be repeated")
	lasts := cmd.Flags().Duration("expires", 0, "the `duration` for which it is valid (default: until its entry is removed)")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		entry.Name = args[0]
		made.Token, entry.SHA256 = signin.NewToken()
		if err := (&signin.Token{Name: entry.Name, Role: entry.Role, SHA256: entry.SHA256}).Check(); err != nil {
			return err
		}
		if *lasts != 0 {
			entry.Expires = time.Now().Add(*lasts).UTC().Truncate(time.Second)
		}
		members, err := rawjson.From(entry)
		if err != nil {
			return err
		}
		var lines []string
		for name, value := range members.Members() {
			lines = append(lines, fmt.Sprintf("%s: %s", name.Text(), value))
		}
		return a.report(made, "The token, shown only now:\n\n  %s\n\nAdd this to the configuration file, and restart the server:\n\ntokens:\n  - %s",
			made.Token, strings.Join(lines, "\n    "))
	}
	return cmd
}
