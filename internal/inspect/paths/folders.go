package paths

import (
	"os"
	"path/filepath"
	"strings"
)

// FoldersIn returns the folders that a server's command line names, as arguments or as --flag=folder.
func FoldersIn(command []string) (folders []string) {
	for _, argument := range command {
		if strings.HasPrefix(argument, "-") {
			_, argument, _ = strings.Cut(argument, "=")
		}
		if home, err := os.UserHomeDir(); err == nil && (argument == "~" || strings.HasPrefix(argument, "~/")) {
			argument = home + argument[1:] // no shell reads a client's settings, so servers expand it themselves
		}
		if info, err := os.Stat(argument); err == nil && info.IsDir() {
			if folder, err := filepath.Abs(argument); err == nil {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}
