package tuning

import (
	"cmp"
	"fmt"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/sys/units"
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
	// Knobs has an entry for each of the choices' own.
	Knobs []Effect `json:"knobs,omitempty"`
	// Workloads are the patterns of point-to-point messages, each over all its sizes.
	Workloads []WorkloadGain `json:"workloads,omitempty"`
	Floods    []Flood        `json:"floods,omitempty"`
}

// An Effect is what a setting gains, and what it costs.
type Effect struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Gain is over the same settings without it, on a range of sizes. It is nil where that was not measured.
	Gain      *stats.Gain `json:"gain"`
	FromBytes int         `json:"from_bytes"`
	ToBytes   int         `json:"to_bytes"`
	Price     string      `json:"price"`
}

// Effects returns that of each of the level's settings, in their order.
func (l Level) Effects() (effects []Effect) {
	verdict := cmp.Or(l.Verified, &Verdict{})
	for i, limit := range l.Protocols {
		setting := LimitSetting(limit)
		effects = append(effects, Effect{
			Name: setting.Name, Value: setting.Value, Price: units.Number(limit.MemoryFactor(), 2) + " times the memory for a message that waits",
			FromBytes: min(limit.DefaultLimit, limit.EagerLimit), ToBytes: max(limit.DefaultLimit, limit.EagerLimit),
		})
		if i < len(verdict.Changes) {
			effects[i].Gain = verdict.Changes[i]
		}
	}
	return append(effects, verdict.Knobs...)
}

// A WorkloadGain is the gain on one workload.
type WorkloadGain struct {
	Op   collectives.Op `json:"workload"`
	Gain stats.Gain     `json:"gain"`
}

// A Flood is the resident memory of a rank that has been sent messages before it asks for them.
type Flood struct {
	Transport protocols.Transport `json:"transport"`
	Messages  int                 `json:"messages"`
	// Bytes is each message's size.
	Bytes         int `json:"bytes"`
	DefaultMemory int `json:"default_memory_bytes"`
	TunedMemory   int `json:"tuned_memory_bytes"`
}

func (f Flood) String() string {
	return fmt.Sprintf("With %d messages of %s waiting (%s), a receiver held %s of memory, against %s by default.",
		f.Messages, units.Bytes(f.Bytes), strings.ReplaceAll(string(f.Transport), "_", " "), units.Bytes(f.TunedMemory), units.Bytes(f.DefaultMemory))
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
