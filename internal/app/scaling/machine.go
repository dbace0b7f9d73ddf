package scaling

import (
	"math"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/node"
)

// A Machine is what a sweep and a survey found. The zero Machine had neither.
type Machine struct {
	Results []tuning.Result
	Safety  collectives.Safety
	Caches  []node.WorkingSet
}

// A network prices messages.
type network p2p.Costs

// network returns the costs under the tuning's eager limits, or the default's.
func (m Machine) network(isTuned bool) network {
	if isTuned {
		return network(p2p.Of(m.Results, m.Safety))
	}
	return network(p2p.Of(m.Results, ""))
}

// wire returns the one that takes the longest on a layout.
func (n network) wire(layout tuning.Layout) p2p.Wire {
	if layout.Nodes() > 1 {
		return n.Network
	}
	return n.Memory
}

// line returns what a rank's messages of a size cost on a layout. They go off the node as
// often as a peer is off it, and there share one link with the node's other ranks.
func (n network) line(layout tuning.Layout, bytes float64) model.Hockney {
	size := int(min(bytes, math.MaxInt32))
	within, between := n.Memory.At(size), n.Network.At(size)
	if n.Network.Basis == p2p.Nominal {
		return within
	}
	off := float64(layout.Ranks-layout.PPN) / float64(max(layout.Ranks-1, 1))
	return model.Hockney{Alpha: off*between.Alpha + (1-off)*within.Alpha, Beta: off*between.Beta*float64(layout.PPN) + (1-off)*within.Beta}
}

// secondsAByte returns what memory costs when a node has a working set.
func (m Machine) secondsAByte(bytes float64) float64 {
	i := slices.IndexFunc(m.Caches, func(set node.WorkingSet) bool { return float64(set.Bytes) >= bytes })
	switch {
	case i == 0:
		return 1 / m.Caches[0].BytesPerSecond
	case i < 0:
		return 1 / m.Caches[len(m.Caches)-1].BytesPerSecond
	}
	below, above := m.Caches[i-1], m.Caches[i]
	along := math.Log(bytes/float64(below.Bytes)) / math.Log(float64(above.Bytes)/float64(below.Bytes))
	return (1-along)/below.BytesPerSecond + along/above.BytesPerSecond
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
