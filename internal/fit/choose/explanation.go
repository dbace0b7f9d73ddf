package choose

import (
	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// A Basis says what a choice rests on.
type Basis = tuning.Basis

// The bases.
const (
	Measured     = tuning.Measured
	Interpolated = tuning.Interpolated
	Extrapolated = tuning.Extrapolated
)

// A Choice is a candidate with its times on one cell. Unknown times are 0.
type Choice struct {
	Algorithm    string `json:"algorithm"`
	SegmentBytes int    `json:"segment_bytes"`
	Fanout       int    `json:"fanout"`
	// Gain is over the default algorithm, as seen while selecting, or as expected
	// from the cells around.
	Gain     float64 `json:"selected_gain,omitempty"`
	Measured float64 `json:"measured_us,omitempty"`
	// The predictions are the calibrated formula's under each model.
	Hockney float64 `json:"hockney_us,omitempty"`
	LogP    float64 `json:"logp_us,omitempty"`
	LogGP   float64 `json:"loggp_us,omitempty"`
	// Predicted is the one of the richest model.
	Predicted float64 `json:"predicted_us,omitempty"`
}

// Candidate returns what was chosen.
func (c Choice) Candidate() collectives.Candidate {
	candidate := collectives.ParseCandidate(c.Algorithm)
	candidate.SegmentBytes, candidate.Fanout = c.SegmentBytes, c.Fanout
	return candidate
}

// A Switch is the nearest size that gets another choice.
type Switch struct {
	Bytes     int    `json:"bytes"`
	Algorithm string `json:"algorithm"`
}

// An Explanation is the best choice for a cell.
type Explanation struct {
	Bytes int `json:"bytes"`
	Choice
	Basis Basis `json:"basis"`
	// Applied says that env deploys the choice. Otherwise it is advice.
	Applied     bool    `json:"applied"`
	RunnerUp    *Choice `json:"runner_up,omitempty"`
	SwitchBelow *Switch `json:"switch_below,omitempty"`
	SwitchAbove *Switch `json:"switch_above,omitempty"`

	Op     collectives.Op     `json:"collective"`
	Safety collectives.Safety `json:"safety"`
	tuning.Layout
	Tuning string `json:"tuning"`
	// Knobs are the settings that the job gets beside its rules.
	Knobs []tuning.Effect `json:"knobs,omitempty"`
}
