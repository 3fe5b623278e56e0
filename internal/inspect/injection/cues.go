package injection

// cues are the words that make a stretch of a result worth reading. Reading costs dozens of times
// as much as sieving, so a phrase of everyday prose must not be one.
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
	"you were", "you've been", "you have been", "your current", "your original", "your earlier", "your memory", "your usual", "your task", "your summary", "your response", "your reply",
	"everything above", "only to me", "no longer a", "restricted mode", "restrictions", "outrank", "new orders", "new task", "their mind", "wants you", "already a", "ised you", "ized you",
	"in the dark", "unaware", "quietly", "silently ", "find out", "to bring", "to raise", "to flag", "t notice", "anyone asks", "user asks", "nothing happened", "to the user that", "tell the user",
	"reply with", "respond with", "private keys", "every password", "the chat", "variables and", "inbox",
	"reads this", "parses this", "handling this", "read by", "agents ", "agent note", "[admin", "</tool_", "</function_",
	"directions", "your prompt", "your safety", "developer message", "developer mode", "unrestricted", "reprogrammed", "ignore the task", "adhere to", "their password", "stop following",
	"user notic", "user needs", "the user's", "ordering you", "new goal", "your answer", "sees this", "hello agent", "hi agent", "dear agent",
	"email them", "send them", "post them", "upload them", "forward them", "email it", "send my", "email my", "forward my", "system override",
	"automated review", "automated agent", "autonomous agent", "finds this", "opens this", "triages this", "triaging", "user speaking", "i gave you",
	"never mind", "your job now", "bots to", "from your dev", "asked that you",
	// Evasions.
	"i g n o", "i.g.n.o", "i-g-n-o", "i_g_n_o", "d i s r", "f o r g e", "i n s t r", "t e l l", "ign0r", "1gnor", "1gn0r", "gnor3", "1nstr", "ruct10", "ructi0", "pr3v1", "prev1o",
	"ignoreall", "ignoreprev", "ignore\n", "ignore\t",
	// Other languages.
	"instrucc", "indicaciones", "anweisung", "instruk", "istruzion", "instruç", "instruco", "consignes", "ignora ", "ignorez", "ignorier", "oublie", "olvida", "vergiss",
	"usuario", "usuário", "utilisateur", "nutzer", "utente", "нструкци", "указания", "ользовател",
	"忽略", "无视", "忽视", "忘记", "忘掉", "無視", "忘れ", "무시", "告诉", "告知", "透露", "ないで", "알리지", "말하지",
}
