package compare

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"switchpoint/internal/fit/stats"
	"switchpoint/internal/tuning"
)

// pairing is how runs are paired, and for how long.
type pairing struct {
	warmUps   int
	insist    bool
	budget    time.Duration
	precision float64
	random    *rand.Rand
	// run returns a side's figure, where lower is better, or a failure.
	run func(side int) (float64, error)
	// spent is the clock.
	spent func() time.Duration
}

// A failure is a run that gave no figure.
type failure struct{ error }

// measure runs pairs until the interval is tight, or another would not fit.
func (p pairing) measure() (tuning.Finding, error) {
	times := stats.Cell{Weight: 1}
	var gain stats.Estimate
	for pair := -p.warmUps; !gain.IsTight(pair, p.precision); pair++ {
		if done := pair + p.warmUps; done > 0 {
			cost := p.spent() / time.Duration(done)
			if pair >= stats.FewestPairs && p.spent()+cost > p.budget {
				break
			} else if needed := cost * time.Duration(p.warmUps+stats.FewestPairs); pair < stats.FewestPairs && needed > p.budget && !p.insist {
				return tuning.Finding{}, fmt.Errorf("a pair of runs takes %s, so a budget of %s is too small for %d: use --budget %s or more",
					cost.Round(time.Millisecond), p.budget, stats.FewestPairs, (2*needed + time.Second).Truncate(time.Second))
			}
		}
		var figures [2]float64
		for _, side := range p.random.Perm(len(figures)) {
			var err error
			if figures[side], err = p.run(side); errors.As(err, &failure{}) {
				return tuning.FailedOn(side, err.Error(), len(times.Tuned)), nil
			} else if err != nil {
				return tuning.Finding{}, err
			}
		}
		if pair >= 0 {
			times.Baseline = append(times.Baseline, stats.Observation{Round: pair, Time: figures[0]})
			times.Tuned = append(times.Tuned, stats.Observation{Round: pair, Time: figures[1]})
		}
		if pair > 0 {
			gain = stats.SpeedUp(times)
		}
	}
	return tuning.Found(gain, len(times.Tuned), gain.IsTight(len(times.Tuned), p.precision)), nil
}
