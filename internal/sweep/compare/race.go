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

// An Entrant is one way to run a program.
type Entrant struct{ Command, Env []string }

// A Heat is an entrant's few runs. Its figure is their median, and lower is better.
type Heat struct {
	Figure  float64
	Failure error
}

func (p Program) runAs(ctx context.Context, e Entrant) (float64, error) {
	p.Command = e.Command
	figure, err := p.run(ctx, e.Env)
	if p.HigherIsBetter {
		figure = 1 / figure
	}
	return figure, err
}

// Screen runs entrants in rounds of random order: one, and up to three if there is
// time. The best of its figures runs high, so it only picks one for a Duel.
func (p Program) Screen(ctx context.Context, entrants []Entrant, budget time.Duration) ([]Heat, error) {
	const mostRounds = 3
	heats, figures, began := make([]Heat, len(entrants)), make([][]float64, len(entrants)), time.Now()
	for round := range time.Duration(mostRounds) {
		if round > 0 && time.Since(began)/round*(round+1) > budget {
			break
		}
		for _, i := range rand.Perm(len(entrants)) {
			if heats[i].Failure != nil {
				continue
			}
			figure, err := p.runAs(ctx, entrants[i])
			if figures[i] = append(figures[i], figure); errors.As(err, &failure{}) {
				heats[i] = Heat{math.Inf(1), err}
			} else if heats[i].Figure = stats.Median(figures[i]); err != nil {
				return nil, err
			}
		}
	}
	return heats, nil
}

// Duel compares a second entrant with a first, in fresh pairs of runs.
func (p Program) Duel(ctx context.Context, sides [2]Entrant, budget time.Duration, precision float64) (tuning.Finding, error) {
	began := time.Now()
	return pairing{
		insist: true, budget: budget, precision: precision, random: rand.New(rand.NewPCG(rand.Uint64(), 0)),
		spent: func() time.Duration { return time.Since(began) },
		run:   func(i int) (float64, error) { return p.runAs(ctx, sides[i]) },
	}.measure()
}
