package simgrid

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/topology"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/sys/usage"
)

// flops is every simulated core's speed, and the simulating one's, so that
// computation takes the time that it really took.
const flops = 1e9

// A hop is one link's share of a wire.
type hop struct{ bytesPerSecond, seconds float64 }

func hopOf(w p2p.Wire, hops int) hop {
	// SimGrid scales latencies by factors, so none may be 0.
	const leastMicros, leastMicrosPerByte = 1e-4, 1e-9
	line := w.Line()
	return hop{1e6 / max(line.Beta, leastMicrosPerByte), max(line.Alpha, leastMicros) / 1e6 / float64(hops)}
}

// platform writes the machine for SimGrid. Its hosts are n0, n1 and so on.
func (s Simulation) platform() (string, error) {
	var text strings.Builder
	// The fit was between neighbours.
	link, loop := hopOf(s.Costs.Network, s.Machine.FewestHops()), hopOf(s.Costs.Memory, 1)
	slots, _ := s.Machine.Slots()
	cluster := func(shape string) {
		fmt.Fprintf(&text, `<cluster id="c" prefix="n" suffix="" radical="0-%d" core="%d" speed="%gf" bw="%gBps" lat="%gs" loopback_bw="%gBps" loopback_lat="%gs" %s/>`,
			len(slots)-1, slices.Max(slots), flops, link.bytesPerSecond, link.seconds, loop.bytesPerSecond, loop.seconds, shape)
	}
	text.WriteString("<?xml version='1.0'?>\n<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">\n<platform version=\"4.1\">\n")
	switch network := s.Machine.Network.(type) {
	case topology.Torus:
		cluster(fmt.Sprintf(`topology="TORUS" topo_parameters="%s"`, strings.ReplaceAll(strings.Trim(fmt.Sprint(network.Sizes), "[]"), " ", ",")))
	case topology.Dragonfly:
		if network.Groups > network.Routers {
			return "", usage.Mark(errors.New("SimGrid needs as many routers in a group as there are groups: give such a dragonfly"))
		}
		cluster(fmt.Sprintf(`topology="DRAGONFLY" topo_parameters="%d,1;1,1;%d,1;%d"`, network.Groups, network.Routers, network.NodesPerRouter))
	case topology.Tree:
		if network.IsFlat() {
			cluster("")
		} else {
			writeTree(&text, network, slices.Max(slots), link, loop)
		}
	}
	return text.String() + "\n</platform>\n", nil
}

// writeTree joins parallel cables into one, as perfect load balancing would.
func writeTree(text *strings.Builder, tree topology.Tree, cores int, link, loop hop) {
	var links, routes strings.Builder
	text.WriteString(`<zone id="z" routing="DijkstraCache">` + "\n")
	for v, vertex := range tree.Vertices {
		if v < tree.Nodes() {
			fmt.Fprintf(text, `<host id="n%d" core="%d" speed="%gf"/>`+"\n", v, cores, flops)
			fmt.Fprintf(&links, `<link id="m%d" bandwidth="%gBps" latency="%gs" sharing_policy="FATPIPE"/>`+"\n", v, loop.bytesPerSecond, loop.seconds)
			fmt.Fprintf(&routes, `<route src="n%d" dst="n%[1]d" symmetrical="NO"><link_ctn id="m%[1]d"/></route>`+"\n", v)
		} else {
			fmt.Fprintf(text, `<router id="n%d"/>`+"\n", v)
		}
		if vertex.Parent >= 0 {
			fmt.Fprintf(&links, `<link id="l%d" bandwidth="%gBps" latency="%gs" sharing_policy="SPLITDUPLEX"/>`+"\n", v, link.bytesPerSecond*float64(vertex.Lanes), link.seconds)
			fmt.Fprintf(&routes, `<route src="n%d" dst="n%d"><link_ctn id="l%[1]d" direction="UP"/></route>`+"\n", v, vertex.Parent)
		}
	}
	text.WriteString(links.String() + routes.String() + "</zone>")
}

// protocols returns the settings that make each size cost what it was fitted to,
// in place of SimGrid's model of TCP's window.
func (s Simulation) protocols() []string {
	w := s.Costs.Network
	if !slices.ContainsFunc(s.Slots, func(slot cluster.Slot) bool { return slot.Node != s.Slots[0].Node }) {
		w = s.Costs.Memory
	}
	starts, whole := []int{w.EagerLimit + 1}, hopOf(w, 1)
	for _, piece := range w.Pieces {
		starts = append(starts, piece.FromBytes)
	}
	var latencies, bandwidths []string
	for _, start := range slices.Compact(slices.Sorted(slices.Values(starts))) {
		own := hopOf(p2p.Wire{Pieces: []p2p.Piece{{Hockney: w.At(start)}}}, 1)
		latencies = append(latencies, fmt.Sprintf("%d:%g", start, own.seconds/whole.seconds))
		bandwidths = append(bandwidths, fmt.Sprintf("%d:%g", start, min(own.bytesPerSecond/whole.bytesPerSecond, 1)))
	}
	return []string{
		// A TCP stream slows those in the other direction, whose acknowledgements wait behind it.
		"network/crosstraffic:" + map[bool]string{true: "yes", false: "no"}[w.TCP],
		// Events this close are one, which spares most of the work on many ranks.
		fmt.Sprintf("surf/precision:%g", min(whole.seconds/5, 1e-6)),
		"network/model:SMPI", "network/TCP-gamma:1e15", "network/weight-S:0",
		"smpi/lat-factor:" + strings.Join(latencies, ";"), "smpi/bw-factor:" + strings.Join(bandwidths, ";"),
		fmt.Sprint("smpi/send-is-detached-thresh:", w.EagerLimit+1), fmt.Sprint("smpi/async-small-thresh:", w.EagerLimit+1),
	}
}
