package console

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/signin"
)

type listedTool struct{ *pipeline.Tool }

// Link returns an address for the tool. Its names travel in the query, where they can be any text.
func (t listedTool) Link(path string) string {
	return query{path: path}.With("server", t.Server, "source", t.Source, "kind", t.Kind, "tool", t.Name, "pin", t.Pin)
}

func keyOf(form url.Values) catalog.Key {
	return catalog.Key{Server: form.Get("server"), Source: form.Get("source"), Kind: call.ItemKind(form.Get("kind")), Name: form.Get("tool")}
}

type toolsView struct {
	Changed []listedTool
	Servers [][]listedTool
}

func (c *console) tools(_ http.ResponseWriter, r *http.Request) (*page, error) {
	tools, err := c.service.Tools(r.Context())
	if err != nil {
		return nil, err
	}
	var view toolsView
	places := map[[2]string]int{}
	for _, t := range tools {
		if t.Offered != nil {
			view.Changed = append(view.Changed, listedTool{t})
		}
		server := [2]string{t.Server, t.Source}
		if _, known := places[server]; !known {
			places[server], view.Servers = len(view.Servers), append(view.Servers, nil)
		}
		view.Servers[places[server]] = append(view.Servers[places[server]], listedTool{t})
	}
	return &page{template: "tools", Title: "Tools", Section: "tools", View: view}, nil
}

type toolView struct {
	listedTool

	Text      string
	Rows      []diffRow
	CanAccept bool
	Accepted  bool
	Calls     string
}

func (c *console) tool(_ http.ResponseWriter, r *http.Request) (*page, error) {
	t, err := c.service.Tool(r.Context(), keyOf(r.Form))
	if err != nil {
		return nil, err
	}
	textOf := func(v *catalog.Version) string {
		return c.service.Masker.Text(catalog.Readable(cmp.Or(v, &catalog.Version{}).Content))
	}
	view := toolView{
		listedTool: listedTool{t}, Text: textOf(t.Pinned), Accepted: t.Offered == nil && r.Form.Has("accepted"),
		CanAccept: signin.From(r).Role.Includes(signin.Admin), Calls: query{path: "/"}.With("server", t.Server, "tool", t.Name, "since", "30d"),
	}
	if t.Offered != nil {
		if view.Rows, err = sideBySide(view.Text, textOf(&t.Offered.Version)); err != nil {
			return nil, err
		}
	}
	return &page{template: "tool", Title: t.FullName(), Section: "tools", View: view}, nil
}

func (c *console) accept(w http.ResponseWriter, r *http.Request) (*page, error) {
	t, err := c.service.Accept(r.Context(), signin.From(r), keyOf(r.Form), r.Form.Get("pin"))
	if err != nil {
		return nil, err
	}
	return seeOther(w, r, listedTool{t}.Link("/tools/show")+"&accepted")
}
