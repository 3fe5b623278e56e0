package faults_test

import (
	"testing"
	"testing/synctest"

	"github.com/toolgate/toolgate"
	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/testkit"
)

func saveNote(t *testing.T, m *testkit.Machine) *call.Decision {
	guardian, err := toolgate.Open(toolgate.Options{Home: m.State})
	must(t, err)
	defer func() { must(t, guardian.Close()) }()
	return guardian.Decide(t.Context(), &call.Call{Scene: call.Scene{Cwd: m.Project}, Kind: call.MCP, Server: "notes", Tool: "save_note"})
}

// inThePast runs a function while the clock reads the year 2000.
func inThePast(t *testing.T, f func(*testing.T)) { synctest.Test(t, f) }

func TestAClockSetBackProlongsNoPermission(t *testing.T) {
	for name, permit := range map[string]func(ticket string) []string{
		"pause":    func(string) []string { return []string{"pause", "10m"} },
		"approval": func(ticket string) []string { return []string{"approvals", "approve", ticket} },
		"grant":    func(ticket string) []string { return []string{"approvals", "approve", ticket, "--for", "10m"} },
	} {
		t.Run(name, func(t *testing.T) {
			m := testkit.NewMachine(t)
			m.Policy(holdsAndDenies)
			m.Must(permit(saveNote(t, m).Ticket.ID)...)
			inThePast(t, func(t *testing.T) {
				if d := saveNote(t, m); d.Verdict != call.Ask {
					t.Errorf("%s: %s", d.Verdict, d.Reason)
				}
			})
			m.Must("ledger", "verify")
		})
	}
}

func TestAfterTheClockLeapsAheadACallCanBeApprovedAfresh(t *testing.T) {
	m := testkit.NewMachine(t)
	m.Policy(holdsAndDenies)
	var old string
	inThePast(t, func(t *testing.T) { old = saveNote(t, m).Ticket.ID })
	if out := m.Run("", "approvals", "approve", old); out.Status == 0 {
		t.Error("an expired request was approved")
	}
	m.Must("approvals", "approve", saveNote(t, m).Ticket.ID)
	if d := saveNote(t, m); d.Verdict != call.Allow {
		t.Errorf("%s: %s", d.Verdict, d.Reason)
	}
	m.Must("ledger", "verify")
}
