// Package pipeline is the one path that every call takes, whichever adapter it came through:
//
//	inspect -> integrity checks -> policy -> model layer -> approval on file -> snapshot -> ledger
//
// It has three doors: Admit for what a server offers, Decide for a call, and Review for a result.
// The root package is its public face.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/approval"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/home"
	"github.com/toolgate/toolgate/internal/inspect"
	"github.com/toolgate/toolgate/internal/inspect/paths"
	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/keys"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/lock"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/session"
	"github.com/toolgate/toolgate/internal/snapshot"
	"github.com/toolgate/toolgate/internal/store"
)

// Options say where a pipeline finds its state. Each empty one falls back on its environment
// variable, and then on the default.
type Options struct {
	Home, Policy, Store, Lock string
	// Notify is told what a person should know, such as that an edited policy has an error.
	Notify func(message string)
	// Progress is as [ledger.Options.Progress].
	Progress func(task string, done, total uint64)
	// Dry decides as usual, and records, pins, spends and creates nothing.
	Dry bool
	// Offline denies what a rule leaves to the model layer, in place of connecting to it.
	Offline bool
	// Strict refuses to open on a user policy that has never been valid.
	Strict bool
	// Production and KeyFiles add that profile, and trusted keys, to the user's policy.
	Production bool
	KeyFiles   []string
}

// A Watcher sees what has been recorded, with secrets masked in all but the arguments.
// It is called on the call's own path, so it must not block, and must copy what it keeps.
type Watcher struct {
	Decided  func(*call.Call, *call.Decision)
	Reviewed func(*call.Call, *call.Decision, call.Status, *call.Review)
	// Held is called once for each request that joins the approval queue.
	Held func(*approval.Request)
}

// A Pipeline is a [call.Gate] over one store.
type Pipeline struct {
	Home      string
	Store     store.Store
	Ledger    *ledger.Ledger
	Policy    *policy.Source
	Catalog   *catalog.Catalog
	Locks     *lock.Source
	Approvals *approval.Desk
	Snapshots *snapshot.Keeper
	Inspector *inspect.Inspector
	Masker    *secrets.Masker
	// Secret is the installation's key, from which [keys.Derive] makes one for each purpose.
	Secret []byte

	dry        bool
	offline    bool
	notify     func(string)
	sessions   *session.Tracker
	watchers   []Watcher
	admitted   admitted
	workspaces workspaces
	stamps     stamps
	keys       trustedKeys
	upkeep     upkeep
}

var _ call.Gate = (*Pipeline)(nil)

// Open opens the store and loads the policy.
func Open(options Options) (*Pipeline, error) {
	ctx := context.Background()
	p := &Pipeline{Home: options.Home, dry: options.Dry, offline: options.Offline, notify: options.Notify}
	if p.notify == nil {
		p.notify = func(string) {}
	}
	var err error
	if p.Home == "" {
		p.Home, err = home.Dir()
	} else {
		p.Home, err = filepath.Abs(p.Home)
	}
	if err != nil {
		return nil, err
	}
	url := cmp.Or(options.Store, os.Getenv("TOOLGATE_STORE"))
	if p.Store, err = store.Open(ctx, store.Options{Home: p.Home, URL: url, ReadOnly: p.dry}); err != nil {
		return nil, err
	}
	if p.Secret, err = keys.Secret(ctx, p.Store); err != nil {
		return nil, errors.Join(err, p.Store.Close())
	}
	p.Masker = secrets.NewMasker(keys.Derive(p.Secret, "mask"))
	p.Ledger = ledger.Open(p.Store, ledger.Options{Secret: p.Secret, Mask: p.Masker.Text, Progress: options.Progress})
	p.Policy, err = policy.NewSource(policy.SourceOptions{
		Home: p.Home, UserFile: cmp.Or(options.Policy, os.Getenv("TOOLGATE_POLICY")), UserHome: home.UserDir(),
		ReadOnly: p.dry, Strict: options.Strict, Notify: p.notify, Changed: p.recordPolicy, Production: options.Production, KeyFiles: options.KeyFiles,
	})
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	p.assemble(cmp.Or(options.Lock, os.Getenv("TOOLGATE_LOCK")))
	p.startUpkeep()
	return p, nil
}

func (p *Pipeline) assemble(lockFile string) {
	p.sessions = session.NewTracker(p.Store)
	p.Catalog = catalog.New(p.Store, p.Ledger)
	p.Approvals = approval.NewDesk(p.Store, p.Ledger, p.sessions, keys.Derive(p.Secret, "approval"))
	p.Locks = lock.NewSource(lockFile, p.Home, p.Store, p.Ledger, p.notify)
	guarded := []string{p.Home, p.Policy.UserPath(), policy.SystemDir()}
	if named := p.Locks.Named(); named != "" {
		guarded = append(guarded, named)
	}
	p.Inspector = inspect.New(inspect.Options{Home: home.UserDir(), Guarded: guarded, Masker: p.Masker})
	p.Snapshots = &snapshot.Keeper{
		Shelf: &store.Shelf{Dir: filepath.Join(p.Home, "snapshots")},
		IsCredential: func(path string) bool {
			read := paths.NewResolver(paths.Place{Home: home.UserDir(), Remote: true}).Action(call.FilesystemRead, path)
			return read.Has(call.CredentialFile) || read.Has(call.EnvFile)
		},
	}
}

// A PolicyChange is the ledger's record of a policy text that came into force.
type PolicyChange struct {
	Layer  call.Authority `json:"layer"`
	Path   string         `json:"path"`
	Digest string         `json:"digest,omitempty"`
	Text   string         `json:"text,omitempty"`
}

func (p *Pipeline) recordPolicy(layer call.Authority, path, digest string, text []byte) {
	summary := fmt.Sprintf("the %s policy %s changed", layer, path)
	if digest == "" {
		summary = fmt.Sprintf("the %s policy %s is gone", layer, path)
	}
	_, err := p.Ledger.Event(context.Background(), ledger.Event{
		Type: "policy", Scene: call.Scene{Caller: home.UserName()}, Summary: summary,
		Detail: PolicyChange{layer, path, digest, p.Masker.Text(string(text))},
	})
	if err != nil {
		p.notify("the policy change could not be recorded: " + err.Error())
	}
}

// Watch adds a watcher. It must be called before the first call is decided.
func (p *Pipeline) Watch(w Watcher) { p.watchers = append(p.watchers, w) }

// Close syncs the ledger and closes the store.
func (p *Pipeline) Close() error {
	p.stopUpkeep()
	return errors.Join(p.Ledger.Close(), p.Store.Close())
}
