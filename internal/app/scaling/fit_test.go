package scaling

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"switchpoint/internal/tuning/profile"
)

// Each law has a constant as large as its smallest point, as start-up costs give.
func TestKnownLawsGetTheirLeadingTerm(t *testing.T) {
	laws := [][]Factor{
		{{"n", 1, 0, false, 0}}, {{"n", 2, 0, false, 0}}, {{"n", 3, 0, false, 0}}, {{"n", 1, 1, false, 0}}, {{"n", 0.5, 0, false, 0}}, {{"n", 1.5, 0, false, 0}}, {{"n", 2, 1, false, 0}}, {{"n", 0, 1, false, 0}},
		{{"n", 2, 0, false, 0}, {profile.Ranks, -1, 0, false, 0}}, {{"n", 1, 0, false, 0}, {profile.Ranks, 0, 1, false, 0}},
	}
	right, covered := 0, 0
	for seed := range uint64(100) {
		random, truth := rand.New(rand.NewPCG(seed, 0)), Term{1, laws[seed%10]}
		parameters, counts := []string{"n"}, []float64{2}
		if len(truth.Factors) > 1 {
			parameters, counts = append(parameters, profile.Ranks), []float64{2, 4, 8, 16}
		}
		setting := func(n, ranks float64) profile.Setting {
			return WithRanks(profile.Setting{{Name: "n", Value: n}}, int(ranks))
		}
		law := Law{truth, {Coefficient: random.Float64() * min(truth.shape(setting(4, 2)), truth.shape(setting(4, counts[len(counts)-1])))}}
		var points []Point
		for _, n := range []float64{4, 8, 16, 32, 64, 128} {
			for _, ranks := range counts {
				noisy := func() float64 { return law.At(setting(n, ranks)) * (1 + 0.05*random.NormFloat64()) }
				points = append(points, Point{At: setting(n, ranks), Values: []float64{noisy(), noisy(), noisy()}})
			}
		}
		fit, far := fitLaw(points, parameters, prior{}), setting(512, 16)
		if slices.Equal(slices.MaxFunc(fit.Law, func(a, b Term) int { return cmp.Compare(Law{a}.At(far), Law{b}.At(far)) }).Factors, truth.Factors) {
			right++
		} else {
			t.Logf("%s was taken for %s", law, fit.Law)
		}
		if e := fit.At(far); e.Low <= law.At(far) && law.At(far) <= e.High {
			covered++
		}
	}
	t.Logf("simulated laws: %d of 100 got their leading term, and %d intervals held the truth at four times the size", right, covered)
	if right < 90 || covered < 90 {
		t.Fail()
	}
}

// Quantum ESPRESSO's seconds by its cutoff. At 160 its grid is a power of two.
func TestALuckySizeDoesNotBendTheLaw(t *testing.T) {
	var points []Point
	for n, seconds := range map[float64]float64{40: 0.22, 60: 0.46, 80: 0.70, 110: 1.17, 160: 1.42} {
		points = append(points, Point{At: profile.Setting{{Name: "n", Value: n}}, Values: []float64{0.97 * seconds, seconds, 1.05 * seconds}})
	}
	if fit := fitLaw(points, []string{"n"}, prior{}); fit.Law[0].Factors[0] != (Factor{"n", 1.5, 0, false, 0}) {
		t.Error(fit.Formula)
	}
}
