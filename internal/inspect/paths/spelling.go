package paths

import (
	"net/url"
	"os/user"
	"path"
	"runtime"
	"strings"
	"unicode"
)

const onWindows = runtime.GOOS == "windows"

// spell rewrites a path with forward slashes, from the root. It leaves ".." for [Resolver.follow].
func (r *Resolver) spell(written string) string {
	p := written
	if IsFileURL(p) {
		p = fromFileURL(p)
	}
	p, _, _ = strings.Cut(p, "\x00") // the system stops reading there
	windows := hasDrive(r.cwd) || onWindows && !r.remote
	if windows || looksWindows(p) {
		p = fromWindows(p)
	}
	p = r.throughProc(r.expandHome(p))
	if windows && strings.HasPrefix(p, "/") {
		p = r.onDrive(p)
	}
	if !windows && strings.HasPrefix(p, "//") && !strings.HasPrefix(written, `\\`) {
		p = "/" + strings.TrimLeft(p, "/")
	}
	if root, _ := splitRoot(p); root == "" && !strings.HasPrefix(p, "~/") && p != "~" {
		p = join(r.cwd, p)
	}
	if len(p) > maxPath { // it can be opened only by a program that tidies it first
		p = clean(p)
	}
	return p[:min(len(p), maxPath)]
}

// IsFileURL reports whether an address names a file, and so is a path. ACS also writes posix:///.
func IsFileURL(address string) bool {
	return hasScheme(address, "file:") || hasScheme(address, "posix:/")
}

// hasScheme is a test on the start of [TidyURL]'s result that reads no more of a long text.
func hasScheme(address, scheme string) bool {
	matched := 0
	for i := 0; i < len(address) && matched < len(scheme); i++ {
		switch c := rune(address[i]); {
		case c <= ' ' && matched == 0, isDroppedFromURL(c):
		case unicode.ToLower(c) == rune(scheme[matched]):
			matched++
		default:
			return false
		}
	}
	return matched == len(scheme)
}

// TidyURL returns an address as URL parsers read it: without blanks and control codes around
// it, and without tabs and line breaks anywhere.
func TidyURL(address string) string {
	return strings.Map(func(c rune) rune {
		if isDroppedFromURL(c) {
			return -1
		}
		return c
	}, strings.TrimFunc(address, func(c rune) bool { return c <= ' ' || unicode.IsSpace(c) }))
}

func isDroppedFromURL(c rune) bool { return c == '\t' || c == '\r' || c == '\n' }

func fromFileURL(p string) string {
	_, p, _ = strings.Cut(TidyURL(p), ":")
	p = strings.ReplaceAll(p, `\`, "/")
	if end := strings.IndexAny(p, "?#"); end >= 0 {
		p = p[:end]
	}
	if rest, ok := strings.CutPrefix(p, "//"); ok {
		p = rest
		// Servers that cut off "file://" read the host as a folder: ~, . or a drive.
		if host, below, _ := strings.Cut(rest, "/"); strings.EqualFold(host, "localhost") || host == "127.0.0.1" {
			p = "/" + below
		}
	}
	if decoded, err := url.PathUnescape(p); err == nil {
		p = decoded
	}
	if strings.HasPrefix(p, "/") && (hasDrive(p[1:]) || strings.HasPrefix(p, "/~/")) {
		return p[1:]
	}
	return p
}

func looksWindows(p string) bool {
	if hasDrive(p) {
		return true
	}
	first, _, found := strings.Cut(p, `\`)
	return found && (first == "" || first == "." || first == ".." || strings.ContainsAny(first[:1], "~%$"))
}

// fromWindows undoes the spellings that Windows accepts for one file: a device prefix, a
// stream's name, and dots or spaces at the end of a name.
func fromWindows(p string) string {
	p = strings.ReplaceAll(p, `\`, "/")
	for _, prefix := range [...]string{"//?/", "//./", "/??/"} {
		if rest, ok := strings.CutPrefix(p, prefix); ok && hasDrive(rest) && len(rest) > 2 {
			p = rest
		}
	}
	segments := strings.Split(p, "/")
	for i, name := range segments {
		switch {
		case i == 0 && hasDrive(p):
			segments[0] = strings.ToUpper(name)
		case strings.Trim(name, ".") != "" && !strings.HasPrefix(name, "$") && !hasDrive(name):
			name, _, _ = strings.Cut(name, ":")
			segments[i] = strings.TrimRight(name, ". ")
		}
	}
	if p = strings.Join(segments, "/"); len(p) == 2 && hasDrive(p) {
		return p + "/"
	}
	return p
}

// onDrive gives a drive to a path that starts with a slash, such as Git Bash's /c/Users.
func (r *Resolver) onDrive(p string) string {
	first, rest, _ := strings.Cut(p[1:], "/")
	switch {
	case len(first) == 1 && hasDrive(first+":"):
		return strings.ToUpper(first) + ":/" + rest
	case hasDrive(r.cwd) && first != "dev" && first != "tmp" && !strings.HasPrefix(p, "//"):
		return r.cwd[:2] + p
	}
	return p
}

// throughProc undoes the detours that /proc offers to a process's own root and folder.
func (r *Resolver) throughProc(p string) string {
	for {
		rest, ok := strings.CutPrefix(p, "/proc/")
		if !ok {
			return p
		}
		_, rest, _ = strings.Cut(rest, "/")
		switch link, below, _ := strings.Cut(rest, "/"); link {
		case "root":
			if below == "" {
				return "/"
			}
			p = rest[len(link):]
		case "cwd":
			return join(r.cwd, below)
		default:
			return p
		}
	}
}

// expandHome replaces a leading ~, ~user, or variable that names a well-known folder.
func (r *Resolver) expandHome(p string) string {
	if p == "" || p[0] != '~' && p[0] != '$' && p[0] != '%' {
		return p
	}
	first, _, _ := strings.Cut(p, "/")
	if folder := r.folderNamed(first); folder != "" {
		return folder + p[len(first):]
	}
	return p
}

func (r *Resolver) folderNamed(word string) string {
	home := r.home
	if home == "" {
		home = "~"
	}
	if name, ok := strings.CutPrefix(word, "~"); ok {
		return r.homeOf(name, home)
	}
	switch strings.TrimPrefix(strings.ToLower(strings.Trim(word, "${}%")), "env:") {
	case "home", "userprofile", "homepath", "homedrive%%homepath":
		return home
	case "pwd", "cd":
		return r.cwd
	case "xdg_config_home":
		return home + "/.config"
	case "xdg_cache_home":
		return home + "/.cache"
	case "xdg_data_home":
		return home + "/.local/share"
	case "xdg_state_home":
		return home + "/.local/state"
	case "appdata":
		return home + "/AppData/Roaming"
	case "localappdata":
		return home + "/AppData/Local"
	case "temp", "tmp":
		return home + "/AppData/Local/Temp"
	case "tmpdir":
		return "/tmp"
	case "profile":
		return home + "/Documents/PowerShell/Microsoft.PowerShell_profile.ps1"
	case "systemdrive":
		return "C:/"
	case "systemroot", "windir":
		return "C:/Windows"
	case "programdata":
		return "C:/ProgramData"
	case "programfiles":
		return "C:/Program Files"
	}
	return ""
}

func (r *Resolver) homeOf(name, own string) string {
	switch {
	case name == "" || name == path.Base(own):
		return own
	case name == "+":
		return r.cwd
	case !isLetter(name[0]) || strings.ContainsAny(name, " .*?["): // a file such as ~$report.docx
		return ""
	}
	if !r.remote && !onWindows {
		if account, err := user.Lookup(name); err == nil {
			return account.HomeDir
		}
	}
	if name == "root" {
		return "/root"
	}
	if conventionalHome(own) == own && own != "/root" {
		return join(parent(own), name)
	}
	return "/home/" + name
}

// splitRoot splits off "/", "C:/", or the "//" of a network share. A relative path has no root.
func splitRoot(p string) (root, rest string) {
	switch {
	case hasDrive(p):
		return p[:min(3, len(p))], p[min(3, len(p)):]
	case strings.HasPrefix(p, "//"):
		return "//", p[2:]
	case strings.HasPrefix(p, "/"):
		return "/", p[1:]
	}
	return "", p
}

func clean(p string) string {
	root, _ := splitRoot(p)
	if len(root) <= 1 {
		return path.Clean(p)
	}
	return root[:len(root)-1] + path.Clean(p[len(root)-1:])
}

func hasDrive(p string) bool {
	return len(p) >= 2 && p[1] == ':' && isLetter(p[0]) && (len(p) == 2 || p[2] == '/' || p[2] == '\\')
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}
