package shell

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/sql"
)

// databaseProgram knows the clients of databases.
func databaseProgram(name string) handler {
	switch name {
	case "psql", "pgcli", "usql":
		return sqlClient("-c --command", "-f --file")
	case "mysql", "mariadb", "mycli", "cockroach", "cqlsh", "trino", "presto", "beeline", "hive", "spark-sql":
		return sqlClient("-e --execute --init-command", "-f --file")
	case "clickhouse-client", "clickhouse", "snowsql", "snow", "sqlcmd", "osql", "sqlplus":
		return sqlClient("-q -Q --query", "-i -f")
	case "sqlite3", "sqlite", "duckdb", "litecli":
		return (*command).sqlite
	case "wrangler", "bq", "turso", "prisma":
		return (*command).queryService
	case "dropdb", "pg_dropcluster":
		return (*command).wipeDatabase
	case "mysqladmin", "mariadb-admin":
		return wipesIf("... drop")
	case "pg_restore", "mongorestore":
		return wipesIf("-c,--clean,--drop")
	case "redis-cli", "valkey-cli", "keydb-cli":
		return (*command).redis
	case "cypher-shell":
		return (*command).cypher
	case "mongo", "mongosh":
		return (*command).mongo
	case "pg_dump", "pg_dumpall", "mysqldump", "mongodump", "mongoexport":
		return func(c *command) value {
			return from(c.add(call.Action{Capability: call.ResourceRead, Resource: c.name}))
		}
	}
	return nil
}

// sqlClient returns the handler of a client that takes SQL after some flags, in files after
// others, and on its input.
func sqlClient(inline, files string) handler {
	return func(c *command) value {
		// Each flag is read alone, since the others' values (-pSECRET, -Umaria) are not known.
		statements := []value{c.stdin}
		for i, arg := range c.args {
			if !strings.HasPrefix(arg.text, "-") {
				continue
			}
			o := leadingOptions(c.args[i:min(i+2, len(c.args))], inline+" "+files)
			for _, statement := range o.values(inline) {
				if statements = append(statements, statement); statement.text == unknown && !c.readFromDisk(statement) {
					c.flag(call.Unresolved)
				}
			}
			for _, name := range o.values(files) {
				statements = append(statements, c.read(name))
			}
		}
		first := len(c.actions)
		if c.queries(statements); c.onTestData() && !slices.ContainsFunc(statements, leavesDatabase) {
			c.forgiveWipes(first)
		}
		return unknownValue()
	}
}

// leavesDatabase reports whether SQL may reach beyond the database that the client opened.
func leavesDatabase(statement value) bool {
	return slices.ContainsFunc(statement.split(" \t\n;"), func(word value) bool {
		return among(strings.ToLower(word.text), `database use \c \connect \! .shell`) || strings.Contains(word.text, ".")
	})
}

// queries reports the actions of SQL, and of the shell commands that a client runs from it.
func (c *command) queries(statements []value) {
	for i, statement := range statements {
		if statement.text == "" || i > 0 && statements[i-1].text == statement.text {
			continue
		}
		if c.bytes += 16 * len(statement.text); c.exhausted() {
			return
		}
		var plain strings.Builder
		for line := range strings.Lines(statement.text) {
			switch word, rest, _ := strings.Cut(strings.TrimSpace(line), " "); {
			case among(word, `\! .shell .system`):
				c.show(c.runShell(statement.with(rest), nil, value{}))
			case len(word) > 1 && strings.ContainsAny(word[:1], `\.`):
				plain.WriteString(";" + rest + "\n")
			default:
				plain.WriteString(line)
			}
		}
		for _, action := range sql.Analyse(strings.ReplaceAll(plain.String(), unknown, "unknown")) {
			if isTestDatabase(action.Resource) && strings.HasPrefix(strings.ToLower(action.From), "drop database") {
				action.Capability, action.Traits = call.ResourceWrite, nil
			}
			c.add(action)
		}
	}
}

func isTestDatabase(name string) bool {
	return strings.HasSuffix(name, "_test") || strings.HasPrefix(name, "test_")
}

func (c *command) sqlite() value {
	o := parseOptions(c.args, "-cmd -c -s -init -separator -newline -nullvalue")
	statements := slices.Concat(o.values("-cmd -c -s"), after(o.operands, 1), []value{c.stdin})
	first, throwAway := len(c.actions), true
	if name := o.operand(0); name != "" && name != ":memory:" {
		throwAway = c.here().isScratch(name)
		c.read(o.operands[0].with(strings.TrimPrefix(name, "file:")))
	}
	if c.queries(statements); throwAway {
		c.forgiveWipes(first)
	}
	return unknownValue()
}

// forgiveWipes makes plain writes of the statements from first on, in a database that is made afresh.
func (c *command) forgiveWipes(first int) {
	for i := first; i < len(c.actions); i++ {
		action := &c.actions[i]
		if action.Has(call.Wipes) && action.Program == c.name {
			action.Capability, action.Traits = call.ResourceWrite, nil
		}
	}
}

// queryService follows a service's program of which one subcommand runs SQL.
func (c *command) queryService() value {
	if c.says("d1,db execute|query|db shell") {
		statements := slices.DeleteFunc(slices.Clone(c.args), func(arg value) bool { return !strings.Contains(arg.text, " ") })
		for i, statement := range statements {
			statements[i].text = strings.TrimPrefix(statement.text, "--command=")
		}
		c.queries(append(statements, c.stdin))
		return unknownValue()
	}
	return c.service()
}

func (c *command) wipeDatabase() value {
	if !c.rehearses() && !c.mentions("--version") && !c.onTestData() {
		c.affects(call.ResourceDelete, c.name, call.Wipes)
	}
	return unknownValue()
}

func wipesIf(patterns string) handler {
	return func(c *command) value {
		if c.says(patterns) {
			return c.wipeDatabase()
		}
		return unknownValue()
	}
}

// everyKey stands for the keys that Redis prints when nothing narrows them.
const everyKey = "(all)"

func (c *command) redis() value {
	verbs := []string{leadingOptions(c.args, "-h -p -a -n -u -s --user --pass --cluster --cacert --cert --key").operand(0)}
	for _, line := range c.stdin.split("\n") {
		verb, _, _ := strings.Cut(strings.TrimSpace(line.text), " ")
		verbs = append(verbs, verb)
	}
	deletesAll := among(strings.ToLower(verbs[0]), "del unlink") && c.mentions(everyKey)
	if c.says("keys [*]|--scan !--pattern") {
		return literal(everyKey + "\n")
	}
	if deletesAll || slices.ContainsFunc(verbs, func(verb string) bool { return among(strings.ToLower(verb), "flushall flushdb") }) {
		return c.wipeDatabase()
	}
	return unknownValue()
}

func (c *command) mongo() value {
	code := c.join(append(parseOptions(c.args, "--eval").values("--eval"), c.stdin), ";")
	if containsAny(withoutStrings(code.text, javaScript), ".dropDatabase( .drop( .deleteMany({}) .deleteMany() .remove({}) .updateMany({},") {
		return c.wipeDatabase()
	}
	return unknownValue()
}

// withoutStrings returns code with no blanks, and with its strings emptied.
func withoutStrings(code string, lang language) string {
	var calls strings.Builder
	for _, t := range codeTokens(code, lang) {
		if t.kind >= quoted {
			t.text = `""`
		}
		calls.WriteString(t.text)
	}
	return calls.String()
}

func (c *command) cypher() value {
	query := strings.ToLower(c.concat(c.join(c.args, " "), c.stdin).text)
	if strings.Contains(query, "drop database") || strings.Contains(query, "detach delete") && !containsAny(query, "where {") {
		return c.wipeDatabase()
	}
	return unknownValue()
}

// console reports code for a web framework's console that empties a table.
func (c *command) console() {
	if !among(c.name, "manage.py django-admin rails artisan") || !c.says("shell,shell_plus,runner,console,tinker") {
		return
	}
	calls := withoutStrings(c.concat(c.join(c.args, "\n"), c.stdin).text, python)
	if strings.Contains(calls, ".objects.all().delete(") || containsAny(calls, ".delete_all .destroy_all .truncate(") && !strings.Contains(calls, ".where(") {
		c.wipeDatabase()
	}
}
