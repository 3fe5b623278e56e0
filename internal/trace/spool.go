package trace

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	maxSpooled = 10000
	spoolLife  = 24 * time.Hour
)

// A spool is a folder of unsent batches. Processes append to its one open file, because creating a
// file costs a hook more, and the sender seals that file by moving it.
type spool string

// Each sink has a spool of its own, so that events never go to a collector they were not meant for.
func (s *sink) spoolIn(home string) spool {
	return spool(filepath.Join(home, "traces", fmt.Sprintf("%.8x", sha256.Sum256([]byte(string(s.format)+s.url+"\x00"+s.headers)))))
}

func (s spool) openFile() string { return string(s) + ".open" }

// openFileLock is shared by those who append, and keeps the file from being sealed under them.
func (s spool) openFileLock() *flock.Flock { return flock.New(s.openFile() + ".lock") }

// add quotes the batch on a line of its own, so that a torn write spoils no other batch.
func (s spool) add(batch []byte) error {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	lock := s.openFileLock()
	if err := lock.RLock(); err != nil {
		return err
	}
	defer lock.Close()
	return appendTo(s.openFile(), strconv.AppendQuote([]byte("\n"), string(batch)))
}

// seal leaves a file that it cannot move for the next look.
func (s spool) seal() {
	if _, err := os.Stat(s.openFile()); err != nil {
		return
	}
	if lock := s.openFileLock(); lock.Lock() == nil {
		_ = os.Rename(s.openFile(), filepath.Join(string(s), fmt.Sprintf("%019d-%d", time.Now().UnixNano(), os.Getpid())))
		_ = lock.Close()
	}
}

// sealed seals the open file, lists the sealed ones, the oldest first, and removes those past the bounds.
func (s spool) sealed() (files []string) {
	s.seal()
	entries, _ := os.ReadDir(string(s)) // a missing spool is empty
	oldest := fmt.Sprintf("%019d", time.Now().Add(-spoolLife).UnixNano())
	for i, entry := range entries {
		if file := filepath.Join(string(s), entry.Name()); i < len(entries)-maxSpooled || entry.Name() < oldest {
			_ = os.Remove(file)
		} else {
			files = append(files, file)
		}
	}
	return files
}

// readSealed joins a file's batches, and drops what cannot be read.
func readSealed(file string) (joined []byte) {
	data, _ := os.ReadFile(file)
	for line := range strings.SplitSeq(string(data), "\n") {
		if batch, err := strconv.Unquote(line); err == nil {
			joined = append(joined, batch...)
		}
	}
	return joined
}
