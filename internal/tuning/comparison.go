package tuning

import (
	"strings"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
)

// ComparisonFormat is the version of a Comparison's JSON.
const ComparisonFormat = 1

// Default stands for the library's default where a tuning's id is expected.
const Default = "default"

// A Comparison is two sets of settings, measured afresh in alternating runs.
type Comparison struct {
	Format    int       `json:"format"`
	ID        string    `json:"id"`
	Partition string    `json:"partition"`
	Library   string    `json:"library"`
	Created   time.Time `json:"created"`
	Name      string    `json:"name"`
	// Command is empty where the collectives were compared.
	Command []string `json:"command,omitempty"`
	// Metric picks a figure from the command's output. Without one, the figure
	// is wall time in seconds.
	Metric         string `json:"metric,omitempty"`
	HigherIsBetter bool   `json:"higher_is_better,omitempty"`
	Layout
	Oversubscribed bool               `json:"oversubscribed"`
	Safety         collectives.Safety `json:"safety"`
	Baseline       Side               `json:"baseline"`
	Tuned          Side               `json:"tuned"`
	Finding
	Seconds float64 `json:"seconds"`
}

// A Side is one of the two things compared.
type Side struct {
	// Tuning is an id, or Default.
	Tuning    string     `json:"tuning"`
	Variables []Variable `json:"variables"`
	// Knobs are the settings among those, with what their sweep verified.
	Knobs []Effect `json:"knobs,omitempty"`
	// Figures are those of a command's runs, in order.
	Figures []float64 `json:"figures,omitempty"`
}

// A Finding is what a comparison came to.
type Finding struct {
	Outcome Outcome `json:"outcome"`
	// Gain is the tuned side's over the baseline, and nil after a failure.
	Gain  *stats.Gain `json:"gain"`
	Pairs int         `json:"pairs"`
	// Tight says that it ended because the interval was as tight as asked.
	Tight   bool   `json:"tight"`
	Failure string `json:"failure,omitempty"`
	// Collectives has the cells, if those were compared.
	Collectives *Verdict `json:"collectives,omitempty"`
}

// An Outcome says how the tuned side did.
type Outcome string

// The outcomes.
const (
	Faster  Outcome = "faster"
	Slower  Outcome = "slower"
	Unclear Outcome = "no_clear_difference"
	Failed  Outcome = "failed"
)

// Words returns the outcome for people.
func (o Outcome) Words() string { return strings.ReplaceAll(string(o), "_", " ") }

// Found returns the finding of some pairs of runs.
func Found(estimate stats.Estimate, pairs int, tight bool) Finding {
	f := Finding{Outcome: Unclear, Gain: new(estimate.StoppedGain()), Pairs: pairs, Tight: tight}
	if f.Gain.Low > 1 {
		f.Outcome = Faster
	} else if f.Gain.High < 1 {
		f.Outcome = Slower
	}
	return f
}

// FailedOn returns the finding of a comparison whose side 0, the baseline, or 1 gave no figure.
func FailedOn(side int, what string, pairs int) Finding {
	return Finding{Outcome: Failed, Pairs: pairs, Failure: "on the " + [2]string{"baseline", "tuned"}[side] + " side, " + what}
}
