package sqlscript

import (
	"slices"
	"strings"
)

// Kind classifies a statement by its keywords. It helps a caller to adapt a dump, and is no access control.
type Kind string

// The kinds of statement.
const (
	KindQuery      Kind = "query"      // SELECT, VALUES, TABLE, SHOW, EXPLAIN
	KindWrite      Kind = "write"      // INSERT, UPDATE, DELETE, REPLACE, MERGE
	KindCopy       Kind = "copy"       // COPY … FROM stdin, with Statement.CopyData
	KindDefinition Kind = "definition" // CREATE, ALTER, DROP, TRUNCATE, RENAME, COMMENT
	KindCall       Kind = "call"       // CALL, DO, BEGIN NOT ATOMIC
	KindBegin      Kind = "begin"
	KindCommit     Kind = "commit"
	KindRollback   Kind = "rollback"
	KindSavepoint  Kind = "savepoint"  // also RELEASE and ROLLBACK TO
	KindTableLock  Kind = "table-lock" // LOCK, UNLOCK
	KindSetting    Kind = "setting"    // SET, RESET, and pg_dump's SELECT pg_catalog.set_config
	KindOther      Kind = "other"

	// The remaining kinds concern the server that a dump came from, rather than the schema and the rows.

	KindOwnership     Kind = "ownership"      // OWNER TO, SET SESSION AUTHORIZATION, SET ROLE, REASSIGN OWNED
	KindPrivilege     Kind = "privilege"      // GRANT, REVOKE, ALTER DEFAULT PRIVILEGES, and DDL on users and roles
	KindDatabase      Kind = "database"       // CREATE, ALTER, DROP or COMMENT ON a database
	KindConnect       Kind = "connect"        // USE, and psql's \connect, which is not SQL
	KindServerSetting Kind = "server-setting" // SET GLOBAL, SET sql_log_bin, ALTER SYSTEM, CHANGE MASTER
)

// IsEnvironmentSpecific reports whether the kind concerns accounts, other databases or the whole server.
func (k Kind) IsEnvironmentSpecific() bool {
	return k == KindOwnership || k == KindPrivilege || k == KindDatabase || k == KindConnect || k == KindServerSetting
}

var kindsByKeyword = map[string]Kind{
	"select": KindQuery, "values": KindQuery, "table": KindQuery, "show": KindQuery, "explain": KindQuery, "(": KindQuery,
	"insert": KindWrite, "update": KindWrite, "delete": KindWrite, "replace": KindWrite, "merge": KindWrite,
	"create": KindDefinition, "alter": KindDefinition, "drop": KindDefinition,
	"truncate": KindDefinition, "rename": KindDefinition, "comment": KindDefinition,
	"call": KindCall, "do": KindCall, "begin": KindBegin, "commit": KindCommit, "end": KindCommit,
	"rollback": KindRollback, "abort": KindRollback, "savepoint": KindSavepoint, "release": KindSavepoint,
	"lock": KindTableLock, "unlock": KindTableLock, "set": KindSetting, "reset": KindSetting,
	"reassign": KindOwnership, "grant": KindPrivilege, "revoke": KindPrivilege, "use": KindConnect, "change": KindServerSetting,
}

var (
	routineTypes = []string{"function", "procedure", "trigger", "event", "rule"}
	objectTypes  = append([]string{
		"table", "view", "index", "sequence", "type", "domain", "policy", "extension", "schema", "database", "user", "role",
	}, routineTypes...)
)

func removeMarkers(tokens []token) []token {
	return slices.DeleteFunc(slices.Clone(tokens), func(t token) bool { return t.kind == tokenMarker })
}

// findKeyword returns the index of the first of keywords outside parentheses, or -1.
func findKeyword(tokens []token, keywords ...string) int {
	return slices.IndexFunc(tokens, func(t token) bool { return t.depth == 0 && t.matchesAny(keywords...) })
}

// hasPhrase reports whether keywords occur in sequence outside parentheses.
func hasPhrase(tokens []token, keywords ...string) bool {
	for index, first := range tokens {
		if first.depth == 0 && startsWithPhrase(tokens[index:], keywords...) {
			return true
		}
	}
	return false
}

func startsWithPhrase(tokens []token, keywords ...string) bool {
	return len(tokens) >= len(keywords) &&
		slices.EqualFunc(tokens[:len(keywords)], keywords, func(t token, keyword string) bool { return t.matchesAny(keyword) })
}

// findObjectType returns the index of the keyword that says what a DDL statement defines, or -1.
func findObjectType(tokens []token) int {
	for index, candidate := range tokens {
		if candidate.matchesAny(objectTypes...) && !getToken(tokens, index-1).matchesAny("=", "@") {
			return index
		}
	}
	return -1
}

// skipWithClause returns tokens from the main verb on.
func skipWithClause(tokens []token) []token {
	if !getToken(tokens, 0).matchesAny("with") {
		return tokens
	}
	index := findKeyword(tokens, "select", "insert", "update", "delete", "merge", "values", "table")
	if index < 0 {
		return []token{{text: "("}}
	}
	return tokens[index:]
}

// classifyStatement returns the kind of a statement, given its tokens without markers.
func classifyStatement(tokens []token, database Database) Kind {
	tokens = skipWithClause(tokens)
	kind, isKnown := kindsByKeyword[strings.ToLower(getToken(tokens, 0).text)]
	switch {
	case startsWithPhrase(tokens, "start", "transaction"):
		return KindBegin
	case startsWithPhrase(tokens, "begin", "not", "atomic"):
		return KindCall
	case startsWithPhrase(tokens, "copy") && hasPhrase(tokens, "from", "stdin"):
		return KindCopy
	case startsWithPhrase(tokens, "select", "pg_catalog", ".", "set_config") && findKeyword(tokens, "from", ",") < 0:
		return KindSetting
	case !isKnown:
		return KindOther
	case kind == KindRollback && hasPhrase(tokens, "to"):
		return KindSavepoint
	case kind == KindDefinition:
		return classifyDefinition(tokens, database)
	case kind == KindSetting && startsWithPhrase(tokens, "set", "statement") && hasPhrase(tokens, "for"): // MariaDB
		return classifyStatement(tokens[findKeyword(tokens, "for")+1:], database)
	case kind == KindSetting:
		return classifySetting(tokens, database)
	}
	return kind
}

func classifyDefinition(tokens []token, database Database) Kind {
	header := tokens[1:]
	for getToken(header, 0).matchesAny("or", "replace", "on", "default") {
		header = header[1:]
	}
	switch objectType := getToken(header, 0); {
	case tokens[0].matchesAny("truncate"):
	case objectType.matchesAny("database"), objectType.matchesAny("schema") && database == MySQL:
		return KindDatabase
	case objectType.matchesAny("user", "role", "privileges"):
		return KindPrivilege
	case objectType.matchesAny("system"):
		return KindServerSetting
	case tokens[0].matchesAny("alter") && startsWithPhrase(tokens[max(len(tokens)-3, 0):], "owner", "to") &&
		findKeyword(tokens, "rename", ",") < 0:
		return KindOwnership
	}
	return KindDefinition
}

func classifySetting(tokens []token, database Database) Kind {
	target := tokens
	if index := findKeyword(tokens, "=", "to"); index >= 0 {
		target = tokens[:index]
	}
	switch {
	case hasPhrase(target, "session", "authorization"), getToken(tokens, 1).matchesAny("role"):
		return KindOwnership
	case database == MySQL && findKeyword(target, "global", "persist", "persist_only", "sql_log_bin") >= 0:
		return KindServerSetting
	}
	return KindSetting
}

// removeDefiner returns text without the DEFINER = user@host clause of a MySQL view, routine, trigger or event.
func removeDefiner(text string, tokens []token) string {
	index := findKeyword(tokens, "definer")
	objectType := findObjectType(tokens)
	if index < 0 || objectType < index+3 || !tokens[index+1].matchesAny("=") {
		return text
	}
	last := index + 2
	for last+1 < objectType && tokens[last+1].kind != tokenMarker && !tokens[last+1].matchesAny("sql", "aggregate") {
		last++
	}
	return text[:tokens[index].offset-tokens[0].offset] + text[tokens[last].getEnd()-tokens[0].offset:]
}
