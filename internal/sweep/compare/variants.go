package compare

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"switchpoint/internal/fit/stats"
	"switchpoint/internal/tuning"
)

// A Variant is one way to run a program.
type Variant struct{ Command, Env []string }

// A Screening is a variant's few runs. Its figure is their median, and lower is better.
type Screening struct {
	Figure  float64
	Failure error
}

func (p Program) runAs(ctx context.Context, e Variant) (float64, error) {
	p.Command = e.Command
	figure, err := p.run(ctx, e.Env)
	if p.HigherIsBetter {
		figure = 1 / figure
	}
	return figure, err
}

// Screen runs variants in rounds of random order: one, and up to three if there is
// time. The best of its figures runs high, so it only picks one for CompareVariants.
func (p Program) Screen(ctx context.Context, variants []Variant, budget time.Duration) ([]Screening, error) {
	const mostRounds = 3
	screenings, figures, began := make([]Screening, len(variants)), make([][]float64, len(variants)), time.Now()
	for round := range time.Duration(mostRounds) {
		if round > 0 && time.Since(began)/round*(round+1) > budget {
			break
		}
		for _, i := range rand.Perm(len(variants)) {
			if screenings[i].Failure != nil {
				continue
			}
			figure, err := p.runAs(ctx, variants[i])
			if figures[i] = append(figures[i], figure); errors.As(err, &failure{}) {
				screenings[i] = Screening{math.Inf(1), err}
			} else if screenings[i].Figure = stats.Median(figures[i]); err != nil {
				return nil, err
			}
		}
	}
	return screenings, nil
}

// CompareVariants compares a second variant with a first, in fresh pairs of runs.
func (p Program) CompareVariants(ctx context.Context, sides [2]Variant, budget time.Duration, precision float64) (tuning.Finding, error) {
	began := time.Now()
	return pairing{
		insist: true, budget: budget, precision: precision, random: rand.New(rand.NewPCG(rand.Uint64(), 0)),
		spent: func() time.Duration { return time.Since(began) },
		run:   func(i int) (float64, error) { return p.runAs(ctx, sides[i]) },
	}.measure()
}
