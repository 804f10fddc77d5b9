package sqlscript

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"lockscope/engine/sqlscript/expr"
)

// Options holds the inputs of a client, a set-up or an invariant.
type Options struct {
	// ClientID is the value of :client_id.
	ClientID int
	// Seed is the value of :random_seed and :default_seed. It must be the same throughout a run.
	Seed int64
	// Params has a value for each of Program.Params. If it is nil, the defaults apply.
	Params []int64
	// Random defaults to a generator seeded with Seed and ClientID.
	Random Random
}

// Client runs the requests of one lane, and keeps its variables between them. It serves one goroutine.
type Client struct {
	interpreter
	lane              *Lane
	transactionIndex  int
	startingVariables []expr.Value
	params, newParams []int64
}

// NewClient returns a client of lane, which is one of p.Lanes.
func (p *Program) NewClient(lane *Lane, host Host, options Options) *Client {
	c := &Client{lane: lane}
	c.initialise(p, host, options)
	c.host, c.startingVariables = host, slices.Clone(c.environment.Variables)
	c.params = p.resolveParams(options.Params)
	c.newParams = slices.Clone(c.params)
	return c
}

func (p *Program) resolveParams(overrides []int64) []int64 {
	values := make([]int64, len(p.Params))
	for index, param := range p.Params {
		values[index] = param.Default
	}
	copy(values, overrides)
	return values
}

func (in *interpreter) initialise(program *Program, executor Executor, options Options) {
	variables := make([]expr.Value, len(program.slots))
	variables[slotMySQL], variables[slotPostgres] = expr.NewBool(program.Database == MySQL), expr.NewBool(program.Database == Postgres)
	variables[slotRowCount], variables[slotRowCountAlias] = expr.NewInt(0), expr.NewInt(0)
	variables[slotClientID], variables[slotScale] = expr.NewInt(int64(options.ClientID)), expr.NewInt(1)
	variables[slotRandomSeed], variables[slotDefaultSeed] = expr.NewInt(options.Seed), expr.NewInt(options.Seed)
	in.program, in.executor, in.environment = program, executor, expr.Environment{Variables: variables, Random: &in.draws}
	for slot, value := range program.initialValues {
		in.assignVariable(slot, value)
	}
	for index, value := range program.resolveParams(options.Params) {
		variables[program.Params[index].slot] = expr.NewInt(value)
	}
	if options.Random == nil {
		options.Random = NewRandom(rand.New(rand.NewPCG(uint64(options.Seed), uint64(options.ClientID))))
	}
	in.draws = drawLog{random: options.Random, entries: make([]drawEntry, len(program.siteLines)), request: 1}
}

// SetParams gives a value for each of Program.Params. It takes effect at the next RunRequest.
func (c *Client) SetParams(values []int64) { copy(c.newParams, values) }

// RunRequest chooses a transaction and makes the first attempt at it.
func (c *Client) RunRequest() Outcome {
	for index, value := range c.newParams {
		if value != c.params[index] {
			c.params[index], c.environment.Variables[c.program.Params[index].slot] = value, expr.NewInt(value)
		}
	}
	if len(c.lane.Transactions) > 1 {
		c.transactionIndex = c.draws.random.ChooseTransaction(c.lane)
	}
	c.draws.request++
	copy(c.startingVariables, c.environment.Variables)
	return c.runAttempt()
}

// RetryRequest makes another attempt at the last request, with the same transaction, starting variables and draws.
func (c *Client) RetryRequest() Outcome {
	copy(c.environment.Variables, c.startingVariables)
	return c.runAttempt()
}

func (c *Client) runAttempt() Outcome {
	outcome := c.runBlock(&c.lane.Transactions[c.transactionIndex].block)
	outcome.Transaction = c.transactionIndex
	return outcome
}

// IsTransactionOpen reports whether the statements that have completed leave a transaction open.
func (c *Client) IsTransactionOpen() bool { return c.transaction.isOpen }

// IsTransactionOpenAfter reports whether a transaction will be open once statement, now in Execute, has succeeded.
func (c *Client) IsTransactionOpenAfter(statement *Statement) bool {
	state := c.transaction
	state.applyEffects(statement.effects)
	return state.isOpen
}

// GetLine returns the line of the statement or command in progress.
func (c *Client) GetLine() int { return c.line }

// GetVariable returns a variable's value. It is the zero Value if the variable is unassigned or not in the script.
func (c *Client) GetVariable(name string) expr.Value {
	if slot, isUsed := c.program.slots[getVariableKey(name)]; isUsed {
		return c.environment.Variables[slot]
	}
	return expr.Value{}
}

// ListVariables returns those that have a value, except the automatic ones and the parameters, in order of first use.
func (c *Client) ListVariables() (variables []Variable) {
	names := make([]string, len(c.program.slots))
	for name, slot := range c.program.slots {
		names[slot] = name
	}
	for slot, value := range c.environment.Variables {
		if slot >= len(automaticVariables) && value.Kind() != expr.Unset && !slices.ContainsFunc(c.program.Params, func(param Param) bool { return param.slot == slot }) {
			variables = append(variables, Variable{names[slot], value})
		}
	}
	return variables
}

// RunSetup runs the shared @setup sections, and then those of lane. The error is an *Error.
func (p *Program) RunSetup(lane *Lane, executor Executor, options Options) error {
	var in interpreter
	in.initialise(p, executor, options)
	for _, block := range lane.setup {
		if outcome := in.runBlock(block); outcome.Assertion != nil {
			return outcome.Assertion.newError("the assertion is false: %v", outcome.Assertion)
		} else if outcome.Err != nil {
			return outcome.Err
		}
	}
	return nil
}

// CheckInvariant returns nil if invariant holds. It starts no transaction. The error is an *Error.
func (p *Program) CheckInvariant(invariant *Invariant, executor Executor, options Options) (*Violation, error) {
	in := interpreter{isInvariant: true}
	in.initialise(p, executor, options)
	outcome := in.runBlock(&invariant.block)
	if in.offendingRows == nil && outcome.Assertion == nil {
		return nil, outcome.Err
	}
	return &Violation{Invariant: invariant, Result: *cmp.Or(in.offendingRows, &Result{}), Assertion: outcome.Assertion}, nil
}

// drawLog replays a request's draws in its later attempts. Keying them by call site keeps them aligned when an attempt
// takes other branches; a call whose range has changed draws again.
type drawLog struct {
	random  Random
	entries []drawEntry // by expr.Draw.Site
	request uint64
}

type drawEntry struct {
	request uint64
	draw    expr.Draw
	value   int64
}

// DrawValue implements expr.Source.
func (l *drawLog) DrawValue(draw expr.Draw) int64 {
	entry := &l.entries[draw.Site]
	if entry.request != l.request || entry.draw != draw {
		*entry = drawEntry{l.request, draw, l.random.DrawValue(draw)}
	}
	return entry.value
}
