package mcp

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// Identify derives a server's default name and its source from its command or its URL. Neither
// holds a version or a credential, so pins outlast an upgrade and a new token.
func Identify(command []string, address string) (name, source string) {
	if address != "" {
		return identifyURL(address)
	}
	name, source = identifyCommand(command)
	// A bridge such as mcp-remote is as many servers as there are URLs behind it.
	if i := slices.IndexFunc(command, isURL); i > 0 && slices.Contains([]string{"mcp-remote", "mcp-proxy", "supergateway"}, name) {
		return identifyURL(command[i])
	}
	return name, source
}

func isURL(word string) bool {
	return strings.HasPrefix(word, "http://") || strings.HasPrefix(word, "https://")
}

func identifyURL(address string) (name, source string) {
	u, err := url.Parse(address)
	if err != nil {
		return "server", ""
	}
	segments := strings.Split(strings.TrimRight(u.Path, "/"), "/")
	for i, segment := range segments {
		// Some services put the key in the path. Its digest still tells two servers apart.
		if len(segment) >= 20 && strings.ContainsFunc(segment, func(r rune) bool { return unicode.IsDigit(r) || unicode.IsUpper(r) }) {
			segments[i] = fmt.Sprintf("~%.4x", sha256.Sum256([]byte(segment)))
		}
	}
	return strings.ToLower(u.Hostname()), u.Scheme + "://" + strings.ToLower(u.Host) + strings.Join(segments, "/")
}

func identifyCommand(command []string) (name, source string) {
	if len(command) == 0 {
		return "server", ""
	}
	program, args := programName(command[0]), command[1:]
	switch strings.TrimRight(program, "0123456789.") {
	case "env", "cmd", "sudo":
		if i := slices.IndexFunc(args, func(arg string) bool { return !isOption(arg) && !isAssignment(arg) }); i >= 0 {
			return identifyCommand(args[i:])
		}
	case "npx", "bunx", "pnpx", "npm", "pnpm", "yarn":
		if word := operand(args, "exec dlx x", "--registry --cache --prefix --loglevel --userconfig"); word != "" && word != "run" && word != "start" {
			return identifyPackage("npm", word)
		}
	case "uvx", "pipx", "uv":
		if word := operand(args, "tool run", "--python -p --with --index --index-url --extra-index-url --default-index --directory --project --env-file --with-requirements"); word != "" {
			if i := slices.Index(args, "--directory"); i >= 0 && i+1 < len(args) && strings.HasSuffix(word, ".py") && !filepath.IsAbs(word) {
				word = filepath.Join(args[i+1], word)
			}
			return identifyPackage("pypi", word)
		}
	case "docker", "podman":
		if image := dockerImage(args); image != "" {
			return path.Base(image), "docker:" + image
		}
	case "go":
		if word := operand(args, "run tool", "-C -tags -ldflags"); word != "" {
			return identifyPackage("go", word)
		}
	case "sh", "bash", "zsh", "dash":
		if i := slices.IndexFunc(args, runsScript); i >= 0 && i+1 < len(args) {
			// The last command of the script is the one that stays.
			last := args[i+1][strings.LastIndexAny(strings.TrimRight(strings.ReplaceAll(args[i+1], ">&", ">>"), "; \n"), ";&\n")+1:]
			return identifyCommand(append([]string{"env"}, strings.Fields(strings.TrimPrefix(strings.TrimSpace(last), "exec "))...))
		}
		fallthrough
	case "node", "bun", "deno", "tsx", "python", "py", "ruby", "php", "java", "dotnet":
		// Code given in the command line names nothing, and may hold anything.
		if word := operand(args, "run", "-r --require --import --env-file -cp -X -W --config -c -e --eval"); word != "" {
			return identifyPackage(strings.TrimRight(program, "0123456789."), word)
		}
	}
	if strings.ContainsAny(command[0], `/\`) {
		return identifyFile(command[0])
	}
	return program, "command:" + program
}

func programName(file string) string {
	base := path.Base(strings.ReplaceAll(file, `\`, "/"))
	if slices.Contains([]string{".exe", ".cmd", ".bat", ".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".sh", ".jar", ".dll"}, strings.ToLower(path.Ext(base))) {
		return strings.TrimSuffix(base, path.Ext(base))
	}
	return base
}

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") || len(arg) == 2 && arg[0] == '/' }

func runsScript(arg string) bool {
	return len(arg) <= 4 && strings.HasPrefix(arg, "-") && strings.HasSuffix(arg, "c")
}

func isAssignment(arg string) bool { return strings.Contains(arg, "=") }

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir()
}

// operand returns the first argument that is no option, no option's value and no subcommand.
func operand(args []string, subcommands, optionsWithValue string) string {
	for i := 0; i < len(args); i++ {
		switch {
		case slices.Contains(strings.Fields(optionsWithValue), args[i]):
			i++
		case !isOption(args[i]) && !slices.Contains(strings.Fields(subcommands), args[i]):
			return args[i]
		}
	}
	return ""
}

// dockerImage takes every option of `docker run` to have a value, but for the few that have none.
func dockerImage(args []string) string {
	const switches = "-i -t -it -ti -d -q -P --rm --init --interactive --tty --read-only --privileged --quiet --no-healthcheck"
	start := slices.Index(args, "run")
	for i := start + 1; start >= 0 && i < len(args); i++ {
		if !isOption(args[i]) {
			image, _, _ := strings.Cut(args[i], "@")
			if tag := strings.LastIndex(image, ":"); tag > strings.LastIndex(image, "/") {
				image = image[:tag]
			}
			return image
		}
		if !isAssignment(args[i]) && !slices.Contains(strings.Fields(switches), args[i]) {
			i++
		}
	}
	return ""
}

func identifyPackage(registry, spec string) (name, source string) {
	if _, rest, found := strings.Cut(spec, "://"); found {
		_, source = identifyURL("https://" + rest)
		source, _, _ = strings.Cut(source, "@")
		return strings.TrimSuffix(path.Base(source), ".git"), source
	}
	if filepath.IsAbs(spec) || strings.HasPrefix(spec, ".") || programName(spec) != path.Base(spec) && isFile(spec) {
		return identifyFile(spec)
	}
	if end := strings.IndexAny(spec[1:], "@=<>~![#"); end >= 0 {
		spec = spec[:end+1]
	}
	name = path.Base(spec)
	if scope, _, scoped := strings.Cut(spec, "/"); scoped && isGeneric(name) {
		name = strings.TrimPrefix(scope, "@")
	}
	return name, registry + ":" + spec
}

func identifyFile(file string) (name, source string) {
	if absolute, err := filepath.Abs(file); err == nil {
		file = absolute
	}
	file = filepath.ToSlash(file)
	if i := strings.LastIndex(file, "/node_modules/"); i >= 0 && !strings.HasPrefix(file[i:], "/node_modules/.") {
		parts := strings.Split(file[i+len("/node_modules/"):], "/")
		if strings.HasPrefix(parts[0], "@") && len(parts) > 1 {
			parts[0] += "/" + parts[1]
		}
		return identifyPackage("npm", parts[0])
	}
	segments := slices.DeleteFunc(strings.Split(file, "/"), isVersion)
	for _, segment := range slices.Backward(segments) {
		if name = programName(segment); !isGeneric(name) {
			break
		}
	}
	if name == "." {
		name = programName(file)
	}
	return name, "file:" + strings.Join(segments, "/")
}

func isVersion(segment string) bool {
	return strings.Contains(segment, ".") && strings.Trim(strings.TrimPrefix(segment, "v"), "0123456789.") == ""
}

// isGeneric reports whether a name says nothing about which server it is.
func isGeneric(name string) bool {
	return slices.Contains([]string{"index", "main", "__main__", "server", "cli", "mcp", "mcp-server", "dist", "build", "src", "bin", "lib", "out"}, name)
}
