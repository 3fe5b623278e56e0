package mcp

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
)

// ParseHeaders reads headers written as "Name: value", where $VAR, ${VAR} and {env:VAR} stand for
// variables of the environment and $$ for a dollar sign. Its errors never quote a value.
func ParseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for _, line := range lines {
		name, value, found := strings.Cut(line, ":")
		if name = strings.TrimSpace(name); !found || !isToken(name) {
			return nil, errors.New("write a header as 'Name: value', such as 'Authorization: Bearer ${TOKEN}'")
		}
		// Many clients expand ${VAR} in their own settings, which would put the value in the command line.
		value = strings.NewReplacer("${env:", "${", "{env:", "${").Replace(value)
		var missing []string
		value = strings.TrimSpace(os.Expand(value, func(variable string) string {
			if variable == "$" {
				return variable
			}
			text := os.Getenv(variable)
			if text == "" {
				missing = append(missing, variable)
			}
			return text
		}))
		if len(missing) > 0 {
			return nil, fmt.Errorf("the header %s needs the environment variable %s, which is not set", name, missing[0])
		}
		if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' }) {
			return nil, fmt.Errorf("the value of the header %s holds a control character", name)
		}
		header.Add(name, value)
	}
	return header, nil
}
