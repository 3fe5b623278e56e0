package trace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	maxSpooled = 10000
	spoolLife  = 24 * time.Hour
	// linger lets one sender serve a run of hooks.
	linger = 2 * time.Second
)

// Each sink has a spool of its own, so that events never go to a collector they were not meant for.
func (s *sink) spoolDir(home string) string {
	return filepath.Join(home, "traces", fmt.Sprintf("%.8x", sha256.Sum256([]byte(string(s.format)+s.url+"\x00"+s.headers))))
}

func (s *sink) spool(home string, batch []byte) error {
	dir := s.spoolDir(home)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	name := filepath.Join(dir, fmt.Sprintf("%019d-%d", time.Now().UnixNano(), os.Getpid()))
	if err := os.WriteFile(name+".part", batch, 0o600); err != nil {
		return err
	}
	return os.Rename(name+".part", name+".batch")
}

func (s *sink) senderLock(home string) *flock.Flock { return flock.New(s.spoolDir(home) + ".lock") }

// idle reports whether no sender is at work on the sink's spool.
func (s *sink) idle(home string) bool {
	lock := s.senderLock(home)
	free, _ := lock.TryLock() // if it cannot be told, no sender could work either
	_ = lock.Close()
	return free
}

func startSender(home string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	sender := exec.Command(self, SenderCommand, "--home", home)
	sender.Dir, sender.SysProcAttr = home, detached()
	if err := sender.Start(); err != nil {
		return err
	}
	return sender.Process.Release()
}

// Deliver sends what is spooled for the environment's collectors, unless another process is at it.
func Deliver(ctx context.Context, home string) error {
	sinks, err := configuredSinks()
	sinks = slices.DeleteFunc(sinks, func(s *sink) bool { return s.url == "" })
	results := make(chan error)
	for _, s := range sinks {
		go func() { results <- s.deliver(ctx, home) }()
	}
	for range sinks {
		err = errors.Join(err, <-results)
	}
	return err
}

// deliver looks once more after it has let go of the lock: a hook may have spooled just before.
func (s *sink) deliver(ctx context.Context, home string) error {
	for len(s.spooled(home)) > 0 {
		lock := s.senderLock(home)
		if free, err := lock.TryLock(); !free {
			return err
		}
		err := s.drain(ctx, home)
		if err != nil { // the lock is kept a while, or every hook would start a sender in vain
			time.Sleep(retryDelay)
		}
		if err = errors.Join(err, lock.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (s *sink) drain(ctx context.Context, home string) error {
	for last := time.Now(); time.Since(last) < linger; {
		files := s.spooled(home)
		if len(files) == 0 {
			time.Sleep(batchDelay)
			continue
		}
		var batch []byte
		taken := 0
		for ; taken < len(files) && len(batch) < 1<<20; taken++ {
			data, _ := os.ReadFile(files[taken]) // one that cannot be read is dropped
			batch = append(batch, data...)
		}
		err := s.send(ctx, batch)
		if err == nil || errors.Is(err, errRejected) {
			for _, file := range files[:taken] {
				err = errors.Join(err, os.Remove(file))
			}
		}
		if last = time.Now(); err != nil {
			return err
		}
	}
	return nil
}

// spooled lists the batches, the oldest first, and removes those past the spool's bounds.
func (s *sink) spooled(home string) (files []string) {
	dir := s.spoolDir(home)
	entries, _ := os.ReadDir(dir) // a missing spool is empty
	oldest := fmt.Sprintf("%019d", time.Now().Add(-spoolLife).UnixNano())
	for i, entry := range entries {
		if file := filepath.Join(dir, entry.Name()); i < len(entries)-maxSpooled || entry.Name() < oldest {
			_ = os.Remove(file)
		} else if strings.HasSuffix(file, ".batch") {
			files = append(files, file)
		}
	}
	return files
}
