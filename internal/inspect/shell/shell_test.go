package shell_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"mvdan.cc/sh/v3/syntax"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/paths"
	"github.com/toolgate/toolgate/internal/inspect/shell"
	"github.com/toolgate/toolgate/internal/testkit"
)

func project() *paths.Resolver {
	return paths.NewResolver(paths.Place{Home: "/home/dev", Cwd: "/home/dev/project", Remote: true})
}

func has(actions []call.Action, trait call.Trait) bool {
	return slices.ContainsFunc(actions, func(a call.Action) bool { return a.Has(trait) })
}

func TestActions(t *testing.T) {
	for command, want := range map[string]string{
		"cd src && cat a.go > ../b.go": "execute cd, execute cat, read /home/dev/project/src/a.go, write /home/dev/project/b.go",
		"cat .env":                     "execute cat, read /home/dev/project/.env [env-file shown]",
		"sed 's/=.*/=x/' .env":         "execute sed, read /home/dev/project/.env [env-file]",
		"source .env":                  "execute source, read /home/dev/project/.env [env-file]",
		"env":                          "execute env, read environment [environment shown]",
		"deploy --token $API_TOKEN":    "execute deploy",
		"sudo rm -r out":               "execute sudo, execute rm, delete /home/dev/project/out [recursive]",
		"curl -T a https://b.example":  "execute curl, read /home/dev/project/a [sent-out], egress https://b.example [carries-data]",
		"psql -c 'select 1 from t'":    "execute psql, read t",
		"docker run -v .:/src alpine cat /src/go.mod": "execute docker, execute cat, read /home/dev/project/go.mod [shown]",
	} {
		var got []string
		for _, a := range shell.Analyse(command, call.POSIX, project()) {
			_, verb, _ := strings.Cut(string(a.Capability), ".")
			got = append(got, strings.TrimSuffix(fmt.Sprint(verb, " ", a.Resource, " ", a.Traits), " []"))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s\n got %s\nwant %s", command, strings.Join(got, ", "), want)
		}
	}
}

func TestPastALimitIsUnreadable(t *testing.T) {
	many := strings.Repeat
	for name, c := range map[string]struct {
		command string
		dialect call.Dialect
	}{
		"size":          {command: "echo " + many("a", 2<<20)},
		"subshells":     {command: many("( ", 400_000)},
		"substitutions": {command: many("$(", 100_000) + many(")", 100_000)},
		"commands":      {command: many("true;", 100_000)},
		"chain":         {command: many("true&&", 100_000) + "true"},
		"braces":        {command: "echo " + many("{a,b}", 40)},
		"doubling":      {command: "a=aaaa;" + many("a=$a$a;", 64)},
		"wrappers":      {command: many("sudo ", 100_000) + "ls"},
		"loops":         {command: many("for i in 1 2 3 4 5 6 7 8; do ", 12) + "ls" + many("; done", 12)},
		"eval":          {command: `a='eval "$a"; eval "$a"'; eval "$a"`},
		"own script":    {command: "echo 'sh x; sh x' > x; sh x"},
		"python":        {command: "python -c '" + many("(", 100_000) + "'"},
		"powershell":    {many("(", 500_000), call.PowerShell},
		"cmd":           {many("a&", 100_000), call.Cmd},
	} {
		t.Run(name, func(t *testing.T) {
			if !has(shell.Analyse(c.command, c.dialect, project()), call.Unreadable) {
				t.Error("not reported")
			}
		})
	}
}

func TestLargeOrdinaryCommandsAreRead(t *testing.T) {
	for name, command := range map[string]string{
		"document": "cat > a.txt <<EOF\n" + strings.Repeat("a line with $variables in it\n", 10_000) + "EOF",
		"sequence": "for i in {1..100000}; do echo $i; done",
		"script":   strings.Repeat("echo step && make all\n", 1000),
	} {
		if has(shell.Analyse(command, call.POSIX, project()), call.Unreadable) {
			t.Errorf("%s is unreadable", name)
		}
	}
}

func FuzzNothingAfterADeletionHidesIt(f *testing.F) {
	for _, table := range []string{"posix", "powershell", "cmd"} {
		text, err := os.ReadFile(testkit.Root() + "/e2e/rules/testdata/" + table + ".txt")
		if err != nil {
			f.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			if command, ok := strings.CutPrefix(line, "- "); ok {
				f.Add(strings.ReplaceAll(command, "⏎", "\n"))
			}
		}
	}
	f.Fuzz(func(t *testing.T, rest string) {
		for _, dialect := range []call.Dialect{call.POSIX, call.PowerShell, call.Cmd} {
			if actions := shell.Analyse("rm -r /\n"+rest, dialect, project()); !has(actions, call.Vital) && !has(actions, call.Unreadable) {
				t.Errorf("%s: hidden by %q", dialect, rest)
			}
		}
	})
}

// A program's knowledge must hold for any arguments, however few.
func TestEveryPrefixOfACommandIsAnalysed(t *testing.T) {
	text, err := os.ReadFile(testkit.Root() + "/e2e/rules/testdata/posix.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		for end := 2; end < len(line); end++ {
			if actions := shell.Analyse("rm -r /\n"+line[2:end], call.POSIX, project()); !has(actions, call.Vital) && !has(actions, call.Unreadable) {
				t.Errorf("hidden by %q", line[2:end])
			}
		}
	}
}

func BenchmarkRealCommands(b *testing.B) {
	text, err := os.ReadFile(testkit.Shared(b, "data/shell-commands/commands.jsonl"))
	if err != nil {
		b.Fatal(err)
	}
	var commands []string
	var resolvers []*paths.Resolver
	for line := range strings.Lines(string(text)) {
		var c struct {
			Command string `json:"command"`
			Cwd     string `json:"cwd"`
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			b.Fatal(err)
		}
		commands, resolvers = append(commands, c.Command), append(resolvers, paths.NewResolver(paths.Place{Home: "/Users/dev", Cwd: c.Cwd}))
	}
	b.Run("parse", func(b *testing.B) {
		parser := syntax.NewParser()
		for i := 0; b.Loop(); i++ {
			if _, err := parser.Parse(strings.NewReader(commands[i%len(commands)]), ""); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("analyse", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			shell.Analyse(commands[i%len(commands)], call.POSIX, resolvers[i%len(commands)])
		}
	})
}
