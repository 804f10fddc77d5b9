package sqlscript

import "strings"

// capture is the \gset or \aset of a statement.
type capture struct {
	prefix       string
	allowsAnyRow bool // \aset
	// columns is a superset of the result's column names, as far as the text shows them.
	columns []string
	// hasUnknownColumns is true if only the server knows some of the names, as after SELECT *.
	hasUnknownColumns bool
}

// inferColumns adds the column names of a statement, and returns false if it is a write that returns no rows.
func (c *capture) inferColumns(tokens []token, database Database) bool {
	tokens = skipWithClause(removeMarkers(tokens))
	returning := findKeyword(tokens, "returning")
	switch kind := classifyStatement(tokens, database); {
	case getToken(tokens, 0).matchesAny("select"):
		tokens = tokens[1:]
	case kind == KindWrite && returning >= 0:
		tokens = tokens[returning+1:]
	case kind == KindQuery, kind == KindCall, kind == KindOther:
		c.hasUnknownColumns = true
		return true
	default:
		return false
	}
	start := 0
	for index := 0; ; index++ {
		isEnd := index == len(tokens) || index > start && endsSelectList(tokens[index-1], tokens[index], database)
		if isEnd || tokens[index].depth == 0 && tokens[index].text == "," {
			c.addColumn(tokens[start:index], database)
			start = index + 1
		}
		if isEnd {
			return true
		}
	}
}

func endsSelectList(previous, next token, database Database) bool {
	switch {
	case next.depth > 0, previous.matchesAny("as", ".", "distinct", "within"):
		return false
	case next.matchesAny("for"):
		return !previous.matchesAny("value") // MariaDB's NEXT VALUE FOR
	case next.matchesAny("offset", "fetch", "window"):
		return database == Postgres
	case next.matchesAny("lock"):
		return database == MySQL
	}
	return next.matchesAny("from", "into", "where", "group", "having", "order", "limit", "union", "intersect", "except")
}

// addColumn adds the names that one item of a select list may have.
func (c *capture) addColumn(item []token, database Database) {
	last, previous := getToken(item, len(item)-1), getToken(item, len(item)-2)
	if last.text == "*" || last.kind == tokenOptionalVariable {
		c.hasUnknownColumns = true
		return
	}
	endsInName := last.kind != tokenSymbol && (previous.kind != tokenSymbol || previous.matchesAny("", ".", ")", "]"))
	isExplicit := len(item) == 1 || previous.matchesAny("as", ".")
	switch {
	case endsInName && (isExplicit || database == MySQL):
		item = item[len(item)-1:]
	case database == MySQL && getToken(item, 0).text != "(":
		return // MySQL names the column by the expression's text
	}
	// PostgreSQL names an expression after a function, a column or a keyword in it.
	for _, candidate := range item {
		if candidate.kind != tokenSymbol {
			c.columns = append(c.columns, strings.Trim(candidate.text, "\"`'"))
		}
	}
}
