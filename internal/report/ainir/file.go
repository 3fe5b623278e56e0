package ainir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"

	"github.com/toolgate/toolgate/internal/report/pyjson"
	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/rawjson"
)

// Limits on one input file.
const (
	maxBytes = 1_000_000
	maxDepth = 160
)

// A File is one input, with the name that errors give it.
type File struct {
	Name string
	rawjson.Value
}

func (f File) errorf(field, format string, args ...any) error {
	return fmt.Errorf("%s: %s %s", f.Name, field, fmt.Sprintf(format, args...))
}

// readFile reads one JSON object, or YAML if the file's name says so.
func readFile(name string) (File, error) {
	text, err := textfile.Read(name)
	if err != nil {
		return File{}, err
	}
	return parseFile(name, text)
}

func parseFile(name string, text []byte) (File, error) {
	if len(text) > maxBytes {
		return File{}, fmt.Errorf("%s: the file is over the limit of %d bytes", name, maxBytes)
	}
	value, err := pyjson.ParseObject(name, text, rawjson.ParseStrict)
	if err != nil {
		return File{}, err
	}
	if at, err := withinBounds(value, 1); err != nil {
		return File{}, fmt.Errorf("%s: %.200s %w", name, value.PointerTo(at), err)
	}
	return File{name, value}, nil
}

func withinBounds(v rawjson.Value, depth int) (rawjson.Value, error) {
	switch {
	case depth > maxDepth:
		return v, fmt.Errorf("is nested deeper than the limit of %d levels", maxDepth)
	case v.Kind() == rawjson.Number && !pyjson.IsInteger(v) && math.IsInf(pyjson.Float(v), 0):
		return v, errors.New("is too large a number")
	}
	for inner := range pyjson.Children(v) {
		if at, err := withinBounds(inner, depth+1); err != nil {
			return at, err
		}
	}
	return v, nil
}

// A folder holds a profile and the files that it names. No path or link leads out of it.
type folder struct {
	path string
	open func(name string) (fs.File, error)
}

func folderOf(file string) folder {
	dir := filepath.Dir(file)
	return folder{dir, func(name string) (fs.File, error) { return os.OpenInRoot(dir, name) }}
}

func (f folder) text(name string) ([]byte, error) {
	file, err := f.open(path.Clean(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(textfile.NewReader(file), maxBytes+1))
}

func (f folder) read(name string) (File, error) {
	text, err := f.text(name)
	if err != nil {
		return File{}, fmt.Errorf("in %s: %w", f.path, err)
	}
	return parseFile(filepath.Join(f.path, name), text)
}
