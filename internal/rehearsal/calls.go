// Package rehearsal decides calls without running them: described ones, a policy's examples,
// and past calls under another policy.
package rehearsal

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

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
			if value.Kind() == rawjson.Object {
				stranger = name.Text()
			}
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
	if c.Kind == "" && c.Tool == "" && c.Command != "" {
		c.Kind = call.Shell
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
	case stranger != "" && !c.Arguments.Exists() && c.Command == "":
		return fmt.Errorf(`the call has the unknown member %q, and no "arguments"`, stranger)
	}
	return nil
}
