package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// The limits on a shelf.
const (
	shelfDays  = 7
	shelfBytes = 1 << 30
	shelfBlock = 4096
)

// tallyName is a file with one byte for each block that a day's files take up. Appending to it
// needs no lock, and its size is the sum.
const tallyName = "tally"

// ErrShelfFull is the error of [Shelf.Put] past its limit.
var ErrShelfFull = errors.New("the snapshots of the last 7 days already take up 1 GiB")

// A Shelf keeps files on this machine for a week, in one folder a day.
type Shelf struct{ Dir string }

func (s *Shelf) days() []string {
	days := make([]string, shelfDays)
	for i := range days {
		days[i] = filepath.Join(s.Dir, time.Now().UTC().AddDate(0, 0, -i).Format(time.DateOnly))
	}
	return days
}

// Put writes a file. A durable one is on disk when Put returns.
func (s *Shelf) Put(name string, data []byte, durable bool) error {
	days := s.days()
	tally := make([]byte, len(data)/shelfBlock+1)
	blocks := int64(len(tally))
	for i, day := range days {
		if info, err := os.Stat(filepath.Join(day, tallyName)); err == nil {
			blocks += info.Size()
		} else if i == 0 {
			if err := s.startDay(days); err != nil {
				return err
			}
		}
	}
	if blocks*shelfBlock > shelfBytes {
		return ErrShelfFull
	}
	if err := shelve(filepath.Join(days[0], tallyName), os.O_APPEND, tally, false); err != nil {
		return err
	}
	return shelve(filepath.Join(days[0], name), os.O_TRUNC, data, durable)
}

func shelve(path string, flag int, data []byte, durable bool) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil && durable {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// startDay makes today's folder and removes those that are too old.
func (s *Shelf) startDay(days []string) error {
	if err := os.MkdirAll(days[0], 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.Dir)
	for _, entry := range entries {
		if day := filepath.Join(s.Dir, entry.Name()); !slices.Contains(days, day) {
			err = errors.Join(err, os.RemoveAll(day))
		}
	}
	return err
}

// Get returns the newest file of that name, or [fs.ErrNotExist].
func (s *Shelf) Get(name string) ([]byte, error) {
	for _, day := range s.days() {
		if data, err := os.ReadFile(filepath.Join(day, name)); !errors.Is(err, fs.ErrNotExist) {
			return data, err
		}
	}
	return nil, fs.ErrNotExist
}
