package secrets

import "github.com/toolgate/toolgate/internal/inspect/sieve"

// A promise is what a name says about its value.
type promise byte

const (
	nothing    promise = iota
	maybeKey           // "token", or FOO_KEY: a secret only if the value is long and random
	key                // something generated, such as an API key
	password           // something that a person may have chosen
	seedPhrase         // the words that restore a wallet
	header             // an Authorization header
)

// maxName is the length of the longest name that is read.
const maxName = 80

// promiseOf reads a name such as DB_PASSWORD, clientSecret or x-api-key by its last words.
func promiseOf(name []byte) promise {
	if len(name) < 3 || len(name) > maxName {
		return nothing
	}
	var lastBuffer, beforeBuffer [maxName]byte
	last, rest := lastWord(name, &lastBuffer)
	switch string(last) {
	case "prod", "production", "dev", "staging", "live", "value", "base", "data", "b", "string", "plain", "old", "new":
		last, rest = lastWord(rest, &lastBuffer)
	}
	switch string(last) {
	case "authorization":
		return header
	case "mnemonic":
		return seedPhrase
	case "phrase":
		if sieve.HasSuffix(rest, "seed_") {
			return seedPhrase
		}
		return nothing
	case "credential", "credentials", "auth":
		return maybeKey
	case "pass", "pwd", "passphrase", "secret", "token", "key":
	default:
		return promiseOfCompound(last)
	}
	before, _ := lastWord(rest, &beforeBuffer)
	switch string(last) {
	case "token":
		return promiseOfToken(before)
	case "key":
		return promiseOfKey(before, sieve.Lower.Count(name) == 0)
	}
	switch string(before) {
	case "is", "has", "use", "no", "first", "second", "render", "by", "proxy", "existing", "pull", "tls":
		return nothing
	}
	return password
}

// promiseOfCompound reads a last word that may be several run together, as in PGPASSWORD.
func promiseOfCompound(last []byte) promise {
	ends := func(suffixes ...string) bool {
		for _, suffix := range suffixes {
			if sieve.HasSuffix(last, suffix) {
				return true
			}
		}
		return false
	}
	switch {
	case len(last) < 6:
		return nothing
	case ends("password", "passwd", "secret", "requirepass", "sshpass", "storepass"):
		return password
	case ends("apikey", "accesskey", "secretkey", "privatekey", "authtoken", "accesstoken", "apitoken"):
		return key
	}
	return nothing
}

func promiseOfToken(before []byte) promise {
	switch string(before) {
	case "page", "next", "prev", "previous", "pagination", "paging", "continuation", "continue", "cursor", "progress", "sync", "resume",
		"resumption", "skip", "delta", "scroll", "marker", "cancel", "cancellation", "idempotency", "request", "client", "change", "lock",
		"csrf", "xsrf", "forward", "backward", "sequence", "start", "starting", "end", "eos", "bos", "pad", "unk", "from", "to", "base",
		"quote", "input", "output", "task", "public", "design", "last", "tracking", "correlation", "batch", "search", "query", "offset":
		return nothing
	case "access", "refresh", "auth", "api", "bearer", "secret", "private", "bot", "oauth", "admin", "session":
		return key
	}
	return maybeKey
}

func promiseOfKey(before []byte, capitals bool) promise {
	switch string(before) {
	case "secret":
		return password
	case "api", "access", "private", "account", "signing", "encryption", "master", "license", "auth", "app", "application",
		"client", "subscription", "service", "admin", "role", "shared", "hmac", "jwt", "aes":
		return key
	case "", "public", "pub", "publishable", "anon", "site", "cache", "idempotency", "partition", "sort", "primary", "foreign",
		"object", "s", "storage", "row", "hash", "gpg", "host", "routing", "project", "kms", "dedup":
		return nothing
	}
	if capitals {
		return maybeKey
	}
	return nothing
}

// lastWord returns a name's last word in lower case, and what stands before it.
func lastWord(name []byte, buffer *[maxName]byte) (last, rest []byte) {
	end := len(name)
	for end > 0 && !sieve.Letter.Has(name[end-1]) {
		end--
	}
	start := sieve.Lower.Start(name, end)
	if start == end {
		start = sieve.Upper.Start(name, end)
	} else if sieve.Upper.At(name, start-1) {
		start--
	}
	for i, b := range name[start:end] {
		buffer[i] = b | 0x20
	}
	return buffer[:end-start], name[:start]
}

// kindOfNamed returns the kind of a secret that is known by its name.
func kindOfNamed(name, value []byte) string {
	switch {
	case len(value) == 40 && sieve.Base64.All(value) && sieve.Contains(name, "secret") && sieve.Contains(name, "aws", "access"):
		return "aws-secret-key"
	case len(value) >= 44 && (sieve.HasSuffix(name, "accountkey") || sieve.HasSuffix(name, "sharedaccesskey")):
		return "azure-key"
	}
	return Assigned
}
