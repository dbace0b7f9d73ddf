package search

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const (
	// launchesPerTerm keeps the regression from explaining the noise.
	launchesPerTerm = 4
	fewestToFit     = 2 * launchesPerTerm
	// A term must explain this many times what the luckiest of the useless ones would. A
	// suspicion is enough to steer the next launches by, since those then settle it.
	suspicion, conviction = 0.75, 1.1
	// A toll raises the bar for a pair, of which there are many more: the more so if neither part has passed alone.
	pairToll, hiddenPairToll = 0.4, 0.9
	// runnersUp are the singles that are tried in pairs though they have not passed.
	runnersUp = 8
)

// A term is a range of one knob's values, or two such terms together.
type term struct {
	knobs []int
	// holds is 1 in the launches that had those values, and residual what the chosen terms leave of that.
	holds, residual []float64
	toll            float64
}

// singleTerms has each value alone, and of an ordered knob every range. Of another it has all values together.
func singleTerms(knobs []Knob, observations []Observation) (terms []term) {
	for k, knob := range knobs {
		for low := 1; low <= len(knob.Costs); low++ {
			for high := low; high <= len(knob.Costs); high++ {
				if !knob.Ordered && high > low && high-low+1 < len(knob.Costs) {
					continue
				}
				t := term{knobs: []int{k}, holds: make([]float64, len(observations))}
				for i, o := range observations {
					if low <= o.Point[k] && o.Point[k] <= high {
						t.holds[i] = 1
					}
				}
				terms = append(terms, t)
			}
		}
	}
	return terms
}

// A regression explains some gains by one more term at a time.
type regression struct {
	candidates []term
	// basis is orthonormal, and spans the chosen terms.
	basis    [][]float64
	residual []float64
	// bar is what a single term must pass.
	bar float64
}

func (r *regression) offer(t term) {
	t.residual = slices.Clone(t.holds)
	for _, direction := range r.basis {
		floats.AddScaled(t.residual, -floats.Dot(t.residual, direction), direction)
	}
	r.candidates = append(r.candidates, t)
}

func (r *regression) offerPairs(first term, singles []term, toll float64) {
	for _, other := range singles {
		if other.knobs[0] != first.knobs[0] {
			r.offer(term{knobs: slices.Concat(first.knobs, other.knobs), holds: floats.MulTo(make([]float64, len(first.holds)), first.holds, other.holds), toll: toll})
		}
	}
}

// explains returns the variance that a candidate would explain.
func (r *regression) explains(t term) float64 {
	length := floats.Dot(t.residual, t.residual)
	if length < 0.5 { // the chosen terms say the same
		return 0
	}
	return math.Pow(floats.Dot(t.residual, r.residual), 2) / length
}

func (r *regression) choose(direction []float64) {
	direction = floats.ScaleTo(make([]float64, len(direction)), 1/floats.Norm(direction, 2), direction)
	r.basis = append(r.basis, direction)
	floats.AddScaled(r.residual, -floats.Dot(r.residual, direction), direction)
	for _, t := range r.candidates {
		floats.AddScaled(t.residual, -floats.Dot(t.residual, direction), direction)
	}
}

// strongest returns the candidate that passes its threshold by most, and the variance that it explains.
func (r *regression) strongest() (best term, explained float64) {
	total, freedom, widest := floats.Dot(r.residual, r.residual), float64(len(r.residual)-len(r.basis)-1), 0.0
	for _, t := range r.candidates {
		part := r.explains(t)
		if margin := -freedom*math.Log1p(-min(part/total, 0.999)) - r.bar*(1+t.toll); margin > widest {
			best, explained, widest = t, part, margin
		}
	}
	return best, explained
}

// screen returns for each knob how much of the variance of some gains it explains, by forward
// selection. Once a term is chosen, its products with all others are candidates too. Two knobs
// that gain only together each show a part of that alone, so at the end the runners-up get theirs.
func screen(knobs int, singles []term, gains []float64, strictness float64) (explained []float64) {
	explained = make([]float64, knobs)
	if stat.Variance(gains, nil) == 0 {
		return explained
	}
	r := regression{residual: slices.Clone(gains), bar: strictness * 2 * math.Log(float64(len(singles)))}
	r.choose(slices.Repeat([]float64{1}, len(gains)))
	for _, t := range singles {
		r.offer(t)
	}
	triedRunnersUp := false
	for range min(len(gains)/launchesPerTerm, mostFew) {
		best, part := r.strongest()
		if part == 0 && !triedRunnersUp {
			ranked := slices.SortedFunc(slices.Values(r.candidates[:len(singles)]), func(a, b term) int { return cmp.Compare(r.explains(b), r.explains(a)) })
			for _, t := range ranked[:min(runnersUp, len(ranked))] {
				r.offerPairs(t, singles, hiddenPairToll)
			}
			best, part = r.strongest()
			triedRunnersUp = true
		}
		if part == 0 {
			break
		}
		r.choose(best.residual)
		for _, k := range best.knobs {
			explained[k] += part
		}
		if len(best.knobs) == 1 {
			r.offerPairs(best, singles, pairToll)
		}
	}
	return explained
}
