package model

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// noisy returns 25 times for each size, each off by 5%.
func noisy(random *rand.Rand, micros func(bytes float64) float64) (points []Point) {
	for bytes := 8; bytes <= 4<<20; bytes *= 2 {
		for range 25 {
			points = append(points, Point{bytes, micros(float64(bytes)) * (1 + 0.05*random.NormFloat64())})
		}
	}
	return points
}

func TestKnownParametersComeBackFromNoisyData(t *testing.T) {
	const change = 32 << 10
	want := LogGP{Segments: []LogGPSegment{
		{Latency: 2, Overhead: 0.5, Gap: 0.8, PerByte: 1e-3},
		{FromBytes: change, Latency: 100, Overhead: 20, Gap: 80, PerByte: 4e-4},
	}}
	var worst float64
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		path, err := FitPath(RoundTrips{
			OneWay: noisy(random, want.Send), Gap: noisy(random, want.Gap),
			Overhead: noisy(random, func(bytes float64) float64 { return want.at(bytes).Overhead }),
		}, noisy(random, func(bytes float64) float64 { return 0.05 + 2e-4*bytes }))
		if err != nil || !slices.Equal(path.Hockney.starts(), []int{0, change}) {
			t.Fatalf("seed %d: segments from %v, %v", seed, path.Hockney.starts(), err)
		}
		ratios := []float64{path.Gamma / 2e-4, path.LogP.Latency / 2, path.LogP.Overhead / 0.5}
		for i, s := range want.Segments {
			got, line := path.LogGP.Segments[i], path.Hockney.Segments[i]
			ratios = append(ratios, got.Latency/s.Latency, got.Overhead/s.Overhead, got.Gap/s.Gap, got.PerByte/s.PerByte,
				line.Alpha/(s.Latency+2*s.Overhead), line.Beta/s.PerByte)
		}
		worst = max(worst, slices.Max(ratios)-1, 1-slices.Min(ratios))
	}
	t.Logf("simulated, 5%% noise: the worst parameter of 10 fits is off by %.1f%% (target: 5%%)", 100*worst)
	if worst > 0.05 {
		t.Fail()
	}
}

func TestIntervalsHoldTheTruth(t *testing.T) {
	random, want := rand.New(rand.NewPCG(1, 0)), Hockney{3, 1e-3}
	const fits = 400
	misses := 0
	for range fits {
		points := Medians(noisy(random, want.at))
		line, err := FitHockney(points)
		if err != nil {
			t.Fatal(err)
		}
		if beta := intervals(lineTerms(points), []float64{line.Alpha, line.Beta})[1]; beta[0] > want.Beta || beta[1] < want.Beta {
			misses++
		}
	}
	if misses < fits/100 || misses > fits/10 {
		t.Errorf("95%% intervals missed %d times of %d", misses, fits)
	}
}

func TestAPoorFitWarns(t *testing.T) {
	var zigzag []Point
	for i := range 20 {
		zigzag = append(zigzag, Point{8 << i, math.Pow(3, float64(i%2))})
	}
	if fit, err := FitPiecewise(zigzag); err != nil || len(fit.Warnings) == 0 || len(fit.Segments) > maxSegments {
		t.Errorf("%+v, %v", fit, err)
	}
}
