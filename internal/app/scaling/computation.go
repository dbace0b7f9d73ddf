package scaling

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/profile"
)

const (
	// A function matters if it takes this share of the runs.
	matters       = 0.01
	mostFunctions = 15
)

// A Function is the model of one of the program's own.
type Function struct {
	Name string `json:"name"`
	Fit
}

// crowdingOf returns a run's ranks for each processor, or 1 if each had its own or the profile does not say.
func crowdingOf(p profile.Profile) float64 {
	if p.Machines == 0 {
		return 1
	}
	return max(float64(p.Ranks)/float64(p.Machines*p.Processors), 1)
}

// ranksAMachine is that of a layout on machines like the largest run's. If its nodes
// were containers on fewer machines, any further ones are on those too.
func (m *Model) ranksAMachine(layout tuning.Layout) float64 {
	if machines := m.largest.Machines; machines > 0 && machines < m.largest.Nodes() {
		return float64(layout.Ranks) / float64(machines)
	}
	return float64(layout.PPN)
}

// outsideMPI keeps a little where several threads were in MPI at once.
func outsideMPI(p profile.Profile) float64 { return max(p.Seconds-p.InMPI(), p.Seconds/1000) }

func processorSeconds(p profile.Profile) (seconds float64) {
	for _, f := range p.Functions {
		seconds += f.Seconds / float64(p.Ranks)
	}
	return seconds
}

// computing leaves out the time for which a rank waited for a core. It may also have
// slept, so that is at most what the others on its core can have taken.
func computing(p profile.Profile) float64 {
	if crowdingOf(p) == 1 {
		return outsideMPI(p)
	}
	own := min(processorSeconds(p), outsideMPI(p))
	return max(own, outsideMPI(p)-own*math.Ceil(crowdingOf(p)))
}

// sampled shares a run's computing out among its functions.
func sampled(p profile.Profile) map[string]float64 {
	seconds, scale := map[string]float64{}, computing(p)/processorSeconds(p)/float64(p.Ranks)
	for _, f := range p.Functions {
		seconds[f.Name] = f.Seconds * scale
	}
	return seconds
}

// functionsThatMatter come in the order of their shares of all runs' time.
func (m *Model) functionsThatMatter() []string {
	shares, total := map[string]float64{}, 0.0
	for _, p := range m.runs {
		total += p.Seconds
		for name, seconds := range sampled(p) {
			shares[name] += seconds
		}
	}
	maps.DeleteFunc(shares, func(_ string, seconds float64) bool { return seconds < matters*total })
	functions := slices.SortedFunc(maps.Keys(shares), func(a, b string) int { return cmp.Or(cmp.Compare(shares[b], shares[a]), cmp.Compare(a, b)) })
	return functions[:min(len(functions), mostFunctions)]
}

// fitComputation follows the communications, whose counts say how the work may grow.
func (m *Model) fitComputation() {
	var known prior
	for _, c := range m.Communications {
		known.hints = append(known.hints, hintsOf(c.Calls, c.Bytes)...)
	}
	if !slices.ContainsFunc(m.runs, func(p profile.Profile) bool { return p.ResidentBytes == 0 }) {
		m.Memory = new(fitLaw(pointsOf(m.runs, func(p profile.Profile) float64 { return float64(p.ResidentBytes) / float64(p.Ranks) }), m.Parameters, known))
		if known.hints = append(known.hints, hintsOf(*m.Memory)...); len(m.machine.Caches) > 0 {
			known.slowdown = m.slowdown
		}
	}
	m.Computation = fitLaw(pointsOf(m.runs, computing), m.Parameters, known)
	inParts := map[string]bool{}
	for _, name := range m.functionsThatMatter() {
		points := m.sampledPoints(func(function string) bool { return function == name })
		m.Functions = append(m.Functions, Function{name, fitLaw(points, m.Parameters, known)})
		if inParts[name] = m.isWellSampled(name); inParts[name] {
			m.parts = append(m.parts, m.Functions[len(m.Functions)-1].Fit)
		}
	}
	if len(m.parts) == 0 {
		m.parts = []Fit{m.Computation}
	} else {
		m.parts = append(m.parts, fitLaw(m.sampledPoints(func(function string) bool { return !inParts[function] }), m.Parameters, known))
	}

	var waited, could []float64
	for _, p := range m.runs {
		waited, could = append(waited, outsideMPI(p)-computing(p)), append(could, computing(p)*(crowdingOf(p)-1))
	}
	if slices.Max(could) > 0 {
		_, m.CoreWaiting = stat.LinearRegression(could, waited, nil, true)
	}
}

// sampledPoints returns the time of some functions together. A run may have no sample of
// them by chance, so a point has their share of all its runs, and errs relative to their usual share.
func (m *Model) sampledPoints(isAmong func(function string) bool) []Point {
	points := pointsOf(m.runs, func(p profile.Profile) (sum float64) {
		for name, seconds := range sampled(p) {
			if isAmong(name) {
				sum += seconds
			}
		}
		return sum
	})
	wholes := pointsOf(m.runs, computing)
	var own, all float64
	for i, p := range points {
		own, all = own+floats.Sum(p.Values), all+floats.Sum(wholes[i].Values)
	}
	for i, p := range points {
		floats.AddConst(floats.Sum(p.Values)/floats.Sum(wholes[i].Values)*wholes[i].value()-p.value(), p.Values)
		points[i].Scale = own / all * wholes[i].value()
	}
	return points
}

// isWellSampled reports whether each setting's runs have some dozens of samples of a function.
func (m *Model) isWellSampled(name string) bool {
	const leastSeconds = 0.1
	return !slices.ContainsFunc(pointsOf(m.runs, func(p profile.Profile) float64 { return sampled(p)[name] * float64(p.Ranks) }),
		func(p Point) bool { return floats.Sum(p.Values) < leastSeconds })
}

// slowdown returns the memory's at a setting over the largest run's, on nodes as full.
func (m *Model) slowdown(at profile.Setting) float64 {
	// A rank's peak memory has its code, buffers and what it used only once, so about half is taken to be in use.
	const inUse = 0.5
	cost := func(at profile.Setting) float64 {
		layout := tuning.Packed(int(at.Value(profile.Ranks)), m.largest.PPN)
		return m.machine.secondsAByte(inUse * m.Memory.Law.At(at) * m.ranksAMachine(layout))
	}
	return cost(at) / cost(m.Base)
}

// computingAt adds up the parts' laws.
func (m *Model) computingAt(at profile.Setting) (sum Estimate) {
	for _, part := range m.parts {
		sum = sum.plus(part.At(at))
	}
	return sum
}
