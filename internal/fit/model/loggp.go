package model

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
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

	LatencyInterval  *Interval `json:"L_interval"`
	OverheadInterval *Interval `json:"o_interval"`
	GapInterval      *Interval `json:"g_interval"`
	PerByteInterval  *Interval `json:"G_interval"`
}

// LogGP is a LogGP model with a segment for each protocol.
type LogGP struct {
	Segments []LogGPSegment `json:"segments"`
	Quality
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
	return max(s.Gap+bytes*s.PerByte, s.Overhead)
}

// fitLogGP fits a segment from each of the sizes at which the protocol changes.
func fitLogGP(trips RoundTrips, starts []int) (LogGP, error) {
	var model LogGP
	oneWay, gap, overhead := split(trips.OneWay, starts), split(trips.Gap, starts), split(trips.Overhead, starts)
	for i, start := range starts {
		segment, err := fitLogGPSegment(RoundTrips{oneWay[i], gap[i], overhead[i]})
		if err != nil {
			return LogGP{}, err
		}
		segment.FromBytes = start
		model.Segments = append(model.Segments, segment)
	}
	model.Quality = qualityOf(trips.meanError(model.Send, model.Gap), "streams and single messages do not share one cost per byte here")
	return model, nil
}

func (trips RoundTrips) meanError(send, gap func(float64) float64) float64 {
	return (meanError(trips.OneWay, send) + meanError(trips.Gap, gap)) / 2
}

// fitLogGPSegment fits all four parameters at once. As in Netgauge, G comes from
// the gaps alone, since only a stream shows a link's real rate. What single
// messages and overheads grow by with size gets two more parameters, which
// LogGP has no place for.
func fitLogGPSegment(trips RoundTrips) (LogGPSegment, error) {
	if len(trips.OneWay) == 0 || len(trips.Gap) == 0 || len(trips.Overhead) == 0 {
		return LogGPSegment{}, errors.New("some round trips are missing")
	}
	var rows [][]float64
	add := func(points []Point, terms func(bytes float64) []float64) {
		for _, p := range points {
			row := terms(float64(p.Bytes))
			floats.Scale(1/p.Micros, row)
			rows = append(rows, row)
		}
	}
	add(trips.OneWay, func(bytes float64) []float64 { return []float64{1, 2, 0, 0, bytes, 0} })
	add(trips.Gap, func(bytes float64) []float64 { return []float64{0, 0, 1, bytes, 0, 0} })
	add(trips.Overhead, func(bytes float64) []float64 { return []float64{0, 1, 0, 0, 0, bytes} })
	w, err := fitNonNegative(rows)
	if err != nil {
		return LogGPSegment{}, err
	}
	bounds := intervals(rows, w)
	return LogGPSegment{0, w[0], w[1], w[2], w[3], bounds[0], bounds[1], bounds[2], bounds[3]}, nil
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
