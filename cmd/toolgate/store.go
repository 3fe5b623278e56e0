package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/terminal"
)

func init() { commands["store"] = newStoreCommand }

func newStoreCommand(a *app) *cobra.Command {
	const example = "  toolgate store move --store postgres://toolgate@db.example.com/toolgate"
	return group("store", "Move the embedded store into PostgreSQL", example, &cobra.Command{
		Use: "move", Short: "Copy the whole embedded store into the database that --store names", Example: example, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			where, err := a.storeOptions()
			if err != nil {
				return err
			} else if where.URL == "" {
				return errors.New("name the database with --store URL")
			}
			m := newMeter()
			moved, err := store.Move(cmd.Context(), where, func(done, total uint64) { m.show("moving", done, total) })
			if m.clear(); err != nil {
				return err
			} else if a.json {
				return printJSON(moved)
			}
			fmt.Printf("Copied ledger entries: %d, records: %d, session logs: %d.\n", moved.Entries, moved.Records, moved.Logs)
			for _, name := range moved.Kept {
				fmt.Println("  The database keeps its own " + terminal.Line(name))
			}
			fmt.Println("The embedded store is unchanged. Set TOOLGATE_STORE to the same URL to use the database.")
			return nil
		},
	})
}
