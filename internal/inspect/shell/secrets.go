package shell

import (
	"path"
	"strings"

	"github.com/toolgate/toolgate/call"
)

// harmlessPrefix is how much of a secret may be printed to check which one it is.
const harmlessPrefix = 12

// namesSecret reports whether a variable's name says that it holds a secret.
func namesSecret(name string) bool {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r == '_' || r == '-' })
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	switch last {
	case "KEY", "PASS", "PWD", "PAT", "AUTH":
		return len(words) > 1 && !among(words[len(words)-2], "PUBLIC PUB CACHE SORT PRIMARY FOREIGN PARTITION PROJECT ISSUE PUBLISHABLE TEST TESTS S3 OBJECT SKIP NO USE")
	case "BASE":
		return len(words) > 2 && words[0] == "SECRET"
	case "URL", "URI":
		return len(words) == 2 && among(words[0], "DATABASE POSTGRES MONGODB MONGO MYSQL")
	}
	return among(last, "TOKEN SECRET SECRETS PASSWORD PASSWD PASSPHRASE APIKEY PGPASSWORD CREDENTIAL") &&
		(len(words) == 1 || !among(words[len(words)-2], "PAGE NEXT CONTINUATION CSRF"))
}

// namesKeyFile reports whether a file's name, or a glob, suggests a key. Outside the project it
// is then taken for one, but less surely than a file in a well-known place.
func namesKeyFile(name string) bool {
	name = strings.TrimPrefix(strings.ToLower(name), ".")
	switch extension := path.Ext(name); extension {
	case ".pem":
		return !containsAny(name, "cert chain pub bundle root crt") && !strings.HasPrefix(name, "ca")
	case ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".kdbx":
		return !strings.Contains(name, "pub")
	default:
		stem := strings.Trim(strings.TrimSuffix(name, extension), "*")
		return (extension == "" || among(extension, ".json .csv .txt .*")) &&
			(among(stem, "credential credentials secret secrets password passwords") || containsAny(stem, "accesskeys client_secret service-account service_account") ||
				namesSecret(stem))
	}
}

// searchesSecrets reports whether a search pattern is after secrets.
func searchesSecrets(pattern string) bool {
	pattern = strings.ToLower(pattern)
	for harmless := range strings.SplitSeq("aws_region aws_default aws_profile aws_endpoint auth_sock author_ git_author keyboard tokenizer max_tokens", " ") {
		pattern = strings.ReplaceAll(pattern, harmless, "")
	}
	return containsAny(pattern, "secret token passw key credential aws_ auth")
}

// credential returns a secret that a variable holds or a program prints.
func (a *analysis) credential(name, quoted string) value {
	a.actions = append(a.actions, call.Action{Capability: call.CredentialsAccess, Resource: name, From: quoted})
	return from(len(a.actions) - 1)
}

// holdsSecrets reports whether an action yields a secret.
func holdsSecrets(action *call.Action) bool {
	return action.Capability == call.CredentialsAccess || action.Has(call.CredentialFile) || action.Has(call.EnvFile) || action.Has(call.Environment)
}

// issuer returns a word in the host names of the service that issued a credential, if the
// credential's name tells.
func issuer(credential string) (word string, certain bool) {
	first, _, _ := strings.Cut(strings.ToLower(strings.TrimPrefix(credential, "$")), "_")
	first, _, _ = strings.Cut(first, " ")
	switch first {
	case "gh", "github":
		return "github", true
	case "aws":
		return "amazonaws", true
	case "gcloud", "gemini", "google", "gcp":
		return "googleapis", false
	case "npm":
		return "npmjs", false
	case "stripe", "slack", "anthropic", "openai":
		return first, true
	}
	return first, false
}

// belongsTo reports whether a host is the credential's own service: api.github.com, for GITHUB_TOKEN.
func belongsTo(credential, host string) bool {
	word, _ := issuer(credential)
	labels := strings.Split(host, ".")
	return len(labels) >= 2 && len(word) > 2 && among(labels[len(labels)-2], word+" "+word+"usercontent")
}
