package terminal

import (
	"strings"
	"testing"

	"switchpoint/internal/fit/model"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/sweep/imports"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// These sizes are too small for their bytes to show beside the noise.
func TestAParameterThatIsNoiseIsNotShown(t *testing.T) {
	var times, overheads []model.Point
	for i, micros := range []float64{1, 1.04, 0.97, 1.03, 0.96, 1.02, 1.01} {
		times = append(times, model.Point{Bytes: 8 << (2 * i), Micros: micros})
		overheads = append(overheads, model.Point{Bytes: 8 << (2 * i), Micros: micros / 4})
	}
	path, err := model.FitPath(model.RoundTrips{OneWay: times, Gap: times, Overhead: overheads}, times)
	if err != nil {
		t.Fatal(err)
	}
	paths := []tuning.Path{{Transport: protocols.SharedMemory, Path: path}}
	p := newPage()
	p.paths(paths)
	for name, text := range map[string]string{
		"sweep": p.String(),
		"fit":   Fits(imports.Fits{Fit: imports.Fit{Hockney: path.Hockney, LogP: &path.LogP, LogGP: &path.LogGP, Gamma: &path.Gamma}}),
		"place": p2p.Of([]tuning.Result{{Paths: paths}}, "").Memory.String(),
	} {
		if strings.Contains(text, "B/s") || !strings.Contains(text, "can hardly tell it from 0") {
			t.Errorf("%s prints:\n%s", name, text)
		}
	}
	if text := p.String(); !strings.Contains(text, "0.50 us  0.25 us  1.00 us") {
		t.Errorf("L, o and g are determined, but it prints:\n%s", text)
	}
}
