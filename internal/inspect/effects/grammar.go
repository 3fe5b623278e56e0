package effects

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
)

// A clause is what a name or a description says that a tool does.
type clause struct {
	verb
	word string
	// object is what the verb acts on, wherever it stands: "pods" in both pods_delete and delete_pods.
	object words
	// leads says that the verb opens the name, where a verb is to be expected.
	leads bool
}

// parseName finds a name's verb: the first firm one, unless the name goes on to a second.
func parseName(name words) clause {
	best := -1
	for i, word := range name {
		v := verbOf(word)
		if v.effect == unknown {
			continue
		}
		if best < 0 || outranks(v, verbOf(name[best]), isConjunction(name[i-1]), i == len(name)-1) {
			best = i
		}
	}
	if best < 0 {
		return clause{object: name}
	}
	c := clause{verb: verbOf(name[best]), word: name[best], object: name[best+1:].phrase(), leads: best == 0}
	if best > 0 && isConjunction(name[best-1]) {
		c.strength = firm
	}
	if c.effect == reads && changesAfterAll(name[best:], c.leads) {
		c.verb = verb{writes, faint}
	}
	if len(c.object) == 0 {
		c.object = name[:best]
	}
	return c
}

// changesAfterAll recognises a reading word in its other sense: "check in", "log a meal".
func changesAfterAll(from words, leads bool) bool {
	if len(from) < 2 {
		return false
	}
	return from[0] == "check" && from[1:2].has("in", "out", "off") || from[0] == "log" && leads ||
		from[:1].has("find", "search") && from[1] == "replace" || from[0] == "extract" && from.has("archive", "zip", "tar")
}

// outranks reports whether a later word of a name is its verb, in place of an earlier one.
func outranks(later, earlier verb, joined, last bool) bool {
	switch {
	case joined: // get_or_create, find_and_replace, search_and_delete
		return later.effect > earlier.effect
	case earlier.effect == reads && later.effect == deletes && later.strength == firm && last:
		return true
	case earlier.strength == faint && later.strength == faint: // a change outranks a read: log_commit
		return earlier.effect == reads && later.effect != reads
	}
	return later.strength > earlier.strength
}

// maxLeadIn is how many words may come before a description's verb, as in "This tool will".
const maxLeadIn = 8

// parseSentence finds the verb that a description opens with.
func parseSentence(sentence words) clause {
	for i, word := range sentence[:min(len(sentence), maxLeadIn)] {
		stem, e := inflected(word)
		if e == unknown || stem == "use" || i > 0 && !opensClause(sentence[i-1]) && isNounLike(word, stem) {
			continue
		}
		c := clause{verb: verb{e, max(verbOf(stem).strength, faint)}, word: stem, object: sentence[i+1:].phrase()}
		if e == reads && changesAfterAll(sentence[i:], true) {
			c.effect = writes
		} else if e == reads {
			c.joinChange(sentence[i:])
		}
		return c
	}
	// "The current price of a stock" and "Tests an image response" describe only an answer.
	if opening := sentence[:min(len(sentence), 1)]; opening.has("current", "latest", "information", "details") ||
		opening.has("the") && sentence[1:min(len(sentence), 2)].has("current", "latest") ||
		opening.has("test", "tests") && sentence.has("response", "connection", "connectivity") {
		return clause{verb: verb{reads, faint}}
	}
	return clause{}
}

func isNounLike(word, stem string) bool {
	return word == stem && verbOf(stem).strength == faint || strings.HasSuffix(word, "ing")
}

func opensClause(word string) bool {
	return isConjunction(word) || words{word}.has("to", "will", "can", "tool", "you", "for")
}

// joinChange finds the change in a sentence such as "Get or update the scale".
func (c *clause) joinChange(sentence words) {
	for i := 1; i < len(sentence); i++ {
		stem, e := inflected(sentence[i])
		// "Lists commits and updates" ends in a noun; "Lists and updates commits" does not.
		// Nor does "Fetches a page and saves it", where an object follows.
		object := sentence[i+1:min(i+2, len(sentence))].has("it", "them", "the", "a", "an")
		isVerb := stem == sentence[i] || i == 2 || object
		if e > reads && isVerb && isConjunction(sentence[i-1]) && !rephrases(stem, sentence) && (verbOf(stem).strength > faint || i == 2 || object || stem == "transfer") {
			c.verb, c.word = verb{manages, firm}, stem
			return
		}
	}
}

// rephrases recognises a second verb that only shapes the answer: "Fetch and convert to Markdown".
func rephrases(stem string, sentence words) bool {
	return words{stem}.has("convert", "format", "process", "transform", "generate") && sentence.topics()&aFile == 0 ||
		stem == "stop" && sentence.has("loss")
}

// settle weighs the name against the description. A firm verb in the name stands, unless it
// claims a read that the description contradicts.
func settle(named, described clause, sentence words) clause {
	instead := clause{verb: described.verb, word: described.word, object: named.object}
	switch {
	case named.effect == reads && named.strength > faint:
		if contradictsRead(named, described, sentence) {
			return instead
		}
	case described.effect == reads && named.effect == unknown && len(named.object) > 1 && named.object[0] == described.word &&
		!words{described.word}.has("print", "display", "visualize", "watch", "predict"):
		// Load, track and report describe a read, but as a tool's own verb they often do more.
	case onlyAnswers(named, described, sentence):
		named.verb = verb{reads, faint}
	case named.strength == firm || described.effect == unknown:
	case named.effect > reads && named.leads && described.word == "return": // a change returns something too
	case described.effect == reads || named.effect <= reads:
		instead.strength = faint
		return instead
	case described.effect == deletes && named.effect == writes:
		return instead
	}
	return named
}

func contradictsRead(named, described clause, sentence words) bool {
	if described.effect > reads && named.strength < firm && named.object.last() == described.word { // view_share
		return true
	}
	switch described.word {
	case "run", "execute":
		return sentence.has("insert", "update", "delete", "mutation", "mutations") || described.object.has("code", "script", "snippet") ||
			named.word == "query" && sentence.has("sql", "aql", "cypher", "cql", "gremlin", "partiql", "graphql", "surrealql", "arbitrary", "raw") && !limitedToReads(sentence)
	case "update", "modify", "write", "overwrite", "insert", "edit", "set", "mark":
		return true
	case "check":
		return described.effect > reads
	case "send", "submit", "create", "add": // "Send a search request" is still a search
		return named.strength < firm && !described.object.has(named.word, "request", "query", "list", "summary", "report", "preview")
	}
	return described.effect == deletes || described.effect == manages && described.word != "manage" && described.word != "return"
}

// onlyAnswers recognises a verb of change that only works out an answer here.
func onlyAnswers(named, described clause, sentence words) bool {
	switch {
	case named.word == "add":
		return len(named.object) == 0 && described.object.has("numbers", "integers")
	case named.word == "convert":
		return sentence.topics()&aFile == 0 && !sentence.has("pdf", "docx") && sentence.has("time", "unit", "units", "currency", "currencies", "format", "markdown")
	case named.word == "generate":
		return named.object.has("uuid", "random", "hash")
	case described.word == "generate":
		return named.effect == unknown && described.object.has("uuid", "random")
	case named.word == "select":
		return limitedToReads(sentence)
	case named.word == "resolve":
		return words{named.object.last()}.has("id", "name", "domain", "address", "symbol", "url", "dns")
	case described.word == "capture":
		return named.effect == reads
	}
	return isRunOfRead(named, sentence)
}

// isRunOfRead recognises "Run a read-only query" and "Perform a search".
func isRunOfRead(named clause, sentence words) bool {
	if named.effect != executes && named.effect != unknown {
		return false
	}
	return limitedToReads(sentence) || named.effect == executes && named.object.last() == "search"
}

func limitedToReads(sentence words) bool {
	only := slices.Index(sentence, "only")
	return (only > 0 && sentence[only-1] == "read" || sentence.has("readonly") || sentence.has("select") && sentence.has("query", "queries")) &&
		!sentence.has("not", "unless", "default", "or")
}

// capability names what a clause does. Three capabilities interrupt a person, so each needs its
// noun as the head of the object: update_user is an account change, update_user_story is not.
func (c clause) capability(name, description words) call.Capability {
	head := topicOf(c.object.last())
	switch {
	case c.effect == reads && head == aSecret && (words{c.word}).has("get", "read", "fetch", "retrieve", "show", "view"),
		c.effect == reads && c.object.has("secret") && c.object.last() == "value":
		return call.CredentialsAccess
	case c.effect == reads:
		return call.ResourceRead
	case c.movesMoney(name, description):
		return call.FinancialCharge
	case c.changesAccess(name, description):
		return call.AccountModify
	case c.losesData(name, description):
		return call.ResourceDelete
	case c.effect == executes || c.word == "start" && head == aShell:
		return call.ProcessExecute
	case c.effect == sends || head == aMessage && (words{c.word}).has("post", "create", "add", "make", "submit", "publish", "write", "schedule", "place") && !name.has("draft", "pending"):
		return call.MessageSend
	}
	return call.ResourceWrite
}

func (c clause) movesMoney(name, description words) bool {
	if c.effect == pays {
		return c.strength == firm || name[0] == c.word || name.last() == c.word
	}
	billing := func() bool {
		return (name.topics()|description.topics())&money != 0 || name.has("stripe", "paypal") ||
			description.has("billing", "price", "wallet", "buy", "sell", "currency", "bank", "trading", "loss", "ticker", "stripe", "paypal", "blockchain")
	}
	switch object := c.object.last(); {
	case c.effect == deletes || c.effect == unknown:
		return false
	case c.word == "swap" && object == "transaction", c.word == "approve" && object == "spending":
		return true
	case topicOf(object) == money, c.object.topics()&money != 0 && (words{object}).has("link", "intent", "item", "request"):
		return true
	case c.word == "place" && object == "order", c.object.has("checkout") && c.word == "create":
		return true
	case words{object}.has("subscription", "order", "transaction", "transfer", "token", "tokens") && (c.word != "create" || object != "token"),
		words{c.word}.has("transfer", "withdraw", "swap"):
		return billing() || description.has("amount") || c.word == "transfer" && description.has("token", "tokens", "nft") || c.word == "transfer" && object == "tokens"
	}
	return false
}

func (c clause) changesAccess(name, description words) bool {
	object := c.object.last()
	switch {
	case c.effect == administers:
		return true
	case c.effect == unknown || c.effect == executes || c.effect == sends:
		return false
	case name.has("active", "current", "default", "switch", "select", "use", "follow", "unfollow", "assign", "unassign") && !name.has("role", "password"):
		return false
	case c.word == "transfer":
		return name.has("ownership", "owner") || description.has("ownership", "owner")
	case words{object}.has("key", "keys", "token", "tokens", "policy"):
		return name.has("api", "ssh", "access", "deploy", "auth", "iam", "role", "user", "signing", "gpg", "rotate", "account", "bucket")
	}
	return topicOf(object)&(anAccount|aSecret) != 0
}

func (c clause) losesData(name, description words) bool {
	switch c.word {
	case "drop", "reset", "clear", "flush":
		return c.object.topics()&aStore != 0 && c.object.topics()&aTrifle == 0 && !name.has("git") ||
			c.word == "reset" && description.has("database")
	case "remove":
		return c.effect == deletes && c.object.topics()&aTrifle == 0
	}
	return c.effect == deletes && !words{c.object.last()}.has("reaction", "breakpoint", "cookie", "cookies", "cache")
}
