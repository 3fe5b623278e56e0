package setup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/toolgate/toolgate/internal/keys"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/store"
)

// TryStore does to the store what a hook must be able to do.
func (m Machine) TryStore(ctx context.Context) (err error) {
	s, err := store.Open(ctx, store.Options{Home: m.Guard.Home, URL: m.Guard.Store})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if _, err := keys.Secret(ctx, s); err != nil {
		return err
	}
	const space, key = "setup", "trial"
	if err := s.Put(ctx, space, key, nil, time.Now().Add(time.Minute)); err != nil {
		return err
	}
	writer, err := s.Take(ctx)
	if err != nil {
		return err
	}
	return errors.Join(writer.Close(), s.Delete(ctx, space, key), os.MkdirAll(m.Guard.Home, 0o700))
}

// examineStore also reads all that an embedded store holds. A database is its owner's to check.
func (m Machine) examineStore(ctx context.Context) error {
	if err := m.TryStore(ctx); err != nil || m.Guard.Store != "" {
		return err
	}
	if err := store.Examine(m.Guard.Home); err != nil {
		return err
	}
	s, err := store.Open(ctx, store.Options{Home: m.Guard.Home, ReadOnly: true})
	if err != nil {
		return err
	}
	defer s.Close()
	report, err := ledger.Open(s, ledger.Options{}).Verify(ctx, ledger.VerifyOptions{})
	if err == nil && !report.OK {
		return fmt.Errorf("%w: %s", store.ErrDamaged, report.Problems[0])
	}
	return err
}

func (m Machine) checkStore(ctx context.Context, r *Report, repair bool) {
	err := m.examineStore(ctx)
	if repair && err != nil && m.obstacle(err) == "" && !errors.Is(err, store.ErrTooNew) && m.Guard.Store == "" {
		var movedTo string
		if movedTo, err = ledger.Repair(ctx, m.Guard.Home); err == nil {
			r.add("store", Warning, "the damaged store was set aside as %s, and the new ledger records the gap", movedTo)
			err = m.examineStore(ctx)
		}
	}
	if err != nil {
		r.add("store", Failed, "%s", strings.TrimSpace(err.Error()+"\n"+m.obstacle(err)))
	} else {
		r.add("store", Healthy, "sound and writable; the state folder is %s", m.Guard.Home)
	}
}

// obstacle says what to do about a failure that is no damage, and that a new store would not cure.
func (m Machine) obstacle(err error) string {
	info, missing := os.Stat(m.Guard.Home)
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		return "Free some space on that disk. The store is intact, and calls go on by themselves."
	case errors.Is(err, syscall.EROFS):
		return "Make that disk writable, or set TOOLGATE_HOME to a folder on another."
	case errors.Is(err, fs.ErrPermission):
		return "Make " + m.Guard.Home + " and all in it yours and writable. Running toolgate under sudo can leave files that are not."
	case missing == nil && !info.IsDir():
		return m.Guard.Home + " must be a folder: move the file away, or set TOOLGATE_HOME."
	}
	return ""
}
