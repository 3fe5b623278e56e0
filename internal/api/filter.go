package api

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/suggest"
)

const usualPage, largestPage = 50, 1000

// ReadFilter reads a ledger filter from a query. A misspelled name is refused: ignoring it would
// show more than was asked for.
func ReadFilter(query url.Values) (f ledger.Filter, err error) {
	var since, until, limit string
	fields := map[string]*string{
		"decision": (*string)(&f.Decision), "status": (*string)(&f.Status), "type": &f.Type, "ref": &f.Ref, "rule": &f.Rule,
		"tool": &f.Tool, "server": &f.Server, "caller": &f.Caller, "harness": &f.Harness, "session": &f.Session, "workspace": &f.Workspace,
		"attribution": &f.Attribution, "qualifier": &f.Qualifier, "uncertainty": &f.Uncertainty,
		"since": &since, "until": &until, "limit": &limit, "after": &f.After,
	}
	for name, values := range query {
		if fields[name] == nil {
			return f, refuse(http.StatusBadRequest, "unknown filter %q; %s", name, suggest.Hint(name, slices.Sorted(maps.Keys(fields))))
		}
		if len(values) > 1 {
			return f, refuse(http.StatusBadRequest, "the filter %s takes one value", name)
		}
		*fields[name] = values[0]
	}
	statuses := []call.Status{call.Succeeded, call.Failed, call.Cancelled, call.TimedOut, call.Lost, ledger.NotRun}
	if err := checkChoice("decision", f.Decision, call.Verdicts); err != nil {
		return f, err
	}
	if err := checkChoice("status", f.Status, statuses); err != nil {
		return f, err
	}
	if f.Since, err = readTime("since", since); err != nil {
		return f, err
	}
	if f.Until, err = readTime("until", until); err != nil {
		return f, err
	}
	if f.Limit = usualPage; limit != "" {
		if f.Limit, err = strconv.Atoi(limit); err != nil || f.Limit < 1 || f.Limit > largestPage {
			return f, refuse(http.StatusBadRequest, "limit must be a number from 1 to %d", largestPage)
		}
	}
	return f, nil
}

func checkChoice[S ~string](name string, value S, choices []S) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return refuse(http.StatusBadRequest, "unknown %s %q; %s", name, value, suggest.Hint(string(value), choices))
}

func readTime(name, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	at, err := ledger.ParseTime(text, time.Now())
	if err != nil {
		return at, refuse(http.StatusBadRequest, "%s: %s", name, err)
	}
	return at, nil
}
