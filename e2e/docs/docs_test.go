// Package docs_test holds the manual to the binary: its links, policies and command lines.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/toolgate/toolgate/internal/testkit"
)

func pages(t *testing.T) map[string]string {
	t.Helper()
	names, _ := filepath.Glob(filepath.Join(testkit.Root(), "docs", "*.md"))
	texts := map[string]string{}
	for _, name := range append(names, filepath.Join(testkit.Root(), "README.md")) {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		texts[name] = string(text)
	}
	return texts
}

func blocks(text, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func anchors(text string) (found []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(text, -1) {
		plain := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		found = append(found, strings.ReplaceAll(plain, " ", "-"))
	}
	return found
}

func TestLinksLeadSomewhereAndTheREADMEListsEveryPage(t *testing.T) {
	all := pages(t)
	readme := all[filepath.Join(testkit.Root(), "README.md")]
	for name, text := range all {
		if page := filepath.Base(name); page != "README.md" {
			testkit.Contains(t, readme, "(docs/"+page+")")
		}
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(text, -1) {
			target := name
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(name), link[1])
			}
			if _, err := os.Stat(target); err != nil || link[2] != "" && !slices.Contains(anchors(all[target]), link[2]) {
				t.Errorf("%s: the link %s leads nowhere", name, link[0])
			}
		}
	}
}

func TestEveryUserPolicyLoads(t *testing.T) {
	m, checked := testkit.NewMachine(t), 0
	for name, text := range pages(t) {
		for _, block := range blocks(text, "yaml") {
			if !strings.HasPrefix(block, "version: 1") || !strings.Contains(block, "rules:") || strings.Contains(block, "AAAA...") {
				continue
			}
			if out := m.Run("", "policy", "check", m.Write("policy.yaml", block)); out.Status != 0 {
				t.Errorf("%s: %s%s", name, out.Stdout, out.Stderr)
			}
			checked++
		}
	}
	if checked == 0 {
		t.Error("the manual shows no policy")
	}
}

// commandLines returns the arguments, up to any "--", of each toolgate command in a script.
func commandLines(t *testing.T, name, text string) (lines [][]string) {
	t.Helper()
	script, err := syntax.NewParser().Parse(strings.NewReader(text), name)
	if err != nil {
		t.Fatal(err)
	}
	for node := range syntax.Preorder(script) {
		command, ok := node.(*syntax.CallExpr)
		if !ok || len(command.Args) == 0 || command.Args[0].Lit() != "toolgate" {
			continue
		}
		var args []string
		for _, word := range command.Args[1:] {
			if word.Lit() == "--" {
				break
			}
			args = append(args, text[word.Pos().Offset():word.End().Offset()])
		}
		lines = append(lines, args)
	}
	return lines
}

// With --help among its flags, a command line is parsed in full and does nothing.
func TestEveryCommandLineParses(t *testing.T) {
	m, checked := testkit.NewMachine(t), 0
	for name, text := range pages(t) {
		for _, block := range blocks(text, "sh") {
			for _, args := range commandLines(t, name, block) {
				usage := "toolgate " + args[0]
				if strings.HasPrefix(args[0], "-") {
					usage = args[0]
				}
				if out := m.Run("", append(args, "--help")...); out.Status != 0 || !strings.Contains(out.Stdout, usage) {
					t.Errorf("%s: toolgate %s: %s", name, strings.Join(args, " "), out.Stderr)
				}
				checked++
			}
		}
	}
	if checked == 0 {
		t.Error("the manual shows no command")
	}
}
