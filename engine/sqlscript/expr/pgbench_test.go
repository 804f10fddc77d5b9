//go:build unix

package expr_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"lockscope/engine/servers/servertest"
	"lockscope/engine/sqlscript/expr"
)

// templates has the productions of a grammar: N is a numeric operand, and B a boolean one. They have few parentheses, so
// that precedence and associativity decide the result, and often the types.
var templates = map[rune][]string{
	'N': {
		"N + N", "N - N", "N * N", "N / N", "N % N", "N & N", "N | N", "N # N", "N << N", "N >> N", "- N", "+ N", "~ N", "(N)",
		"abs(N)", "int(N)", "double(N)", "mod(N, N)", "sqrt(N)", "least(N, N, N)", "greatest(N, N)", "hash(N)", "hash(N, N)",
		"hash_murmur2(N, N)", "hash_fnv1a(N)", "hash_fnv1a(N, N)", "permute(N, N)", "permute(N, 1000, N)",
		"case when B then N else N end", "case when N then N when B then N end",
	},
	'B': {
		"N = N", "N <> N", "N != N", "N < N", "N <= N", "N > N", "N >= N", "B and B", "B or B", "not B", "(B)",
		"N is null", "N isnull", "N notnull", "(B) is not null", "(B) is true", "(B) is not false", "N < N is false",
	},
}

var terminals = map[rune][]string{
	'N': {
		"0", "1", "2", "3", "7", "10", "63", "1000", "-5", "123456789012", "9223372036854775807", "2.5", "3.5", "0.1", "1e3", ".5",
		"4.", "-2.7", "1e300", "pi()", ":x", ":scale", "1", "2", "5", "12", "null",
	},
	'B': {"true", "false", "true", "false", "null"},
}

func generateExpression(generator *rand.Rand, symbol rune, depth int) string {
	if depth == 0 || generator.IntN(5) == 0 {
		return terminals[symbol][generator.IntN(len(terminals[symbol]))]
	}
	var text strings.Builder
	for _, r := range templates[symbol][generator.IntN(len(templates[symbol]))] {
		if templates[r] != nil {
			text.WriteString(generateExpression(generator, r, depth-1))
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}

var fixedExpressions = []string{
	"exp(1)", "exp(-3.5)", "exp(1000)", "ln(10)", "ln(0)", "ln(-1)", "pow(2, 10)", "power(2.5, -3)", "pow(-8, 0.5)", "pow(0, 0)",
	"-9223372036854775808", "9223372036854775808", "-9223372036854775808 / -1", "-9223372036854775808 % -1",
	"-9223372036854775808 * -1", "-1 * -9223372036854775808", "0 - -9223372036854775808", "int(9223372036854775807.0)",
	"1 / 0", "1.0 / 0", "1 % 0", "1e999", "5 or 0", "5 and 0", "not 1", "true = true", "true + 1", "1 < 2 < 3", "1 is true",
	"null or true", "null and false", "false and 1 / 0 = 1", "null + 1 / 0", "1 is null is null", "1 --1", "ABS(-1)", "TRUE AND True",
	"random(3, 3)", "random(4, 3)", "random(0, 9223372036854775807)", "random(null, 1)", "random_gaussian(5, 5, 2)",
	"random_gaussian(1, 9, 1.9)", "random_exponential(5, 5, 1)", "random_exponential(1, 9, 0)", "random_zipfian(5, 5, 1.5)",
	"permute(1, 0)", "permute(-1, 9223372036854775807, 3)", "least()", "abs(1, 2)", "pi(1)", "case end", "1 +", "(1", "debug(2)",
	"least(1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16)", "least(1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17)",
}

var debugPattern = regexp.MustCompile(`debug\(script=0,command=(\d+)\): (.*)`)

func TestExpressionsAgreeWithPgbench(t *testing.T) {
	runPgbench := func(script string) (string, error) {
		command := servertest.NewPostgresCommand(t, "pgbench", "-n", "-t1", "-Dx=42", "-Ddefault_seed=5432", "-f", "-")
		command.Stdin = strings.NewReader(script)
		output, err := command.CombinedOutput()
		return string(output), err
	}
	variables := map[string]expr.Value{"x": expr.NewInt(42), "scale": expr.NewInt(1), "default_seed": expr.NewInt(5432)}
	generator, texts := rand.New(rand.NewPCG(1, 2)), fixedExpressions
	for index := range 3000 {
		texts = append(texts, generateExpression(generator, rune("NNB"[index%3]), 1+index%4))
	}
	var script strings.Builder
	var validTexts []string
	var values []expr.Value
	for _, text := range texts {
		value, err := expr.EvaluateText(text, variables)
		line := fmt.Sprintf("\\set result debug(%s)\n", text)
		if err == nil {
			script.WriteString(line)
			validTexts, values = append(validTexts, text), append(values, value)
		} else if output, pgbenchErr := runPgbench(line); pgbenchErr == nil {
			t.Errorf("%s: %v, but pgbench gives %s", text, err, debugPattern.FindString(output))
		}
	}
	output, err := runPgbench(script.String())
	results := make([]string, len(values))
	for _, match := range debugPattern.FindAllStringSubmatch(output, -1) {
		number, _ := strconv.Atoi(match[1])
		results[number-1] = match[2]
	}
	for index, value := range values {
		if results[index] == "" {
			t.Fatalf("%s = %v, but pgbench fails: %v\n%s", validTexts[index], value, err, output[max(len(output)-900, 0):])
		}
		if !matchesDebugOutput(value, results[index]) {
			t.Errorf("%s = %v, but pgbench gives %s", validTexts[index], value, results[index])
		}
	}
	t.Logf("%d values and %d errors compared", len(values), len(texts)-len(values))
}

func matchesDebugOutput(value expr.Value, output string) bool {
	text, isDouble := strings.CutPrefix(output, "double ")
	if !isDouble {
		return output == map[expr.Kind]string{expr.Null: "null", expr.Bool: "boolean " + value.String(), expr.Int: "int " + value.String()}[value.Kind()]
	}
	expected, err := strconv.ParseFloat(text, 64)
	actual := expr.GetDouble(value)
	return err == nil && value.Kind() == expr.Double &&
		(actual == expected || math.IsNaN(actual) && math.IsNaN(expected) || math.Abs(actual/expected-1) < 1e-14)
}
