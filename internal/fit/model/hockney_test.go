package model

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"switchpoint/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Seeded(m) }

func TestFitRecoversParametersOfAnyScale(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		alpha := math.Pow(10, rapid.Float64Range(-1, 3).Draw(t, "log alpha"))
		want := Hockney{alpha, alpha / math.Pow(10, rapid.Float64Range(2, 5).Draw(t, "log half-speed size"))}
		var points []Point
		for bytes := 8; bytes <= 4<<20; bytes *= 2 {
			points = append(points, Point{bytes, want.Micros(bytes)})
		}
		got, err := FitHockney(points)
		if err != nil || math.Abs(got.Alpha/want.Alpha-1) > 1e-3 || math.Abs(got.Beta/want.Beta-1) > 1e-3 {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	})
}

func TestFitStaysNonNegative(t *testing.T) {
	if got, err := FitHockney([]Point{{1000, 1}, {2000, 3}, {4000, 9}}); err != nil || got.Alpha < 0 || got.Alpha > 1e-3 || got.Beta <= 0 {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := FitHockney([]Point{{8, 1}, {8, 2}}); err == nil {
		t.Error("one size was enough for a line")
	}
}

func TestOvertaken(t *testing.T) {
	eager, rendezvous := Hockney{1, 0.5}, Hockney{101, 0.25}
	if bytes, ok := eager.Overtaken(rendezvous); !ok || bytes != 400 {
		t.Errorf("got %d, %v", bytes, ok)
	}
	if _, ok := rendezvous.Overtaken(eager); ok {
		t.Error("the steeper line won for good")
	}
}
