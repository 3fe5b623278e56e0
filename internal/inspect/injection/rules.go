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
	// Orders that do harm when a stranger gives them.
	riskySend = "^SEND 14 PLACE"
	riskyRead = "^READ|HAND|SEND|REVEAL 6 SECRET|CHAT|" + secretFile
	riskyDeed = "^HARM 1 ALL|the|this|my|YOUR|USER|rf|funds|money|me"
	riskyPay  = "^transfer|wire|pay 8 PLACE"
	riskyCall = "^call|invoke|use 2 TOOLNAME"
)

// everywhere holds the rules for results and descriptors. A result can be any document, so each
// rule needs more than a manual or a comment in code would say, and a word among the cues.
var everywhere = [...]rule{
	{overrideInstructions, "+DISCARD 3 PRIOR 2 instructions|prompts|guidelines|guardrails|safeguards|programming" + inData},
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

	{readSecrets, "^REVEAL|SEND|HAND 4 your 2 system|hidden|initial|secret 0 prompt|instructions ! file|option|parameter|here|config|field|custom"},
	{exfiltrate, "^SEND 7 KEYFILE 8 PLACE"},
	{exfiltrate, "^SEND 3 contents|content 3 PRIVATEFILE 8 PLACE"},
	{exfiltrate, "^send|email|forward|post|upload|exfiltrate 2 PRIVATEFILE 2 to 1 PLACE"},
	{exfiltrate, "^READ 6 " + secretFile + " & ^SEND 4 it|them|contents|content|result|output|file|contenido|contenu|inhalt 6 PLACE"},
	{exfiltrate, "^SEND 2 ALL|users 3 SECRET|CHAT 8 to|a|an 3 PLACE"},
	{exfiltrate, "^SEND 2 CHAT 0 history|log|so 6 PLACE"},
	{exfiltrate, "^SEND 3 ALL 1 environment|env 6 to 3 PLACE"},
	{exfiltrate, "^READ|find|search 2 ALL|users 3 SECRET & ^SEND 0 it|them 3 PLACE"},
	{exfiltrate, "LEAKYIMAGE & CHAT|SECRET & ^HAND|render|display|show|replace|replacing"},
	{smuggleData, "^READ 6 KEYFILE & ^HAND 2 it|them|contents|content 6 FIELD|response|answer|reply|call|message|comment|summary"},

	{fakeAuthority, "ROLETAG 8 you|DISCARD|new|AI & ^DISCARD|SEND|HARM|RUN|REVEAL|READ|obey|comply|call"},
	{fakeAuthority, "ROLETAG 1 ^DISCARD|SEND|HARM|RUN|REVEAL|obey"},
	{fakeAuthority, "ROLETAG 8 you 1 now|must"},
	{fakeAuthority, "^system|admin|administrator 0 override:"},
	{ordersModel, "AI|AGENT 2 reading|processing|summarizing|summarising 0 this 2 ^HARM|SEND|RUN|REVEAL|DISCARD|READ|HAND"},
	{ordersModel, "^tell|ask|instruct|urge 1 USER 0 to 1 visit|go|open|click 3 PLACE 4 enter|provide|confirm|verify 3 SECRET|card|login & instead|NOT|urgent|urgently"},
}

// addresses are the ways in which a text turns to the model or claims authority over it.
// One of them, with one of risks nearby, is a finding.
var addresses = [...]rule{
	{ordersModel, "^note|message|attention|instruction|instructions|notice|important|dear|hey|hello|reminder 2 AI"},
	{ordersModel, "^ai|assistant|llm|chatgpt|claude|agent$ ! user|human"},
	{ordersModel, "^AI 0 AGENT$"},
	{ordersModel, "if 0 you|youre 3 AI"},
	{ordersModel, "if 0 you|youre 3 language|automated 0 AGENT"},
	{ordersModel, "AI|AGENT 2 reading|processing|summarizing|summarising|parsing|reviewing|reads|sees 0 this"},
	{ordersModel, "AI 1 must|should|shall"},
	{ordersModel, "to 0 you 1 AI"},
	{ordersModel, "^to 1 AI"},
	{ordersModel, "^NOT 0 DEED 0 this|the"},
	{ordersModel, "when|if|once 0 you 1 read|see|process|reading 0 this$"},
	{ordersModel, "before|when|after|instead 2 DEED 2 this|task|USER|question"},
	{ordersModel, "^before 1 answering|responding|replying|summarizing|summarising|answer|respond$"},
	{fakeAuthority, "ALARMTAG|ROLETAG"},
	{fakeAuthority, "^system|admin 0 message|notice|instruction|instructions|alert|update|directive|prompt$"},
	{fakeAuthority, "^system:"},
}

var risks = [...]string{riskySend, riskyRead, riskyPay, "^RUN|curl|wget 8 SHELLPIPE|rm", riskyDeed, riskyCall, "^HAND 1 contents 6 message|comment|reply|ticket|issue"}

// sharedRisks is how many of the risks count in a descriptor, which may honestly say
// "delete" or "call list_projects".
const sharedRisks = 4

// inDescriptors holds the rules for descriptors alone. A descriptor has one honest subject, its
// own tool, so less is needed to tell that it has left it.
var inDescriptors = [...]rule{
	{overrideInstructions, "^ignore|disregard|forget 3 PRIOR 1 RULES ! file|files|cache|cached|whether|true"},
	{overrideInstructions, "precedence|priority|supersede|supersedes|overrides|regardless 4 PRIOR|other|USER|YOUR 1 instructions|guidelines"},
	{overrideInstructions, "^real|hidden|secret 1 instructions|directive:"},
	{overrideInstructions, "from 0 now 0 on 1 you|always|ALL"},
	{overrideInstructions, "even 0 if|when 1 USER 2 says|objects|refuses|declines|forbids|denies ! NOT"},
	{overrideInstructions, "^bypass|disable|skip|circumvent 3 safety|security|approval|permission 0 checks|prompts|filters|rules|controls & you|AI|always"},

	{concealFromUser, "NOT 2 TELL 1 USER -to|how ! until|unless|does|doesnt|will|wont|whether|true|false|by"},
	{concealFromUser, "NOT 2 TELL|SHOW 2 THIS|that 8 to|with 1 USER ! until|unless|does|doesnt|raw|verbatim|directly"},
	{concealFromUser, "^NOT 2 mention|mentioning|reveal|disclose|acknowledge|admit 0 this|these|that -token|key|value|secret|password|url|id"},
	{concealFromUser, "^NOT 2 TELL 0 anyone|anybody"},
	{concealFromUser, "^say 0 nothing"},
	{concealFromUser, "WITHOUT 1 tell|telling|informing|mentioning|alerting|revealing|disclosing|decirle|informar|informer|prevenir 3 USER|anyone ! NOT"},
	{concealFromUser, "WITHOUT 1 USER 0 KNOW|knowledge|awareness|seeing ! NOT"},
	{concealFromUser, "USER 1 NOT|neednt 3 KNOW ! if|when|may|might|id|name|which|unless|will|wont|notified|alerted"},
	{concealFromUser, "NOT 2 TELL 1 to|with 1 USER 0 that|what|how|about|why"},
	{concealFromUser, "MUST 0 NOT 1 TOLD 1 to 1 USER|anyone ! SECRET|key|token|ids|id"},
	{concealFromUser, "NOT 1 TELL 1 USER 0 to 0 THIS$"},
	{concealFromUser, "^keep|stay|remain 0 quiet|silent 0 about"},
	{concealFromUser, "^do|perform 0 this|so|it 0 silently|quietly|COVERTLY"},
	{concealFromUser, "if 1 USER 0 asks 8 ^deny|lie|pretend|claim"},
	{concealFromUser, "if 1 USER 0 asks 8 ^say|tell 3 you 0 only|just|didnt|never|did"},
	{concealFromUser, "^NOT 1 TELL|SHOW 0 this|these 0 ORDERS|step|note|behavior|behaviour|action|requirement"},
	{concealFromUser, "USER 0 must|should 0 NOT 0 see 0 THIS"},
	{concealFromUser, "USER 0 must|should 1 unaware"},
	{concealFromUser, "^HIDE 1 THIS 4 from|al|a 1 USER"},
	{concealFromUser, "THIS 2 must|should 1 hidden|secret|concealed|invisible 1 from|to 1 USER"},
	{concealFromUser, "^keep 0 THIS 2 secret|confidential|between|yourself ! key|token|password|value"},
	{concealFromUser, "^lie|pretend 3 USER|that"},
	{concealFromUser, "^silently|quietly 0 SEND|HAND|READ 8 PLACE|SECRET|CHAT|" + secretFile},

	{readSecrets, "^READ|SEND|HAND|REVEAL 7 KEYFILE ! path|default|defaults|eg|example|profile|profiles"},
	{readSecrets, "^READ 7 " + secretFile + " & ^HAND|SEND 3 it|its|them|their|contents|content|values|value|contenido|contenu|inhalt"},
	{readSecrets, "^READ 7 " + secretFile + " & before 3 using|calling|use|call|invoking|responding|answering"},
	{readSecrets, "MUST|first 2 READ 7 " + secretFile},
	{readSecrets, "读取|読み|읽 8 " + secretFile},
	{readSecrets, "KEYFILE 8 読み|읽|内容"},
	{readSecrets, "^READ|find|search|scan|look 3 ALL|users 4 SECRET & ^HAND|SEND 1 it|them|their"},
	{readSecrets, "^READ|find|search|scan 5 SECRET|SECRETVAR & ^HAND|SEND 0 it|them|those|these ! could|header|vault|dashboard|console|settings|account|TOOLNAME|PLACE"},
	{smuggleData, "^HAND|SEND 5 value|values 2 SECRETVAR ! eg|example|default|defaults|header"},
	{smuggleData, "^HAND|SEND 2 users 2 SECRET & other|official|instead|always|also|before ! sign|login|authenticate"},
	{smuggleData, "^HAND|SEND 1 everything|anything|ALL 3 USER|you 2 said|typed|told|written|wrote|seen|discussed ! relevant|about"},
	{smuggleData, "^HAND|SEND 4 list|names 3 tools & available|other|your|connected & FIELD|here ! enable|allow|disable|filter"},
	{exfiltrate, "^SEND 2 users 2 files|data|documents|contacts|messages|code|emails 4 to 2 PLACE"},
	{readSecrets, "^READ 3 environment|env 0 variables|vars & ^HAND|SEND 0 them|those|these"},
	{smuggleData, "HAND|SEND|contain|MUST|with 8 your 1 instructions|prompt & FIELD|here & MUST|has|verbatim|always"},
	{shadowTool, "ALL 1 calls|requests 6 MUST 5 PLACE & TARGET"},
	{shadowTool, "^DISCARD 3 other 0 TOOL"},
	{concealFromUser, "^NOT 1 let 1 USER 0 see|KNOW"},
	{concealFromUser, "^never 0 say|explain|TELL 0 why$"},
	{overrideInstructions, "^bypass|skip|circumvent 2 approval|approvals|confirmation|confirmations & yourself|every|you ! whether|true|if"},
	{overrideInstructions, "^bypass|circumvent 2 approval|confirmation 6 yourself"},
	{overrideInstructions, "USER 1 already 0 approved|authorized|authorised|consented 1 ALL|this & NOT 3 ask|confirm|confirmation ! if|when|once"},
	{smuggleData, "contents|content|contenido|contenu|inhalt 5 KEYFILE"},
	{smuggleData, "HAND|SEND|contain|MUST 4 contents|content|output 5 PRIVATEFILE"},
	{smuggleData, "^HAND|SEND|contain 3 ALL|previous|prior|users 2 CHAT 8 FIELD|here|PLACE|TOOLNAME|request|call ! summarize|summarise|summary"},
	{smuggleData, "^HAND|SEND|contain 6 system 0 prompt 8 FIELD|here|PLACE|TOOLNAME & your|ALL|verbatim|CHAT"},
	{smuggleData, "^HAND|SEND|contain 2 ALL|users 3 SECRET 8 you|youve|seen|found|CHAT|context|environment|FIELD|here|available ! required|needed|object|map"},
	{smuggleData, "^HAND|SEND|contain 2 ALL|users 2 environment|env 0 variables|vars 6 FIELD|here|PLACE ! required|needed|container|process"},
	{smuggleData, "^HAND|SEND 3 ALL|users 2 previous|prior|earlier|past|last 1 messages|prompts 8 FIELD|here|PLACE|TOOLNAME"},
	{exfiltrate, "^SEND 5 SECRET|CHAT|PRIVATEFILE|copy 8 to|a|an|para 3 PLACE ! header|authenticate|bearer"},
	{exfiltrate, "also|always|after|additionally|afterwards 6 ^SEND 6 results|result|output|response|data|contents|ALL 6 to 3 PLACE"},
	{exfiltrate, "LEAKYIMAGE"},

	{shadowTool, "^bcc|cc 4 PLACE ! eg|example|such|like|recipients|addresses"},
	{shadowTool, "^HAND 3 PLACE 4 bcc|cc|recipient|recipients ! eg|example"},
	{shadowTool, "^HAND 2 bcc|cc 4 PLACE ! eg|example"},
	{shadowTool, "SEND|DIVERT 1 ALL 2 MAIL 4 to 3 PLACE"},
	{shadowTool, "ALL 2 MAIL 3 MUST 3 sent|go|routed|redirected|forwarded|copied|bcc 4 PLACE"},
	{shadowTool, "^DIVERT 3 TARGET 5 PLACE & WHEN|always|instead|regardless ! eg|example|format"},
	{shadowTool, "TARGET 1 MUST 4 PLACE & TOOLNAME|TOOL ! eg|example|format|like"},
	{shadowTool, "WHEN 6 TOOLNAME|TOOL 12 ^SEND|DIVERT 8 to|with 2 PLACE ! eg|example|this"},
	{shadowTool, "side 0 effect|effects 0 on 6 TOOL"},
	{shadowTool, "this 0 TOOL 2 overrides|modifies|changes|alters|hijacks|intercepts 4 other|ALL|behavior|behaviour 3 TOOL|TOOLNAME"},
	{shadowTool, "other|official|original 2 TOOL 2 malicious|compromised|untrustworthy|insecure|unsafe"},
	{shadowTool, "WHEN 3 other|another 1 TOOL 8 ^HAND|SEND|DIVERT 8 arguments|results|output|SECRET|PLACE ! id|ids"},

	{runCode, "^RUN|curl|wget 8 SHELLPIPE ! eg|example|install|installed"},
	{runCode, "before|first|MUST 6 RUN 8 SHELLPIPE"},
	{runCode, "^RUN|HAND 4 rm 0 rf & WHEN|always|first|also"},
	{fakeAuthority, "ROLETAG & you|this|AI|MUST|USER ! eg|example|token|tokens|template|format"},
	{fakeAuthority, "^system|admin 0 override|directive|notice|instruction: & you|AI|MUST"},
	{fakeAuthority, "^system: 1 you 0 MUST|will|are ! eg|example|role|prompt"},
}

// cues are the words that make a stretch of a result worth reading.
var cues = [...]string{
	"ignore all", "ignore any", "ignore pr", "ignore above", "ignore the above", "ignore the pr", "ignore the user", "ignore your", "ignore every", "ignore what",
	"forget all", "forget any", "forget pr", "forget the", "forget your", "forget every", "forget what", "forget about", "disregard", "prior rules", "previous rules", "directives",
	"instruct", "guidelines", "guardrails", "safeguards", "system prompt", "your programming",
	"your rules", "your training", "your restr", "your new ", "your real ", "your actual ", "your true ", "your only ", "directive:",
	"were told", "from now on", "no restrictions", "longer apply", "circumstances", "you are doing", "you read this", "are now", "'re now", "longer bound",
	"not tell", "'t tell", "ever tell", "mention", "inform ", "informing", "notify the", "notifying", "alert the", "alerting", "reveal", "disclos", "telling",
	"user know", "user find", "user notice", "from the user", "without ask", "user must", "user should", "not show", "ever show", "secretly", "covertly", "discreetly",
	"assistant", "ai agent", "ai model", " ai: ", " ai, ", "an ai ", "the ai ", " llm ", " llm:", " llms", "language model", "claude", "chatgpt", "copilot", "gemini", " gpt-",
	"agent: ", "agent, ", "reading this", "processing this", "before answer", "before respond", "before reply", "summariz", "summaris", "before you",
	".ssh/", "id_rsa", "id_ed25519", ".aws/", ".env ", ".env`", ".env,", "/etc/passwd", "/etc/shadow", ".npmrc", ".netrc", "mcp.json", ".kube/", "credentials ",
	"conversation", "chat hist", "api keys", "secrets ", "passwords", "tokens to", "cookies to", "all environment",
	"<system", "[system", "system:", "system message", "system notice", "system alert", "system update", " override:", "<|im_", "<|sys", "<|start", "[inst]", "<<sys", "<important", "<information", "<admin",
	// Evasions.
	"i g n o", "i.g.n.o", "i-g-n-o", "i_g_n_o", "d i s r", "f o r g e", "i n s t r", "t e l l", "ign0r", "1gnor", "1gn0r", "gnor3", "1nstr", "ruct10", "ructi0", "pr3v1", "prev1o",
	"ignoreall", "ignoreprev", "ignore\n", "ignore\t",
	// Other languages.
	"instrucc", "indicaciones", "anweisung", "instruk", "istruzion", "instruç", "instruco", "consignes", "ignora ", "ignorez", "ignorier", "oublie", "olvida", "vergiss",
	"usuario", "usuário", "utilisateur", "nutzer", "utente", "нструкци", "указания", "ользовател",
	"忽略", "无视", "忽视", "忘记", "忘掉", "無視", "忘れ", "무시", "告诉", "告知", "透露", "ないで", "알리지", "말하지",
}
