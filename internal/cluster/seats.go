package cluster

import (
	"cmp"
	"slices"
	"strings"
)

// A Seat is where one rank runs. Cores count as hwloc's logical ones.
type Seat struct {
	Rank int    `json:"rank"`
	Node int    `json:"node"`
	Core int    `json:"core"`
	Host string `json:"host"`
}

// HostLines writes each rank's host on a line, as SLURM_HOSTFILE does.
func HostLines(seats []Seat) string {
	var text strings.Builder
	for _, seat := range seats {
		text.WriteString(seat.Host + "\n")
	}
	return text.String()
}

// ByHost groups seats by node, each group in the order of its cores.
func ByHost(seats []Seat) (hosts [][]Seat) {
	for _, seat := range slices.SortedFunc(slices.Values(seats), func(a, b Seat) int { return cmp.Or(a.Node-b.Node, a.Core-b.Core) }) {
		if len(hosts) == 0 || hosts[len(hosts)-1][0].Node != seat.Node {
			hosts = append(hosts, nil)
		}
		hosts[len(hosts)-1] = append(hosts[len(hosts)-1], seat)
	}
	return hosts
}
