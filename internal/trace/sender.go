package trace

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// linger lets one sender serve a run of hooks.
const linger = 2 * time.Second

func (s spool) senderLock() *flock.Flock { return flock.New(string(s) + ".lock") }

// idle reports whether no sender is at work on the spool.
func (s spool) idle() bool {
	lock := s.senderLock()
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
		go func() { results <- s.deliver(ctx, s.spoolIn(home)) }()
	}
	for range sinks {
		err = errors.Join(err, <-results)
	}
	return err
}

// deliver looks once more after it has let go of the lock: a hook may have spooled just before.
func (s *sink) deliver(ctx context.Context, from spool) error {
	for len(from.sealed()) > 0 {
		lock := from.senderLock()
		if free, err := lock.TryLock(); !free {
			return err
		}
		err := s.drain(ctx, from)
		if err != nil { // the lock is kept a while, or every hook would start a sender in vain
			time.Sleep(retryDelay)
		}
		if err = errors.Join(err, lock.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (s *sink) drain(ctx context.Context, from spool) error {
	for last := time.Now(); time.Since(last) < linger; {
		files := from.sealed()
		if len(files) == 0 {
			time.Sleep(batchDelay)
			continue
		}
		var batch []byte
		taken := 0
		for ; taken < len(files) && len(batch) < 1<<20; taken++ {
			batch = append(batch, readSealed(files[taken])...)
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
