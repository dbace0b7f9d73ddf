package tuning

import (
	"cmp"

	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/protocols"
)

// A Verdict is how the published files did against the default, in fresh
// launches and on sizes that selection did not use.
type Verdict struct {
	Launches int `json:"launches"`
	// Gain is the geometric mean over all cells, changed or not.
	Gain       *stats.Gain    `json:"gain"`
	ByDistance []DistanceGain `json:"by_distance"`
	// Changes has a gain for each protocol setting and then for each rule,
	// over the cells that it changes; nil where none could be compared.
	Changes []*stats.Gain `json:"changes"`
	// Cells are over all core distances, and Losses at each.
	Cells  []CellGain `json:"cells"`
	Losses []CellGain `json:"losses"`
}

// A DistanceGain is the gain over all cells at one core distance.
type DistanceGain struct {
	Distance protocols.Distance `json:"distance"`
	Gain     stats.Gain         `json:"gain"`
}

// A CellGain is the gain on one operation and size.
type CellGain struct {
	Op       collectives.Op     `json:"operation"`
	Bytes    int                `json:"bytes"`
	Distance protocols.Distance `json:"distance,omitempty"`
	Gain     stats.Gain         `json:"gain"`
}

// Compare orders cells from the worst to the best.
func (c CellGain) Compare(other CellGain) int { return cmp.Compare(c.Gain.Ratio, other.Gain.Ratio) }
