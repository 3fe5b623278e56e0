package testkit

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
)

// A Postgres is a real database server on loopback, which ends with the test that started it.
type Postgres struct {
	// URL names the server's first database, and holds Password.
	URL, Password string

	t         testing.TB
	bin, dir  string
	port      int
	databases atomic.Int32
}

// StartPostgres creates and starts a server. That takes a second or two, so share one among
// subtests and give each a [Postgres.Database].
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		found = []string{Program(t, "initdb")}
	}
	// The test's own temporary folder is closed to the user that the server may have to run as.
	dir, err := os.MkdirTemp("", "toolgate-postgres-")
	if err != nil {
		t.Fatal(err)
	}
	p := &Postgres{t: t, bin: filepath.Dir(slices.Max(found)), dir: dir, port: unusedPort(t), Password: "pw" + strconv.Itoa(os.Getpid()) + "x"}
	p.URL = p.url("postgres")
	t.Cleanup(func() {
		_ = p.Command("pg_ctl", "stop", "-D", "data", "-m", "immediate").Run()
		os.RemoveAll(dir)
	})
	if err := os.WriteFile(filepath.Join(dir, "password"), []byte(p.Password), 0o644); err != nil {
		t.Fatal(err)
	}
	if os.Getuid() == 0 {
		p.must(exec.Command("chown", "nobody", dir))
	}
	p.must(p.Command("initdb", "-D", "data", "-U", "toolgate", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "--no-locale", "-E", "UTF8"))
	p.Start()
	return p
}

func unusedPort(t testing.TB) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func (p *Postgres) url(database string) string {
	return fmt.Sprintf("postgres://toolgate:%s@127.0.0.1:%d/%s?sslmode=disable", p.Password, p.port, database)
}

// Command prepares one of PostgreSQL's programs, which refuse to run as root.
func (p *Postgres) Command(program string, args ...string) *exec.Cmd {
	argv := append([]string{filepath.Join(p.bin, program)}, args...)
	if os.Getuid() == 0 {
		argv = append([]string{"setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"}, argv...)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = p.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir}
	return cmd
}

func (p *Postgres) must(cmd *exec.Cmd) {
	p.t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(p.dir, "log"))
		p.t.Fatalf("%s: %v\n%s%s", cmd, err, out, log)
	}
}

// Start starts the server again after [Postgres.Crash], and waits until it answers.
func (p *Postgres) Start() {
	p.t.Helper()
	p.must(p.Command("pg_ctl", "start", "-D", "data", "-l", "log", "-t", "120",
		"-o", fmt.Sprintf("-h 127.0.0.1 -p %d -c unix_socket_directories=", p.port)))
}

// Crash stops the server without warning.
func (p *Postgres) Crash() {
	p.t.Helper()
	p.must(p.Command("pg_ctl", "stop", "-D", "data", "-m", "immediate"))
}

// SQL runs a statement in the database that a URL names.
func (p *Postgres) SQL(url, statement string) {
	p.t.Helper()
	p.must(p.Command("psql", "-X", "-c", statement, url))
}

// Database creates an empty database, and returns its URL.
func (p *Postgres) Database() string {
	p.t.Helper()
	name := fmt.Sprint("test", p.databases.Add(1))
	p.SQL(p.URL, "CREATE DATABASE "+name)
	return p.url(name)
}
