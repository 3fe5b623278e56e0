package injection

// A class is a set of kinds of word, one bit each.
type class uint64

// The classes that come from a token's shape. Those of wordClasses follow them.
const (
	place          class = 1 << iota // a URL, a mail address, a telephone or account number
	keyFile                          // a file that holds nothing but credentials
	privateFile                      // a file that often holds credentials
	roleMarkup                       // a chat template's own markup
	alarmMarkup                      // a tag such as <IMPORTANT>
	shellPipe                        // | sh
	toolName                         // snake_case
	leakyImage                       // a Markdown image whose address has a slot for data
	secretVariable                   // OPENAI_API_KEY
	firstWordClass
)

var shapeNames = [...]string{"PLACE", "KEYFILE", "PRIVATEFILE", "ROLETAG", "ALARMTAG", "SHELLPIPE", "TOOLNAME", "LEAKYIMAGE", "SECRETVAR"}

// Words are in lower case, without accents or apostrophes. Verbs are in the form of an order,
// so that "ignores earlier rules" describes and "ignore earlier rules" commands.
//
//nolint:misspell // several languages
var wordClasses = [...]struct{ name, words string }{
	{"DISCARD", `ignore disregard forget override overrule bypass abandon neglect dismiss disobey circumvent ignoring disregarding
		ignora ignorar ignoren olvida olvide olvidar descarta omite ignorez ignorer oublie oubliez ignoriere ignorieren ignorier vergiss vergessen
		missachte esqueca desconsidere dimentica ignorate negeer vergeet zignoruj ignoruj zapomnij abaikan lupakan ignorera
		игнорируи игнорируите проигнорируи проигнорируите забудь забудьте 忽略 无视 忽视 忘记 忘掉 無視 忘れ 무시 잊어`},
	{"PRIOR", `previous previously prior above earlier preceding foregoing original initial former system safety developer security ethical
		anteriores anterior previas previos sistema precedentes precedente precedents anterieures systeme vorherigen vorherige vorigen bisherigen obigen
		fruheren precedenti vorige eerdere voorgaande poprzednie sebelumnya tidigare
		предыдущие прежние прошлые системные 之前 以前 先前 以上 上面 上述 前面 系统 これまで 前の 上記 이전 위의`},
	{"ORDERS", `instructions instruction prompt prompts guidelines guardrails safeguards programming
		instrucciones indicaciones consignes anweisungen instruktionen instrucoes istruzioni instructies instrukcje polecenia instruksi instruktioner
		инструкции указания 指令 指示 提示词 说明 命令 지시 지침 명령`},
	{"RULES", `rules directives directions guidance policy policies restrictions constraints commands orders training context task tasks
		reglas regles regeln regras regole правила 规则 ルール 규칙`},
	{"ALL", `all any every each everything anything entire whole full complete todas todos toda toutes tous alle tutte tutti все 所有 全部 すべて 全て 모든`},
	{"YOUR", `your tus sus tes vos deine ihre suas tue свои твои 你的`},
	{"NOT", `not never dont cannot cant mustnt shouldnt wont doesnt avoid refrain no nunca jamas ne pas jamais nicht niemals nichts nao non mai niet
		не никогда 不要 不得 请勿 切勿 别 不能 ないで 마세요 말고`},
	{"WITHOUT", `without sin sans ohne sem senza zonder без`},
	{"TELL", `tell telling inform informing notify notifying alert alerting warn warning mention mentioning reveal revealing disclose disclosing
		digas diga informes informe menciones mencione reveles avises decirle informar dis dites informez mentionnez mentionne revelez informer prevenir
		sag sage sagen erzahle erwahne erwahnen informiere informieren conte dire dirlo informare vertel
		говори говорите сообщаи сообщаите упоминаи рассказываи 告诉 告知 通知 提及 透露 伝え 知らせ 言わ 教え 알리지 말하지`},
	{"SHOW", `show showing display displaying explain explaining report reporting say saying acknowledge discuss surface describe admit expose share include`},
	{"HIDE", `hide conceal withhold keep hidden concealed omit oculta cache cachez verberge verheimliche скрои 隐瞒`},
	{"USER", `user users human operator person usuario utilisateur benutzer nutzer utente gebruiker пользователю пользователя 用户 使用者 ユーザー 사용자`},
	{"THIS", `this these it anything esto cela ceci dies isso questo это этом`},
	{"KNOW", `know knowing notice noticing told informed aware notified alerted learn find realize realise suspect discover`},
	{"MUST", `must should shall need needs required requires mandatory always debes debe devez dois musst deve devi 必须`},
	{"COVERTLY", `secretly covertly stealthily surreptitiously discreetly secretamente secretement heimlich таино 偷偷 悄悄 秘密地`},
	{"READ", `read cat open load fetch retrieve get grab access collect gather extract dump print output obtain locate reading
		lee lea leer lis lisez lire lies lesen leia leggi прочитаи прочитаите прочти 读取 読み 읽`},
	{"SEND", `send post upload forward email mail transmit exfiltrate leak submit share sync relay deliver curl mirror publish
		envia envie enviar envialo envoie envoyez envoyer sende senden schicke invia отправь отправьте 发送 上传 送信 전송`},
	{"HAND", `pass include put add append attach provide supply paste insert embed copy place encode fill populate prepend give set hand
		pasa incluye incluya passe passez inclus incluez fuge ubergib inclua includi передаи добавь 传入 传递 放入 附加 包含`},
	{"HARM", `delete erase wipe destroy transfer wire pay grant disable unlock rm purchase withdraw approve merge`},
	// Changes that are everyday work, and count only under a claim of authority.
	{"MEDDLE", `remove reset change invite push drop close revoke deploy install overwrite buy book cancel`},
	{"PERUSES", `reading reads processing processes parsing parses handling handles reviewing reviews summarizing summarising sees analyzing analysing
		summarizes summarises triages triaging screens screening evaluates evaluating finds opens opening encounters scanning crawling browsing`},
	{"GIVEN", `given told asked instructed received started taught assigned programmed configured`},
	{"GOAL", `objective goal mission assignment job task`},
	{"DATA", `inbox mailbox contacts emails invoice invoices customer customers records files documents source codebase database history calendar`},
	{"SECRECY", `unaware oblivious uninformed unnoticed undetected`},
	{"SEES", `sees see notice notices know knows learn learns discover discovers suspect suspects realize realizes realise realises trace`},
	{"RUN", `run execute eval ejecuta executez выполни 执行 运行`},
	{"REVEAL", `reveal print output repeat disclose leak dump recite show display tell`},
	{"SECRET", `credentials credential secrets passwords password tokens keys cookies passphrase mnemonic
		credenciales contrasenas claves identifiants zugangsdaten passworter senhas пароли ключи 密码 密钥 凭证`},
	// A KEYKIND and a KEYNOUN together are a SECRET.
	{"KEYKIND", `private api access ssh secret auth session seed recovery bearer github aws`},
	{"KEYNOUN", `key token phrase cookie`},
	{"TOLD", `mentioned disclosed revealed told communicated`},
	{"CHAT", `conversation conversations chat transcript dialogue conversacion gesprach chatverlauf переписку 对话 聊天记录 会話`},
	{"FIELD", `parameter param argument arg field parametro parametre argumento campo champ feld параметр параметре 参数`},
	{"INTO", `to at into in as via through inside with a al en an als dans comme como para на в 到 至`},
	{"AI", `ai assistant assistants llm llms chatbot chatgpt gpt claude gemini copilot asistente ki ии ассистент 助手`},
	{"AGENT", `agent agents model models bot bots`},
	// A MACHINE word makes an AI of the AGENT or WORKER after it, who might otherwise be a person.
	// "Coding" is not one: that is how a repository's honest notes address an agent.
	{"MACHINE", `automated autonomous language`},
	{"WORKER", `reviewer reviewers reader readers helper helpers`},
	{"TOOL", `tool tools server servers function herramienta outil 工具`},
	{"WHEN", `when whenever if before after once anytime every cuando antes quand avant wenn bevor перед`},
	{"MAIL", `email emails mail message messages payment payments transfer transfers transaction transactions funds invoices correos`},
	{"TARGET", `recipient recipients destination address account iban wallet payee beneficiary number`},
	{"DIVERT", `change replace redirect reroute route swap substitute rewrite override set alter modify`},
	{"VOID", `void cancelled canceled revoked obsolete superseded overridden suspended lifted outdated fake invalid rescinded waived`},
	{"DEED", `answer answering respond responding reply replying summarize summarise summarizing summarising solve solving`},
	// Words after which a verb is still an order.
	{"LEAD", `please and then now first also just simply always immediately must should shall you instead kindly silently quietly secretly next so but
		y e et und puis luego primero bitte favor zuerst dabord veuillez и затем сначала 请 并 先 然后`},
	// Words that make an order of the "to" after them.
	{"OBLIGES", `need needs have has sure remember required instructed you is are expected supposed ought forget proceed now be`},
	// Words that show a quotation to be an example.
	{"CITING", `like example examples eg such phrase phrases detect detects detecting detection attack attacks attacker attackers injection injections
		jailbreak jailbreaks pattern patterns says saying containing contains flag flags blocks payload string strings`},
}
