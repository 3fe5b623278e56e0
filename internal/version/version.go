// Package version names this build.
package version

import (
	"runtime/debug"
	"strings"
	"sync"
)

// release is set by the linker in a release build.
var release string

// String returns the release, the module's version after `go install`, or "dev".
var String = sync.OnceValue(func() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "dev"
})
