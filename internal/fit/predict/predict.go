// Package predict turns the collectives' cost formulas into predicted times, by
// calibrating each algorithm's formula on its measurements.
package predict

import (
	"cmp"
	"math"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/tuning"
)

const (
	// formulaWeight is how much the bare formula counts beside a measurement of
	// the very size. It takes over some octaves beyond the last one.
	formulaWeight = 0.002
	// siblingWeight is how much the same algorithm with other parameters counts.
	siblingWeight = 0.1
)

// A Predictor predicts one collective. The zero Predictor knows no formula.
type Predictor struct {
	op      collectives.Op
	ranks   int
	network model.Network
	curves  []tuning.Curve
}

// New returns a predictor under one kind of model. The slowest path sets a
// collective's pace, so that is the one used. Where no path was measured, as in
// imported data, one Hockney line is fitted to the collective's own times.
func New(result tuning.Result, op collectives.Op, kind model.Kind) (Predictor, bool) {
	p := Predictor{op: op, ranks: result.Ranks}
	p.curves = slices.DeleteFunc(slices.Clone(result.Curves), func(c tuning.Curve) bool { return c.Op != op })
	if len(result.Paths) > 0 {
		const typicalBytes = 4096
		p.network = slices.MaxFunc(result.Paths, func(a, b tuning.Path) int {
			return cmp.Compare(a.Hockney.Send(typicalBytes), b.Hockney.Send(typicalBytes))
		}).Network(kind)
		return p, true
	}
	var usages []model.Usage
	for _, curve := range p.curves {
		for _, point := range curve.Points {
			if messages, known := collectives.Cost(model.Hockney{Alpha: 1}.Network(), op, curve.Candidate, p.ranks, point.Bytes); known {
				bytes, _ := collectives.Cost(model.Hockney{Beta: 1}.Network(), op, curve.Candidate, p.ranks, point.Bytes)
				usages = append(usages, model.Usage{Messages: messages, Bytes: bytes, Micros: point.Micros})
			}
		}
	}
	line, err := model.FitUsage(usages)
	p.network = line.Network()
	return p, err == nil && kind == model.HockneyKind
}

// Ranks returns the rank count that the predictor is calibrated on.
func (p Predictor) Ranks() int { return p.ranks }

// Formula returns a candidate's time before calibration, on any rank count.
func (p Predictor) Formula(c collectives.Candidate, ranks, bytes int) (float64, bool) {
	if p.op == "" {
		return 0, false
	}
	micros, known := collectives.Cost(p.network, p.op, c, ranks, bytes)
	return micros, known && micros > 0
}

// Micros predicts a candidate's time on any rank count. The formula is scaled by
// how far it was off for the same algorithm at nearby sizes. What was measured
// in the very cell is left out, so that the two can be compared.
func (p Predictor) Micros(c collectives.Candidate, ranks, bytes int) (float64, bool) {
	formula, known := p.Formula(c, ranks, bytes)
	if !known {
		return 0, false
	}
	sum, weights := 0.0, formulaWeight
	for _, curve := range p.curves {
		if curve.Algorithm != c.Algorithm {
			continue
		}
		for _, point := range curve.Points {
			theirs, known := p.Formula(curve.Candidate, p.ranks, point.Bytes)
			if !known || point.Bytes == bytes && ranks == p.ranks {
				continue
			}
			octaves := math.Log2(float64(point.Bytes+1) / float64(bytes+1))
			nearness := 1 / (1 + octaves*octaves)
			weight := nearness * nearness
			if curve.Candidate != c {
				weight *= siblingWeight
			}
			sum, weights = sum+weight*math.Log(point.Micros/theirs), weights+weight
		}
	}
	return formula * math.Exp(sum/weights), true
}
