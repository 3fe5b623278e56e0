// Package secrets recognises credentials in text and JSON, and masks them.
package secrets

import (
	"cmp"
	"slices"
	"sync"

	"github.com/toolgate/toolgate/internal/inspect/sieve"
)

// The kinds that belong to no provider.
const (
	// Assigned is a value known only by the name that it is given, as in DB_PASSWORD=....
	// It is the least certain kind.
	Assigned      = "assigned-secret"
	Authorization = "authorization-header"
	URLPassword   = "url-password"
	PrivateKey    = "private-key"
	JWT           = "jwt"
)

// maxDepth is how many layers of base64 and escapes are opened.
const maxDepth = 3

// A Match is the place of one secret.
type Match struct {
	Start, End int
	Kind       string
}

// Find returns the secrets in text, in order and without overlaps.
func Find(text []byte) []Match {
	s := Search{text: text}
	return s.alone()
}

// HasMask reports whether text holds a mask that a [Masker] wrote.
func HasMask(text []byte) bool {
	s := Search{text: text}
	s.alone()
	return s.sawMask
}

// A cue is a word that may stand near a secret, and what to check there.
type cue struct {
	words []string
	check check
}

type check byte

const (
	checkName check = iota
	checkScheme
	checkURL
	checkKeyBlock
	checkPuTTY
	checkUserFlag
	checkMySQL
	checkLogin
	checkRedis
	checkEscapes
	checkMask
	checkSignature
	checkCutToken
)

var cueTable = sync.OnceValues(func() (words []string, checks []check) {
	for _, c := range []cue{
		{[]string{
			"passw", "passphrase", "_pass", "pass:", "pass=", `pass"`, `pass\`, "secret", "token", "credential",
			"_pwd=", "_pwd:", "_pwd ", `pwd":`, `pwd\"`, ";pwd=", " pwd=", "&pwd=", "_auth", `auth"`, `auth\`,
			"_key=", "_key:", "_key ", `_key"`, `_key'`, `_key\`, "_key_", "_key\n", "_key\r", "-key", "apikey", "accesskey", "privatekey", "accountkey",
			"signingkey", "encryptionkey", "masterkey", "licensekey", "authkey", "appkey", "key-data", "identified by", "mnemonic", "seed_phrase",
		}, checkName},
		{[]string{"bearer ", "basic ", "authorization"}, checkScheme},
		{[]string{"private key"}, checkKeyBlock},
		{[]string{"private-lines:"}, checkPuTTY},
		{[]string{"curl "}, checkUserFlag},
		{[]string{"mysql"}, checkMySQL},
		{[]string{"sshpass", "docker login", "podman login"}, checkLogin},
		{[]string{"redis-cli"}, checkRedis},
		{[]string{`\u002`, `\u003`, `\u004`, `\u005`, `\u006`, `\u007`, `:\/\/`, `:\\/\\/`}, checkEscapes},
		{[]string{"[redacted:"}, checkMask},
		{[]string{"&sig=", "?sig=", "-signature="}, checkSignature},
		{[]string{"://"}, checkURL},
		{[]string{"ghp_"}, checkCutToken},
	} {
		for _, word := range c.words {
			for _, whole := range lengthened(word) {
				words, checks = append(words, whole), append(checks, c.check)
			}
		}
	}
	return words, checks
})

// lengthened spells out the neighbours of the cues that are too short for a sieve.
func lengthened(word string) []string {
	switch word {
	case "-key":
		return []string{"-key=", "-key:", "-key ", `-key"`, `-key'`, `-key\`}
	case "ghp_":
		var words []string
		for _, next := range "abcdefghijklmnopqrstuvwxyz0123456789" {
			words = append(words, word+string(next))
		}
		return words
	case "://":
		// The last two letters of the schemes that carry passwords.
		return []string{
			"tp://", "ps://", "es://", "ql://", "db://", "rv://", "is://", "ss://", "qp://", "sh://", "er://", "le://", "ts://",
			"ap://", "ws://", "tt://", "se://", "ka://", "4j://", "+s://", "lt://", "ft://", "ke://", "ra://", "mb://", "cp://",
			"s5://", "5h://", "g2://", "pg://", "bc://", "or://", "it://", "vn://", "sp://", "p3://", "nc://", "ey://", "ch://", "ma://", "ry://",
		}
	}
	return []string{word}
}

// Cues returns the words that a sieve must look for to feed a [Search]. They must come first in it.
func Cues() []string {
	words, _ := cueTable()
	return slices.Clip(words)
}

// Sieve looks for [Cues] alone. It is built when first needed.
var Sieve = sync.OnceValue(func() *sieve.Sieve { return sieve.New(Cues()) })

// A Search confirms the hits of a sieve, which a caller can thus share with other searches.
// For each text: Begin or BeginValue, Take for every hit, then Finish. The zero value is ready.
type Search struct {
	text    []byte
	matches []Match
	depth   int
	// escapedFrom..escapedTo is the stretch that waits to be searched without its escapes.
	escapedFrom, escapedTo int
	sawMask                bool
	// Each check resumes where it last stopped, which keeps the work linear.
	nameEnd, valueEnd, blockEnd, encodedEnd, commandEnd int

	document documentState
}

// Begin starts on a text.
func (s *Search) Begin(text []byte) {
	*s = Search{text: text, matches: s.matches[:0], document: s.document}
}

// Take looks at one hit.
func (s *Search) Take(hit sieve.Hit) {
	if hit.Cue == sieve.Run {
		s.tokens(hit.Start, hit.End)
		s.encoded(hit.Start, hit.End)
		return
	}
	_, checks := cueTable()
	if hit.Cue < 0 || hit.Cue >= len(checks) {
		return
	}
	switch checks[hit.Cue] {
	case checkName:
		s.assignment(hit)
	case checkScheme:
		s.authorization(hit)
	case checkURL:
		s.urlPassword(hit.End)
	case checkKeyBlock:
		s.keyBlock(hit)
	case checkPuTTY:
		s.keyBody(sieve.Digit.End(s.text, skipBlanks(s.text, hit.End)))
	case checkUserFlag:
		s.commandPassword(hit.End, " -u ", " --user ", " --proxy-user ")
	case checkMySQL:
		s.commandPassword(hit.End, " -p")
	case checkLogin:
		s.commandPassword(hit.End, " -p ")
	case checkRedis:
		s.commandPassword(hit.End, " -a ")
	case checkSignature:
		s.urlSignature(hit.End)
	case checkCutToken:
		s.cutToken(hit.Start)
	case checkEscapes:
		s.escape(hit.Start)
	case checkMask:
		if n := maskLength(s.text[hit.Start:]); n > 0 {
			s.sawMask, s.nameEnd = true, hit.Start+n
		}
	}
}

// Finish returns the secrets, in order and without overlaps. They are valid until the next Begin.
func (s *Search) Finish() []Match {
	s.unescaped()
	if len(s.matches) < 2 {
		return s.matches
	}
	slices.SortStableFunc(s.matches, func(a, b Match) int { return cmp.Compare(a.Start, b.Start) })
	merged := s.matches[:1]
	for _, m := range s.matches[1:] {
		last := &merged[len(merged)-1]
		if m.Start >= last.End {
			merged = append(merged, m)
			continue
		}
		last.End = max(last.End, m.End)
		if certainty(m.Kind) > certainty(last.Kind) {
			last.Kind = m.Kind
		}
	}
	s.matches = merged
	return merged
}

// SawMask reports whether the finished text holds a mask that a [Masker] wrote.
func (s *Search) SawMask() bool { return s.sawMask }

func certainty(kind string) int {
	switch kind {
	case Assigned:
		return 0
	case Authorization, URLPassword:
		return 1
	case PrivateKey:
		return 3
	}
	return 2
}

func (s *Search) alone() []Match {
	Sieve().Scan(s.text, s.Take)
	return s.Finish()
}

func (s *Search) add(start, end int, kind string) {
	s.matches = append(s.matches, Match{start, end, kind})
}
