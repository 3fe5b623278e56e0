package console

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/api"
	"github.com/toolgate/toolgate/internal/home"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/rehearsal"
	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/rawjson"
)

const starterPolicy = `version: 1
# The built-in rules apply. Add your own, for example:
# rules:
#   - id: no-production
#     match: {capability: network.egress, host: "*.prod.example.com"}
#     decision: deny
`

// An example is a call that a click puts in the playground.
type example struct{ Label, Call string }

func examples() []example {
	shell := func(label, command string) example {
		return example{label, `{"tool_kind":"shell","tool":"Bash","arguments":{"command":"` + command + `"},"cwd":"/home/dev/project"}`}
	}
	all := []example{
		shell("Force push", "git push --force origin main"),
		shell("Read a key", "cat ~/.ssh/id_rsa"),
		shell("Run tests", "go test ./..."),
		{"Query a database", `{"tool_kind":"mcp","server":"warehouse","tool":"query","arguments":{"sql":"SELECT * FROM orders","limit":5000}}`},
	}
	for i := range all {
		all[i].Call = readable(rawjson.MustParse(all[i].Call))
	}
	return all
}

type playgroundView struct {
	Policy, Call string
	Examples     []example
	Layers       []policy.LayerStatus

	Problems  []string
	Warnings  policy.Problems
	Rehearsal *api.Rehearsal
	Replay    *rehearsal.Replay
}

func (c *console) playground(_ http.ResponseWriter, r *http.Request) (_ *page, err error) {
	field := func(name string) string { return strings.ReplaceAll(r.PostForm.Get(name), "\r\n", "\n") }
	view := playgroundView{Policy: field("policy"), Call: field("call"), Examples: examples(), Layers: c.layers()}
	if r.Method != http.MethodPost {
		if view.Policy, err = c.userPolicy(); err != nil {
			return nil, err
		}
		if view.Call = view.Examples[0].Call; r.Form.Has("from") {
			if view.Call, err = c.recordedCall(r.Context(), r.Form.Get("from")); err != nil {
				return nil, err
			}
		}
	}
	if err := c.try(r.Context(), &view, r.PostForm.Has("replay")); api.StatusOf(err) < http.StatusInternalServerError {
		view.Problems = strings.Split(err.Error(), "\n")
	} else if err != nil {
		return nil, err
	}
	return &page{template: "playground", Title: "Playground", Section: "playground", View: view}, nil
}

func (c *console) try(ctx context.Context, view *playgroundView, replay bool) error {
	candidate, err := api.ReadPolicy(view.Policy)
	if err != nil {
		return err
	}
	if view.Warnings = candidate.Warnings; replay {
		view.Replay, err = c.service.Replay(ctx, candidate)
		return err
	}
	described, err := rawjson.Parse([]byte(view.Call))
	if err != nil {
		view.Problems = []string{"the call is not JSON: " + err.Error()}
		return nil
	}
	view.Rehearsal, err = c.service.Rehearse(ctx, described, candidate)
	return err
}

func (c *console) userPolicy() (string, error) {
	text, err := textfile.Read(c.service.Policy.UserPath())
	if errors.Is(err, fs.ErrNotExist) {
		return starterPolicy, nil
	}
	return strings.ReplaceAll(c.service.Masker.Text(string(text)), "\r\n", "\n"), err
}

func (c *console) layers() []policy.LayerStatus {
	options := policy.SourceOptions{Home: c.service.Home, UserHome: home.UserDir()}
	if _, err := os.Stat(c.service.Policy.UserPath()); err == nil {
		options.UserFile = c.service.Policy.UserPath()
	}
	absent := func(l policy.LayerStatus) bool { return l.Authority != call.User && cmp.Or(l.Digest, l.Problem) == "" }
	return slices.DeleteFunc(policy.Inspect(options, c.service.Scene.Cwd), absent)
}

// recordedCall describes a call from the ledger, in the form that the playground reads.
func (c *console) recordedCall(ctx context.Context, id string) (string, error) {
	e, err := c.service.Ledger.Get(ctx, id)
	if err != nil {
		return "", err
	}
	described, err := rawjson.From(rehearsal.RecordedCall(e))
	return readable(described), err
}
