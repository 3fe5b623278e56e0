//go:build unix

package policy

import (
	"os"
	"runtime"
	"syscall"
)

func platformSystemDir() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/toolgate"
	}
	return "/etc/toolgate"
}

// administratorsOnly reports whether only root can write to the path. A folder that the program's
// builder moved may also belong to the account that runs it.
func administratorsOnly(path string, moved bool) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	return info.Mode().Perm()&0o022 == 0 && (owner == 0 || moved && owner == os.Geteuid())
}
