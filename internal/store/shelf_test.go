package store_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/store"
)

func TestAShelfKeepsAWeekAndAGibibyte(t *testing.T) {
	shelf := &store.Shelf{Dir: t.TempDir()}
	leave := func(daysAgo int, name string, blocks int) string {
		day := filepath.Join(shelf.Dir, time.Now().UTC().AddDate(0, 0, -daysAgo).Format(time.DateOnly))
		err := errors.Join(os.MkdirAll(day, 0o700), os.WriteFile(filepath.Join(day, name), nil, 0o600), os.WriteFile(filepath.Join(day, "tally"), make([]byte, blocks), 0o600))
		if err != nil {
			t.Fatal(err)
		}
		return day
	}
	const blocksInAGibibyte = 1 << 18
	old := leave(7, "old", blocksInAGibibyte)
	leave(5, "recent", blocksInAGibibyte-2)
	if err := shelf.Put("small", []byte("x"), false); err != nil {
		t.Fatal(err)
	}
	if err := shelf.Put("large", make([]byte, 8<<10), false); !errors.Is(err, store.ErrShelfFull) {
		t.Errorf("past the limit: %v", err)
	}
	if _, err := shelf.Get("recent"); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(old); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("last week's folder: %v", err)
	}
}
