package effects

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/shell"
	"github.com/toolgate/toolgate/rawjson"
)

// programOf returns the program that tools with this word in their name stand in for.
func programOf(word string) string {
	switch word {
	case "git", "npm", "pnpm", "yarn", "cargo", "kubectl", "helm", "terraform", "terragrunt", "tofu", "pulumi", "docker", "podman":
		return word
	case "redis", "valkey":
		return word + "-cli"
	}
	return ""
}

// asProgram judges a call such as git_push {"force": true} as the command line that it spells.
func (r *reading) asProgram() {
	if r.effect == reads {
		return
	}
	program, verbs := programOf(r.call.Server), make([]string, 0, 8)
	for _, word := range r.name {
		switch {
		case programOf(word) != "":
			program = programOf(word)
		case !(words{word}).has("execute", "run", "command", "generic", "cli", "tool", "mcp"):
			verbs = append(verbs, word)
		}
	}
	if program == "" {
		return
	}
	line := slices.Concat([]string{program}, verbs, commandWords(r.call.Arguments))
	for _, a := range shell.Analyse(strings.Join(line, " "), call.POSIX, r.resolver()) {
		if a.Has(call.DiscardsWork) || a.Has(call.ForcePush) || a.Has(call.Wipes) || a.Has(call.Publishes) {
			r.add(a)
		}
	}
}

// commandWords spells the arguments that choose a subcommand, and those that are switches.
func commandWords(arguments rawjson.Value) []string {
	var verbs, objects, flags []string
	for name, value := range arguments.Members() {
		switch key := split(name.Text()); {
		case value.IsTrue():
			flags = append(flags, "--"+strings.Join(key, "-"))
		case isSelector(key), key.last() == "subcommand", key.last() == "args", key.last() == "flags":
			verbs = append(verbs, CommandLine(value))
		case key.last() == "mode":
			mode := strings.Join(split(value.Text()), "-")
			verbs, flags = append(verbs, mode), append(flags, "--"+mode)
		case key.last() == "type", key.last() == "kind":
			objects = append(objects, split(value.Text())...)
		}
	}
	return slices.Concat(verbs, objects, flags)
}

// code finds the evident calls in code that the tool runs. Python is the language of most such tools.
func (r *reading) code(text string, in rawjson.Value) {
	interpreter := "python -c"
	switch named := slices.Concat(r.name, split(strings.ToLower(in.Get("language").Text()))); {
	case named.has("bash", "sh", "shell", "powershell"):
		r.command(text, in)
		return
	case named.has("javascript", "typescript", "js", "ts", "node", "nodejs", "browser", "playwright"):
		interpreter = "node -e"
	case named.has("ruby", "perl"):
		interpreter = "ruby -e"
	}
	for _, a := range shell.Analyse(interpreter+" "+quote(text), call.POSIX, r.resolver()) {
		if a.Capability != call.ProcessExecute || len(a.Traits) > 0 && !a.Has(call.Unreadable) {
			a.From = ""
			r.add(a)
		}
	}
}
