package result

import (
	"cmp"
	"slices"
	"strings"

	"lockscope/engine/config"
	"lockscope/engine/format"
)

// faultSubjects has each fault as the subject of a sentence.
var faultSubjects = map[config.FaultKind]string{
	config.Stall: "a stall", config.Crash: "a crash", config.LoseKey: "a lost key", config.DropMessage: "a lost message",
}

// FormatAdvice says in one sentence, without a capital or a full stop, under which conditions the lane may be used.
func (l VerifyLane) FormatAdvice() string {
	if slices.ContainsFunc(l.Cells, func(c *VerifyCell) bool { return c.IsPending }) {
		return "still searching"
	}
	holding, violated, unknown := l.selectCells(VerifyHolds), l.selectCells(VerifyViolated), l.selectCells(VerifyUnknown)
	var clauses []string
	if l.Cells[0].isIsolationColumn() {
		clauses = adviseOnIsolation(holding, violated, unknown)
	} else {
		clauses = adviseOnFaults(holding, violated, unknown)
	}
	clauses = append(clauses, adviseOnRetries(holding)...)
	if slices.ContainsFunc(holding, func(c *VerifyCell) bool { return c.ConstraintViolation }) {
		clauses = append(clauses, "handle a constraint violation")
	}
	return strings.Join(clauses, "; ")
}

func (l VerifyLane) selectCells(verdict VerifyVerdict) []*VerifyCell {
	return slices.DeleteFunc(slices.Clone(l.Cells), func(c *VerifyCell) bool { return c.Verdict != verdict })
}

func joinHeadings(cells []*VerifyCell) string {
	headings := make([]string, len(cells))
	for i, cell := range cells {
		headings[i] = cell.GetHeading()
	}
	return format.JoinWords(headings, "and")
}

func adviseOnIsolation(holding, violated, unknown []*VerifyCell) (clauses []string) {
	switch {
	case len(violated)+len(unknown) == 0 && len(holding) > 1:
		return []string{"holds at every isolation level"}
	case len(holding)+len(unknown) == 0 && len(violated) > 1:
		return []string{"violated at every isolation level", "change the transaction"}
	case len(unknown) == 0 && len(holding) > 0 && len(violated) > 0:
		return []string{"holds at " + joinHeadings(holding) + " only"}
	}
	for _, cells := range [][]*VerifyCell{holding, violated, unknown} {
		if len(cells) > 0 {
			clauses = append(clauses, string(cells[0].Verdict)+" at "+joinHeadings(cells))
		}
	}
	return clauses
}

func adviseOnFaults(holding, violated, unknown []*VerifyCell) (clauses []string) {
	hasNoFault := func(c *VerifyCell) bool { return c.Fault == NoFault }
	switch index := slices.IndexFunc(violated, hasNoFault); {
	case index >= 0:
		return []string{violated[index].getEffect() + " even with no fault", "do not use it"}
	case len(violated)+len(unknown) == 0 && len(holding) > len(faultSubjects):
		return []string{"holds under every fault"}
	case len(violated)+len(unknown) == 0 && len(holding) > 1:
		return []string{"holds with no fault, and with " + joinSubjects(slices.DeleteFunc(slices.Clone(holding), hasNoFault))}
	case slices.ContainsFunc(holding, hasNoFault):
		clauses = append(clauses, "holds with no fault")
	}
	for len(violated) > 0 {
		effect, all := violated[0].getEffect(), violated
		violated = slices.DeleteFunc(slices.Clone(all), func(c *VerifyCell) bool { return c.getEffect() == effect })
		clauses = append(clauses, joinSubjects(slices.DeleteFunc(slices.Clone(all), func(c *VerifyCell) bool { return c.getEffect() != effect }))+" "+effect)
	}
	if len(unknown) > 0 {
		clauses = append(clauses, "unknown with "+joinSubjects(unknown))
	}
	return clauses
}

func joinSubjects(cells []*VerifyCell) string {
	subjects := make([]string, len(cells))
	for i, cell := range cells {
		subjects[i] = cmp.Or(faultSubjects[config.FaultKind(cell.Fault)], cell.GetHeading())
	}
	return format.JoinWords(subjects, "or")
}

func (c *VerifyCell) getEffect() string {
	if c.Counterexample == nil || c.Counterexample.Effect == "" {
		return "violates the audit"
	}
	return c.Counterexample.Effect
}

// adviseOnRetries names the errors that an application must retry where the lane holds.
func adviseOnRetries(holding []*VerifyCell) []string {
	var codes []string
	addCode := func(isPossible func(*VerifyCell) bool, mysqlCode, postgresCode string) {
		cells := slices.DeleteFunc(slices.Clone(holding), func(c *VerifyCell) bool { return !isPossible(c) })
		if len(cells) == 0 {
			return
		}
		code := mysqlCode
		if cells[0].Database == "postgres" {
			code = postgresCode
		}
		if len(cells) < len(holding) && cells[0].isIsolationColumn() {
			code += " at " + joinHeadings(cells)
		}
		codes = append(codes, code)
	}
	addCode(func(c *VerifyCell) bool { return c.SerializationFailure }, "1020", "40001")
	addCode(func(c *VerifyCell) bool { return c.Deadlock }, "a deadlock (1213)", "a deadlock (40P01)")
	if len(codes) == 0 {
		return nil
	}
	return []string{"retry on " + strings.Join(codes, ", and on ")}
}
