package effects

import (
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/shell"
	"github.com/toolgate/toolgate/internal/inspect/sql"
	"github.com/toolgate/toolgate/rawjson"
)

// CommandLine returns a command as one line, whether it is given as a line or as a list of words.
func CommandLine(command rawjson.Value) string {
	if command.Kind() == rawjson.Array {
		return quoted(command)
	}
	return command.Text()
}

// isArgv tells a program with its arguments from a list of whole command lines.
func isArgv(list rawjson.Value) bool {
	first := list.Index(0).Text()
	return first != "" && !strings.ContainsAny(first, " \n")
}

func quoted(argv rawjson.Value) string {
	var line []string
	for word := range argv.Elements() {
		text := word.Text()
		if word.Kind() != rawjson.String {
			text = word.String()
		}
		line = append(line, quote(text))
	}
	return strings.Join(line, " ")
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// command analyses a command line, with any arguments that stand beside it in the same object.
func (r *reading) command(line string, in rawjson.Value) {
	for _, name := range [...]string{"args", "arguments"} {
		if more := CommandLine(in.Get(name)); more != "" {
			line += " " + more
		}
	}
	actions := shell.Analyse(line, r.dialect(in), r.resolver())
	r.add(actions...)
	r.explained = r.explained || len(actions) > 0 && (r.main == call.ProcessExecute || r.Unplaced() || r.about&aShell != 0)
}

func (r *reading) dialect(in rawjson.Value) call.Dialect {
	named := split(strings.ToLower(in.Get("shell").Text()))
	switch {
	case named.has("powershell", "pwsh") || r.name.has("powershell", "pwsh") || r.name.has("power") && r.name.has("shell"):
		return call.PowerShell
	case named.has("cmd"):
		return call.Cmd
	}
	return r.call.Dialect
}

// statement analyses SQL. A query that may be in another language has to read like SQL.
func (r *reading) statement(text string, certain bool) {
	if !certain && !readsLikeSQL(text) {
		return
	}
	actions := sql.Analyse(text)
	r.add(actions...)
	if len(actions) > 0 && (r.effect == executes || r.effect == reads || r.Unplaced() || r.object.last() == "query") {
		r.explained = true
	}
}

func readsLikeSQL(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n(;")
	if strings.HasPrefix(text, "--") || strings.HasPrefix(text, "/*") || strings.HasPrefix(text, "#") {
		return true
	}
	opening := split(strings.ToLower(text[:min(len(text), 16)]))
	return len(opening) > 1 && opening[:1].has("select", "with", "insert", "update", "delete", "drop", "truncate", "alter", "create", "grant",
		"revoke", "merge", "replace", "begin", "start", "commit", "end", "rollback", "set", "use", "call", "exec", "execute", "do", "copy",
		"explain", "show", "pragma", "vacuum", "attach", "declare", "values")
}
