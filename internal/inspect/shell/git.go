package shell

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/paths"
)

func gitProgram(name string) handler {
	switch name {
	case "git", "hub":
		return (*command).git
	case "git-filter-repo", "bfg":
		return func(c *command) value { return c.gitCommand("filter-repo", c.args) }
	}
	return nil
}

func (c *command) git() value {
	o := leadingOptions(c.args, "-C -c --git-dir --work-tree --namespace --config-env")
	if len(o.operands) == 0 {
		return unknownValue()
	}
	words := o.operands
	for _, setting := range o.values("-c") {
		name, text, _ := strings.Cut(setting.text, "=")
		if among(strings.ToLower(name), "core.pager core.editor core.sshcommand core.fsmonitor sequence.editor diff.external") {
			c.runShell(setting.with(text), nil, value{})
		}
		c.setAlias("git "+name, text)
	}
	if alias := strings.TrimSpace(c.aliases["git alias."+words[0].text]); strings.HasPrefix(alias, "!") {
		return c.runShell(c.concat(literal(alias[1:]+" "), c.quoteAll(words[1:])), nil, c.stdin)
	} else if alias != "" {
		words = slices.Concat(literal(alias).split(" "), words[1:])
	}
	dirs := o.values("-C --work-tree")
	if len(dirs) == 0 {
		return c.gitCommand(words[0].text, words[1:])
	}
	return c.subshell(func() value {
		c.place, c.otherPlace = c.here(), nil
		for _, dir := range dirs {
			c.place = c.place.in(dir.text)
		}
		return c.gitCommand(words[0].text, words[1:])
	})
}

func (c *command) gitCommand(verb string, args []value) value {
	if len(args) > 0 && among(args[0].text, "--help -h") {
		return unknownValue()
	}
	switch verb {
	case "push":
		c.gitPush(parseOptions(args, "-o --push-option --repo --receive-pack"))
	case "clone", "fetch", "pull", "ls-remote":
		for _, operand := range args {
			if isRemote(operand.text) && containsAny(operand.text, ":// @") {
				c.signIn(operand, operand.text)
				c.contact(literal(operand.text), value{})
			}
		}
	case "rev-parse":
		if c.mentions("--show-toplevel") {
			return c.gitRoot()
		}
		return literal(some)
	case "status":
		return c.listing([]value{literal(".")}, some)
	case "add", "hash-object":
		c.args = parseOptions(args, "").operands
		c.other()
	case "remote":
		if o := parseOptions(args, "-t -m"); among(o.operand(0), "add set-url") {
			c.setAlias("git remote "+o.operand(1), o.operand(2))
		}
	case "ls-files":
		if len(args) == 0 || len(args) == 1 && args[0].text == "-z" {
			return c.listing([]value{literal(".")}, "*")
		}
		o := parseOptions(args, "-x --exclude")
		found := c.listing([]value{literal(".")}, some)
		found.uncommitted = o.has("-o -m --others --modified") && !o.has("-i --ignored") && len(o.operands) == 0
		return found
	case "apply":
		if c.stdin.uncommitted && c.mentions("-R --reverse") && !c.mentions("--check --cached") {
			c.noteDiscard()
		}
	case "diff", "show", "log", "archive", "format-patch", "cat-file", "bundle":
		out := c.gitContent(args)
		out.uncommitted = verb == "diff" && len(args) == 0
		return out
	case "config":
		o := parseOptions(args, "-f --file")
		if name := strings.ReplaceAll(o.operand(0), ".", "_"); len(o.operands) == 1 && namesSecret(name) && !o.has("--unset") {
			return c.credential(name, c.from)
		}
		c.gitConfig(o)
	case "credential", "credential-osxkeychain", "credential-store", "credential-manager", "credential-cache":
		if c.mentions("fill get") {
			return c.credential("git credential", c.from)
		}
	case "submodule", "rebase", "bisect":
		c.gitScripts(args)
	default:
		if strings.Contains(verb, unknown) {
			c.flag(call.Unresolved)
		} else if c.gitDiscards(verb, args) {
			c.noteDiscard()
		}
	}
	return unknownValue()
}

// gitRoot returns the top of the repository that the command is in.
func (c *command) gitRoot() value {
	here := c.here()
	if root := c.workspace(); here.lost || strings.HasPrefix(here.resolver.Cwd()+"/", root.text+"/") {
		return root
	}
	return here.directory()
}

func (c *command) gitContent(args []value) value {
	if c.mentions("--name-only") {
		return c.listing([]value{literal(".")}, some)
	}
	out := value{text: unknown, project: true}
	for _, arg := range args {
		if _, name, ok := strings.Cut(arg.text, ":"); ok && strings.HasPrefix(lastName(name), ".env") {
			out = c.concat(out, c.read(arg.with(name)).with(""))
		} else if c.mentions("--no-index") && !strings.HasPrefix(arg.text, "-") {
			out = c.concat(out, c.read(arg).with(""))
		}
	}
	return out
}

// gitScripts follows the commands that git runs for the user.
func (c *command) gitScripts(args []value) {
	o := leadingOptions(args, "")
	switch o.operand(0) {
	case "foreach":
		c.runShell(c.join(leadingOptions(o.operands[1:], "").operands, " "), nil, value{})
	case "run":
		c.exec(o.operands[1:])
	case "deinit":
		if c.mentions("-f --force") {
			c.noteDiscard()
		}
	default:
		for _, script := range parseOptions(args, "-x --exec").values("-x --exec") {
			c.runShell(script, nil, value{})
		}
	}
}

// gitConfig reports settings that make git run something later.
func (c *command) gitConfig(o options) {
	operands := o.operands
	if o.operand(0) == "set" {
		operands = operands[1:]
	}
	if len(operands) < 2 {
		return
	}
	name := strings.ToLower(operands[0].text)
	c.setAlias("git "+name, operands[1].text)
	runs := among(name, "core.sshcommand core.fsmonitor") || strings.HasPrefix(operands[1].text, "!") ||
		name == "core.hookspath" && (o.has("--global --system") || isAbsolute(operands[1].text))
	if runs {
		c.affects(call.FilesystemWrite, "git config "+name, call.RunsLater)
	}
}

// noteDiscard reports lost work, unless the repository is a throw-away one.
func (c *command) noteDiscard() {
	if here := c.here(); here.lost || !here.isScratch(".") {
		c.flag(call.DiscardsWork)
	}
}

// gitDiscards reports whether a git command loses work that no commit holds.
func (c *command) gitDiscards(verb string, args []value) bool {
	stashed := c.stashed == c.here().directory().text
	switch verb {
	case "checkout", "switch":
		return c.gitCheckout(verb, parseOptions(args, "-b -B -c -C --orphan --create")) && !stashed
	case "reset":
		o := parseOptions(args, "")
		return (o.hasLong("--hard") || o.operand(0) == unknown && len(args) > 1) && !stashed
	case "restore":
		o := parseOptions(args, "-s --source")
		return (!o.has("-S") && !o.hasLong("--staged") || o.has("-W") || o.hasLong("--worktree")) && !stashed &&
			(!o.has("--ours --theirs") || o.operand(0) == ".") && !c.backedUp(o.operands)
	case "clean":
		o := parseOptions(args, "-e --exclude")
		return !o.has("-n -i --dry-run --interactive") && !onlyBuildOutput(o.operands)
	case "stash":
		return c.gitStash(parseOptions(args, "-m --message"))
	case "rm":
		o := parseOptions(args, "")
		return o.has("-f --force") && o.has("-r") && !o.has("--cached -n") && among(o.operand(0), ". * :/")
	case "worktree":
		o := parseOptions(args, "")
		return o.operand(0) == "remove" && o.has("-f --force") && !c.here().isScratch(o.operand(1))
	case "branch":
		o := parseOptions(args, "")
		return (o.has("-D") || o.has("-d --delete") && o.has("-f --force")) && slices.ContainsFunc(o.operands, func(name value) bool { return isSharedBranch(name.text) })
	case "checkout-index", "read-tree":
		return parseOptions(args, "").has("-f --force --reset")
	case "reflog":
		return c.mentions("expire delete drop") && !c.mentions("-n --dry-run")
	case "prune":
		return !c.mentions("-n --dry-run")
	case "gc":
		return c.mentions("--prune=now --prune=all")
	case "update-ref":
		return c.mentions("-d") && slices.ContainsFunc(args, func(ref value) bool { return ref.text == "HEAD" || isSharedBranch(ref.text) })
	case "filter-branch", "filter-repo":
		return !c.mentions("--analyze --dry-run --help --version")
	}
	return false
}

// gitStash notes when all the work is put aside, and reports whether a stash is thrown away.
func (c *command) gitStash(o options) bool {
	c.stashed = ""
	saves := len(o.operands) == 0 || o.operand(0) == "save" || o.operand(0) == "push" && len(o.operands) == 1
	if saves && !o.has("-p -k -S --patch --keep-index --staged") {
		c.stashed = c.here().directory().text
	}
	return among(o.operand(0), "drop clear")
}

func onlyBuildOutput(names []value) bool {
	return len(names) > 0 && !slices.ContainsFunc(names, func(name value) bool { return !among(lastName(name.text), buildOutput) })
}

// gitCheckout reports whether a checkout overwrites files, rather than changes the branch.
func (c *command) gitCheckout(verb string, o options) bool {
	if o.has("-f --discard-changes") || o.hasLong("--force") {
		return true
	}
	if name, ok := o.value("-b -B -c -C --orphan --create"); ok {
		c.branch = name.text
		return false
	}
	switch {
	case len(o.operands) == 0, o.has("--ours --theirs --detach -t --track"):
		return o.has("--pathspec-from-file") || o.operand(0) == "."
	case verb == "checkout" && (o.dashes >= 0 && o.dashes < len(o.operands) || len(o.operands) > 1 || c.namesFiles(o.operand(0))):
		return !c.backedUp(after(o.operands, max(o.dashes, 0)))
	}
	c.branch = o.operand(0)
	return false
}

// backedUp reports whether the command has copied each of some files.
func (c *command) backedUp(names []value) bool {
	c.bytes += len(names) * len(c.actions)
	return len(names) > 0 && !c.exhausted() && !slices.ContainsFunc(names, func(name value) bool {
		file := c.here().resolve(call.FilesystemRead, name.text, false).Resource
		return !slices.ContainsFunc(c.actions, func(a call.Action) bool {
			return a.Program == "cp" && a.Capability == call.FilesystemRead && a.Resource == file
		})
	})
}

// namesFiles tells a path from a branch, by the disk if it can and otherwise by its look.
func (c *command) namesFiles(name string) bool {
	if name == "." || strings.HasSuffix(name, "/") || strings.HasPrefix(name, "./") || strings.HasPrefix(name, ":") || strings.Contains(name, "*") {
		return true
	}
	if !isSharedBranch(name) && c.here().exists(name) {
		return true
	}
	if first, _, _ := strings.Cut(name, "/"); among(first, "origin upstream feature feat fix bugfix hotfix release chore dependabot renovate tags refs remotes") {
		return false
	}
	if last := lastName(name); strings.HasPrefix(last, ".") || among(last, "Makefile Dockerfile Gemfile Rakefile Procfile Jenkinsfile Podfile Pipfile LICENSE") {
		return true
	}
	extension := strings.TrimPrefix(path.Ext(name), ".")
	return extension != "" && extension != "x" && len(extension) <= 6 && strings.Trim(strings.ToLower(extension), "abcdefghijklmnopqrstuvwxyz") == ""
}

func (c *command) gitPush(o options) {
	if o.has("-n --dry-run") {
		return
	}
	// Pushing to the project's own remotes, or to a well-known forge, is not sending it away.
	if address := cmp.Or(c.aliases["git remote "+o.operand(0)], o.operand(0)); isRemote(address) &&
		!among(paths.Egress(address).Host, "github.com gitlab.com bitbucket.org codeberg.org") {
		c.contact(literal(address), value{text: unknown, project: true})
	}
	refs := after(o.operands, 1)
	forced := o.has("-f -d --force --delete --mirror --prune") || slices.ContainsFunc(refs, func(ref value) bool {
		return strings.HasPrefix(ref.text, "+") || len(ref.text) > 1 && ref.text[0] == ':'
	})
	if !forced && o.hasLong("--force-with-lease") {
		if len(refs) == 0 {
			refs = []value{literal("HEAD")}
		}
		forced = o.has("--all --branches") || slices.ContainsFunc(refs, func(ref value) bool {
			name := ref.text[strings.LastIndexByte(ref.text, ':')+1:]
			if name == "HEAD" || name == some || name == unknown {
				name = c.currentBranch()
			}
			return isSharedBranch(name)
		})
	}
	if forced {
		c.flag(call.ForcePush)
	}
}

// isSharedBranch reports whether a branch is, by its name, one that others build on.
func isSharedBranch(name string) bool {
	name = strings.TrimPrefix(name, "refs/heads/")
	return among(name, "main master trunk develop development dev production prod staging stable release") || strings.HasPrefix(name, "release/")
}

// currentBranch returns the branch that is checked out, or "" if that cannot be told.
func (c *command) currentBranch() string {
	here := c.here()
	if c.branch != "" || here.lost || here.resolver.Remote() {
		return c.branch
	}
	root := paths.Workspace(here.resolver.Cwd())
	if root == "" {
		return ""
	}
	git := filepath.Join(root, ".git")
	if linked, ok := strings.CutPrefix(firstLine(git), "gitdir: "); ok {
		git = here.resolver.In(root).Abs(linked)
	}
	return strings.TrimPrefix(firstLine(filepath.Join(git, "HEAD")), "ref: ")
}

func firstLine(name string) string {
	const longest = 4096
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > longest {
		return ""
	}
	text, _ := os.ReadFile(name)
	line, _, _ := strings.Cut(string(text), "\n")
	return strings.TrimSpace(line)
}
