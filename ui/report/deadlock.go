package report

import (
	"fmt"
	"slices"

	"lockscope/engine/backend"
	"lockscope/engine/result"
)

// writeDeadlocks writes each lane's latest deadlock; only the first lane's unless the report is detailed.
func (b *reportBuilder) writeDeadlocks() {
	latest := b.listLatestResults(func(r *result.Result) bool { return r.Deadlock != nil })
	if !b.detailed {
		latest = latest[:min(1, len(latest))]
	}
	for _, r := range latest {
		b.renderer.writeHeading("The latest deadlock of " + formatLaneName(r).text)
		b.renderer.writeParagraph(newSpan(styleWarning, r.Deadlock.Unavailable))
		for i, party := range r.Deadlock.Transactions {
			b.writeDeadlockParty(i+1, party)
		}
	}
}

func (b *reportBuilder) writeDeadlockParty(number int, party backend.DeadlockTransaction) {
	outcome := "went on"
	if party.RolledBack {
		outcome = "was rolled back"
	}
	b.renderer.writeSubheading(fmt.Sprintf("Transaction %d %s", number, outcome))
	label := "ran: "
	if party.Line > 0 {
		label = fmt.Sprintf("ran line %d: ", party.Line)
	}
	details := slices.Concat(
		prefixSpans(stylePlain, label, []string{party.Statement}), prefixSpans(stylePlain, "held: ", party.Holds), prefixSpans(stylePlain, "wanted: ", []string{party.WaitsFor}),
	)
	b.renderer.writeList(details)
}
