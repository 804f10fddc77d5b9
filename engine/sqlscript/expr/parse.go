package expr

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Limits of one expression.
const (
	MaxDepth  = 100
	MaxTokens = 10_000
)

// Error is a syntax or evaluation error at a byte offset of the expression's text.
type Error struct {
	Offset  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Reference is one use of a variable.
type Reference struct {
	Name   string
	Offset int
}

// Expression is a parsed expression.
type Expression struct {
	References []Reference // in source order
	IsRandom   bool        // it calls a random function
	root       *node
}

type node struct {
	operator string // an operator, a function's name, operatorConstant or operatorVariable
	operands []*node
	value    Value
	name     string
	offset   int
}

const (
	operatorConstant = "$constant"
	operatorVariable = "$variable"
)

// Precedence levels, loosest first.
const (
	levelOr = iota + 1
	levelAnd
	levelNot
	levelIs
	levelComparison
	levelBitwise
	levelAdditive
	levelMultiplicative
	levelUnary
)

var infixLevels = map[string]int{
	"or": levelOr, "and": levelAnd, "is": levelIs, "isnull": levelIs, "notnull": levelIs,
	"=": levelComparison, "<>": levelComparison, "!=": levelComparison,
	"<": levelComparison, "<=": levelComparison, ">": levelComparison, ">=": levelComparison,
	"|": levelBitwise, "#": levelBitwise, "&": levelBitwise, "<<": levelBitwise, ">>": levelBitwise,
	"+": levelAdditive, "-": levelAdditive, "*": levelMultiplicative, "/": levelMultiplicative, "%": levelMultiplicative,
}

var keywordValues = map[string]Value{"null": NewNull(), "true": NewBool(true), "false": NewBool(false)}

// parser is a precedence-climbing parser. After the first error it sees only the end of the input.
type parser struct {
	text              string
	token             string // in lower case; empty at the end
	start, end        int    // of token
	depth, tokenCount int
	expression        Expression
	err               *Error
}

// Parse parses text. The error is an *Error.
func Parse(text string) (*Expression, error) {
	p := parser{text: text}
	p.readToken()
	p.expression.root = p.parseExpression(levelOr)
	if p.token != "" {
		p.failExpecting("an operator or the end of the expression")
	}
	if p.err != nil {
		return nil, p.err
	}
	return &p.expression, nil
}

// ScanName returns the length of the variable name at the start of text, or 0.
func ScanName(text string) int {
	for index := range len(text) {
		c := text[index]
		if isLetter := c == '_' || c >= utf8.RuneSelf || c|0x20 >= 'a' && c|0x20 <= 'z'; !isLetter && (index == 0 || !isDigit(c)) {
			return index
		}
	}
	return len(text)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func skipDigits(text string, index int) int {
	for index < len(text) && isDigit(text[index]) {
		index++
	}
	return index
}

// scanNumber returns the length of the unsigned number at the start of text, or 0.
func scanNumber(text string) (length int, isInteger bool) {
	integerLength := skipDigits(text, 0)
	length = integerLength
	if length < len(text) && text[length] == '.' {
		length = skipDigits(text, length+1)
	}
	if integerLength == 0 && length <= 1 {
		return 0, false
	}
	if length+1 < len(text) && text[length]|0x20 == 'e' {
		exponentStart := length + 1
		if text[exponentStart] == '+' || text[exponentStart] == '-' {
			exponentStart++
		}
		if end := skipDigits(text, exponentStart); end > exponentStart {
			length = end
		}
	}
	return length, length == integerLength
}

func (p *parser) readToken() {
	rest := strings.TrimLeft(p.text[p.end:], " \t\n\r\f\v")
	p.start = len(p.text) - len(rest)
	length, _ := scanNumber(rest)
	switch {
	case rest == "" || p.err != nil:
		length = 0
	case rest[0] == ':':
		length = 1 + ScanName(rest[1:])
	case ScanName(rest) > 0:
		length = ScanName(rest)
	case length > 0:
	case len(rest) > 1 && infixLevels[rest[:2]] != 0:
		length = 2
	default:
		length = 1
	}
	p.end = p.start + length
	p.token = strings.ToLower(rest[:length])
	if p.tokenCount++; p.tokenCount > MaxTokens+1 {
		p.fail(p.start, "the expression exceeds the limit of %d tokens", MaxTokens)
	}
}

func (p *parser) fail(offset int, format string, arguments ...any) {
	if p.err == nil {
		p.err = &Error{offset, fmt.Sprintf(format, arguments...)}
	}
	p.token = ""
}

func (p *parser) failExpecting(expected string) {
	switch p.token {
	case "":
		p.fail(p.start, "expected %s, found the end of the line", expected)
	case "'", `"`:
		p.fail(p.start, "expressions have no string literals; compare text in SQL and read the result with \\gset")
	default:
		p.fail(p.start, "expected %s, found %.40q", expected, p.text[p.start:p.end])
	}
}

func (p *parser) acceptToken(token string) bool {
	if p.token != token {
		return false
	}
	p.readToken()
	return true
}

func (p *parser) expectToken(token string) {
	if !p.acceptToken(token) {
		p.failExpecting(strconv.Quote(strings.ToUpper(token)))
	}
}

func newConstant(value Value) *node { return &node{operator: operatorConstant, value: value} }

func newOperation(operator string, offset int, operands ...*node) *node {
	return &node{operator: operator, operands: operands, offset: offset}
}

func (p *parser) newVariable(name string, offset int) *node {
	p.expression.References = append(p.expression.References, Reference{name, offset})
	return &node{operator: operatorVariable, name: name, offset: offset}
}

func (p *parser) parseExpression(minLevel int) *node {
	if p.depth++; p.depth > MaxDepth {
		p.fail(p.start, "the expression exceeds the limit of %d levels of nesting", MaxDepth)
	}
	left := p.parsePrefix()
	for infixLevels[p.token] >= minLevel {
		operator, offset, level := p.token, p.start, infixLevels[p.token]
		p.readToken()
		if level == levelIs {
			left = p.parseIs(operator, offset, left)
			continue
		}
		left = newOperation(operator, offset, left, p.parseExpression(level+1))
		if level == levelComparison && infixLevels[p.token] == level {
			p.fail(p.start, "comparisons cannot be chained; combine them with AND")
		}
	}
	p.depth--
	return left
}

func (p *parser) parseIs(operator string, offset int, left *node) *node {
	isNegated, right := operator == "notnull", NewNull()
	if operator == "is" {
		isNegated = p.acceptToken("not")
		if right = keywordValues[p.token]; right.kind == Unset {
			p.failExpecting("NULL, TRUE or FALSE")
		}
		p.readToken()
	}
	test := newOperation("is", offset, left, newConstant(right))
	if isNegated {
		return newOperation("not", offset, test)
	}
	return test
}

func (p *parser) parsePrefix() *node {
	token, offset := p.token, p.start
	switch {
	case p.acceptToken("+"):
		return p.parseExpression(levelUnary)
	case p.acceptToken("-"):
		if p.acceptToken("9223372036854775808") {
			return newConstant(NewInt(math.MinInt64))
		}
		return newOperation("-", offset, newConstant(NewInt(0)), p.parseExpression(levelUnary))
	case p.acceptToken("~"):
		return newOperation("#", offset, newConstant(NewInt(-1)), p.parseExpression(levelBitwise+1))
	case p.acceptToken("not"):
		return newOperation("not", offset, p.parseExpression(levelNot))
	case p.acceptToken("("):
		defer p.expectToken(")")
		return p.parseExpression(levelOr)
	case p.acceptToken("case"):
		return p.parseCase(offset)
	case keywordValues[token].kind != Unset:
		p.readToken()
		return newConstant(keywordValues[token])
	case len(token) > 1 && token[0] == ':':
		defer p.readToken()
		return p.newVariable(p.text[p.start+1:p.end], offset)
	case ScanName(token) > 0:
		return p.parseCall()
	}
	return p.parseNumber()
}

func (p *parser) parseNumber() *node {
	length, isInteger := scanNumber(p.token)
	value := ParseNumber(p.token)
	switch {
	case length == 0:
		p.failExpecting("a value")
	case isInteger && value.kind != Int:
		p.fail(p.start, "%.40s is out of range for a 64-bit integer", p.token)
	case !isInteger:
		double, err := value.toDouble()
		if value = NewDouble(double); err != nil {
			p.fail(p.start, "%v", err)
		}
	}
	p.readToken()
	return newConstant(value)
}

// parseCase returns a node whose operands are pairs of condition and result, then the ELSE result.
func (p *parser) parseCase(offset int) *node {
	var operands []*node
	p.expectToken("when")
	for hasBranch := true; hasBranch; hasBranch = p.acceptToken("when") {
		operands = append(operands, p.parseExpression(levelOr))
		p.expectToken("then")
		operands = append(operands, p.parseExpression(levelOr))
	}
	otherwise := newConstant(NewNull())
	if p.acceptToken("else") {
		otherwise = p.parseExpression(levelOr)
	}
	p.expectToken("end")
	return newOperation("case", offset, append(operands, otherwise)...)
}

func (p *parser) parseCall() *node {
	name, offset := p.token, p.start
	definition, isKnown := functions[name]
	p.readToken()
	if p.token != "(" {
		p.fail(offset, "expected a value, found %.40q; a variable starts with a colon", name)
	} else if !isKnown {
		p.fail(offset, "unknown function %.40q", name)
	}
	p.readToken()
	var operands []*node
	for hasArgument := p.token != ")"; hasArgument; hasArgument = p.acceptToken(",") {
		operands = append(operands, p.parseExpression(levelOr))
	}
	p.expectToken(")")
	if len(operands) < definition.minArity || len(operands) > definition.maxArity {
		p.fail(offset, "%s takes %s, found %d", name, definition.describeArity(), len(operands))
	}
	if definition.hasSeed && len(operands) < definition.maxArity {
		operands = append(operands, p.newVariable("default_seed", offset))
	}
	p.expression.IsRandom = p.expression.IsRandom || definition.distribution != 0
	return newOperation(name, offset, operands...)
}
