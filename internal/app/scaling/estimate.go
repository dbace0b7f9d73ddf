package scaling

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"switchpoint/internal/tuning/profile"
)

// An Estimate is a predicted value, with the range that the runs leave open.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// At predicts. The range holds what all rivals predict, and the points' scatter at 95%.
func (f Fit) At(at profile.Setting) Estimate {
	e := Estimate{f.Law.At(at), f.Law.At(at), f.Law.At(at)}
	for _, rival := range f.rivals {
		e.Low, e.High = min(e.Low, rival.At(at)), max(e.High, rival.At(at))
	}
	return e.widened(f.Error, f.points-len(f.Law))
}

func (e Estimate) widened(scatter float64, freedom int) Estimate {
	spread := math.Exp(min(scatter, 1) * distuv.StudentsT{Sigma: 1, Nu: float64(max(freedom, 2))}.Quantile(0.975))
	return Estimate{e.Value, e.Low / spread, e.High * spread}
}

func (e Estimate) plus(other Estimate) Estimate {
	return Estimate{e.Value + other.Value, e.Low + other.Low, e.High + other.High}
}

func (e Estimate) times(factor float64) Estimate {
	return Estimate{e.Value * factor, e.Low * factor, e.High * factor}
}
