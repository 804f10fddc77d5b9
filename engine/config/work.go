package config

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"lockscope/engine/format"
)

// WorkShape is the distribution of the work time.
type WorkShape string

// The work shapes. Work is the median of LogNormalWork, and the mean of the others.
const (
	ConstantWork    WorkShape = "constant"
	ExponentialWork WorkShape = "exponential"
	BimodalWork     WorkShape = "bimodal"
	LogNormalWork   WorkShape = "lognormal"
)

const (
	// defaultTailRatio is work-p99 / work until work-p99 is set.
	defaultTailRatio = 10
	// acceptedExpiryOdds is the number of holds in which unbounded work may outlast a safe lease once.
	acceptedExpiryOdds = 1e9
	// statementAllowance is the servers' own time for the statements on one item, with cold caches.
	statementAllowance = 2 * time.Millisecond
)

var normalP99 = distuv.UnitNormal.Quantile(0.99)

func (p *Params) updateDefaultWorkP99() {
	if p.DefaultWorkP99 {
		p.WorkP99 = defaultTailRatio * p.Work
	}
}

func (p *Params) validateWork() error {
	if p.WorkShape == LogNormalWork && (p.WorkP99 < p.Work || p.Work == 0 && p.WorkP99 > 0) {
		return fmt.Errorf("work-p99: %s is not allowed with work=%s; lognormal work needs a median above 0, and a p99 at least as long",
			format.Duration(p.WorkP99), format.Duration(p.Work))
	}
	return nil
}

func (p *Params) computeWorkSigma() float64 {
	return math.Log(float64(p.WorkP99)/float64(p.Work)) / normalP99
}

// computeLogNormalWork returns the work time at a standard normal deviate.
func (p *Params) computeLogNormalWork(deviate float64) time.Duration {
	if p.Work == 0 {
		return 0
	}
	return time.Duration(min(float64(MaxDuration), float64(p.Work)*math.Exp(p.computeWorkSigma()*deviate)))
}

// SampleWork draws one request's work time.
func (p *Params) SampleWork(random *rand.Rand) time.Duration {
	switch p.WorkShape {
	case ExponentialWork:
		return time.Duration(float64(p.Work) * random.ExpFloat64())
	case BimodalWork:
		return p.Work / 20 * time.Duration(1+38*random.IntN(2))
	case LogNormalWork:
		return p.computeLogNormalWork(random.NormFloat64())
	}
	return p.Work
}

// ComputeLongestWork returns the time that one request's work does not exceed, with the servers' own time for its statements.
func (p *Params) ComputeLongestWork() time.Duration {
	longestWork := p.Work
	switch p.WorkShape {
	case ExponentialWork:
		longestWork = time.Duration(float64(p.Work) * math.Log(acceptedExpiryOdds))
	case BimodalWork:
		longestWork = p.Work / 20 * 39
	case LogNormalWork:
		longestWork = p.computeLogNormalWork(-distuv.UnitNormal.Quantile(1 / acceptedExpiryOdds))
	}
	return longestWork + statementAllowance
}

func (p *Params) computeMeanWork() time.Duration {
	if p.WorkShape == LogNormalWork {
		return p.computeLogNormalWork(p.computeWorkSigma() / 2)
	}
	return p.Work
}

// ComputeWorkVariability returns the squared coefficient of variation of the work time.
func (p *Params) ComputeWorkVariability() float64 {
	switch {
	case p.Work == 0 || p.WorkShape == ConstantWork:
		return 0
	case p.WorkShape == LogNormalWork:
		return math.Expm1(math.Pow(p.computeWorkSigma(), 2))
	case p.WorkShape == BimodalWork:
		return 0.95 * 0.95
	}
	return 1
}
