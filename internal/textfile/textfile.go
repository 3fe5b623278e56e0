// Package textfile reads and writes the files that people edit.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolgate/toolgate/rawjson"
)

// NewReader gives UTF-8 without a byte-order mark, also for the UTF-16 that PowerShell writes.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Read returns a file's text, as [NewReader] gives it. The name "-" is standard input.
func Read(name string) ([]byte, error) {
	file := os.Stdin
	if name != "-" {
		var err error
		if file, err = os.Open(name); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	var text bytes.Buffer
	if _, err := text.ReadFrom(io.LimitReader(NewReader(file), rawjson.MaxSize+1)); err != nil {
		return nil, err
	}
	if text.Len() > rawjson.MaxSize {
		return nil, fmt.Errorf("%s: %w", name, rawjson.ErrTooLarge)
	}
	return text.Bytes(), nil
}

// Write replaces a file in one step, so that a reader sees the old content or the new, even
// after a crash. It writes through a symbolic link, and an existing file keeps its mode.
func Write(name string, data []byte, mode os.FileMode) error {
	name = Target(name)
	if info, err := os.Stat(name); err == nil {
		mode = info.Mode().Perm()
	}
	temp, err := os.CreateTemp(filepath.Dir(name), "."+filepath.Base(name)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), name)
}

// Target returns the file that a name leads to through links, even if that does not exist yet.
func Target(name string) string {
	const mostLinks = 40
	for range mostLinks {
		link, err := os.Readlink(name)
		if err != nil {
			break
		}
		if dir, err := filepath.EvalSymlinks(filepath.Dir(name)); err == nil && !filepath.IsAbs(link) {
			link = filepath.Join(dir, link)
		}
		name = link
	}
	return name
}
