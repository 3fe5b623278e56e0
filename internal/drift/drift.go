// Package drift is the CI gate on a server's tool surface: every tool is classified, and has the
// text that was reviewed.
package drift

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/inspect/effects"
	"github.com/toolgate/toolgate/internal/lock"
	"github.com/toolgate/toolgate/internal/suggest"
	"github.com/toolgate/toolgate/provenance"
	"github.com/toolgate/toolgate/rawjson"
)

// A Report is the public check's, with what descriptors add to it.
type Report struct {
	provenance.DriftReport

	// Changed names differ from their text in toolgate.lock, which fails the check.
	Changed []string `json:"changed"`
	// LooksLikeWrite names are filed as read_only or native_only. That is a guess, and fails nothing.
	LooksLikeWrite []string `json:"looks_like_write"`
}

// Check compares what is exposed with a classification, and with the review if there is one.
func Check(exposed []call.Item, classes provenance.Classification, reviewed *lock.Server) Report {
	var report Report
	var names []string
	for _, item := range exposed {
		contract := reviewed.Contract(item.Kind, item.Name)
		unreviewed := reviewed != nil && contract == nil && item.Kind != call.Tool
		if unreviewed || contract != nil && item.Content.Exists() && contract.Pin != catalog.Digest(item.Content) {
			report.Changed = append(report.Changed, item.Name)
		}
		if item.Kind != call.Tool {
			continue
		}
		names = append(names, item.Name)
		if (slices.Contains(classes.ReadOnly, item.Name) || slices.Contains(classes.NativeOnly, item.Name)) && looksLikeWrite(item) {
			report.LooksLikeWrite = append(report.LooksLikeWrite, item.Name)
		}
	}
	report.DriftReport = provenance.DriftCheck(names, classes)
	report.OK = report.OK && len(report.Changed) == 0
	slices.Sort(report.Changed)
	slices.Sort(report.LooksLikeWrite)
	return report
}

func looksLikeWrite(item call.Item) bool {
	profile := effects.Guess(item.Name, rawjson.Value{})
	if item.Content.Exists() {
		profile = effects.Infer(item.Content)
	}
	return !profile.Unplaced() && slices.ContainsFunc(profile.Capabilities(), call.Capability.ChangesState)
}

// ReadRegistry takes a list of names or of descriptors, a tools/list result, or the response that holds one.
func ReadRegistry(document rawjson.Value) (items []call.Item, err error) {
	if result := document.Get("result"); result.Exists() {
		document = result
	}
	if document.Get("nextCursor").Kind() == rawjson.String {
		return nil, errors.New("this is one page of a longer list, since it has a nextCursor; join the pages, or check the live server")
	}
	if tools := document.Get("tools"); tools.Exists() {
		document = tools
	}
	if document.Kind() != rawjson.Array {
		return nil, errors.New(`a registry is a list of names, a .txt file with one a line, or a tools/list result: {"tools": [...]}`)
	}
	for entry := range document.Elements() {
		item := call.Item{Kind: call.Tool, Name: entry.Text()}
		if entry.Kind() == rawjson.Object {
			item.Name, item.Content = entry.Get("name").Text(), entry
		}
		if item.Name == "" {
			return nil, fmt.Errorf("entry %d has no name", len(items)+1)
		}
		items = append(items, item)
	}
	return items, nil
}

// ReadNames takes one name a line.
func ReadNames(text string) (items []call.Item) {
	for line := range strings.Lines(text) {
		if name := strings.TrimSpace(line); name != "" {
			items = append(items, call.Item{Kind: call.Tool, Name: name})
		}
	}
	return items
}

// ReadClassification takes an object of buckets, each a list of names. An absent bucket is empty.
func ReadClassification(document rawjson.Value) (classes provenance.Classification, err error) {
	buckets := []string{lock.RealDispatch, lock.ReadOnly, lock.NativeOnly}
	if document.Kind() != rawjson.Object {
		return classes, fmt.Errorf("a classification lists tool names under %s, %s and %s", buckets[0], buckets[1], buckets[2])
	}
	for name, tools := range document.Members() {
		if !slices.Contains(buckets, name.Text()) {
			return classes, fmt.Errorf("%s is not a bucket; %s", name, suggest.Hint(name.Text(), buckets))
		}
		if tools.Decode(new([]string)) != nil {
			return classes, fmt.Errorf("%s must be a list of tool names", name)
		}
	}
	return classes, document.Decode(&classes)
}
