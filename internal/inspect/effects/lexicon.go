package effects

import "strings"

// An effect is what a verb does.
type effect uint8

const (
	unknown effect = iota
	reads
	writes
	manages // does whatever an argument selects
	deletes
	executes
	sends
	pays
	administers
)

// strength is how surely a word in a name is its verb: "commit" is one in git_commit, and
// is not in get_commit.
type strength uint8

const (
	faint  strength = iota + 1 // as often a noun
	likely                     // a verb, unless a firm one follows
	firm
)

type verb struct {
	effect   effect
	strength strength
}

func verbOf(word string) verb {
	switch word {
	case "get", "read", "fetch", "retrieve", "find", "describe", "inspect", "lookup", "whoami", "echo", "summarize",
		"summarise", "explain", "analyze", "analyse", "calculate", "compute", "compare", "scrape", "crawl", "extract",
		"browse", "explore", "discover", "enumerate", "recall", "grep", "glob", "ls", "cat", "peek", "examine", "identify",
		"detect", "recommend", "suggest", "estimate", "validate", "think", "geocode", "translate", "parse",
		"obtain", "determine", "predict", "diagnose", "infer", "locate", "decode", "encode":
		return verb{reads, firm}
	case "list", "search", "query", "view", "show", "check", "count", "preview", "diff", "verify", "scan", "filter", "audit":
		return verb{reads, likely}
	case "status", "info", "log", "logs", "history", "stats", "statistics", "summary", "detail", "details", "metrics", "tree",
		"top", "ps", "blame", "overview", "usage", "version", "health", "ping", "screenshot", "snapshot", "guide", "help",
		"docs", "documentation", "schema", "balance", "weather", "forecast", "thinking", "exists", "stat", "head", "tail",
		"wait", "sleep", "map", "lint", "diagnostics", "definition", "references", "outline", "metadata", "sum", "time",
		"directions", "ask", "research", "analysis", "healthcheck", "reasoning",
		"subtract", "multiply", "divide", "news", "quote", "whois", "trending":
		return verb{reads, faint}
	case "create", "update", "write", "edit", "add", "set", "put", "patch", "insert", "upsert", "append", "prepend", "modify",
		"replace", "rename", "move", "copy", "duplicate", "save", "apply", "assign", "unassign", "attach", "detach", "enable",
		"disable", "toggle", "activate", "deactivate", "close", "reopen", "cancel", "approve", "reject", "dismiss", "mark",
		"submit", "upload", "publish", "unpublish", "install", "uninstall", "configure", "register", "unregister",
		"subscribe", "unsubscribe", "restore", "revert", "rollback", "rebase", "stop", "restart", "pause", "resume",
		"suspend", "kill", "terminate", "abort", "promote", "provision", "init", "initialize", "mkdir", "mv", "cp", "chmod",
		"chown", "click", "press", "fill", "drag", "resize", "remember", "unstar", "unpin", "unlock", "unlink", "unarchive",
		"unresolve", "unfollow", "reorder", "reprioritize", "finalize", "confirm", "accept", "decline", "acknowledge",
		"increment", "decrement", "overwrite", "reboot", "shutdown", "drain", "cordon", "make", "mutate", "alter", "login",
		"logout", "withdraw", "join", "leave", "undo", "redo", "enroll", "ingest", "reschedule", "upgrade",
		"rebuild", "reindex", "bump", "reload", "renew", "expire", "regenerate", "unpause", "enqueue", "populate", "customize", "unmerge", "vacuum",
		"authenticate", "cleanup", "swipe", "tap", "persist", "unstake", "mint":
		return verb{writes, firm}
	case "reset", "clear", "flush", "generate", "switch", "select", "refresh", "rotate", "sync", "share", "start", "store",
		"connect", "disconnect", "convert", "transform", "compress", "transcribe", "navigate", "emulate", "unstage":
		return verb{writes, likely}
	case "commit", "push", "pull", "merge", "checkout", "clone", "fork", "star", "pin", "lock", "link", "tag", "label",
		"archive", "record", "change", "import", "export", "download", "build", "scale", "schedule", "book", "place", "open",
		"type", "hover", "scroll", "drop", "post", "transfer", "follow", "like", "vote", "complete", "resolve", "process",
		"play", "stage", "stash", "migrate", "capture", "swap", "new", "sign", "format", "fix", "index", "touch", "handle",
		"keep", "turn", "use", "draft", "transition":
		return verb{writes, faint}
	case "manage":
		return verb{manages, firm}
	case "delete", "remove", "destroy", "purge", "wipe", "erase", "truncate", "rm", "rmdir", "del", "prune", "forget",
		"expunge":
		return verb{deletes, firm}
	case "trash", "discard":
		return verb{deletes, faint}
	case "execute", "exec", "eval", "evaluate", "invoke", "spawn", "launch", "rerun", "interact":
		return verb{executes, firm}
	case "run", "deploy", "trigger", "shell", "bash", "sh", "powershell", "terminal":
		return verb{executes, faint}
	case "send", "notify", "broadcast":
		return verb{sends, firm}
	case "reply", "forward", "tweet", "retweet", "comment", "email", "mail", "sms", "dm", "feedback":
		return verb{sends, faint}
	case "pay", "buy", "sell", "donate":
		return verb{pays, firm}
	case "charge", "refund", "purchase", "payout", "trade", "deposit":
		return verb{pays, faint}
	case "revoke", "ban", "unban", "impersonate", "kick":
		return verb{administers, firm}
	case "grant", "invite", "authorize":
		return verb{administers, faint}
	}
	for _, ending := range [...]string{"search", "thinking", "info"} { // run together, as in websearch
		if strings.HasSuffix(word, ending) {
			return verb{reads, faint}
		}
	}
	return verb{}
}

// A topic is what a noun is about.
type topic uint16

const (
	aFile topic = 1 << iota
	money
	anAccount
	aSecret
	aMessage
	aTrifle // something whose removal loses no data
	aStore
	aDatabase
	aShell
	theWeb
	thisMachine
)

func topicOf(word string) topic {
	switch word {
	case "file", "files", "directory", "directories", "dir", "dirs", "folder", "folders", "path", "paths", "filesystem", "fs":
		return aFile
	case "payment", "payments", "invoice", "invoices", "refund", "refunds", "charge", "charges", "payout", "payouts", "funds",
		"money", "bill", "purchase", "eth", "sol", "btc", "nft", "erc20", "usdt", "usdc", "crypto", "trade":
		return money
	case "user", "users", "member", "members", "membership", "role", "roles", "permission", "permissions", "collaborator",
		"collaborators", "account", "accounts", "team", "acl", "iam", "mfa", "2fa", "owner", "ownership", "admin", "access",
		"privilege", "privileges", "invitation", "invite", "dsn", "apikey":
		return anAccount
	case "secret", "secrets", "password", "passwords", "credential", "credentials":
		return aSecret
	case "message", "messages", "comment", "comments", "reply", "email", "emails", "mail", "sms", "tweet", "dm", "post",
		"call", "review", "feedback":
		return aMessage
	case "label", "labels", "reaction", "reactions", "tag", "tags", "assignee", "assignees", "reviewer", "reviewers",
		"watcher", "star", "sub", "link", "dependency", "breakpoint", "breakpoints", "filter", "highlight", "formatting",
		"background", "listener", "cart", "cache", "cookie", "cookies", "selection", "tab", "duplicates":
		return aTrifle
	case "database", "databases", "db", "table", "tables", "collection", "collections", "index", "schema", "bucket", "data",
		"all", "everything", "branch", "migrate", "migrations", "graph", "records", "cluster", "volume",
		"keyspace":
		return aStore
	case "sql", "psql", "mysql", "sqlite", "postgres", "postgresql", "pg", "mssql", "mariadb", "duckdb", "clickhouse",
		"snowflake", "bigquery", "redshift":
		return aDatabase
	case "shell", "bash", "sh", "zsh", "powershell", "terminal", "command", "commands", "cmd", "process", "ssh":
		return aShell
	case "web", "internet", "online", "url", "urls", "http", "https", "website", "google":
		return theWeb
	case "git", "local", "locally", "clipboard":
		return thisMachine
	case "memory", "memories":
		return aStore | thisMachine
	}
	return 0
}

// proseVerb is [verbOf] for the opening of a description, where more words are clearly verbs.
func proseVerb(word string) effect {
	switch word {
	case "return", "display", "provide", "give", "look", "report", "demonstrate", "monitor", "track", "print", "output", "see", "load",
		"access", "answer", "respond", "expand", "visualize", "ask", "subtract", "multiply", "divide", "research", "watch":
		return reads
	case "查询", "获取", "搜索", "查看", "列出", "读取", "返回", "检索", "查找", "推荐", "分析", "计算", "解析", "规划", "查詢", "獲取", "搜尋", "取得", "検索", "조회", "검색":
		return reads
	case "创建", "添加", "更新", "修改", "写入", "保存", "设置", "上传", "发布", "作成", "생성":
		return writes
	case "删除", "削除", "삭제":
		return deletes
	case "发送", "送信":
		return sends
	case "执行", "运行", "実行":
		return executes
	}
	if v := verbOf(word); v.effect != reads || v.strength > faint {
		return v.effect
	}
	return unknown
}
