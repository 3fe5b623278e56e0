package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"text/tabwriter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/toolgate/toolgate/internal/home"

	"github.com/toolgate/toolgate/internal/terminal"
)

// An app holds the flags that every command shares.
type app struct {
	home, policy, store, lock string
	json, yes                 bool
	// strict refuses a user policy that has never been valid, where no agent would be locked out.
	strict bool
	// progress is set by a command that a person waits for.
	progress func(task string, done, total uint64)
	notice   atomic.Pointer[string]
}

func (a *app) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.home, "home", "", "the state `folder` (default $TOOLGATE_HOME, then the platform's own)")
	flags.StringVar(&a.policy, "policy", "", "the user policy `file` (default $TOOLGATE_POLICY, then policy.yaml in the state folder)")
	flags.StringVar(&a.store, "store", "", "a PostgreSQL `URL` in place of the embedded store (default $TOOLGATE_STORE)")
	flags.StringVar(&a.lock, "lock", "", "the review `file` (default $TOOLGATE_LOCK, then toolgate.lock in the workspace or the state folder)")
	flags.BoolVar(&a.json, "json", false, "print JSON")
	flags.BoolVarP(&a.yes, "yes", "y", false, "do not ask for confirmation")
}

// stateDir returns the state folder, for a command that opens no pipeline.
func (a *app) stateDir() (string, error) {
	if a.home != "" {
		return filepath.Abs(a.home)
	}
	return home.Dir()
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
	if !interactive() {
		return errors.New("this needs confirmation: run it in a terminal, or add --yes")
	}
	fmt.Fprintf(os.Stderr, "%s [y/N] ", question)
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	if !isYes(answer) {
		return failed(errors.New("nothing was changed"))
	}
	return nil
}

// showAndConfirm is for a command that names exactly what it does. In a terminal the person gets
// one more look; a script has already said what it wants.
func (a *app) showAndConfirm(text, question string) error {
	if a.yes || !interactive() {
		return nil
	}
	fmt.Fprint(os.Stderr, text)
	return a.confirm(question)
}

func interactive() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// report prints v under --json, and the sentence otherwise.
func (a *app) report(v any, format string, args ...any) error {
	if a.json {
		return printJSON(v)
	}
	_, err := fmt.Println(terminal.Text(fmt.Sprintf(format, args...)))
	return err
}

// printTable lines up rows, each cell kept to one line of plain text.
func printTable(rows [][]string) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = terminal.Line(row[i])
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	return w.Flush()
}

func isYes(answer string) bool {
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
