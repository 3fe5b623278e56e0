package shell

import "slices"

// printedPath returns what stands for the path that a tool prints about itself, or "".
func (c *command) printedPath() string {
	switch c.name {
	case "npm", "pnpm", "yarn", "bun", "pip", "pip3", "uv", "poetry", "pipenv", "brew", "composer", "go":
	default:
		return ""
	}
	switch {
	case c.says("cache dir|config get cache|config cache-dir|store path|pm cache|env info -p,--path|env GOCACHE,GOMODCACHE|--cache,--venv !--cache-dir") && len(c.args) <= 3:
		return "~/.cache/" + c.name + "\n"
	case c.says("pack"):
		return some + ".tgz\n"
	case c.says("python find|env info -e,--executable|--py"):
		return unknown + "/python\n"
	}
	return ""
}

// printsSetup reports whether a tool prints settings for the shell to take.
func (c *command) printsSetup() bool {
	const verbs = "init hook shellenv activate env docker-env completion completions export export-credentials shell.bash shell.zsh shell-init --bash --zsh"
	return among(c.name, "ssh-agent dircolors keychain lesspipe dbus-launch") ||
		slices.ContainsFunc(c.args[:min(3, len(c.args))], func(arg value) bool { return among(arg.text, verbs) })
}
