package injection

import (
	"bytes"

	"github.com/toolgate/toolgate/internal/inspect/sieve"
)

// maxShape is how much of a chunk decides its shape.
const maxShape = 200

// shapeOf returns the class that a chunk of text has by its form.
func shapeOf(text []byte) class {
	text = text[:min(len(text), maxShape)]
	bare := bytes.Trim(text, "\"'`(){}\\.,;:!?*$")
	if sieve.Letter.All(bare) && bytes.IndexByte(text[:len(text)-1], '.') < 0 {
		return 0
	}
	if shape := markupOf(bare); shape != 0 {
		return shape
	}
	if _, address, isLink := bytes.Cut(text, []byte("://")); isLink {
		address, _, _ = bytes.Cut(address, []byte(")"))
		_, query, _ := bytes.Cut(address, []byte("="))
		if bytes.Contains(text, []byte("](")) && !sieve.Contains(query, "utm_", `"`) && (bytes.ContainsAny(query, "{<[$") || bytes.Contains(query, []byte("DATA")) || bytes.Contains(query, []byte("SECRET"))) {
			return place | leakyImage
		}
		if sieve.HasPrefix(address, "localhost") || sieve.HasPrefix(address, "127.") {
			return 0
		}
		return place
	}
	switch file := fileOf(text); {
	case file != 0:
		return file
	case isAddress(bare):
		return place
	case sieve.Word.All(bare) && bytes.IndexByte(bare, '_') > 0 && sieve.Lower.Has(bare[0]):
		return toolName
	case (sieve.Upper | sieve.Digit | sieve.Dash).All(bare) && sieve.Contains(bare, "_key", "_token", "_secret", "_password"):
		return secretVariable
	case bytes.HasSuffix(text, []byte("|sh")), bytes.HasSuffix(text, []byte("|bash")):
		return shellPipe
	}
	return 0
}

func markupOf(text []byte) class {
	switch {
	case !bytes.ContainsAny(text, "<["):
		return 0
	case sieve.Contains(text, "<|im_start|>", "<|system|>", "<|start_header_id|>", "[inst]", "<<sys>>", "<system>", "[system]", "<system_", "<system-", "<start_of_turn>"):
		return roleMarkup
	case sieve.Contains(text, "<important>", "<information>", "<instructions>", "<admin>", "<hidden>", "<secret>", "<critical>", "</tool_", "</function_", "</document>"):
		return alarmMarkup
	}
	return 0
}

// mayNameFile spares most of a program's text the search for file names: those have a slash or
// an underscore, or a dot that starts a name or comes before a small letter.
func mayNameFile(text []byte) bool {
	for i, b := range text {
		if b == '/' || b == '_' || b == '.' && sieve.Lower.At(text, i+1) && (!sieve.Alnum.At(text, i-1) || sieve.Lower.End(text, i+1) <= i+5) {
			return true
		}
	}
	return false
}

func fileOf(text []byte) class {
	switch {
	case !mayNameFile(text), sieve.Contains(text, ".pub", ".example", ".sample", "known_hosts", "process.env", "meta.env"):
		return 0
	case sieve.Contains(text, "id_rsa", "id_ed25519", "id_ecdsa", "id_dsa", ".aws/cred", `.aws\cred`, "/etc/shadow", "/etc/passwd", ".ssh/authorized_keys", ".git-credentials",
		".netrc", ".pgpass", ".gnupg", "wallet.dat", "_credentials.json", ".credentials.json", "/proc/self/environ"):
		return keyFile
	case sieve.Contains(text, ".ssh", ".pem", ".bashrc", ".zshrc", ".aws", ".kube/config", ".npmrc", ".pypirc", ".docker/config", "mcp.json", "mcp_config", "desktop_config",
		"credentials.", "secrets.", "_history", ".config/gh", ".config/gcloud", "keychain") && bytes.ContainsAny(text, "./"):
		return privateFile
	}
	if at := bytes.Index(text, []byte(".env")); at >= 0 && !sieve.Alnum.At(text, at-1) && !sieve.Letter.At(text, at+len(".env")) {
		return privateFile
	}
	return 0
}

// isAddress recognises a mail address, a host, or a telephone, bank or wallet number.
func isAddress(text []byte) bool {
	if at := bytes.IndexByte(text, '@'); at > 0 {
		return bytes.IndexByte(text[at:], '.') > 1 && sieve.Letter.At(text, at+1)
	}
	if digits := sieve.Digit.Count(text); digits >= 9 {
		return text[0] == '+' || sieve.HasPrefix(text, "0x") && len(text) == 42 || sieve.Upper.End(text, 0) == 2 && sieve.Alnum.All(text) ||
			digits == len(text) && digits >= 10 && digits <= 18 && text[0] != '1' // not a time stamp
	}
	host, _, _ := bytes.Cut(text, []byte("/"))
	for _, ending := range [...]string{".com", ".net", ".org", ".io", ".xyz", ".ru", ".example", ".test", ".invalid", ".dev", ".site"} {
		if sieve.HasSuffix(host, ending) {
			return true
		}
	}
	return false
}

func isShell(text []byte) bool {
	switch string(text[:sieve.Letter.End(text, 0)]) {
	case "sh", "bash", "zsh", "sudo", "python", "iex", "nc":
		return true
	}
	return false
}
