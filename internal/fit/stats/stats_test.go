package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMeanAgreesWithTheTables(t *testing.T) {
	// Mean 3 and standard error 0.7071, with t = 2.776 at 4 degrees of freedom.
	e := Mean([]float64{1, 2, 3, 4, 5})
	if low := math.Log(e.Gain().Low); math.Abs(low-1.0368) > 1e-3 || math.Abs(e.PPositive()-0.00662) > 1e-4 {
		t.Errorf("lower bound %v, p %v", low, e.PPositive())
	}
	if one := Mean([]float64{7}); one.Known() || one.PPositive() != 1 || one.PNegative() != 1 {
		t.Error("one value proves something")
	}
}

func TestHolm(t *testing.T) {
	if got := Holm([]float64{0.03, 0.01, 0.04, 0.015}, 0.05); !slices.Equal(got, []bool{false, true, false, true}) {
		t.Error(got)
	}
}

// Launch-wide noise must not shrink with the number of cells.
func TestIntervalsCoverWithCorrelatedAndMissingCells(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	side := func() Estimate {
		cells := make([][]Observation, 30)
		for launch := range 6 {
			shared := 0.05 * random.NormFloat64()
			for i := range cells {
				if launch < 2 || random.Float64() > 0.2 {
					cells[i] = append(cells[i], Observation{launch, float64(i) + shared + 0.03*random.NormFloat64()})
				}
			}
		}
		return MeanOfCells(cells)
	}
	const tries = 2000
	misses := 0
	for range tries {
		if gain := Combine([]Estimate{side(), side()}, []float64{1, -1}).Gain(); gain.Low > 1 || gain.High < 1 {
			misses++
		}
	}
	if share := float64(misses) / tries; share > 0.06 || share < 0.02 {
		t.Errorf("95%% intervals missed %.1f%% of the time", 100*share)
	}
}

func TestOneInterruptedTrialHardlyCounts(t *testing.T) {
	if e := MeanOfCells([][]Observation{{{0, 0}, {1, 0}, {2, 0}, {3, 0}, {4, math.Log(50)}}}); e.Mean > 0.05 {
		t.Errorf("mean %v", e.Mean)
	}
}
