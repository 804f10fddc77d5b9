package sqlscript

// effect is what a statement does to the session's transaction.
type effect uint8

const (
	effectNone effect = iota
	effectAccess
	effectCall // outside a transaction, it may run any number of them
	effectBegin
	effectCommit
	effectRollback
	effectImplicitCommit
)

// getEffects returns the effects of a statement, given its tokens without markers.
func getEffects(kind Kind, tokens []token, database Database) []effect {
	switch kind {
	case KindBegin:
		return []effect{effectBegin}
	case KindCommit, KindRollback:
		effects := []effect{effectCommit}
		if kind == KindRollback {
			effects[0] = effectRollback
		}
		if hasPhrase(tokens, "and", "chain") {
			return append(effects, effectBegin)
		}
		return effects
	case KindSetting, KindSavepoint, KindConnect:
		return []effect{effectNone}
	case KindCall:
		return []effect{effectCall}
	case KindDefinition, KindTableLock:
		if database == MySQL && !getToken(tokens, 1).matchesAny("temporary") && !tokens[0].matchesAny("unlock") {
			return []effect{effectImplicitCommit}
		}
	}
	return []effect{effectAccess}
}

// transactionState follows a request's transactions, at run time and in the flow analysis alike.
type transactionState struct {
	isOpen     bool
	isDeclined bool  // the last transaction to end was rolled back
	count      uint8 // of transactions started; saturates at 2
}

func (s *transactionState) applyEffects(effects []effect) {
	for _, effect := range effects {
		switch {
		case effect == effectBegin, effect == effectImplicitCommit:
			s.isOpen, s.count = effect == effectBegin, min(s.count+1, 2)
		case effect == effectCommit, effect == effectRollback:
			// A COMMIT with no open transaction does not revoke an earlier ROLLBACK.
			s.isOpen, s.isDeclined = false, effect == effectRollback || s.isDeclined && !s.isOpen
		case effect == effectAccess && !s.isOpen:
			s.count = min(s.count+1, 2)
		case effect == effectCall && !s.isOpen:
			s.count = 2
		}
	}
}
