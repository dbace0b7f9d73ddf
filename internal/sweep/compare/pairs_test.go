package compare

import (
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"switchpoint/internal/tuning"
)

// simulate compares sides of a known speed-up under some noise on log times.
func simulate(t *testing.T, seed uint64, speedUp float64, budget time.Duration, noise func(*rand.Rand, int) float64) tuning.Finding {
	random, runs := rand.New(rand.NewPCG(seed, 0)), 0
	finding, err := pairing{
		warmUps: 1, budget: budget, precision: 0.02, random: random,
		spent: func() time.Duration { return time.Duration(runs) * time.Second },
		run: func(side int) (float64, error) {
			runs++
			return math.Exp(noise(random, runs)) / []float64{1, speedUp}[side], nil
		},
	}.measure()
	if err != nil || time.Duration(runs)*time.Second > budget {
		t.Fatalf("%d runs in %s: %v", runs, budget, err)
	}
	return finding
}

func TestTheStatedConfidenceHolds(t *testing.T) {
	normal := func(sigma float64) func(*rand.Rand, int) float64 {
		return func(r *rand.Rand, _ int) float64 { return sigma * r.NormFloat64() }
	}
	for name, noise := range map[string]func(*rand.Rand, int) float64{
		"1% noise": normal(0.01), "2% noise": normal(0.02), "3% noise": normal(0.03), "10% noise": normal(0.1),
		"rare stalls": func(r *rand.Rand, _ int) float64 { return 0.02*r.NormFloat64() + 0.7*float64(r.IntN(20)/19) },
		"two humps":   func(r *rand.Rand, _ int) float64 { return 0.02*r.NormFloat64() + math.Ln2*float64(r.IntN(2)) },
		"heavy tails": func(r *rand.Rand, _ int) float64 {
			return 0.02*r.NormFloat64() + r.ExpFloat64()/2.5*float64(r.IntN(10)/9)
		},
		"drift": func(r *rand.Rand, run int) float64 {
			return 0.02*r.NormFloat64() + 0.01*float64(run) + 0.3*float64(run/25%2)
		},
		"order": func(r *rand.Rand, run int) float64 { return 0.01*r.NormFloat64() + 0.05*float64(run%2) },
	} {
		const comparisons = 1000
		missed, early := 0, 0
		for seed := range uint64(comparisons) {
			finding := simulate(t, seed, 1.1, 80*time.Second, noise)
			if finding.Gain.Low > 1.1 || finding.Gain.High < 1.1 {
				missed++
			}
			if finding.Tight {
				early++
			}
		}
		t.Logf("simulated %s: %d of %d intervals missed the truth, and %d stopped early", name, missed, comparisons, early)
		if missed > comparisons/20 || name == "2% noise" && early < comparisons/2 {
			t.Fail()
		}
	}
}

func TestOutcomes(t *testing.T) {
	for speedUp, want := range map[float64]tuning.Outcome{1.1: tuning.Faster, 0.9: tuning.Slower, 1: tuning.Unclear} {
		if got := simulate(t, 1, speedUp, time.Minute, func(r *rand.Rand, _ int) float64 { return 0.05 * r.NormFloat64() }); got.Outcome != want {
			t.Errorf("%v: %+v", speedUp, got)
		}
	}
}

func TestTheMetricIsTheLastMatchHoweverOutputIsCut(t *testing.T) {
	output := "time = 9\n" + strings.Repeat("x", 3*maxLineBytes) + "\ntime = 1.5D+01\r\nbye"
	for _, size := range []int{1, 7, len(output)} {
		p := picker{metric: regexp.MustCompile(`time = (.*)$`)}
		for piece := range slices.Chunk([]byte(output), size) {
			_, _ = p.Write(piece)
		}
		if figure, err := p.figure(); figure != 15 || err != nil {
			t.Errorf("in pieces of %d: %v, %v", size, figure, err)
		}
	}
}
