package faults_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/toolgate/toolgate/internal/testkit"
)

func TestALockedDatabaseDeniesUntilItIsFree(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the database to be given up")
	}
	t.Parallel()
	m, server, database := testkit.NewMachine(t), notesServer(t), testkit.StartPostgres(t)
	m.Env = append(m.Env, "TOOLGATE_STORE="+database.URL)
	client := m.Guard("notes", server.Command()...)
	testkit.Ran(t, client.Call("save_note", `{}`))

	other, err := pgx.Connect(t.Context(), database.URL)
	must(t, err)
	_, err = other.Exec(t.Context(), "BEGIN; LOCK TABLE toolgate_ledger")
	must(t, err)
	waiting := client.BeginCall("save_note", `{}`)
	try(t, m, "ls", "deny", "the database", "lock")
	testkit.WasStopped(t, client.Answer(waiting), "the database", "lock")
	must(t, other.Close(t.Context()))

	testkit.Ran(t, client.Call("save_note", `{}`))
	try(t, m, "ls", "run")
	client.Close()
	everyCallIsRecorded(t, m, server)
}
