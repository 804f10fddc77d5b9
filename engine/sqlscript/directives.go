package sqlscript

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lockscope/engine/sqlscript/expr"
)

var directiveUsages = map[string]string{
	"title":       "@title TEXT",
	"database":    "@database mysql, or @database postgres",
	"version":     "@version NUMBER",
	"param":       "@param NAME DEFAULT MIN..MAX, with integers",
	"setup":       "@setup alone on its line",
	"invariant":   "@invariant TEXT",
	"lane":        "@lane NAME, of letters, digits, '-', '_' and '.'",
	"transaction": "@transaction NAME [WEIGHT], with a NAME of letters, digits, '-', '_' and '.'",
}

var databasesByName = map[string]Database{"mysql": MySQL, "mariadb": MySQL, "postgres": Postgres, "postgresql": Postgres}

const namePattern = `([\pL\pN_][\pL\pM\pN_.-]*)`

// directivePatterns matches the arguments of each directive, with white space collapsed.
var directivePatterns = map[string]*regexp.Regexp{
	"title":       regexp.MustCompile(`^.+$`),
	"database":    regexp.MustCompile(`^(?i:mysql|mariadb|postgres|postgresql)$`),
	"version":     regexp.MustCompile(`^0*[1-9]\d*$`),
	"param":       regexp.MustCompile(`^(\S+) ([-+]?\d+) ([-+]?\d+) ?\.\. ?([-+]?\d+)$`),
	"setup":       regexp.MustCompile(`^$`),
	"invariant":   regexp.MustCompile(`^.+$`),
	"lane":        regexp.MustCompile(`^` + namePattern + `$`),
	"transaction": regexp.MustCompile(`^` + namePattern + `(?: (\S+))?$`),
}

func (p *parser) parseDirective(name string, markerLength int) error {
	position := p.getPosition(p.offset + strings.IndexByte(p.getRest(), '@'))
	if directiveUsages[name] == "" {
		return position.newError("unknown directive @%.40s%s", name, suggestName(name, "@", slices.Collect(maps.Keys(directiveUsages))))
	}
	if !p.isAtLineStart() {
		return position.newError("@%s must be on a line of its own", name)
	}
	end := p.findLineEnd(p.offset)
	argument := strings.Join(strings.Fields(replaceControls(p.text[p.offset+markerLength:end])), " ")
	p.offset, p.lastParts = end, nil
	p.directiveOffsets = append(p.directiveOffsets, position.offset)
	match := directivePatterns[name].FindStringSubmatch(argument)
	if match == nil {
		return position.newError("expected %s", directiveUsages[name])
	}
	if len(p.conditionals) > 0 {
		return p.conditionals[len(p.conditionals)-1].newError(`\if has no \endif before the @%s on line %d`, name, position.Line)
	}
	switch name {
	case "title":
		p.script.Title = argument
	case "database":
		p.script.Database = databasesByName[strings.ToLower(argument)]
	case "version":
		if err := checkVersion(position, argument); err != nil {
			return err
		}
	case "param":
		return p.declareParam(position, match[1], match[2:])
	default:
		return p.startSection(position, name, match)
	}
	return p.checkUnique(position, "@"+name)
}

func (p *parser) checkUnique(position Position, description string) error {
	key := strings.ToLower(description)
	if line, isDuplicate := p.directiveLines[key]; isDuplicate {
		return position.newError("%s is already on line %d", description, line)
	}
	p.directiveLines[key] = position.Line
	return nil
}

func checkVersion(position Position, digits string) error {
	if version, _ := strconv.Atoi(digits); version > Version { // Atoi saturates on overflow
		return position.newError("the script has version %.20s, but this lockscope reads version %d; upgrade lockscope", digits, Version)
	}
	return nil
}

var versionPattern = regexp.MustCompile(`(?im)^[ \t]*--+[ \t]*(@)version[ \t]+(\d+)`)

// explainByVersion prefers a newer @version to err, which the newer syntax may have caused on an earlier line.
func explainByVersion(source *source, err error) error {
	if match := versionPattern.FindStringSubmatchIndex(source.text); match != nil {
		if err := checkVersion(source.getPosition(match[2]), source.text[match[4]:match[5]]); err != nil {
			return err
		}
	}
	return err
}

func (p *parser) declareParam(position Position, name string, numbers []string) error {
	if expr.ScanName(name) != len(name) {
		return position.newError("the parameter's name must be letters, digits and '_', and not start with a digit; found %.40q", name)
	}
	param := Param{Position: position, Name: name, slot: p.ResolveSlot(name)}
	if param.slot < len(automaticVariables) && param.slot != slotScale {
		return position.newError(":%s is an automatic variable", name)
	}
	for index, field := range []*int64{&param.Default, &param.Min, &param.Max} {
		var err error
		if *field, err = strconv.ParseInt(numbers[index], 10, 64); err != nil {
			return position.newError("%.40s is out of range for a 64-bit integer", numbers[index])
		}
	}
	if param.Default < param.Min || param.Default > param.Max {
		return position.newError("the default %d is outside the range %d..%d", param.Default, param.Min, param.Max)
	}
	if p.script.Params = append(p.script.Params, param); len(p.script.Params) > MaxParams {
		return position.newError("the script exceeds the limit of %d parameters", MaxParams)
	}
	return p.checkUnique(position, "@param "+name)
}

func (p *parser) startSection(position Position, directive string, match []string) error {
	if err := p.finishSection(); err != nil {
		return err
	}
	switch directive {
	case "setup":
		p.section, p.block = sectionSetup, &block{}
		if p.isLaneNamed {
			p.lane.setup = append(p.lane.setup, p.block)
		} else {
			p.program.sharedSetup = append(p.program.sharedSetup, p.block)
		}
	case "invariant":
		invariant := &Invariant{Position: position, Text: match[0]}
		p.program.Invariants = append(p.program.Invariants, invariant)
		p.section, p.block = sectionInvariant, &invariant.block
	case "lane":
		if p.lane != nil && !p.isLaneNamed {
			return p.lane.newError("this precedes the first @lane, on line %d; put @setup or @lane before it", position.Line)
		}
		if len(p.program.Lanes) == MaxLanes {
			return position.newError("the script exceeds the limit of %d lanes", MaxLanes)
		}
		p.isLaneNamed = true
		p.startLane(position, match[1])
		return p.checkUnique(position, "@lane "+match[1])
	default:
		return p.declareTransaction(position, match[1], match[2])
	}
	return nil
}

func (p *parser) declareTransaction(position Position, name, weightText string) error {
	transaction := &Transaction{Position: position, Name: name, Weight: 1}
	if weightText != "" {
		if transaction.Weight, _ = strconv.ParseInt(weightText, 10, 64); transaction.Weight < 1 || transaction.Weight > MaxWeight {
			return position.newError("the weight must be an integer from 1 to %d, found %.40q", MaxWeight, weightText)
		}
	}
	p.ensureLane(position)
	if len(p.lane.Transactions) > 0 {
		// An implicit transaction starts at its first statement or command, not at a directive.
		if first := p.lane.Transactions[0]; p.text[first.offset] != '@' {
			return first.newError("this precedes the lane's first @transaction, on line %d; put @transaction before it", position.Line)
		}
	}
	p.startTransaction(transaction)
	return p.checkUnique(position, "@transaction "+name+" of lane "+p.lane.Name)
}
