// Package home finds toolgate's state folder, and the person whose it is.
package home

import (
	"cmp"
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
)

// Dir returns $TOOLGATE_HOME, or else the platform's per-user state folder. It creates nothing.
func Dir() (string, error) {
	if dir := os.Getenv("TOOLGATE_HOME"); dir != "" {
		return filepath.Abs(dir)
	}
	person := UserDir()
	if person == "" {
		return "", errors.New("there is no home folder to keep state in: set TOOLGATE_HOME")
	}
	base := filepath.Join(person, ".local", "state")
	switch runtime.GOOS {
	case "windows":
		base = cmp.Or(os.Getenv("LOCALAPPDATA"), filepath.Join(person, "AppData", "Local"))
	case "darwin":
		base = filepath.Join(person, "Library", "Application Support")
	default:
		if xdg := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(xdg) {
			base = xdg
		}
	}
	return filepath.Join(base, "toolgate"), nil
}

// UserDir returns the OS user's home folder, also in an environment that an agent has trimmed.
func UserDir() string {
	if dir, err := os.UserHomeDir(); err == nil {
		return dir
	}
	return account().HomeDir
}

// UserName returns the OS user, who is the caller wherever nobody has signed in.
func UserName() string { return account().Username }

var account = sync.OnceValue(func() *user.User {
	if current, err := user.Current(); err == nil {
		return current
	}
	return &user.User{Username: "uid-" + strconv.Itoa(os.Getuid())}
})
