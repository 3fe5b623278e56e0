package serve_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/toolgate/toolgate/internal/server"
	"github.com/toolgate/toolgate/internal/testkit"
)

func TestTheDocumentedConfigurationLoads(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "serve.md"))
	if err != nil {
		t.Fatal(err)
	}
	example := string(regexp.MustCompile("(?s)```yaml\n(listen:.*?)```").FindSubmatch(page)[1])
	for _, name := range regexp.MustCompile(`\$\{(\w+)}`).FindAllStringSubmatch(example, -1) {
		t.Setenv(name[1], tokenOf(name[1]))
	}
	config, err := server.ReadConfig(testkit.NewMachine(t).Write("serve.yaml", example))
	if err != nil {
		t.Fatal(err)
	}
	for _, token := range config.SignIn.Tokens {
		if err := token.Check(); err != nil {
			t.Error(err)
		}
	}
	if config.Webhook.Secret != tokenOf("WEBHOOK_SECRET") {
		t.Errorf("the webhook is %+v", config.Webhook)
	}
}

func TestTheShippedConfigurationSurvivesABackupAndRestore(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a database")
	}
	database, m := testkit.StartPostgres(t), testkit.NewMachine(t)
	m.Env = append(m.Env, "ADMIN_TOKEN="+tokenOf("admin"), "AGENT_TOKEN="+tokenOf("agent"))
	start := func(store string) *site {
		return startSite(t, m, testkit.NewMCPServer(t), "", "--config", filepath.Join(testkit.Root(), "deploy", "serve.yaml"), "--store", store)
	}
	run := func(program string, args ...string) {
		if out, err := database.Command(program, args...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", program, err, out)
		}
	}
	record := func(s *site, command string, times int) {
		for range times {
			s.visitor("agent").post("/v1/decisions", `{"command":"`+command+`"}`).is(200, `"allow"`)
		}
		s.visitor("admin").get("/").is(200, command)
	}
	const many = 300
	s := start(database.URL)
	record(s, "echo before the dump", 1)
	run("pg_dump", "--format=custom", "--file=toolgate.dump", database.URL)
	record(s, "echo lost", many)
	later := m.Write("later.checkpoint", m.Must("ledger", "checkpoint", "--store", database.URL))
	_ = s.Cmd.Process.Kill()

	restored := database.Database()
	run("pg_restore", "--no-owner", "--dbname="+restored, "toolgate.dump")
	m.Must("ledger", "verify", "--store", restored)
	if out := m.Run("", "ledger", "verify", "--store", restored, "--checkpoint", later); out.Status != 1 {
		t.Errorf("the lost entries do not show: %+v", out)
	}
	s = start(restored)
	record(s, "echo after the restore", 1)
	s.visitor("admin").get("/").is(200, "echo before the dump").lacks("echo lost")
	s.visitor("admin").post("/v1/ledger/verify", "").is(200, `"ok":true`)
}
