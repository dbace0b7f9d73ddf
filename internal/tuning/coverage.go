package tuning

// A Demand is how much a partition runs jobs of one layout.
type Demand struct {
	Layout
	NodeHours float64 `json:"node_hours"`
}

// A Basis says how a job's layout stands to the measured ones.
type Basis string

// The bases.
const (
	Measured     Basis = "measured"
	Interpolated Basis = "interpolated" // between measured layouts
	Extrapolated Basis = "extrapolated" // beyond them, within reach
	Partial      Basis = "partial"      // not the job's layout, but those of smaller communicators
	NoBasis      Basis = "none"
)

// A State says what is known of a layout.
type State string

// The states.
const (
	Tuned       State = "tuned"
	DefaultBest State = "default"
	NotMeasured State = "not_measured"
)

// An Answer is what a job of some layout gets, and on what grounds.
type Answer struct {
	State State `json:"state"`
	Basis Basis `json:"basis"`
	// Depth is that of a measured layout.
	Depth Depth `json:"depth,omitempty"`
}

// Unanswered is the answer for a layout that nothing serves.
var Unanswered = Answer{State: NotMeasured, Basis: NoBasis}

// IsServed reports whether measurements speak for the layout, be it for the default.
func (a Answer) IsServed() bool { return a.State != NotMeasured }

func (a Answer) String() string {
	switch {
	case a.State == NotMeasured:
		return "not measured"
	case a.State == Tuned:
		return "tuned (" + string(a.Basis) + ")"
	case a.Depth == LimitsOnly:
		return "measured; the default is best, but only eager limits were tried"
	case a.Depth == Carried:
		return "measured; the default is best, but only a like layout's settings were tried"
	case a.Basis == Measured:
		return "measured; the default is best"
	}
	return "the default (" + string(a.Basis) + ")"
}
