package model

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// RoundTrips are the parametrised round trips of Hoefler, Lichei and Rehm, by
// which Netgauge measures LogGP. Each has a point for each size.
type RoundTrips struct {
	// OneWay is half of a single round trip.
	OneWay []Point
	// Gap is what each further message adds to a round trip.
	Gap []Point
	// Overhead is the same with a pause between the messages, less the pause:
	// the time that the sender's processor is busy.
	Overhead []Point
}

// A LogGPSegment holds from one size up to the next segment's. Latency does not
// include the overheads: a message takes L + 2o + bytes * G.
type LogGPSegment struct {
	FromBytes int     `json:"from_bytes"`
	Latency   float64 `json:"L_us"`
	Overhead  float64 `json:"o_us"`
	Gap       float64 `json:"g_us"`
	PerByte   float64 `json:"G_us_per_byte"`
	// StreamPerByte takes G's place for messages in a row. They overlap in shared memory,
	// and use up what a link lets pass at once. It is nil in release 1.0's models, whose G was a stream's.
	StreamPerByte *float64 `json:"stream_us_per_byte,omitempty"`

	LatencyInterval  *Interval `json:"L_interval"`
	OverheadInterval *Interval `json:"o_interval"`
	GapInterval      *Interval `json:"g_interval"`
	PerByteInterval  *Interval `json:"G_interval"`
	StreamInterval   *Interval `json:"stream_interval,omitempty"`
}

// Stream returns what a byte costs in a stream of messages, with its interval.
func (s LogGPSegment) Stream() (float64, *Interval) {
	if s.StreamPerByte == nil {
		return s.PerByte, s.PerByteInterval
	}
	return *s.StreamPerByte, s.StreamInterval
}

// Busy returns what a byte costs on a busy link. That is a stream's cost, but bytes
// must not come out cheaper than a single message's because the gaps were noise.
func (s LogGPSegment) Busy() (float64, *Interval) {
	perByte, interval := s.Stream()
	if perByte < s.PerByte && interval.Doubt(perByte) != "" {
		return s.PerByte, s.PerByteInterval
	}
	return perByte, interval
}

// LogGP is a LogGP model with a segment for each protocol.
type LogGP struct {
	Segments []LogGPSegment `json:"segments"`
	Quality
	// PingPongError is on single messages alone. Error is the mean of that and the gaps'.
	PingPongError float64 `json:"pingpong_relative_error,omitempty"`
}

func (m LogGP) at(bytes float64) LogGPSegment {
	beyond := slices.IndexFunc(m.Segments, func(s LogGPSegment) bool { return float64(s.FromBytes) > bytes })
	if beyond < 0 {
		beyond = len(m.Segments)
	}
	return m.Segments[beyond-1]
}

// Send predicts the time of a message.
func (m LogGP) Send(bytes float64) float64 {
	s := m.at(bytes)
	return s.Latency + 2*s.Overhead + bytes*s.PerByte
}

// Gap predicts the time between messages in a row.
func (m LogGP) Gap(bytes float64) float64 {
	s := m.at(bytes)
	perByte, _ := s.Stream()
	return max(s.Gap+bytes*perByte, s.Overhead)
}

// busy returns the model for links that are kept busy, as in a collective.
func (m LogGP) busy() LogGP {
	m.Segments = slices.Clone(m.Segments)
	for i, s := range m.Segments {
		m.Segments[i].PerByte, m.Segments[i].PerByteInterval = s.Busy()
	}
	return m
}

// fitLogGP splits each line of the one-way times into L, o and G, and fits the gaps
// over the same sizes. Gaps and overheads are differences of times, and far noisier,
// so they have no say in what a single message takes.
func fitLogGP(trips RoundTrips, oneWay Piecewise) (LogGP, error) {
	gaps, errGaps := fitSegments(withoutSpikes(trips.Gap), oneWay.starts())
	overheads, errOverheads := fitSegments(withoutSpikes(trips.Overhead), oneWay.starts())
	if err := cmp.Or(errGaps, errOverheads); err != nil {
		return LogGP{}, fmt.Errorf("some round trips are missing: %w", err)
	}
	var model LogGP
	for i, line := range oneWay.Segments {
		gap, overhead := gaps[i], overheads[i]
		s := LogGPSegment{
			FromBytes: line.FromBytes, PerByte: line.Beta, PerByteInterval: line.BetaInterval,
			Gap: gap.Alpha, GapInterval: gap.AlphaInterval, StreamPerByte: &gap.Beta, StreamInterval: gap.BetaInterval,
			// A send that waits for its receiver lasts longer than an overhead can.
			Overhead: min(overhead.Alpha, line.Alpha/2), OverheadInterval: overhead.AlphaInterval,
		}
		s.Latency = line.Alpha - 2*s.Overhead
		if line.AlphaInterval != nil && overhead.AlphaInterval != nil {
			margin := math.Hypot(line.AlphaInterval.margin(line.Alpha), 2*overhead.AlphaInterval.margin(overhead.Alpha))
			s.LatencyInterval = around(line.Alpha-2*overhead.Alpha, margin)
		}
		model.Segments = append(model.Segments, s)
	}
	model.Quality = qualityOf(trips.meanError(model.Send, model.Gap), noisyTimes)
	model.PingPongError = meanError(trips.OneWay, model.Send)
	return model, nil
}

func (trips RoundTrips) meanError(send, gap func(float64) float64) float64 {
	return (meanError(trips.OneWay, send) + meanError(trips.Gap, gap)) / 2
}

// LogP knows only small messages. A larger one is a train of packets, each as
// large as the first protocol's largest message, up to 4 KiB.
type LogP struct {
	Latency     float64 `json:"L_us"`
	Overhead    float64 `json:"o_us"`
	PacketGap   float64 `json:"g_us"`
	PacketBytes int     `json:"packet_bytes"`

	LatencyInterval  *Interval `json:"L_interval"`
	OverheadInterval *Interval `json:"o_interval"`
	GapInterval      *Interval `json:"g_interval"`
	Quality
}

func (m LogP) packets(bytes float64) float64 { return max(1, math.Ceil(bytes/float64(m.PacketBytes))) }

// Send predicts the time of a message.
func (m LogP) Send(bytes float64) float64 {
	return m.Latency + 2*m.Overhead + (m.packets(bytes)-1)*max(m.PacketGap, m.Overhead)
}

// Gap predicts the time between messages in a row.
func (m LogP) Gap(bytes float64) float64 { return m.packets(bytes) * max(m.PacketGap, m.Overhead) }

// fitLogP takes L and o from LogGP's first segment, and fits g to all sizes.
func fitLogP(trips RoundTrips, loggp LogGP) (LogP, error) {
	const largestPacket = 4096
	first := loggp.Segments[0]
	model := LogP{
		Latency: first.Latency, Overhead: first.Overhead, PacketBytes: largestPacket,
		LatencyInterval: first.LatencyInterval, OverheadInterval: first.OverheadInterval,
	}
	if len(loggp.Segments) > 1 {
		model.PacketBytes = min(max(loggp.Segments[1].FromBytes/2, 1), largestPacket)
	}
	var rows [][]float64
	for _, p := range trips.Gap {
		if p.Bytes >= min(model.PacketBytes, trips.Gap[len(trips.Gap)-1].Bytes) {
			rows = append(rows, []float64{model.packets(float64(p.Bytes)) / p.Micros})
		}
	}
	w, err := fitNonNegative(rows)
	if err != nil {
		return LogP{}, err
	}
	model.PacketGap, model.GapInterval = w[0], intervals(rows, w)[0]
	model.Quality = qualityOf(trips.meanError(model.Send, model.Gap), "LogP has one packet size, so prefer LogGP")
	return model, nil
}
