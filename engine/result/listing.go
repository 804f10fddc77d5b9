package result

// Listing is what a built-in strategy sends to its servers, with the values of one small sale.
type Listing struct {
	// Purchase is one purchase with no contention, in order.
	Purchase []ListedStatement `json:"purchase"`
	// Others are sent only after a conflict, a wait or a failure, or by the watchdog.
	Others  []ListedStatement `json:"others,omitempty"`
	Scripts []ListedScript    `json:"lua,omitempty"`
}

// ListedStatement is an SQL statement or a Redis command or, with IsEvent, what the application does in between.
type ListedStatement struct {
	Text    string `json:"text"`
	IsEvent bool   `json:"event,omitempty"`
}

// ListedScript is a Lua script that a listed command calls by Name. Parameters names its keys and arguments.
type ListedScript struct {
	Name       string `json:"name"`
	Parameters string `json:"parameters"`
	Source     string `json:"source"`
}
