package imports

import (
	"fmt"
	"slices"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/sweep/formats"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
)

// A Fit is the models of one series of times.
type Fit struct {
	Op        collectives.Op `json:"operation"`
	Algorithm string         `json:"algorithm"`
	formats.Kind
	// Ranks and Nodes are 0 if the file does not say.
	Ranks   int             `json:"ranks"`
	Nodes   int             `json:"nodes"`
	Sizes   int             `json:"sizes"`
	Hockney model.Piecewise `json:"hockney"`
	// The rest needs gaps and overheads beside a ping-pong, as export writes them.
	LogP  *model.LogP  `json:"logp,omitempty"`
	LogGP *model.LogGP `json:"loggp,omitempty"`
	Gamma *float64     `json:"gamma_us_per_byte,omitempty"`

	GammaInterval *model.Interval `json:"gamma_interval,omitempty"`
}

// Fits are a file's models: that of its ping-pong on the host's memory or else its first series', and the others.
type Fits struct {
	Fit
	Others  []Fit             `json:"others,omitempty"`
	LeftOut formats.Omissions `json:"left_out,omitempty"`
}

// A seriesKey is a measurement without its size and times, and its kind.
type seriesKey struct {
	tuning.Measurement
	formats.Kind
}

// maxSeries keeps fitting a file to some seconds.
const maxSeries = 500

// FitFile fits each series in a file that has two sizes or more.
func FitFile(path string) (Fits, error) {
	var order []seriesKey
	var leftOut formats.Omissions
	series := map[seriesKey][]model.Point{}
	reader := formats.Reader{AnyRanks: true, Omit: leftOut.Add, Add: func(m tuning.Measurement, kind formats.Kind) error {
		key := seriesKey{tuning.Measurement{Op: m.Op, Algorithm: m.Algorithm, Ranks: m.Ranks, Nodes: m.Nodes}, kind}
		if series[key] == nil {
			if order = append(order, key); len(order) > maxSeries {
				return usage.Mark(fmt.Errorf("%s has over %d series, the limit: split it, or import it instead", path, maxSeries))
			}
		}
		series[key] = append(series[key], model.Point{Bytes: m.Bytes, Micros: m.Median})
		return nil
	}}
	if err := reader.ReadFile(path); err != nil {
		return Fits{}, err
	}
	var fits []Fit
	for _, key := range order {
		points := model.Medians(series[key])
		if slices.Contains([]collectives.Op{bench.Gap, bench.Overhead, bench.ReduceLocal}, key.Op) {
			continue
		} else if len(points) < 2 {
			leftOut.Add(formats.Omission{What: string(key.Op), Why: "a fit needs two sizes or more", Rows: len(series[key])})
			continue
		}
		hockney, err := model.FitPiecewise(points)
		if err != nil {
			return Fits{}, fmt.Errorf("%s: %w", path, err)
		}
		fit := Fit{Op: key.Op, Algorithm: key.Algorithm, Kind: key.Kind, Ranks: key.Ranks, Nodes: key.Nodes, Sizes: len(points), Hockney: hockney}
		if key.Op == bench.PingPong {
			fit.addLogModels(key, series)
		}
		fits = append(fits, fit)
	}
	if len(fits) == 0 {
		return Fits{}, usage.Mark(fmt.Errorf("%s:1: a fit needs times at two sizes or more of one operation, and the file has none%s", path, leftOut))
	}
	first := slices.IndexFunc(fits, func(f Fit) bool { return f.Op == bench.PingPong && f.Buffers == "" })
	if first < 0 {
		first = max(slices.IndexFunc(fits, func(f Fit) bool { return f.Buffers == "" }), 0)
	}
	chosen := fits[first]
	return Fits{chosen, slices.Delete(fits, first, first+1), leftOut}, nil
}

func (f *Fit) addLogModels(pingpong seriesKey, series map[seriesKey][]model.Point) {
	gap, overhead := pingpong, pingpong
	gap.Op, overhead.Op = bench.Gap, bench.Overhead
	reductions := series[seriesKey{tuning.Measurement{Op: bench.ReduceLocal, Algorithm: pingpong.Algorithm, Ranks: 1, Nodes: 1}, pingpong.Kind}]
	if path, err := model.FitPath(model.RoundTrips{OneWay: series[pingpong], Gap: series[gap], Overhead: series[overhead]}, reductions); err == nil {
		f.LogP, f.LogGP, f.Gamma, f.GammaInterval = &path.LogP, &path.LogGP, &path.Gamma, path.GammaInterval
	}
}
