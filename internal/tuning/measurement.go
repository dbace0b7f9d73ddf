package tuning

import "switchpoint/collectives"

// A Measurement is one cell's time from some benchmark: a row of the CSV that
// is imported and exported.
type Measurement struct {
	// Op may also be a point-to-point pattern, such as pingpong.
	Op collectives.Op `json:"collective"`
	// Algorithm is a candidate's text, or "default".
	Algorithm string `json:"algorithm"`
	Ranks     int    `json:"ranks"`
	Nodes     int    `json:"nodes"`
	Bytes     int    `json:"bytes"`
	// Samples and the quartiles are 0 where the source does not give them.
	Samples int     `json:"samples,omitempty"`
	P25     float64 `json:"p25_us,omitempty"`
	Median  float64 `json:"median_us"`
	P75     float64 `json:"p75_us,omitempty"`
}

// Layout returns the layout that the measurement was taken on.
func (m Measurement) Layout() Layout { return Layout{m.Ranks, (m.Ranks + m.Nodes - 1) / m.Nodes} }
