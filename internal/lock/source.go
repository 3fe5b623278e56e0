package lock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/rawjson"
)

const (
	// lookEvery is too short for a person to notice, and spares a busy proxy a look for each call.
	lookEvery  = 5 * time.Millisecond
	maxWatched = 1024
)

// A Review is the lock file in force. A file arrives with a repository, so it counts only once a
// trusted key has signed it or the user has accepted it; until then the last one that did stays.
type Review struct {
	*File

	// Problem says why the file on disk is not the one in force.
	Problem string
}

// over keeps the user's own review of the servers that a workspace's file does not cover.
// Otherwise any repository could lift it, by bringing a file.
func (r *Review) over(beneath *Review) *Review {
	if beneath.File == nil {
		return r
	}
	both := &Review{File: beneath.File, Problem: r.Problem}
	if r.File != nil {
		both.File = &File{Version: r.Version, Servers: slices.Concat(r.Servers, beneath.Servers)}
	}
	return both
}

// A Source follows the lock files of any number of workspaces.
type Source struct {
	named, home string
	ledger      *ledger.Ledger
	notify      func(string)
	accepted    store.Table[rawjson.Value]

	mu      sync.Mutex
	watched map[string]*watched
}

type watched struct {
	looked time.Time
	path   string
	info   fs.FileInfo
	policy string
	// own is what this file says, and review that together with the user's file beneath it.
	own, beneath, review *Review
	document             rawjson.Value
	err                  error
}

// NewSource returns a source that uses the named file, or else the workspace's, or else the one in home.
func NewSource(named, home string, records store.Records, l *ledger.Ledger, notify func(string)) *Source {
	if absolute, err := filepath.Abs(named); named != "" && err == nil {
		named = absolute
	}
	return &Source{
		named: named, home: home, ledger: l, notify: notify, watched: map[string]*watched{},
		accepted: store.Table[rawjson.Value]{Records: records, Space: "lock"},
	}
}

// Named returns the file that was named, if one was.
func (s *Source) Named() string { return s.named }

// Find returns the lock file of a workspace. Where there is none, it returns the path for one and nil.
func (s *Source) Find(dir string) (string, fs.FileInfo) {
	candidates := []string{filepath.Join(s.home, Name)}
	if s.named != "" {
		candidates[0] = s.named
	} else if dir != "" {
		candidates = append([]string{filepath.Join(dir, Name)}, candidates...)
	}
	for _, path := range candidates {
		if info, err := os.Stat(path); err == nil {
			return path, info
		}
	}
	return candidates[0], nil
}

// For returns the review in force in a workspace. It is the same pointer until something changes.
// The keys are those of the policy with that digest.
func (s *Source) For(ctx context.Context, dir, policy string, keys func() ([]signature.Key, error)) (*Review, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.follow(ctx, dir, policy, keys)
}

func (s *Source) follow(ctx context.Context, dir, policy string, keys func() ([]signature.Key, error)) (*Review, error) {
	w := s.watched[dir]
	if w != nil && w.policy == policy && time.Since(w.looked) < lookEvery {
		return w.review, nil
	}
	path, info := s.Find(dir)
	if info == nil && s.named != "" {
		return nil, fmt.Errorf("the lock file %s is missing", path)
	}
	if w == nil || w.policy != policy || w.path != path || !sameFile(w.info, info) {
		w = &watched{path: path, info: info, policy: policy}
		if info != nil {
			w.document, w.err = readChecked(path)
		}
	}
	if w.own == nil || w.own.Problem != "" { // the user may have accepted it since
		review, err := s.judge(ctx, w, keys)
		if err != nil {
			return nil, err
		}
		if w.own == nil && review.Problem != "" {
			s.notify(review.Problem)
		}
		if w.own == nil || review.Problem == "" {
			w.own, w.review, w.beneath = review, review, nil
		}
	}
	if dir != "" && s.named == "" && info != nil && path != filepath.Join(s.home, Name) {
		beneath, err := s.follow(ctx, "", policy, keys)
		if err != nil {
			return nil, err
		}
		if beneath != w.beneath {
			w.beneath, w.review = beneath, w.own.over(beneath)
		}
	}
	if len(s.watched) >= maxWatched {
		clear(s.watched)
	}
	w.looked, s.watched[dir] = time.Now(), w
	return w.review, nil
}

func readChecked(path string) (rawjson.Value, error) {
	_, document, err := Read(path)
	return document, err
}

func sameFile(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func (s *Source) judge(ctx context.Context, w *watched, keys func() ([]signature.Key, error)) (*Review, error) {
	if w.info == nil {
		return &Review{}, nil
	}
	trusted, err := keys()
	if err != nil {
		return nil, err
	}
	signed := func(document rawjson.Value) bool {
		return signature.VerifyMember(document, "signature", trusted).State == signature.Verified
	}
	review, document := &Review{}, w.document
	if w.err != nil || !signed(document) {
		accepted, err := s.accepted.Get(ctx, w.path)
		if err != nil {
			return nil, err
		}
		if w.err != nil {
			review.Problem = w.err.Error()
		} else if accepted == nil || catalog.Digest(*accepted) != catalog.Digest(document) {
			review.Problem = w.path + " does not count until a trusted key signs it, or you accept it with `toolgate tools review`"
		}
		if accepted == nil {
			return review, nil
		}
		document = *accepted
	} else if err := s.keep(ctx, w.path, document, "", "signed by a trusted key"); err != nil && !errors.Is(err, store.ErrReadOnly) {
		return nil, err
	}
	if review.File, err = Parse(w.path, document); err != nil {
		return nil, err
	}
	isSigned := signed(document)
	for _, server := range review.Servers {
		server.Signed = isSigned
	}
	return review, nil
}

// Accept makes a file count on this installation, until its content changes.
func (s *Source) Accept(ctx context.Context, path string, document rawjson.Value, by string) error {
	return s.keep(ctx, path, document, by, "accepted by "+by)
}

// keep stores the text that counts, so that spoiling the file does not lift its limits.
func (s *Source) keep(ctx context.Context, path string, document rawjson.Value, by, why string) error {
	digest := catalog.Digest(document)
	if kept, err := s.accepted.Get(ctx, path); err != nil || kept != nil && catalog.Digest(*kept) == digest {
		return err
	}
	event := ledger.Event{Type: "review", Scene: call.Scene{Caller: by}, Summary: path + " " + why, Detail: map[string]string{"path": path, "digest": digest}}
	if _, err := s.ledger.Event(ctx, event); err != nil {
		return err
	}
	return s.accepted.Put(ctx, path, &document, time.Time{})
}
