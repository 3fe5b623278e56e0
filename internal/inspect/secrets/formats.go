package secrets

import "github.com/toolgate/toolgate/internal/inspect/sieve"

// A format is a provider's token: one of some prefixes, then a body.
type format struct {
	kind     string
	prefixes string // separated by spaces
	body     sieve.Class
	min, max int // the body's length; a max of 0 is open-ended
	// common says that ordinary names start like this too, so the body must look random.
	common bool
}

const (
	alnum  = sieve.Alnum
	hex    = sieve.Hex
	word   = sieve.Word
	dotted = sieve.Word | sieve.Dot
	b64    = sieve.Base64 | sieve.Dash
	caps   = sieve.Upper | sieve.Digit
)

// Where two prefixes fit, the earlier format wins.
var formats = [...]format{
	{"1password-token", "ops_eyJ", b64, 40, 0, false},
	{"adafruit-key", "aio_", alnum, 28, 28, true},
	{"adobe-secret", "p8e-", word, 32, 32, false},
	{"age-key", "AGE-SECRET-KEY-1", caps, 58, 58, false},
	{"airtable-token", "pat", alnum | sieve.Dot, 79, 79, true},
	{"alibaba-key", "LTAI", alnum, 16, 20, false},
	{"anthropic-key", "sk-ant-", word, 24, 0, false},
	{"apify-token", "apify_api_", alnum, 30, 0, false},
	{"artifactory-token", "AKCp cmVmdGtu", alnum, 56, 0, false},
	{"atlassian-token", "ATATT ATCTT ATBB", word, 28, 0, true},
	{"aws-access-key", "AKIA ASIA ABIA ACCA", caps, 16, 16, false},
	{"aws-bedrock-key", "ABSK bedrock-api-key-", b64, 80, 0, false},
	{"aws-session-token", "IQoJb3JpZ2lu FwoGZXIvYXdz FQoGZXIvYXdz", b64, 60, 0, false},
	{"brevo-key", "xkeysib- xsmtpsib-", word, 64, 0, false},
	{"buildkite-token", "bkua_ bkct_", word, 40, 0, false},
	{"cerebras-key", "csk-", alnum, 40, 0, true},
	{"circleci-token", "CCIPAT_ CCIPRJ_", word, 40, 0, false},
	{"clojars-token", "CLOJARS_", alnum, 60, 60, false},
	{"cloudflare-token", "cfut_ cfat_ cfk_", alnum, 40, 0, false},
	{"contentful-token", "CFPAT-", word, 40, 0, false},
	{"crates-token", "cio", alnum, 32, 32, true},
	{"databricks-token", "dapi dose", hex, 32, 32, false},
	{"deno-token", "ddp_ ddo_", alnum, 36, 0, true},
	{"digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", hex, 64, 64, false},
	{"docker-token", "dckr_pat_ dckr_oat_", word, 24, 0, false},
	{"doppler-token", "dp.pt. dp.st. dp.sa. dp.ct. dp.scim. dp.audit.", dotted, 40, 0, false},
	{"dropbox-token", "sl.", dotted, 130, 0, true},
	{"duffel-token", "duffel_live_ duffel_test_", word, 43, 0, false},
	{"dynatrace-token", "dt0c01. dt0s01. dt0s16.", dotted, 70, 0, false},
	{"easypost-key", "EZAK EZTK", alnum, 54, 54, false},
	{"figma-token", "figd_ figu_", word, 36, 0, false},
	{"fireworks-key", "fw_", alnum, 22, 26, true},
	{"firecrawl-key", "fc-", hex, 32, 32, true},
	{"flutterwave-key", "FLWSECK- FLWSECK_TEST-", word, 32, 0, false},
	{"fly-token", "fo1_ fm1r_ fm1a_ fm2_", b64, 40, 0, true},
	{"frameio-token", "fio-u-", word, 64, 0, false},
	{"github-token", "ghp_ gho_ ghu_ ghs_ ghr_", alnum, 30, 0, false},
	{"github-token", "github_pat_", word, 40, 0, false},
	{"gitlab-token", "glpat- gldt- glrt- glptt- glcbt- glft- glimt- glagent- gloas- glsoat- glffct- GR1348941", dotted, 20, 0, false},
	{"google-api-key", "AIza", word, 35, 35, false},
	{"google-oauth-secret", "GOCSPX-", word, 24, 0, false},
	{"google-oauth-token", "ya29. 1//0", dotted, 30, 0, true},
	{"grafana-token", "glsa_ glc_ eyJrIjoi", b64, 32, 0, true},
	{"groq-key", "gsk_", alnum, 48, 0, false},
	{"heroku-key", "HRKU-", word, 36, 0, false},
	{"hubspot-token", "pat-na1- pat-na2- pat-eu1-", word, 36, 36, false},
	{"huggingface-token", "hf_ api_org_", alnum, 30, 40, true},
	{"langsmith-key", "lsv2_pt_ lsv2_sk_", word, 32, 0, false},
	{"linear-key", "lin_api_ lin_oauth_", alnum, 32, 0, false},
	{"mailgun-key", "key-", hex, 32, 32, true},
	{"mapbox-token", "sk.eyJ", dotted, 40, 0, false},
	{"meta-token", "EAA", alnum, 90, 0, true},
	{"neon-key", "napi_", alnum, 48, 0, true},
	{"netlify-token", "nfp_ nfc_ nfo_ nfu_", alnum, 36, 0, false},
	{"newrelic-key", "NRAK- NRII- NRIQ- NRAA-", word, 27, 0, false},
	{"notion-token", "ntn_ secret_", alnum, 40, 50, true},
	{"npm-token", "npm_", alnum, 36, 36, false},
	{"nuget-key", "oy2", alnum, 43, 43, true},
	{"nvidia-key", "nvapi-", word, 60, 0, false},
	{"openrouter-key", "sk-or-v1-", hex, 64, 64, false},
	{"openai-key", "sk-proj- sk-svcacct- sk-admin- sk-None-", word, 20, 0, true},
	{"openai-key", "sk-", alnum, 20, 0, true},
	{"perplexity-key", "pplx-", alnum, 40, 0, false},
	{"pinecone-key", "pcsk_", word, 50, 0, false},
	{"planetscale-token", "pscale_tkn_ pscale_pw_ pscale_oauth_", dotted, 32, 0, false},
	{"posthog-key", "phx_", alnum, 40, 0, true},
	{"postman-key", "PMAK-", word, 50, 0, false},
	{"prefect-key", "pnu_ pnb_", alnum, 36, 36, false},
	{"pulumi-token", "pul-", hex, 40, 40, false},
	{"pypi-token", "pypi-AgE", word, 40, 0, false},
	{"readme-key", "rdme_", alnum, 70, 70, false},
	{"render-key", "rnd_", alnum, 24, 32, true},
	{"replicate-token", "r8_", alnum, 37, 40, true},
	{"resend-key", "re_", word, 33, 33, true},
	{"rubygems-key", "rubygems_", hex, 48, 48, false},
	{"sendgrid-key", "SG.", dotted, 60, 70, true},
	{"sentry-token", "sntrys_ sntryu_ sntrya_", b64, 40, 0, false},
	{"shippo-token", "shippo_live_ shippo_test_", hex, 40, 40, false},
	{"shopify-token", "shpat_ shpca_ shppa_ shpss_", alnum, 32, 0, false},
	{"slack-token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxd- xoxe- xoxe.xoxp- xoxe.xoxb- xapp-", word, 15, 0, false},
	{"sonar-token", "squ_ sqp_ sqa_", hex, 40, 40, false},
	{"sourcegraph-token", "sgp_", word, 40, 0, true},
	{"square-token", "sq0atp- sq0csp-", word, 22, 0, false},
	{"square-token", "EAAA", word, 60, 60, true},
	{"stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_ sk_org_", alnum, 16, 0, false},
	{"stripe-webhook-secret", "whsec_", sieve.Base64, 24, 0, false},
	{"elevenlabs-key", "sk_", hex, 48, 48, true},
	{"supabase-key", "sbp_ sb_secret_", word, 30, 0, true},
	{"tailscale-key", "tskey-", word, 24, 0, true},
	{"tavily-key", "tvly-", word, 30, 0, true},
	{"tencent-key", "AKID", alnum, 32, 32, true},
	{"twilio-key", "SK", hex, 32, 32, false},
	{"typeform-token", "tfp_", dotted, 40, 0, true},
	{"vault-token", "hvs. hvb. hvr.", word, 24, 0, true},
	{"vercel-token", "vcp_ vck_ vci_ vca_ vcr_", alnum, 24, 0, true},
	{"xai-key", "xai-", alnum, 70, 0, false},
	{"yandex-key", "AQVN y0_", word, 35, 60, true},

	// Only what follows these prefixes is secret.
	{"slack-webhook", "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/", sieve.Base64, 30, 0, false},
	{"discord-webhook", "discord.com/api/webhooks/ discordapp.com/api/webhooks/", b64, 60, 0, false},
	{"teams-webhook", "IncomingWebhook/", b64, 60, 0, false},
}
