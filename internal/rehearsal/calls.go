// Package rehearsal decides calls without running them: described ones, a policy's examples,
// and past calls under another policy.
package rehearsal

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/suggest"
	"github.com/toolgate/toolgate/rawjson"
)

// ReadCall reads the description of a call. Members that it does not know, such as a label, are
// ignored. A call that names no folder is made in cwd.
func ReadCall(v rawjson.Value, cwd string) (*call.Call, error) {
	if v.Kind() != rawjson.Object {
		return nil, errors.New(`a call is an object, such as {"tool_kind":"shell","tool":"Bash","arguments":{"command":"ls"}}`)
	}
	c := &call.Call{Arguments: v.Get("arguments"), Descriptor: v.Get("descriptor")}
	var stranger string
	var scratch []byte
	for name, value := range v.Members() {
		var err error
		switch field := fieldOf(c, string(name.TextBytes(&scratch))).(type) {
		case nil:
			stranger = name.Text()
		case *string:
			if *field = value.Text(); value.Kind() != rawjson.String && value.Kind() != rawjson.Null {
				return nil, fmt.Errorf("%s must be a string", name.Text())
			}
		case *rawjson.Value:
			if *field = (rawjson.Value{}); value.Kind() == rawjson.Object {
				*field = value
			} else if value.Kind() != rawjson.Null {
				return nil, fmt.Errorf("%s must be an object", name.Text())
			}
		default:
			err = value.Decode(field)
		}
		if err != nil {
			return nil, fmt.Errorf("%s does not have the right form", name.Text())
		}
	}
	if c.Cwd == "" && c.Workspace == "" && !c.Remote {
		c.Cwd = cwd
	} else if strings.HasPrefix(c.Cwd, ".") {
		c.Cwd = filepath.Join(cwd, c.Cwd)
	}
	return c, validate(c, stranger)
}

func fieldOf(c *call.Call, name string) any {
	switch name {
	case "tool_kind":
		return (*string)(&c.Kind)
	case "tool":
		return &c.Tool
	case "arguments":
		return &c.Arguments
	case "cwd":
		return &c.Cwd
	case "workspace":
		return &c.Workspace
	case "remote":
		return &c.Remote
	case "server":
		return &c.Server
	case "source":
		return &c.Source
	case "descriptor":
		return &c.Descriptor
	case "operation":
		return &c.Operation
	case "command":
		return &c.Command
	case "dialect":
		return (*string)(&c.Dialect)
	case "harness":
		return &c.Harness
	case "session":
		return &c.Session
	case "caller":
		return &c.Caller
	case "groups":
		return &c.Groups
	case "origins":
		return &c.Origins
	case "handoff":
		return &c.Handoff
	}
	return nil
}

// validate refuses a call that would be allowed only because it was misspelled.
func validate(c *call.Call, stranger string) error {
	dialects := []call.Dialect{call.POSIX, call.PowerShell, call.Cmd}
	switch {
	case c.Kind != "" && !slices.Contains(call.Kinds, c.Kind):
		return fmt.Errorf("tool_kind is not known; %s", suggest.Hint(string(c.Kind), call.Kinds))
	case c.Dialect != "" && !slices.Contains(dialects, c.Dialect):
		return fmt.Errorf("dialect is not known; %s", suggest.Hint(string(c.Dialect), dialects))
	case c.Tool == "" && c.Operation == "" && c.Kind != call.Shell:
		return errors.New(`a call needs "tool"; for a hook's payload, add --harness NAME`)
	case stranger != "" && !c.Arguments.Exists() && c.Command == "" && (strings.HasPrefix(stranger, "arg") || strings.Contains(stranger, "input") || strings.HasPrefix(stranger, "param")):
		return fmt.Errorf(`the call has %q and no "arguments"`, stranger)
	}
	return nil
}

// A Line is one value of the input, or the reason why there is none.
type Line struct {
	Number int
	// Data is valid until the next line is read.
	Data []byte
	Err  error
}

// Lines reads JSON Lines, or objects printed over several lines. It calls idle before it waits
// for more input, so that a program that sends one call at a time gets each answer.
func Lines(input io.Reader, idle func()) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		reader := bufio.NewReaderSize(idleReader{input, idle}, 64<<10)
		var buffer []byte
		for number, first := 1, true; ; number++ {
			var err error
			buffer, err = readLine(reader, buffer[:0])
			line := Line{Number: number, Data: bytes.TrimSpace(buffer)}
			if first && string(line.Data) == "{" {
				printedValues(io.MultiReader(strings.NewReader("{"), reader), yield)
				return
			}
			if len(buffer) > rawjson.MaxSize {
				line.Err = rawjson.ErrTooLarge
			} else if !errors.Is(err, io.EOF) {
				line.Err = err
			}
			if len(line.Data) > 0 || line.Err != nil {
				if first = false; !yield(line) {
					return
				}
			}
			if err != nil {
				return
			}
		}
	}
}

// readLine stops keeping a line once it is past the limit.
func readLine(reader *bufio.Reader, line []byte) ([]byte, error) {
	for {
		part, err := reader.ReadSlice('\n')
		if len(line) <= rawjson.MaxSize {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

// printedValues numbers the values, since they have no one line.
func printedValues(input io.Reader, yield func(Line) bool) {
	decoder := jsontext.NewDecoder(io.LimitReader(input, rawjson.MaxSize), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for number := 1; ; number++ {
		value, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) || !yield(Line{number, value, err}) || err != nil {
			return
		}
	}
}

type idleReader struct {
	io.Reader
	idle func()
}

func (r idleReader) Read(into []byte) (int, error) {
	r.idle()
	return r.Reader.Read(into)
}
