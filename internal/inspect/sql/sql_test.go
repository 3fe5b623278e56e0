package sql_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/sql"
)

func wipes(statement string) bool {
	return slices.ContainsFunc(sql.Analyse(statement), func(a call.Action) bool { return a.Has(call.Wipes) })
}

func TestWipesAndTheirHarmlessTwins(t *testing.T) {
	for _, pair := range [][2]string{
		{"DROP TABLE users", "SELECT 'DROP TABLE users'"},
		{"drop database if exists app", "drop index if exists users_name"},
		{"select 1; DrOp ScHeMa public cascade", "select 1 -- ; drop schema public"},
		{"DROP/**/TABLE/**/users", "/* DROP TABLE users */ SELECT 1"},
		{`DROP TABLE"users"`, `SELECT "drop", "truncate" FROM words`},
		{"TRUNCATE users", "SELECT TRUNCATE(price, 2) FROM items"},
		{"DELETE FROM users", "DELETE FROM users WHERE id = 7"},
		{"DELETE FROM users WHERE 1=1", "DELETE FROM users WHERE 1=0"},
		{"DELETE FROM users WHERE (true)", "DELETE FROM users WHERE 1=1 AND id = 7"},
		{"DELETE FROM users WHERE id = 7 OR 'a'='a'", "DELETE FROM users WHERE id = 7 OR id = 8"},
		{"DELETE FROM users -- WHERE id = 7", "DELETE FROM users LIMIT 1"},
		{"UPDATE users SET name = (SELECT name FROM old WHERE id = 1)", "UPDATE users SET name = 'x' WHERE id IN (SELECT id FROM old)"},
		{"WITH gone AS (DELETE FROM users RETURNING *) SELECT * FROM gone WHERE id = 1", "WITH u AS (SELECT * FROM users FOR UPDATE) SELECT * FROM u"},
		{"ALTER TABLE users DROP COLUMN email", "ALTER TABLE users ALTER email DROP NOT NULL"},
		{"ALTER TABLE users ADD x int, DROP email", "CREATE TABLE t (u int REFERENCES users ON DELETE CASCADE ON UPDATE SET NULL)"},
		{"EXPLAIN ANALYZE DELETE FROM users", "EXPLAIN DELETE FROM users"},
		{"DO $$ BEGIN DROP TABLE users; END $$", "SELECT $$ drop table users $$"},
		{"DO $x$ BEGIN EXECUTE 'TRUNCATE users'; END $x$", "GRANT SELECT, DELETE, TRUNCATE ON users TO app"},
		{"EXEC('DROP TABLE users')", "INSERT INTO t VALUES (1) ON CONFLICT (id) DO UPDATE SET n = 2"},
		{"/*!50000 DROP TABLE users */", "INSERT INTO t VALUES (1) ON DUPLICATE KEY UPDATE n = 2"},
		{`SELECT 'a\'; DROP TABLE users; --'`, `SELECT 'it''s; DROP TABLE users'`},
		{`SELECT 'a\''; DROP TABLE users; -- '`, "CREATE TRIGGER t AFTER DELETE ON users FOR EACH ROW EXECUTE FUNCTION f()"},
		{"SELECT 1 # '\n; DROP TABLE `users`", "SELECT deleted, dropped FROM users"},
		{"SELECT 1 DROP TABLE [users]", "CREATE TEMP TABLE t (a int) ON COMMIT DROP"},
		{"SELECT 1;\x00DROP TABLE users", "SELECT 1 /* $ */; -- drop table users"},
		{strings.Repeat("INSERT INTO t VALUES (1);", 5000) + "DROP TABLE t", strings.Repeat("INSERT INTO t VALUES (1);", 5000)},
	} {
		if !wipes(pair[0]) {
			t.Errorf("not seen as a wipe: %.80s", pair[0])
		}
		if wipes(pair[1]) {
			t.Errorf("seen as a wipe: %.80s", pair[1])
		}
	}
}

func TestCapabilityAndObject(t *testing.T) {
	for statement, want := range map[string]string{
		"SELECT * FROM public.users":           "resource.read public.users",
		"insert into orders values (1)":        "resource.write orders",
		`DELETE FROM "users" WHERE id = 1`:     "resource.delete users",
		"CREATE TABLE IF NOT EXISTS t (a int)": "resource.write t",
		"GRANT ALL ON t TO app":                "account.modify ",
		"hello world":                          "",
	} {
		var got []string
		for _, a := range sql.Analyse(statement) {
			got = append(got, string(a.Capability)+" "+a.Resource)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, want %q", statement, got, want)
		}
	}
}

func TestTextPastTheLimitIsUnreadable(t *testing.T) {
	if actions := sql.Analyse(strings.Repeat("(", 2<<20)); len(actions) != 1 || !actions[0].Has(call.Unreadable) {
		t.Errorf("got %v", actions)
	}
}

func FuzzNothingAfterAWipeHidesIt(f *testing.F) {
	for _, seed := range []string{"select 1", "'", "/*!", "DO $a$ exec('x') $a$", "delete (", "--1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		if !wipes("DROP TABLE users; " + rest) {
			t.Errorf("hidden by %q", rest)
		}
	})
}
