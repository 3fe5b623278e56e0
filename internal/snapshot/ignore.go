package snapshot

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// ignores tells which folders git ignores. They hold what can be built or fetched again.
// Asking git itself would cost a hook more than its whole budget.
type ignores struct {
	root  string
	lines map[string][]string // of each folder's .gitignore
}

func newIgnores(workspace string) *ignores {
	return &ignores{root: filepath.FromSlash(workspace), lines: map[string][]string{}}
}

func (g *ignores) below(dir string) bool {
	return g.root != "" && strings.HasPrefix(dir, g.root+string(filepath.Separator))
}

// within reports whether dir, or a folder above it, is ignored.
func (g *ignores) within(dir string) bool {
	return g.below(dir) && (g.folder(dir) || g.within(filepath.Dir(dir)))
}

// folder applies the nearest .gitignore that has a say, and in it the last line that matches.
func (g *ignores) folder(dir string) bool {
	for base := dir; g.below(base); {
		base = filepath.Dir(base)
		relative := filepath.ToSlash(dir[len(base)+1:])
		ignored, matched := false, false
		for _, line := range g.read(base) {
			pattern, negated := strings.CutPrefix(line, "!")
			if pattern = strings.TrimSuffix(pattern, "/"); !strings.Contains(pattern, "/") {
				pattern = "**/" + pattern
			}
			if ok, _ := doublestar.Match(strings.TrimPrefix(pattern, "/"), relative); ok {
				ignored, matched = !negated, true
			}
		}
		if matched {
			return ignored
		}
	}
	return false
}

func (g *ignores) read(dir string) []string {
	lines, known := g.lines[dir]
	if !known {
		text, _ := os.ReadFile(filepath.Join(dir, ".gitignore")) // most folders have none
		for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
			if line = strings.TrimRight(line, " \r\n"); line != "" && line[0] != '#' {
				lines = append(lines, line)
			}
		}
		g.lines[dir] = lines
	}
	return lines
}
