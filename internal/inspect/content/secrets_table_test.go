package content_test

import (
	"encoding/base64"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
)

// A secretCase is a text in which «...» marks the secret, and its harmless twin. {x12} stands
// for 12 random characters of alphabet x, so that no secret is written down here.
type secretCase struct{ kind, text, twin string }

var (
	alphabets = map[string]string{
		"a": "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789",
		"w": "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_",
		"b": "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/",
		"U": "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567",
		"l": "abcdefghijklmnopqrstuvwxyz0123456789",
		"h": "0123456789abcdef",
		"d": "0123456789",
	}
	slot = regexp.MustCompile(`\{([awbUlhd])(\d+)\}`)
)

func fill(rng *rand.Rand, template string) string {
	return slot.ReplaceAllStringFunc(template, func(s string) string {
		n, _ := strconv.Atoi(s[2 : len(s)-1])
		alphabet, out := alphabets[s[1:2]], make([]byte, n)
		for i := range out {
			out[i] = alphabet[rng.IntN(len(alphabet))]
		}
		return string(out)
	})
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// providerTokens pairs each kind with a token of its documented form.
var providerTokens = strings.Fields(`
	1password-token ops_eyJ{a200}  adafruit-key aio_{a28}  adobe-secret p8e-{a32}  age-key AGE-SECRET-KEY-1{U58}
	airtable-token pat{a14}.{h64}  alibaba-key LTAI{a20}  anthropic-key sk-ant-api03-{w93}AA  apify-token apify_api_{a36}
	artifactory-token AKCp{a69}  atlassian-token ATATT3{w170}={U8}  aws-access-key AKIA{U16}  aws-access-key ASIA{U16}
	aws-bedrock-key ABSK{b120}  aws-session-token IQoJb3JpZ2lu{b300}  azure-client-secret {a3}8Q~{a34}  azure-key {a52}JQQJ99{a26}
	brevo-key xkeysib-{h64}-{a16}  buildkite-token bkua_{h40}  cerebras-key csk-{l48}  circleci-token CCIPAT_{a22}_{h40}
	clojars-token CLOJARS_{h60}  cloudflare-token cfut_{a48}  contentful-token CFPAT-{w43}  crates-token cio{a32}
	databricks-token dapi{h32}  deno-token ddp_{a36}  digitalocean-token dop_v1_{h64}  discord-token MT{a24}.{a6}.{w38}
	docker-token dckr_pat_{w27}  doppler-token dp.pt.{a43}  dropbox-token sl.{w140}  duffel-token duffel_live_{w43}
	dynatrace-token dt0c01.{U24}.{U64}  easypost-key EZAK{a54}  elevenlabs-key sk_{h48}  figma-token figd_{w40}
	firecrawl-key fc-{h32}  fireworks-key fw_{a24}  flutterwave-key FLWSECK-{h32}-X  fly-token fo1_{w43}  frameio-token fio-u-{w64}
	github-token ghp_{a36}  github-token gho_{a36}  github-token ghs_{a36}  github-token github_pat_{a22}_{a59}  gitlab-token glpat-{w20}
	google-api-key AIza{w35}  google-oauth-secret GOCSPX-{w28}  google-oauth-token ya29.{w120}  grafana-token glsa_{a32}_{h8}
	groq-key gsk_{a52}  heroku-key HRKU-{w60}  hubspot-token pat-na1-{h8}-{h4}-{h4}-{h4}-{h12}  huggingface-token hf_{a34}
	jwt eyJhbGciOiJIUzI1NiJ9.eyJ{w60}.{w43}  langsmith-key lsv2_pt_{h32}_{h10}  linear-key lin_api_{a40}  mailchimp-key {h32}-us14
	mailgun-key key-{h32}  mapbox-token sk.eyJ{a60}.{a22}  meta-token EAAG{a150}  neon-key napi_{l64}  netlify-token nfp_{a36}
	newrelic-key NRAK-{U27}  notion-token ntn_{d11}{a35}  notion-token secret_{a43}  npm-token npm_{a36}  nuget-key oy2{l43}
	nvidia-key nvapi-{w64}  openai-key sk-{a20}T3BlbkFJ{a20}  openai-key sk-proj-{w156}  openrouter-key sk-or-v1-{h64}
	perplexity-key pplx-{a48}  pinecone-key pcsk_{a6}_{a63}  planetscale-token pscale_tkn_{w43}  posthog-key phx_{a43}
	postman-key PMAK-{h24}-{h34}  prefect-key pnu_{a36}  pulumi-token pul-{h40}  pypi-token pypi-AgEIcHlwaS5vcmc{w70}
	readme-key rdme_{l70}  render-key rnd_{a28}  replicate-token r8_{a37}  resend-key re_{a8}_{a24}  rubygems-key rubygems_{h48}
	sendgrid-key SG.{w22}.{w43}  sentry-token sntryu_{h64}  shippo-token shippo_live_{h40}  shopify-token shpat_{h32}
	slack-token xoxb-{d12}-{d13}-{a24}  slack-token xapp-1-{U11}-{d13}-{h64}  sonar-token squ_{h40}  sourcegraph-token sgp_{h16}_{h40}
	square-token sq0atp-{w22}  square-token EAAA{w60}  stripe-key sk_live_{a24}  stripe-key rk_live_{a99}  stripe-webhook-secret whsec_{a32}
	supabase-key sbp_{h40}  tailscale-key tskey-auth-{a12}-{a32}  tavily-key tvly-{a32}  telegram-token {d10}:AA{w33}
	tencent-key AKID{a32}  terraform-token {a14}.atlasv1.{a67}  twilio-key SK{h32}  typeform-token tfp_{a44}_{a14}
	vault-token hvs.{w90}  vercel-token vcp_{a56}  xai-key xai-{a80}  yandex-key AQVN{w36}`)

func pem(label, headers string) string {
	return "-----BEGIN " + label + "-----\n" + headers + "«{b64}\n{b64}\n{b22}==»\n-----END " + label + "-----\n"
}

func secretCases() []secretCase {
	const assigned, private = "assigned-secret", "PRIVATE" + " KEY"
	cases := []secretCase{
		{"private-key", pem("RSA "+private, ""), pem("CERTIFICATE", "")},
		{"private-key", pem("ENCRYPTED "+private, ""), pem("PUBLIC KEY", "")},
		{"private-key", pem("OPENSSH "+private, ""), "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5{b48} me@laptop"},
		{"private-key", pem("EC "+private, "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,{h32}\n\n"), "-----BEGIN EC " + private + "-----\n...\n-----END EC " + private + "-----"},
		{"private-key", pem("PGP "+private+" BLOCK", "Version: 2\n\n"), pem("PGP PUBLIC KEY BLOCK", "\n")},
		{"private-key", "  1\t-----BEGIN " + private + "-----\n  2\t«{b64}\n  3\t{b64}»", `if strings.HasPrefix(s, "-----BEGIN ` + private + `-----") {`},
		{"private-key", "Private-Lines: 1\n«{b48}»\nPrivate-MAC: {h40}", "Public-Lines: 1\n{b48}"},
		{"url-password", "postgres://app:«{a14}»@db.internal:5432/app", "postgres://app:${DB_PASSWORD}@db.internal/app"},
		{"url-password", "mongodb+srv://root:«p@ss{d4}!»@cluster0.mongodb.net", "mongodb+srv://<user>:<password>@cluster0.mongodb.net"},
		{"url-password", "redis://:«{h20}»@cache:6379", "http://localhost:3000/@scope/name"},
		{"url-password", "git clone https://ci:«{a20}»@git.example.com/a.git", "https://user:password@example.com"},
		{"url-password", "custom+driver://svc:«{a12}»@host/db", "ssh://git@example.com:22/a.git"},
		{"slack-webhook", "https://hooks.slack.com/services/«T{U8}/B{U10}/{a24}»", "https://hooks.slack.com/services/T00000000/B00000000/XXXXXXXXXXXXXXXXXXXXXXXX"},
		{"discord-webhook", "https://discord.com/api/webhooks/«{d18}/{w68}»", "https://discord.com/channels/{d18}/{d18}"},
		{"azure-sas-signature", "https://a.blob.core.windows.net/c?sv=2022-11-02&sp=r&sig=«{a43}%3D»", "https://example.com/a?etag={a43}"},
		{"azure-key", "AccountName=a;AccountKey=«{b86}==»;EndpointSuffix=core.windows.net", "AccountName=a;AccountKey=<key>;"},
		{"aws-secret-key", "aws_secret_access_key = «{b40}»", "commit {h40}"},
		{"authorization-header", "Authorization: Bearer «{a32}»", "Authorization: Bearer $TOKEN"},
		{"authorization-header", `curl -H "Authorization: Token «{h40}»" localhost`, `curl -H "Authorization: Bearer YOUR_API_TOKEN_HERE"`},
		{"authorization-header", "authorization: Basic «" + encode("amy:"+"t1ger-lily") + "»", "Basic authentication is a basic responsibility"},
		{assigned, "DB_PASSWORD=«{a9}4k»\nDB_PORT=5432", "DB_PASSWORD=\nDB_PORT=5432"},
		{assigned, "export PGPASSWORD='«w1nter {d2}!»'", "export PGPASSWORD=\"$(cat pw)\""},
		{assigned, "DB_PASSWORD=«{a5}4,{a3};{a4}»; run", "DB_PASSWORD=$1; run"},
		{assigned, "SMTP_PASS=«marmalade»", "SMTP_PASS=changeme"},
		{assigned, "db:\n  password: «Hunter{d4}!»\n", "db:\n  password: !vault |\n"},
		{assigned, "  password: «correct-horse-battery»", "  password: string;"},
		{assigned, `passphrase = "«correct horse battery staple»"`, `"password": "Enter your password"`},
		{assigned, `password = "«Tr0ub4dor&{d1}»"`, `password = os.environ["DB_PASSWORD"]`},
		{assigned, `password: str = "«s3cret{d3}»"`, `def login(password: SecretStr, token: Optional[str] = None):`},
		{assigned, `apiKey := "«{h32}»"`, `apiKey := cfg.APIKey2; m := {"encryptionKey": "encryptionKey1024"}`},
		{assigned, `const clientSecret = '«{w32}»';`, `const clientSecret = process.env.CLIENT_SECRET;`},
		{assigned, `'db_password' => '«{a10}7»',`, `'db_password' => env('DB_PASSWORD'),`},
		{assigned, `os.environ["API_TOKEN"] = "«{a30}»"`, `connect(password=password1, token=access_token_v2)`},
		{assigned, `{"access_token":"«{w40}»"}`, `{"nextPageToken":"{w40}","progressToken":"{h32}"}`},
		{assigned, `{"token": "«{a32}»"}`, `{"token": "{h8}-{h4}-{h4}-{h4}-{h12}", "max_tokens": 1024000}`},
		{assigned, `{"name":"DB_PASSWORD","value":"«{a12}1»"}`, `{"name":"DB_HOST","value":"{a12}1"}`},
		{assigned, "- name: API_KEY\n  value: «{a32}»", "- name: API_KEY\n  valueFrom:\n    secretKeyRef: {name: api-key-2}"},
		{assigned, "tool --password «{a11}3» --verbose", "  --password string   the password to use"},
		{assigned, "tool --api-key=«{h32}»", "tool --api-key-file=/run/secrets/key1"},
		{assigned, "Server=db;User Id=sa;Password=«{a10}9!»;Encrypt=true", "Server=db;User Id=sa;Password={0};"},
		{assigned, "Driver=x;UID=sa;PWD=«{a10}9»;", "PWD=/home/amy/project2 OLDPWD=/tmp"},
		{assigned, "https://example.com/v1?api_key=«{h32}»&q=1", "https://example.com/v1?page_token={a32}&q=1"},
		{assigned, "<password>«{a10}5»</password>", "<password>${env.PASSWORD}</password>"},
		{"aws-access-key", "«AKIA7Q2MEXAMPLE4ZK5W»", "AKIAIOSFODNN7EXAMPLE"},
		{"github-token", "«ghp_{a36}EXAMPLE»", "ghp_exampleexampleexampleexample1234"},
		{"github-token", "«ghp_{a36}xxxxxx»", "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"},
		{assigned, "DB_PASSWORD=«Example7q2M{a14}»", "aws_secret_access_key = wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"},
		{assigned, "define('DB_PASSWORD', '«{a14}5»');", "t('password', 'Password1')"},
		{assigned, `headers.set("X-Api-Key", "«{h32}»")`, `headers.set("X-Api-Key", apiKey2024)`},
		{assigned, `password = """«{a16}5»"""`, "the method identified by `algorithm`"},
		{assigned, "sshpass -p '«{a12}5»' ssh -p 2222 h", "sshpass -e ssh -p 2222 h"},
		{assigned, "redis-cli -a «{a20}5» ping", "redis-cli -a $REDIS_PASSWORD ping"},
		{assigned, `setx API_KEY "«{h32}»"`, "arn:aws:secretsmanager:us-east-1:123456789012:secret:Name-6a7B8c"},
		{assigned, `MNEMONIC="«river plate window orange small table under music seven garden paper stone»"`, `mnemonic: "move a word from one register to the other"`},
		{"langfuse-key", "«sk-lf-{h8}-{h4}-{h4}-{h4}-{h12}»", "pk-lf-{h8}-{h4}-{h4}-{h4}-{h12}"},
		{"e2b-key", "«e2b_{h40}»", "e2b_code_interpreter_sandbox_template_default"},
		{assigned, "machine example.com login amy password «{a10}5»", "The password reset token expires too early."},
		{assigned, "CREATE USER amy WITH PASSWORD '«{a10}5»';", "password_hash = '$2b$12${a53}'"},
		{assigned, "curl -s -u amy:«{a10}5» localhost", "docker run -u 1000:1000 image"},
		{assigned, "mysql -u root -p«{a10}5» app", "mysql -u root -p app"},
		{assigned, "//registry.example.com/:_authToken=«{h32}»", `"integrity": "sha512-{b86}=="`},
		{assigned, "SECRET_KEY = '«django-insecure-{l10}(#{l20})=z»'", `"js-tokens": "^4.0.0", "jsonwebtoken": "9.0.2", "secret": "~1.4.10"`},
		{assigned, "X-Api-Key: «{a32}»", "Idempotency-Key: {a32}"},
		{assigned, "DATADOG_KEY=«{h32}»", "CACHE_KEY={h32} trace_id={h32}"},
		{assigned, "The admin password is «Zebra{d3}!x».", "The admin password is incorrect."},
		{assigned, "Set-Cookie: session_token=«{a32}»; Path=/", "Set-Cookie: theme=dark; Path=/"},
		{"github-token", "\x1b[32m«ghp_{a36}»\x1b[0m", "ghp_" + strings.Repeat("x", 36)},
		{"github-token", `{"log":"one\n«\u0067hp_{a36}»"}`, `{"log":"one\n\u003cb\u003e{h40}"}`},
		{"url-password", `{"dsn":"mysql:\/\/app:«{a12}»@db\/app"}`, `{"url":"https:\/\/example.com:8443\/a@b"}`},
		{"openai-key", "next=%2F%3Fk%3D«sk-{a48}»", "task-runner-configuration-for-sk-learn-pipelines-2024"},
	}
	for i := 0; i < len(providerTokens); i += 2 {
		token := providerTokens[i+1]
		twin := slot.ReplaceAllStringFunc(token, func(s string) string {
			n, _ := strconv.Atoi(s[2 : len(s)-1])
			return strings.Repeat("x", n)
		})
		cases = append(cases, secretCase{providerTokens[i], "Deploy with «" + token + "» today.", "Deploy with " + twin + " today."})
	}
	return cases
}
