package hook

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/wiring"
)

// Notes are what one process tells the hooks that come after it. They approve nothing, so they
// need neither the store nor a sync.
type Notes struct{ guard wiring.Guard }

// NotesOf returns the notes in a guard's state folder.
func NotesOf(guard wiring.Guard) Notes { return Notes{guard} }

func (n Notes) shelf() *store.Shelf {
	return &store.Shelf{Dir: filepath.Join(n.guard.Resolved().Home, "hook-notes")}
}

func titleFile(server string) string { return fmt.Sprintf("%x.title", sha256.Sum256([]byte(server))) }

// SetTitle keeps what a wrapped server calls itself, since VS Code names its calls after that.
func (n Notes) SetTitle(server, title string) {
	const longest = 100
	_ = n.shelf().Put(titleFile(server), []byte(title[:min(len(title), longest)]), false) // without it, the hook judges too
}

func (n Notes) title(server string) string {
	title, _ := n.shelf().Get(titleFile(server))
	return string(title)
}

// A note is about a call that has been decided on the record, and is found by the fingerprint
// of the call as it will run.
type note struct {
	// ID is the call's id in the ledger.
	ID string `json:"id"`
	// GateDue is until when the harness's second event for the call may come.
	GateDue time.Time `json:"gate_due,omitzero"`
	// Prompt is what that event must ask, if anything.
	Prompt string `json:"prompt,omitempty"`
}

func (n Notes) get(fingerprint string) (found note) {
	if data, err := n.shelf().Get(fingerprint); err == nil {
		_ = json.Unmarshal(data, &found) // a torn note is as good as none
	}
	return found
}

func (n Notes) put(fingerprint string, left note) error {
	data, err := json.Marshal(left)
	if err != nil {
		return err
	}
	return n.shelf().Put(fingerprint, data, false)
}
