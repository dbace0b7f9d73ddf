package model

import (
	"maps"
	"math"
	"slices"

	"switchpoint/internal/fit/stats"
)

const (
	maxSegments = 4
	// mostKnots bounds the sizes among which protocol changes are looked for.
	mostKnots = 40
	// noiseFloor is the relative error that is not worth another segment.
	noiseFloor = 0.01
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
	starts, err := protocolChanges(points)
	if err != nil {
		return Piecewise{}, err
	}
	var model Piecewise
	for i, part := range split(points, starts) {
		line, err := FitHockney(part)
		if err != nil {
			return Piecewise{}, err
		}
		bounds := intervals(lineTerms(part), []float64{line.Alpha, line.Beta})
		model.Segments = append(model.Segments, Segment{starts[i], line, bounds[0], bounds[1]})
	}
	model.Quality = qualityOf(meanError(points, model.Send), "the times are noisy, so measure again on idle nodes")
	return model, nil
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
func protocolChanges(points []Point) ([]int, error) {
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
			squares, err := squaredError(knots[start:end])
			if err != nil {
				return nil, err
			}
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
	// A cut adds a line's two parameters, and its place counts twice because it
	// is searched for.
	const parametersPerCut = 4
	criterion := func(k int) float64 {
		return float64(n)*math.Log(best[k][n].squares/float64(n)+noiseFloor*noiseFloor) + float64(parametersPerCut*k)*math.Log(float64(n))
	}
	chosen := 0
	for k := 1; k < maxSegments && 3*(k+1) <= n; k++ {
		if criterion(k) < criterion(chosen) {
			chosen = k
		}
	}
	return best[chosen][n].starts, nil
}

func squaredError(points []Point) (squares float64, err error) {
	line, err := FitHockney(points)
	for _, p := range points {
		squares += math.Pow(line.Micros(p.Bytes)/p.Micros-1, 2)
	}
	return squares, err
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
