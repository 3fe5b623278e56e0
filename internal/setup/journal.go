package setup

import (
	"maps"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/internal/textfile"
)

// A journal remembers the little that the written lines cannot tell: which files and folders
// were made, and which empty lists were there already. It holds no setting and no secret.
// Without it toolgate can still be taken out, and whatever that leaves empty goes too.
type journal struct {
	Files map[string]journalEntry `json:"files"`

	// path is empty for a journal that is not kept.
	path string
	// closing is set while toolgate is being taken out.
	closing bool
}

type journalEntry struct {
	Found   findings `json:"found,omitempty"`
	Folders []string `json:"folders,omitempty"`
}

// findings holds, by JSON Pointer, how things were spelled that would otherwise not be restored.
type findings map[string]string

func readJournal(home string) *journal {
	j := &journal{Files: map[string]journalEntry{}, path: filepath.Join(home, "installed.json")}
	if data, err := os.ReadFile(j.path); err == nil {
		_ = json.Unmarshal(data, j) // a damaged journal is as good as none
	}
	if j.Files == nil {
		j.Files = map[string]journalEntry{}
	}
	return j
}

func (j *journal) findings(path string) findings {
	found := findings{}
	maps.Copy(found, j.Files[path].Found)
	return found
}

// before notes a change that is about to be written.
func (j *journal) before(c *Change, newFolders []string) error {
	if j.closing {
		return nil
	}
	j.Files[c.Path] = journalEntry{c.found, append(j.Files[c.Path].Folders, newFolders...)}
	return j.save()
}

// after forgets a file that has been restored, and removes the folders made for it if they are empty.
func (j *journal) after(c *Change) error {
	entry, known := j.Files[c.Path]
	if !j.closing || !known {
		return nil
	}
	for _, folder := range entry.Folders {
		if inside, err := os.ReadDir(folder); err == nil && len(inside) == 0 {
			_ = os.Remove(folder) // an empty folder does no harm
		}
	}
	delete(j.Files, c.Path)
	_ = j.save() // a state folder that cannot be written must not keep toolgate installed
	return nil
}

func (j *journal) save() error {
	if j.path == "" {
		return nil
	}
	data, err := json.Marshal(j, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return textfile.Write(j.path, data, 0o600)
}
