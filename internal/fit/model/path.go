package model

import "fmt"

// A Path is the three models of the way between two ranks.
type Path struct {
	Hockney Piecewise `json:"hockney"`
	LogP    LogP      `json:"logp"`
	LogGP   LogGP     `json:"loggp"`
	// Gamma is what reducing costs a byte.
	Gamma         float64   `json:"gamma_us_per_byte"`
	GammaInterval *Interval `json:"gamma_interval"`
}

// FitPath fits the models to round trips, and to times of local reductions.
func FitPath(trips RoundTrips, reductions []Point) (path Path, err error) {
	trips = RoundTrips{Medians(trips.OneWay), Medians(trips.Gap), Medians(trips.Overhead)}
	if path.Hockney, err = FitPiecewise(trips.OneWay); err != nil {
		return Path{}, fmt.Errorf("single messages: %w", err)
	}
	if path.LogGP, err = fitLogGP(trips, path.Hockney); err != nil {
		return Path{}, fmt.Errorf("LogGP: %w", err)
	}
	if path.LogP, err = fitLogP(trips, path.LogGP); err != nil {
		return Path{}, fmt.Errorf("LogP: %w", err)
	}
	line, err := FitHockney(reductions)
	if err != nil {
		return Path{}, fmt.Errorf("reducing: %w", err)
	}
	path.Gamma, path.GammaInterval = line.Beta, intervals(lineTerms(reductions), []float64{line.Alpha, line.Beta})[1]
	return path, nil
}

// A Kind names one of the models.
type Kind string

// The kinds.
const (
	HockneyKind Kind = "hockney"
	LogPKind    Kind = "logp"
	LogGPKind   Kind = "loggp"
)

// Kinds returns all kinds.
func Kinds() []Kind { return []Kind{HockneyKind, LogPKind, LogGPKind} }

type messages interface {
	Send(bytes float64) float64
	Gap(bytes float64) float64
}

// A Network prices messages and reductions for the collectives' formulas.
type Network struct {
	messages
	gamma float64
}

// Reduce predicts the time to combine two buffers.
func (n Network) Reduce(bytes float64) float64 { return n.gamma * bytes }

// Network returns the path under one of its models.
func (p Path) Network(kind Kind) Network {
	switch kind {
	case HockneyKind:
		return Network{p.Hockney, p.Gamma}
	case LogPKind:
		return Network{p.LogP, p.Gamma}
	}
	return Network{p.LogGP.busy(), p.Gamma}
}

// Network returns the network of a single line, on which reducing is free.
func (h Hockney) Network() Network { return Network{Piecewise{Segments: []Segment{{Hockney: h}}}, 0} }
