package pipeline

import (
	"cmp"
	"sync"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/home"
	"github.com/toolgate/toolgate/internal/inspect/paths"
	"github.com/toolgate/toolgate/internal/policy"
)

// PolicyFor completes a scene with what the host observes, and returns the policy in force there.
func (p *Pipeline) PolicyFor(s *call.Scene) (*policy.Set, error) {
	if s.Caller == "" {
		s.Caller = home.UserName()
	}
	if s.Workspace == "" && s.Cwd != "" && !s.Remote {
		s.Workspace = p.workspaces.above(s.Cwd)
	}
	return p.Policy.For(projectDir(s))
}

// projectDir is where a project's own files lie. Another machine's cannot be read.
func projectDir(s *call.Scene) string {
	if s.Remote {
		return ""
	}
	return cmp.Or(s.Workspace, s.Cwd)
}

// workspaces spares a busy proxy the walk up the folders for every call.
type workspaces struct {
	mu    sync.Mutex
	roots map[string]string
	since time.Time
}

func (w *workspaces) above(cwd string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.since) > time.Second {
		w.roots, w.since = map[string]string{}, time.Now()
	}
	root, known := w.roots[cwd]
	if !known {
		root = paths.Workspace(cwd)
		w.roots[cwd] = root
	}
	return root
}
