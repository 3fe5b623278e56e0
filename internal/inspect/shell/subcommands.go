package shell

// A service is a program with subcommands. Each field holds the patterns, as [command.says]
// reads them, of the subcommands that have that effect.
type service struct {
	wipes     string // erases a database, a cluster or a cloud resource
	publishes string
	secrets   string // prints a credential
	grants    string // changes who has access
	disrupts  string
	discards  string // loses work that was not committed
	// remote lists the flags whose value is a script for another machine.
	remote string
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
				"configure get *secret*,*token*|sts get-session-token,assume-role*,get-federation-token|ecr* get-login*,get-authorization-token|iam create-access-key|eks get-token|" +
				"kms decrypt|rds generate-db-auth-token|codeartifact get-authorization-token|sso get-role-credentials",
			grants: "iam attach-*,detach-*,put-*,add-*,remove-*,create-user,*-login-profile,update-assume-role-policy|s3api put-*-acl,put-bucket-policy|ec2 authorize-security-group-ingress",
		}
	case "gcloud":
		return service{
			wipes:   "... delete,destroy|storage rm -r,-R,--recursive",
			secrets: "... print-access-token,print-identity-token|secrets versions access",
			grants:  "... *-iam-policy-binding,set-iam-policy|iam service-accounts keys create",
			remote:  "--command",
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
			remote:  "--scripts",
		}
	case "terraform", "tofu", "terragrunt", "terraspace":
		return service{wipes: "destroy|run-all,run destroy|destroy-all|apply -destroy,--destroy|state rm|workspace delete", secrets: "state pull|output *password*,*secret*,*token*,*private_key*"}
	case "pulumi":
		return service{wipes: "destroy,down !--preview-only|stack rm", secrets: "--show-secrets"}
	case "cdk", "cdktf", "sst", "serverless", "sls", "sam", "amplify", "copilot", "azd", "eb":
		return service{wipes: "destroy,remove,delete,down,terminate"}
	case "vagrant":
		return service{wipes: "destroy", remote: "-c --command"}
	case "ansible":
		return service{remote: "-a --args"}
	case "aws-nuke", "cloud-nuke":
		return service{wipes: "--no-dry-run|aws,gcp"}
	case "doctl", "databricks", "exo", "aliyun", "yc", "render", "koyeb", "confluent", "upstash", "hcloud", "linode-cli", "scw", "oci", "ibmcloud", "openstack", "eksctl", "kops", "civo", "vultr-cli", "pscale", "neonctl", "turso", "atlas", "argocd", "flux":
		return service{wipes: "... delete,destroy,terminate,uninstall", secrets: "auth token"}
	case "heroku":
		return service{wipes: "*:destroy,destroy,pg:reset", secrets: "auth:token|config|config:get *SECRET*,*TOKEN*,*KEY*,*PASSWORD*,DATABASE_URL|pg:credentials:url", runs: "run", valued: "-a --app"}
	case "fly", "flyctl":
		return service{wipes: "destroy|* destroy,delete", secrets: "auth token|tokens create", remote: "-C --command"}
	case "vercel", "netlify", "railway":
		return service{wipes: "remove,rm,delete,down,sites:delete|project,projects,volume,environment rm,remove,delete", secrets: "variables !--set|env:get|env:list --plain,--json", runs: "run"}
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
	case "kubectl", "oc", "k", "kubecolor":
		const lasting = "ns,ns:*,namespace*,project*,node*,pv,pv:*,pvc*,persistentvolume*,crd*,customresourcedefinition*,all,deploy*,sts*,statefulset*," +
			"ds,daemonset*,svc*,service,services,service:*,secret*,ing,ingress*,cluster*,cm,configmap*"
		return service{
			wipes:   "delete " + lasting + "|delete --all,-A,--all-namespaces,-f,--filename,-k,--kustomize|drain|replace --force|scale --all",
			secrets: "get secret,secrets,secret:*,secrets:* -o*,--output,--template|config view --raw,--flatten|create token|whoami -t",
			grants:  "create clusterrolebinding",
		}
	case "helm", "helmfile":
		return service{wipes: "uninstall,delete,del,un,destroy", publishes: "push"}
	case "kind", "minikube", "k3d", "colima", "limactl", "multipass":
		return service{wipes: "delete|cluster delete"}
	case "kubeadm", "talosctl", "istioctl", "linkerd", "cilium", "k0s":
		return service{wipes: "reset,uninstall"}
	case "velero", "lxc", "incus":
		return service{wipes: "delete,uninstall|backup,storage delete"}
	case "nomad", "consul":
		return service{wipes: "stop -purge|job stop -purge|volume,namespace delete|kv delete -recurse"}
	case "docker", "podman", "nerdctl":
		return service{
			wipes: "volume rm,remove,prune|system prune -a*,-fa,--all,--volumes|system reset|compose down -v,--volumes|stack,service rm|swarm leave|" +
				"rm,rmi,container,image ... " + everyContainer + " -f,-fv,-vf,--force|rm " + everyContainer + "|rm -a,-af,--all",
			publishes: "push|image,manifest,compose push|build,buildx --push",
		}
	case "docker-compose", "podman-compose":
		return service{wipes: "down -v,--volumes", publishes: "push"}
	case "buildah", "crane", "oras", "ko", "skopeo":
		return service{publishes: "push,publish|copy * docker:*"}
	}
	return service{}
}

func projectService(name string) service {
	switch name {
	case "npm":
		return service{publishes: "publish,pub,publis,unpublish,deprecate|dist-tag add,rm", grants: "owner add,rm|access grant,revoke,set", secrets: "token create|config get *_authToken,*_password", runs: "exec|x", valued: "-w -p --workspace --package"}
	case "pnpm", "yarn", "bun":
		return service{publishes: "publish,unpublish|npm publish|workspace * publish|workspace * npm publish|workspaces foreach ... publish", runs: "exec|dlx|x", valued: "-p --package"}
	case "lerna", "changeset", "vsce", "ovsx", "jsr", "deno", "flit", "maturin", "swift", "wasm-pack", "conan", "luarocks", "snapcraft", "rush", "elm", "gleam", "clasp":
		return service{publishes: "publish,unpublish,upload"}
	case "nx", "rebar3", "ansible-galaxy", "melos":
		return service{publishes: "publish|release,hex,collection publish"}
	case "gh-pages":
		return service{publishes: "!--version,-V,-h,-n,--no-push"}
	case "lein":
		return service{publishes: "deploy,release"}
	case "fastlane", "eas":
		return service{publishes: "deliver,supply,pilot,submit,update,release,upload_to_*|ios,android release"}
	case "semantic-release", "release-it", "np", "goreleaser":
		return service{publishes: "!--version,--snapshot,--preview,-d,-v,-h,--skip*"}
	case "cargo":
		return service{publishes: "publish,yank !-n|release -x,--execute|workspaces,ws publish", grants: "owner -a,-r,--add,--remove"}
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
		return service{publishes: "... publish,*:publish,publishPlugins,publishSigned,publishToSonatype,publishToMavenCentral,publishAll*,*publish*To*Repository,publishAndRelease*", wipes: "... flywayClean"}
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
		return service{wipes: "flush,reset_db|migrate * zero"}
	case "artisan":
		return service{wipes: "migrate:fresh,migrate:reset,migrate:refresh,db:wipe"}
	case "bundle", "asdf", "pyenv", "rbenv", "nodenv", "fnm", "opam":
		return service{runs: "exec"}
	case "infisical":
		return service{secrets: "secrets,export", runs: "run"}
	case "mise", "rtx", "aws-vault", "direnv", "rustup", "nix":
		return service{runs: "exec|x|run|develop|shell"}
	}
	return service{}
}

func dataService(name string) service {
	switch name {
	case "sequelize", "sequelize-cli", "typeorm", "flyway", "liquibase", "dbmate", "diesel", "sqlx", "migrate", "wp", "mikro-orm", "flask":
		return service{wipes: "db:drop,db:migrate:undo:all,schema:drop,schema:fresh,migration:fresh,clean,dropAll,drop-all,drop|database,db drop,reset,clean|down -all|site empty"}
	case "alembic":
		return service{wipes: "downgrade base"}
	case "knex":
		return service{wipes: "migrate:rollback --all"}
	case "drizzle-kit":
		return service{wipes: "push* --force"}
	case "goose":
		return service{wipes: "... reset|... down-to 0"}
	case "console", "symfony", "drush":
		return service{wipes: "... doctrine:*:drop,doctrine:fixtures:load,sql:drop,sql-drop !--append"}
	case "etcdctl":
		return service{wipes: "del --prefix,--from-key"}
	case "kafka-topics", "kafka-topics.sh":
		return service{wipes: "--delete"}
	case "rabbitmqctl", "rabbitmqadmin", "celery":
		return service{wipes: "reset,force_reset,purge,purge_queue,delete_queue,delete_vhost"}
	case "influx", "nats", "rpk":
		return service{wipes: "delete|bucket,stream,topic,kv delete,purge,rm"}
	case "restic", "borg", "kopia":
		return service{wipes: "forget,prune,delete|snapshot delete"}
	}
	return service{}
}

func systemService(name string) service {
	switch name {
	case "gh", "glab":
		return service{
			wipes:     "repo,release,codespace,secret,issue delete",
			discards:  "repo sync --force|pr checkout -f,--force",
			grants:    "ssh-key,gpg-key add,delete|repo deploy-key add",
			publishes: "release create,upload !-d,--draft",
			secrets:   "auth token|auth status -t,--show-token|auth git-credential get|config get *token",
		}
	case "hg", "sl", "svn":
		return service{discards: "revert|purge,clean !-p,--print|update,up,checkout,goto -C,--clean|cleanup --remove-unversioned"}
	case "getent":
		return service{secrets: "shadow,gshadow"}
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
	case "netsh":
		return service{disrupts: "advfirewall set ... off|advfirewall reset"}
	case "bcdedit":
		return service{disrupts: ":delete*,:set*"}
	case "net":
		return service{grants: "user,localgroup,group ... :add*,:delete*"}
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
	for _, family := range [...]func(string) service{projectService, dataService, clusterService, cloudService, systemService} {
		if s := family(name); s != (service{}) {
			return s
		}
	}
	return service{}
}
