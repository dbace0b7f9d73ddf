package cluster

import (
	"cmp"
	"slices"
	"strings"
)

// A Slot is where one rank runs. Cores count as hwloc's logical ones.
type Slot struct {
	Rank   int    `json:"rank"`
	Node   int    `json:"node"`
	Core   int    `json:"core"`
	Host   string `json:"host"`
	Access `json:"-"`
}

// HostLines writes each rank's host on a line, as SLURM_HOSTFILE does.
func HostLines(slots []Slot) string {
	var text strings.Builder
	for _, slot := range slots {
		text.WriteString(slot.Host + "\n")
	}
	return text.String()
}

// ByHost groups slots by node, each group in the order of its cores.
func ByHost(slots []Slot) (hosts [][]Slot) {
	for _, slot := range slices.SortedFunc(slices.Values(slots), func(a, b Slot) int { return cmp.Or(a.Node-b.Node, a.Core-b.Core) }) {
		if len(hosts) == 0 || hosts[len(hosts)-1][0].Node != slot.Node {
			hosts = append(hosts, nil)
		}
		hosts[len(hosts)-1] = append(hosts[len(hosts)-1], slot)
	}
	return hosts
}
