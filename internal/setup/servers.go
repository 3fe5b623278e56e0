package setup

import (
	"cmp"
	"errors"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/internal/setup/layout"
	"github.com/toolgate/toolgate/internal/wiring"
	"github.com/toolgate/toolgate/rawjson"
)

// proxyLine returns the start of the command that wraps a server. A file that a team shares gets
// no path of this machine's, and no harness, since several may read it.
func (m Machine) proxyLine(h *harness.Harness, s harness.Server) (harness.Command, error) {
	if !s.File.Shared {
		return append(m.Guard.Command("run"), "--harness", cmp.Or(h.HookedBy, h.Name), "--name", s.Name), nil
	}
	if _, err := exec.LookPath("toolgate"); err != nil {
		return nil, errors.New("a shared file names toolgate without a path, and it is not on PATH")
	}
	return harness.Command{"toolgate", "run", "--name", s.Name}, nil
}

// wrap puts a server behind the proxy, or says why it must be left alone. A server that an
// earlier run wrapped is brought up to date.
func (c *Change) wrap(s harness.Server, proxy harness.Command) error {
	return c.edit("wrap "+s.Name, func() error {
		line, wrapped := wiring.ParseLine(s.Command(), "run")
		if wrapped && (!c.wroteIt(s, line) || len(s.Command()) > len(proxy) && slices.Equal(s.Command()[:len(proxy)], proxy)) {
			return nil
		}
		if wrapped {
			c.unwrapLine(s, line)
			s = c.current(s)
		}
		if err := obstacle(s); err != nil {
			return err
		}
		original := c.doc.Text()
		if s.Command() != nil {
			c.wrapLocal(s, proxy)
		} else if err := c.wrapRemote(s, proxy); err != nil {
			return err
		}
		if s.File.Shared {
			c.found[harness.Pointer(s.Path)] = "wrapped"
		}
		return c.checkUndo(c.current(s), original)
	})
}

func (c *Change) current(s harness.Server) harness.Server {
	s.Value = c.doc.Settings().Get(s.Path...)
	return s
}

// checkUndo makes sure that unwrapping gives back the very bytes.
func (c *Change) checkUndo(s harness.Server, original string) error {
	wrapped := *c.doc
	if line, ok := wiring.ParseLine(s.Command(), "run"); ok {
		c.unwrapLine(s, line)
	}
	restored := c.doc.Err() == nil && c.doc.Text() == original
	if *c.doc = wrapped; !restored {
		return errors.New("its entry is written in a way that could not be restored exactly")
	}
	return nil
}

// wroteIt tells a line of `toolgate init` from one that the person wrote.
func (c *Change) wroteIt(s harness.Server, line wiring.Line) bool {
	return line.Home != "" && line.Harness != "" || c.found[harness.Pointer(s.Path)] != ""
}

func obstacle(s harness.Server) error {
	address, _ := s.URL()
	command, args := s.Command(), s.Value.Get("args")
	switch transport := s.Value.Get("type").Text(); {
	case (command == nil) == (address == ""):
		return errors.New("its entry does not have just one of a command and a URL")
	case s.Value.Get("experimental_environment").Is("remote") || cmp.Or(s.Value.Get("environment_id").Text(), "local") != "local":
		return errors.New("it is reached from another machine")
	case command == nil:
		return remoteObstacle(s)
	case transport != "" && transport != "stdio" && transport != "local":
		return errors.New("its type is " + transport)
	case args.Exists() && (args.Kind() != rawjson.Array || args.Len() != len(command)-1):
		return errors.New("its args are not a list of strings")
	case strings.Contains(command[0], " ") && (strings.Contains(command[0], " -") || !strings.ContainsAny(strings.Fields(command[0] + " .")[0], `/\`)):
		return errors.New("its command holds arguments; move them to args")
	case s.Value.Get("sandboxEnabled").IsTrue():
		return errors.New("it runs in the client's sandbox, where toolgate could not keep its ledger")
	}
	return nil
}

func (c *Change) wrapLocal(s harness.Server, proxy harness.Command) {
	command, args := child(s.Path, "command"), child(s.Path, "args")
	prefix := append(quoted(proxy[1:]), `"--"`, c.doc.Literal(command...))
	c.doc.Replace(command, layout.Quote(proxy[0]))
	switch value := s.Value.Get("args"); {
	case !value.Exists():
		c.doc.AddAfter(command, "args", list(prefix))
	case value.Len() == 0:
		c.found[harness.Pointer(args)] = c.doc.Literal(args...)
		c.doc.Replace(args, list(prefix))
	default:
		c.doc.Prepend(args, prefix)
	}
}

func (c *Change) unwrapLine(s harness.Server, line wiring.Line) {
	if len(line.Server) == 0 {
		c.unwrapRemote(s, line)
		return
	}
	args := child(s.Path, "args")
	prefix := s.Value.Get("args").Len() - len(line.Server) + 1
	c.doc.Replace(child(s.Path, "command"), c.doc.Literal(child(args, strconv.Itoa(prefix-1))...))
	if len(line.Server) > 1 {
		c.doc.DropFirst(args, prefix)
		return
	}
	c.doc.Replace(args, "[]")
	c.tidy(args)
}
