package scaling

import (
	"math"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// A Machine is what a sweep found. The zero Machine was never swept.
type Machine struct {
	Results []tuning.Result
	Safety  collectives.Safety
}

// nominal stands in for a machine that was never swept. The runs then decide alone.
var nominal = model.Hockney{Alpha: 1, Beta: 1e-3}

// path returns a transport's start-up for small messages and its cost a byte for large ones.
func (m Machine) path(transport protocols.Transport) (model.Hockney, bool) {
	const large = 1 << 20
	for _, result := range slices.Backward(m.Results) {
		for _, p := range result.Paths {
			if p.Transport == transport {
				return model.Hockney{Alpha: p.Hockney.Send(0), Beta: (p.Hockney.Send(large) - p.Hockney.Send(0)) / large}, true
			}
		}
	}
	return nominal, false
}

// line returns what a rank's messages cost on a layout. They go off the node as
// often as a peer is off it, and there share one link with the node's other ranks.
func (m Machine) line(layout tuning.Layout) (model.Hockney, bool) {
	within, hasWithin := m.path(protocols.SharedMemory)
	between, hasBetween := m.path(protocols.Network)
	switch {
	case !hasBetween:
		return within, hasWithin
	case !hasWithin:
		within = model.Hockney{}
	}
	off := float64(layout.Ranks-layout.PPN) / float64(max(layout.Ranks-1, 1))
	if off == 0 && !hasWithin {
		return between, true
	}
	return model.Hockney{Alpha: off*between.Alpha + (1-off)*within.Alpha, Beta: off*between.Beta*float64(layout.PPN) + (1-off)*within.Beta}, true
}

// gain returns what the tuning was verified to gain nearest a cell, or 1.
func (m Machine) gain(op collectives.Op, ranks int, bytes float64) float64 {
	gain, nearest := 1.0, math.Inf(1)
	for _, result := range m.Results {
		verdict := result.Level(m.Safety).Verified
		if verdict == nil {
			continue
		}
		for _, c := range verdict.Cells {
			octaves := math.Abs(math.Log2((bytes + 8) / float64(c.Bytes+8)))
			// Rank counts weigh less, so that a size is matched first.
			if distance := octaves + math.Abs(math.Log2(float64(ranks)/float64(result.Ranks)))/100; c.Op == op && octaves < 2 && distance < nearest {
				if gain, nearest = 1, distance; c.Gain.IsClear() {
					gain = c.Gain.Ratio
				}
			}
		}
	}
	return gain
}
