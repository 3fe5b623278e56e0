package shell

import (
	"strings"

	"github.com/toolgate/toolgate/call"
)

func serviceProgram(name string) handler {
	switch name {
	case "gh", "glab":
		return (*command).gh
	case "docker", "podman", "nerdctl", "docker-compose", "podman-compose":
		return (*command).docker
	case "kubectl", "oc", "k", "kubecolor":
		return (*command).kubectl
	case "terraform", "tofu":
		return (*command).terraform
	case "aws", "gsutil", "gcloud", "az", "azcopy", "s3cmd":
		return (*command).cloud
	}
	if serviceOf(name) != (service{}) {
		return (*command).service
	}
	return nil
}

func (c *command) service() value {
	s := serviceOf(c.name)
	if c.says(s.runs) {
		return c.runTask(s)
	}
	if s.remote != "" {
		for _, script := range parseOptions(c.args, s.remote).values(s.remote) {
			if parses(script.text) {
				c.elsewhere(&machine{}, func() value { return c.runShell(script, nil, value{}) })
			}
		}
	}
	c.console()
	if among(c.name, "pnpm yarn bun") && len(c.args) > 0 && !among(c.args[0].text, "install rm patch link unlink test init env set") {
		// These run a package's program by its bare name.
		if name := c.args[0].text; among(name, "rimraf shx cross-env") || serviceOf(name) != (service{}) && name != "npm" {
			return c.exec(c.args)
		}
	}
	if c.rehearses() {
		return unknownValue()
	}
	switch {
	case len(c.args) > 0 && c.args[0].text == unknown && s.wipes+s.publishes != "":
		c.flag(call.Unresolved)
	case c.says(s.wipes) && !c.onTestData():
		c.affects(call.ResourceDelete, c.subcommand(), call.Wipes)
	case c.says(s.publishes) && !c.namesLocalServer() && (c.name != "goreleaser" || !c.says("check,build,init,healthcheck")):
		c.affects(call.ResourceWrite, c.subcommand(), call.Publishes)
	case c.says(s.grants) && !c.onTestData():
		c.affects(call.AccountModify, c.subcommand())
	case c.says(s.disrupts):
		c.flag(call.Disrupts)
	case c.says(s.discards):
		c.noteDiscard()
	case c.says(s.secrets) && !c.printsOnlyNames():
		return c.credential(c.subcommand(), c.from)
	}
	return c.stdin.consumed()
}

func (c *command) printsOnlyNames() bool {
	line := c.join(c.args, " ").text
	return c.mentions("name -oname wide -owide") || strings.Contains(line, ".metadata.") && !strings.Contains(line, ".data")
}

// namesLocalServer reports whether the program is pointed at a registry or an emulator on this machine.
func (c *command) namesLocalServer() bool {
	for _, arg := range c.args {
		address := strings.TrimPrefix(arg.text[strings.IndexByte(arg.text, '=')+1:], "http://")
		if strings.HasPrefix(address, "localhost:") || strings.HasPrefix(address, "127.0.0.1:") {
			return true
		}
	}
	return false
}

// onTestData reports whether the command acts on an emulated cloud, or on the database that a
// framework makes afresh for its tests.
func (c *command) onTestData() bool {
	switch c.name {
	case "aws":
		return c.hasFlag("--endpoint-url") && c.namesLocalServer()
	case "rails", "rake":
		return c.variable("RAILS_ENV").text == "test" || c.mentions("RAILS_ENV=test")
	case "mix":
		return c.variable("MIX_ENV").text == "test"
	case "artisan":
		return c.mentions("--env=testing")
	case "console", "symfony":
		return c.mentions("--env=test") || c.variable("APP_ENV").text == "test"
	case "dropdb":
		return isTestDatabase(parseOptions(c.args, "-h -p -U --host --port --username").operand(0))
	case "psql", "mysql", "mariadb":
		name, _ := parseOptions(c.args, "-d -D -c -e --dbname --database").value("-d -D --dbname --database")
		return isTestDatabase(name.text)
	}
	return false
}

// subcommand names what is asked of the program, as in "aws s3 rb".
func (c *command) subcommand() string {
	words := []string{c.name}
	for _, arg := range c.args {
		if len(words) < 4 && !strings.HasPrefix(arg.text, "-") && len(arg.text) < 80 {
			words = append(words, arg.text)
		}
	}
	return display(strings.Join(words, " "))
}

// runTask follows a task runner to the command that it runs.
func (c *command) runTask(s service) value {
	rest := c.argsAfter("run exec x dlx develop shell")
	switch c.name {
	case "direnv", "rustup":
		return c.exec(after(rest, 1))
	case "nix":
		return c.exec(c.argsAfter("-c --command"))
	case "mise", "rtx", "aws-vault", "infisical", "op", "doppler":
		if script := c.argsAfter("-c --command"); len(script) == 1 && c.argsAfter("--") == nil {
			return c.runShell(script[0], nil, c.stdin)
		}
		if c.name == "mise" && c.says("run") { // a task of the project's own
			return unknownValue()
		}
		return c.exec(c.argsAfter("--"))
	case "heroku":
		return c.elsewhere(&machine{disposable: true}, func() value { return c.wrap(wrapper{valued: s.valued, joins: true}, rest) })
	}
	if len(rest) == 1 && strings.Contains(rest[0].text, " ") {
		return c.runShell(rest[0], nil, c.stdin)
	}
	return c.wrap(wrapper{valued: s.valued + " -c --call", script: "-c --call"}, rest)
}

// cloud adds the copying of files, and queries, to what the tables say of a cloud's program.
func (c *command) cloud() value {
	switch {
	case c.rehearses():
	case c.says("s3,storage cp,mv,sync,rsync|cp,mv,rsync,copy,sync,put|compute scp"):
		c.transfer(parseOptions(c.argsAfter("cp mv sync rsync copy put scp"),
			"--profile --region --acl --exclude --include --endpoint-url --content-type --cache-control --storage-class --sse --zone --project").operands)
	case c.says("s3api put-object|storage blob upload,upload-batch"):
		c.contact(literal(c.name), c.readAll(parseOptions(c.args, "-f -s --body --file --source").values("-f -s --body --file --source"), true))
	}
	c.queries(parseOptions(c.args, "--sql --query-string").values("--sql --query-string"))
	return c.service()
}

// terraform follows a plan to destroy to the command that applies it.
func (c *command) terraform() value {
	if plan, saved := parseOptions(c.args, "-out").value("-out"); saved && c.says("plan -destroy") {
		c.destroyPlan = plan.text
	} else if c.says("apply") && c.mentions(c.destroyPlan) {
		c.affects(call.ResourceDelete, c.subcommand(), call.Wipes)
	}
	return c.service()
}
