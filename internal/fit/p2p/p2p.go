// Package p2p prices single messages on a partition, for placing ranks and for
// simulating. The price follows the protocol that a message's size selects.
package p2p

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// A Wire is one transport.
type Wire struct {
	// Pieces ascend, and the first starts at 0.
	Pieces     []Piece `json:"pieces"`
	EagerLimit int     `json:"eager_limit"`
	Basis      Basis   `json:"basis"`
	// BandwidthDoubt says why the last piece's cost for a byte is not known, if it is not.
	BandwidthDoubt string `json:"bandwidth_doubt,omitempty"`
	// TCP's acknowledgements queue behind the traffic in the other direction.
	TCP bool `json:"tcp,omitempty"`
}

// A Piece holds up to the next one's size.
type Piece struct {
	FromBytes int `json:"from_bytes"`
	model.Hockney
}

// A Basis says where a wire's numbers come from.
type Basis string

// The bases.
const (
	Nominal Basis = "nominal"
	Fitted  Basis = "fitted"
	Given   Basis = "given"
)

// Costs are the wires between nodes and within one.
type Costs struct {
	Network Wire `json:"network"`
	Memory  Wire `json:"shared_memory"`
}

// Of returns the costs that some results fitted, under the eager limits of a safety
// level. What they lack is that of a 100 Gbit/s fabric and a recent processor.
func Of(results []tuning.Result, safety collectives.Safety) Costs {
	network := Wire{Pieces: []Piece{{0, model.Hockney{Alpha: 1.5, Beta: 8e-5}}}, EagerLimit: 16 << 10, Basis: Nominal}
	memory := Wire{Pieces: []Piece{{0, model.Hockney{Alpha: 0.3, Beta: 4e-5}}}, EagerLimit: 4 << 10, Basis: Nominal}
	for _, result := range results {
		network.fit(result, protocols.Network, safety)
		memory.fit(result, protocols.SharedMemory, safety)
	}
	return Costs{network, memory}
}

// fit takes LogGP's parameters with a stream's cost for a byte, as on a shared link.
func (w *Wire) fit(result tuning.Result, transport protocols.Transport, safety collectives.Safety) {
	i := slices.IndexFunc(result.Paths, func(p tuning.Path) bool { return p.Transport == transport })
	if i < 0 {
		return
	}
	w.Pieces, w.Basis, w.TCP = nil, Fitted, result.OverTCP && transport == protocols.Network
	for _, s := range result.Paths[i].LogGP.Segments {
		perByte, interval := s.Busy()
		w.Pieces = append(w.Pieces, Piece{s.FromBytes, model.Hockney{Alpha: s.Latency + 2*s.Overhead, Beta: perByte}})
		w.BandwidthDoubt = interval.Doubt(perByte)
	}
	for _, crossing := range result.Crossings {
		if crossing.Transport == transport {
			w.EagerLimit = crossing.DefaultPayload
		}
	}
	for _, setting := range result.Level(safety).Protocols {
		if setting.Transport == transport {
			w.EagerLimit = setting.EagerLimit
		}
	}
}

// Line returns the latency of small messages and the cost for a byte of large ones.
func (w Wire) Line() model.Hockney {
	return model.Hockney{Alpha: w.Pieces[0].Alpha, Beta: w.Pieces[len(w.Pieces)-1].Beta}
}

// At returns the line for messages of a size. However little a fit saw of it, a
// rendezvous waits for a round trip before its data leave.
func (w Wire) At(bytes int) model.Hockney {
	var line model.Hockney
	for _, piece := range w.Pieces {
		if piece.FromBytes <= bytes {
			line = piece.Hockney
		}
	}
	if bytes > w.EagerLimit {
		line.Alpha = max(line.Alpha, 3*w.Pieces[0].Alpha)
	}
	return line
}

// Micros returns the time of some messages that have some bytes together.
func (w Wire) Micros(bytes, messages int64) float64 {
	line := w.At(int(bytes / max(messages, 1)))
	return line.Alpha*float64(messages) + line.Beta*float64(bytes)
}

func (w Wire) String() string {
	line := w.Line()
	bandwidth := humanize.SIWithDigits(1e6/line.Beta, 1, "B") + "/s"
	if w.BandwidthDoubt != "" {
		bandwidth = "bandwidth - (" + w.BandwidthDoubt + ")"
	}
	return fmt.Sprintf("%s: %.3g us, %s, eager up to %s", w.Basis, line.Alpha, bandwidth, units.Bytes(w.EagerLimit))
}

// Override asks what if the network had another latency, bandwidth or eager limit. "" leaves one as it is.
func (c *Costs) Override(latency, bandwidth, eagerLimit string) (err error) {
	line := c.Network.Line()
	if latency != "" {
		duration, err := time.ParseDuration(latency)
		if line.Alpha = 1e6 * duration.Seconds(); err != nil || duration < 0 {
			return fmt.Errorf("bad latency %q: write it like 2us", latency)
		}
	}
	if bandwidth != "" {
		bytes, err := humanize.ParseBytes(strings.TrimSuffix(bandwidth, "/s"))
		if line.Beta = 1e6 / float64(bytes); err != nil || bytes == 0 || strings.ContainsAny(bandwidth, "b,") {
			return fmt.Errorf("bad bandwidth %q: write bytes a second, like 12.5GB", bandwidth)
		}
		c.Network.BandwidthDoubt = ""
	}
	if latency+bandwidth != "" {
		c.Network.Pieces, c.Network.Basis = []Piece{{0, line}}, Given
	}
	if eagerLimit != "" {
		c.Network.EagerLimit, err = units.ParseBytes(eagerLimit)
	}
	return err
}
