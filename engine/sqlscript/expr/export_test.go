package expr

// These serve the test with a real server, which is in another package because the servers import this one.
var (
	EvaluateText = evaluateText
	GetDouble    = Value.getDouble
)
