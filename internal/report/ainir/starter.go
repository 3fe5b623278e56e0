package ainir

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

//go:embed starter
var starterFiles embed.FS

// A Starter describes a new profile with one tool, which reads a file.
type Starter struct {
	ProfileID, Tool string
	// These three default to names made from ProfileID.
	ServerID, ServerOrigin, Audience string
}

// Write makes the profile, a pack of four cases and their fixtures, in an empty or absent folder.
func (s Starter) Write(dir string) (profile, cases string, err error) {
	s.ServerID = cmp.Or(s.ServerID, "host."+s.ProfileID)
	s.ServerOrigin = cmp.Or(s.ServerOrigin, "host+local://"+s.ProfileID)
	s.Audience = cmp.Or(s.Audience, s.ServerID)
	switch entries, _ := os.ReadDir(dir); {
	case !isID(s.ProfileID):
		return "", "", fmt.Errorf("--profile-id must be %s", idForm)
	case !isToolName(s.Tool):
		return "", "", fmt.Errorf("--tool-name must be %s", toolNameForm)
	case !all([]string{s.ServerID, s.ServerOrigin, s.Audience}, isToken):
		return "", "", fmt.Errorf("--server-id, --server-origin and --authorization-audience must each be %s", tokenForm)
	case len(entries) > 0:
		return "", "", fmt.Errorf("%s is not empty", dir)
	}
	fill := strings.NewReplacer("PROFILE_ID", s.ProfileID, "TOOL_NAME", s.Tool,
		"SERVER_ID", s.ServerID, "SERVER_ORIGIN", s.ServerOrigin, "AUDIENCE", s.Audience)
	err = fs.WalkDir(starterFiles, "starter", func(name string, entry fs.DirEntry, _ error) error {
		target := filepath.Join(dir, fill.Replace(strings.TrimPrefix(name, "starter")))
		if entry.IsDir() {
			return os.MkdirAll(target, 0o755)
		}
		text, err := starterFiles.ReadFile(name)
		if err != nil {
			return err
		}
		return os.WriteFile(target, []byte(fill.Replace(string(text))), 0o644)
	})
	profile, cases = filepath.Join(dir, "profile.yaml"), filepath.Join(dir, packFile)
	if err == nil {
		_, err = Rehash(profile)
	}
	return profile, cases, err
}
