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

// value is the geometric mean of the likeliest laws by their weights, which errs less than the best alone.
func (f Fit) value(at profile.Setting) float64 {
	const likeliest = 8
	var logs, weights float64
	for _, h := range f.rivals[:min(len(f.rivals), likeliest)] {
		logs, weights = logs+f.weight(h)*math.Log(f.prior.value(h.law, h.memoryBound, at)), weights+f.weight(h)
	}
	if weights == 0 {
		return 0
	}
	return math.Exp(logs / weights)
}

// At predicts. The range holds what the rivals predict by their weights, and the points' scatter.
func (f Fit) At(at profile.Setting) Estimate {
	type vote struct{ value, weight float64 }
	var votes []vote
	var total, below float64
	for _, h := range f.rivals {
		votes, total = append(votes, vote{f.prior.value(h.law, h.memoryBound, at), f.weight(h)}), total+f.weight(h)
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
	return e.widened(min(f.Error, 1) * distuv.StudentsT{Sigma: 1, Nu: float64(max(f.points-len(f.Law), 3))}.Quantile(1-tail))
}

// given returns the fit as it would be after a further run that bore its law out.
func (f Fit) given(run profile.Setting) Fit {
	const leastError = 0.02
	f.rivals, f.points = slices.Clone(f.rivals), f.points+1
	expected := f.value(run)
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
