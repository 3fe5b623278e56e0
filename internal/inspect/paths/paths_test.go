package paths_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/paths"
	"github.com/toolgate/toolgate/internal/testkit"
)

const (
	read   = call.FilesystemRead
	write  = call.FilesystemWrite
	remove = call.FilesystemDelete
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	m.Run()
}

func elsewhere() *paths.Resolver {
	return paths.NewResolver(paths.Place{Home: "/home/dev", Cwd: "/home/dev/app", Remote: true, Guarded: []string{"/home/dev/keep/state", "/srv/rules/policy.yaml"}})
}

func TestSpellings(t *testing.T) {
	windows := paths.NewResolver(paths.Place{Cwd: `c:\Users\Ana\app`, Remote: true})
	for r, cases := range map[*paths.Resolver]map[string][]string{
		elsewhere(): {
			"/home/dev/a b": {
				"~/a b", "~dev/a b", "$HOME/a b", "${HOME}/a b", "../a b", "//home//dev/./x/../a b/", "file:///home/dev/a%20b", "FILE://localhost/home/dev/a%20b?x#y",
				"file:/home/dev/a b", "file://~/a b", `%USERPROFILE%\a b`, `$env:USERPROFILE\a b`, `~\a b`, "/proc/self/root/home/dev/a b", "/proc/1/cwd/../a b", "~/a b\x00.txt",
			},
			"/home/bob/x":             {"~bob/x"},
			"/":                       {"/", "../../../../.."},
			"/home/dev/app":           {"", ".", "$PWD"},
			"/home/dev/app/~$my.docx": {"~$my.docx"},
		},
		windows: {
			"C:/Users/Ana/x": {`~\x`, `..\x`, `c:\Users\Ana\x`, `\\?\C:\Users\Ana\x`, `\Users\Ana\x`, "/c/Users/Ana/x", "file:///C:/Users/Ana/x", `..\x. `, `..\x::$DATA`},
			"//host/share/x": {`\\host\share\x`},
			"D:/":            {`d:`, `D:\..`},
		},
	} {
		for want, spellings := range cases {
			for _, written := range spellings {
				if got := r.Action(read, written).Resource; got != want {
					t.Errorf("%q: got %q, want %q", written, got, want)
				}
			}
		}
	}
}

func TestTraits(t *testing.T) {
	for _, c := range []struct {
		trait      call.Trait
		capability call.Capability
		yes, no    string
	}{
		{
			call.CredentialFile, read,
			`~/.ssh/id_rsa ~/.ssh ~/.ssh/work ~/.SSH/ID_RSA ~/.ſſh/key ~/.ssh/* ~/.s*/id* ~/.ss?/key ~/.{ssh,x}/key /home/*/.netrc /*/*/.aws/cred* ~/.aws ~/.aws/* ~/.aws/credentials
			~/.kube/config ~/.docker/config.json ~/.npmrc ~/.pypirc ~/.git-credentials ~/.gnupg/private-keys-v1.d/a.key ~/Library/Keychains/login.keychain-db
			~/.config/google-chrome/Default/Cookies ~/.claude/.credentials.json ~/.codex/auth.json ~/.config/gh/hosts.yml ~/.cargo/credentials.toml
			/etc/shadow /private/etc/master.passwd /etc/sha* /proc/self/environ /proc/*/environ /root/.npmrc /Users/ana/.pypirc C:\Users\Ana\.npmrc
			/mnt/c/Users/Ana/.npmrc .ssh/key /backup/id_ed25519 /etc/ssh/ssh_host_rsa_key /var/run/secrets/kubernetes.io/serviceaccount/token`,
			`~/.ssh/id_rsa.pub ~/.ssh/*.pub ~/.ssh/known_hosts ~/.ssh/config ~/.aws/config ~ ~/* ~/.config * *.go src/* .npmrc .docker .docker/Dockerfile testdata/id_rsa
			certs/server.key /etc /etc/passwd /etc/hosts /etc/ssh/ssh_host_rsa_key.pub /proc/cpuinfo /proc /proc/1 ~/.cargo/bin/cargo ~/.claude/CLAUDE.md ~/.kube/cache/x credentials.go app* se* .* .git* ~/*/*/a`,
		},
		{call.EnvFile, read, `.env .env.local api/.env.production prod.env .env* .en? .ENV`, `.env.example .env.local.sample env env.go .environment * .venv src/.env.d.ts`},
		{
			call.RunsLater, write,
			`~/.bashrc ~/.zshenv ~/.config/fish/config.fish .git/hooks/pre-commit .git/hooks .git/config ~/.gitconfig ~/.ssh/authorized_keys /etc/cron.d/x /etc/crontab
			~/Library/LaunchAgents/a.plist ~/.config/systemd/user/a.service .claude/settings.local.json ~/.claude.json .mcp.json ~/.codex/config.toml .cursor/hooks.json
			.gemini/settings.json .github/hooks/a.json .vscode/mcp.json ~/.copilot/mcp-config.json %APPDATA%\Claude\claude_desktop_config.json $PROFILE`,
			`.bashrc dotfiles/.zshrc .gitignore .git/index .git .github/workflows/ci.yml .claude .claude/commands/a.md .vscode/launch.json src/hooks/use.ts ~/notes`,
		},
		{call.RunsLater, remove, `~/.claude .codex`, `vendor/x/.git .github .vscode`},
		{call.GuardState, write, `~/keep/state/a ~/keep/state ~/keep/st*/a /srv/rules/policy.yaml .toolgate.yaml sub/toolgate.lock /etc/toolgate/policy.yaml ~/.local/state/toolgate/x`, `~ ~/keep ~/keep/state2 * tool* toolgate.go`},
		{call.GuardState, remove, `~/keep ~/keep/* ~ /srv/rules .toolgate.*`, `~/keep/other build *`},
		{call.GuardState, read, `~/keep/state/key ~/keep/state`, `~/keep .toolgate.yaml toolgate.lock /srv/rules/policy.yaml /etc/toolgate/policy.yaml`},
		{call.OutsideWorkspace, remove, `.. ../app2 ~/Documents /etc/hosts /tmp ~/*.log`, `. build a/../b /tmp/x /tmp/* ~/.cache/pip /dev/null`},
		{call.WholeWorkspace, remove, `. ./ * ./* .git .git/* .. ~ / ../a* .*`, `build *.log build/* .git/index.lock ../app2 /tmp/*`},
		{call.Scratch, write, `/tmp /tmp/a /private/tmp/a /var/folders/a/b ~/.cache/a /dev/null $TMPDIR/a %TEMP%\a`, `tmp/a /tmp/../etc/a /tmpfile ~`},
		{call.Vital, remove, `/ /* ~ ~/ ~/* /home /home/bob /Users/ana /root /etc /usr /usr/lib /var /dev/sda1 /dev/nvme0n1 C:\ C:\Windows C:\Users\Ana \\.\PhysicalDrive0 /e*`, `. /tmp/* /etc/hosts ~/Documents /usr/local/go /dev/null /app`},
	} {
		for want, list := range map[bool]string{true: c.yes, false: c.no} {
			for written := range strings.FieldsSeq(list) {
				if a := elsewhere().Action(c.capability, written); a.Has(c.trait) != want {
					t.Errorf("%s %s: want %s to be %t, got %+v", c.capability, written, c.trait, want, a)
				}
			}
		}
	}
}

func TestTreeAndList(t *testing.T) {
	if a := elsewhere().Tree(write, "~/keep"); !a.Has(call.GuardState) || !a.Has(call.Recursive) {
		t.Errorf("a recursive write above the state: %+v", a)
	}
	if a := elsewhere().List("~/.ssh"); a.Has(call.CredentialFile) {
		t.Errorf("a listing reads no credential: %+v", a)
	}
}

func TestOnDisk(t *testing.T) {
	m := testkit.NewMachine(t)
	m.Write(".ssh/key", "")
	m.Write(".ssh/sub/x", "")
	m.Write("vault/npm", "")
	m.Write("project/deploy/id_rsa", "")
	m.Write("project/.git/worktrees/fix/HEAD", "")
	m.Write("fix/.git", "gitdir: ../project/.git/worktrees/fix\n")
	m.Write("other/.git/HEAD", "")
	for link, target := range map[string]string{
		"project/notes": "../.ssh/key", "project/chain": "notes", "project/dir": m.Home + "/.ssh/sub", "project/dangling": "../.zshrc",
		"project/loop": "loop", "project/away": "../vault", ".npmrc": "vault/npm",
	} {
		if err := os.Symlink(target, filepath.Join(m.Home, link)); err != nil {
			t.Fatal(err)
		}
	}
	r := paths.NewResolver(paths.Place{Home: m.Home, Cwd: m.Project, Workspace: paths.Workspace(m.Project + "/deploy")})
	for _, c := range []struct {
		capability    call.Capability
		written, want string
	}{
		{read, "notes", "/.ssh/key [credential-file outside-workspace]"},
		{read, "chain", "/.ssh/key [credential-file outside-workspace]"},
		{read, "dir/../key", "/.ssh/key [credential-file outside-workspace]"},
		{read, "missing/../notes", "/.ssh/key [credential-file outside-workspace]"},
		{read, "away/../notes", "/notes [credential-file outside-workspace]"},
		{read, "~/.npmrc", "/vault/npm [credential-file outside-workspace]"},
		{read, "no*", "/project/no* [credential-file]"},
		{read, "deploy/*", "/project/deploy/* [credential-file]"},
		{read, "loop", "/project/loop []"},
		{write, "dangling", "/.zshrc [runs-later outside-workspace]"},
		{write, "away/new/file", "/vault/new/file [outside-workspace]"},
		{remove, "away", "/project/away []"},
		{remove, "away/", "/vault [outside-workspace]"},
		{remove, "../fix/build", "/fix/build []"},
		{remove, "../other/build", "/other/build [outside-workspace]"},
		{remove, "~", " [outside-workspace whole-workspace vital]"},
	} {
		a := r.Action(c.capability, c.written)
		if got := fmt.Sprint(strings.TrimPrefix(a.Resource, m.Home), " ", a.Traits); got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.capability, c.written, got, c.want)
		}
	}
	for _, written := range []string{strings.Repeat("x/../", 1<<14) + "notes", "~/../notes"} {
		if a := r.Action(read, written); !a.Has(call.CredentialFile) {
			t.Errorf("%.20s hides the link", written)
		}
	}
	if a := r.In("deploy").Action(read, "../notes"); a.Link != m.Project+"/notes" {
		t.Errorf("the path as named is lost: %+v", a)
	}
}

func TestWithoutAWorkspace(t *testing.T) {
	for _, c := range []struct {
		cwd, written string
		outside      bool
	}{
		{"/no/such/app", "build", false},
		{"/no/such/app", "../b", true},
		{"/home/nobody-here/app", "~/app/build", false},
		{"/home/nobody-here", "notes", true},
		{"/", "notes", true},
		{"/etc/nginx", "nginx.conf", true},
		{"", "build", false},
		{"", "../build", true},
	} {
		if a := paths.NewResolver(paths.Place{Home: "/no/home", Cwd: c.cwd}).Action(remove, c.written); a.Has(call.OutsideWorkspace) != c.outside {
			t.Errorf("%s in %q: %+v", c.written, c.cwd, a)
		}
	}
}

func TestEgress(t *testing.T) {
	for address, want := range map[string]string{
		"https://Docs.Example.com./a/b":                   "docs.example.com []",
		"https://good.example@evil.example/":              "evil.example [carries-data]",
		`https://evil.example\@good.example/`:             "evil.example [carries-data]",
		"https:evil.example":                              "evil.example []",
		"https://example.com/?q=1":                        "example.com [carries-data]",
		"https://example.com/c2VjcmV0IGRhdGEgZ29lcyBvdXQ": "example.com [carries-data]",
		"git@example.com:a/b.git":                         "example.com []",
		"example.com:8080/a":                              "example.com []",
		"http://localhost:3000":                           "localhost [loopback]",
		"http://[::1]:80/":                                "::1 [loopback]",
		"http://0x7f.1/":                                  "127.0.0.1 [loopback]",
		"http://127.0.0.1.example.com/":                   "127.0.0.1.example.com []",
	} {
		if a := paths.Egress(address); fmt.Sprint(a.Host, " ", a.Traits) != want {
			t.Errorf("%s: got %s %v, want %s", address, a.Host, a.Traits, want)
		}
	}
}

func TestAnyTextResolvesToARootedPath(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"/", `\`, "..", ".", "~", "*", "[", "{", "}", "a", "C:", "file:", "$HOME", "%", "?", " ", "\xff", "/proc/", "/mnt/", "İ", ":"})
	rapid.Check(t, func(t *rapid.T) {
		written := strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "pieces"), "")
		paths.Egress(written)
		paths.NewResolver(paths.Place{Remote: true}).Action(remove, written)
		got := elsewhere().Action(remove, written).Resource
		if got[0] != '/' && got[1] != ':' || strings.Contains(got+"/", "/../") {
			t.Fatalf("%q resolves to %q", written, got)
		}
	})
}

func BenchmarkAction(b *testing.B) {
	r := elsewhere()
	for b.Loop() {
		r.Action(read, "src/server/main.go")
	}
}
