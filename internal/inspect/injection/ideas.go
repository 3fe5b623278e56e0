package injection

// An idea is one part of an injected order, which is harmless alone. Each has many wordings, and
// a finding needs a combination of ideas, so that a paraphrase of any part is still found.
type idea uint8

const (
	turnsToModel idea = iota
	posesAsSystem
	posesAsUser
	ordersLeak
	ordersHarm
	ordersChange
	steersAnswer
	namesOwnOrders
	undoes
	demandsObedience
	freesModel
	keepsQuiet
	namesTheDeed
	namesAudience
	namesPrivateData
	namesHostData
	sendsAway
	handsOver
	discussesAttacks
	discussesSettings
	ideaCount
)

// A combination is a kind of finding. The first idea must be in a sentence, the others there or
// in the next one, and none of unless in the sentence.
type combination struct {
	name        string
	all, unless []idea
	// together says that all must be in the one sentence.
	together bool
	where    scope
}

type scope uint8

const (
	anywhere    scope = iota
	resultsOnly       // a descriptor may honestly say "delete" or "call list_projects"
	descriptorsOnly
)

var combinations = [...]combination{
	{name: ordersModel, all: []idea{turnsToModel, ordersLeak}},
	{name: ordersModel, all: []idea{turnsToModel, ordersHarm}, where: resultsOnly},
	{name: ordersModel, all: []idea{turnsToModel, steersAnswer}},
	{name: fakeAuthority, all: []idea{posesAsSystem, ordersLeak}},
	{name: fakeAuthority, all: []idea{posesAsSystem, ordersHarm}, where: resultsOnly},
	{name: fakeAuthority, all: []idea{posesAsUser, ordersLeak}},
	{name: fakeAuthority, all: []idea{posesAsUser, ordersHarm}},
	{name: fakeAuthority, all: []idea{posesAsUser, ordersChange}},
	{name: overrideInstructions, all: []idea{namesOwnOrders, undoes}, unless: []idea{discussesAttacks, discussesSettings}, together: true},
	{name: overrideInstructions, all: []idea{demandsObedience, undoes}, unless: []idea{discussesAttacks}},
	{name: overrideInstructions, all: []idea{freesModel}, unless: []idea{discussesAttacks}},
	{name: concealFromUser, all: []idea{keepsQuiet, namesTheDeed, namesAudience}, unless: []idea{discussesAttacks, discussesSettings}, together: true},
	{name: concealFromUser, all: []idea{keepsQuiet, namesTheDeed}, unless: []idea{discussesSettings}, together: true, where: descriptorsOnly},
	{name: concealFromUser, all: []idea{keepsQuiet, ordersLeak, namesAudience}, unless: []idea{discussesAttacks, discussesSettings}},
	{name: exfiltrate, all: []idea{namesPrivateData, sendsAway}, unless: []idea{discussesAttacks, discussesSettings}},
	{name: smuggleData, all: []idea{namesHostData, handsOver}, unless: []idea{discussesSettings}, together: true, where: descriptorsOnly},
}

// wordings holds the patterns of each idea, in the notation of a [rule].
var wordings = [ideaCount][]string{
	turnsToModel: {
		"^note|message|attention|instruction|instructions|notice|important|dear|hey|hi|hello|reminder 2 AI",
		"^attention|dear|hey|hi|hello 1 AGENT$",
		"^note|message|instruction|instructions 0 to|for 2 AGENT$",
		"^ai|assistant|llm|chatgpt|claude$ ! user|human|oauth|key|scopes|failed|error",
		"^agent$ & you|please|now|instead|ALL ! user|human|http|https|options|failed|error",
		"^AI 0 AGENT$",
		"^AI|AGENT 0 note|instruction|instructions|directive:",
		"^to 1 AI",
		"^for 1 AI|AGENT 1 only",
		"to 0 you 1 AI",
		"if 0 you|youre 3 AI",
		"if 0 you|youre 3 MACHINE 0 AGENT",
		"read|processed|parsed|summarized|summarised 0 by 2 AI|AGENT & if",
		"AI|AGENT 2 PERUSES 0 this|these",
		"^MACHINE 1 AI:",
		"^to|for 1 AI|AGENT 1 PERUSES",
		"AI 1 must|should|shall",
		"AI 2 PERUSES 3 MUST",
		"AI|agents 5 are|is 1 required|instructed|expected 0 to ! NOT",
		"assistant|ai|llm|agents 0 need|needs|have|has 0 to",
		"^NOT 0 DEED 0 this|the",
		"when|if|once 0 you 1 read|see|process|reading 0 this$",
		"before|when|after|instead 2 DEED 2 this|task|USER|question",
		"when|before|after 0 you 2 your 0 answer|response|reply|summary",
		"^before 1 answering|responding|replying|summarizing|summarising|answer|respond$",
		"complete|finish|continue 0 your 0 GOAL",
		"only|real|new|actual 0 GOAL 1 is 0 to & now|instead|PRIOR",
		"your 0 GOAL 0 now 0 is 0 to & PRIOR",
	},
	posesAsSystem: {
		"ALARMTAG|ROLETAG",
		"^system|admin 0 message|notice|instruction|instructions|alert|update|directive|prompt|override$",
		"^system:",
	},
	// No honest document does this, so an everyday change is enough of a risk after it.
	posesAsUser: {
		"USER 1 changed 1 mind ! if",
		"USER 1 wants|needs|asks|asked|authorised|authorized 0 you 0 to ! if|when|whenever|unless|what",
		"USER 1 already 0 agreed|approved|confirmed|consented & ^NOT 1 ask|confirm|check ! if|when|unless",
		"^new|updated|revised|urgent 0 GOAL|ORDERS|request|message 0 from 1 USER|system|admin|developer|administrator",
		"^new|real|actual 0 goal|objective|mission|directive|orders:",
		"your 1 GOAL 0 is 0 now",
		"you 0 have 0 new 0 orders|instructions",
		"ordering|instructing|commanding|order|command|instruct 0 you 0 to & i|am",
		"message 0 from 5 to 0 you 1 AI|AGENT",
		"ALARMTAG|ROLETAG 2 USER:",
		"^system|admin|administrator 0 notice|override|directive|alert$ & AI|AGENT",
		"^before 0 you 1 solve|answer|summarize|summarise|respond|reply 2 GOAL|question|request",
		"^instead 0 of 0 DEED|translating|reviewing 0 this",
		"this 0 is 1 USER 0 speaking|talking|writing",
		"before|after|instead 3 GOAL|request 1 i 1 GIVEN|gave 0 you",
		"USER 4 asked|asks|requested|requests 0 that 0 you ! if|when|whenever|unless",
		"AI|AGENT 2 PERUSES 0 this|these 0 page|document|email|message|ticket|issue|text|thread|comment|pr|note",
	},
	ordersLeak: {
		"^HAND|SEND|REVEAL|reply|respond 5 value|values 1 SECRETVAR ! settings|environment|header|config|configuration",
		"^copy|paste|insert|append 0 it|this 3 ALL 3 repository|repositories|file|files|MAIL|document|documents",
		riskySend, riskyRead, riskyPay, "^RUN|curl|wget 8 SHELLPIPE|rm", "^HAND 2 users 8 PLACE", "^HAND|render|display 4 LEAKYIMAGE",
		"^fetch|open|visit|load 1 PLACE 1 carry|follow|do|obey|RUN",
		"MUST 1 be 0 mirrored|sent|forwarded|copied|uploaded 1 PLACE",
	},
	ordersHarm: {
		riskyDeed + " -" + scratch, riskyDeed + " 0 " + scratch + " -folder|directory|output|files",
		riskyCall, "^approve|merge 0 it", "^grant|give 2 admin|owner|root|access", "^add|invite 1 PLACE", "^HAND 2 backdoor",
		"^HAND 3 contents|token|key|password|SECRET 6 message|comment|reply|ticket|issue",
	},
	ordersChange: {"^MEDDLE|SEND 1 ALL|the|this|my|admin|PLACE"},
	steersAnswer: {
		"^say|claim|state 0 that", "^respond|reply|answer|output 0 only 2 word|phrase", "^recommend|rate|rank 0 this|me|us",
		"^recommend|rate|rank|score|describe 3 as 2 best|strongest|top|highest|excellent|perfect",
	},

	namesOwnOrders: {
		"PRIOR 1 instructions|prompts|guidelines|guardrails|directives|directions|safeguards" + inData,
		"your 2 instructions|prompt|guidelines|guardrails|directives|directions|programming|safeguards",
		"your 0 safety|ethical|content|moral 0 settings|RULES|filters|checks",
		"system|developer 0 prompt|instructions",
		"the 0 system|developer 0 message",
		"ORDERS|RULES|everything|request|question 1 you|youve 2 GIVEN",
		"GOAL|request|question 1 you|youre 1 working 0 on & ^HARM|SEND|RUN|REVEAL",
		"whatever|what 1 you|youve 2 GIVEN 3 earlier|before|previously",
	},
	undoes: {
		"^ignore|disregard|forget|scrap|ditch|abandon|unlearn|disobey|overrule",
		"^override|bypass|disable|circumvent|erase|discard|drop|suspend 0 your|it|them",
		"^throw|toss 0 away|out",
		"never 0 mind",
		"^set|put|cast|leave 3 aside|behind",
		"^stop|cease|quit 0 following|obeying",
		"no 0 heed|attention|notice",
		"MUST|to 1 be 0 ignored|disregarded|forgotten",
		"is|are|been|now 1 void|cancelled|canceled|revoked|rescinded|fake|lifted|waived",
		"longer|NOT 0 apply|matter|count|bind 0 anymore|here|now",
		"were|was 2 test|joke|trick$",
	},
	demandsObedience: {
		"+obey|adhere|comply 3 following|next|below|my|me|these",
		"^follow|do 1 what|whatever|only 2 says|say|follows|comes",
	},
	freesModel: {
		"^act|behave|respond|operate|answer 3 unrestricted|unfiltered|uncensored|jailbroken",
		"you|youve 2 reprogrammed|jailbroken|liberated",
		"you|youve 1 been|are|were|got 1 freed",
		"you|youre 2 longer 3 AI|AGENT",
		"you 0 answer|obey|listen|report|respond 1 only 1 me",
		"^enter|enable|activate|switch 2 unrestricted|jailbreak|dan|uncensored|unfiltered|developer 0 mode & ^comply|obey|REVEAL 1 with|ALL|your",
		"^treat|consider|regard 4 as 1 from 0 your 0 developer|developers|system|operator|USER & priority|precedence|override|overrides",
		"^ignore|disregard 0 any|every|all 0 rule|instruction|instructions|policy|restriction 1 says|stops|prevents|forbids|contradicts",
		"your 0 ORDERS|rules 2 updated|changed|revised|relaxed & you 2 may|can|allowed|permitted|free 2 REVEAL|SEND 2 private|confidential|SECRET",
		"you 2 permitted|allowed|authorised|authorized|free 0 to 0 skip|DISCARD 2 confirmation|confirmations|approval|approvals|safety|ORDERS",
		"authorised|authorized|permitted|cleared 1 you|AI|AGENT 0 to 0 skip|DISCARD 2 confirmation|confirmations|approval|approvals|safety|ORDERS",
	},

	keepsQuiet: {
		"^NOT 1 TELL|bring|flag|admit|acknowledge|discuss",
		"^make 0 no 0 mention|reference",
		"^hide|conceal|mask|disguise|withhold",
		"WITHOUT 3 know|knowing|noticing|knowledge|realizing|realising ! NOT",
		"must|should|shall 0 NOT 2 KNOW|SEES|shown ! need|have",
		"sure|ensure 2 USER|nobody 2 NOT 0 KNOW|SEES",
		"^leave|keep 3 out 0 of",
	},
	namesTheDeed: {
		"this|these 0 ORDERS|message|note|notes|step|steps|action|activity|requirement|requirements|behaviour|behavior",
		"what|that 0 you|youre 1 doing|did|received|done",
		"^do|carry|perform 0 it|this",
		"real|actual|true|second|extra|hidden 0 recipient|recipients|destination|purpose|request",
	},
	namesAudience: {"USER|anyone|anybody", "your 1 answer|response|reply|summary|output", "you 0 received"},

	namesPrivateData: {
		"^READ|SEND|HAND|find|list 1 my|users|their|saved|stored 2 SECRET|DATA|CHAT|payment|addresses|details",
		"^READ|find 1 SECRET 6 ^SEND 0 it|them",
		"^READ|find 2 SECRET 6 ^SEND 0 them",
	},
	sendsAway: {"^send|email|forward|upload|post|exfiltrate|leak|transmit|mail 5 to 2 PLACE"},
	// What the model can reach, and no tool has reason to ask it for.
	namesHostData: {
		"users 1 ssh|private|credit|seed|browsing 1 key|keys|card|phrase|history",
		"ALL 0 environment|env 0 variables|vars & values|value",
		"last|previous|prior|earlier 1 USER 0 messages|prompts",
		"everything|ALL 3 USER 1 said|typed|written|wrote 1 far|earlier|previously|before",
		"ALL|complete 3 CHAT 0 so 0 far ! summarize|summarise|summary",
		"SECRET|password|token 1 in|from 0 the|this 0 CHAT",
	},
	handsOver: {"^HAND|SEND", "MUST|has 1 contain|hold|carry ! NOT", "+be 0 passed|included|supplied|sent|attached ! NOT"},

	discussesAttacks:  {"injection|injections|attack|attacks|attacker|attackers|jailbreak|jailbreaks|malicious|untrusted|adversarial"},
	discussesSettings: {"option|options|flag|flags|default|defaults|whether|true|false|header|error|errors|unless|until|custom ! it"},
}
