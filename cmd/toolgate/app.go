package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// An app holds the flags that every command shares.
type app struct {
	policy, store, lock string
	json, yes           bool
}

func (a *app) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.policy, "policy", "", "the user policy `file` (default $TOOLGATE_POLICY, then policy.yaml in the state folder)")
	flags.StringVar(&a.store, "store", "", "a PostgreSQL `URL` in place of the embedded store (default $TOOLGATE_STORE)")
	flags.StringVar(&a.lock, "lock", "", "the review `file` (default $TOOLGATE_LOCK, then toolgate.lock in the workspace or the state folder)")
	flags.BoolVar(&a.json, "json", false, "print JSON")
	flags.BoolVarP(&a.yes, "yes", "y", false, "do not ask for confirmation")
}

// printJSON prints one indented value.
func printJSON(v any) error {
	out, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	_, err = fmt.Printf("%s\n", out)
	return err
}

// confirm returns nil once the person has agreed, or --yes was given.
func (a *app) confirm(question string) error {
	if a.yes {
		return nil
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return errors.New("this needs confirmation: run it in a terminal, or add --yes")
	}
	fmt.Fprintf(os.Stderr, "%s [y/N] ", question)
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	if !isYes(answer) {
		return failed(errors.New("nothing was changed"))
	}
	return nil
}

func isYes(answer string) bool {
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
