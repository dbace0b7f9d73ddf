package scaling

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"switchpoint/internal/tuning/profile"
)

// An Estimate is a predicted value, with the range that the runs leave open.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// tail is the chance on each side of a range.
const tail = 0.05

// Width returns how many times the range's low end its high end is.
func (e Estimate) Width() float64 { return e.High / e.Low }

// weight is a rival's chance over the best one's.
func (f Fit) weight(h hypothesis) float64 { return math.Exp((f.rivals[0].score - h.score) / 2) }

// A vote is what a rival predicts.
type vote struct{ value, weight float64 }

// votes come from up to some of the likeliest rivals. A law with a logarithm is 0 on one rank,
// and says nothing there. If no law is left, the nearest run speaks.
func (f Fit) votes(at profile.Setting, most int) (votes []vote) {
	for _, h := range f.rivals {
		if value := f.prior.value(h.law, h.memoryBound, at); value > 0 {
			votes = append(votes, vote{value, f.weight(h)})
		}
		if len(votes) == most {
			break
		}
	}
	if len(votes) > 0 {
		return votes
	}
	nearest := slices.MinFunc(f.points, func(a, b Point) int { return cmp.Compare(doublings(a.At, at), doublings(b.At, at)) })
	return []vote{{nearest.value(), 1}}
}

// value is the geometric mean of the likeliest laws by their weights, which errs less than the best alone.
func (f Fit) value(at profile.Setting) float64 {
	const likeliest = 8
	var logs, weights float64
	for _, v := range f.votes(at, likeliest) {
		logs, weights = logs+v.weight*math.Log(v.value), weights+v.weight
	}
	return math.Exp(logs / weights)
}

// At predicts. The range holds what the rivals predict by their weights, and the points' scatter.
func (f Fit) At(at profile.Setting) Estimate {
	votes := f.votes(at, len(f.rivals))
	var total, below float64
	for _, v := range votes {
		total += v.weight
	}
	slices.SortFunc(votes, func(a, b vote) int { return cmp.Compare(a.value, b.value) })
	value := f.value(at)
	e := Estimate{value, value, value}
	for _, v := range votes {
		if below+v.weight > tail*total && below < (1-tail)*total {
			e.Low, e.High = min(e.Low, v.value), max(e.High, v.value)
		}
		below += v.weight
	}
	return e.widened(min(f.Error, 1) * distuv.StudentsT{Sigma: 1, Nu: float64(max(len(f.points)-len(f.Law), 3))}.Quantile(1-tail))
}

// given returns the fit as it would be after a further run that bore its law out.
func (f Fit) given(run profile.Setting) Fit {
	const leastError = 0.02
	expected := f.value(run)
	f.rivals, f.points = slices.Clone(f.rivals), append(slices.Clip(f.points), Point{At: run, Values: []float64{expected}})
	for i, h := range f.rivals {
		if expected > 0 {
			f.rivals[i].score += math.Pow((f.prior.value(h.law, h.memoryBound, run)/expected-1)/max(f.Error, leastError), 2)
		}
	}
	slices.SortStableFunc(f.rivals, byScore)
	return f
}

// widened adds an independent doubt, which is the logarithm of a factor.
func (e Estimate) widened(doubt float64) Estimate {
	if e.Value == 0 {
		return e
	}
	return Estimate{e.Value, e.Value / math.Exp(math.Hypot(math.Log(e.Value/e.Low), doubt)), e.Value * math.Exp(math.Hypot(math.Log(e.High/e.Value), doubt))}
}

// plus takes the two to err independently.
func (e Estimate) plus(other Estimate) Estimate {
	sum := e.Value + other.Value
	return Estimate{sum, sum - math.Hypot(e.Value-e.Low, other.Value-other.Low), sum + math.Hypot(e.High-e.Value, other.High-other.Value)}
}

func (e Estimate) times(factor float64) Estimate {
	return Estimate{e.Value * factor, e.Low * factor, e.High * factor}
}
