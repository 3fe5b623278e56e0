package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// A meter shows long work on one line of a terminal, and nothing anywhere else.
type meter struct {
	mu        sync.Mutex
	next      time.Time
	on, shown bool
}

func newMeter() *meter {
	return &meter{next: time.Now().Add(300 * time.Millisecond), on: os.Getenv("TERM") != "dumb" && term.IsTerminal(int(os.Stderr.Fd()))}
}

// show takes an empty task to mean that the work is over.
func (m *meter) show(task string, done, total uint64) {
	if !m.on {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case task == "" && m.shown:
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		m.shown = false
	case task != "" && time.Now().After(m.next):
		m.next, m.shown = time.Now().Add(100*time.Millisecond), true
		fmt.Fprintf(os.Stderr, "\r\x1b[K%s: %d entries", task, done)
		if total > 0 {
			fmt.Fprintf(os.Stderr, " (%d%%)", min(100, 100*done/total))
		}
	}
}

func (m *meter) clear() { m.show("", 0, 0) }
