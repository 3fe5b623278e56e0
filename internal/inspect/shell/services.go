package shell

import (
	"strings"

	"github.com/toolgate/toolgate/call"
)

// A service is a program with subcommands. Each field holds the patterns, as [command.says]
// reads them, of the subcommands that have that effect.
type service struct {
	wipes     string // erases a database, a cluster or a cloud resource
	publishes string
	secrets   string // prints a credential
	grants    string // changes who has access
	disrupts  string
	// runs ends in the word after which another command follows, and valued lists the flags
	// with a value that may stand before that command.
	runs, valued string
}

func cloudService(name string) service {
	switch name {
	case "aws":
		return service{
			wipes: "s3 rb|s3 rm --recursive|s3 sync --delete|* delete-*,terminate-*,purge-*,batch-delete-*,schedule-key-deletion,close-account,deregister-image !--receipt-handle",
			secrets: "secretsmanager get-secret-value,batch-get-secret-value|ssm get-parameter* --with-decryption|configure export-credentials|" +
				"configure get *secret*,*token*|sts get-session-token,assume-role*,get-federation-token|ecr* get-login*,get-authorization-token|iam create-access-key|eks get-token",
			grants: "iam attach-*,detach-*,put-*,add-*,remove-*,create-user,*-login-profile,update-assume-role-policy|s3api put-*-acl,put-bucket-policy|ec2 authorize-security-group-ingress",
		}
	case "gcloud":
		return service{
			wipes:   "... delete,destroy|storage rm -r,-R,--recursive",
			secrets: "... print-access-token,print-identity-token|secrets versions access",
			grants:  "... *-iam-policy-binding,set-iam-policy|iam service-accounts keys create",
		}
	case "gsutil":
		return service{wipes: "rb|rm -r,-R,-rf,-ra|rsync -d", grants: "iam,acl ch,set"}
	case "bq":
		return service{wipes: "rm"}
	case "az":
		return service{
			wipes:   "... delete,delete-batch,purge",
			secrets: "account get-access-token|keyvault secret show,download|... keys list|... show-connection-string|acr credential show",
			grants:  "role assignment create|ad user,sp create*|ad ... credential reset",
		}
	case "terraform", "tofu", "terragrunt", "terraspace":
		return service{wipes: "destroy|run-all,run destroy|destroy-all|apply -destroy,--destroy|state rm|workspace delete"}
	case "pulumi":
		return service{wipes: "destroy,down !--preview-only|stack rm", secrets: "--show-secrets"}
	case "cdk", "cdktf", "sst", "serverless", "sls", "sam", "amplify", "copilot", "azd", "vagrant":
		return service{wipes: "destroy,remove,delete,down"}
	case "doctl", "hcloud", "linode-cli", "scw", "oci", "ibmcloud", "openstack", "eksctl", "kops", "civo", "vultr-cli", "pscale", "neonctl", "turso", "atlas", "argocd", "flux":
		return service{wipes: "... delete,destroy,terminate,uninstall"}
	case "heroku":
		return service{wipes: "*:destroy,destroy,pg:reset", secrets: "auth:token|config|config:get *SECRET*,*TOKEN*,*KEY*,*PASSWORD*,DATABASE_URL|pg:credentials:url", runs: "run", valued: "-a --app"}
	case "fly", "flyctl":
		return service{wipes: "destroy|* destroy,delete", secrets: "auth token"}
	case "vercel", "netlify", "railway":
		return service{wipes: "remove,rm,delete,down,sites:delete|project,projects rm,remove", runs: "run"}
	case "firebase":
		return service{wipes: "*:delete,database:remove,hosting:disable"}
	case "wrangler":
		return service{wipes: "delete|d1,queues,vectorize delete|r2,kv,pages bucket,namespace,project delete"}
	case "supabase":
		return service{wipes: "db reset|projects delete", secrets: "projects api-keys"}
	case "mc", "s3cmd", "s5cmd":
		return service{wipes: "rb|rm,del -r,--recursive"}
	case "vault", "bao":
		return service{wipes: "secrets disable|kv destroy", secrets: "kv get|read|print token|token create"}
	}
	return service{}
}

func clusterService(name string) service {
	switch name {
	case "kubectl", "oc":
		const lasting = "ns,ns:*,namespace*,project*,node*,pv,pv:*,pvc*,persistentvolume*,crd*,customresourcedefinition*,all,deploy*,sts*,statefulset*," +
			"ds,daemonset*,svc*,service,services,service:*,secret*,ing,ingress*,cluster*"
		return service{
			wipes:   "delete " + lasting + "|delete --all,-A,--all-namespaces,-f,--filename,-k,--kustomize|drain",
			secrets: "get secret,secrets,secret:*,secrets:* -o*,--output,--template|config view --raw,--flatten|create token|whoami -t",
			grants:  "create clusterrolebinding",
		}
	case "helm", "helmfile":
		return service{wipes: "uninstall,delete,del,un,destroy", publishes: "push"}
	case "kind", "minikube", "k3d", "colima", "limactl", "multipass":
		return service{wipes: "delete|cluster delete"}
	case "kubeadm", "talosctl":
		return service{wipes: "reset"}
	case "etcdctl":
		return service{wipes: "del --prefix,--from-key"}
	case "kafka-topics", "kafka-topics.sh":
		return service{wipes: "--delete"}
	case "docker", "podman", "nerdctl":
		return service{
			wipes: "volume rm,remove,prune|system prune -a*,-fa,--all,--volumes|system reset|compose down -v,--volumes|stack rm|" +
				"rm,rmi,container,image ... " + everyContainer + " -f,-fv,-vf,--force|rm " + everyContainer + "|rm -a,-af,--all",
			publishes: "push|image,manifest,compose push|build,buildx --push",
		}
	case "docker-compose", "podman-compose":
		return service{wipes: "down -v,--volumes", publishes: "push"}
	case "buildah", "crane", "oras", "ko":
		return service{publishes: "push,publish"}
	}
	return service{}
}

func projectService(name string) service {
	switch name {
	case "npm":
		return service{publishes: "publish,pub,publis,unpublish,deprecate|dist-tag add,rm", secrets: "token create|config get *_authToken,*_password", runs: "exec|x", valued: "-w -p --workspace --package"}
	case "pnpm", "yarn", "bun":
		return service{publishes: "publish,unpublish|npm publish|workspace * publish|workspace * npm publish|workspaces foreach ... publish", runs: "exec|dlx|x", valued: "-p --package"}
	case "lerna", "changeset", "vsce", "ovsx", "jsr", "deno", "flit", "maturin", "swift", "wasm-pack", "conan":
		return service{publishes: "publish,unpublish,upload"}
	case "semantic-release", "release-it", "np", "goreleaser":
		return service{publishes: "!--version,--snapshot,--preview,-d,-v,-h,--skip*"}
	case "cargo":
		return service{publishes: "publish,yank !-n|release -x,--execute"}
	case "twine", "cabal", "stack", "anaconda":
		return service{publishes: "upload"}
	case "uv", "poetry", "pdm", "hatch", "rye", "pipenv", "pipx", "pixi", "conda", "mamba", "micromamba", "devbox", "volta":
		return service{publishes: "publish", runs: "run|tool run", valued: "-n -p --name --prefix --with --python --project --directory --package --extra --group --env-file --node --spec"}
	case "gem", "nuget", "choco":
		return service{publishes: "push,yank,delete"}
	case "pod":
		return service{publishes: "trunk push"}
	case "dotnet":
		return service{publishes: "nuget push,delete", wipes: "ef database drop"}
	case "mvn", "mvnw":
		return service{publishes: "... deploy,deploy:*,release:perform", wipes: "... flyway:clean"}
	case "gradle", "gradlew", "sbt":
		return service{publishes: "... publish,*:publish,publishPlugins,publishSigned,publishToSonatype,publishToMavenCentral,publishAll*", wipes: "... flywayClean"}
	case "dart", "flutter":
		return service{publishes: "pub publish !-n"}
	case "mix":
		return service{publishes: "hex.publish", wipes: "ecto.drop,ecto.reset"}
	case "setup.py":
		return service{publishes: "... upload"}
	case "rails", "rake":
		return service{wipes: "... db:drop*,db:reset,db:purge*,db:migrate:reset,db:truncate_all", publishes: "release", secrets: "credentials:show"}
	case "prisma":
		return service{wipes: "migrate reset|db push --force-reset,--accept-data-loss"}
	case "manage.py", "django-admin":
		return service{wipes: "flush,reset_db"}
	case "artisan":
		return service{wipes: "migrate:fresh,migrate:reset,migrate:refresh,db:wipe"}
	case "sequelize", "sequelize-cli", "typeorm", "flyway", "liquibase", "dbmate", "diesel", "sqlx":
		return service{wipes: "db:drop,schema:drop,clean,dropAll,drop-all,drop|database,db drop,reset"}
	case "alembic":
		return service{wipes: "downgrade base"}
	case "bundle", "asdf", "pyenv", "rbenv", "nodenv", "fnm", "opam":
		return service{runs: "exec"}
	case "mise", "rtx", "aws-vault", "direnv", "rustup", "nix", "infisical":
		return service{runs: "exec|x|run|develop|shell"}
	}
	return service{}
}

func systemService(name string) service {
	switch name {
	case "gh", "glab":
		return service{
			wipes:     "repo,release,codespace,secret,issue delete",
			grants:    "ssh-key,gpg-key add,delete|repo deploy-key add",
			publishes: "release create,upload !-d,--draft",
			secrets:   "auth token|auth status -t,--show-token|auth git-credential get|config get *token",
		}
	case "security":
		return service{secrets: "find-*-password -w,-g,-gw,-wa,-ga,-ws,-gs|dump-keychain,export", wipes: "delete-keychain"}
	case "secret-tool":
		return service{secrets: "lookup,search"}
	case "keyring":
		return service{secrets: "get"}
	case "pass", "gopass":
		return service{secrets: "show|*:*"}
	case "op", "bw", "lpass":
		return service{secrets: "read,show,export|item,document get|get password,item|list items", runs: "run"}
	case "doppler":
		return service{secrets: "secrets !--only-names", runs: "run"}
	case "gpg", "gpg2":
		return service{secrets: "--export-secret-*"}
	case "sops":
		return service{secrets: "-d,--decrypt !-i,--in-place,--output|decrypt !-i,--in-place,--output"}
	case "ansible-vault":
		return service{secrets: "view"}
	case "systemctl":
		return service{disrupts: "poweroff,reboot,halt,kexec,rescue,emergency|stop,disable,mask ssh,sshd,firewalld,ufw,auditd,apparmor"}
	case "init", "telinit":
		return service{disrupts: "0,6"}
	case "ufw", "csrutil":
		return service{disrupts: "disable,reset"}
	case "iptables", "ip6tables", "spctl":
		return service{disrupts: "-F,--flush,--master-disable"}
	case "nft":
		return service{disrupts: "flush ruleset"}
	case "setenforce":
		return service{disrupts: "0,permissive"}
	case "zfs", "zpool":
		return service{wipes: "destroy !-n"}
	case "btrfs":
		return service{wipes: "subvolume delete"}
	case "tmutil", "vssadmin", "wbadmin":
		return service{wipes: "delete*"}
	case "virsh", "vboxmanage":
		return service{wipes: "undefine,vol-delete,unregistervm"}
	}
	return service{}
}

func serviceOf(name string) service {
	for _, family := range [...]func(string) service{projectService, clusterService, cloudService, systemService} {
		if s := family(name); s != (service{}) {
			return s
		}
	}
	return service{}
}

func serviceProgram(name string) handler {
	switch name {
	case "gh", "glab":
		return (*command).gh
	case "docker", "podman", "nerdctl", "docker-compose", "podman-compose":
		return (*command).docker
	case "kubectl", "oc":
		return (*command).kubectl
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
	case c.says(s.secrets) && !c.printsOnlyNames():
		return c.credential(c.subcommand(), c.from)
	}
	return c.stdin.consumed()
}

func (c *command) printsOnlyNames() bool {
	line := c.join(c.args, " ").text
	return c.mentions("name -oname") || strings.Contains(line, ".metadata.") && !strings.Contains(line, ".data")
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
	case "dropdb":
		return isTestDatabase(parseOptions(c.args, "-h -p -U --host --port --username").operand(0))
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

func (c *command) gh() value {
	o := parseOptions(c.args, "-f -F -X -b -t -d -R -H -q --field --raw-field --method --input --body --body-file --title --desc --repo --header --jq --notes --notes-file")
	var text value
	switch {
	case c.rehearses():
	case c.says("gist create"):
		c.contact(literal("gist.github.com"), c.readAll(after(o.operands, 2), false))
	case c.says("api"):
		for _, field := range o.values("-F --field") {
			text = c.concat(text, c.attachment(field, "@"))
		}
		text = c.concat(text, c.join(o.values("-f --raw-field"), ""))
		method, _ := o.value("-X --method")
		if among(strings.ToUpper(method.text), "PUT DELETE") && containsAny(o.operand(1), "/collaborators/ /memberships/ /protection") {
			c.affects(call.AccountModify, o.operand(1))
		}
		if strings.EqualFold(method.text, "DELETE") {
			c.noteDeletion([]value{literal("api.github.com/" + strings.TrimPrefix(o.operand(1), "/"))})
		}
	case c.says("pr,issue,mr,release"):
		text = c.join(o.values("-b -t --body --title --notes"), "")
		for _, name := range o.values("-F --body-file --notes-file") {
			text = c.concat(text, c.read(name))
		}
	case c.says("repo edit --visibility") && c.mentions("public --visibility=public"):
		c.affects(call.ResourceWrite, c.subcommand(), call.Publishes)
	}
	for _, name := range o.values("--input") {
		text = c.concat(text, c.read(name))
	}
	c.sendSecrets(text, "")
	return c.service()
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
