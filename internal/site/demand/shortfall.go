package demand

import (
	"cmp"
	"fmt"
	"math"

	"switchpoint/internal/cluster"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sys/units"
)

// A Shortfall is what lies beyond the largest sweep and its reach.
type Shortfall struct {
	// SweptNodes is the most that a sweep takes, and ServedNodes the most that can be served from that.
	SweptNodes  int `json:"swept_nodes"`
	ServedNodes int `json:"served_nodes"`
	// NodeHours are those of larger jobs. They are 0 if no demand is known.
	NodeHours float64 `json:"node_hours"`
	// NeededNodes is what a sweep must take to reach the largest job, or if none is larger the whole partition.
	NeededNodes int    `json:"needed_nodes"`
	Text        string `json:"text"`
}

// NodesToSweep returns how many of a partition's nodes a submitted sweep takes.
func NodesToSweep(partition cluster.Shape, s config.Settings) int {
	if partition.Nodes = min(partition.Nodes, cmp.Or(int(s.MaxNodes), partition.Nodes)); len(s.Ranks) > 0 {
		return partition.NodesFor(s.Ranks, s.PPN)
	}
	return partition.Nodes
}

// Shortfall returns nil if sweeps under some settings can serve all that the partition may run. Measured
// is the nodes of a sweep that did not go by them, or 0.
func (r Record) Shortfall(s config.Settings, measured int) *Shortfall {
	if r.Nodes == 0 || r.Cores == 0 {
		return nil
	}
	reach := max(1, float64(s.Reach))
	f := Shortfall{SweptNodes: r.Nodes}
	if r.Scheduled {
		f.SweptNodes = NodesToSweep(r.Shape(), s)
	}
	f.SweptNodes = max(f.SweptNodes, measured)
	f.ServedNodes = int(float64(f.SweptNodes) * reach)
	largest := 0
	for _, d := range r.Layouts {
		if d.Nodes() > f.ServedNodes {
			f.NodeHours, largest = f.NodeHours+d.NodeHours, max(largest, d.Nodes())
		}
	}
	if largest == 0 && r.Nodes <= f.ServedNodes {
		return nil
	}
	f.NeededNodes = int(math.Ceil(float64(cmp.Or(largest, r.Nodes)) / reach))

	f.Text = fmt.Sprintf("Sweeps take %d of the %d nodes, so with reach = %g they serve no job of over %d nodes. ",
		f.SweptNodes, max(r.Nodes, measured), reach, f.ServedNodes)
	switch {
	case largest > 0:
		f.Text += fmt.Sprintf("That leaves out %s node-hours, %s of all. To serve the largest jobs, of %d nodes, ",
			units.Number(f.NodeHours, 3), Percent(f.NodeHours/total(r.Layouts)), largest)
	case len(r.Layouts) > 0:
		f.Text += fmt.Sprintf("None was that large in %d day(s). To serve any that fits, ", r.Days)
	default:
		f.Text += "It is not known how many node-hours that leaves out. To serve any job that fits, "
	}
	switch {
	case !r.Scheduled || f.NeededNodes > r.Nodes:
		f.Text += fmt.Sprintf("sweep on %d hosts.", f.NeededNodes)
	case len(s.Ranks) > 0:
		f.Text += fmt.Sprintf("leave out ranks and set max_nodes = %d.", f.NeededNodes)
	default:
		f.Text += fmt.Sprintf("set max_nodes = %d.", f.NeededNodes)
	}
	return &f
}
