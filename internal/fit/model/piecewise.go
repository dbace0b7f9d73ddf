package model

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"switchpoint/internal/fit/stats"
)

const (
	// maxSegments has room for the protocols, and for the caches that large messages outgrow.
	maxSegments = 6
	// mostKnots bounds the sizes among which protocol changes are looked for.
	mostKnots = 40
	// noiseFloor is the relative error that is not worth another segment.
	noiseFloor = 0.01
	// outlier is the relative error beyond which a time counts less and less in placing the cuts.
	outlier = 0.15
)

// A Segment is Hockney's line from one size up to the next segment's.
type Segment struct {
	FromBytes int `json:"from_bytes"`
	Hockney
	AlphaInterval *Interval `json:"alpha_interval"`
	BetaInterval  *Interval `json:"beta_interval"`
}

// Piecewise is a Hockney model with a segment for each protocol.
type Piecewise struct {
	// Segments ascend, and the first starts at 0.
	Segments []Segment `json:"segments"`
	Quality
}

// Send predicts the time of a message.
func (p Piecewise) Send(bytes float64) float64 {
	return p.Segments[segmentAt(p.starts(), bytes)].at(bytes)
}

// Gap is the same: in Hockney's model a sender is busy until its message is in.
func (p Piecewise) Gap(bytes float64) float64 { return p.Send(bytes) }

func (p Piecewise) starts() []int {
	starts := make([]int, len(p.Segments))
	for i, segment := range p.Segments {
		starts[i] = segment.FromBytes
	}
	return starts
}

func segmentAt(starts []int, bytes float64) int {
	i, exact := slices.BinarySearch(starts, int(bytes))
	if exact {
		return i
	}
	return i - 1
}

// FitPiecewise finds where the protocol changes, and fits a line to each range.
func FitPiecewise(points []Point) (Piecewise, error) {
	points = Medians(points)
	if len(points) < 2 {
		return Piecewise{}, errOneSize
	}
	calm := withoutSpikes(points)
	segments, err := fitSegments(calm, protocolChanges(calm))
	if err != nil {
		return Piecewise{}, err
	}
	model := Piecewise{Segments: segments}
	model.Quality = qualityOf(meanError(points, model.Send), noisyTimes)
	return model, nil
}

// withoutSpikes drops the times that are far above their neighbours' and above the next
// size's too, as when a trial lost its core. They still count in a fit's error.
func withoutSpikes(points []Point) (calm []Point) {
	const spike = 2
	for i, p := range points {
		if i == 0 || i == len(points)-1 || p.Micros <= max(points[i+1].Micros, spike*math.Sqrt(points[i-1].Micros*points[i+1].Micros)) {
			calm = append(calm, p)
		}
	}
	return calm
}

const noisyTimes = "the times are noisy, so measure again on idle nodes"

// fitSegments fits a line from each of some sizes. Under four points say little about
// their noise, so such a segment is taken to be at least as noisy as all together.
// One with under two points takes the line through the nearest, and has no intervals.
func fitSegments(points []Point, starts []int) ([]Segment, error) {
	parts, segments := split(points, starts), make([]Segment, len(starts))
	squares := make([]float64, len(starts))
	var freedom float64
	for i, part := range parts {
		if len(part) < 2 && len(points) >= 2 {
			next, _ := slices.BinarySearchFunc(points, starts[i], func(p Point, bytes int) int { return p.Bytes - bytes })
			part = points[min(max(next-1+len(part), 0), len(points)-2):][:2]
		}
		line, err := FitHockney(part)
		if err != nil {
			return nil, err
		}
		segments[i] = Segment{FromBytes: starts[i], Hockney: line}
		if len(parts[i]) >= 2 {
			squares[i], freedom = squaresOf(lineTerms(part), []float64{line.Alpha, line.Beta}), freedom+float64(len(part)-2)
		}
	}
	for i, part := range parts {
		if s := &segments[i]; len(part) >= 2 {
			spare := float64(len(part) - 2)
			n := noise{squares[i] / max(spare, 1), spare}
			if spare < 2 {
				n = noise{max(floats.Sum(squares)/freedom, n.variance), freedom}
			}
			bounds := n.intervals(lineTerms(part), []float64{s.Alpha, s.Beta})
			s.AlphaInterval, s.BetaInterval = bounds[0], bounds[1]
		}
	}
	return segments, nil
}

// Medians returns one point for each size, ascending.
func Medians(points []Point) []Point {
	times := map[int][]float64{}
	for _, p := range points {
		times[p.Bytes] = append(times[p.Bytes], p.Micros)
	}
	var medians []Point
	for _, bytes := range slices.Sorted(maps.Keys(times)) {
		medians = append(medians, Point{bytes, stats.Median(times[bytes])})
	}
	return medians
}

func split(points []Point, starts []int) [][]Point {
	parts := make([][]Point, len(starts))
	for _, p := range points {
		i := segmentAt(starts, float64(p.Bytes))
		parts[i] = append(parts[i], p)
	}
	return parts
}

// protocolChanges returns the first size of each segment. For each number of
// segments, dynamic programming finds the best cuts, and the Bayesian
// information criterion picks among them.
func protocolChanges(points []Point) []int {
	knots := thinned(points)
	n := len(knots)
	type cutting struct {
		squares float64
		starts  []int
	}
	// best[k][end] cuts the first end knots into k+1 segments.
	var best [maxSegments][]cutting
	for k := range best {
		best[k] = slices.Repeat([]cutting{{squares: math.Inf(1)}}, n+1)
	}
	for end := 2; end <= n; end++ {
		for start := 0; start <= end-2; start++ {
			squares := squaredError(knots[start:end])
			if start == 0 {
				best[0][end] = cutting{squares, []int{0}}
			}
			for k := 1; k < maxSegments; k++ {
				if before := best[k-1][start]; before.squares+squares < best[k][end].squares {
					best[k][end] = cutting{before.squares + squares, append(slices.Clone(before.starts), knots[start].Bytes)}
				}
			}
		}
	}
	// A cut adds a line's two parameters, and its place.
	const parametersPerCut = 3
	criterion := func(k int) float64 {
		return float64(n)*math.Log(best[k][n].squares/float64(n)+noiseFloor*noiseFloor) + float64(parametersPerCut*k)*math.Log(float64(n))
	}
	chosen := 0
	for k := 1; k < maxSegments && 3*(k+1) <= n; k++ {
		if criterion(k) < criterion(chosen) {
			chosen = k
		}
	}
	return best[chosen][n].starts
}

// squaredError says how far some points are from their best line. It damps large errors,
// or one interrupted trial would outweigh all that the cuts can gain. The line is
// FitHockney's, found in closed form since hundreds are needed.
func squaredError(points []Point) (squares float64) {
	var bytes, micros, weights []float64
	for _, p := range points {
		bytes, micros, weights = append(bytes, float64(p.Bytes)), append(micros, p.Micros), append(weights, 1/(p.Micros*p.Micros))
	}
	// The library takes weights for counts, whose sum must be over 1.
	floats.Scale(float64(len(points))/floats.Sum(weights), weights)
	var line Hockney
	if line.Alpha, line.Beta = stat.LinearRegression(bytes, micros, weights, false); line.Alpha < 0 {
		line.Alpha, line.Beta = stat.LinearRegression(bytes, micros, weights, true)
	} else if line.Beta < 0 {
		line = Hockney{Alpha: stat.Mean(micros, weights)}
	}
	for _, p := range points {
		squares += outlier * outlier * math.Log1p(math.Pow((line.Micros(p.Bytes)/p.Micros-1)/outlier, 2))
	}
	return squares
}

// thinned returns at most mostKnots of some ascending points, spread evenly
// over the logarithm of the size.
func thinned(points []Point) []Point {
	if len(points) <= mostKnots {
		return points
	}
	position := func(p Point) float64 { return math.Log(float64(p.Bytes + 1)) }
	step := (position(points[len(points)-1]) - position(points[0])) / mostKnots
	knots := points[:1:1]
	for _, p := range points {
		if position(p) >= position(knots[len(knots)-1])+step {
			knots = append(knots, p)
		}
	}
	return knots
}
