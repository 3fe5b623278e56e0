// Package testkit runs the built binary for tests, in a throw-away home folder.
package testkit

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Root returns the checkout's top folder.
func Root() string { return root }

// root is found once, before any test changes its folder.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Missing skips a test that lacks something optional. CI installs everything, so there it fails.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("TOOLGATE_TEST_ALL") != "" {
		t.Fatal("missing: " + what)
	}
	t.Skip("missing: " + what)
}

// Shared returns a path in the sample folder beside the checkout, such as "data/mcp-tools".
func Shared(t testing.TB, path string) string {
	t.Helper()
	full := filepath.Join(Root(), "..", "shared", path)
	if _, err := os.Stat(full); err != nil {
		Missing(t, "../shared/"+path)
	}
	return full
}

// Program finds an optional program: among the peers that .ci/install sets up, or on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	for _, dir := range []string{"bin", "node_modules/.bin"} {
		if path, err := exec.LookPath(filepath.Join(Peers(), dir, name)); err == nil {
			return path
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" (.ci/install sets it up)")
	}
	return path
}

// Peers returns the folder where .ci/install puts programs and node_modules.
func Peers() string {
	if dir := os.Getenv("TOOLGATE_TEST_PEERS"); dir != "" {
		return dir
	}
	return filepath.Join(cacheDir, "peers")
}

// cacheDir is read once, before any test changes HOME.
var (
	cacheDir = func() string {
		dir, _ := os.UserCacheDir()
		return filepath.Join(dir, "toolgate-test")
	}()
	buildEnv = os.Environ()
	built    sync.Map
)

// raceOptions spare each process the second that the race detector would wait at its exit.
const raceOptions = "GORACE=atexit_sleep_ms=0 halt_on_error=1"

// Binary builds toolgate, with the race detector if the test has it.
func Binary(t testing.TB) string { return Build(t, Root(), "./cmd/toolgate") }

// Build builds a main package once for all the test packages of a run, and returns its path.
func Build(t testing.TB, dir, pkg string) string {
	t.Helper()
	once, _ := built.LoadOrStore(dir+pkg, sync.OnceValues(func() (string, error) { return build(dir, pkg) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func build(dir, pkg string) (string, error) {
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	folder := filepath.Join(cacheDir, fmt.Sprintf("build-%.6x", sha256.Sum256(fmt.Append(nil, dir, race))))
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(folder, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	path := filepath.Join(folder, filepath.Base(filepath.Join(dir, pkg)))
	cmd := exec.Command("go", "build", fmt.Sprint("-race=", race), "-o", path, pkg)
	cmd.Dir, cmd.Env = dir, buildEnv
	if !race {
		cmd.Env = append(slices.Clip(cmd.Env), "CGO_ENABLED=0")
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, out)
	}
	return path, nil
}

// A Machine is one person's throw-away home folder, with a project in it.
type Machine struct {
	T testing.TB
	// Home is $HOME, State is $TOOLGATE_HOME, and Project is where commands start.
	Home, State, Project string
	Env                  []string
}

// NewMachine makes an empty home folder.
func NewMachine(t testing.TB) *Machine {
	t.Helper()
	base, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	m := &Machine{T: t, Home: filepath.Join(base, "home")}
	m.State, m.Project = filepath.Join(m.Home, "state"), filepath.Join(m.Home, "project")
	m.Env = []string{
		"HOME=" + m.Home, "TOOLGATE_HOME=" + m.State, raceOptions,
		"PATH=" + filepath.Join(Peers(), "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
	}
	m.Write("project/.git/HEAD", "ref: refs/heads/main\n")
	return m
}

// Write writes a file, given relative to the home folder, and returns its path.
func (m *Machine) Write(name, content string) string {
	m.T.Helper()
	path := filepath.Join(m.Home, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		m.T.Fatal(err)
	}
	return path
}

// Policy writes the user policy.
func (m *Machine) Policy(text string) string { return m.Write("state/policy.yaml", text) }

// Command prepares toolgate to run in the project.
func (m *Machine) Command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(m.T.Context(), Binary(m.T), args...)
	cmd.Dir, cmd.Env = m.Project, m.Env
	return cmd
}

// An Output is how a command ended.
type Output struct {
	Stdout, Stderr string
	Status         int
}

// Run runs toolgate to its end.
func (m *Machine) Run(stdin string, args ...string) Output {
	m.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd := m.Command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		m.T.Fatal(err)
	}
	return Output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Must runs toolgate, fails the test unless it exits with 0, and returns what it printed.
func (m *Machine) Must(args ...string) string {
	m.T.Helper()
	out := m.Run("", args...)
	if out.Status != 0 {
		m.T.Fatalf("toolgate %s: exit status %d\n%s%s", strings.Join(args, " "), out.Status, out.Stdout, out.Stderr)
	}
	return out.Stdout
}

// Contains fails the test unless text holds every one of the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}
