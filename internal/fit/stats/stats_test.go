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

func TestDiscoveries(t *testing.T) {
	// The cutoffs are 0.0125, 0.025, 0.0375 and 0.05, and the third carries the first two.
	if got := Discoveries([]float64{0.03, 0.02, 0.06, 0.035}, 0.05); !slices.Equal(got, []bool{true, true, false, true}) {
		t.Error(got)
	}
}

// Launch-wide noise must not shrink with the number of cells.
func TestIntervalsCoverWithCorrelatedAndMissingCells(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	side := func() [][]Observation {
		cells := make([][]Observation, 30)
		for launch := range 6 {
			shared := 0.05 * random.NormFloat64()
			for i := range cells {
				if launch < 2 || random.Float64() > 0.2 {
					cells[i] = append(cells[i], Observation{launch, math.Exp(float64(i) + shared + 0.03*random.NormFloat64())})
				}
			}
		}
		return cells
	}
	const tries = 2000
	misses := 0
	for range tries {
		var cells []Cell
		tuned := side()
		for i, baseline := range side() {
			cells = append(cells, Cell{baseline, tuned[i], 1})
		}
		if SpeedUp(cells...).Gain().IsClear() {
			misses++
		}
	}
	if share := float64(misses) / tries; share > 0.06 || share < 0.02 {
		t.Errorf("95%% intervals missed %.1f%% of the time", 100*share)
	}
}

func observed(times ...float64) (observations []Observation) {
	for round, time := range times {
		observations = append(observations, Observation{round, time})
	}
	return observations
}

func TestASlowLaunchCountsInFull(t *testing.T) {
	gain := SpeedUp(Cell{observed(1, 1, 1, 1, 1), observed(0.7, 0.7, 3, 0.7, 0.7), 1}).Gain()
	if math.Abs(gain.Ratio-1/1.16) > 1e-9 || gain.IsClear() {
		t.Error(gain)
	}
}

func TestDriftThatBothSidesShareCancels(t *testing.T) {
	if gain := SpeedUp(Cell{observed(2, 4, 8, 6), observed(1, 2, 4, 3), 1}).Gain(); gain.Low < 1.99 || gain.High > 2.01 {
		t.Error(gain)
	}
}

func TestAFewRoundsThatAgreeProveLittle(t *testing.T) {
	two := SpeedUp(Cell{observed(2, 2), observed(1, 1), 1})
	if two.PPositive() != 1.0/16 || two.Gain().IsClear() || two.Nominal().PPositive() > 0.001 {
		t.Errorf("p %v, gain %v", two.PPositive(), two.Gain())
	}
	if four := Pool(two, Estimate{}, two); four.PPositive() != 1.0/256 || !four.Gain().IsClear() {
		t.Errorf("p %v, gain %v", four.PPositive(), four.Gain())
	}
}
