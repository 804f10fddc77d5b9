package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"lockscope/engine/config"
	"lockscope/engine/format"
)

// lengthFlags set the length of a headless run.
type lengthFlags struct {
	cmd                     *cobra.Command
	duration, warmup, drain textValue
	requests                int64
	repeat                  int
}

func addLengthFlags(cmd *cobra.Command) *lengthFlags {
	const kind = "duration"
	f, flags := &lengthFlags{cmd: cmd}, cmd.Flags()
	f.duration, f.warmup, f.drain = textValue{"", kind}, textValue{"0", kind}, textValue{format.Duration(config.DefaultDrain), kind}
	flags.Var(&f.duration, "duration", fmt.Sprintf("how long requests arrive (default %s, or one burst; longer if faults or --require need it)", config.DefaultDuration))
	flags.Int64Var(&f.requests, "requests", 0, "stop after this `number` of requests in each lane")
	flags.Var(&f.warmup, "warmup", "run this long before measuring")
	flags.Var(&f.drain, "drain", "longest wait for requests after the last arrival; the rest are unfinished")
	flags.IntVar(&f.repeat, "repeat", 1, "pool this `number` of runs, with confidence intervals")
	return f
}

func parseDurationFlag(flag *pflag.Flag) (time.Duration, error) {
	value, err := format.ParseDuration(flag.Value.String())
	if err != nil {
		return 0, fmt.Errorf("%s: %s %w", flag.Name, format.Quote(flag.Value.String()), err)
	}
	return value, nil
}

// apply puts the flags that were given into the plan. The caller validates it.
func (f *lengthFlags) apply(plan *config.Plan) error {
	flags := f.cmd.Flags()
	if flags.Changed("duration") || flags.Changed("requests") {
		plan.Length = config.Length{Requests: f.requests}
	}
	if flags.Changed("repeat") {
		plan.Repeat = f.repeat
	}
	for _, span := range []struct {
		name        string
		destination *time.Duration
		mayBeZero   bool
	}{{"duration", &plan.Duration, false}, {"warmup", &plan.Warmup, true}, {"drain", &plan.Drain, false}} {
		flag := flags.Lookup(span.name)
		if !flag.Changed {
			continue
		}
		value, err := parseDurationFlag(flag)
		if err != nil {
			return markInputError(err)
		}
		if *span.destination = value; value == 0 && !span.mayBeZero {
			return markInputError(fmt.Errorf("%s: 0 is not allowed; use up to %.0fh", span.name, config.MaxDuration.Hours()))
		}
	}
	switch {
	case flags.Changed("requests") && f.requests == 0:
		return markInputError(fmt.Errorf("requests: 0 is not allowed; use 1 to %d", config.MaxRequests))
	case f.repeat == 0:
		return markInputError(fmt.Errorf("repeat: 0 is not allowed; use 1 to %d", config.MaxRepeat))
	}
	return markInputError(plan.CheckFaults())
}
