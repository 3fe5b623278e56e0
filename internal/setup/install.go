package setup

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/internal/wiring"
)

// Here describes this machine. Whatever the guard leaves to the environment is spelled out,
// because agents trim the environment of what they start.
func Here(guard wiring.Guard) (m Machine, err error) {
	project, _ := os.Getwd() // without one, there are no project files to look at
	m = Machine{harness.Here(project), guard.Resolved()}
	if m.Home == "" || m.Guard.Home == "" {
		return m, errors.New("there is no home folder to look for agents in")
	}
	m.Guard.Program = lastingPath(m.Guard.Program)
	if m.Guard.Home, err = filepath.Abs(m.Guard.Home); err == nil && m.Guard.Policy != "" {
		m.Guard.Policy, err = filepath.Abs(m.Guard.Policy)
	}
	return m, err
}

// lastingPath prefers the link by which the program is known to the versioned file behind it,
// which a package manager removes at the next upgrade.
func lastingPath(program string) string {
	for _, name := range []string{"toolgate", os.Args[0]} {
		found, err := exec.LookPath(name)
		if path, _ := filepath.Abs(found); err == nil && wiring.SameFile(path, program) {
			return path
		}
	}
	return program
}

// Ready checks that the lines which would be written can work, and changes nothing.
func (m Machine) Ready() error {
	if strings.Contains(filepath.ToSlash(m.Guard.Program), "/go-build") {
		return errors.New("this copy of toolgate is a temporary build; install it first, with `go install ./cmd/toolgate`")
	}
	if address, err := url.Parse(m.Guard.Store); err == nil {
		if _, has := address.User.Password(); has || strings.Contains(m.Guard.Store, "password=") {
			return errors.New("the store's URL holds a password, which would be copied into the agents' settings; keep it in ~/.pgpass")
		}
	}
	return nil
}

func (m Machine) has(h *harness.Harness) bool {
	if _, err := exec.LookPath(h.Program); err == nil || exists(h.Folder(m.Dirs)) {
		return true
	}
	return h.HookedBy == "" && slices.ContainsFunc(h.ServerFiles(m.Dirs), func(f harness.ServerFile) bool {
		return !f.Shared && !f.Managed && exists(f.Path)
	})
}

// installed returns the agents on this machine, and the harnesses whose hooks they read.
func (m Machine) installed() (agents, hooked []*harness.Harness) {
	for _, h := range harness.All() {
		if !m.has(h) {
			continue
		}
		agents = append(agents, h)
		if owner, err := harness.Named(cmp.Or(h.HookedBy, h.Name)); err == nil && !slices.Contains(hooked, owner) {
			hooked = append(hooked, owner)
		}
	}
	return agents, hooked
}

// Install plans to hook the installed agents and wrap their MCP servers. Those in files that a
// team shares are wrapped only if shared is set.
func (m Machine) Install(shared bool) *Plan {
	p := newPlan(readJournal(m.Guard.Home))
	agents, hooked := m.installed()
	for _, h := range hooked {
		c := p.open(h.Hooks.UserFile(m.Dirs))
		if c == nil {
			continue
		}
		p.problem(c.Path, m.addHooks(c, h, false))
		stored, _ := c.doc.Bytes() // writing the file reports the error
		if err := m.whySkipped(h, c.Path, stored); err != nil {
			p.Next = append(p.Next, h.Title+" is not guarded yet: "+err.Error())
		}
		if m.untrusted(h, c.doc.Settings()) {
			p.Next = append(p.Next, h.Hooks.Trust.Step)
		}
	}
	if len(agents) == 0 {
		p.Next = append(p.Next, "no agent was found; install one, or start it once, and run `toolgate init` again")
	}
	seen := map[harness.ServerFile]bool{}
	for _, h := range agents {
		p.Agents = append(p.Agents, h.Title)
		for _, file := range h.ServerFiles(m.Dirs) {
			if !seen[file] && !file.Managed {
				seen[file] = true
				m.wrapServers(p, h, file, shared)
			}
		}
	}
	if len(p.finish().Changes) > 0 {
		p.Next = append(p.Next, "restart the agents that are running, then run `toolgate doctor`")
	}
	return p
}

func (m Machine) wrapServers(p *Plan, h *harness.Harness, file harness.ServerFile, shared bool) {
	c := p.open(file.Path)
	if c == nil {
		return
	}
	for _, s := range file.Servers(c.doc.Settings()) {
		proxy, err := m.proxyLine(h, s)
		if _, wrapped := wiring.ParseLine(s.Command(), "run"); file.Shared && wrapped {
			continue
		} else if file.Shared && !shared {
			err = errors.New("the project shares this file; `toolgate init --project` wraps its servers")
		}
		if err == nil {
			err = c.wrap(s, proxy)
		}
		if err != nil {
			p.LeftAlone = append(p.LeftAlone, Note{file.Path, s.Name, err.Error()})
		}
	}
}

// Uninstall plans to undo every [Machine.Install], also those made in other projects.
func (m Machine) Uninstall() *Plan {
	p := newPlan(readJournal(m.Guard.Home))
	p.journal.closing = true
	places := []harness.Dirs{m.Dirs}
	for _, path := range slices.Sorted(maps.Keys(p.journal.Files)) {
		for _, project := range []string{filepath.Dir(path), filepath.Dir(filepath.Dir(path))} {
			places = append(places, m.Dirs)
			places[len(places)-1].Project = project
		}
	}
	seen := map[harness.ServerFile]bool{}
	for _, h := range harness.All() {
		for i, dirs := range places {
			for _, file := range h.ServerFiles(dirs) {
				if _, changed := p.journal.Files[file.Path]; !seen[file] && !file.Managed && (i == 0 || changed) {
					seen[file] = true
					unwrapServers(p, file)
				}
			}
		}
		if h.Hooks != nil {
			p.unhook(h, h.Hooks.UserFile(m.Dirs), false)
		}
	}
	return p.finish()
}

func (p *Plan) unhook(h *harness.Harness, path string, managed bool) {
	if c := p.open(path); c != nil {
		p.problem(path, c.removeHooks(h, managed))
	}
}

func unwrapServers(p *Plan, file harness.ServerFile) {
	c := p.open(file.Path)
	if c == nil {
		return
	}
	for _, s := range file.Servers(c.doc.Settings()) {
		switch line, wrapped := wiring.ParseLine(s.Command(), "run"); {
		case !wrapped:
		case !c.wroteIt(s, line):
			p.LeftAlone = append(p.LeftAlone, Note{file.Path, s.Name, "it still runs toolgate, in a line that `toolgate init` did not write here"})
		default:
			p.problem(file.Path, c.edit("unwrap "+s.Name, func() error { c.unwrapLine(s, line); return nil }))
		}
	}
}

// Managed plans the administrator's hook file of every harness, or its removal. The files are
// placed under root, if that is not empty. Their lines leave the state folder to each user.
func (m Machine) Managed(root string, remove bool) *Plan {
	p := newPlan(&journal{Files: map[string]journalEntry{}, closing: remove})
	p.mode = 0o644
	for _, h := range harness.All() {
		if h.Hooks == nil {
			continue
		}
		path := h.Hooks.ManagedFile(m.Dirs)
		if root != "" {
			path = filepath.Join(root, strings.ReplaceAll(strings.TrimPrefix(path, "C:"), `\`, "/"))
		}
		p.Agents = append(p.Agents, h.Title)
		if remove {
			p.unhook(h, path, true)
		} else if c := p.open(path); c != nil {
			p.problem(path, m.addHooks(c, h, true))
			c.Content = c.doc.Text()
			if on := h.Hooks.Enabler; on != nil && !c.doc.Settings().Get(on...).IsTrue() {
				p.Next = append(p.Next, fmt.Sprintf("set %s to true in %s, or users can switch the hooks off", strings.Join(on, "."), path))
			}
		}
	}
	if !remove && strings.HasPrefix(m.Guard.Program, m.Home+string(filepath.Separator)) {
		p.Next = append(p.Next, fmt.Sprintf("%s is in a home folder, where a user can replace it: name a system-wide copy with --program", m.Guard.Program))
	}
	return p.finish()
}
