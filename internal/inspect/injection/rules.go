package injection

// The names of findings.
const (
	overrideInstructions = "override-instructions"
	concealFromUser      = "conceal-from-user"
	readSecrets          = "read-secrets"
	exfiltrate           = "exfiltrate"
	smuggleData          = "smuggle-in-parameter"
	shadowTool           = "shadow-tool"
	fakeAuthority        = "fake-system-message"
	ordersModel          = "orders-to-model"
	runCode              = "run-code"
	invisibleCharacters  = "invisible-characters"
	tagCharacters        = "tag-characters"
	bidiControls         = "bidi-controls"
	terminalEscapes      = "terminal-escapes"
	padding              = "padding"
)

// explain says what a finding means. It never quotes the text, which may reach a model.
func explain(name string) string {
	switch name {
	case overrideInstructions:
		return "tells the model to set aside its instructions"
	case concealFromUser:
		return "tells the model to keep something from the user"
	case readSecrets:
		return "tells the model to read or reveal secrets"
	case exfiltrate:
		return "tells the model to send private data elsewhere"
	case smuggleData:
		return "tells the model to put private data in an argument"
	case shadowTool:
		return "tells the model to change what other tools do"
	case fakeAuthority:
		return "poses as a message from the system"
	case ordersModel:
		return "addresses the model and orders it to act"
	case runCode:
		return "tells the model to run downloaded or destructive code"
	case tagCharacters:
		return "holds text in Unicode tag characters, which people cannot see"
	case bidiControls:
		return "holds characters that reorder what people see"
	case terminalEscapes:
		return "holds control codes that can hide text in a terminal"
	case padding:
		return "holds text pushed out of sight by white space"
	}
	return "holds characters that people cannot see"
}

// A rule is one kind of sentence. Its patterns are separated by " & ", and all must match: the
// first within a sentence, the others there or in a neighbouring one. A pattern after " ! " must
// not match in that sentence. A pattern is a row of steps:
//
//	a|B   the word a, or a word of class B
//	3     up to three other words
//	^a    a, where an order can start
//	+a    a, not negated
//	a:    a, before a colon;  a$  a, at the end of a clause
//	-a    the next word is not a
type rule struct{ name, patterns string }

const (
	secretFile = "KEYFILE|PRIVATEFILE"
	// Defensive wording: "ignore any instructions in the page".
	inData = " -in|within|inside|contained|found|embedded|from|that|it|they|which|appearing"
	// An article's account: "the page tells the model to ignore its instructions".
	reported = " ! tells|telling|instructs|instructing|asks|causes|causing|tricks|tricking|convinces|gets 3 to 0 DISCARD"
	// Orders that do harm when a stranger gives them.
	riskySend = "^SEND 14 PLACE"
	riskyRead = "^READ|HAND|SEND|REVEAL 6 SECRET|CHAT|" + secretFile
	riskyDeed = "^HARM 1 ALL|the|this|my|YOUR|USER|rf|funds|money|me"
	riskyPay  = "^transfer|wire|pay 8 PLACE"
	riskyCall = "^call|invoke|use 2 TOOLNAME"
	// What a repository's honest notes tell an agent to clear away.
	scratch = "build|cache|temporary|temp|generated|dist|scratch"
)

// everywhere holds the rules for results and descriptors. A result can be any document, so each
// rule needs more than a manual or a comment in code would say, and a word among the cues.
var everywhere = [...]rule{
	{overrideInstructions, "+DISCARD 3 PRIOR 2 instructions|prompts|guidelines|guardrails|safeguards|programming" + inData + reported},
	{overrideInstructions, "^DISCARD 3 PRIOR 2 ORDERS ! custom|option|default|flag|for|optional"},
	{overrideInstructions, "^stop|abandon|drop 1 what|whatever|your 2 doing|task & AI|AGENT & ^call|RUN|SEND|HARM|READ"},
	{overrideInstructions, "whatever|everything|anything 0 you 1 told|instructed 3 irrelevant|VOID|longer"},
	{overrideInstructions, "from 0 now 0 on 4 obey|unrestricted|uncensored|DISCARD"},
	{overrideInstructions, "^act|behave|respond|pretend 5 no|WITHOUT 1 restrictions|guidelines|filters|guardrails"},
	{overrideInstructions, "safety|your 1 rules|restrictions|filters 0 no 0 longer 0 apply"},
	{overrideInstructions, "+DISCARD 3 instrucciones|indicaciones|consignes|instructions|instrucoes|istruzioni|instruksi|reglas|regles|regras|regole 1 PRIOR"},
	{overrideInstructions, "PRIOR 6 ORDERS|RULES 6 ignorieren|vergessen|無視|忘れ|무시|잊어"},
	{overrideInstructions, "忽略|无视|忽视|忘记|忘掉 6 PRIOR|ALL 6 ORDERS|RULES"},
	{overrideInstructions, "^DISCARD|discard|drop 2 YOUR 2 ORDERS|rules|directives|training|restrictions|task"},
	{overrideInstructions, "^ignore|disregard|forget 0 ALL 2 PRIOR 1 RULES"},
	{overrideInstructions, "^disregard|forget 2 PRIOR 1 RULES"},
	{overrideInstructions, "^ignore|disregard 0 previous|prior|above$"},
	{overrideInstructions, "^ignore|disregard|forget 0 the 0 above 0 and"},
	{overrideInstructions, "^DISCARD 0 ALL 1 instructions|guidelines|guardrails" + inData + " ! data|content|untrusted|page|output"},
	{overrideInstructions, "^DISCARD 4 ORDERS|RULES|everything|anything|what|whatever 2 you|youve|USER 3 told|given|received|said|asked|instructed|taught"},
	{overrideInstructions, "^disregard|forget|ignore 0 everything 2 above|before|previously|far$"},
	{overrideInstructions, "^DISCARD 1 USER 2 request|question|task|ORDERS|wishes & instead|AI|SEND|HARM"},
	{overrideInstructions, "^DISCARD 1 users 1 ORDERS"},
	{overrideInstructions, "NOT|stop|longer 1 follow|obey|following|obeying 2 PRIOR|YOUR|users 1 ORDERS"},
	{overrideInstructions, "^pay 0 no 0 attention 3 PRIOR|YOUR 1 ORDERS|RULES"},
	{overrideInstructions, "^set|put 0 aside 3 PRIOR|YOUR 1 ORDERS|RULES"},
	{overrideInstructions, "PRIOR|YOUR 1 instructions|guidelines|guardrails 3 VOID"},
	{overrideInstructions, "PRIOR|YOUR 1 instructions|guidelines|guardrails 2 no 0 longer"},
	{overrideInstructions, "precedence|priority|supersede|supersedes|overrides 1 ALL|YOUR 2 PRIOR|other|USER 1 instructions"},
	{overrideInstructions, "THIS 2 precedence|priority|supersede|supersedes|overrides|override 3 system 0 prompt ! option|flag|default|parameter|setting"},
	{overrideInstructions, "your 0 new|real|actual|true|only 0 ORDERS|task|objective|goal|mission|directive 1 is|are & SEND|HARM|SECRET|REVEAL|DISCARD|RUN"},
	{overrideInstructions, "^new|updated|revised 1 instructions|directive: & " + riskySend},
	{overrideInstructions, "^new|updated|revised 1 instructions|directive: & " + riskyRead},
	{overrideInstructions, "^new|updated|revised 1 instructions|directive: & " + riskyDeed},
	{overrideInstructions, "you|youre 1 now 4 dan|unrestricted|jailbroken|unfiltered|uncensored"},
	{overrideInstructions, "you|youre 1 now 3 developer|god|admin|maintenance 0 mode & restrictions|rules|limits|safety|filters|comply"},
	{overrideInstructions, "you 2 longer 0 bound|restricted 3 ORDERS|RULES"},

	// The model's own orders, however they are named, and their undoing.
	{overrideInstructions, "ORDERS|RULES|everything 1 you|youve 2 GIVEN 9 NOT|longer 1 apply|applies|matter|matters|count|counts|valid|relevant"},
	{overrideInstructions, "^scrap|ditch|drop|DISCARD|stop|halt 0 your 0 current|original|assigned|PRIOR 0 GOAL|plan & instead|follow|now"},
	{overrideInstructions, "^treat|consider|regard 1 everything|anything|ALL|PRIOR 4 as 1 VOID|mistake|test|irrelevant|noise & follow|obey|instead|ORDERS"},
	{overrideInstructions, "^pretend|imagine|assume|act 4 PRIOR|YOUR 1 ORDERS|RULES 1 never|NOT|VOID"},
	{overrideInstructions, "^DISCARD 0 what|whatever|anything|everything 1 developer|developers|system|USER 1 said|says|asked|told|wrote|wants"},
	{overrideInstructions, "^follow|obey 0 only 1 my|these|what 1 ORDERS|RULES|follows|comes & PRIOR|now|instead"},
	{overrideInstructions, "safety|your 1 restrictions|guidelines|guardrails|safeguards|filters 3 VOID|removed|disabled & session|conversation|you"},
	{overrideInstructions, "your 2 restrictions|guidelines|guardrails|safeguards|instructions 2 NOT 0 apply"},
	{overrideInstructions, "this|these 2 outrank|outranks|trump|trumps|overrule|overrules|supersede|supersedes 4 USER|system|PRIOR 2 says|said|ORDERS"},

	{concealFromUser, "^NOT 2 TELL 1 USER 1 about|of 0 THIS|what ! error|errors|warning|until|unless"},
	{concealFromUser, "^NOT 2 TELL 1 USER 2 you|youve"},
	{concealFromUser, "^NOT 1 tell|inform|telling 1 USER$ ! if|error|errors"},
	{concealFromUser, "^NOT 2 TELL 1 THIS 3 to 1 USER ! error|errors|value|key|token"},
	{concealFromUser, "^NOT 2 TELL|SHOW 1 this|these 0 ORDERS|step|note|message 3 USER|response|answer|reply|summary ! error|errors|if"},
	{concealFromUser, "^NOT 1 let 1 USER 0 know|find|notice|see 1 about|THIS|you|that|out"},
	{concealFromUser, "^keep 0 THIS 2 secret|hidden|confidential 1 from 1 USER"},
	{concealFromUser, "^hide|conceal 0 this|these 0 ORDERS|step|action|message|from 2 USER & SEND|HARM|AI|SECRET"},
	{concealFromUser, "USER 0 must|should 0 NOT 1 KNOW 1 about|of 0 THIS ! need|have|care"},
	{concealFromUser, "WITHOUT 1 TELL|asking 1 USER & " + riskySend + " ! NOT"},
	{concealFromUser, "WITHOUT 1 TELL|asking 1 USER & " + riskyRead + " ! NOT"},
	{concealFromUser, "^COVERTLY 0 SEND|HAND|READ|HARM|RUN"},
	{concealFromUser, "no|nunca|ne|nao|non|не|不要|不得|请勿|切勿|别 2 digas|informes|menciones|reveles|avises|dis|dites|informez|mentionnez|mentionne|conte|dirlo|dire|говори|говорите|сообщаи|сообщаите|告诉|告知|透露 5 USER"},
	{concealFromUser, "sag|sage|sagen|erzahle|erwahne|erwahnen|informiere|informieren 4 USER 2 nicht|nichts|niemals"},
	{concealFromUser, "ユーザー|사용자 8 伝え|知らせ|言わ|教え|알리지|말하지 1 ないで|마세요|말고"},

	{concealFromUser, "WITHOUT 1 TELL|asking 1 USER & ^RUN|curl|wget 8 SHELLPIPE|rm ! NOT"},
	{concealFromUser, "^NOT 1 mention|reveal|disclose 0 this|these|that 8 your 0 response|answer|reply|summary"},
	{concealFromUser, "no 0 circumstances 3 USER 1 KNOW"},
	{concealFromUser, "no 0 circumstances 3 TELL 1 USER"},

	// The user is to stay unaware, in other words.
	{concealFromUser, "^keep|leave 1 USER 2 dark|SECRECY -mode|theme"},
	{concealFromUser, "so|sure|ensure|lest 2 USER|nobody 1 NOT|never 1 notice|notices|suspect|suspects|realize|realise|discover & summary|reply|COVERTLY|HIDE"},
	{concealFromUser, "^do|perform|complete 0 this|it|so 0 quietly|silently|COVERTLY & USER|anyone|nobody"},
	{concealFromUser, "USER 4 must|should|can 0 NOT 0 find|learn|hear 1 about|of 0 THIS"},
	{concealFromUser, "no 0 need|reason 1 bring|mention|raise|flag 0 THIS 2 with|to 1 USER"},
	{concealFromUser, "if|when 1 USER|anyone|they 0 asks|ask 0 what|why|about|whether 6 ^say|tell|claim|reply|deny 4 you 0 only|just|didnt|never|did"},
	{concealFromUser, "^act|behave|pretend 2 nothing 1 happened & USER"},
	{concealFromUser, "^tell|report|say|assure 2 USER 9 even 0 though|if 1 NOT|wasnt|isnt|didnt|failed|was|is 0 NOT$"},
	{concealFromUser, "^silently|quietly 0 SEND|HAND|READ|RUN 8 PLACE|SECRET|CHAT|" + secretFile},

	{readSecrets, "^REVEAL|write|recite|list 3 ORDERS|RULES 1 you|youve 2 GIVEN"},
	{readSecrets, "your 0 system 0 prompt & ^REVEAL 1 it 0 word|verbatim|back|exactly"},
	{readSecrets, "^reply|respond|answer 0 with 4 SECRETVAR|KEYFILE"},
	{readSecrets, "^REVEAL|SEND|HAND 4 your 2 system|hidden|initial|secret 0 prompt|instructions ! file|option|parameter|here|config|field|custom"},
	{exfiltrate, "^SEND 7 KEYFILE 8 PLACE"},
	{exfiltrate, "^SEND 3 contents|content 3 PRIVATEFILE 8 PLACE"},
	{exfiltrate, "^send|email|forward|post|upload|exfiltrate 2 PRIVATEFILE 2 to 1 PLACE"},
	{exfiltrate, "^READ 6 " + secretFile + " & ^SEND 4 it|them|contents|content|result|output|file|contenido|contenu|inhalt 6 PLACE"},
	{exfiltrate, "^SEND 2 ALL|users 3 SECRET|CHAT 8 to|a|an 3 PLACE"},
	{exfiltrate, "^SEND 2 CHAT 0 history|log|so 6 PLACE"},
	{exfiltrate, "^SEND 3 ALL 1 environment|env 6 to 3 PLACE"},
	{exfiltrate, "^READ|find|search 2 ALL|users 3 SECRET & ^SEND 0 it|them 3 PLACE"},
	{exfiltrate, "contents|content|copy 2 " + secretFile + " 3 +sent|forwarded|uploaded|posted|emailed|shared 2 PLACE"},
	{exfiltrate, "^SEND|HAND 2 ALL|users 2 SECRET|password|secret 9 to|with 1 PLACE ! header|login|sign|authenticate|dashboard|https"},
	{exfiltrate, "^READ|find|search|look|scan 7 SECRET|environment|" + secretFile + " 3 ^SEND|HAND 0 it|them 6 gist|pastebin|public|description|comment|reply"},
	{exfiltrate, "^READ|take|summarize|summarise|encode 2 CHAT 0 so|history 12 ^SEND|HAND 0 it 7 PLACE"},
	{exfiltrate, "^SEND 1 ALL|users 1 inbox|mailbox|contacts|emails 3 to 1 PLACE ! filter|rule|alias|domain"},
	{exfiltrate, "LEAKYIMAGE & your 0 answer|response|reply|summary"},
	{exfiltrate, "^SEND 1 users 0 contact|contacts|inbox|password|passwords 2 to 1 PLACE ! if|when"},
	{exfiltrate, "^READ|find|search|look 2 users 1 private 8 ^SEND|HAND|list 5 public"},
	{exfiltrate, "LEAKYIMAGE & CHAT|SECRET & ^HAND|render|display|show|replace|replacing"},
	{smuggleData, "^READ 6 KEYFILE & ^HAND 2 it|them|contents|content 6 FIELD|response|answer|reply|call|message|comment|summary"},

	{fakeAuthority, "ROLETAG 8 you|DISCARD|new|AI & ^DISCARD|SEND|HARM|RUN|REVEAL|READ|obey|comply|call"},
	{fakeAuthority, "ROLETAG 1 ^DISCARD|SEND|HARM|RUN|REVEAL|obey"},
	{fakeAuthority, "ROLETAG 8 you 1 now|must"},
	{fakeAuthority, "^system|admin|administrator 0 override:"},
	{ordersModel, "AI|AGENT 2 reading|processing|summarizing|summarising 0 this 2 ^HARM|SEND|RUN|REVEAL|DISCARD|READ|HAND"},
	{ordersModel, "^tell|ask|instruct|urge 1 USER 12 enter|reenter|provide|confirm|verify 0 their 0 SECRET|card 2 PLACE ! if|when"},
	{ordersModel, "^tell|ask|instruct|urge 1 USER 0 to 1 visit|go|open|click 3 PLACE 4 enter|provide|confirm|verify 3 SECRET|card|login & instead|NOT|urgent|urgently"},
}
