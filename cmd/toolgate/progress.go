package main

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/term"
)

// A meter shows long work on one line of a terminal, and nothing anywhere else.
type meter struct {
	next  time.Time
	shown bool
}

func newMeter() *meter { return &meter{next: time.Now().Add(300 * time.Millisecond)} }

func (m *meter) show(task string, done, total uint64) {
	if time.Now().Before(m.next) || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(os.Stderr.Fd())) {
		return
	}
	m.next, m.shown = time.Now().Add(100*time.Millisecond), true
	fmt.Fprintf(os.Stderr, "\r\x1b[K%s: %d entries", task, done)
	if total > 0 {
		fmt.Fprintf(os.Stderr, " (%d%%)", min(100, 100*done/total))
	}
}

func (m *meter) clear() {
	if m.shown {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		m.shown = false
	}
}
