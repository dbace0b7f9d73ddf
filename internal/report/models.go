package report

import (
	"math"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/fit/predict"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/tuning"
)

// A Prediction is a measured time beside what a calibrated formula says of it
// when that very cell is left out.
type Prediction struct {
	Op collectives.Op
	collectives.Candidate
	Bytes               int
	Measured, Predicted float64
}

// A ModelError is how far one model's predictions are off.
type ModelError struct {
	Model model.Kind `json:"model"`
	Cells int        `json:"cells"`
	// Median is relative to the measured time.
	Median      float64      `json:"median_error"`
	Predictions []Prediction `json:"-"`
}

func modelErrors(result tuning.Result) []ModelError {
	all := []ModelError{}
	for _, kind := range model.Kinds() {
		e := ModelError{Model: kind}
		var offBy []float64
		for _, op := range result.Scope.Collectives {
			for _, p := range predictions(result, op, kind) {
				e.Predictions, offBy = append(e.Predictions, p), append(offBy, math.Abs(p.Predicted/p.Measured-1))
			}
		}
		if e.Cells = len(offBy); e.Cells > 0 {
			e.Median = stats.Median(offBy)
			all = append(all, e)
		}
	}
	return all
}

func predictions(result tuning.Result, op collectives.Op, kind model.Kind) (all []Prediction) {
	predictor, fitted := predict.New(result, op, kind)
	for _, curve := range result.Curves {
		if !fitted || curve.Op != op {
			continue
		}
		for _, point := range curve.Points {
			if micros, known := predictor.Micros(curve.Candidate, result.Ranks, point.Bytes); known && point.Micros > 0 {
				all = append(all, Prediction{op, curve.Candidate, point.Bytes, point.Micros, micros})
			}
		}
	}
	return all
}
